package langgraph

import (
	"encoding/json"
	"slices"

	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/runs"
)

// callTracker follows the whole messages of one attempt at a run, and the tool
// calls in them. A call starts when the message that makes it is written.
type callTracker struct {
	graph  string
	states States
	// depth holds, by id, how deep in subgraphs each message was first written.
	depth map[string]int
	// running holds the calls that have no result yet.
	running []*toolCall
}

// toolCall is a call in the graph at path.
type toolCall struct {
	id, name string
	path     []string
	// args returns nil if they are not to be had.
	args func() (any, error)
}

// toolStep is the start of a call, or with a result its end.
type toolStep struct {
	*toolCall
	result *llm.Message
}

func newCallTracker(graph string, states States) *callTracker {
	return &callTracker{graph: graph, states: states, depth: map[string]int{}}
}

// read returns the messages that an event adds, and what they do to tool calls.
func (t *callTracker) read(e runs.Event) (added []llm.Message, steps []toolStep) {
	if e.Kind != runs.Updated {
		return nil, nil
	}
	for _, m := range messagesIn(e.Data) {
		depth, seen := t.depth[m.ID]
		if !seen {
			t.depth[m.ID], added = len(e.Path), append(added, m)
		} else if depth > len(e.Path) {
			// A subgraph hands back all that it wrote, even before it paused. What
			// precedes a message of this run has been reported by an earlier one.
			added = nil
		}
	}
	for _, m := range added {
		for _, c := range m.ToolCalls {
			args, valid := langchain.Arguments(c)
			if !valid {
				continue
			}
			call := &toolCall{c.ID, c.Name, e.Path, func() (any, error) { return args, nil }}
			t.running, steps = append(t.running, call), append(steps, toolStep{call, nil})
		}
		if m.Role != llm.RoleTool {
			continue
		}
		i := slices.IndexFunc(t.running, func(c *toolCall) bool { return c.id == m.ToolCallID && slices.Equal(c.path, e.Path) })
		if i >= 0 {
			steps = append(steps, toolStep{t.running[i], &m})
			t.running = slices.Delete(t.running, i, i+1)
			continue
		}
		// An earlier run made the call. Clients ignore an end without a start.
		call := &toolCall{m.ToolCallID, m.Name, e.Path, func() (any, error) { return t.argsOf(m.ToolCallID) }}
		steps = append(steps, toolStep{call, nil}, toolStep{call, &m})
	}
	return added, steps
}

// argsOf looks for a call's arguments in the thread's newest state.
func (t *callTracker) argsOf(id string) (any, error) {
	state, err := t.states(t.graph, "")
	var found json.RawMessage
	for _, value := range state {
		messages, _ := value.([]llm.Message)
		for _, m := range messages {
			for _, call := range m.ToolCalls {
				if args, valid := langchain.Arguments(call); valid && call.ID == id {
					found = args
				}
			}
		}
	}
	return found, err
}
