package agent_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/tool"
)

func wrapped(model llm.Model, middleware ...agent.Middleware) *weft.Thread[agent.State] {
	return threadOf(expect.Must(agent.New(agent.Config{Model: model, Tools: []*tool.Tool{searchTool()}, Middleware: middleware})))
}

func TestMiddlewareNestsWithTheFirstOutermost(t *testing.T) {
	var order []string
	noting := func(name string) agent.Middleware {
		hook := func(when string) agent.TurnHook {
			return func(context.Context, []llm.Message) (*weft.Command, error) {
				order = append(order, when+name)
				return nil, nil
			}
		}
		return agent.Middleware{
			BeforeTurn: hook("before"), AfterTurn: hook("after"),
			Model: func(ctx context.Context, call *agent.ModelRequest, next agent.ModelHandler) (*llm.Response, error) {
				order = append(order, "model"+name)
				return next(ctx, call)
			},
			Tool: func(ctx context.Context, call *agent.ToolRequest, next agent.ToolHandler) (tool.Result, error) {
				order = append(order, "tool"+name)
				return next(ctx, call)
			},
		}
	}
	run(t, wrapped(searcher(1, "ok"), noting("A"), noting("B")), agent.Say("hi"))
	expect.Equal(t, strings.Join(order, " "), "beforeA beforeB modelA modelB toolA toolB modelA modelB afterB afterA")
}

func TestMiddlewareChangesWhatIsSentAndNotWhatIsStored(t *testing.T) {
	other := llmtest.Script(call("search", `{}`), say("ok"))
	mask := agent.Middleware{Model: func(ctx context.Context, call *agent.ModelRequest, next agent.ModelHandler) (*llm.Response, error) {
		call.Messages[0].Content, call.Model, call.Tools, call.Temperature = "my number is ***", other, nil, new(0.0)
		call.Update = weft.Update(agent.Messages.Append(llm.System("masked")))
		return next(ctx, call)
	}}
	r := run(t, wrapped(llmtest.Script(), mask), agent.Say("my number is 123"))
	expect.Equal(t, answerOf(t, r).Content, "ok")
	expect.Has(t, show(messagesOf(r)), "123", "masked", `there is no tool "search"`)
	expect.Has(t, sent(other, 1), "***", "!123")
	expect.Equal(t, *other.Requests()[0].Temperature, 0)
}

func TestMiddlewareCanAnswerInsteadOfTheModel(t *testing.T) {
	for _, m := range []agent.Middleware{
		{Model: func(context.Context, *agent.ModelRequest, agent.ModelHandler) (*llm.Response, error) {
			return &llm.Response{Message: llm.Assistant("No.")}, nil
		}},
		{BeforeTurn: func(context.Context, []llm.Message) (*weft.Command, error) {
			return weft.Update(agent.Messages.Append(llm.Assistant("No."))).Goto(weft.End), nil
		}},
	} {
		expect.Equal(t, answerOf(t, run(t, wrapped(llmtest.Script(), m), agent.Say("hi"))).Content, "No.")
	}
}

func TestAHookCanSendTheLoopBack(t *testing.T) {
	insist := agent.Middleware{AfterTurn: func(_ context.Context, messages []llm.Message) (*weft.Command, error) {
		if answer, _ := agent.Reply(messages); answer.Content == "meh" {
			return agent.Say("Do better.").Goto(agent.ModelNode), nil
		}
		return nil, nil
	}}
	expect.Equal(t, answerOf(t, run(t, wrapped(llmtest.Script(say("meh"), say("good")), insist), agent.Say("hi"))).Content, "good")
}

func TestATypedAnswerIsWholeOrNil(t *testing.T) {
	type verdict struct {
		Stars int `json:"stars"`
	}
	type state struct {
		Messages []llm.Message `json:"messages"`
		Verdict  *verdict      `json:"verdict"`
	}
	messages := llm.Messages(func(s *state) *[]llm.Message { return &s.Messages })
	field := weft.Value(func(s *state) **verdict { return &s.Verdict })
	model := llmtest.Script(say("Four stars."), say(`{"stars":"four"}`), say(`{"stars":4}`), say("Five."), say("Six."), say("a"), say("b"), say("c"))
	g := weft.New(messages, field)
	expect.Equal(t, agent.Build(g, messages, agent.Config{Model: model, Middleware: []agent.Middleware{agent.TypedReply(model, field.Set, nil)}}), nil)
	thread := threadOf(expect.Must(g.Compile()))
	expect.Equal(t, *run(t, thread, agent.Say("rate")).Values().Verdict, verdict{4})

	r := runWith(t, thread, agent.Say("again"), weft.RunOptions{Budget: weft.Budget{Calls: 1}})
	expect.Equal(t, r.Values().Verdict, nil)
	expect.Equal(t, answerOf(t, r).Limit, llm.LimitCalls)
	expect.Equal(t, len(r.Values().Messages), 4)

	_, err := thread.Invoke(t.Context(), agent.Say("again"), nil)
	expect.Equal(t, errors.Is(err, llm.ErrExtract), true)
}
