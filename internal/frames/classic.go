package frames

import (
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/llm"
)

// The Mode of the classic frames that no request selects.
const (
	// Always is that of those that every stream has.
	Always = ""
	// End is that of the frame at which clients stop reading.
	End = "end"
)

// Modes are the stream modes that a request may name. Of them, "lifecycle" selects
// no frames.
var Modes = []string{"values", "updates", "messages", "messages-tuple", "custom", "tasks", "checkpoints", "debug", "events", "tools", "lifecycle"}

// Classic translates to the protocol of runs/stream.
type Classic struct {
	ThreadID string
	States   States

	graph   string
	attempt int
	// replies holds the messages that are streaming.
	replies    map[string]*reply
	transcript *transcript
	// results holds the update of each task that is about to end.
	results map[string]json.RawMessage
}

// Translate returns the frames of the next event.
func (c *Classic) Translate(e runs.Event) []Frame {
	b := &batch{e: e}
	if e.Kind == runs.Began || c.transcript == nil {
		c.replies, c.results = map[string]*reply{}, map[string]json.RawMessage{}
		c.transcript = newTranscript(e.Graph, c.States)
	}
	added, steps := c.transcript.read(e)
	switch e.Kind {
	case runs.Began:
		c.graph, c.attempt = e.Graph, e.Attempt
		b.add(Always, "metadata", nil, wire.Object{"run_id": e.RunID, "attempt": e.Attempt, "thread_id": c.ThreadID})
		c.callback(b, "on_chain_start", e.Graph, e.RunID, "input", nil)
	case runs.Values:
		b.lazy("values", "values", e.Path, func() (any, error) { return stateOf(e, c.graph, c.States) })
	case runs.Saved:
		c.debuggable(b, "checkpoints", "checkpoint", func() (any, error) { return c.checkpoint(e) })
	case runs.Custom:
		b.add("custom", "custom", e.Path, e.Data)
	case runs.Chunked:
		c.chunk(b)
	case runs.Updated:
		c.results[e.Task] = e.Data
		c.wholeMessages(b, added)
		c.tools(b, steps)
		b.add("updates", "updates", e.Path, wire.Object{e.Node: e.Data})
	case runs.TaskBegan:
		c.debuggable(b, "tasks", "task", func() (any, error) { return taskStart(e, c.graph, c.States) })
		c.callback(b, "on_chain_start", e.Node, e.Task, "input", func() (any, error) { return stateOf(e, c.graph, c.States) })
	case runs.TaskEnded:
		end := taskResult(e, c.results[e.Task])
		c.callback(b, "on_chain_end", e.Node, e.Task, "output", func() (any, error) { return end["result"], nil })
		delete(c.results, e.Task)
		c.debuggable(b, "tasks", "task_result", func() (any, error) { return end, nil })
	case runs.Ended:
		c.end(b)
	}
	return b.frames
}

// debuggable adds a frame, and its twin for the mode "debug".
func (c *Classic) debuggable(b *batch, mode, kind string, data func() (any, error)) {
	b.lazy(mode, mode, b.e.Path, data)
	b.lazy("debug", "debug", b.e.Path, func() (any, error) {
		payload, err := data()
		return wire.Object{"type": kind, "step": b.e.Step, "timestamp": time.UnixMilli(b.e.At).UTC(), "payload": payload}, err
	})
}

func (c *Classic) checkpoint(e runs.Event) (any, error) {
	values, err := stateOf(e, c.graph, c.States)
	place := wire.Place{ThreadID: c.ThreadID, GraphID: c.graph, Path: e.Path}
	out := wire.Object{
		"values": values, "next": e.Checkpoint.Next, "tasks": []any{}, "metadata": place.Metadata(*e.Checkpoint),
		"config": wire.Object{"configurable": place.Checkpoint(e.Checkpoint.ID)}, "checkpoint": place.Checkpoint(e.Checkpoint.ID),
		"parent_config": nil, "parent_checkpoint": nil,
	}
	if parent := e.Checkpoint.Parent; parent != "" {
		out["parent_config"], out["parent_checkpoint"] = wire.Object{"configurable": place.Checkpoint(parent)}, place.Checkpoint(parent)
	}
	return out, err
}

// about returns the metadata that goes with a message.
func (c *Classic) about(e runs.Event) wire.Object {
	namespace := strings.Join(taskPath(e), "|")
	about := wire.Object{
		"langgraph_node": e.Node, "langgraph_step": e.Step, "langgraph_checkpoint_ns": namespace, "checkpoint_ns": namespace, "tags": []string{},
		"run_id": e.RunID, "thread_id": c.ThreadID, "graph_id": c.graph, "run_attempt": c.attempt,
	}
	if e.Chunk != nil {
		about["agent"], about["aside"] = e.Chunk.Agent, e.Chunk.Aside
	}
	return about
}

func (c *Classic) chunk(b *batch) {
	e, chunk := b.e, b.e.Chunk
	r := c.replies[chunk.ID]
	if r == nil {
		r = &reply{id: chunk.ID, agent: chunk.Agent}
		c.replies[chunk.ID] = r
		b.add("messages", "messages/metadata", e.Path, wire.Object{chunk.ID: wire.Object{"metadata": c.about(e)}})
		c.callback(b, "on_chat_model_start", e.Node, chunk.ID, "input", nil)
	}
	r.grow(chunk)
	piece := func() (any, error) {
		delta := wire.Message(llm.Message{ID: chunk.ID, Role: llm.RoleAssistant, Name: chunk.Agent, Content: chunk.Text, Reasoning: chunk.Reasoning})
		pieces := []wire.Object{}
		if call := chunk.Call; call != nil {
			pieces = append(pieces, wire.Object{"type": "tool_call_chunk", "index": chunk.CallIndex, "id": wire.OrNull(call.ID), "name": wire.OrNull(call.Name), "args": call.Arguments})
		}
		delta["type"], delta["tool_call_chunks"] = "AIMessageChunk", pieces
		return delta, nil
	}
	b.lazy("messages-tuple", "messages", e.Path, func() (any, error) {
		delta, err := piece()
		return []any{delta, c.about(e)}, err
	})
	c.callback(b, "on_chat_model_stream", e.Node, chunk.ID, "chunk", piece)
	b.lazy("messages", "messages/partial", e.Path, func() (any, error) {
		m := llm.Message{ID: r.id, Role: llm.RoleAssistant, Name: r.agent, Content: r.text.String(), Reasoning: r.reasoning.String()}
		for _, call := range r.calls {
			m.ToolCalls = append(m.ToolCalls, llm.ToolCall{ID: call.id, Name: call.name, Arguments: call.args.String()})
		}
		return []any{wire.Message(m)}, nil
	})
}

// wholeMessages adds the messages of an update: as complete, and, if they have
// not been streamed, as a chunk that holds them whole.
func (c *Classic) wholeMessages(b *batch, added []*message) {
	e := b.e
	for _, m := range added {
		if c.replies[m.ID] == nil {
			b.add("messages-tuple", "messages", e.Path, []any{m.raw, c.about(e)})
			b.add("messages", "messages/metadata", e.Path, wire.Object{m.ID: wire.Object{"metadata": c.about(e)}})
		} else {
			c.callback(b, "on_chat_model_end", e.Node, m.ID, "output", func() (any, error) { return m.raw, nil })
		}
		b.add("messages", "messages/complete", e.Path, []any{m.raw})
		delete(c.replies, m.ID)
	}
}

func (c *Classic) tools(b *batch, steps []toolStep) {
	for _, step := range steps {
		event, key, value := "on_tool_start", "input", step.args
		if m := step.result; m != nil && m.Status == "error" {
			event, key, value = "on_tool_error", "error", func() (any, error) { return m.text(), nil }
		} else if m != nil {
			event, key, value = "on_tool_end", "output", func() (any, error) { return m.raw, nil }
		}
		b.lazy("tools", "tools", step.path, func() (any, error) {
			v, err := value()
			return wire.Object{"event": event, "toolCallId": step.id, "name": step.name, key: v}, err
		})
		c.callback(b, event, step.name, step.id, key, value)
	}
}

// callback adds a frame of the mode "events", in the shape of LangChain's stream
// events. They come from any depth. value may be nil, for no data.
func (c *Classic) callback(b *batch, event, name, id, key string, value func() (any, error)) {
	b.lazy("events", "events", nil, func() (out any, err error) {
		data, parents := wire.Object{}, []string{}
		if value != nil {
			data[key], err = value()
		}
		about := wire.Object{"run_id": b.e.RunID, "thread_id": c.ThreadID, "graph_id": c.graph}
		if b.e.Task != "" {
			about, parents = c.about(b.e), append(parents, b.e.RunID)
		}
		return wire.Object{"event": event, "name": name, "run_id": id, "parent_ids": parents, "tags": []string{}, "metadata": about, "data": data}, err
	})
}

func (c *Classic) end(b *batch) {
	e, out := b.e, b.e.Outcome
	if out.Paused {
		pause := wire.Object{"__interrupt__": wire.Interrupts(out.Interrupts)}
		b.add("updates", "updates", nil, pause)
		b.lazy("values", "values", nil, func() (any, error) {
			state, err := c.States(e.Graph, out.Checkpoint)
			values := maps.Clone(pause)
			maps.Copy(values, state)
			return values, err
		})
	}
	if f := out.Failure; f != nil {
		b.last(Always, "error", wire.Object{"error": f.Class, "message": f.Message})
	} else if e.Status == runs.Success {
		c.callback(b, "on_chain_end", e.Graph, e.RunID, "output", func() (any, error) { return c.States(e.Graph, out.Checkpoint) })
	}
	b.last(End, "end", wire.Object{"run_id": e.RunID, "status": e.Status, "usage": wire.UsageOf(out.Usage)})
}
