package agent_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

// meter is the provider's own count of what a model was paid.
type meter struct {
	llm.Model
	// dense makes the input cost 9% more than Weft estimates.
	dense bool

	mu    sync.Mutex
	spent store.Usage
	// flying is the input of the calls in flight, and peak its highest value.
	flying, peak int
}

func (m *meter) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	resp, err := m.Model.Generate(ctx, req, emit)
	if err != nil {
		return resp, err
	}
	if m.dense {
		resp.Usage.InputTokens = llm.EstimateTokens(req) * 109 / 100
	}
	u := resp.Usage
	m.mu.Lock()
	m.flying += u.InputTokens
	m.peak = max(m.peak, m.flying)
	m.mu.Unlock()
	time.Sleep(time.Second) // on synctest's clock, so that all calls that may overlap do
	m.mu.Lock()
	defer m.mu.Unlock()
	m.flying -= u.InputTokens
	m.spent = m.spent.Plus(store.Usage{Calls: 1, InputTokens: int64(u.InputTokens), OutputTokens: int64(u.OutputTokens), Cost: m.Info().Price.Cost(u)})
	return resp, nil
}

// fanOut returns a graph that runs n copies of app in parallel, and keeps their answers.
func fanOut(app *weft.App[agent.State], n int) *weft.App[agent.State] {
	g := weft.New(agent.Messages)
	task := weft.AddReceiver(g, "task", func(ctx context.Context, _ int) (*weft.Command, error) {
		r, err := app.Invoke(ctx, agent.Say(filler(200)), nil)
		if err != nil {
			return nil, err
		}
		answer, _ := agent.Reply(r.Values().Messages)
		return weft.Update(agent.Messages.Append(answer)), nil
	})
	g.Route(weft.Start, func(context.Context, agent.State) (*weft.Command, error) { return task.Send(make([]int, n)...), nil }, "task")
	return expect.Must(g.Compile())
}

func TestSpendingStaysWithinTheBudget(t *testing.T) {
	price := &llm.Price{Input: 2, Output: 8}
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		tasks, resumes, dense := 1+7*int(seed&1), seed&2 != 0, seed&4 != 0
		var budget weft.Budget
		var limit llm.Limit
		switch seed % 3 {
		case 0:
			budget.Calls, limit = 1+random.Int64N(30), llm.LimitCalls
		case 1:
			budget.Tokens, limit = 300+random.Int64N(60000), llm.LimitTokens
		case 2:
			budget.Cost, limit = 0.001+random.Float64()/5, llm.LimitCost
		}
		t.Run(fmt.Sprintf("%d tasks, %s, resumes %v", tasks, limit, resumes), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				reply := say(filler(random.IntN(600))).Call("search", `{}`)
				model := &meter{Model: always(reply).SetInfo(llm.Info{Price: price}), dense: dense}
				search := tool.New("search", "", func(ctx context.Context, _ query) (string, error) {
					if resumes {
						return weft.Interrupt[string](ctx, "?")
					}
					return "found", nil
				})
				db, input := new(store.Memory), weft.Update()
				var r *weft.Result[agent.State]
				for input != nil { // each run stands for a new process
					app := fanOut(expect.Must(agent.New(agent.Config{Model: model, Tools: []*tool.Tool{search}, MaxRepeats: -1, MaxCalls: -1})), tasks)
					r, input = expect.Must(app.Thread(db, key).Invoke(t.Context(), input, &weft.RunOptions{Budget: budget})), nil
					for _, i := range r.Interrupts {
						input = input.Answer(i.ID, "found")
					}
				}
				expect.Equal(t, len(messagesOf(r)), tasks)
				for _, answer := range messagesOf(r) {
					expect.Equal(t, answer.Limit, limit)
				}
				spent, slack := model.spent, int64(0)
				if dense {
					slack = int64(model.peak / 10)
				}
				expect.Equal(t, r.Usage.InputTokens+r.Usage.OutputTokens, spent.InputTokens+spent.OutputTokens)
				if budget.Calls > 0 && spent.Calls != budget.Calls ||
					budget.Tokens > 0 && spent.InputTokens+spent.OutputTokens > budget.Tokens+slack ||
					budget.Cost > 0 && spent.Cost > budget.Cost+float64(slack)*price.Input/1e6 {
					t.Errorf("seed %d spent %+v of %+v", seed, spent, budget)
				}
				if spent.InputTokens+spent.OutputTokens < budget.Tokens/2 || spent.Cost < budget.Cost/2 {
					t.Errorf("seed %d gave up early, at %+v of %+v", seed, spent, budget)
				}
			})
		})
	}
}

func TestATimeBudgetEndsTheTurnWithWhatThereIs(t *testing.T) {
	for name, second := range map[string]llmtest.Reply{
		"in a reply":        say("So"),
		"in a tool":         call("hang", `{}`),
		"before a late try": llmtest.Fail(&llm.Error{Kind: llm.ErrRateLimit, RetryAfter: 50 * time.Second}),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if second.Text != "" {
					second.Wait = make(chan struct{}) // it stalls for good
				}
				hang := tool.New("hang", "", func(ctx context.Context, _ query) (string, error) { <-ctx.Done(); return "", ctx.Err() })
				thread, began := threadOf(loopOf(llmtest.Script(call("search", `{"q":"x"}`), second), searchTool(), hang)), time.Now()
				answer := answerOf(t, runWith(t, thread, agent.Say("hi"), weft.RunOptions{Budget: weft.Budget{Time: 30 * time.Second}}))
				expect.Equal(t, answer.Limit, llm.LimitTime)
				expect.Has(t, answer.Content, "search got x")
				expect.Equal(t, time.Since(began) <= 30*time.Second, true)
			})
		})
	}
}

func TestADollarBudgetOnAnUnknownPriceIsRefusedBeforeAnyCall(t *testing.T) {
	priced, unpriced := always(say("hi")), always(say("hi")).SetInfo(llm.Info{Name: "mystery"})
	for _, model := range []llm.Model{unpriced, llm.Fallback(priced, unpriced)} {
		_, err := loopOf(model).Invoke(t.Context(), agent.Say("hi"), &weft.RunOptions{Budget: weft.Budget{Cost: 1}})
		expect.Equal(t, errors.Is(err, llm.ErrUnpriced), true)
		expect.Has(t, err, "test:mystery", "set its price")
	}
	expect.Equal(t, len(priced.Requests())+len(unpriced.Requests()), 0)
	expect.Equal(t, run(t, threadOf(loopOf(unpriced)), agent.Say("hi")).Usage.Unpriced, 1)
}

func TestABudgetCoversTheAgentsInsideTools(t *testing.T) {
	inner := searcher(99, "inner best")
	outer := llmtest.Script(call("helper", `{"task":"dig"}`))
	r := runWith(t, threadOf(loopOf(outer, expect.Must(workerOf("helper", inner, searchTool()).Tool()))), agent.Say("hi"), weft.RunOptions{Budget: weft.Budget{Calls: 4}})
	expect.Equal(t, len(inner.Requests()), 3)
	expect.Equal(t, answerOf(t, r).Limit, llm.LimitCalls)
	expect.Has(t, answerOf(t, r).Content, "inner best")
}

func TestASmallBudgetAllowsToolsAndLeavesTheModelTheLastWord(t *testing.T) {
	search := tool.New("search", "", func(context.Context, query) (string, error) { return filler(60), nil })
	for _, asked := range []int{100, 400} {
		for tokens := int64(3*asked + 650); tokens < 9000; tokens += 350 {
			thread := threadOf(loopOf(searcher(99, filler(50)+"done"), search))
			r := runWith(t, thread, agent.Say(filler(asked)), weft.RunOptions{Budget: weft.Budget{Tokens: tokens}})
			expect.Has(t, answerOf(t, r).Content, "done")
			if spent := r.Usage.InputTokens + r.Usage.OutputTokens; r.Usage.Calls < 2 || spent < tokens*2/5 || spent > tokens {
				t.Errorf("a request of %d tokens got %d calls, which spent %d of %d", asked, r.Usage.Calls, spent, tokens)
			}
		}
	}
}

// BenchmarkTurn measures a turn through the tool loop, late in a long thread.
func BenchmarkTurn(b *testing.B) {
	for _, turns := range []int{10, 1000} {
		b.Run(fmt.Sprint("after=", turns), func(b *testing.B) {
			app := loopOf(instant{}, searchTool())
			var history []llm.Message
			for n := range turns {
				history = append(history, llm.User(fmt.Sprint(n, filler(50))), llm.Assistant(fmt.Sprint(n, filler(150))))
			}
			var thread *weft.Thread[agent.State]
			for n := 0; b.Loop(); n++ {
				if n%10 == 0 { // so that the thread stays about that long
					b.StopTimer()
					thread = threadOf(app)
					expect.Must(thread.Invoke(b.Context(), weft.Update(agent.Messages.Append(history...)), nil))
					b.StartTimer()
				}
				expect.Must(thread.Invoke(b.Context(), agent.Say("and?"), nil))
			}
		})
	}
}

// instant is a model that takes no time, and keeps no requests.
type instant struct{}

func (instant) Info() llm.Info { return llm.Info{Provider: "test", Name: "instant"} }

func (instant) Generate(context.Context, *llm.Request, func(llm.Delta)) (*llm.Response, error) {
	return &llm.Response{Message: llm.Assistant("ok"), Usage: llm.Usage{InputTokens: 1, OutputTokens: 1}}, nil
}
