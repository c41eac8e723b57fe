package langgraph

import (
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/runs"
)

// The Mode of the classic frames that no request selects.
const (
	// modeAlways is that of those that every stream has.
	modeAlways = ""
	// modeEnd is that of the frame at which clients stop reading.
	modeEnd = "end"
)

// allModes are the stream modes that a request may name. Of them, "lifecycle" selects
// no frames.
var allModes = []string{"values", "updates", "messages", "messages-tuple", "custom", "tasks", "checkpoints", "debug", "events", "tools", "lifecycle"}

// Classic translates to the protocol of runs/stream.
type Classic struct {
	ThreadID string
	States   States

	graph   string
	attempt int
	// replies holds the messages that are streaming.
	replies map[string]*reply
	calls   *callTracker
	// results holds the update of each task that is about to end.
	results map[string]json.RawMessage
}

// Translate returns the frames of the next event.
func (c *Classic) Translate(e runs.Event) []Frame {
	b := &batch{e: e}
	if e.Kind == runs.Began || c.calls == nil {
		c.replies, c.results = map[string]*reply{}, map[string]json.RawMessage{}
		c.calls = newCallTracker(e.Graph, c.States)
	}
	added, steps := c.calls.read(e)
	switch e.Kind {
	case runs.Began:
		c.graph, c.attempt = e.Graph, e.Attempt
		b.add(modeAlways, "metadata", nil, object{"run_id": e.RunID, "attempt": e.Attempt, "thread_id": c.ThreadID})
		c.callback(b, "on_chain_start", e.Graph, e.RunID, "input", nil)
	case runs.Values:
		b.lazy("values", "values", e.Path, func() (any, error) { return stateOf(e, c.graph, c.States) })
	case runs.Saved:
		c.debuggable(b, "checkpoints", "checkpoint", func() (any, error) { return c.checkpoint(e) })
	case runs.Custom:
		b.add("custom", "custom", e.Path, langchain.JSON(e.Data))
	case runs.Chunked:
		c.chunk(b)
	case runs.Updated:
		c.results[e.Task] = e.Data
		c.wholeMessages(b, added)
		c.tools(b, steps)
		b.add("updates", "updates", e.Path, object{e.Node: langchain.JSON(e.Data)})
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
		return object{"type": kind, "step": b.e.Step, "timestamp": time.UnixMilli(b.e.At).UTC(), "payload": payload}, err
	})
}

func (c *Classic) checkpoint(e runs.Event) (any, error) {
	values, err := stateOf(e, c.graph, c.States)
	place := location{ThreadID: c.ThreadID, GraphID: c.graph, Path: e.Path}
	out := object{
		"values": values, "next": e.Checkpoint.Next, "tasks": []any{}, "metadata": place.Metadata(*e.Checkpoint),
		"config": object{"configurable": place.Checkpoint(e.Checkpoint.ID)}, "checkpoint": place.Checkpoint(e.Checkpoint.ID),
		"parent_config": nil, "parent_checkpoint": nil,
	}
	if parent := e.Checkpoint.Parent; parent != "" {
		out["parent_config"], out["parent_checkpoint"] = object{"configurable": place.Checkpoint(parent)}, place.Checkpoint(parent)
	}
	return out, err
}

// about returns the metadata that goes with a message.
func (c *Classic) about(e runs.Event) object {
	namespace := strings.Join(taskPath(e), "|")
	about := object{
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
	r := c.replies[chunk.MessageID]
	if r == nil {
		r = &reply{id: chunk.MessageID, agent: chunk.Agent}
		c.replies[chunk.MessageID] = r
		b.add("messages", "messages/metadata", e.Path, object{chunk.MessageID: object{"metadata": c.about(e)}})
		c.callback(b, "on_chat_model_start", e.Node, chunk.MessageID, "input", nil)
	}
	r.grow(chunk)
	piece := func() (any, error) {
		delta := langchain.Message(llm.Message{ID: chunk.MessageID, Role: llm.RoleAssistant, Name: chunk.Agent, Content: chunk.Text, Reasoning: chunk.Reasoning})
		pieces := []object{}
		if call := chunk.ToolCall; call != nil {
			pieces = append(pieces, object{"type": "tool_call_chunk", "index": chunk.ToolIndex, "id": orNull(call.ID), "name": orNull(call.Name), "args": call.Arguments})
		}
		delta["type"], delta["tool_call_chunks"] = "AIMessageChunk", pieces
		return delta, nil
	}
	b.lazy("messages-tuple", "messages", e.Path, func() (any, error) {
		delta, err := piece()
		return []any{delta, c.about(e)}, err
	})
	c.callback(b, "on_chat_model_stream", e.Node, chunk.MessageID, "chunk", piece)
	b.lazy("messages", "messages/partial", e.Path, func() (any, error) {
		m := llm.Message{ID: r.id, Role: llm.RoleAssistant, Name: r.agent, Content: r.text.String(), Reasoning: r.reasoning.String()}
		for _, call := range r.calls {
			m.ToolCalls = append(m.ToolCalls, llm.ToolCall{ID: call.id, Name: call.name, Arguments: call.args.String()})
		}
		return []any{langchain.Message(m)}, nil
	})
}

// wholeMessages adds the messages of an update: as complete, and, if they have
// not been streamed, as a chunk that holds them whole.
func (c *Classic) wholeMessages(b *batch, added []llm.Message) {
	e := b.e
	for _, m := range added {
		whole := langchain.Message(m)
		if c.replies[m.ID] == nil {
			b.add("messages-tuple", "messages", e.Path, []any{whole, c.about(e)})
			b.add("messages", "messages/metadata", e.Path, object{m.ID: object{"metadata": c.about(e)}})
		} else {
			c.callback(b, "on_chat_model_end", e.Node, m.ID, "output", func() (any, error) { return whole, nil })
		}
		b.add("messages", "messages/complete", e.Path, []any{whole})
		delete(c.replies, m.ID)
	}
}

func (c *Classic) tools(b *batch, steps []toolStep) {
	for _, step := range steps {
		event, key, value := "on_tool_start", "input", step.args
		if m := step.result; m != nil && m.IsError {
			event, key, value = "on_tool_error", "error", func() (any, error) { return m.Content, nil }
		} else if m != nil {
			event, key, value = "on_tool_end", "output", func() (any, error) { return langchain.Message(*m), nil }
		}
		b.lazy("tools", "tools", step.path, func() (any, error) {
			v, err := value()
			return object{"event": event, "toolCallId": step.id, "name": step.name, key: v}, err
		})
		c.callback(b, event, step.name, step.id, key, value)
	}
}

// callback adds a frame of the mode "events", in the shape of LangChain's stream
// events. They come from any depth. value may be nil, for no data.
func (c *Classic) callback(b *batch, event, name, id, key string, value func() (any, error)) {
	b.lazy("events", "events", nil, func() (out any, err error) {
		data, parents := object{}, []string{}
		if value != nil {
			data[key], err = value()
		}
		about := object{"run_id": b.e.RunID, "thread_id": c.ThreadID, "graph_id": c.graph}
		if b.e.Task != "" {
			about, parents = c.about(b.e), append(parents, b.e.RunID)
		}
		return object{"event": event, "name": name, "run_id": id, "parent_ids": parents, "tags": []string{}, "metadata": about, "data": data}, err
	})
}

func (c *Classic) end(b *batch) {
	e, out := b.e, b.e.Outcome
	if out.Paused {
		pause := object{"__interrupt__": listed(out.Interrupts)}
		b.add("updates", "updates", nil, pause)
		b.lazy("values", "values", nil, func() (any, error) {
			state, err := c.States(e.Graph, out.Checkpoint)
			values := maps.Clone(pause)
			maps.Copy(values, langchain.Values(state))
			return values, err
		})
	}
	if f := out.Failure; f != nil {
		b.last(modeAlways, "error", object{"error": f.Class, "message": f.Message})
	} else if e.Status == runs.Success {
		c.callback(b, "on_chain_end", e.Graph, e.RunID, "output", func() (any, error) {
			state, err := c.States(e.Graph, out.Checkpoint)
			return shown(state), err
		})
	}
	b.last(modeEnd, "end", object{"run_id": e.RunID, "status": e.Status, "usage": transcript.UsageOf(out.Usage)})
}
