package langgraph

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/runs"
)

// Channels are those of the thread protocol, beside "custom:NAME".
var Channels = []string{"values", "updates", "messages", "tools", "lifecycle", "input", "checkpoints", "tasks", "custom"}

// Protocol translates to the thread protocol of stream/events.
type Protocol struct {
	States States
	// Python selects the reading of LangGraph's Python SDK, which looks for
	// messages and tool calls in their graph's namespace. The JavaScript SDK looks
	// one level below, and takes what is there for the graph's own.
	Python bool

	graph string
	seq   int64
	// entered holds the namespaces that have been reported as started, in order.
	entered [][]string
	// speakers is by task, and streamed has the ids of all their messages.
	speakers map[string]*speaker
	streamed map[string]bool
	calls    *callTracker
	// askedIn holds the namespace that raised each interrupt.
	askedIn map[string][]string
	// results holds the update of each task that is about to end.
	results map[string]json.RawMessage
}

// Translate returns the frames of the next event.
func (p *Protocol) Translate(e runs.Event) []Frame {
	b := &batch{e: e}
	if e.Seq == 0 { // the end of a run that was rolled back borrows the last ids of the event before
		b.e.Seq, b.skipped = p.seq, stride/2
	}
	p.seq = b.e.Seq
	if e.Kind == runs.Began || p.calls == nil {
		p.leaveAll(b, "the server stopped, and the step starts again")
		p.speakers, p.streamed, p.askedIn, p.results = map[string]*speaker{}, map[string]bool{}, map[string][]string{}, map[string]json.RawMessage{}
		p.graph, p.calls = e.Graph, newCallTracker(e.Graph, p.States)
	}
	p.enter(b, e.Path)
	added, steps := p.calls.read(e)
	switch e.Kind {
	case runs.Began:
		b.add("lifecycle", "lifecycle", nil, object{"event": "running", "graph_name": e.Graph})
		if len(e.Answered) > 0 {
			b.add("input", "input.answered", nil, object{"interrupt_ids": e.Answered})
		}
	case runs.Saved:
		if c := e.Checkpoint; c.Source != weft.SourceInput { // it is sent just before its values, and this has none
			data := object{"id": c.ID, "step": c.Step, "source": c.Source}
			if c.Parent != "" {
				data["parent_id"] = c.Parent
			}
			b.add("checkpoints", "checkpoints", e.Path, data)
		}
	case runs.Values:
		b.lazy("values", "values", e.Path, func() (any, error) { return stateOf(e, p.graph, p.States) })
	case runs.Custom:
		p.custom(b)
	case runs.Chunked:
		p.chunk(b, e.Chunk)
	case runs.Updated:
		p.update(b, added, steps)
	case runs.TaskBegan:
		b.lazy("tasks", "tasks", e.Path, func() (any, error) { return taskStart(e, p.graph, p.States) })
	case runs.TaskEnded:
		for _, i := range e.Interrupts {
			if _, deeper := p.askedIn[i.ID]; !deeper {
				p.askedIn[i.ID] = e.Path
			}
		}
		p.silence(b, e.Task, e.Error)
		p.leave(b, taskPath(e), e.Error)
		b.add("tasks", "tasks", e.Path, taskResult(e, p.results[e.Task]))
		delete(p.results, e.Task)
	case runs.Ended:
		p.end(b)
	}
	return b.frames
}

// enter reports the start of each level of a namespace that is new.
func (p *Protocol) enter(b *batch, path []string) {
	for i, level := range path {
		if !slices.ContainsFunc(p.entered, func(known []string) bool { return slices.Equal(known, path[:i+1]) }) {
			p.entered = append(p.entered, path[:i+1])
			b.add("lifecycle", "lifecycle", path[:i+1], object{"event": "started", "graph_name": nodeOf(level)})
		}
	}
}

// leave ends a namespace and all that are below it, the innermost first.
func (p *Protocol) leave(b *batch, top []string, failure string) {
	for i := len(p.entered) - 1; i >= 0; i-- {
		path := p.entered[i]
		if len(path) < len(top) || !slices.Equal(path[:len(top)], top) {
			continue
		}
		p.entered = slices.Delete(p.entered, i, i+1)
		data := object{"event": "completed", "graph_name": nodeOf(path[len(path)-1])}
		if failure != "" {
			data["event"], data["error"] = "failed", failure
		}
		b.add("lifecycle", "lifecycle", path, data)
	}
}

// leaveAll ends the messages and namespaces that a crash or a stop has left open.
func (p *Protocol) leaveAll(b *batch, why string) {
	for _, task := range slices.Sorted(maps.Keys(p.speakers)) {
		p.silence(b, task, why)
	}
	p.leave(b, nil, why)
}

func nodeOf(level string) string {
	node, _, _ := strings.Cut(level, ":")
	return node
}

func (p *Protocol) custom(b *batch) {
	var named struct {
		Name    string
		Payload json.RawMessage
	}
	if json.Unmarshal(b.e.Data, &named) == nil && named.Name != "" && named.Payload != nil {
		b.add("custom:"+named.Name, "custom", b.e.Path, object{"name": named.Name, "payload": langchain.JSON(named.Payload)})
	} else {
		b.add("custom", "custom", b.e.Path, object{"payload": langchain.JSON(b.e.Data)})
	}
}

func (p *Protocol) update(b *batch, added []llm.Message, steps []toolStep) {
	e := b.e
	p.results[e.Task] = e.Data
	p.silence(b, e.Task, "")
	for _, m := range added {
		if m.Role == llm.RoleAssistant && !p.streamed[m.ID] {
			p.whole(b, m)
		}
	}
	for _, step := range steps {
		b.lazy("tools", "tools", p.inside(step.path, "tools", step.id), func() (any, error) {
			switch m := step.result; {
			case m == nil:
				args, err := step.args()
				return object{"event": "tool-started", "tool_call_id": step.id, "tool_name": step.name, "input": args}, err
			case m.IsError:
				return object{"event": "tool-error", "tool_call_id": step.id, "message": m.Content}, nil
			default:
				return object{"event": "tool-finished", "tool_call_id": step.id, "output": m.Content}, nil
			}
		})
	}
	b.add("updates", "updates", e.Path, langchain.JSON(e.Data))
}

func (p *Protocol) end(b *batch) {
	e, out := b.e, b.e.Outcome
	data, why := object{"event": "completed", "graph_name": cmp.Or(e.Graph, p.graph)}, "the run ended before this did"
	switch {
	case out.Failure != nil:
		data["event"], data["error"], why = "failed", out.Failure.Message, out.Failure.Message
	case out.Paused:
		data["event"], why = "interrupted", "the run is waiting for an answer"
	case e.Status == runs.Cancelled:
		data["event"], why = "interrupted", "the run was cancelled"
	}
	p.leaveAll(b, why)
	// React keeps a call across a pause. Python's caller would wait for it forever.
	if !out.Paused || p.Python {
		for _, call := range p.calls.running {
			b.add("tools", "tools", p.inside(call.path, "tools", call.id), object{"event": "tool-error", "tool_call_id": call.id, "message": why})
		}
	}
	if out.Paused || out.Failure != nil {
		for _, i := range out.Interrupts { // JavaScript reads payload, and Python value
			b.add("input", "input.requested", p.askedIn[i.ID], object{"interrupt_id": i.ID, "payload": i.Value, "value": i.Value})
		}
	}
	b.last("lifecycle", "lifecycle", data)
}

// Filter is what a subscriber to the thread protocol wants.
type Filter struct {
	Channels []string `json:"channels"`
	// Namespaces are prefixes, in which "child" matches "child:<task>", and Depth
	// limits the levels below them.
	Namespaces [][]string `json:"namespaces,omitempty"`
	Depth      *int       `json:"depth,omitempty"`
}

// Passes reports whether the subscriber wants a frame.
func (f *Filter) Passes(frame Frame) bool {
	channel, _, _ := strings.Cut(frame.Mode, ":")
	if !slices.Contains(f.Channels, frame.Mode) && !slices.Contains(f.Channels, channel) {
		return false
	}
	under := func(prefix []string) bool {
		return len(prefix) <= len(frame.Path) && (f.Depth == nil || len(frame.Path)-len(prefix) <= *f.Depth) &&
			slices.EqualFunc(prefix, frame.Path[:len(prefix)], func(want, level string) bool { return level == want || strings.HasPrefix(level, want+":") })
	}
	return len(f.Namespaces) == 0 && under(nil) || slices.ContainsFunc(f.Namespaces, under)
}
