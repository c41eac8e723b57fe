package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

func TestAThreadRemembersItsTurnsAndNoOtherDoes(t *testing.T) {
	model := llmtest.Script(call("search", `{"q":"新闻"}`), say("有新闻。"), say("2"), say("3"), say("4"))
	db := new(store.Memory)
	ask := func(key weft.Key, text string) *weft.Result[agent.State] {
		app := expect.Must(agent.New(agent.Config{Name: "bot", Model: overHTTP(t, model), Tools: []*tool.Tool{searchTool()}, Instructions: "Be brief."}))
		return run(t, app.Thread(db, key), agent.Say(text))
	}
	const turn = "user: 有什么新闻？\nassistant: <search{\"q\":\"新闻\"}>\ntool: search got 新闻\nassistant: 有新闻。"
	first := ask(key, "有什么新闻？")
	expect.Equal(t, show(messagesOf(first)), turn)
	expect.Equal(t, answerOf(t, first).Name, "bot")
	expect.Equal(t, first.Usage.Calls, 2)

	ask(key, "and?")
	expect.Equal(t, sent(model, -1), "system: Be brief.\n"+turn+"\nuser: and?")
	for _, other := range []weft.Key{{Owner: "bob", ID: "t"}, {Owner: "alice", ID: "u"}} {
		ask(other, "hi")
		expect.Equal(t, sent(model, -1), "system: Be brief.\nuser: hi")
	}
}

func TestTextBeforeACallIsDeliveredAtOnceAndTheToolRuns(t *testing.T) {
	search, runs := echo("search")
	seen := make(chan struct{})
	model := llmtest.Script(llmtest.Reply{Chunks: []string{"let me look"}, Wait: seen}.Call("search", `{}`), say("done"))
	runWith(t, threadOf(loopOf(overHTTP(t, model), search)), agent.Say("hi"), weft.RunOptions{Observe: func(e weft.Event[weft.Map]) {
		if chunk, _ := e.Data.(llm.Chunk); chunk.Text == "let me look" {
			close(seen) // the reply cannot end before this
		}
	}})
	expect.Equal(t, runs.Load(), 1)
}

func TestAFailedCallGoesBackToTheModel(t *testing.T) {
	for name, c := range map[string]struct {
		reply llmtest.Reply
		want  string
	}{
		"unterminated arguments": {call("search", `{"q": "x`), "not a complete JSON object"},
		"wrong type":             {call("search", `{"q": [1, 2]}`), "do not fit"},
		"unknown tool":           {call("搜索 it", `{}`), "the tools are search, fails, panics"},
		"error":                  {call("fails", `{}`), "no luck"},
		"panic":                  {call("panics", ``), "boom"},
	} {
		t.Run(name, func(t *testing.T) {
			search, runs := echo("search")
			fails := tool.New("fails", "", func(context.Context, query) (string, error) { return "", errors.New("no luck") })
			panics := tool.New("panics", "", func(context.Context, query) (string, error) { panic("boom") })
			model := llmtest.Script(c.reply, say("sorry"))
			r := run(t, threadOf(loopOf(overHTTP(t, model), search, fails, panics)), agent.Say("hi"))
			expect.Equal(t, answerOf(t, r).Content, "sorry")
			expect.Equal(t, messagesOf(r)[2].IsError, true)
			expect.Equal(t, runs.Load(), 0)
			expect.Has(t, sent(model, 1), c.want)
		})
	}
}

func TestNoToolRunsOnArgumentsThatWereCutOff(t *testing.T) {
	search, runs := echo("search")
	// The limit falls right after the second name, and no arguments are valid.
	model := llmtest.Script(call("search", `{  }`).Call("search", `{"q":"long"}`), say("ok")).SetInfo(llm.Info{MaxTokens: 4})
	run(t, threadOf(loopOf(model, search)), agent.Say("hi"))
	expect.Equal(t, runs.Load(), 1)
	expect.Has(t, sent(model, 1), "cut off at the output limit")
}

func TestCallsRunInParallelAndKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		meet := meeting(3)
		wait := tool.New("wait", "", func(ctx context.Context, a query) (string, error) { meet(ctx); return a.Q, ctx.Err() })
		model := llmtest.Script(call("wait", `{"q":"a"}`).Call("wait", `{"q":"b"}`).Call("wait", `{"q":"c"}`), say("ok"))
		run(t, threadOf(loopOf(model, wait)), agent.Say("hi"))
		expect.Has(t, sent(model, 1), "tool: a\ntool: b\ntool: c")
	})
}

func TestACancelledCallHasAnErrorResultInTheNextTurn(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	slow := tool.New("slow", "", func(ctx context.Context, _ query) (string, error) { cancel(); return "", ctx.Err() })
	model := llmtest.Script(call("slow", `{}`), say("hello"))
	thread := threadOf(loopOf(overHTTP(t, model), slow))
	if _, err := thread.Invoke(ctx, agent.Say("go"), nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	run(t, thread, agent.Say("hi"))
	expect.Has(t, sent(model, 1), "<slow{}>\ntool: Error: this call was stopped", "\nuser: hi")
}

func TestAFinishedCallOutlivesACancelledSibling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	slow := tool.New("slow", "", func(ctx context.Context, _ query) (string, error) { <-ctx.Done(); return "", ctx.Err() })
	model := llmtest.Script(call("slow", `{}`).Call("search", `{"q":"x"}`), say("hello"))
	thread := threadOf(loopOf(model, slow, searchTool()))
	_, err := thread.Invoke(ctx, agent.Say("go"), &weft.RunOptions{Observe: func(e weft.Event[weft.Map]) {
		if e.Kind == weft.EventUpdate && e.Node == agent.ToolsNode {
			cancel()
		}
	}})
	expect.Equal(t, errors.Is(err, context.Canceled), true)
	run(t, thread, agent.Say("hi"))
	expect.Has(t, sent(model, 1), "outcome is unknown.\ntool: search got x\nuser: hi")
}

func TestInvalidUnicodeFromAToolIsSavedAndTheNextTurnWorks(t *testing.T) {
	odd := tool.New("odd", "", func(_ context.Context, a query) (tool.Result, error) {
		return tool.Result{Content: a.Q + "\xff", Artifact: "\xff"}, nil
	})
	model := llmtest.Script(call("odd", `{"q":"\ud83d"}`), say("ok"), say("again"))
	db := new(store.Memory)
	run(t, loopOf(overHTTP(t, model), odd).Thread(db, key), agent.Say("one"))
	run(t, loopOf(overHTTP(t, model), odd).Thread(db, key), agent.Say("two"))
	expect.Has(t, sent(model, 2), "tool: \ufffd\ufffd\n")
}

type shop struct {
	Chat []llm.Message `json:"chat"`
	Cart []string      `json:"cart"`
}

var (
	chat = llm.Messages(func(s *shop) *[]llm.Message { return &s.Chat })
	cart = weft.List(func(s *shop) *[]string { return &s.Cart })
)

func TestToolsAndInstructionsUseTheUsersOwnState(t *testing.T) {
	add := tool.New("add", "", func(ctx context.Context, a query) (tool.Result, error) {
		s, err := weft.StateOf[shop](ctx)
		return tool.Result{
			Content:  fmt.Sprintf("%s had %v", weft.Owner(ctx), s.Cart),
			Artifact: map[string]string{"sku": "secret-1"}, Update: weft.Update(cart.Append(a.Q)),
		}, err
	})
	model := llmtest.Script(call("add", `{"q":"tea"}`), say("ok"))
	g := weft.New(chat, cart)
	expect.Equal(t, agent.Build(g, chat, agent.Config{Model: model, Tools: []*tool.Tool{add}, Instructions: "Sell.",
		InstructionsFunc: func(ctx context.Context) (string, error) {
			s, err := weft.StateOf[shop](ctx)
			return fmt.Sprint("Cart: ", s.Cart), err
		}}), nil)
	s := run(t, threadOf(expect.Must(g.Compile())), weft.Update(chat.Append(llm.User("hi")), cart.Append("cup"))).Values()
	expect.Equal(t, fmt.Sprint(s.Cart), "[cup tea]")
	expect.Equal(t, string(s.Chat[2].Artifact), `{"sku":"secret-1"}`)
	expect.Has(t, sent(model, 1), "system: Sell.\n\nCart: [cup tea]", "tool: alice had [cup]")
	expect.Equal(t, len(model.Requests()[1].Messages[3].Artifact), 0)
}

func TestAToolCanEndTheTurn(t *testing.T) {
	bye := tool.New("bye", "", func(context.Context, query) (tool.Result, error) {
		return tool.Result{Content: "Goodbye.", EndTurn: true}, nil
	})
	thread := threadOf(loopOf(llmtest.Script(call("bye", `{}`).Call("search", `{}`), say("Back?")), bye, searchTool()))
	expect.Equal(t, answerOf(t, run(t, thread, agent.Say("bye"))).Content, "Goodbye.")
	expect.Equal(t, answerOf(t, run(t, thread, agent.Say("hi"))).Content, "Back?")
}

func TestParallelToolsThatInterruptGetTheirOwnAnswers(t *testing.T) {
	ask := tool.New("ask", "", func(ctx context.Context, a query) (string, error) {
		answer, err := weft.Interrupt[string](ctx, a.Q)
		return a.Q + "=" + answer, err
	})
	for range 100 {
		model := llmtest.Script(call("ask", `{"q":"a"}`).Call("ask", `{"q":"b"}`).Call("ask", `{"q":"c"}`), say("ok"))
		db := new(store.Memory)
		open := run(t, loopOf(model, ask).Thread(db, key), agent.Say("hi")).Interrupts
		restarted := loopOf(model, ask).Thread(db, key)
		expect.Equal(t, fmt.Sprint(run(t, restarted, nil).Interrupts), fmt.Sprint(open))
		var answers *weft.Command
		for _, i := range open {
			answers = answers.Answer(i.ID, strings.ToUpper(strings.Trim(string(i.Value), `"`)))
		}
		run(t, restarted, answers)
		expect.Has(t, sent(model, 1), "tool: a=A\ntool: b=B\ntool: c=C")
	}
}

func TestAnEmptyReplyIsAskedAgainAndThenIsAnErrorThatAResumeMends(t *testing.T) {
	thread := threadOf(loopOf(llmtest.Script(say(""), say(" "), say(""), say("here"))))
	_, err := thread.Invoke(t.Context(), agent.Say("hi"), nil)
	expect.Has(t, err, "empty reply twice")
	expect.Equal(t, answerOf(t, run(t, thread, nil)).Content, "here")
}

func TestTheLoopEndsCleanlyAtItsLimits(t *testing.T) {
	for name, c := range map[string]struct {
		cfg    agent.Config
		model  *llmtest.Model
		budget weft.Budget
		limit  llm.Limit
		calls  int64
		want   string
	}{
		"25 calls by default":     {model: searcher(99, "best"), limit: llm.LimitCalls, calls: 25, want: "best\n\n(Stopped early: the limit on model calls"},
		"MaxCalls":                {cfg: agent.Config{MaxCalls: 2}, model: searcher(99, "best"), limit: llm.LimitCalls, calls: 2, want: "best"},
		"no cap":                  {cfg: agent.Config{MaxCalls: -1}, model: searcher(30, "all"), calls: 31, want: "all"},
		"a budget of three calls": {model: searcher(99, "best"), budget: weft.Budget{Calls: 3}, limit: llm.LimitCalls, calls: 3, want: "best"},
		"a budget lifts the cap":  {model: searcher(30, "all"), budget: weft.Budget{Calls: 50}, calls: 31, want: "all"},
		"the agent's own budget":  {cfg: agent.Config{Budget: weft.Budget{Calls: 2}}, model: searcher(99, "best"), limit: llm.LimitCalls, calls: 2, want: "best"},
		"no room at all":          {model: searcher(99, "best"), budget: weft.Budget{Tokens: 5}, limit: llm.LimitTokens, want: "no answer yet"},
		"a cut reply":             {model: always(say(filler(50))).SetInfo(llm.Info{MaxTokens: 5}), limit: llm.LimitOutput, calls: 1, want: "output limit"},
		"a repeat by a model that will not stop": {
			model: always(say("Let me look.").Call("search", `{"q":"x"}`)), limit: llm.LimitRepeat, calls: 4, want: "search got x",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.cfg.Model, c.cfg.Tools = c.model, []*tool.Tool{searchTool()}
			thread := threadOf(expect.Must(agent.New(c.cfg)))
			r := runWith(t, thread, agent.Say("hi"), weft.RunOptions{Budget: c.budget})
			expect.Equal(t, answerOf(t, r).Limit, c.limit)
			expect.Has(t, answerOf(t, r).Content, c.want)
			expect.Equal(t, r.Usage.Calls, c.calls)
			expect.Equal(t, int64(len(c.model.Requests())), c.calls)
		})
	}
}

func TestEachTurnHasItsOwnBudgetAndItsNoteInItsLanguage(t *testing.T) {
	thread := threadOf(loopOf(overHTTP(t, searcher(99, "best")), searchTool()))
	for text, note := range map[string]string{"hello": "(Stopped early", "OpenAI 最近有什么新闻？": "（提前结束"} {
		r := runWith(t, thread, agent.Say(text), weft.RunOptions{Budget: weft.Budget{Calls: 2}})
		expect.Has(t, answerOf(t, r).Content, "best\n\n"+note)
		expect.Equal(t, r.Usage.Calls, 2)
	}
}

func TestEveryMistakeInAnAgentIsReportedAtOnce(t *testing.T) {
	_, err := agent.New(agent.Config{
		Name: "bot", Tools: []*tool.Tool{searchTool(), searchTool(), nil, {Name: "a b"}},
		Middleware: []agent.Middleware{agent.Approval(agent.Rule{Tool: "find", Confirm: true}, agent.Rule{Tool: "search"})},
	})
	expect.Has(t, err, "agent bot", "no Model", "two of its tools are named search", "a tool is nil", `"a b" cannot name`, `rule is for "find"`, "set Confirm or Review")
}
