package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

func summarizing(model llm.Model, opts agent.SummaryOptions) *weft.Thread[agent.State] {
	return threadOf(expect.Must(agent.New(agent.Config{
		Name: "bot", Model: model, Tools: []*tool.Tool{searchTool()}, MaxCalls: -1, Middleware: []agent.Middleware{agent.Summary(&opts)},
	})))
}

// talk returns an input of n messages of about 50 tokens, the last a user's.
func talk(label string, n int) *weft.Command {
	input := weft.Update()
	for i := range n {
		m := llm.User(fmt.Sprintf("%s%d. %s", label, i, filler(40)))
		if (n-i)%2 == 0 {
			m.Role = llm.RoleAssistant
		}
		input.Update(agent.Messages.Append(m))
	}
	return input
}

// small returns a model whose context holds this many tokens.
func small(tokens int, model llm.Model) llm.Model { return cramped{model, tokens} }

type cramped struct {
	llm.Model
	tokens int
}

func (c cramped) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	if len(show(req.Messages))/4 > c.tokens {
		return nil, &llm.Error{Kind: llm.ErrContextOverflow}
	}
	return c.Model.Generate(ctx, req, emit)
}

func TestASummaryShortensTheRequestButNotTheTranscriptOrTheStream(t *testing.T) {
	model, summarizer := always(say("hi")), llmtest.Script(say("SUMMARY"), say("SECOND"))
	thread := summarizing(overHTTP(t, model), agent.SummaryOptions{Threshold: 2000, Model: summarizer})
	var stream string
	r := runWith(t, thread, weft.Update(agent.Messages.Append(llm.System("Rules."))).And(talk("m", 39)), streamed(&stream))
	expect.Equal(t, len(messagesOf(r)), 41)
	expect.Equal(t, stream, "bot:hi|")
	expect.Equal(t, r.Usage.Calls, 2)
	expect.Has(t, sent(model, 0), "system: Rules.", "SUMMARY", "m38.", "!m20.")

	expect.Equal(t, run(t, thread, agent.Say("more")).Usage.Calls, 1)
	expect.Has(t, sent(model, 1), "SUMMARY", "!m20.")
	run(t, thread, talk("n", 30))
	expect.Has(t, sent(summarizer, 1), "SUMMARY", "m38.", "!m20.")
	expect.Has(t, sent(model, 2), "SECOND", "!SUMMARY")
}

func TestAFailedSummaryLosesNothing(t *testing.T) {
	model := always(say("hi"))
	summarizer := llmtest.Script(say("FIRST"), llmtest.Fail(llm.ErrRateLimit))
	thread := summarizing(model, agent.SummaryOptions{Threshold: 1400, Model: llm.WithPolicy(summarizer, llm.Policy{Attempts: 1})})
	before := show(messagesOf(run(t, thread, talk("m", 30))))
	after := messagesOf(run(t, thread, talk("n", 30)))
	expect.Equal(t, len(summarizer.Requests()), 2)
	expect.Equal(t, len(after), 62)
	expect.Has(t, show(after), before)
	expect.Has(t, sent(model, 1), "FIRST", "m29.", "n0.", "n29.", "!rate limited")
}

func TestTheCutNeverPartsACallFromItsResults(t *testing.T) {
	c1, c2 := llm.ToolCall{ID: "c1", Name: "search", Arguments: "{}"}, llm.ToolCall{ID: "c2", Name: "search", Arguments: "{}"}
	history := []llm.Message{
		llm.User("old"), llm.Assistant("older"), llm.User("ask"), llm.Assistant("", c1, c2),
		llm.ToolResult(c1, "R1"+filler(1250)), llm.ToolResult(c2, "R2"+filler(50)), llm.Assistant("answer"), llm.User("next"),
	}
	outcomes := map[bool]bool{}
	for keep := 1; keep < 1800; keep += 10 {
		model := always(say("hi"))
		run(t, summarizing(model, agent.SummaryOptions{Threshold: 1000, Keep: keep, Model: always(say("S"))}), weft.Update(agent.Messages.Append(history...)))
		text := sent(model, 0)
		kept := strings.Contains(text, "<search")
		outcomes[kept] = true
		if strings.Contains(text, "R1") != kept || strings.Contains(text, "R2") != kept {
			t.Fatalf("keeping %d tokens sent:\n%s", keep, text)
		}
	}
	expect.Equal(t, len(outcomes), 2)
}

func TestOneLongTurnIsSummarizedWithItsRequest(t *testing.T) {
	n, summarizer := 0, always(say("S"))
	model := llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply {
		n++
		if n > 40 {
			return say("done")
		}
		return call("search", fmt.Sprintf(`{"q":"%d"}`, n))
	})
	expect.Equal(t, len(messagesOf(run(t, summarizing(model, agent.SummaryOptions{Threshold: 400, Model: summarizer}), agent.Say("find the tea")))), 82)
	expect.Has(t, sent(summarizer, 0), "find the tea")
	expect.Has(t, sent(model, -1), "user: find the tea", "got 40", "!got 1\n")
}

func TestAnOverflowCompactsAndTriesAgain(t *testing.T) {
	for name, messages := range map[string]int{"a little too long": 30, "too long for the summarizer too": 200} {
		t.Run(name, func(t *testing.T) {
			model := always(say("hi"))
			r := run(t, summarizing(overHTTP(t, small(1000, model)), agent.SummaryOptions{}), talk("m", messages))
			expect.Equal(t, len(messagesOf(r)), messages+1)
			expect.Has(t, sent(model, -1), "A summary", fmt.Sprintf("m%d.", messages-1))
		})
	}
}

func TestAnOverflowByOneResultShortensItWithoutASummary(t *testing.T) {
	model := llmtest.Script(say("ok"))
	c := llm.ToolCall{ID: "c", Name: "search", Arguments: "{}"}
	run(t, summarizing(small(1000, model), agent.SummaryOptions{}), weft.Update(agent.Messages.Append(llm.User("hi"), llm.Assistant("", c), llm.ToolResult(c, filler(5000)))))
	expect.Has(t, sent(model, 0), "user: hi", "[…]")
}

func TestAnOverflowThatNothingMendsIsAnError(t *testing.T) {
	_, err := summarizing(small(100, always(say("hi"))), agent.SummaryOptions{}).Invoke(t.Context(), agent.Say(filler(500)), nil)
	expect.Equal(t, errors.Is(err, llm.ErrContextOverflow), true)
}

func TestASummaryLeavesTheLastCallOfABudgetToTheAnswer(t *testing.T) {
	r := runWith(t, summarizing(llmtest.Script(say("the answer")), agent.SummaryOptions{Threshold: 500}), talk("m", 30), weft.RunOptions{Budget: weft.Budget{Calls: 1}})
	expect.Has(t, answerOf(t, r).Content, "the answer")
}

func TestFactsAreKeptPerOwnerAcrossThreads(t *testing.T) {
	db := new(store.Memory)
	use := func(db store.Store, key weft.Key, reply llmtest.Reply) (string, error) {
		r, err := loopOf(llmtest.Script(reply, say("ok")), agent.Remember(), agent.Recall()).Thread(db, key).Invoke(t.Context(), agent.Say("hi"), nil)
		if err != nil {
			return "", err
		}
		return messagesOf(r)[2].Content, nil
	}
	expect.Equal(t, expect.Must(use(db, key, call("remember", `{"fact":"用户住在成都"}`).Call("remember", `{"fact":"用户住在成都"}`))), "Remembered.")
	expect.Equal(t, strings.Count(expect.Must(use(db, weft.Key{Owner: "alice", ID: "2"}, call("recall", `{"query":"成都"}`))), "用户住在成都"), 1)
	expect.Has(t, expect.Must(use(db, weft.Key{Owner: "alice", ID: "3"}, call("recall", `{"query":"home"}`))), "The newest are", "成都")
	expect.Has(t, expect.Must(use(db, weft.Key{Owner: "bob", ID: "t"}, call("recall", `{}`))), "Nothing is remembered")
	_, err := use(noItems{db}, weft.Key{ID: "4"}, call("recall", `{}`))
	expect.Equal(t, errors.Is(err, errDisk), true)
}

type noItems struct{ store.Store }

func (noItems) SearchItems(context.Context, string, store.ItemQuery) ([]store.Item, error) {
	return nil, errDisk
}
