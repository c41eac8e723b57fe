package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

// Keys of a message's Metadata that the loop uses.
const (
	// keyEndTurn marks a tool's result that is to be the answer.
	keyEndTurn = "end_turn"
	// keyRefused, followed by a call's id, says why that call must not run.
	keyRefused = "refused:"
)

const wrapUp = "You cannot use any more tools in this turn. Give your best answer now from what you have, and say what is still missing."

// loop holds the two nodes of the tool loop.
type loop struct {
	Config
	append func(...llm.Message) weft.Write
}

// loopKey finds the loop in the context of a turn hook.
type loopKey struct{}

// think is the model's node. Messages are large values, so the functions that are
// on the stack while a model replies leave them to others: a server has a stack
// for each reply under way.
func (l *loop) think(ctx context.Context, transcript []llm.Message) (*weft.Command, error) {
	if cmd := l.replyOfTool(transcript); cmd != nil {
		return cmd, nil
	}
	keepProgress(ctx, transcript)
	call, err := l.modelRequest(ctx, transcript)
	if err != nil {
		return nil, err
	}
	resp, err := l.modelHandler(ctx)(ctx, call)
	if limit, ok := limitOf(err); ok {
		if justResumed(transcript) {
			return nil, errNoRoom(limit)
		}
		resp, err = &llm.Response{Limit: limit}, nil
	}
	if err != nil {
		return nil, err
	}
	if resp == nil {
		return nil, errors.New("agent: a middleware returned neither a response nor an error")
	}
	return l.replyOfModel(ctx, transcript, call, resp), nil
}

// modelHandler returns callModel inside all the middleware that applies.
func (l *loop) modelHandler(ctx context.Context) ModelHandler {
	middleware := slices.Concat([]Middleware{loopGuard(l.MaxCalls, l.MaxRepeats)}, l.Middleware, ambient(ctx))
	return chain(middleware, func(m Middleware) func(context.Context, *ModelRequest, ModelHandler) (*llm.Response, error) {
		return m.Model
	}, l.callModel)
}

// replyOfTool returns the command that ends the turn, if a tool has ended it.
func (l *loop) replyOfTool(transcript []llm.Message) *weft.Command {
	text, ok := endedByTool(transcript)
	if !ok {
		return nil
	}
	return weft.Update(l.append(llm.Message{Role: llm.RoleAssistant, Name: l.Name, Content: text}))
}

func (l *loop) modelRequest(ctx context.Context, transcript []llm.Message) (*ModelRequest, error) {
	call := &ModelRequest{
		Model: l.Model, Instructions: l.Instructions,
		Messages: slices.Clone(transcript), Tools: slices.Clone(l.Tools), transcript: transcript,
	}
	if l.InstructionsFunc != nil {
		more, err := l.InstructionsFunc(ctx)
		if err != nil {
			return nil, err
		}
		call.Instructions = strings.TrimSpace(call.Instructions + "\n\n" + more)
	}
	return call, nil
}

// replyOfModel returns the command that adds a response to the transcript.
func (l *loop) replyOfModel(ctx context.Context, transcript []llm.Message, call *ModelRequest, resp *llm.Response) *weft.Command {
	reply := resp.Message
	reply.Role, reply.Name = llm.RoleAssistant, cmp.Or(reply.Name, l.Name)
	limit := cmp.Or(resp.Limit, call.Limit)
	if resp.Truncated && len(reply.ToolCalls) == 0 {
		limit = cmp.Or(limit, llm.LimitOutput)
	}
	if limit != "" {
		language := languageOf(ctx, transcript)
		// Text before a call only announces it, and the provider's data is about it.
		if blank(reply.Content) || len(reply.ToolCalls) > 0 {
			reply.Content = bestSoFar(language, append(slices.Clip(thisTurn(transcript)), reply))
			reply.ToolCalls, reply.Opaque = nil, nil
		}
		reply = limited(language, reply, limit)
	}
	// The reply comes last, as the loop goes on from the last message.
	return weft.Update().And(call.Update).Update(l.append(reply))
}

// request returns what the model is sent.
func (l *loop) request(ctx context.Context, call *ModelRequest) *llm.Request {
	req := &llm.Request{Agent: cmp.Or(l.Name, workerOf(ctx)), Temperature: call.Temperature, MaxTokens: call.MaxTokens, WrapUp: wrapUp}
	req.Messages = append(make([]llm.Message, 0, len(call.Messages)+2), llm.System(call.Instructions))
	for _, m := range call.Messages {
		if req.Messages = append(req.Messages, m); resumed(m) {
			req.Messages = append(req.Messages, llm.User(goOn))
		}
	}
	for _, t := range call.Tools {
		req.Tools, req.ToolChoice = append(req.Tools, t.Spec()), call.ToolChoice
	}
	if call.Limit != "" && len(req.Tools) > 0 {
		req.Messages, req.ToolChoice, req.WrapUp = append(req.Messages, llm.User(wrapUp)), llm.ToolsNone, ""
	}
	return req
}

// callModel is the innermost ModelHandler.
func (l *loop) callModel(ctx context.Context, call *ModelRequest) (*llm.Response, error) {
	req := l.request(ctx, call)
	ctx = weft.Scope(ctx, "reply")
	for asked := 1; ; asked++ {
		resp, err := llm.Call(ctx, call.Model, req)
		if err != nil {
			return nil, err
		}
		if out := usable(resp, call); out != nil {
			return out, nil
		}
		if asked == 2 {
			weft.Forget(ctx)
			return nil, fmt.Errorf("agent: %s gave an empty reply twice; try again, or try another model", resp.Message.Model)
		}
		req.Messages = append(req.Messages, llm.User("Your reply was empty. Answer, or call a tool."))
	}
}

// usable returns a copy of a response for the loop, or nil if it says nothing.
func usable(resp *llm.Response, call *ModelRequest) *llm.Response {
	out := *resp
	out.Limit = cmp.Or(out.Limit, call.Limit)
	if blank(out.Message.Content) && len(out.Message.ToolCalls) == 0 && out.Limit == "" && !out.Truncated {
		return nil
	}
	refuseCalls(&out, call.Tools)
	return &out
}

// refuseCalls marks the calls of a reply that must not run.
func refuseCalls(resp *llm.Response, offered []*tool.Tool) {
	calls := resp.Message.ToolCalls
	for i, c := range calls {
		switch {
		case resp.Truncated && i == len(calls)-1:
			annotate(&resp.Message, keyRefused+c.ID, "the call was cut off at the output limit, so it did not run; make it shorter")
		case findTool(offered, c.Name) == nil:
			annotate(&resp.Message, keyRefused+c.ID, noSuchTool(c.Name, offered))
		}
	}
}

// pendingCall is the payload of a task of the tools' node.
type pendingCall struct {
	llm.ToolCall
	Refused string `json:"refused,omitempty"`
}

// pendingCalls returns the calls of the conversation's last message.
func pendingCalls(transcript []llm.Message) []pendingCall {
	if len(transcript) == 0 {
		return nil
	}
	last := transcript[len(transcript)-1]
	var calls []pendingCall
	for _, c := range last.ToolCalls {
		calls = append(calls, pendingCall{c, last.Metadata[keyRefused+c.ID]})
	}
	return calls
}

// act is the tools' node. With a task for each call, a finished call's result
// stays in the conversation whatever becomes of the others.
func (l *loop) act(ctx context.Context, p pendingCall) (*weft.Command, error) {
	call := &ToolRequest{ToolCall: p.ToolCall, Tool: findTool(l.Tools, p.Name), Metadata: map[string]string{}}
	result, err := tool.Failed(errors.New(p.Refused)), error(nil)
	if p.Refused == "" {
		result, err = chain(slices.Concat(l.Middleware, ambient(ctx), standingRequests(ctx, p.ToolCall)), func(m Middleware) func(context.Context, *ToolRequest, ToolHandler) (tool.Result, error) {
			return m.Tool
		}, l.callTool)(ctx, call)
	}
	// If the budget is the turn's own, the model's node ends the turn next.
	if _, ok := limitOf(err); ok {
		result, err = tool.Failed(err), nil
	}
	if err != nil {
		return nil, err
	}
	m, err := result.Message(p.ToolCall)
	if err != nil {
		return nil, err
	}
	for key, value := range call.Metadata {
		annotate(&m, key, value)
	}
	if result.EndTurn && !blank(result.Content) {
		annotate(&m, keyEndTurn, "true")
	}
	return weft.Update(l.append(m)).And(result.Update), nil
}

// callTool is the innermost ToolHandler.
func (l *loop) callTool(ctx context.Context, call *ToolRequest) (tool.Result, error) {
	if call.Tool == nil {
		return tool.Failed(errors.New(noSuchTool(call.Name, l.Tools))), nil
	}
	return call.Tool.Call(ctx, call.Arguments)
}

// endedByTool returns the answer, if a tool of the last round gave one.
func endedByTool(transcript []llm.Message) (string, bool) {
	var answers []string
	for _, m := range slices.Backward(transcript) {
		if m.Role != llm.RoleTool {
			break
		}
		if m.Metadata[keyEndTurn] != "" {
			answers = slices.Insert(answers, 0, m.Content)
		}
	}
	return strings.Join(answers, "\n\n"), len(answers) > 0
}

func findTool(tools []*tool.Tool, name string) *tool.Tool {
	if i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}

func noSuchTool(name string, tools []*tool.Tool) string {
	return fmt.Sprintf("there is no tool %q; the tools are %s", name, toolNames(tools))
}

func toolNames(tools []*tool.Tool) string {
	var names []string
	for _, t := range tools {
		if t != nil {
			names = append(names, t.Name)
		}
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// annotate sets a key of m's Metadata, which others may share, on a copy.
func annotate(m *llm.Message, key, value string) {
	metadata := map[string]string{}
	maps.Copy(metadata, m.Metadata)
	metadata[key], m.Metadata = value, metadata
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
