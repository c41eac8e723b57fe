package weft_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

func TestAtMostOnceReportsACallThatWasCutOff(t *testing.T) {
	for _, durability := range []weft.Durability{weft.Sync, weft.Async, weft.Exit} {
		var down atomic.Bool
		sent, db := 0, failWhile(&down)
		g := chain(func(ctx Ctx, _ State) (Cmd, error) {
			_, err := weft.Record(ctx, "send", nil, func(ctx Ctx) (bool, error) {
				if err := weft.AtMostOnce(ctx); err != nil {
					return false, err
				}
				sent++
				down.Store(true)
				return true, nil
			})
			return nil, err
		})
		runFails(t, open(t, g, db), weft.Update(), &weft.RunOptions{Durability: durability}, weft.ErrStore)
		down.Store(false)
		runFails(t, open(t, g, db), nil, nil, weft.ErrOutcomeUnknown)
		runFails(t, open(t, g, db), nil, nil, weft.ErrOutcomeUnknown)
		equal(t, sent, 1)
	}
}

// once is a node whose record is before, AtMostOnce, the effect, and after.
func once(effects *int, before func() error, after func(Ctx) (any, error)) Fn {
	return func(ctx Ctx, _ State) (Cmd, error) {
		_, err := weft.Record(ctx, "send", nil, func(ctx Ctx) (any, error) {
			if err := before(); err != nil {
				return nil, err
			}
			if err := weft.AtMostOnce(ctx); err != nil {
				return nil, err
			}
			*effects++
			return after(ctx)
		})
		return nil, err
	}
}

func TestAtMostOnceHoldsThroughEveryKindOfFailure(t *testing.T) {
	retried := weft.NodeOptions{Retry: weft.Retry{Attempts: 4, Backoff: 1, If: func(error) bool { return true }}}
	for name, after := range map[string]func(Ctx) (any, error){
		"an error":            func(Ctx) (any, error) { return nil, errBoom },
		"a time-out":          func(Ctx) (any, error) { return nil, context.DeadlineExceeded },
		"a panic":             func(Ctx) (any, error) { panic("boom") },
		"a value has no JSON": func(Ctx) (any, error) { return func() {}, nil },
	} {
		for _, stored := range []bool{true, false} {
			effects, tries := 0, 0
			g := single(once(&effects, func() error {
				tries++
				if tries == 2 { // this one fails before it gets as far
					return errBoom
				}
				return nil
			}, after), retried)
			if stored {
				runFails(t, open(t, g, store.NewMemory()), weft.Update(), nil, weft.ErrOutcomeUnknown)
			} else {
				_, _ = compile(t, g).Invoke(t.Context(), weft.Update(), nil) // without a thread, a value needs no JSON
			}
			if effects != 1 {
				t.Errorf("after %s, stored %v: %d effects", name, stored, effects)
			}
		}
	}
}

func TestAtMostOnceLetsACallThatPausedGoOn(t *testing.T) {
	passed := 0
	thread := open(t, chain(once(&passed, func() error { return nil }, func(ctx Ctx) (any, error) {
		return weft.Interrupt[bool](ctx, "send?")
	})), store.NewMemory())
	run(t, thread, weft.Update(), nil)
	equal(t, run(t, thread, weft.Resume(true), nil).Status, weft.Done)
}

func TestAtMostOnceOutsideARecordIsAnError(t *testing.T) {
	g := chain(func(ctx Ctx, _ State) (Cmd, error) { return nil, weft.AtMostOnce(ctx) })
	runFails(t, open(t, g, store.NewMemory()), weft.Update(), nil, nil, "outside a Record")
}
