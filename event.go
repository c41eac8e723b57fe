package weft

import (
	"context"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft/store"
)

// EventKind is what an event reports. Kinds can be combined with | to select
// events in [RunOptions.Events].
type EventKind uint

// The kinds of event. Those that report a result are sent once it is stored.
const (
	// EventValues: the state after the input, and after each step.
	EventValues EventKind = 1 << iota
	// EventUpdate: a task's writes, in Update.
	EventUpdate
	// EventMessage: a piece of a model's reply, as an llm.Chunk in Data.
	EventMessage
	// EventCustom: what a node passed to [Emit], in Data.
	EventCustom
	// EventTaskStart: a task begins.
	EventTaskStart
	// EventTaskEnd: a task has ended, with an Update, Interrupts or an Err.
	EventTaskEnd
	// EventRecord: a recorded call has ended, with a Call.
	EventRecord
	// EventCheckpoint: a Checkpoint was made, on a thread. It has Values too.
	EventCheckpoint
	// EventEnd: the run's Result. Stream always yields it, unless the run fails.
	EventEnd
)

// String names the kinds that k holds, as in "values|update".
func (k EventKind) String() string {
	var names []string
	kinds := []string{"values", "update", "message", "custom", "task_start", "task_end", "record", "checkpoint", "end"}
	for i, name := range kinds {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

// Event is something that happened in a run.
type Event[S any] struct {
	// Kind is a single kind, and says which of the other fields are set.
	Kind EventKind
	// Path leads to the subgraph that the event is from, with one "node:task"
	// for each level. It is empty at the top level.
	Path []string
	// Node and Task say which task the event is about, if any.
	Node, Task string
	// Step is the number of the step, counted over the thread.
	Step int
	// Origin says what graph the task is in.
	Origin Origin
	// Time is when the task began or ended, or the recorded call ended, which
	// can be well before the event is sent. Other kinds have none.
	Time time.Time

	// Update has a task's writes, for EventUpdate and EventTaskEnd.
	Update *Command
	// Data is an llm.Chunk for EventMessage, and what was emitted for EventCustom.
	Data any
	// Err is why a task or a recorded call failed, for EventTaskEnd and EventRecord.
	Err error
	// Interrupts are the questions that a task stopped at, for EventTaskEnd.
	Interrupts []OpenInterrupt
	// Call is set for EventRecord, Checkpoint for EventCheckpoint, and Result for EventEnd.
	Call       *RecordedCall
	Checkpoint *Checkpoint
	Result     *Result[S]

	layout *layout
	state  state
}

// tracedEvents are the kinds that [RunOptions.Trace] gets.
const tracedEvents = EventTaskStart | EventTaskEnd | EventRecord

// Origin is one entry into a graph.
type Origin struct {
	// Graph is the graph's name, which may be empty.
	Graph string
	// Key and Within are set for a graph that a node's code invoked. Key
	// identifies it within that task, and Within the [RecordedCall] around it.
	Key, Within string
}

// RecordedCall describes one execution of a [Record]'s function.
type RecordedCall struct {
	// Name is the one that was given to [Record].
	Name string
	// Key identifies the call within its task, and Within the call around it.
	Key, Within string
	// Took is the time from the call's start to its end.
	Took time.Duration
	// Input and Output must not be changed. Output is nil after an error.
	Input, Output any
	// Notes holds facts about a model call, such as its count of retries.
	Notes map[string]any
	// Usage is what the function passed to [Charge].
	Usage store.Usage
}

// Values returns a copy of the state, for EventValues and EventCheckpoint. Of
// a subgraph with another state type it has the fields that fit S.
func (e Event[S]) Values() S { return copyAs[S](e.layout, e.state) }

func retype[T, S any](e Event[S]) Event[T] {
	return Event[T]{
		e.Kind, e.Path, e.Node, e.Task, e.Step, e.Origin, e.Time,
		e.Update, e.Data, e.Err, e.Interrupts, e.Call, e.Checkpoint, (*Result[T])(e.Result),
		e.layout, e.state,
	}
}

// Emit sends data to the run's stream as an [EventCustom]. It is not stored,
// and a node that restarts sends it again.
func Emit(ctx context.Context, data any) {
	if sc := callScopeOf(ctx); sc != nil {
		sc.emit(EventCustom, data)
	}
}

// EmitMessage serves [engine.EmitMessage].
func (sc *callScope) EmitMessage(chunk any) bool { return sc.emit(EventMessage, chunk) }

// sink receives events, one at a time.
type sink func(Event[Map])

// and returns a sink that feeds s and then other. Either may be nil.
func (s sink) and(other sink) sink {
	switch {
	case s == nil:
		return other
	case other == nil:
		return s
	}
	return func(e Event[Map]) {
		s(e)
		other(e)
	}
}

// stream runs start in a goroutine, and yields its events in the caller's. The
// run waits for each to be handled, unless the caller is a node: what that does
// in its loop, such as Emit, needs the very run that would be waiting for it.
func stream[S any](ctx context.Context, start func(context.Context, sink) (*Result[Map], error)) iter.Seq2[Event[S], error] {
	return func(yield func(Event[S], error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		box := &mailbox{waits: callScopeOf(ctx) == nil}
		box.changed.L = &box.mu
		var result *Result[Map]
		var running sync.WaitGroup
		err := errGoexit
		running.Go(func() {
			defer box.close()
			result, err = start(ctx, box.put)
		})
		defer func() {
			cancel()
			box.close()
			running.Wait()
		}()
		for e, ok := box.first(); ok; e, ok = box.first() {
			if !yield(retype[S](e), nil) {
				return
			}
			box.drop()
		}
		if err != nil {
			yield(Event[S]{}, err)
			return
		}
		yield(Event[S]{Kind: EventEnd, Result: (*Result[S])(result)}, nil)
	}
}

// mailbox passes events from a run to the loop over its stream.
type mailbox struct {
	// waits means that put returns only once its event has been dropped.
	waits bool

	mu      sync.Mutex
	changed sync.Cond
	events  []Event[Map]
	closed  bool
}

func (b *mailbox) put(e Event[Map]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.events = append(b.events, e)
		b.changed.Broadcast()
	}
	for b.waits && len(b.events) > 0 && !b.closed {
		b.changed.Wait()
	}
}

// first waits for an event, and reports false once there will be no more.
func (b *mailbox) first() (e Event[Map], ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.events) == 0 {
		if b.closed {
			return e, false
		}
		b.changed.Wait()
	}
	return b.events[0], true
}

func (b *mailbox) drop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = b.events[1:]
	b.changed.Broadcast()
}

func (b *mailbox) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.changed.Broadcast()
}
