package weft

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/store"
)

// Wait is one thing that a paused thread waits for.
type Wait struct {
	// ID is that of the [OpenInterrupt], if the wait is a question.
	ID string `json:"id"`
	// For is "answer" for the owner's answer, "role" for the decision of someone
	// with the Role, "signal" or "timer".
	For string `json:"for"`
	// Value is the question, if the wait is one.
	Value json.RawMessage `json:"-"`
	// Role and Signal name what is waited for, where For is one of those.
	Role   string `json:"role,omitempty"`
	Signal string `json:"signal,omitempty"`
	// Until is when the wait ends by itself. It is zero if it never does.
	Until time.Time `json:"until,omitzero"`
	// Text means that the answer must be a string.
	Text bool `json:"-"`
}

// Sleep pauses a thread for d, which may be days: nothing runs or stays in memory
// meanwhile. Like [Interrupt] it returns [ErrInterrupted], which the node must
// return, and the node starts again from the top when the time has come. The
// deadline is the one that the first call set.
//
// A server goes on by itself. Otherwise invoke the thread with a nil input once
// its [Result.Due] has come. Without a thread, Sleep just sleeps.
func Sleep(ctx context.Context, d time.Duration) error {
	sc := callScopeOf(ctx)
	if sc != nil && sc.attempt.task.progress != nil {
		_, err := sc.await(ctx, "sleep", journal.Wait{For: journal.ForTimer, Until: deadline(ctx, d)}, nil, nil)
		return err
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return cancelled(ctx)
	}
}

// WaitFor pauses a thread, as [Sleep] does, until it has a [Signal] of this name,
// and returns its value. arrived is false if none came within timeout; zero means
// no limit. Each signal ends one wait, in the order of sending, and one that came
// early is kept. A value that is not a T is dropped: the run ends with
// [ErrBadAnswer], and the thread keeps waiting.
func WaitFor[T any](ctx context.Context, name string, timeout time.Duration) (value T, arrived bool, err error) {
	sc := callScopeOf(ctx)
	if sc == nil || sc.attempt.task.progress == nil {
		return value, false, fail(ErrNoThread, "a signal is sent to one; call WaitFor with the context of a node, under App.Thread")
	}
	if err := (store.Signal{Name: name, Value: []byte("0")}).Validate(); err != nil {
		return value, false, err
	}
	w := journal.Wait{For: journal.ForSignal, Signal: name}
	if timeout != 0 {
		w.Until = deadline(ctx, timeout)
	}
	arrived, err = sc.await(ctx, "signal:"+name, w, nil, func(raw json.RawMessage) error {
		var sent T
		if err := jsonx.Unmarshal(raw, &sent); err != nil {
			return fmt.Errorf("the value of the signal %q is not a %T: %w", name, sent, err)
		}
		value = sent
		return nil
	})
	return value, arrived, err
}

// SignalOptions are the settings of [Signal].
type SignalOptions struct {
	// IdempotencyKey, if set, makes it safe to send the signal again.
	IdempotencyKey string
}

// Signal stores a value for a thread's [WaitFor]. It needs no graph, runs nothing
// and disturbs no run, and the thread need not exist yet. A server on the same
// database goes on by itself; otherwise invoke the thread with a nil input.
func Signal(ctx context.Context, s store.Store, key Key, name string, value any, opts *SignalOptions) error {
	signals, err := store.SignalsOf(s)
	if err != nil {
		return fmt.Errorf("weft: %w", err)
	}
	raw, err := journal.Encode(value)
	if err != nil {
		return fmt.Errorf("weft: %w: the value of a signal cannot be stored as JSON: %w", store.ErrInvalid, err)
	}
	opts = cmp.Or(opts, new(SignalOptions))
	sent := Now(ctx).Truncate(time.Millisecond)
	return signals.PutSignal(ctx, key, store.Signal{Name: name, Value: raw, IdempotencyKey: opts.IdempotencyKey, Sent: sent})
}

// Due returns when the first of the thread's waits ends by itself, or else the
// zero time. From then on, a run with a nil input goes on.
func (r *Result[S]) Due() (due time.Time) {
	for _, w := range r.Waits {
		if !w.Until.IsZero() && (due.IsZero() || w.Until.Before(due)) {
			due = w.Until
		}
	}
	return due
}

func deadline(ctx context.Context, d time.Duration) time.Time { return Now(ctx).Add(d).Round(0).UTC() }

// await returns how a wait has ended, or pauses the attempt. Waits of one kind are
// told apart by their order. take gets the value that ended it, and may refuse that.
func (sc *callScope) await(
	ctx context.Context, kind string, w journal.Wait, mayChange []string, take func(json.RawMessage) error,
) (arrived bool, err error) {
	key, _, err := sc.occurrence(kind)
	if err != nil {
		return false, err
	}
	a, t, r := sc.attempt, sc.attempt.task, sc.attempt.task.frame.run
	w.ID = waitID(strconv.FormatUint(r.salt, 10), strconv.Itoa(t.id), key)
	if t.progress == nil {
		return false, sc.pause([]journal.Wait{w})
	}
	if err := a.whileLive(func() { a.asked = true; a.holds.Add(1) }); err != nil {
		return false, err
	}
	defer a.holds.Done()
	w, shown := t.recallWait(w, mayChange)
	now := Now(ctx)
	if shown { // Its answer may stand in line behind this run.
		now = r.arrival
	}
	for {
		end, err := t.endOf(ctx, w, now)
		switch {
		case err != nil:
			return false, err
		case end == nil:
			return false, sc.pause([]journal.Wait{w})
		case end.Value == nil:
			return false, nil
		}
		err = take(end.Value)
		if err == nil {
			return true, nil
		}
		t.refuse(w, err)
	}
}

func waitID(parts ...string) string {
	sum := journal.Sum(parts...)
	return hex.EncodeToString(sum[:16])
}

// recallWait returns the wait as the task has raised it before, if it has. A
// question that is no longer the one that was shown gets another id, so that no
// answer to the old one reaches it.
func (t *task) recallWait(w journal.Wait, mayChange []string) (_ journal.Wait, shown bool) {
	log := t.frame.run.log
	log.Lock()
	defer log.Unlock()
	for {
		earlier, ok := t.progress.Shown[w.ID]
		if !ok {
			return w, false
		}
		end := log.Journal.Answers[w.ID]
		switch {
		case sameQuestion(earlier.Value, w.Value, mayChange), end != nil && end.Value == nil:
			return earlier, true
		case end != nil && !w.ForOthers() && !earlier.ForOthers() && log.Journal.EditedSince(t.progress, w.ID):
			return earlier, true // An owner who edits the state and then answers means the change.
		}
		w.ID, w.Changed = waitID(w.ID), true
	}
}

// endOf returns the end of a wait, or nil. It logs one that has come by now.
func (t *task) endOf(ctx context.Context, w journal.Wait, now time.Time) (*journal.Answer, error) {
	r := t.frame.run
	r.ending.Lock()
	defer r.ending.Unlock()
	r.log.Lock()
	end, taken := r.log.Journal.Answers[w.ID], r.log.Journal.Signals[w.Signal]
	r.log.Unlock()
	if end != nil {
		return end, nil
	}
	var err error
	if p := engine.PlayerOf(ctx); p != nil {
		end = p.End(w)
	} else {
		end, err = w.EndBy(ctx, now, r.store, r.key, taken)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, fmt.Errorf("weft: %w", err)
	}
	if err != nil {
		return nil, storeError("reading the signals of", r.key, err)
	}
	if end != nil {
		end.Task = t.id
		r.log.Log(&journal.Entry{Answer: end})
	}
	return end, nil
}

// endDueWaits ends the frame's waits whose signal or deadline has come. Only their
// tasks then restart.
func (f *frame) endDueWaits(ctx context.Context) error {
	for _, t := range f.tasks {
		for _, w := range t.waits {
			end, err := t.endOf(ctx, w, f.run.arrival)
			if err != nil {
				return err
			}
			f.run.answering = f.run.answering || end != nil
		}
	}
	return nil
}

// refuse takes back the value that ended a wait.
func (t *task) refuse(w journal.Wait, why error) {
	r := t.frame.run
	r.log.Log(&journal.Entry{Answer: &journal.Answer{ID: w.ID, Task: t.id}})
	still := "the interrupt " + w.ID
	if w.Value == nil {
		still = "the thread"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused = errors.Join(r.refused, fail(ErrBadAnswer, "%w; %s still waits", why, still))
}

// raisedWait is a wait, with the order of the scope that raised it.
type raisedWait struct {
	journal.Wait
	order int
}

// pause marks the attempt as paused, by these waits or at a breakpoint in a
// subgraph, and returns the error that says so.
func (sc *callScope) pause(waits []journal.Wait) error {
	a := sc.attempt
	if err := a.whileLive(func() {
		a.asked, a.paused = true, true
		for _, w := range waits {
			a.raised = append(a.raised, raisedWait{w, sc.order})
		}
	}); err != nil {
		return err
	}
	return ErrInterrupted
}

// Pause serves [engine.Scope].
func (sc *callScope) Pause(waits []journal.Wait) error { return sc.pause(waits) }

// waits returns what an ended attempt waits for, in an order that does not depend
// on how its goroutines were scheduled.
func (e *effects) waits() []journal.Wait {
	slices.SortStableFunc(e.raised, func(x, y raisedWait) int { return x.order - y.order })
	waits := make([]journal.Wait, len(e.raised))
	for i, w := range e.raised {
		waits[i] = w.Wait
	}
	return waits
}

// waits returns what the step's tasks wait for.
func (f *frame) waits() []journal.Wait {
	var open []journal.Wait
	for _, t := range f.tasks {
		open = append(open, t.waits...)
	}
	return open
}

func publicWaits(stored []journal.Wait) (waits []Wait) {
	for _, w := range stored {
		value := slices.Clone(w.Value)
		waits = append(waits, Wait{ID: w.ID, For: w.For, Value: value, Role: w.Role, Signal: w.Signal, Until: w.Until, Text: w.Text})
	}
	return waits
}
