package runs

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// Approval is a request that needs a role. It is all that holders of the role
// get to see of someone else's thread.
type Approval struct {
	ID      string          `json:"approval_id"`
	Owner   string          `json:"owner"`
	Role    string          `json:"role"`
	Request json.RawMessage `json:"request"`
	Created time.Time       `json:"created_at"`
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

// syncApprovals makes a thread's open approvals those that a run left it with.
// One whose decision was refused, as an edit can be, is open again.
func syncApprovals(tx database.Tx, run *Run) error {
	key := run.Key
	known, err := database.All(tx, database.Document[approvalRow], `SELECT doc FROM approvals WHERE owner = $1 AND thread = $2`, key.Owner, key.ID)
	if err != nil {
		return err
	}
	open := map[string]bool{}
	for _, i := range run.Outcome.Interrupts {
		role := roleOf(i)
		open[i.ID] = true
		if role == "" || slices.ContainsFunc(known, func(a *approvalRow) bool { return a.Interrupt == i.ID }) {
			continue
		}
		sum := journal.Sum(key.Owner, key.ID, i.ID)
		a := &approvalRow{Approval{ID: hex.EncodeToString(sum[:16]), Owner: key.Owner, Role: role, Request: i.Value, Created: now()}, key.ID, i.ID, run.Spec}
		a.Spec.Input, a.Spec.InputSum, a.Spec.Command, a.Spec.From, a.Spec.By = nil, "", nil, "", auth.Identity{}
		if _, err := tx.Exec(`INSERT INTO approvals (id, owner, thread, role, decided_by, created, doc) VALUES ($1, $2, $3, $4, '', $5, $6) ON CONFLICT DO NOTHING`,
			a.ID, key.Owner, key.ID, role, a.Created.UnixMilli(), database.JSON(a)); err != nil {
			return err
		}
	}
	for _, a := range known {
		switch {
		case a.DecidedBy == "" && !open[a.Interrupt]:
			_, err = tx.Exec(`DELETE FROM approvals WHERE id = $1`, a.ID)
		case open[a.Interrupt] && run.decides(a):
			err = a.decide(tx, "", nil)
		case run.decides(a): // the record leaves the thread, so that it does not go with it
			_, err = tx.Exec(`UPDATE approvals SET thread = '', doc = $2 WHERE id = $1`, a.ID, database.JSON(a.Approval))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) decides(a *approvalRow) bool {
	return r.Approver != "" && r.Command.Answers[a.Interrupt] != nil
}

// reopenApproval takes back the decision of a run that was cancelled unstarted.
func reopenApproval(tx database.Tx, run *Run) error {
	known, err := database.All(tx, database.Document[approvalRow], `SELECT doc FROM approvals WHERE owner = $1 AND thread = $2`, run.Key.Owner, run.Key.ID)
	if i := slices.IndexFunc(known, run.decides); err == nil && i >= 0 {
		return known[i].decide(tx, "", nil)
	}
	return err
}

func (a *approvalRow) decide(tx database.Tx, by string, d *agent.Decision) error {
	a.DecidedBy, a.Decision, a.DecidedAt = by, d, now()
	if d == nil {
		a.DecidedAt = time.Time{}
	}
	_, err := tx.Exec(`UPDATE approvals SET decided_by = $2, doc = $3 WHERE id = $1`, a.ID, by, database.JSON(a))
	return err
}

// maxApprovals is the most that one role's listing holds.
const maxApprovals = 1000

// Approvals returns the requests of other owners that need one of the user's
// roles: the open ones, oldest first, or else the decided ones, newest first.
func (s *Service) Approvals(ctx context.Context, user auth.Identity, decided bool) ([]Approval, error) {
	query := `SELECT doc FROM approvals WHERE role = $1 AND owner <> $2 AND decided_by = '' ORDER BY created LIMIT $3`
	if decided {
		query = `SELECT doc FROM approvals WHERE role = $1 AND owner <> $2 AND decided_by <> '' ORDER BY created DESC LIMIT $3`
	}
	list := []Approval{}
	for _, role := range slices.Compact(slices.Sorted(slices.Values(user.Roles))) {
		rows, err := database.All(s.read(ctx), database.Document[approvalRow], query, role, user.Owner, maxApprovals)
		if err != nil {
			return nil, err
		}
		for _, a := range rows {
			list = append(list, a.Approval)
		}
	}
	slices.SortStableFunc(list, func(a, b Approval) int { return a.Created.Compare(b.Created) })
	if decided {
		slices.Reverse(list)
	}
	return list, nil
}

// Decide records a user's decision, and resumes the owner's thread with it.
func (s *Service) Decide(ctx context.Context, user auth.Identity, id string, d agent.Decision) (decided *Approval, err error) {
	find := func(c database.Conn) (*approvalRow, error) {
		rows, err := database.All(c, database.Document[approvalRow], `SELECT doc FROM approvals WHERE id = $1`, id)
		a, err := refusal.Only("approval", rows, err)
		switch {
		case err != nil:
			return nil, err
		case a.Owner == user.Owner:
			return nil, refusal.Forbidden.Errorf("this request is your own; another user with the role %q must decide it", a.Role)
		case !user.Has(a.Role):
			return nil, refusal.Missing("approval")
		case a.DecidedBy != "":
			return nil, refusal.Conflict.Errorf("%s has already decided this request", a.DecidedBy)
		}
		return a, nil
	}
	d.By = user.Owner
	err = s.DB.Write(ctx, func(tx database.Tx) error {
		a, err := find(tx)
		if err != nil {
			return err
		}
		key := store.Key{Owner: a.Owner, ID: a.Thread}
		for _, lock := range []store.Key{{Owner: a.Owner}, key} {
			if err := tx.Lock(lock); err != nil {
				return err
			}
		}
		a, err = find(tx)
		if err != nil { // again, now that nobody else can decide it
			return err
		}
		spec := a.Spec
		spec.Approver, spec.Strategy = user.Owner, Enqueue
		spec.Command = &Command{Answers: map[string]json.RawMessage{a.Interrupt: json.RawMessage(database.JSON(agent.Decisions{Decisions: []agent.Decision{d}}))}}
		if _, _, err := s.submit(tx, Submission{Key: key, Spec: spec}, false); err != nil {
			return err
		}
		decided = &a.Approval
		return a.decide(tx, user.Owner, &d)
	})
	if err == nil {
		s.Logger.Info("a request was decided", "approval", id, "owner", decided.Owner, "by", user.Owner, "decision", d.Type)
	}
	return decided, err
}
