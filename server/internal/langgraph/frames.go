package langgraph

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/runs"
)

// A translator sees a run's events from its start, and makes the same frames with
// the same ids every time. So a client that reconnects, to any server, is simply
// sent the frames after the last id that it saw.

// stride is how many ids each event has for its frames.
const stride = 1024

// lastID returns the highest id that a frame of the event at seq can have.
func lastID(seq int64) int64 { return (seq+1)*stride - 1 }

// Frame is one message of a stream.
type Frame struct {
	// ID rises within a thread.
	ID int64
	// Mode is the stream mode or the channel that selects it, and Name what it
	// is called on the wire.
	Mode, Name string
	Path       []string
	Node       string
	At         int64
	// Data is only called for a frame that is sent, and before the next event is
	// translated. It returns nil if what it shows has been pruned since.
	Data func() (any, error)
}

// States returns a thread's state at a checkpoint, or nil if that is gone. The
// checkpoint "" is the newest.
type States func(graph, checkpoint string) (weft.Map, error)

// batch collects the frames of one event.
type batch struct {
	e runs.Event
	// skipped is how many of the event's ids are not this batch's to use.
	skipped int
	frames  []Frame
}

// closing is how many ids of an event are kept for last, so that a client is
// told of a run's end however much else that ends.
const closing = 4

func (b *batch) lazy(mode, name string, path []string, data func() (any, error)) {
	b.lazyOf(b.e.Node, mode, name, path, data)
}

func (b *batch) lazyOf(node, mode, name string, path []string, data func() (any, error)) {
	if b.skipped+len(b.frames) < stride-closing {
		b.frames = append(b.frames, Frame{b.nextID(), mode, name, path, node, b.e.At, data})
	}
}

func (b *batch) last(mode, name string, data any) {
	b.frames = append(b.frames, Frame{b.nextID(), mode, name, nil, "", b.e.At, func() (any, error) { return data, nil }})
}

func (b *batch) nextID() int64 { return b.e.Seq*stride + int64(b.skipped+len(b.frames)) }

func (b *batch) add(mode, name string, path []string, data any) {
	b.lazy(mode, name, path, func() (any, error) { return data, nil })
}

// stateOf returns the state that an event holds or refers to, or nil.
func stateOf(e runs.Event, graph string, states States) (any, error) {
	if e.State == "" {
		if e.Data == nil {
			return nil, nil
		}
		return langchain.JSON(e.Data), nil
	}
	values, err := states(graph, e.State)
	return shown(values), err
}

// taskPath returns the namespace of what happens inside an event's task.
func taskPath(e runs.Event) []string { return append(slices.Clip(e.Path), e.Node+":"+e.Task) }

func taskStart(e runs.Event, graph string, states States) (any, error) {
	input, err := stateOf(e, graph, states)
	return object{"id": e.Task, "name": e.Node, "input": input, "triggers": []string{}, "interrupts": []any{}}, err
}

// taskResult has the key result even without one: Python knows an end by it.
func taskResult(e runs.Event, update json.RawMessage) object {
	return object{"id": e.Task, "name": e.Node, "result": langchain.JSON(update), "error": orNull(e.Error), "interrupts": listed(e.Interrupts)}
}

// maxMessages is the most messages of one update that get frames of their own.
const maxMessages = 64

// messagesIn returns the last messages that an update writes.
func messagesIn(update json.RawMessage) []llm.Message {
	found := transcript.Written(update)
	return found[max(0, len(found)-maxMessages):]
}

// reply is a message that is being streamed.
type reply struct {
	id, agent       string
	text, reasoning strings.Builder
	calls           []*call
}

type call struct {
	index    int
	id, name string
	args     strings.Builder
}

// grow adds a chunk, and returns the call that it is a piece of, if any.
func (r *reply) grow(chunk *llm.Chunk) *call {
	r.text.WriteString(chunk.Text)
	r.reasoning.WriteString(chunk.Reasoning)
	if chunk.ToolCall == nil {
		return nil
	}
	i := slices.IndexFunc(r.calls, func(c *call) bool { return c.index == chunk.ToolIndex })
	if i < 0 {
		i, r.calls = len(r.calls), append(r.calls, &call{index: chunk.ToolIndex})
	}
	c := r.calls[i]
	c.id, c.name = c.id+chunk.ToolCall.ID, c.name+chunk.ToolCall.Name
	c.args.WriteString(chunk.ToolCall.Arguments)
	return c
}
