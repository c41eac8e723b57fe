package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/store"
)

// maxCrashes is how many workers may die under one run before it is given up.
const maxCrashes = 5

var (
	errStopped = errors.New("the run was cancelled")
	// errLost means that the run's row is gone, or has passed to another worker.
	errLost = database.ErrLeaseLost
)

// work executes the thread's next run, if it has one to start. lease ends if
// the cluster gives the work to another server.
func (s *Service) work(lease context.Context, key store.Key) error {
	ctx := context.WithoutCancel(lease)
	var (
		run *Run
		rec *recorder
	)
	err := s.insist(func() error {
		return s.write(ctx, key, func(tx database.Tx) (err error) {
			run, rec, err = s.claim(ctx, tx, key)
			return err
		})
	})
	if err == nil && run != nil {
		err = s.settle(ctx, run, rec, s.attempt(lease, run, rec))
	}
	if err != nil && !errors.Is(err, errLost) {
		s.Log.Error("a run is left for the next start", "owner", key.Owner, "thread", key.ID, "error", err)
		return err
	}
	return nil
}

// insist repeats a change to the database until it succeeds or the service
// closes: a full disk or a restart of the database delays runs, and loses none.
func (s *Service) insist(change func() error) error {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		err := change()
		if err == nil || errors.Is(err, errLost) {
			return err
		}
		s.Log.Warn("the database failed; trying again", "error", err)
		select {
		case <-time.After(wait):
		case <-s.Closed():
			return err
		}
	}
}

// claim marks the thread's next run as this worker's. It returns nil if there
// is none to start now. A running run is taken over if its worker's lease is gone.
func (s *Service) claim(ctx context.Context, tx database.Tx, key store.Key) (*Run, *recorder, error) {
	first, err := firstInLine(tx, key)
	switch {
	case err != nil:
		return nil, nil, err
	case first.id == "":
		return nil, nil, s.passTurn(tx, key.Owner)
	case !first.running && first.due > now().UnixMilli():
		return nil, nil, errors.Join(s.cluster.Schedule(tx, key, time.UnixMilli(first.due)), s.passTurn(tx, key.Owner))
	case !first.running:
		if room, err := s.hasRoom(tx, key.Owner); err != nil || !room {
			return nil, nil, err
		}
	}
	if mine, err := s.cluster.Claim(ctx, tx, key, first.running); err != nil {
		return nil, nil, err
	} else if !mine {
		return nil, nil, s.passTurn(tx, key.Owner)
	}
	if _, err := tx.Exec(`UPDATE runs SET status = 'running', attempt = attempt + 1, updated = $4 WHERE owner = $1 AND thread = $2 AND id = $3`,
		key.Owner, key.ID, first.id, now().UnixMilli()); err != nil {
		return nil, nil, err
	}
	run, err := findRun(tx, key, first.id)
	if err != nil {
		return nil, nil, err
	}
	rec, err := s.newRecorder(tx, run)
	return run, rec, err
}

// attempt runs the graph, and returns how that ended.
func (s *Service) attempt(lease context.Context, run *Run, rec *recorder) error {
	ctx, cancel := context.WithCancelCause(lease)
	defer cancel(nil)
	defer context.AfterFunc(s.alive, func() { cancel(context.Cause(s.alive)) })()
	rec.lost = cancel
	defer s.hub.listen(stopOf(run), func() { cancel(errStopped) })()
	// A request to stop may have come before there was anyone to hear it.
	if current, err := s.Run(ctx, run.Key, run.ID); run.Stop != "" || err == nil && current.Stop != "" {
		return errStopped
	}
	if crashes := run.Attempt - 1 - run.Outcome.Drains; crashes >= maxCrashes {
		return fmt.Errorf("the server died %d times while it ran this, so the run was given up; continue the thread to try again", crashes)
	}
	g, input, opts, err := s.setUp(ctx, run)
	var answers map[string]json.RawMessage
	if err == nil {
		answers, err = s.Vet(ctx, run.Key, run.ID, &run.Spec)
	}
	answered := slices.Sorted(maps.Keys(answers))
	if rec.begin(opts, answered); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	for _, id := range answered {
		input = input.Answer(id, answers[id])
	}
	defer s.share(ctx, run, opts)()
	ctx, ended := s.Prepare(ctx, run, opts)
	result, err := g.App.Thread(s.Store, run.Key).Invoke(ctx, input, opts)
	ended(result, err)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	out := &run.Outcome
	out.Checkpoint, out.Paused, out.Interrupts, out.Usage = result.CheckpointID, result.Status == weft.Interrupted, result.Interrupts, result.Usage
	return nil
}

// setUp turns a spec into the arguments of a run.
func (s *Service) setUp(ctx context.Context, run *Run) (g *Graph, input *weft.Command, opts *weft.RunOptions, err error) {
	opts = &weft.RunOptions{
		RunID: run.ID, From: run.From, Durability: run.Durability, Drain: s.drain, Keep: s.KeepCheckpoints,
		BreakBefore: run.BreakBefore, BreakAfter: run.BreakAfter,
	}
	if g = s.Graphs[run.GraphID]; g == nil {
		return nil, nil, opts, Refuse(http.StatusNotFound, "this server no longer has the graph %q", run.GraphID)
	}
	opts.RecursionLimit = min(cmp.Or(run.RecursionLimit, g.RecursionLimit), g.RecursionLimit)
	if run.Approver == "" {
		opts.Claims = map[string]string{}
		maps.Copy(opts.Claims, run.By.Claims)
	}
	if opts.Budget, err = s.budget(ctx, run); err != nil {
		return g, nil, opts, err
	}
	input, err = run.Build()
	return g, input, opts, err
}

// settle stores the end of an attempt, which err describes.
func (s *Service) settle(ctx context.Context, run *Run, rec *recorder, err error) error {
	rec.stop()
	switch {
	case errors.Is(err, errLost):
		return err
	case errors.Is(err, weft.ErrDrained) || errors.Is(err, errShutdown) || errors.Is(err, database.ErrUnavailable):
		run.Status = Pending
		run.Outcome.Drains++
	case errors.Is(err, errStopped):
		run.Status = Cancelled
	case err != nil:
		run.Status, run.Outcome.Failure = Failed, failureOf(err)
		s.Log.Warn("a run failed", "owner", run.Key.Owner, "thread", run.Key.ID, "run", run.ID, "error", err)
	default:
		run.Status = Success
	}
	// The thread is tidied outside the transaction, for the Stop known by then.
	tidied := Strategy("none")
	return s.insist(func() error {
		for done := false; !done; {
			if err := s.tidy(ctx, run, rec, &tidied); err != nil {
				return err
			}
			err := s.write(ctx, run.Key, func(tx database.Tx) (err error) {
				if run.Stop, err = rec.check(tx); err != nil {
					return err
				}
				if done = run.Stop == tidied || run.Stop == Interrupt && run.Status != Cancelled; !done {
					return nil
				}
				return errors.Join(rec.finish(tx), s.conclude(tx, run), s.passTurn(tx, run.Key.Owner))
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// tidy leaves the thread as the run's Stop asks, unless *tidied says that has
// been done, and notes in the outcome where a run that did not succeed left it.
func (s *Service) tidy(ctx context.Context, run *Run, rec *recorder, tidied *Strategy) error {
	if *tidied == run.Stop {
		return nil
	}
	switch {
	case run.Stop == Rollback:
		if err := s.rollBack(ctx, run); err != nil {
			return err
		}
		run.Status = Cancelled
	case run.Stop == Interrupt && run.Status == Cancelled:
		s.keepPartial(ctx, run, rec)
	}
	if run.Status == Failed || run.Status == Cancelled {
		j, err := journal.Load(ctx, s.Store, run.Key, nil)
		if err != nil && !errors.Is(err, journal.ErrCorrupt) && !errors.Is(err, journal.ErrNewer) {
			return err
		}
		if err == nil {
			run.Outcome.Checkpoint, run.Outcome.Interrupts = j.CheckpointID(j.Root.Head.Visible()), openAt(j, j.Root.Head)
			if j.HasRun(run.ID) {
				run.Outcome.Usage = j.Root.Spent
			}
		}
	}
	*tidied = run.Stop
	return nil
}

func (s *Service) rollBack(ctx context.Context, run *Run) error {
	j, err := journal.Load(ctx, s.Store, run.Key, nil)
	if err != nil {
		return err
	}
	version := j.Thread.Version
	if j, err = j.RolledBack(run.ID); j == nil || err != nil {
		return err
	}
	return j.Save(ctx, s.Store, run.Key, version)
}

// keepPartial ends a cancelled chat's turn with the text that the user has seen.
func (s *Service) keepPartial(ctx context.Context, run *Run, rec *recorder) {
	partial, ok := rec.partial()
	g := s.Graphs[run.GraphID]
	if !ok || g == nil || !g.IsChat(ChatField) {
		return
	}
	partial.Limit = llm.LimitStopped
	update, err := weft.ParseUpdate([]byte(text(map[string]any{ChatField: []llm.Message{partial}})))
	thread, drained := g.App.Thread(s.Store, run.Key), make(chan struct{})
	if close(drained); err == nil { // unlike an update, a drained run writes without calling a router
		_, err = thread.Invoke(ctx, update.Goto(weft.End), &weft.RunOptions{Drain: drained})
	}
	if err == nil || errors.Is(err, weft.ErrDrained) {
		_, err = thread.Update(ctx, nil, &weft.UpdateOptions{AsNode: weft.End})
	}
	if err != nil {
		s.Log.Warn("a stopped reply could not be kept", "owner", run.Key.Owner, "thread", run.Key.ID, "error", err)
	}
}

// conclude stores a run's new status, and lets its thread go on.
func (s *Service) conclude(tx database.Tx, run *Run) (err error) {
	key := run.Key
	var hookDue any
	if run.Updated = now(); run.Webhook != "" && run.Status.Ended() {
		hookDue = run.Updated.UnixMilli()
		tx.AfterCommit(func() { signal(s.nudge) })
	}
	if run.Stop == Rollback {
		err = deleteRun(tx, run)
	} else {
		_, err = tx.Exec(`UPDATE runs SET status = $4, updated = $5, outcome = $6, hook_due = $7 WHERE owner = $1 AND thread = $2 AND id = $3`,
			key.Owner, key.ID, run.ID, string(run.Status), run.Updated.UnixMilli(), text(run.Outcome), hookDue)
	}
	switch {
	case err != nil:
	case run.Attempt > 0 && run.Status.Ended():
		err = syncApprovals(tx, run)
	case run.Approver != "" && run.Status.Ended():
		err = reopenApproval(tx, run)
	}
	if err != nil {
		return err
	}
	return errors.Join(s.scheduleNext(tx, key), s.cluster.Announce(tx, newsOf(key)))
}

// failureOf classifies an error, by LangGraph's names where it has one.
func failureOf(err error) *Failure {
	f := &Failure{Class: "Error", Message: err.Error(), Status: http.StatusInternalServerError}
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	refusal, refused := errors.AsType[*Refusal](err)
	_, provider := errors.AsType[*llm.Error](err)
	switch {
	case refused:
		f.Class, f.Status = "RequestError", refusal.Status
	case is(weft.ErrBadAnswer, weft.ErrNotWaiting, weft.ErrAmbiguous):
		f.Class, f.Status = "InvalidAnswerError", http.StatusUnprocessableEntity
	case is(weft.ErrNoInput):
		f.Class, f.Status = "EmptyInputError", http.StatusUnprocessableEntity
	case is(weft.ErrRecursionLimit):
		f.Class = "GraphRecursionError"
	case is(weft.ErrConflict, weft.ErrBadWrite, weft.ErrUnknownKey):
		f.Class = "InvalidUpdateError"
	case is(weft.ErrBudget):
		f.Class = "BudgetError"
	case provider:
		f.Class, f.Status = "ModelError", http.StatusBadGateway
	}
	return f
}

// isDeveloper reports whether the spec's sender may forge what the agent believes.
func (s *Spec) isDeveloper() bool { return s.By.Has(auth.Developer) }
