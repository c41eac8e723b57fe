package telemetry

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// tree turns the events of one run into nested spans. It holds only those that
// are open, or wait for their parent.
type tree struct {
	*Tracer
	common []attribute.KeyValue

	mu sync.Mutex
	// root is nil once the run has ended.
	root *span
	// tasks holds the open tasks, by their name in a [weft.Event.Path].
	tasks  map[string]*span
	usage  store.Usage
	paused bool
}

// span is a run, a graph, a task or a recorded call. The engine reports a call
// only at its end, so what happens inside one waits for it: a child cannot
// start before its parent has an id.
type span struct {
	name  string
	kind  trace.SpanKind
	attrs []attribute.KeyValue
	// began is when it began, and ended the latest moment known to be inside it.
	began, ended time.Time
	failure      *failure
	parent       *span
	finished     bool

	// live and ctx are set once it has started. Until then its children wait.
	live    trace.Span
	ctx     context.Context
	waiting []*span

	// graphs holds the graphs that were entered directly inside it, by key.
	graphs map[string]*span
	// calls holds a task's unfinished calls that something has happened in.
	calls map[string]*span
	// asked holds the tool calls that a graph's model has asked for, and that
	// have not been made yet.
	asked []llm.ToolCall
}

func (s *span) set(attrs ...attribute.KeyValue) { s.attrs = append(s.attrs, attrs...) }

func (s *span) reach(t time.Time) {
	if t.After(s.ended) {
		s.ended = t
	}
}

func (t *tree) observe(e weft.Event[weft.Map]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.root == nil {
		return
	}
	id := e.Node + ":" + e.Task
	task := t.tasks[id]
	switch e.Kind {
	case weft.EventTaskStart:
		if task != nil {
			t.finish(task, time.Time{})
		}
		graph := t.graphOf(e)
		graph.failure = nil // if it had one, it is being tried again
		t.tasks[id] = t.attach(graph, taskSpan(e))
	case weft.EventTaskEnd:
		if task != nil { // or else it ran in an earlier run
			delete(t.tasks, id)
			t.describeOutcome(task, e)
			t.finish(task, e.Time)
		}
	case weft.EventRecord:
		if task == nil { // a router's call, after its task was reported
			task = t.graphOf(e)
		}
		call := task.call(e.Call.Key, e.Time)
		delete(task.calls, e.Call.Key)
		call.began = e.Time.Add(-e.Call.Took)
		t.usage = t.usage.Plus(e.Call.Usage)
		t.describeCall(call, cmp.Or(task.parent, task), e)
		t.attach(task.call(e.Call.Within, call.began), call)
		t.finish(call, e.Time)
	}
}

// call returns the span of the task's unfinished call, or the task's own for
// an empty key. The call is known to have begun by now.
func (s *span) call(key string, now time.Time) *span {
	if key == "" {
		return s
	}
	if s.calls == nil {
		s.calls = map[string]*span{}
	}
	if s.calls[key] == nil {
		s.calls[key] = &span{name: "unfinished call", began: now}
	}
	return s.calls[key]
}

// graphOf returns the span that the event's task belongs under. A graph has a
// span of its own only if it has a name.
func (t *tree) graphOf(e weft.Event[weft.Map]) *span {
	if len(e.Path) == 0 {
		return t.root
	}
	task := t.tasks[e.Path[len(e.Path)-1]]
	if task == nil { // a router has called the graph, after its task was reported
		return t.root
	}
	around := task.call(e.Origin.Within, e.Time)
	if e.Origin.Graph == "" {
		return around
	}
	if around.graphs == nil {
		around.graphs = map[string]*span{}
	}
	if around.graphs[e.Origin.Key] == nil {
		around.graphs[e.Origin.Key] = t.attach(around, agentSpan(e.Origin.Graph, e.Time))
	}
	return around.graphs[e.Origin.Key]
}

// attach puts s under parent, and returns s.
func (t *tree) attach(parent, s *span) *span {
	s.parent = parent
	if parent.live == nil {
		parent.waiting = append(parent.waiting, s)
	} else {
		t.start(parent.ctx, s)
	}
	return s
}

func (t *tree) start(ctx context.Context, s *span) {
	s.ctx, s.live = t.tracer.Start(ctx, valid(s.name),
		trace.WithTimestamp(s.began), trace.WithSpanKind(s.kind), trace.WithAttributes(slices.Concat(t.common, s.attrs)...))
	s.attrs = nil
	for _, child := range s.waiting {
		t.start(s.ctx, child)
	}
	s.waiting = nil
	if s.finished {
		s.export()
	}
}

// finish ends s, with whatever is still open in it, no earlier than at.
func (t *tree) finish(s *span, at time.Time) {
	for _, call := range s.calls { // the node has left these behind
		t.finish(t.attach(s, call), at)
	}
	for _, graph := range s.graphs {
		t.finish(graph, time.Time{})
	}
	s.calls, s.graphs, s.finished = nil, nil, true
	s.reach(s.began)
	s.reach(at)
	if s.parent != nil {
		s.parent.reach(s.ended)
	}
	if s.live != nil {
		s.export()
	}
}

func (s *span) export() {
	s.live.SetAttributes(s.attrs...)
	if s.failure != nil {
		s.failure.record(s.live, s.ended)
	}
	s.live.End(trace.WithTimestamp(s.ended))
}

// end ends the run. A task is still open only if the store failed before its
// outcome could be reported.
func (t *tree) end(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.root == nil {
		return
	}
	now := time.Now()
	for _, task := range t.tasks {
		task.failure = t.failureOf(err)
		task.parent.reach(now)
	}
	for _, task := range t.tasks {
		t.finish(task, now)
	}
	t.describeRun(err)
	t.finish(t.root, now)
	t.root, t.tasks = nil, nil
}
