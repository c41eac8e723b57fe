package llm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

func TestARestartedNodeDoesNotPayAgain(t *testing.T) {
	model, _ := overHTTP(t, llmtest.Script(say("one"), say("two")), nil)
	var replies []string
	thread := inNode(func(ctx context.Context) error {
		for range 2 {
			m := expect.Must(llm.Call(ctx, model, hi)).Message
			replies = append(replies, m.Content+" "+m.ID)
		}
		_, err := weft.Interrupt[bool](ctx, "?")
		return err
	})
	opts := &weft.RunOptions{Budget: weft.Budget{Calls: 2, Tokens: 1000}}
	expect.Must(thread.Invoke(t.Context(), weft.Update(), opts))
	expect.Equal(t, expect.Must(thread.Invoke(t.Context(), weft.Resume(true), opts)).Usage.Calls, 2)
	expect.Has(t, replies[1], "two")
	expect.Equal(t, fmt.Sprint(replies[2:]), fmt.Sprint(replies[:2]))
}

func TestABrokenHistoryIsRepairedOnACopy(t *testing.T) {
	a, broken := llm.ToolCall{ID: "a", Name: "f", Arguments: "{}"}, llm.ToolCall{ID: "a", Name: "no such", Arguments: `{"q`}
	result := llm.ToolResult(a, "late")
	result.Artifact, result.Metadata = json.RawMessage(`"private"`), map[string]string{"k": "private"}
	req := &llm.Request{Messages: []llm.Message{
		llm.ToolResult(a, "orphan"), llm.User(" "), llm.User("one"), llm.Assistant("", a), llm.User("two"), result, result, llm.Assistant("", broken),
	}}
	before, model := string(expect.Must(json.Marshal(req))), llmtest.Script(say("ok"))
	expect.Must(llm.Call(t.Context(), model, req))
	var got []string
	for _, m := range model.Requests()[0].Messages {
		got = append(got, fmt.Sprintf("%s %.6s %v%s%v", m.Role, m.Content, m.ToolCalls, m.Artifact, len(m.Metadata)))
	}
	expect.Equal(t, strings.Join(got, "|"), "user one []0|assistant  [{a f {}}]0|tool late []0|user two []0|assistant  [{a_1 no_such {}}]0|tool Error: []0")
	expect.Equal(t, string(expect.Must(json.Marshal(req))), before)
}

func TestReasoningGoesBackOnlyToItsProducer(t *testing.T) {
	first := llmtest.Script(llmtest.Reply{Text: "a", Reasoning: "hmm"}, say("b")).SetInfo(llm.Info{Provider: "one"})
	second := llmtest.Script(say("c")).SetInfo(llm.Info{Provider: "two"})
	reply := expect.Must(llm.Call(t.Context(), first, hi)).Message
	reply.Opaque = json.RawMessage(`"signature"`)
	var stored llm.Message
	expect.Equal(t, json.Unmarshal(expect.Must(json.Marshal(reply)), &stored), nil)
	for model, want := range map[*llmtest.Model]string{first: `hmm"signature"`, second: ""} {
		expect.Must(llm.Call(t.Context(), model, &llm.Request{Messages: []llm.Message{llm.User("hi"), stored, llm.User("and?")}}))
		requests := model.Requests()
		m := requests[len(requests)-1].Messages[1]
		expect.Equal(t, m.Reasoning+string(m.Opaque), want)
	}
}

func TestACallWithoutAModelOrAMessageSaysSo(t *testing.T) {
	for _, model := range []llm.Model{nil, llm.Fallback(llmtest.Script(), nil), llm.WithPolicy(nil, llm.Policy{})} {
		_, err := llm.Call(t.Context(), model, hi)
		expect.Has(t, err, "the model is nil")
	}
	_, err := llm.Call(t.Context(), llmtest.Script(), &llm.Request{Messages: []llm.Message{llm.System("a"), llm.User("")}})
	expect.Has(t, err, "the conversation is empty")
}

func TestWhatIsRetriedAndAfterHowLong(t *testing.T) {
	after := func(d time.Duration) error { return &llm.Error{Kind: llm.ErrRateLimit, RetryAfter: d} }
	for name, c := range map[string]struct {
		failure     error
		tries       int
		least, most time.Duration
	}{
		"an outage":          {llm.ErrUnavailable, 3, 1500 * time.Millisecond, 1875 * time.Millisecond},
		"Retry-After":        {after(7 * time.Second), 3, 14 * time.Second, 14 * time.Second},
		"too long a wait":    {after(time.Hour), 1, 0, 0},
		"a billing error":    {llm.ErrQuota, 1, 0, 0},
		"a wrong key":        {llm.ErrAuth, 1, 0, 0},
		"a refusal":          {llm.ErrRefusal, 1, 0, 0},
		"told not to repeat": {&llm.Error{Kind: llm.ErrUnavailable, Final: true}, 1, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				model, began := llmtest.Script(fail(c.failure), fail(c.failure), fail(c.failure)), time.Now()
				_, err := llm.Call(t.Context(), model, hi)
				expect.Equal(t, errors.Is(err, c.failure), true)
				expect.Equal(t, len(model.Requests()), c.tries)
				if waited := time.Since(began); waited < c.least || waited > c.most {
					t.Errorf("waited %v", waited)
				}
			})
		})
	}
}

func TestStreamedTextIsNeverRepeated(t *testing.T) {
	for _, quiet := range []bool{false, true} {
		driver, _ := overHTTP(t, llmtest.Script(fail(llm.ErrRateLimit), llmtest.Reply{Text: "Half of", BreakOff: true}, say("Whole.")), nil)
		spare := llmtest.Script(say("Spare."))
		var text string
		var resp *llm.Response
		model := llm.Fallback(llm.WithPolicy(driver, llm.Policy{Backoff: 1}), spare)
		r, err := calling(model, &llm.Request{Messages: hi.Messages, Quiet: quiet}, &resp).Invoke(t.Context(), weft.Update(), streamed(&text))
		if quiet {
			expect.Equal(t, text+resp.Message.Content, "Whole.")
			expect.Equal(t, r.Usage.Calls, 2) // the reply that broke off is billed, the 429 is not
		} else {
			expect.Equal(t, text, "Half of")
			expect.Equal(t, errors.Is(err, llm.ErrUnavailable), true)
		}
		expect.Equal(t, len(spare.Requests()), 0)
	}
}

func TestAFallbackListIsWalkedInOrder(t *testing.T) {
	broke := llmtest.Script(fail(llm.ErrQuota), fail(llm.ErrQuota))
	spare := llmtest.Script(say("ok"), fail(llm.ErrAuth)).SetInfo(llm.Info{Name: "spare"})
	model := llm.Fallback(broke, spare)
	expect.Equal(t, expect.Must(llm.Call(t.Context(), model, hi)).Message.Model, "test:spare")
	_, err := llm.Call(t.Context(), model, hi)
	expect.Equal(t, errors.Is(err, llm.ErrQuota) && errors.Is(err, llm.ErrAuth), true)
}

// counting wraps a model, as a user's logger would.
type counting struct {
	llm.Model
	tries *int
}

func (c counting) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	*c.tries++
	return c.Model.Generate(ctx, req, emit)
}

// renamed wraps a model, and keeps nothing of its Info.
type renamed struct{ llm.Model }

func (renamed) Info() llm.Info { return llm.Info{Provider: "mine", Name: "router"} }

func TestAWrappedModelKeepsItsFallbackAndPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := func() llm.Model {
			return llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply { return fail(llm.ErrUnavailable) })
		}
		spare := llmtest.Script(say("ok"), say("ok"), say("ok")).SetInfo(llm.Info{Name: "spare"})
		var inner, outer int
		wrapped := counting{llm.Fallback(llm.WithPolicy(down(), llm.Policy{Attempts: 5}), spare), &inner}
		expect.Equal(t, expect.Must(llm.Call(t.Context(), wrapped, hi)).Message.Model, "test:spare")
		expect.Equal(t, inner, 6)

		nested := counting{llm.Fallback(down(), wrapped), &outer}
		expect.Equal(t, expect.Must(llm.Call(t.Context(), nested, hi)).Message.Model, "test:spare")
		expect.Equal(t, outer, 3+6)

		expect.Equal(t, expect.Must(llm.Call(t.Context(), renamed{llm.Fallback(down(), spare)}, hi)).Message.Content, "ok")
	})
}

func TestAWaitThatOutlastsTheBudgetGoesToTheFallback(t *testing.T) {
	busy := llmtest.Script(fail(&llm.Error{Kind: llm.ErrRateLimit, RetryAfter: 50 * time.Second}))
	var resp *llm.Response
	expect.Must(calling(llm.Fallback(busy, llmtest.Script(say("ok"))), hi, &resp).
		Invoke(t.Context(), weft.Update(), &weft.RunOptions{Budget: weft.Budget{Time: 40 * time.Second}}))
	expect.Equal(t, resp.Message.Content, "ok")
}

func TestARateLimitSpacesTheCallsOfAllWhoShareIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, starts := time.Now(), make(chan time.Duration, 4)
		model := llm.WithPolicy(llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply {
			starts <- time.Since(began)
			return say("ok")
		}), llm.Policy{PerMinute: 30})
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { expect.Must(llm.Call(t.Context(), model, hi)) })
		}
		wg.Wait()
		expect.Equal(t, fmt.Sprint(<-starts, <-starts, <-starts, <-starts), "0s 2s 4s 6s")
	})
}

func TestACancelEndsTheWaitForARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		spare := llmtest.Script()
		_, err := llm.Call(ctx, llm.Fallback(llmtest.Script(fail(llm.ErrUnavailable)), spare), hi)
		expect.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		expect.Equal(t, len(spare.Requests()), 0)
	})
}

func TestTheOutputIsCappedToWhatIsLeft(t *testing.T) {
	for limit, budget := range map[llm.Limit]weft.Budget{llm.LimitTokens: {Tokens: 100}, llm.LimitCost: {Cost: 0.0001}} {
		model, _ := overHTTP(t, llmtest.Script(say(strings.Repeat("word ", 1000))), nil)
		var resp *llm.Response
		var second error
		r := expect.Must(inNode(func(ctx context.Context) (err error) {
			resp, err = llm.Call(ctx, model, hi)
			_, second = llm.Call(ctx, model, hi)
			return err
		}).Invoke(t.Context(), weft.Update(), &weft.RunOptions{Budget: budget}))
		expect.Equal(t, resp.Truncated, true)
		expect.Equal(t, resp.Limit, limit)
		expect.Equal(t, r.Usage.Cost <= 0.0001 && (budget.Tokens == 0 || r.Usage.InputTokens+r.Usage.OutputTokens <= 100), true)
		expect.Equal(t, errors.Is(second, weft.ErrBudget), true)
		expect.Has(t, second, "the limit on "+string(limit))
	}
}

func TestCallsGetIdsOfTheirOwn(t *testing.T) {
	twice := llm.ToolCall{ID: "0", Name: "f", Arguments: "{}"}
	calls := expect.Must(llm.Call(t.Context(), llmtest.Script(llmtest.Reply{ToolCalls: []llm.ToolCall{twice, twice}}), hi)).Message.ToolCalls
	expect.Equal(t, calls[0].ID == "0" && calls[1].ID != "0", true)
}

func TestCallsThatGiveUpWaitingDoNotHoldUpLaterOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, began := llm.WithPolicy(llmtest.Script(say("a"), say("b")), llm.Policy{PerMinute: 1}), time.Now()
		expect.Must(llm.Call(t.Context(), model, hi))
		for range 10 {
			_, err := calling(model, hi, new(*llm.Response)).Invoke(t.Context(), weft.Update(), &weft.RunOptions{Budget: weft.Budget{Time: time.Second}})
			expect.Equal(t, errors.Is(err, weft.ErrBudget), true)
		}
		expect.Must(llm.Call(t.Context(), model, hi))
		expect.Equal(t, time.Since(began).Round(time.Second), time.Minute)
	})
}

func TestALargeBudgetNeverShortensAReply(t *testing.T) {
	long := strings.Repeat("word", 20000) // 20,000 tokens
	for name, c := range map[string]struct {
		info   llm.Info
		budget weft.Budget
	}{
		"no limit is known":      {llm.Info{}, weft.Budget{Tokens: 30000}},
		"the budget is vast":     {llm.Info{}, weft.Budget{Tokens: 1e7}},
		"the budget is in money": {llm.Info{Price: &llm.Price{Input: 1, Output: 1}}, weft.Budget{Cost: 0.1}},
		"the limit is known":     {llm.Info{MaxTokens: 25000}, weft.Budget{Tokens: 30000}},
	} {
		t.Run(name, func(t *testing.T) {
			model := llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
				if req.MaxTokens > 25000 {
					return llmtest.Fail(&llm.Error{Kind: llm.ErrRequest, Status: 400, Message: "max_tokens is out of range"})
				}
				return say(long)
			}).SetInfo(c.info)
			expect.Must(inNode(func(ctx context.Context) error {
				expect.Equal(t, len(expect.Must(llm.Call(ctx, model, hi)).Message.Content), len(long))
				return nil
			}).Invoke(t.Context(), weft.Update(), &weft.RunOptions{Budget: c.budget}))
		})
	}
}
