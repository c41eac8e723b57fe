package agent

import (
	"context"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

// Middleware changes what the tool loop does. Any of its functions may be nil.
// They run inside nodes, so they can interrupt, record and read the state, and
// they run again when their node restarts.
//
// Only a budget or the recursion limit stops a hook that keeps sending the loop
// back, as MaxCalls counts rounds of tool calls.
type Middleware struct {
	// Name tells the nodes of its turn hooks from those of other middleware.
	Name string
	// BeforeTurn runs before the first model call of a turn. It can end the turn
	// at once, with no further hook, by appending an answer and going to [weft.End].
	BeforeTurn TurnHook
	// AfterTurn runs when the turn has its answer. It can send the loop back to
	// [ModelNode].
	AfterTurn TurnHook
	// Model wraps each model call. It may change call before passing it to
	// next, change the response, or answer without calling next.
	Model func(ctx context.Context, call *ModelRequest, next ModelHandler) (*llm.Response, error)
	// Tool wraps each tool call, in the same way. Its error fails the run; to
	// tell the model of a failure, return [tool.Failed].
	Tool func(ctx context.Context, call *ToolRequest, next ToolHandler) (tool.Result, error)

	// rules are those of an Approval, so that a mistake in one is an error
	// rather than a tool that runs unasked.
	rules []Rule
}

// TurnHook gets the conversation, which it must not change, and returns writes
// to the state, or nil.
type TurnHook func(ctx context.Context, messages []llm.Message) (*weft.Command, error)

// ModelHandler makes a model call, through the rest of the middleware.
type ModelHandler func(ctx context.Context, call *ModelRequest) (*llm.Response, error)

// ToolHandler makes a tool call, through the rest of the middleware.
type ToolHandler func(ctx context.Context, call *ToolRequest) (tool.Result, error)

// ModelRequest is a model call about to be made. Changing it changes what the
// model is sent, never what is stored.
type ModelRequest struct {
	// Model starts as the agent's. Set another to send this call elsewhere.
	Model llm.Model
	// Instructions are the system message: the agent's, with what InstructionsFunc added.
	Instructions string
	// Messages and Tools are the call's own slices. What their elements refer
	// to is shared, so replace rather than change that.
	Messages []llm.Message
	// Tools are on offer. A call to any other is refused.
	Tools []*tool.Tool
	// ToolChoice, Temperature and MaxTokens are those of an [llm.Request].
	ToolChoice  llm.ToolChoice
	Temperature *float64
	MaxTokens   int
	// Limit, if set, makes this the turn's last call: it is made without tools,
	// and its answer has this Limit.
	Limit llm.Limit
	// Update is written to the state with the reply.
	Update *weft.Command

	// transcript is the stored conversation.
	transcript []llm.Message
	// summary is what [Summary] was given. It is zero if the loop has none.
	summary SummaryOptions
	// abridged has the results that the model does not get whole, by message id.
	abridged map[string]abridgement
}

// ToolRequest is a tool call about to be made.
type ToolRequest struct {
	llm.ToolCall
	// Tool is nil if the agent has none of that name. Middleware that offers
	// the model a tool of its own sets it here.
	Tool *tool.Tool
	// Metadata goes into the message that holds the result.
	Metadata map[string]string

	approvals
}

type ambientKey struct{}

// WithMiddleware returns a context under which every tool loop, at any depth,
// also has this middleware, inside its own. Only the Model and Tool functions
// apply. Give a run that resumes the same middleware as the one that paused.
func WithMiddleware(ctx context.Context, middleware ...Middleware) context.Context {
	return context.WithValue(ctx, ambientKey{}, slices.Concat(ambient(ctx), middleware))
}

func ambient(ctx context.Context) []Middleware {
	middleware, _ := ctx.Value(ambientKey{}).([]Middleware)
	return middleware
}

// chain wraps inner in the functions that pick finds in middleware.
func chain[C, R any, H ~func(context.Context, C) (R, error)](
	middleware []Middleware, pick func(Middleware) func(context.Context, C, H) (R, error), inner H,
) H {
	for _, m := range slices.Backward(middleware) {
		if wrap, next := pick(m), inner; wrap != nil {
			inner = func(ctx context.Context, call C) (R, error) { return wrap(ctx, call, next) }
		}
	}
	return inner
}
