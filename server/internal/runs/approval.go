package runs

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// The statuses of an Approval.
const (
	Open      = "open"
	Decided   = "decided"
	Expired   = "expired"
	Withdrawn = "withdrawn"
	// Outdated is for a decision that nothing acted on, as a deploy had changed the request.
	Outdated = "outdated"
)

// Approval is a request that needs a role. It is all that holders of the role
// get to see of someone else's thread.
type Approval struct {
	ID      string          `json:"approval_id"`
	Owner   string          `json:"owner"`
	Role    string          `json:"role"`
	Request json.RawMessage `json:"request"`
	Created time.Time       `json:"created_at"`
	Status  string          `json:"status"`
	// Closed is when it expired or was withdrawn.
	Closed time.Time `json:"closed_at,omitzero"`
	// Problem is why the last decision was not taken, if the request is open again.
	// Refused is that decision, so that an edit can be mended.
	Problem string          `json:"problem,omitempty"`
	Refused *agent.Decision `json:"refused_decision,omitempty"`
	// The rest is set once it has been decided.
	DecidedBy string          `json:"decided_by,omitempty"`
	DecidedAt time.Time       `json:"decided_at,omitzero"`
	Decision  *agent.Decision `json:"decision,omitempty"`
}

// approvalRow is an Approval with what it takes to resume its thread.
type approvalRow struct {
	Approval
	Thread    string `json:"thread"`
	Interrupt string `json:"interrupt"`
	// Spec has the settings of the run that asked.
	Spec Spec `json:"spec"`
}

// nobody is the decided_by of a row that was closed without a decision. No owner has
// that name.
const nobody = "\n"

func scanApproval(r database.Row) (*approvalRow, error) {
	a, err := database.Document[approvalRow](r)
	if err != nil {
		return nil, err
	}
	switch w := journal.Question(a.Request); {
	case a.Status == Outdated:
	case a.DecidedBy != "":
		a.Status = Decided
	case a.Closed.IsZero() && w.Over(now()): // Its thread is about to go on.
		a.Status, a.Closed = Expired, w.Until
	case a.Closed.IsZero():
		a.Status = Open
	}
	return a, nil
}

func approvalsOf(tx database.Tx, key store.Key) ([]*approvalRow, error) {
	return database.All(tx, scanApproval, `SELECT doc FROM approvals WHERE owner = $1 AND thread = $2`, key.Owner, key.ID)
}

// syncApprovals makes a thread's open approvals those that a run left it with.
// One whose decision was refused, as an edit can be, is open again.
func syncApprovals(tx database.Tx, run *Run) error {
	known, err := approvalsOf(tx, run.Key)
	if err != nil {
		return err
	}
	for _, w := range run.Outcome.Waits {
		if w.For == journal.ForRole && !slices.ContainsFunc(known, func(a *approvalRow) bool { return a.Interrupt == w.ID }) {
			if err := openApproval(tx, run, w); err != nil {
				return err
			}
		}
	}
	for _, a := range known {
		switch open := a.isAmong(run.Outcome.Waits); {
		case open && run.decides(a):
			a.Problem, a.Refused = problemOf(run.Outcome.Failure), a.Decision
			err = a.decide(tx, "", nil)
		case run.decides(a) && run.unusedDecision:
			a.Status = Outdated
			err = a.close(tx)
		case !open && (run.decides(a) || a.DecidedBy == ""):
			err = a.close(tx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// aroundRefusal is what the engine says beside the reason for which it refused an answer.
var aroundRefusal = regexp.MustCompile(`^weft: the answer was refused: |; the interrupt \w+ still waits$`)

// problemOf tells who decided why that failed. Only a refusal of their own answer is
// theirs to read.
func problemOf(f *Failure) string {
	if f != nil && f.Class == "InvalidAnswerError" {
		return aroundRefusal.ReplaceAllString(f.Message, "")
	}
	return "the thread could not go on; the server's log has the cause, and `weft doctor` finds a deploy that does not fit"
}

// ignoredDecision reports whether a run that succeeded did not act on the decision that it
// brought. Package agent records each that it takes under the request's stage.
func (s *Service) ignoredDecision(ctx context.Context, run *Run) (ignored bool) {
	if run.Approver == "" {
		return false
	}
	_ = s.Threads.View(ctx, run.Key, journal.Whole, func(j *journal.Journal) error { // If in doubt, it stands as decided.
		var stage string
		for _, e := range j.Entries {
			switch {
			case e.Totals != nil: // A prune may have dropped the record.
				stage, ignored = "", false
			case e.Outcome != nil && e.Outcome.Pause != nil:
				for _, w := range e.Outcome.Pause.Waits {
					request, _ := transcript.ApprovalOf(weft.OpenInterrupt{Value: w.Value})
					if run.Command.Answers[w.ID] != nil && request.Stage != "" && len(request.Actions) > 0 {
						stage, ignored = string(request.Stage)+":"+request.Actions[0].Name, true
					}
				}
			case e.Record != nil && e.Record.Name == stage && e.Record.Value != nil:
				ignored = false
			}
		}
		return nil
	})
	return ignored
}

// openApproval adds a request. One that a rolled-back run had withdrawn is open again.
func openApproval(tx database.Tx, run *Run, w weft.Wait) error {
	key := run.Key
	sum := journal.Sum(key.Owner, key.ID, w.ID)
	a := &approvalRow{Thread: key.ID, Interrupt: w.ID, Spec: run.settings()}
	a.Approval = Approval{ID: hex.EncodeToString(sum[:16]), Owner: key.Owner, Role: w.Role, Request: w.Value, Created: now()}
	_, err := tx.Exec(`INSERT INTO approvals (id, owner, thread, role, decided_by, created, doc) VALUES ($1, $2, $3, $4, '', $5, $6)
		ON CONFLICT (id) DO UPDATE SET thread = $3, decided_by = '', doc = $6 WHERE approvals.decided_by = $7`,
		a.ID, key.Owner, key.ID, w.Role, a.Created.UnixMilli(), database.JSON(a), nobody)
	return err
}

// closeApprovals closes the requests that a thread no longer waits for, though no run of a
// server has ended them.
func closeApprovals(tx database.Tx, key store.Key, found standing) error {
	known, err := approvalsOf(tx, key)
	for _, a := range known {
		if err != nil || a.DecidedBy != "" || a.isAmong(transcript.Waits(found.open)) {
			continue
		}
		var given agent.Decisions
		if json.Unmarshal(found.answers[a.Interrupt], &given) == nil && len(given.Decisions) == 1 {
			d := given.Decisions[0]
			a.Status, a.DecidedBy, a.Decision, a.DecidedAt = Decided, cmp.Or(d.By, "a program"), &d, now()
		}
		err = a.close(tx)
	}
	return err
}

func (a *approvalRow) isAmong(waits []weft.Wait) bool {
	return slices.ContainsFunc(waits, func(w weft.Wait) bool { return w.ID == a.Interrupt })
}

// close takes the record off its thread, so that it does not go with that.
func (a *approvalRow) close(tx database.Tx) error {
	if a.Status == Open {
		a.Status, a.Closed = Withdrawn, now()
	}
	_, err := tx.Exec(`UPDATE approvals SET thread = '', decided_by = $2, doc = $3 WHERE id = $1`,
		a.ID, cmp.Or(a.DecidedBy, nobody), database.JSON(a.Approval))
	return err
}

func (r *Run) decides(a *approvalRow) bool {
	return r.Approver != "" && r.Command.Answers[a.Interrupt] != nil
}

// reopenApproval takes back the decision of a run that was cancelled unstarted.
func reopenApproval(tx database.Tx, run *Run) error {
	known, err := approvalsOf(tx, run.Key)
	if i := slices.IndexFunc(known, run.decides); err == nil && i >= 0 {
		return known[i].decide(tx, "", nil)
	}
	return err
}

func (a *approvalRow) decide(tx database.Tx, by string, d *agent.Decision) error {
	a.Status, a.DecidedBy, a.Decision, a.DecidedAt = Decided, by, d, now()
	if d == nil {
		a.Status, a.DecidedAt = Open, time.Time{}
	}
	_, err := tx.Exec(`UPDATE approvals SET decided_by = $2, doc = $3 WHERE id = $1`, a.ID, by, database.JSON(a))
	return err
}

// maxApprovals is the most that one role's listing holds.
const maxApprovals = 1000

// Approvals returns the requests of other owners that need one of the user's roles:
// the Open ones, oldest first, or else the closed ones, newest first. Decided lists
// all of those, and Expired and Withdrawn only their own.
func (s *Service) Approvals(ctx context.Context, user auth.Identity, status string) ([]Approval, error) {
	query := `SELECT doc FROM approvals WHERE role = $1 AND owner <> $2 AND decided_by = '' ORDER BY created LIMIT $3`
	if status != Open {
		query = `SELECT doc FROM approvals WHERE role = $1 AND owner <> $2 AND decided_by <> '' ORDER BY created DESC LIMIT $3`
	}
	list := []Approval{}
	for _, role := range slices.Compact(slices.Sorted(slices.Values(user.Roles))) {
		rows, err := database.All(s.read(ctx), scanApproval, query, role, user.Owner, maxApprovals)
		if err != nil {
			return nil, err
		}
		for _, a := range rows {
			if a.Status == status || status == Decided {
				list = append(list, a.Approval)
			}
		}
	}
	slices.SortStableFunc(list, func(a, b Approval) int { return a.Created.Compare(b.Created) })
	if status != Open {
		slices.Reverse(list)
	}
	return list, nil
}

// decidable returns a request that the user may decide now.
func decidable(c database.Conn, user auth.Identity, id string) (*approvalRow, error) {
	rows, err := database.All(c, scanApproval, `SELECT doc FROM approvals WHERE id = $1`, id)
	a, err := refusal.Only("approval", rows, err)
	switch {
	case err != nil:
		return nil, err
	case a.Owner == user.Owner:
		return nil, refusal.Forbidden.Codef("own_request", "this request is your own; another user with the role %q must decide it", a.Role)
	case !user.Has(a.Role):
		return nil, refusal.Missing("approval")
	case a.DecidedBy != "":
		return nil, refusal.Conflict.Codef("decided", "%s has already decided this request", a.DecidedBy)
	case a.Status == Expired:
		return nil, tooLate(a.Closed)
	case a.Status == Withdrawn:
		return nil, refusal.Conflict.Codef("withdrawn", "this request was withdrawn, so nothing was decided")
	}
	return a, nil
}

func tooLate(deadline time.Time) error {
	return refusal.Conflict.Codef("expired", "this request expired at %s, so nothing was decided", deadline.UTC().Format(time.RFC3339))
}

// Decide records a user's decision, and resumes the owner's thread with it.
func (s *Service) Decide(ctx context.Context, user auth.Identity, id string, d agent.Decision) (*Approval, error) {
	a, err := decidable(s.read(ctx), user, id)
	if err != nil {
		return nil, err
	}
	key := store.Key{Owner: a.Owner, ID: a.Thread}
	found, err := s.standingOf(ctx, key) // The command line may have moved the thread on.
	if err != nil {
		return nil, err
	}
	if !a.isAmong(transcript.Waits(found.open)) {
		_, err := decidable(s.read(ctx), user, id) // Or another decision has.
		return nil, cmp.Or(err, s.Recheck(ctx, key), refusal.Conflict.Codef("not_waiting", "the thread no longer waits for this request, so nothing was decided"))
	}
	if s.Graphs[a.Spec.GraphID] == nil {
		if another, _ := s.fitsAnother(s.read(ctx), &Run{Spec: a.Spec, Created: now()}); !another {
			return nil, refusal.Conflict.Errorf("the agent %s is no longer served, so nothing was decided; ask the operator to bring it back", a.Spec.GraphID)
		}
	}
	d.By = user.Owner
	err = s.write(ctx, store.Key{Owner: a.Owner}, func(tx database.Tx) error {
		if err := tx.Lock(key); err != nil {
			return err
		}
		a, err = decidable(tx, user, id) // Again, now that nobody else can decide it.
		if err != nil {
			return err
		}
		spec := a.Spec
		spec.Approver, spec.Strategy = user.Owner, Enqueue
		answer := database.JSON(agent.Decisions{Decisions: []agent.Decision{d}})
		spec.Command = &Command{Answers: map[string]json.RawMessage{a.Interrupt: json.RawMessage(answer)}}
		if _, _, err := s.submit(tx, Submission{Key: key, Spec: spec}, nil); err != nil {
			return err
		}
		a.Problem, a.Refused = "", nil
		return a.decide(tx, user.Owner, &d)
	})
	if err != nil {
		return nil, err
	}
	s.Logger.Info("a request was decided", "approval", id, "owner", a.Owner, "by", user.Owner, "decision", d.Type)
	return &a.Approval, nil
}
