package weft

import (
	"context"
	"errors"
	"sync"
)

// nodeContext is the context of one call of a node or a router. Many such calls
// never ask it for anything, so its attempt is only made on demand.
type nodeContext struct {
	context.Context
	task  *task
	state state
	// key is that of the attempt's lane.
	key string

	mu      sync.Mutex
	ended   bool
	attempt *attempt
}

func (c *nodeContext) begin(ctx context.Context, t *task, key string, s state) {
	c.Context, c.task, c.key, c.state = ctx, t, key, s
}

// Value makes the attempt's lane the innermost of the context.
func (c *nodeContext) Value(key any) any {
	if _, ok := key.(laneKey); ok {
		return c.lane()
	}
	return c.Context.Value(key)
}

func (c *nodeContext) lane() *lane {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.attempt == nil {
		c.attempt = &attempt{task: c.task, state: c.state, ended: c.ended}
		c.attempt.lane = lane{owner: c.attempt, key: c.key}
	}
	return &c.attempt.lane
}

// end is called when the function has returned. It waits for the work that its
// goroutines have under way, and leaves in *left what the call did to its task.
func (c *nodeContext) end(left *effects) {
	c.mu.Lock()
	a := c.attempt
	c.ended = true
	c.mu.Unlock()
	if a == nil {
		*left = effects{}
		return
	}
	a.mu.Lock()
	a.ended = true
	a.mu.Unlock()
	a.holds.Wait()
	*left = a.effects
}

// attempt is what one call of a node or a router does through its context.
type attempt struct {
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
