package wire

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

// Update returns a command's writes by field, with messages in LangChain's
// shape, or nil if it has none.
func Update(c *weft.Command) Object {
	values, err := c.Values()
	if err != nil || len(values) == 0 {
		return nil
	}
	out := make(Object, len(values))
	for name, raw := range values {
		out[name] = reshape(raw)
	}
	return out
}

// reshape returns a list with its messages in LangChain's shape, and any other
// JSON as it is. The types are not at hand, so it takes for a message only what
// is written exactly as Weft writes one.
func reshape(raw json.RawMessage) any {
	var items []json.RawMessage
	if jsonx.First(raw) != '[' || jsonx.Unmarshal(raw, &items) != nil {
		return raw
	}
	out := make([]any, len(items))
	for i, item := range items {
		var m llm.Message
		if out[i] = item; !bytes.HasPrefix(item, []byte(`{"id":`)) || m.UnmarshalJSON(item) != nil {
			continue
		}
		if again, err := jsonx.Marshal(m); err == nil && bytes.Equal(again, item) {
			out[i] = Message(m)
		}
	}
	return out
}

// Interrupts returns a list that is never null.
func Interrupts(open []weft.OpenInterrupt) []weft.OpenInterrupt {
	return append([]weft.OpenInterrupt{}, open...)
}

// Place is where a state is: in a thread, and perhaps inside subgraphs.
type Place struct {
	ThreadID, GraphID string
	// Path has one "node:task" for each level.
	Path []string
	// Parents has the checkpoint of each enclosing graph, by namespace.
	Parents map[string]string
}

// Inside returns the place of a task's subgraph, in the state at checkpoint.
func (p Place) Inside(checkpoint string, t weft.Task) Place {
	parents := map[string]string{p.Namespace(): checkpoint}
	maps.Copy(parents, p.Parents)
	p.Path, p.Parents = append(p.Path[:len(p.Path):len(p.Path)], t.Node+":"+t.ID), parents
	return p
}

// Namespace returns the place's checkpoint_ns.
func (p Place) Namespace() string { return strings.Join(p.Path, "|") }

// Checkpoint returns the reference to one of the place's checkpoints.
func (p Place) Checkpoint(id string) Object {
	return Object{"thread_id": p.ThreadID, "checkpoint_ns": p.Namespace(), "checkpoint_id": OrNull(id), "checkpoint_map": nil}
}

// Metadata returns what the API says about a checkpoint.
func (p Place) Metadata(c weft.Checkpoint) Object {
	if c.ID == "" {
		return Object{}
	}
	parents := Object{}
	for namespace, id := range p.Parents {
		parents[namespace] = id
	}
	return Object{"step": c.Step, "source": c.Source, "parents": parents, "run_id": c.RunID, "thread_id": p.ThreadID, "graph_id": p.GraphID}
}

// State returns a snapshot as the API shows it. Clients index its keys without
// looking, so each is there even when it is null. Work that only runs on request
// is left out, as they would show it as a breakpoint.
func (p Place) State(s *weft.Snapshot[weft.Map], subgraphs bool) Object {
	tasks, next, pending := []Object{}, s.Next, s.Tasks
	if !slices.ContainsFunc(pending, func(t weft.Task) bool { return !t.Optional || t.Error != "" || len(t.Interrupts) > 0 }) {
		next, pending = nil, nil
	}
	for _, t := range pending {
		task := Object{
			"id": t.ID, "name": t.Node, "error": OrNull(t.Error), "interrupts": Interrupts(t.Interrupts),
			"checkpoint": nil, "state": nil, "result": Update(t.Update),
		}
		if inside := p.Inside(s.ID, t); t.Subgraph != nil {
			if task["checkpoint"] = inside.Checkpoint(t.Subgraph.ID); subgraphs {
				task["state"] = inside.State(t.Subgraph, true)
			}
		}
		tasks = append(tasks, task)
	}
	out := Object{
		"values": Values(s.Values), "next": append([]string{}, next...), "tasks": tasks, "interrupts": Interrupts(s.Interrupts),
		"metadata": p.Metadata(s.Checkpoint), "checkpoint": p.Checkpoint(s.ID), "parent_checkpoint": nil, "created_at": nil,
	}
	if s.ID != "" {
		out["created_at"] = s.Time.UTC()
	}
	if s.Parent != "" {
		out["parent_checkpoint"] = p.Checkpoint(s.Parent)
	}
	return out
}

// OrNull returns s, or nil for JSON's null if it is empty.
func OrNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}
