package weft

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/weft/weft/internal/clone"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
)

// task is one execution of a node within a step.
type task struct {
	frame *frame
	name  string
	// node is nil for a stored task whose node the graph no longer has.
	node *node
	id   int
	// index is the place of the task in its step.
	index   int
	via     journal.Via
	payload *payload
	// input is what the entry task writes.
	input    []Write
	progress *journal.Progress
	// memory holds the task's records when it has no log, and may be retried.
	memory *memory

	outcome
	// due means that the task is to run in this run. unsaved means that its
	// outcome is not in the log yet, and reported that its events are sent.
	due, unsaved, reported bool
	// ended is only set for a listener.
	ended time.Time
}

// outcome is how a task ended: done, paused, or with an error. A task whose
// router failed is done and has an error.
type outcome struct {
	done, paused bool
	writes       []Write
	targets      []target
	// up is the task's command, if that is for the enclosing graph.
	up *journal.Result

	waits []journal.Wait

	// err is a *NodeError.
	err     error
	took    time.Duration
	retries int
}

func (f *frame) newTask(n *node, via journal.Via) *task {
	return &task{frame: f, name: n.name, node: n, via: via, due: true}
}

func (t *task) finished() bool { return t.done && t.err == nil }

func (t *task) required() bool { return !t.node.options.Optional }

// execute runs the task and sets its outcome.
func (t *task) execute(ctx context.Context) {
	f := t.frame
	t.outcome, t.unsaved = outcome{}, true
	if t.node == f.g.start {
		t.done, t.writes = true, t.input
		return
	}
	if f.wants(EventTaskStart) {
		e := t.event(EventTaskStart)
		e.Time = time.Now()
		f.announce(e)
	}
	var began time.Time
	if f.run.log != nil {
		began = time.Now()
	} else if t.node.options.Retry.Attempts > 1 || t.node.options.OnError != nil {
		t.memory = new(memory)
	}

	if err := t.perform(ctx); err != nil {
		t.outcome = outcome{err: t.blame(err), retries: t.retries}
	}
	if f.run.log != nil {
		t.took = time.Since(began)
	}
	if f.wants(EventTaskEnd) {
		t.ended = time.Now()
	}
}

// perform leaves the task done or paused, or returns why it failed.
func (t *task) perform(ctx context.Context) (err error) {
	defer recoverAs(&err) // in Retry.If, or in the MarshalJSON of a value
	var left effects
	var cmd *Command
	ctx, outages := engine.WatchOutages(ctx)
	// Without an owner, a run's Context may be all that tells one tenant from another.
	if r := t.frame.run; t.node.options.CacheFor > 0 && (r.key.Owner != "" || r.opts.Context == nil) {
		cmd, err = t.cached(ctx, &left)
	} else {
		cmd, err = t.attempts(ctx, &left)
	}
	err = outages.Or(err)
	if err != nil {
		var up *jump
		if errors.As(err, &up) {
			cmd, err = up.command, nil
		}
	}
	switch waits := errors.Is(err, ErrInterrupted); {
	case left.paused && (err == nil || waits): // a node that swallows the error has still asked
		t.paused, t.waits = true, left.waits()
		return nil
	case waits:
		return errors.New("it returned ErrInterrupted without a question; call weft.Interrupt with the node's context")
	case err != nil:
		return err
	}
	return t.accept(cmd, left.carried)
}

// accept checks a node's command, and makes it the task's outcome.
func (t *task) accept(cmd *Command, carried []Write) (err error) {
	f, n := t.frame, t.node
	switch {
	case cmd == nil:
	case len(cmd.answers) > 0 || cmd.withdraws:
		return fail(ErrBadWrite, "a node cannot answer interrupts; pass the answer as the input of a run")
	case cmd.parent && f.nest == nil:
		return fail(ErrNoParent, "the command is for a parent, but this is the top-level graph")
	case cmd.parent:
		t.up, err = cmd.result()
	default:
		t.writes, err = f.g.bind(nil, cmd.writes, f.run.log != nil)
		if err != nil {
			return err
		}
		t.targets, err = f.bindTargets(cmd.targets, n.options.Destinations)
	}
	if err != nil {
		return err
	}
	leaves := n.hasEdge() || len(t.targets) > 0 || t.up != nil
	if !leaves && len(n.options.Destinations) > 0 {
		return fail(ErrBadRoute, "the node picked none of its destinations, %s; "+
			"to stop here, go to weft.End", listOf(n.options.Destinations))
	}
	if n.sub != nil {
		t.writes = markAppliedBefore(t.writes)
	}
	t.done, t.writes = true, append(t.writes, carried...)
	return nil
}

// storedResult returns a finished task's result as the log keeps it.
func (t *task) storedResult() *journal.Result {
	r, _ := (&Command{writes: t.writes, targets: t.targets}).result() // they were encoded when they were bound
	if t.up != nil {
		r.Writes, r.Goto, r.Parent = append(r.Writes, t.up.Writes...), t.up.Goto, true
	}
	return r
}

// attempts runs the node under its retry policy and error handler. It sets
// *left to the effects of the last attempt.
func (t *task) attempts(ctx context.Context, left *effects) (*Command, error) {
	options := &t.node.options
	backoff := cmp.Or(options.Retry.Backoff, 500*time.Millisecond)
	for {
		cmd, err := t.try(ctx, left)
		if err == nil || suspends(ctx, err) {
			return cmd, err
		}
		if t.retries+1 >= options.Retry.Attempts || !options.Retry.takes(err) {
			if options.OnError == nil {
				return nil, err
			}
			cmd, err = t.handle(ctx, err, left)
			left.handled = true
			return cmd, err
		}
		backoff = min(backoff, cmp.Or(options.Retry.MaxBackoff, 30*time.Second))
		select {
		case <-time.After(backoff + rand.N(max(backoff/4, 1))):
		case <-ctx.Done():
			return nil, errors.Join(err, cancelled(ctx))
		}
		backoff *= 2
		t.retries++
	}
}

func (r *Retry) takes(err error) bool {
	var panicked *PanicError
	switch {
	case errors.Is(err, ErrBudget):
		return false
	case r.If != nil:
		return r.If(err)
	}
	return !errors.As(err, &panicked)
}

func (t *task) handle(ctx context.Context, cause error, left *effects) (cmd *Command, err error) {
	c := t.newContext(ctx, "handler", t.frame.state)
	defer c.end(left)
	defer recoverAs(&err)
	return t.node.options.OnError(c, cause)
}

// try runs the node once.
func (t *task) try(ctx context.Context, left *effects) (cmd *Command, err error) {
	f, n := t.frame, t.node
	if limit := n.options.Timeout; limit > 0 {
		late := fmt.Errorf("it took longer than its time-out of %v: %w", limit, context.DeadlineExceeded)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, late)
		defer func() {
			if err != nil && errors.Is(context.Cause(ctx), late) {
				err = late
			}
			cancel()
		}()
	}
	s, sent := f.g.only(f.state, n.reads), t.payload
	if f.run.opts.Check {
		s.ptr = clone.Of(s.ptr)
		if sent != nil {
			sent = &payload{arg: clone.Of(sent.arg)}
		}
		changed := f.watch(s, sent)
		defer func() { err = cmp.Or(changed(), err) }()
	}
	c := t.newContext(ctx, "", s)
	defer c.end(left)
	defer recoverAs(&err)
	if n.sub != nil {
		return c.scope().subgraph(c, n.sub)
	}
	return n.body(c, f.g.layout, s, sent)
}

// route runs one of the node's routers on s.
func (t *task) route(ctx context.Context, i int, s state) (targets []target, err error) {
	f, r := t.frame, &t.node.routes[i]
	if f.run.opts.Check {
		s.ptr = clone.Of(s.ptr)
		changed := f.watch(s, nil)
		defer func() { err = cmp.Or(changed(), err) }()
	}
	var left effects
	ctx, outages := engine.WatchOutages(ctx)
	cmd, err := func() (cmd *Command, err error) {
		c := t.newContext(ctx, r.key, s)
		defer c.end(&left)
		defer recoverAs(&err)
		return r.body(c, f.g.layout, s, nil)
	}()
	err = outages.Or(err)
	switch {
	case left.asked:
		return nil, fail(ErrBadRoute, "a router cannot interrupt or wait; do that in the node, and route on what it writes")
	case err != nil || cmd == nil:
		return nil, err
	case len(cmd.writes)+len(cmd.answers) > 0 || cmd.parent:
		return nil, fail(ErrBadRoute, "a router can only Goto or Send; to write as well, return the command from the node")
	}
	defer recoverAs(&err) // in the MarshalJSON of a Send's argument
	return f.bindTargets(cmd.targets, r.destinations)
}

var errGoexit = errors.New("weft: a node ended its goroutine with runtime.Goexit, as t.Fatal does")

// recoverAs, when deferred, turns a panic into *err.
func recoverAs(err *error) {
	if v := recover(); v != nil {
		*err = &PanicError{Value: v, Stack: debug.Stack()}
	}
}

// blame returns err as the task's failure, unless it is already that of a node
// inside the task.
func (t *task) blame(err error) error {
	path := t.nodePath()
	inner, ok := err.(*NodeError) //nolint:errorlint // a wrapped one has more to say
	if ok && len(inner.Path) > len(path) && slices.Equal(inner.Path[:len(path)], path) {
		return err
	}
	return &NodeError{Path: path, Err: err}
}

func (t *task) nodePath() []string {
	if t.frame.nest == nil {
		return []string{t.name}
	}
	return append(t.frame.nest.task.nodePath(), t.name)
}

func (t *task) publicID() string { return journal.TaskID(t.frame.run.salt, t.id) }

func (t *task) event(kind EventKind) *Event[Map] {
	e := &Event[Map]{Kind: kind, Path: t.frame.path, Node: t.name, Task: t.publicID(), Step: t.frame.step + 1}
	e.Origin.Graph = t.frame.g.Name
	if t.frame.nest != nil {
		e.Origin.Key, e.Origin.Within = t.frame.nest.call, t.frame.nest.within
	}
	return e
}

// cachedResults is how many results of its nodes a graph keeps.
const cachedResults = 1024

type cachedResult struct {
	command *Command
	expires time.Time
}

// cached is attempts, behind the node's cache.
func (t *task) cached(ctx context.Context, left *effects) (*Command, error) {
	f, ttl := t.frame, t.node.options.CacheFor
	input, err := t.payload.json()
	if input == nil && err == nil {
		input, err = jsonx.Marshal(f.g.asMap(f.g.only(f.state, t.node.reads)))
	}
	if err != nil {
		return nil, fmt.Errorf("its input cannot be written as JSON, to look it up in the cache: %w", err)
	}
	given, err := jsonx.Marshal([]any{f.run.opts.Claims, f.run.opts.Settings})
	if err != nil {
		return nil, fmt.Errorf("the run's settings cannot be written as JSON: %w", err)
	}
	sum := journal.Sum(f.run.key.Owner, string(given), t.name, string(input))
	if hit, ok := f.g.results.Get(string(sum[:])); ok && time.Now().Before(hit.expires) {
		return hit.command, nil
	}
	cmd, err := t.attempts(ctx, left)
	// Neither a person's answer nor the handler's stand-in is the input's result.
	if err == nil && !left.asked && !left.handled {
		f.g.results.Put(string(sum[:]), cachedResult{cmd, time.Now().Add(ttl)}, 1)
	}
	return cmd, err
}

// watch serves [RunOptions.Check]. It returns a function that fails if s or sent
// has changed in the meantime.
func (f *frame) watch(s state, sent *payload) func() error {
	encode := func() [][]byte {
		fields := make([][]byte, len(f.g.fields))
		for slot, field := range f.g.fields {
			fields[slot], _ = jsonx.Marshal(field.get(s.ptr)) // what has no JSON cannot be watched
		}
		return fields
	}
	before := encode()
	argument, _ := sent.json()
	return func() error {
		if after, _ := sent.json(); !bytes.Equal(argument, after) {
			return fail(ErrBadWrite, "it changed the argument of its Send in place; copy the value first")
		}
		for slot, after := range encode() {
			if !bytes.Equal(before[slot], after) {
				return fail(ErrBadWrite, "it changed the field %q in place; "+
					"copy the value, and return a write", f.g.fields[slot].name)
			}
		}
		return nil
	}
}
