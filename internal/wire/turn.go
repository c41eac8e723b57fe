package wire

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// Limited is the status of a turn that a limit ended early, beside those of
// [weft.Status].
const Limited weft.Status = "limited"

// Turn is how a turn ended, as `weft run --json` and POST /chat give it.
type Turn struct {
	ThreadID   string               `json:"thread_id"`
	Status     weft.Status          `json:"status"`
	Answer     string               `json:"answer"`
	Interrupts []weft.OpenInterrupt `json:"interrupts"`
	Usage      Usage                `json:"usage"`
	// Limit says which one ended a turn that is Limited.
	Limit llm.Limit `json:"limit,omitempty"`
	// Values is the output of a graph that has no conversation to answer in.
	Values Object `json:"values,omitempty"`
}

// Usage is what a turn spent.
type Usage struct {
	Calls        int64 `json:"calls"`
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	// Cost is nil if the price of any call is unknown.
	Cost *float64 `json:"cost_usd"`
}

// UsageOf returns u for showing.
func UsageOf(u store.Usage) Usage {
	out := Usage{Calls: u.Calls, InputTokens: u.InputTokens, OutputTokens: u.OutputTokens}
	if u.Unpriced == 0 {
		cost := math.Round(u.Cost*1e12) / 1e12 // without the noise of sums
		out.Cost = &cost
	}
	return out
}

// TurnOf describes the end of a run on a thread.
func TurnOf(threadID string, r *weft.Result[weft.Map]) Turn {
	return Turn{ThreadID: threadID, Status: r.Status, Interrupts: r.Interrupts, Usage: UsageOf(r.Usage)}.With(r.Values())
}

// With returns the turn with the answer that a run's output holds.
func (turn Turn) With(values weft.Map) Turn {
	messages, chat := values[agent.Messages.Name()].([]llm.Message)
	if !chat {
		turn.Values = Values(values)
	}
	if answer, ok := agent.Reply(messages); ok && turn.Status == weft.Done {
		if turn.Answer = answer.Content; answer.Limit != "" {
			turn.Status, turn.Limit = Limited, answer.Limit
		}
	}
	return turn
}
