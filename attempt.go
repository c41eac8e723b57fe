package weft

import (
	"context"
	"errors"
	"sync"
)

// attempt is one call of a node or a router. It is the context that the function
// gets, and collects what the function does through it.
type attempt struct {
	context.Context
	lane
	task  *task
	state state

	mu sync.Mutex
	// ended means that the function has returned, and any goroutine that
	// still holds its context may no longer touch the run.
	ended bool
	lanes int
	// holds counts the goroutines that the end of the attempt waits for.
	holds sync.WaitGroup
	effects
}

// newAttempt begins a call that gets the state s. key tells it from the task's
// other functions.
func (t *task) newAttempt(ctx context.Context, key string, s state) *attempt {
	a := &attempt{Context: ctx, task: t, state: s}
	a.lane = lane{owner: a, key: key}
	return a
}

// Value makes the attempt's lane the innermost of the context.
func (a *attempt) Value(key any) any {
	if _, ok := key.(laneKey); ok {
		return &a.lane
	}
	return a.Context.Value(key)
}

// end is called when the function has returned. It waits for the work that its
// goroutines have under way, and leaves in *left what the call did to its task.
func (a *attempt) end(left *effects) {
	a.mu.Lock()
	a.ended = true
	a.mu.Unlock()
	a.holds.Wait()
	*left = a.effects
}

// effects is what an attempt leaves to its task, beside a command.
type effects struct {
	// asked means that Interrupt was called, and paused that something waits.
	asked, paused bool
	// handled means that the command is that of the node's OnError.
	handled bool
	raised  []question
	// carried holds what persistent subgraphs want kept.
	carried []Write
}

var errEnded = errors.New("weft: the node that this context belongs to has returned; wait for your goroutines before it does")

// whileLive calls fn unless the attempt has ended, which then waits for it.
// After that the run's log may belong to somebody else.
func (a *attempt) whileLive(fn func()) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended {
		return errEnded
	}
	fn()
	return nil
}

// hold is whileLive for work that cannot keep the lock. Unless it fails, the
// caller must call a.holds.Done.
func (a *attempt) hold() error { return a.whileLive(func() { a.holds.Add(1) }) }
