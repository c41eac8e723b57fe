package agent_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/llm/openai"
	"github.com/weft/weft/tool"
)

// dice makes up conversations, replies and mishaps.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
}

func (d *dice) roll(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(n)
}

func pick[T any](d *dice, from ...T) T { return from[d.roll(len(from))] }

func (d *dice) text() string { return pick(d, "", " ", "hi", "你好", filler(60), filler(300)) }

func (d *dice) calls() (calls []llm.ToolCall) {
	for range d.roll(4) {
		calls = append(calls, llm.ToolCall{
			ID: pick(d, "", "c1", "c2", "c1_1"), Name: pick(d, "search", "search", "pay", "pay", "no such"),
			Arguments: pick(d, `{}`, `{"q":"x"}`, `{"q":"y"}`, ``, `{"q`, `[1]`),
		})
	}
	return calls
}

func (d *dice) history() (messages []llm.Message) {
	for range d.roll(10) {
		messages = append(messages, pick(d, llm.User(d.text()), llm.System(d.text()), llm.Assistant(d.text(), d.calls()...),
			llm.ToolResult(llm.ToolCall{ID: pick(d, "", "c1", "c2")}, d.text())))
	}
	return messages
}

func TestTheStrictProviderAcceptsTheRequestAfterAnyHistoryCutCancelOrRejection(t *testing.T) {
	summaries, cancels, decisions := 0, 0, 0
	for seed := range uint64(80) {
		d := &dice{random: rand.New(rand.NewPCG(seed, 1))}
		script := llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
			if len(req.Tools) == 0 {
				return pick(d, say("summary"), say("summary"), say(""), llmtest.Fail(llm.ErrQuota))
			}
			return pick(d, say("ok"), llmtest.Reply{Text: d.text(), ToolCalls: d.calls()}, llmtest.Reply{ToolCalls: d.calls()}, llmtest.Fail(llm.ErrContextOverflow))
		})
		// A driver may mend a request, so half of the seeds go without one.
		var model llm.Model = script
		server := llmtest.NewServer(script, nil)
		if seed%2 == 0 {
			model = expect.Must(openai.New(pick(d, "gpt-4o-mini", "qwen3"), &llm.ModelOptions{BaseURL: server.URL}))
		}
		pay, _ := echo("pay")
		thread := threadOf(expect.Must(agent.New(agent.Config{
			Model: watched{model, t, seed}, Tools: []*tool.Tool{searchTool(), pay}, MaxCalls: 4,
			Middleware: []agent.Middleware{
				agent.Summary(&agent.SummaryOptions{Threshold: 50 + d.roll(500), Keep: d.roll(200)}),
				agent.Approval(agent.Rule{Tool: "pay", Confirm: true, Review: d.roll(2) == 0}),
			},
		})))
		for range 10 {
			state := expect.Must(thread.State(t.Context()))
			input := weft.Update(agent.Messages.Append(d.history()...))
			for _, m := range state.Values.Messages {
				if d.roll(12) == 0 && len(state.Next) == 0 {
					input.Update(agent.Messages.Remove(m.ID))
				}
			}
			input.And(agent.Say("next"))
			if len(state.Interrupts) > 0 && d.roll(4) > 0 {
				input = weft.Answer(pick(d, state.Interrupts...).ID, pick(d, agent.Approve(), agent.Reject("no"), agent.Edit([]byte(`{"q":"z"}`))))
				decisions++
			}
			ctx, cancel := context.WithCancel(t.Context())
			left := d.roll(60)
			_, err := thread.Invoke(ctx, input, &weft.RunOptions{Check: true, Observe: func(weft.Event[weft.Map]) {
				left--
				if left == 0 {
					cancel()
					cancels++
				}
			}})
			cancel()
			if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, llm.ErrContextOverflow) && !errors.Is(err, weft.ErrBadAnswer) {
				expect.Has(t, fmt.Sprintf("seed %d: %v", seed, err), "empty reply twice")
			}
		}
		server.Close()
		for _, req := range script.Requests() {
			if len(req.Tools) == 0 {
				summaries++
			}
		}
	}
	if min(summaries, cancels, decisions) < 30 {
		t.Errorf("too little happened: %d summaries, %d cancels, %d decisions", summaries, cancels, decisions)
	}
}

// watched fails the test if its model refuses a request, even one that the
// agent can do without.
type watched struct {
	llm.Model
	t    *testing.T
	seed uint64
}

func (w watched) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	resp, err := w.Model.Generate(ctx, req, emit)
	if errors.Is(err, llm.ErrRequest) {
		w.t.Errorf("seed %d: %v\n%s", w.seed, err, show(req.Messages))
	}
	return resp, err
}
