package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/provenance"
	"github.com/weft/weft/internal/schema"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

const wrapUp = "You cannot use any more tools in this turn. Give your best answer now from what you have, and say what is still missing."

// view is a model call of the loop, with what the model is sent of the
// transcript: older messages as a summary, and nothing that its provider refuses.
// It lies inside all middleware, so a summary or a probe holds nothing that
// middleware has masked.
type view struct {
	call   *ModelRequest
	agent  string
	screen *screen
	digest *digest
	resp   *llm.Response
}

// cutShort is a budget stop, with a message that keeps what the view had paid for.
type cutShort struct {
	error
	kept llm.Message
}

func (c *cutShort) Unwrap() error { return c.error }

// callModel is the innermost ModelHandler.
func (l *loop) callModel(ctx context.Context, call *ModelRequest) (*llm.Response, error) {
	call.Tools = yieldNames(call.Tools)
	messages, err := vetImages(ctx, abridgedMessages(call, withoutSummarized(call.Messages)), l.AllowImages)
	if err != nil {
		return nil, err
	}
	v := &view{call: call, agent: cmp.Or(l.Name, workerOf(ctx)), screen: newScreen(call.Model, call.transcript)}
	v.digest = digestOf(v.screen.apply(messages), cmp.Or(call.summary.Model, call.Model))
	if o := call.summary; o.Threshold > 0 && size(v.digest.recent) > o.Threshold {
		if err := v.digest.tryCompact(ctx, o.Keep, o.Threshold); err != nil {
			return nil, err
		}
	}
	err = v.screen.deliver(ctx, v)
	if errors.Is(err, weft.ErrBudget) {
		cut := &cutShort{error: err}
		v.keep(&cut.kept)
		return nil, cut
	}
	if err != nil {
		return nil, err
	}
	v.keep(&v.resp.Message)
	// Instructions are not stored, so the reply notes what its calls took from them.
	listAddresses(&v.resp.Message, provenance.Quoted(v.resp.Message.ToolCalls, call.Instructions))
	return v.resp, nil
}

// keep stores in a reply what is new of the view.
func (v *view) keep(reply *llm.Message) {
	if v.digest.changed {
		annotate(reply, keySummary, v.digest.summary)
		annotate(reply, keySummaryEnd, v.digest.through)
	}
	keepOmissions(reply, v.screen.fresh)
}

func (v *view) shown() []llm.Message { return v.screen.apply(v.digest.messages()) }

// request returns what the model is sent.
func (v *view) request(messages []llm.Message) *llm.Request {
	call := v.call
	req := &llm.Request{Agent: v.agent, Temperature: call.Temperature, MaxTokens: call.MaxTokens, WrapUp: wrapUp}
	req.Messages = append(make([]llm.Message, 0, len(messages)+2), llm.System(call.Instructions))
	for _, m := range messages {
		req.Messages = append(req.Messages, m)
		if resumed(m) {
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

func (v *view) send(ctx context.Context) error {
	req := v.request(v.shown())
	ctx = engine.WithTextCalls(weft.Scope(ctx, "reply"))
	for asked := 1; ; asked++ {
		resp, err := llm.Call(ctx, v.call.Model, req)
		if err != nil {
			return err
		}
		v.resp = usable(resp, v.call)
		if v.resp != nil {
			return nil
		}
		if asked == 2 {
			weft.Forget(ctx)
			return fmt.Errorf("agent: %s gave an empty reply twice; try again, or try another model", resp.Message.Model)
		}
		req.Messages = append(req.Messages, llm.User("Your reply was empty. Answer, or call a tool."))
	}
}

func (v *view) probe(ctx context.Context, messages []llm.Message) error {
	return probe(engine.WithTextCalls(ctx), v.call.Model, v.request(messages))
}

// probe sends a request only to see whether it is accepted.
func probe(ctx context.Context, model llm.Model, req *llm.Request) error {
	req.Agent, req.Quiet, req.MaxTokens, req.WrapUp = "probe", true, probeTokens, ""
	_, err := llm.Call(weft.Scope(ctx, "probe"), model, req)
	return err
}

// shrink summarizes about half of the conversation. If there is nothing older to
// summarize, it cuts the long results to a third.
func (v *view) shrink(ctx context.Context) error {
	d := v.digest
	d.recent = v.screen.apply(d.recent)
	half := size(d.recent) / 2
	err := d.compact(ctx, min(cmp.Or(v.call.summary.Keep, defaultThreshold/4), half/2), half)
	if !errors.Is(err, errCannotShrink) {
		return err
	}
	for _, m := range d.recent {
		if m.Role == llm.RoleTool && len(m.Content) > leastResult {
			v.screen.omit(omission{ID: m.ID, Part: partMiddle, Keep: len(m.Content) / 3})
			err = nil
		}
	}
	return err
}

// leastResult is the size, in bytes, below which a result is not shortened.
const leastResult = 1000

// usable returns a copy of a response for the loop, or nil if it says nothing.
func usable(resp *llm.Response, call *ModelRequest) *llm.Response {
	out := *resp
	out.Limit = cmp.Or(out.Limit, call.Limit)
	if blank(out.Message.Content) && len(out.Message.ToolCalls) == 0 && out.Limit == "" && !out.Truncated {
		return nil
	}
	vetCalls(&out, call.Tools)
	return &out
}

// vetCalls mends the arguments of a reply's calls, and marks those that must not run.
func vetCalls(resp *llm.Response, offered []*tool.Tool) {
	calls := slices.Clone(resp.Message.ToolCalls)
	for i, c := range calls {
		t := findTool(offered, c.Name)
		switch {
		case resp.Truncated && i == len(calls)-1:
			annotate(&resp.Message, keyRefused+c.ID, "the call was cut off at the output limit, so it did not run; make it shorter")
		case t == nil:
			annotate(&resp.Message, keyRefused+c.ID, noSuchTool(c.Name, offered))
		default:
			calls[i].Arguments = schema.MendArguments(t.Schema, c.Arguments)
		}
	}
	resp.Message.ToolCalls = calls
}
