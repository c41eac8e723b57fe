package runs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// allowance returns what an owner may still spend today, or refuses.
func (s *Service) allowance(ctx context.Context, owner string) (left weft.Budget, err error) {
	quota := s.QuotaOf(owner)
	if quota.DailyTokens == 0 && quota.DailyCost == 0 {
		return left, nil
	}
	today := time.Now().UTC().Format(time.DateOnly)
	charges, err := s.Threads.Usage(ctx, owner, store.UsageQuery{From: today, To: today})
	if err != nil {
		return left, err
	}
	var spent store.Usage
	for _, c := range charges {
		spent = spent.Plus(c.Usage)
	}
	if quota.DailyTokens > 0 {
		left.Tokens = quota.DailyTokens - spent.InputTokens - spent.OutputTokens
		if left.Tokens <= 0 {
			return left, overspent(fmt.Sprintf("%d tokens", quota.DailyTokens))
		}
	}
	if quota.DailyCost > 0 {
		left.Cost = quota.DailyCost - spent.Cost
		if left.Cost <= 0 {
			return left, overspent(fmt.Sprintf("$%g", quota.DailyCost))
		}
	}
	return left, nil
}

func overspent(limit string) error {
	const day = 24 * time.Hour
	return &refusal.Error{
		Kind: refusal.TooMany, Text: "you have spent today's " + limit + "; the count starts again at midnight UTC",
		RetryAfter: time.Until(now().Truncate(day).Add(day)),
	}
}

// budget returns the allowance as the budget of a run. A budget is a whole
// turn's, so one that goes on has added what the ledger has counted already.
func (s *Service) budget(ctx context.Context, run *Run) (weft.Budget, error) {
	left, err := s.allowance(ctx, run.Key.Owner)
	if err != nil || left == (weft.Budget{}) || run.Input != nil && run.Attempt == 1 {
		return left, err
	}
	err = s.Threads.View(ctx, run.Key, journal.Head, func(j *journal.Journal) error {
		if run.Input != nil && !j.HasRun(run.ID) {
			return nil
		}
		if left.Tokens > 0 {
			left.Tokens += j.Root.Spent.InputTokens + j.Root.Spent.OutputTokens
		}
		if left.Cost > 0 {
			left.Cost += j.Root.Spent.Cost
		}
		return nil
	})
	return left, err
}

// share drains a run when the owner's other runs have spent what it was given
// as its budget. It is then refused as it starts again. release ends the watch.
func (s *Service) share(ctx context.Context, run *Run, opts *weft.RunOptions) (release func()) {
	if opts.Budget == (weft.Budget{}) {
		return func() {}
	}
	watching, stop := context.WithCancel(context.Background())
	drain, observe := make(chan struct{}), opts.Observe
	closeDrain := sync.OnceFunc(func() { close(drain) })
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-s.drain:
			closeDrain()
		case <-watching.Done():
		}
	})
	left, _ := s.allowance(ctx, run.Key.Owner) // if that fails, the run's budget holds it
	var own store.Usage
	opts.Drain, opts.Observe = drain, func(e weft.Event[weft.Map]) {
		observe(e)
		if e.Kind != weft.EventRecord || e.Call.Usage.Calls == 0 {
			return
		}
		// A run that has spent it all by itself is ended by its budget, with an answer.
		own = own.Plus(e.Call.Usage)
		if own.InputTokens+own.OutputTokens < left.Tokens || own.Cost < left.Cost {
			if _, err := s.allowance(ctx, run.Key.Owner); errors.As(err, new(*refusal.Error)) {
				closeDrain()
			}
		}
	}
	return func() {
		stop()
		watcher.Wait()
	}
}
