package conversation

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
)

// Standing is how far a turn has got. A turn takes a run for its message, and one
// more for each time that it goes on after a pause, by whatever protocol. A message
// that is held shares those runs with the turn that it waits behind.
type Standing struct {
	First, Last *runs.Run
	// Latest means that no message has followed.
	Latest bool
	// Abandoned means that Last paused, and that the turn will not go on.
	Abandoned bool
}

// Held reports whether the turn's message is still kept for the end of another's wait.
func (s *Standing) Held() bool { return s.First.Outcome.Held > 0 && s.Last.Outcome.Held > 0 }

// Waits reports whether the turn is paused, and can go on.
func (s *Standing) Waits() bool { return s.Last.Outcome.Paused && !s.Abandoned }

// Over reports whether nothing more will come of the turn.
func (s *Standing) Over() bool { return s.Last.Status.Ended() && !s.Waits() }

// Standing returns that of the turn which one of the user's runs began.
func (c *Client) Standing(ctx context.Context, thread, run string) (*Standing, error) {
	s, err := c.runsOfTurn(ctx, thread, run)
	if err != nil || !s.Waits() {
		return s, err
	}
	state, err := c.Runs.State(ctx, s.Last.Key, s.Last.GraphID, "")
	if err != nil || stillWaits(state, s.Last) {
		return s, err
	}
	// The thread has moved on, which an answer since the first look would explain.
	again, err := c.runsOfTurn(ctx, thread, run)
	if err != nil {
		return nil, err
	}
	if again.Last.ID == s.Last.ID {
		again.Abandoned = true
	}
	return again, nil
}

// stillWaits reports whether a thread is where a run has paused it, or has only been edited since.
func stillWaits(state *weft.Snapshot[weft.Map], paused *runs.Run) bool {
	wasOpen := func(open weft.Wait) bool {
		return slices.ContainsFunc(paused.Outcome.Waits, func(w weft.Wait) bool { return w.ID == open.ID })
	}
	return state.ID == paused.Outcome.Checkpoint || slices.ContainsFunc(state.Waits, wasOpen)
}

func (c *Client) runsOfTurn(ctx context.Context, thread, id string) (*Standing, error) {
	if c.Key(thread).Validate() != nil {
		return nil, refusal.Missing("run")
	}
	first, err := c.Runs.Run(ctx, c.Key(thread), id)
	if err != nil {
		return nil, err
	}
	const batch = 8
	s := &Standing{First: first, Last: first, Latest: true}
	for seen := first; ; {
		later, err := c.Runs.After(ctx, seen, batch)
		if err != nil {
			return nil, err
		}
		for _, run := range later {
			if !s.add(run) {
				return s, nil
			}
		}
		if len(later) < batch {
			return s, nil
		}
		seen = later[batch-1]
	}
}

// add takes the thread's next run into account, and reports whether later ones can matter.
func (s *Standing) add(run *runs.Run) (more bool) {
	switch {
	case changedNothing(run):
	case run.BeginsTurn():
		s.Latest = false
		return s.Waits() && run.Outcome.Held > 0
	case !s.Waits():
	case run.Command != nil && run.Command.Withdraw && !s.Held():
		s.Abandoned = run.Status.Ended()
	default:
		s.Last = run
	}
	return true
}

// changedNothing reports whether a run was cancelled unstarted or refused, or could
// not wake its thread, which the server then tries again.
func changedNothing(run *runs.Run) bool {
	return run.Status == runs.Cancelled && run.Attempt == 0 || Refused(run) != nil ||
		run.Status == runs.Failed && !run.Woken.IsZero() && len(run.Outcome.Waits) > 0
}

// Refused returns why a thread did not take a run's message or answer, or nil.
func Refused(run *runs.Run) error {
	f := run.Outcome.Failure
	if f == nil || !slices.Contains([]refusal.Kind{refusal.Invalid, refusal.Forbidden, refusal.Conflict}, f.Kind) {
		return nil
	}
	return f.Kind.Errorf("%s", f.Message)
}

// AwaitRun returns how a turn stands, once its last run is not the known one, or it has been given up.
func (c *Client) AwaitRun(ctx context.Context, s *Standing, known string) (now *Standing, err error) {
	err = c.Runs.OnNews(ctx, s.First.Key, nil, func() (bool, error) {
		now, err = c.Standing(ctx, s.First.Key.ID, s.First.ID)
		return err != nil || now.Last.ID != known || now.Abandoned, err
	})
	if errors.Is(err, runs.ErrClosed) {
		err = refusal.Unavailable.Errorf("the server is shutting down; the thread goes on waiting")
	}
	return now, err
}

// AnswerTurn answers what a turn that waits asks now, and never a later question.
// answer is as for [Answers].
func (c *Client) AnswerTurn(ctx context.Context, s *Standing, to Address, answer json.RawMessage) (*runs.Run, error) {
	to.Thread, to.Agent = s.First.Key.ID, s.First.AssistantID
	open, interrupt := s.Last.Outcome.Interrupts, ""
	if _, bare := Answers(answer)[""]; bare && (len(open) == 1 || decidesAll(answer, open)) {
		interrupt = open[0].ID
	}
	return c.Answer(ctx, to, interrupt, answer)
}

// decidesAll reports whether an answer has a decision for each request. Such a
// round goes by the id of the first.
func decidesAll(answer json.RawMessage, open []weft.OpenInterrupt) bool {
	var round struct{ Decisions []json.RawMessage }
	return json.Unmarshal(answer, &round) == nil && len(open) > 1 && len(round.Decisions) == len(open)
}

// Repeated returns the run that an address's idempotency key has made, or nil.
func (c *Client) Repeated(ctx context.Context, to Address) (*runs.Run, error) {
	sub := runs.Submission{Key: c.Key(to.Thread), IdempotencyKey: to.IdempotencyKey}
	run, err := c.Runs.Run(ctx, sub.Key, sub.RunID())
	if refusal.IsMissing(err) {
		return nil, nil
	}
	return run, err
}

// CancelTurn stops a turn that runs, or withdraws from what it waits for, and returns how
// it stands then. It leaves a message that is held, as that wait is another turn's.
func (c *Client) CancelTurn(ctx context.Context, s *Standing) (*Standing, error) {
	for !s.Over() && !s.Held() {
		var err error
		ending := s.Last
		if s.Waits() {
			ending, err = c.Withdraw(ctx, Address{Thread: s.First.Key.ID, Agent: s.First.AssistantID})
		} else {
			err = c.Stop(ctx, ending)
		}
		if err != nil {
			return nil, err
		}
		if _, err := c.Runs.Wait(ctx, ending); err != nil {
			return nil, err
		}
		s, err = c.Standing(ctx, s.First.Key.ID, s.First.ID)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}
