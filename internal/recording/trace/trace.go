// Package trace reads a thread's log as a tree of runs, nodes and calls. It needs
// none of the graph's code, and stores nothing.
package trace

import (
	"encoding/json"
	"time"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/store"
)

// Trace is all that a thread has done.
type Trace struct {
	ThreadID string       `json:"thread_id"`
	Owner    string       `json:"owner"`
	Status   store.Status `json:"status"`
	// Usage is the thread's total. It includes Pruned, which is that of the
	// calls that are no longer in Runs.
	Usage  Usage   `json:"usage"`
	Pruned Usage   `json:"pruned_usage,omitzero"`
	Runs   []*Span `json:"runs"`
}

// Kind is what a span stands for.
type Kind string

// The kinds of span.
const (
	// Run is a run, and Update an edit of the state. Both have the graph's name.
	Run    Kind = "run"
	Update Kind = "update"
	// Node is what one task did in one run. A subgraph's nodes are inside it.
	Node Kind = "node"
	// Graph is a graph that a node or a tool called.
	Graph Kind = "graph"
	Model Kind = "model"
	Tool  Kind = "tool"
	// Record is any other recorded call, such as a route or an approval.
	Record Kind = "record"
)

// Status is how a span ended.
type Status string

// The statuses of a span.
const (
	Done        Status = "done"
	Failed      Status = "error"
	Interrupted Status = "interrupted"
	// Unfinished means under way, or cut off by a crash.
	Unfinished Status = "unfinished"
)

// Span is a run, or something that happened in one. A recorded call is a span of
// the run that made it, and not of those that reuse its result.
type Span struct {
	// ID is unique in the thread.
	ID     string    `json:"id"`
	Kind   Kind      `json:"kind"`
	Name   string    `json:"name"`
	Status Status    `json:"status"`
	Start  time.Time `json:"start"`
	// Latency and FirstToken are in milliseconds.
	Latency    int64  `json:"latency_ms"`
	FirstToken *int64 `json:"first_token_ms,omitempty"`
	// Usage includes that of the children.
	Usage Usage `json:"usage,omitzero"`
	// Estimated means that the provider did not count the tokens.
	Estimated bool `json:"usage_estimated,omitempty"`
	Retries   int  `json:"retries,omitempty"`
	// Stopped means that the span is Failed only because its run was cancelled.
	Stopped bool `json:"stopped,omitempty"`
	// Void means that the call's result was given up as useless.
	Void bool `json:"void,omitempty"`

	// RunID is set on a run, and From if it began at a named checkpoint.
	RunID string `json:"run_id,omitempty"`
	From  string `json:"from_checkpoint,omitempty"`
	// CheckpointID, on a node, is the checkpoint before its step.
	CheckpointID string `json:"checkpoint_id,omitempty"`

	Route *Route `json:"route,omitempty"`
	// Interrupts are the questions that a node asked, and Answers those that a
	// run began with.
	Interrupts []journal.Wait   `json:"interrupts,omitempty"`
	Answers    []journal.Answer `json:"answers,omitempty"`
	Error      string           `json:"error,omitempty"`
	Children   []*Span          `json:"children,omitempty"`

	parent *Span
	record *journal.Record
	// start and end are in Unix milliseconds.
	start, end int64
}

// Route is a supervisor's decision.
type Route struct {
	Next   string `json:"next"`
	Reason string `json:"reason"`
}

// Detail is what a call was given and gave. A tree leaves it out, as the
// requests of a chat together grow with the square of its length.
type Detail struct {
	// Request is a tool's arguments, or a model's request with all its messages.
	// Other calls have one only if their input was traced.
	Request json.RawMessage `json:"request,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   string          `json:"error,omitempty"`
}

// Find returns the span with this id, or nil.
func (t *Trace) Find(id string) *Span { return find(t.Runs, id) }

func find(spans []*Span, id string) *Span {
	for _, s := range spans {
		if s.ID == id {
			return s
		}
		if inner := find(s.Children, id); inner != nil {
			return inner
		}
	}
	return nil
}

// Detail returns the request and result of a call, or nil for another span.
func (s *Span) Detail() *Detail {
	r := s.record
	if r == nil {
		return nil
	}
	d := &Detail{Result: r.Value, Error: r.Error}
	if r.Request != nil {
		d.Request = Request(r.Name, r.Request.Head, r.Request.All())
	}
	return d
}

// Request puts the two parts of a traced input together, as one JSON value.
func Request(name, head string, items []json.RawMessage) json.RawMessage {
	raw := json.RawMessage(head)
	if !json.Valid(raw) {
		raw, _ = jsonx.Marshal(head) // a string always encodes
	}
	if len(items) == 0 {
		return raw
	}
	var fields journal.Values
	var messages []json.RawMessage
	if name == engine.ModelRecord && json.Unmarshal(raw, &fields) == nil && json.Unmarshal(fields["messages"], &messages) == nil {
		fields["messages"], _ = jsonx.Marshal(append(messages, items...)) // all of it is JSON already
	} else {
		fields = journal.Values{"head": raw}
		fields["items"], _ = jsonx.Marshal(items)
	}
	raw, _ = jsonx.Marshal(fields)
	return raw
}
