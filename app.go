package weft

import (
	"context"
	"encoding/json"
	"io"
	"iter"

	"github.com/weft/weft/store"
)

// App is a compiled graph. It is safe for concurrent use, and caches the
// threads that it ran lately, so keep one for the life of the program.
type App[S any] struct{ g *graph }

// Compiled is an [App] of any state type.
type Compiled interface {
	// Untyped returns the same App, with its state seen as a [Map].
	Untyped() *App[Map]
}

// Untyped returns the same App, with its state seen as a [Map].
func (a *App[S]) Untyped() *App[Map] { return (*App[Map])(a) }

// Name returns the graph's name, which may be empty.
func (a *App[S]) Name() string { return a.g.Name }

// Validate reports what a run would refuse in a command whatever the state: a
// write to an unknown field or of the wrong type, or a target that is no node.
func (a *App[S]) Validate(c *Command) error {
	f := new(run).root(a.g)
	if _, err := a.g.bind(nil, c.allWrites(), false); err != nil {
		return err
	}
	_, err := f.bindTargets(c.orNew().targets, nil)
	return err
}

// Durability says when a run's log reaches the store.
type Durability string

// The kinds of durability.
const (
	// Sync, the default, stores each step and record before going on.
	Sync Durability = "sync"
	// Async stores them while the run goes on. A crash can lose the latest.
	Async Durability = "async"
	// Exit stores the run when it stops, as one checkpoint. A crash loses it.
	Exit Durability = "exit"
)

// RunOptions are the settings of one run. A nil *RunOptions is the defaults.
type RunOptions struct {
	// RecursionLimit is the most steps that the run may take; zero means
	// 1,000. Each subgraph counts its own.
	RecursionLimit int
	// MaxConcurrency is the most tasks of a step that run at once; zero means
	// no limit.
	MaxConcurrency int
	// Budget limits the turn: this run, with those that it continues. A run that
	// continues a turn with no Budget keeps the last. A Cost of +Inf lifts it.
	Budget Budget
	// Context is a value of any type for nodes and tools to read with
	// [ContextOf], such as a client or a tenant's settings. It is not stored.
	Context any
	// Settings is a struct or a map for nodes and tools to read with [Settings]. It
	// is not stored, so give it to each run.
	Settings any
	// BreakBefore and BreakAfter add to the graph's breakpoints.
	BreakBefore, BreakAfter []string
	// Drain, once closed, stops the run before its next step with [ErrDrained].
	Drain <-chan struct{}
	// Check gives each task its own copy of the state, and fails one that
	// changes it. It is slow, and meant for tests.
	Check bool
	// Events selects what Stream yields and Observe gets; zero means all.
	Events EventKind
	// Observe is called with each event, one at a time, and holds the run up
	// until it returns. It works with Invoke as with Stream.
	Observe func(Event[Map])
	// Trace is Observe for a tracer. It gets EventTaskStart, EventTaskEnd and
	// EventRecord, whatever Events selects. As it hears no reply being
	// streamed, it does not stop one that breaks off from being retried.
	Trace func(Event[Map])
	// Files are written, by name, with the run's input.
	Files map[string]io.Reader
	// ReadText makes the text of a file for [Files.Text], and so for a model. The Text of
	// package tool/docs reads PDF and Office files; the server and the CLI use that.
	ReadText TextReader

	// The rest only matter on a thread.

	// Claims are verified facts about the owner, for [Claims]. They are
	// stored, and a run that continues another and has none takes that one's.
	Claims map[string]string
	// Durability is [Sync] by default.
	Durability Durability
	// From is the id of an earlier checkpoint to branch from. With a nil input
	// what followed it runs again, afresh.
	From string
	// RunID names the run; by default one is made up. Starting the thread's
	// latest run again continues it, and does not apply its input twice.
	RunID string
	// Metadata is laid over the thread's, key by key, as JSON.
	Metadata map[string]any
	// Keep, if set, prunes the thread to this many checkpoints after the run.
	Keep int
}

// Status is how a run ended, when it did not fail.
type Status string

// The ways in which a run ends.
const (
	// Done means that no work is left.
	Done Status = "done"
	// Interrupted means that the run waits: for answers, a signal or a timer, or at a
	// breakpoint.
	Interrupted Status = "interrupted"
)

// OpenInterrupt is a question that a thread waits on.
type OpenInterrupt struct {
	// ID has 32 hex digits, and is the same after any restart.
	ID string `json:"id"`
	// Value is what the node asked with [Interrupt], as JSON.
	Value json.RawMessage `json:"value"`
	// Changed means that it is asked again, as it is no longer what was shown before.
	Changed bool `json:"changed,omitempty"`
}

// Result is the end of a run.
type Result[S any] struct {
	// Status is [Done] or [Interrupted]. A run that fails returns an error instead.
	Status Status
	// Interrupts are the open questions. There are none at a breakpoint.
	Interrupts []OpenInterrupt
	// Waits are all that the thread waits for: those questions, signals and timers.
	Waits []Wait
	// Held counts the inputs that are kept until the waits are over.
	Held int
	// Next names the nodes that are still to run, once per task.
	Next []string
	// Usage is what the turn has spent, in this run and those it continues.
	Usage store.Usage
	// RunID and CheckpointID are empty without a thread.
	RunID, CheckpointID string

	layout *layout
	state  state
	files  Files
}

// Values returns a copy of the state's output fields. After a pause it
// includes the writes of the step's finished tasks.
func (r *Result[S]) Values() S { return copyAs[S](r.layout, r.state) }

// Invoke runs the graph to its end without a thread, so nothing is stored and
// an interrupt cannot be answered.
//
// Called with the context of a node, it runs the graph as a part of that node
// instead: on the same thread, stream and budget, and resumable inside. A
// pause is then [ErrInterrupted], for the node to return, and of the options
// only RecursionLimit and Budget apply.
func (a *App[S]) Invoke(ctx context.Context, input *Command, opts *RunOptions) (*Result[S], error) {
	r, err := a.g.invoke(ctx, input, opts, nil)
	return (*Result[S])(r), err
}

// Stream is Invoke, with events as they happen. The last is an [EventEnd] or
// an error. The run waits for the loop's body, and leaving the loop stops it.
func (a *App[S]) Stream(ctx context.Context, input *Command, opts *RunOptions) iter.Seq2[Event[S], error] {
	return stream[S](ctx, func(ctx context.Context, to sink) (*Result[Map], error) {
		return a.g.invoke(ctx, input, opts, to)
	})
}

func (g *graph) invoke(ctx context.Context, input *Command, opts *RunOptions, to sink) (*Result[Map], error) {
	switch {
	case input == nil:
		return nil, fail(ErrNoInput, "without a thread there is nothing to continue; pass weft.Update(...)")
	case len(input.answers) > 0:
		return nil, fail(ErrNoThread, "only a run on a thread can be answered; use App.Thread")
	}
	if sc := callScopeOf(ctx); sc != nil {
		return sc.invoke(ctx, g, input, opts, to)
	}
	r, err := newRun(g, opts, to)
	if err != nil {
		return nil, err
	}
	f := r.root(g)
	f.account = openAccount(nil, r.opts.Budget.within(g.Budget), nil)
	if err := f.accept(input); err != nil {
		return nil, err
	}
	if err := r.attach(ctx); err != nil {
		return nil, err
	}
	return r.drive(ctx, f)
}
