package weft_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

func TestFinishedSiblingsSurviveAFailure(t *testing.T) {
	var runs atomic.Int64
	g, db := fan(counted(&runs, say("a")), flaky(say("b"))), store.NewMemory()
	runFails(t, open(t, g, db), weft.Update(), nil, errBoom)
	s := stateOf(t, open(t, g, db))
	equal(t, []any{s.Values.Log, s.Next, s.Tasks[0].Done, s.Tasks[1].Error}, []any{list("a"), list("b"), true, "boom"})
	equal(t, rowOf(t, db).Status, store.Failed)
	equal(t, run(t, open(t, g, db), nil, nil).Values().Log, list("a", "b"))
	equal(t, runs.Load(), 1)
}

func TestARecordInASubgraphSurvivesAnInterrupt(t *testing.T) {
	var paid atomic.Int64
	db, _ := openSQLite(t)
	g := around("sub", compile(t, chain(payThen(&paid, ask("q")))))
	run(t, open(t, g, db), weft.Update(), nil)
	equal(t, run(t, open(t, g, db), weft.Resume("yes"), nil).Status, weft.Done)
	equal(t, paid.Load(), 1)
}

func TestARecordSurvivesARetryWithOrWithoutAThread(t *testing.T) {
	var paid atomic.Int64
	build := func() *weft.Graph[State] {
		return single(payThen(&paid, flaky(say("a"))), weft.NodeOptions{Retry: weft.Retry{Attempts: 2, Backoff: time.Nanosecond}})
	}
	run(t, compile(t, build()), weft.Update(), nil)
	equal(t, paid.Load(), 1)
	run(t, open(t, build(), store.NewMemory()), weft.Update(), nil)
	equal(t, paid.Load(), 2)
}

func TestARecordSurvivesAFailedCommit(t *testing.T) {
	for range 100 {
		var paid, runs atomic.Int64
		var down atomic.Bool
		db := failWhile(&down)
		thread := open(t, chain(say("a"), payThen(&paid, func(Ctx, State) (Cmd, error) {
			down.Store(runs.Add(1) == 1)
			return weft.Update(logs.Append("b")), nil
		}), say("c")), db)
		runFails(t, thread, weft.Update(), nil, weft.ErrStore, "boom")
		down.Store(false)
		equal(t, run(t, thread, nil, nil).Values().Log, list("a", "b", "c"))
		equal(t, paid.Load(), 1)
	}
}

func TestRecordsAreToldApartByInputAndOccurrence(t *testing.T) {
	var calls []string
	inputs := list("x", "x", "y", "fails")
	thread := open(t, chain(func(ctx Ctx, s State) (Cmd, error) {
		for _, input := range inputs {
			_, _ = weft.Record(ctx, "call", input, func(Ctx) (string, error) {
				calls = append(calls, input)
				if input == "fails" {
					return "", errBoom
				}
				return input, nil
			})
		}
		return ask("q")(ctx, s)
	}), store.NewMemory())
	run(t, thread, weft.Update(), nil)
	equal(t, calls, inputs)
	calls, inputs = nil, list("y", "z", "x", "x", "x", "fails")
	run(t, thread, weft.Resume("yes"), nil)
	equal(t, calls, list("z", "x", "fails"))
}

func TestRecordsBelongToOneTask(t *testing.T) {
	var paid atomic.Int64
	thread := open(t, chain(payThen(&paid, say("a")), payThen(&paid, say("b"))), store.NewMemory())
	run(t, thread, weft.Update(), nil)
	run(t, thread, weft.Update(), nil)
	equal(t, paid.Load(), 4)
	outside, err := pay(t.Context(), &paid)
	ok(t, err)
	equal(t, outside, 5)
}

func TestAResultWithoutJSONFailsItsRecord(t *testing.T) {
	runFails(t, open(t, chain(func(ctx Ctx, _ State) (Cmd, error) {
		_, err := weft.Record(ctx, "dial", nil, func(Ctx) (chan int, error) { return make(chan int), nil })
		return nil, err
	}), store.NewMemory()), weft.Update(), nil, nil, `"dial"`, "JSON")
}

func TestForgetVoidsOnlyItsScopesRecords(t *testing.T) {
	var kept, voided atomic.Int64
	g, db := chain(payThen(&kept, func(ctx Ctx, s State) (Cmd, error) {
		scope := weft.Scope(ctx, "try")
		if _, err := pay(scope, &voided); err != nil {
			return nil, err
		}
		weft.Forget(scope)
		return ask("q")(ctx, s)
	})), store.NewMemory()
	run(t, open(t, g, db), weft.Update(), nil)
	run(t, open(t, g, db), weft.Resume("yes"), nil)
	equal(t, []int64{kept.Load(), voided.Load()}, []int64{1, 2})
}

func TestAnIdempotencyKeyIsTheSameOnlyForTheSameCall(t *testing.T) {
	var keys []string
	g, db := chain(func(ctx Ctx, _ State) (Cmd, error) {
		return weft.Record(ctx, "send", nil, func(ctx Ctx) (Cmd, error) {
			keys = append(keys, weft.IdempotencyKey(ctx))
			return nil, errBoom
		})
	}), store.NewMemory()
	runFails(t, open(t, g, db), weft.Update(), nil, errBoom)
	runFails(t, open(t, g, db), nil, nil, errBoom)
	ok(t, weft.Copy(t.Context(), db, key, "copy"))
	runFails(t, compile(t, g).Thread(db, weft.Key{Owner: key.Owner, ID: "copy"}), nil, nil, errBoom)
	runFails(t, open(t, g, db), weft.Update(), nil, errBoom)
	if len(keys[0]) != 32 || keys[1] != keys[0] || keys[2] == keys[0] || keys[3] == keys[0] {
		t.Fatalf("the first try, its resume, a copy and a new turn had the keys %q", keys)
	}
}

func TestHaltsPicksTheErrorsToPassOn(t *testing.T) {
	for _, err := range []error{weft.ErrInterrupted, weft.ErrBudget, weft.ErrDrained, weft.ErrStore} {
		equal(t, weft.Halts(t.Context(), errors.Join(errBoom, err)), true)
	}
	equal(t, weft.Halts(t.Context(), errBoom) || weft.Halts(t.Context(), nil), false)
}
