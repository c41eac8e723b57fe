package weft_test

import (
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

// spend is a node whose recorded call reserves 100 tokens, takes a second and uses 10.
func spend(calls *atomic.Int64, then Fn) Fn {
	return func(ctx Ctx, s State) (Cmd, error) {
		_, err := weft.Record(ctx, "model", nil, func(ctx Ctx) (int64, error) {
			release, err := weft.Reserve(ctx, func(left weft.Allowance) (store.Usage, error) {
				if left.Calls < 1 || left.Tokens < 100 {
					return store.Usage{}, weft.ErrBudget
				}
				return store.Usage{OutputTokens: 100}, nil
			})
			if err != nil {
				return 0, err
			}
			defer release()
			time.Sleep(time.Second)
			weft.Charge(ctx, "m", store.Usage{Calls: 1, OutputTokens: 10, Cost: 0.25})
			return calls.Add(1), nil
		})
		if err != nil {
			return nil, err
		}
		return then(ctx, s)
	}
}

func TestParallelTasksShareOneBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		app := compile(t, fan(slices.Repeat([]Fn{spend(&calls, say("x"))}, 8)...))
		runFails(t, app, weft.Update(), &weft.RunOptions{Budget: weft.Budget{Calls: 3}}, weft.ErrBudget)
		equal(t, calls.Load(), 3)
		// One reservation fits at a time, so the others wait for it.
		result := run(t, app, weft.Update(), &weft.RunOptions{Budget: weft.Budget{Tokens: 170}})
		equal(t, result.Usage, store.Usage{Calls: 8, OutputTokens: 80, Cost: 2})
	})
}

func TestTheTighterOfNestedBudgetsHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, limits := range [][2]int64{{2, 9}, {9, 2}} {
			var calls atomic.Int64
			inner := chain(spend(&calls, goTo("a")))
			inner.Budget.Calls = limits[0]
			thread := open(t, around("sub", compile(t, inner)), store.NewMemory())
			opts := &weft.RunOptions{Budget: weft.Budget{Calls: limits[1]}}
			runFails(t, thread, weft.Update(), opts, weft.ErrBudget)
			runFails(t, thread, nil, opts, weft.ErrBudget)
			equal(t, calls.Load(), 2)
		}
	})
}

func TestABudgetSpansATurnsResumesButNotTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		var left weft.Allowance
		g, db := chain(spend(&calls, ask("q")), func(ctx Ctx, _ State) (Cmd, error) {
			left = weft.Remaining(ctx)
			return nil, nil
		}), store.NewMemory()
		g.Name, g.Budget = "agent", weft.Budget{Calls: 5, Cost: 1, Time: time.Minute}
		for range 2 {
			run(t, open(t, g, db), weft.Update(), nil)
			time.Sleep(time.Hour)
			equal(t, run(t, open(t, g, db), weft.Resume("yes"), nil).Usage.Calls, 1)
			equal(t, []any{left.Calls, left.Cost, time.Until(left.Deadline)}, []any{int64(4), 0.75, 59 * time.Second})
		}
		_, err := weft.Prune(t.Context(), db, key, weft.PruneOptions{Keep: 1})
		ok(t, err)
		ledger, err := db.Usage(t.Context(), key.Owner, store.UsageQuery{})
		ok(t, err)
		equal(t, ledger, []store.Charge{{Day: "2000-01-01", Agent: "agent", Model: "m", Usage: store.Usage{Calls: 2, OutputTokens: 20, Cost: 0.5}}})
	})
}

func TestAHandlerMayStandInAfterABudgetStop(t *testing.T) {
	g := single(spend(new(atomic.Int64), say("spent")), weft.NodeOptions{OnError: func(_ Ctx, err error) (Cmd, error) {
		return weft.Update(text.Set(err.Error())), nil
	}})
	equal(t, run(t, compile(t, g), weft.Update(), &weft.RunOptions{Budget: weft.Budget{Tokens: 1}}).Values().Text, "budget reached")
}

func TestThereIsNoLimitOutsideANode(t *testing.T) {
	equal(t, weft.Remaining(t.Context()), weft.Allowance{Calls: math.MaxInt64, Tokens: math.MaxInt64, Cost: math.Inf(1)})
}
