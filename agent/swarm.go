package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

// How the name and the result of a [Handoff] begin.
const (
	handoffPrefix = "transfer_to_"
	handedOver    = "The conversation is now with "
)

// Handoff returns the tool transfer_to_NAME, with the argument task. An agent
// that calls it ends, once its other calls of that round have, and the enclosing
// graph goes to its node called name. [NewSwarm] makes such a graph.
func Handoff(name, description string) *tool.Tool {
	type args struct {
		Task string `json:"task,omitempty" jsonschema:"what the other agent is to do"`
	}
	t := tool.New(handoffPrefix+name, "Hand the conversation over to "+name+". "+description,
		func(_ context.Context, a args) (tool.Result, error) {
			text := handedOver + name + "."
			if !blank(a.Task) {
				text += " The task for " + name + ": " + a.Task
			}
			return tool.Result{Content: text, Update: weft.Goto(name).Parent()}, nil
		})
	t.ReadOnly = true
	t.Source = tool.Composed
	return t
}

// SwarmConfig describes agents that hand one conversation to each other.
type SwarmConfig struct {
	// Name defaults to "swarm".
	Name string
	// Workers have [Handoff] tools for those that they may pass to, and each
	// agent has a Name of its own. The first starts the conversation.
	Workers []Worker
	// Budget limits each turn, over all the agents that take part in it.
	Budget weft.Budget
}

// NewSwarm returns a graph in which the agents share the whole conversation, and
// whoever answered last takes the next turn. Handoffs are rounds of tool calls,
// so the agents' MaxCalls and MaxRepeats count over the whole swarm.
func NewSwarm(cfg SwarmConfig) (*weft.App[State], error) {
	g := weft.New(Messages)
	g.FormerFields = teamFields
	g.Name, g.Budget = cmp.Or(cfg.Name, "swarm"), cfg.Budget
	if err := checkWorkers(cfg.Workers, nodeResume); err != nil {
		return nil, fmt.Errorf("agent %s: %w", g.Name, err)
	}
	names := workerNames(cfg.Workers)
	byAuthor := map[string]string{}
	for _, w := range cfg.Workers {
		author := w.Agent.Untyped().Name()
		if author == "" || byAuthor[author] != "" {
			return nil, fmt.Errorf("agent %s: the agent of the worker %s needs a Name of its own, which tells who answered last", g.Name, w.Name)
		}
		byAuthor[author] = w.Name
		others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == w.Name })
		g.Subgraph(w.Name, w.Agent).With(weft.NodeOptions{Destinations: others})
		g.Route(w.Name, func(_ context.Context, s State) (*weft.Command, error) {
			// The tool's command goes there too, but only this follows an edit.
			return weft.Goto(handedTo(s.Messages, author)...).Goto(endOf(s.Messages)), nil
		}, append([]string{nodeResume, weft.End}, others...)...)
	}
	toLastAuthor := func(_ context.Context, s State) (*weft.Command, error) {
		for _, m := range slices.Backward(s.Messages) {
			if m.Role == llm.RoleAssistant && byAuthor[m.Name] != "" {
				return weft.Goto(byAuthor[m.Name]), nil
			}
		}
		return weft.Goto(names[0]), nil
	}
	g.Route(weft.Start, toLastAuthor, names...)
	g.Node(nodeResume, func(_ context.Context, s State) (*weft.Command, error) {
		return weft.Update(Messages.Append(markResumed(s.Messages)...)), nil
	}).With(resumeOptions())
	g.Route(nodeResume, toLastAuthor, names...)
	return g.Compile()
}

// handedTo returns those to whom the last word of an assistant, if it is the
// author's, has handed the conversation.
func handedTo(transcript []llm.Message, author string) []string {
	handoffs := map[string]bool{}
	for _, m := range slices.Backward(transcript) {
		if m.Role != llm.RoleAssistant {
			handoffs[m.ToolCallID] = m.Role == llm.RoleTool && strings.HasPrefix(m.Content, handedOver)
			continue
		}
		var names []string
		for _, c := range m.ToolCalls {
			if name, ok := strings.CutPrefix(c.Name, handoffPrefix); ok && handoffs[c.ID] && m.Name == author {
				names = append(names, name)
			}
		}
		return names
	}
	return nil
}
