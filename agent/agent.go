// Package agent has ready-made graphs: the tool loop ([New]), and three ways to
// make a team of them ([NewSupervisor], [NewSwarm], [NewPlanner]). Each is an
// ordinary graph, so it can be a node, a [Worker] or a tool of another.
// Summaries, approvals and the loop guard are [Middleware].
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/netguard"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

// The nodes of the tool loop, for breakpoints, updates and hooks.
const (
	// ModelNode calls the model.
	ModelNode = "model"
	// ToolsNode runs one tool call. It has a task for each.
	ToolsNode = "tools"
)

// Config describes an agent. Only Model is required.
type Config struct {
	// Name labels the agent's messages, stream and usage.
	Name string
	// Model is called at each round of the loop, unless middleware gives the call another.
	Model llm.Model
	// Tools are offered to the model. Each needs a name of its own.
	Tools []*tool.Tool
	// Instructions go to the model before the conversation. They are not stored
	// in it.
	Instructions string
	// InstructionsFunc adds to them for each model call. [weft.StateOf] gives
	// it the state. Keep them the same from call to call where you can: a
	// change defeats the provider's cache, and makes a recorded call a new one.
	InstructionsFunc func(ctx context.Context) (string, error)
	// Middleware wraps the loop, the first outermost.
	Middleware []Middleware
	// AllowImages lists the private names, addresses and ranges that an image's
	// address may have, such as "wiki.corp" or "10.0.0.0/8".
	AllowImages []string

	// NoFileTools keeps from the agent the [FileTools] that it would get once its
	// thread has files, but for those among Tools. Without read_file, a long result
	// is cut for the model instead of becoming a file.
	NoFileTools bool
	// ResultTokens is how much of the context tools' results may take before the
	// oldest give way to the names of their files. Those of the last three rounds
	// always stay. Zero means 16,000, and a negative value no limit.
	ResultTokens int
	// Subagents adds the tool task, which hands a part of the work to a copy of the
	// agent with a fresh context. For other agents, see [Worker.Tool].
	Subagents bool

	// MaxCalls is the most model calls of the loop in a turn. The last is made
	// without tools, to get an answer. Zero means 25, unless a budget limits
	// calls; a negative value means no cap.
	MaxCalls int
	// MaxRepeats is how often the same calls may give the same results in a
	// turn before the loop ends it. Zero means 3, and a negative value never.
	MaxRepeats int
	// Budget limits each turn of the agent, with all that its tools spend.
	Budget weft.Budget
}

// State is a state that is only a conversation.
type State struct {
	// Messages are oldest first, and are written through [Messages].
	Messages []llm.Message `json:"messages"`
}

// Messages is the handle of the conversation in [State]. Its writes fit every
// agent whose conversation is called "messages".
var Messages = llm.Messages(func(s *State) *[]llm.Message { return &s.Messages })

// teamFields are what the ready-made graphs keep of one turn. None needs another's, so
// an agent may change its kind and keep its name and its threads.
var teamFields = map[string]string{"route": "", "assignments": "", "task": "", "plan": "", "results": "", "final_output": ""}

// Say returns the input that adds a user's message to a conversation.
func Say(text string, images ...llm.Image) *weft.Command {
	return weft.Update(Messages.Append(llm.User(text, images...)))
}

// Reply returns the message that ended the last turn of a conversation. If its
// Limit is set, the turn was cut short, and the message says why.
func Reply(messages []llm.Message) (llm.Message, bool) {
	if n := len(messages); n > 0 && messages[n-1].Role == llm.RoleAssistant && len(messages[n-1].ToolCalls) == 0 {
		return messages[n-1], true
	}
	return llm.Message{}, false
}

// New returns the tool loop on [State]: the model is called, the tools that it
// asks for run in parallel, and so on until it answers. A turn always ends with
// an assistant's message, an interrupt or an error. If a limit cut it short, a
// run with a nil input goes on with it.
//
// After such a turn the thread's next node is "resume", which is optional. MaxCalls
// and MaxRepeats then count afresh, but a budget counts the whole turn: a resume
// that it has no room for fails with [weft.ErrBudget], and can be tried again. A
// loop inside another graph cannot be resumed by itself. The note on a limit is in
// Chinese for a request in Chinese, and otherwise in English.
//
// If the provider refuses an earlier message or a tool's result, the loop finds it
// with requests of 16 output tokens. A part is left out only if a request is
// refused with it and accepted without it. The finding is kept in the turn's
// Metadata, for that model alone. An outage, a rate limit or a refused key fails
// the turn, and leaves nothing out.
func New(cfg Config) (*weft.App[State], error) {
	g := weft.New(Messages)
	g.FormerFields = teamFields
	if err := Build(g, Messages, cfg); err != nil {
		return nil, err
	}
	return g.Compile()
}

// Build adds the tool loop to a graph on your own state, from its entry on.
// messages is the conversation; tools and middleware can read and write the
// other fields. It sets the graph's Name and Budget if cfg has them.
func Build[S any](g *weft.Graph[S], messages weft.KeyedField[S, llm.Message], cfg Config) error {
	cfg.Tools, cfg.Middleware = yieldNames(cfg.Tools), slices.Clone(cfg.Middleware)
	if err := cfg.validate(); err != nil {
		return fmt.Errorf("agent %s: %w", cmp.Or(cfg.Name, "(unnamed)"), err)
	}
	g.Name, g.Budget = cmp.Or(cfg.Name, g.Name), cmp.Or(cfg.Budget, g.Budget)
	l := &loop{Config: cfg, append: messages.Append}
	l.transcript = func(ctx context.Context) []llm.Message {
		s, _ := weft.StateOf[S](ctx) // a node's context has its graph's state
		return messages.Get(s)
	}
	if cfg.Subagents {
		task, err := newTaskTool(cfg, l.transcript)
		if err != nil {
			return err
		}
		l.Tools = append(l.Tools, task)
	}

	// onward returns where a node goes for next, and all that this may be.
	onward := func(next string) (pick func(S) string, all []string) {
		if next == weft.End {
			return func(s S) string { return endOf(messages.Get(s)) }, []string{nodeResume, weft.End}
		}
		return func(S) string { return next }, []string{next}
	}
	hook := func(name string, fn TurnHook, next string) string {
		pick, all := onward(next)
		g.Node(name, func(ctx context.Context, s S) (*weft.Command, error) {
			cmd, err := fn(context.WithValue(ctx, loopKey{}, l), messages.Get(s))
			if err != nil || len(cmd.Targets()) > 0 {
				return cmd, err
			}
			return weft.Goto(pick(s)).And(cmd), nil
		}).With(weft.NodeOptions{Destinations: slices.Compact(slices.Concat([]string{ModelNode}, all, []string{weft.End}))})
		return name
	}
	first, afterReply := ModelNode, weft.End
	for i, m := range slices.Backward(cfg.Middleware) {
		if m.BeforeTurn != nil {
			first = hook("before_"+cmp.Or(m.Name, fmt.Sprint(i+1)), m.BeforeTurn, first)
		}
	}
	for i, m := range cfg.Middleware {
		if m.AfterTurn != nil {
			afterReply = hook("after_"+cmp.Or(m.Name, fmt.Sprint(i+1)), m.AfterTurn, afterReply)
		}
	}

	g.Edge(weft.Start, first)
	g.Node(ModelNode, func(ctx context.Context, s S) (*weft.Command, error) { return l.think(ctx, messages.Get(s)) }).
		With(weft.NodeOptions{TakesHeld: first == ModelNode}) // A message must not get past a hook.
	tools := weft.AddReceiver(g, ToolsNode, l.act)
	tools.OnAbandon(l.giveUp)
	pick, all := onward(afterReply)
	g.Route(ModelNode, func(_ context.Context, s S) (*weft.Command, error) {
		if calls := pendingCalls(messages.Get(s)); len(calls) > 0 {
			return tools.Send(calls...), nil
		}
		return weft.Goto(pick(s)), nil
	}, append([]string{ToolsNode}, all...)...)
	g.Edge(ToolsNode, ModelNode)
	g.Node(nodeResume, func(_ context.Context, s S) (*weft.Command, error) {
		return weft.Update(messages.Append(markResumed(messages.Get(s))...)), nil
	}).With(resumeOptions())
	g.Edge(nodeResume, ModelNode)
	return nil
}

func (c *Config) validate() error {
	var mistakes []error
	if c.Model == nil {
		mistakes = append(mistakes, errors.New("it has no Model"))
	}
	if _, err := netguard.ParseHosts(c.AllowImages); err != nil {
		mistakes = append(mistakes, err)
	}
	return errors.Join(append(mistakes, c.toolMistakes()...)...)
}

// toolMistakes checks the tools, and the rules about them.
func (c *Config) toolMistakes() (mistakes []error) {
	names := map[string]bool{taskTool: c.Subagents}
	for _, t := range c.Tools {
		if err := t.Validate(); err != nil {
			mistakes = append(mistakes, err)
			continue
		}
		if names[t.Name] {
			mistakes = append(mistakes, fmt.Errorf("two of its tools are named %s", t.Name))
		}
		names[t.Name] = true
	}
	for _, m := range c.Middleware {
		for _, r := range m.rules {
			if !names[r.Tool] && !c.mayGet(r.Tool) {
				mistakes = append(mistakes, fmt.Errorf("an approval rule is for %q, but its tools are %s", r.Tool, toolNames(c.Tools)))
			} else if !r.Confirm && !r.Review {
				mistakes = append(mistakes, fmt.Errorf("the approval rule for %s asks for nothing; set Confirm or Review", r.Tool))
			}
		}
	}
	return mistakes
}
