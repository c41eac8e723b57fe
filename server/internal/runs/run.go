package runs

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// Status is a run's. One that pauses is a Success; its thread is interrupted.
type Status string

// The statuses of a run.
const (
	Pending Status = "pending"
	Running Status = "running"
	Success Status = "success"
	Failed  Status = "error"
	// Cancelled has LangGraph's name for it.
	Cancelled Status = "interrupted"
)

const active = database.ActiveRun

// Ended reports whether the run is over.
func (s Status) Ended() bool { return s != Pending && s != Running }

// Strategy says what a new run does to those that its thread already has.
type Strategy string

// The strategies. The last two are also the ways to cancel a run.
const (
	Enqueue Strategy = "enqueue"
	Reject  Strategy = "reject"
	// Interrupt stops a run, and keeps its finished steps.
	Interrupt Strategy = "interrupt"
	// Rollback stops a run, and deletes it and its checkpoints.
	Rollback Strategy = "rollback"
)

// Run is a row of the runs table.
type Run struct {
	Key    store.Key
	ID     string
	Status Status
	// Attempt counts the times that a worker has taken the run. Each write of a
	// worker is conditional on it.
	Attempt int
	// Stop is how the run was asked to end, if it was.
	Stop Strategy
	// Due is when a delayed run may start, in Unix milliseconds, or else 0.
	Due              int64
	Created, Updated time.Time
	Spec
	Outcome Outcome

	// alone is set at the end of an attempt, if its thread has no approval and no other run to do.
	alone bool
	// unusedDecision is set at the end of an Approver's run that did not act on theirs.
	unusedDecision bool
	ending         ending
}

// Spec is what a run is to do. It has been checked against its sender's role.
type Spec struct {
	AssistantID string `json:"assistant_id"`
	GraphID     string `json:"graph_id"`
	// By is the owner as verified then. It is empty for an Approver's run,
	// which keeps the claims of the one that paused.
	By       auth.Identity `json:"by,omitzero"`
	Approver string        `json:"approver,omitempty"`
	// Woken is set for a run that the server has started, to when its wait ended. That
	// too keeps the claims.
	Woken time.Time `json:"woken,omitzero"`

	// Input starts a turn. Without it and a Command, the thread is continued.
	Input json.RawMessage `json:"input,omitempty"`
	// Files came inside the Input, whose messages name them. They go when it does.
	Files map[string][]byte `json:"files,omitempty"`
	// InputSum takes the place of an Input that the thread's log has taken over.
	InputSum string   `json:"input_sum,omitempty"`
	Command  *Command `json:"command,omitempty"`
	From     string   `json:"checkpoint_id,omitempty"`
	// Shown has the ids of the waits that were open when the Command was accepted.
	// It is for no other.
	Shown []string `json:"shown,omitempty"`

	Context        map[string]any  `json:"context,omitempty"`
	Configurable   map[string]any  `json:"configurable,omitempty"`
	Tags           []string        `json:"tags,omitempty"`
	Metadata       map[string]any  `json:"metadata,omitempty"`
	RecursionLimit int             `json:"recursion_limit,omitempty"`
	BreakBefore    []string        `json:"interrupt_before,omitempty"`
	BreakAfter     []string        `json:"interrupt_after,omitempty"`
	Durability     weft.Durability `json:"durability,omitempty"`

	// Modes and Subgraphs are what a stream of the run shows by default.
	Modes     []string `json:"stream_mode,omitempty"`
	Subgraphs bool     `json:"stream_subgraphs,omitempty"`
	Strategy  Strategy `json:"multitask_strategy"`
	Webhook   string   `json:"webhook,omitempty"`
	// Traceparent joins the run to its sender's trace.
	Traceparent string `json:"traceparent,omitempty"`
	// Label finds the run again without its thread's id, and Memo tells it from
	// others with that label. No request can set either.
	Label string `json:"label,omitempty"`
	Memo  string `json:"memo,omitempty"`
}

// inputSum identifies the spec's input, whether or not it still holds that.
func (s *Spec) inputSum() string {
	if s.Input == nil {
		return s.InputSum
	}
	if len(s.Files) > 0 {
		return journal.Digest(database.JSON(s.Input), database.JSON(s.Files))
	}
	return journal.Digest(database.JSON(s.Input))
}

// settings returns the spec for a run that goes on with this one's turn.
func (s Spec) settings() Spec {
	s.By, s.Approver, s.Woken = auth.Identity{}, "", time.Time{}
	s.Input, s.InputSum, s.Command, s.From, s.Shown = nil, "", nil, "", nil
	s.Files = nil
	return s
}

// byOwner reports whether the thread's owner asked for the run.
func (s *Spec) byOwner() bool { return s.Approver == "" && s.Woken.IsZero() }

// arrival is the time from which the run could have started.
func (r *Run) arrival() time.Time { return time.UnixMilli(max(r.Created.UnixMilli(), r.Due)) }

// isDeveloper reports whether the spec's sender may forge what the agent believes.
func (s *Spec) isDeveloper() bool { return s.By.Has(auth.Developer) }

// Command continues a thread with answers, writes and more nodes.
type Command struct {
	// Answers are by interrupt id. The empty id is the only open interrupt's.
	Answers map[string]json.RawMessage `json:"answers,omitempty"`
	Update  json.RawMessage            `json:"update,omitempty"`
	Goto    []Target                   `json:"goto,omitempty"`
	// Withdraw gives up what the thread waits for.
	Withdraw bool `json:"withdraw,omitempty"`
}

// Target is a node to go to; with an Input it is a Send.
type Target struct {
	Node  string          `json:"node"`
	Input json.RawMessage `json:"input,omitempty"`
}

// Build returns the spec's input for the engine, without its answers.
func (s *Spec) Build() (cmd *weft.Command, err error) {
	if s.Command == nil {
		if s.Input == nil {
			return nil, nil
		}
		return weft.ParseUpdate(s.Input)
	}
	if s.Command.Withdraw {
		cmd = weft.Withdraw()
	}
	if s.Command.Update != nil {
		cmd, err = weft.ParseUpdate(s.Command.Update)
		if err != nil {
			return nil, err
		}
		cmd = cmd.Goto(weft.End) // which adds the writes to the step, and starts no turn
	}
	for _, to := range s.Command.Goto {
		if to.Input == nil {
			cmd = cmd.Goto(to.Node)
		} else {
			cmd = cmd.Send(to.Node, to.Input)
		}
	}
	return cmd, nil
}

// AsEdit returns the writes and targets as an update of the state. Unlike a run's input it
// has no target of its own, which would overrule what the last node has chosen.
func (c *Command) AsEdit() (*weft.Command, error) {
	targets, err := (&Spec{Command: &Command{Goto: c.Goto}}).Build()
	if err != nil || c.Update == nil {
		return targets, err
	}
	writes, err := weft.ParseUpdate(c.Update)
	if err != nil {
		return nil, err
	}
	return writes.And(targets), nil
}

// Outcome is how a run ended.
type Outcome struct {
	Failure *Failure `json:"failure,omitempty"`
	// Checkpoint is where the run left its thread.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Paused means that the thread has Waits, of which Interrupts are the questions, or
	// is at a breakpoint. Held counts the inputs that are kept until they are over.
	Paused     bool                 `json:"paused,omitempty"`
	Interrupts []weft.OpenInterrupt `json:"interrupts,omitempty"`
	Waits      []weft.Wait          `json:"waits,omitempty"`
	Held       int                  `json:"held,omitempty"`
	Usage      store.Usage          `json:"usage,omitzero"`
	// Unfinished has the replies that were shown in part, and are not in the log.
	Unfinished []Draft `json:"unfinished,omitempty"`
	// DayShort means that the last call needed most of what the daily limit had left.
	DayShort bool `json:"day_short,omitempty"`
	// Drains counts the attempts that ended by no fault of the run, and
	// Deliveries the tries of the webhook.
	Drains     int `json:"drains,omitempty"`
	Deliveries int `json:"deliveries,omitempty"`
	// Unfit names the servers whose graph could not go on with the thread.
	Unfit []string `json:"unfit,omitempty"`
	// Undelivered is why the webhook's latest try failed.
	Undelivered string `json:"undelivered,omitempty"`
}

// Failure is a run's error.
type Failure struct {
	// Class names the cause, such as "ModelError".
	Class   string       `json:"error"`
	Message string       `json:"message"`
	Kind    refusal.Kind `json:"kind,omitempty"`
	// Code and Args are as in a [refusal.Error].
	Code string `json:"code,omitempty"`
	Args []any  `json:"args,omitempty"`
}

const selectRuns = `SELECT owner, thread, id, status, attempt, stop, due, created, updated, outcome, doc FROM runs `

func scanRun(r database.Row) (*Run, error) {
	var (
		run                        Run
		status, stop, outcome, doc string
		created, updated           int64
	)
	if err := r.Scan(&run.Key.Owner, &run.Key.ID, &run.ID, &status, &run.Attempt, &stop, &run.Due, &created, &updated, &outcome, &doc); err != nil {
		return nil, err
	}
	run.Status, run.Stop = Status(status), Strategy(stop)
	run.Created, run.Updated = time.UnixMilli(created).UTC(), time.UnixMilli(updated).UTC()
	err := errors.Join(jsonx.Unmarshal([]byte(outcome), &run.Outcome), jsonx.Unmarshal([]byte(doc), &run.Spec))
	run.Outcome.Interrupts = Conceal(run.Outcome.Interrupts)
	return &run, err
}

func findRun(c database.Conn, key store.Key, id string) (*Run, error) {
	list, err := database.All(c, scanRun, selectRuns+`WHERE owner = $1 AND thread = $2 AND id = $3`, key.Owner, key.ID, id)
	return refusal.Only("run", list, err)
}

// Run returns one run.
func (s *Service) Run(ctx context.Context, key store.Key, id string) (*Run, error) {
	return findRun(s.read(ctx), key, id)
}

// WithInputs gives runs of one thread their inputs back, as far as its log has them.
func (s *Service) WithInputs(ctx context.Context, list ...*Run) []*Run {
	lacksInput := func(run *Run) bool { return run.InputSum != "" && run.Input == nil }
	if !slices.ContainsFunc(list, lacksInput) {
		return list
	}
	// A run is worth showing without, so an error is ignored.
	_ = s.Threads.ViewEnd(ctx, list[0].Key, int64(len(list)), func(j *journal.Journal) bool {
		for _, run := range list {
			if input, err := journal.Compose(j.InputOf(run.ID)); err == nil && len(input) > 0 && run.Input == nil {
				run.Input = json.RawMessage(database.JSON(input))
			}
		}
		return !slices.ContainsFunc(list, lacksInput)
	})
	return list
}

// Runs returns a page of a thread's runs, the newest first. An empty status is any.
func (s *Service) Runs(ctx context.Context, key store.Key, status Status, limit, offset int) ([]*Run, error) {
	// Only numbers are sorted, as a long thread has thousands of runs.
	return database.All(s.read(ctx), scanRun, selectRuns+`WHERE number IN (
		SELECT number FROM runs WHERE owner = $1 AND thread = $2 AND $3 IN ('', status) ORDER BY number DESC LIMIT $4 OFFSET $5
		) ORDER BY number DESC`, key.Owner, key.ID, string(status), limit, offset)
}

// ActiveRuns returns an owner's runs that have not ended, in their order: those
// of one thread, or of all if the key has no ID.
func (s *Service) ActiveRuns(ctx context.Context, key store.Key) ([]*Run, error) {
	return database.All(s.read(ctx), scanRun, selectRuns+`WHERE `+active+` AND owner = $1 AND $2 IN ('', thread) ORDER BY due, number`, key.Owner, key.ID)
}

// DeleteRun removes a run that has ended, with its events. Its checkpoints stay.
func (s *Service) DeleteRun(ctx context.Context, key store.Key, id string) error {
	return s.write(ctx, key, func(tx database.Tx) error {
		run, err := findRun(tx, key, id)
		if err != nil {
			return err
		}
		if !run.Status.Ended() {
			return refusal.Conflict.Errorf("the run is %s; cancel it first", run.Status)
		}
		return deleteRun(tx, run)
	})
}

func deleteRun(tx database.Tx, run *Run) error {
	if _, err := tx.Exec(`DELETE FROM events WHERE owner = $1 AND thread = $2 AND run = $3`, run.Key.Owner, run.Key.ID, run.ID); err != nil {
		return err
	}
	_, err := tx.Exec(`DELETE FROM runs WHERE owner = $1 AND thread = $2 AND id = $3`, run.Key.Owner, run.Key.ID, run.ID)
	return err
}
