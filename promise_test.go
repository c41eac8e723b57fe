package weft_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

// filling is a store whose disk is full until a time.
type filling struct {
	store.Store
	until time.Time
}

func (f *filling) Append(ctx context.Context, key store.Key, a store.Append) (store.Version, error) {
	if time.Now().Before(f.until) {
		return store.Version{}, fmt.Errorf("disk: %w", store.ErrFull)
	}
	return f.Store.Append(ctx, key, a)
}

func TestAResultOutlastsADiskThatIsFullForAMoment(t *testing.T) {
	for full, survives := range map[time.Duration]bool{20 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			db, calls := &filling{Store: store.NewMemory()}, 0
			thread := open(t, chain(func(ctx Ctx, _ State) (Cmd, error) {
				_, err := weft.Record(ctx, "pay", nil, func(Ctx) (int, error) {
					calls++
					db.until = time.Now().Add(full)
					return 1, nil
				})
				return nil, err
			}), db)
			_, err := thread.Invoke(t.Context(), weft.Update(), nil)
			equal(t, err == nil, survives)
			equal(t, calls, 1)
		})
	}
}

func TestAResumedTurnKeepsItsBudgetUntilItIsLifted(t *testing.T) {
	var left []int64
	look := func(ctx Ctx, _ State) (Cmd, error) {
		left = append(left, weft.Remaining(ctx).Calls)
		return nil, nil
	}
	thread := open(t, chain(ask("a"), look, ask("b"), look, ask("c"), look), store.NewMemory())
	run(t, thread, weft.Update(), &weft.RunOptions{Budget: weft.Budget{Calls: 3}})
	run(t, thread, weft.Resume("yes"), nil)
	run(t, thread, weft.Resume("yes"), &weft.RunOptions{Budget: weft.Budget{Cost: math.Inf(1)}})
	run(t, thread, weft.Resume("yes"), nil)
	equal(t, left, []int64{3, math.MaxInt64, math.MaxInt64})
}
