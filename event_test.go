package weft_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/store"
)

func TestEachKindOfEventComesWithItsPath(t *testing.T) {
	inner := chain(func(ctx Ctx, _ State) (Cmd, error) {
		weft.Emit(ctx, "progress")
		engine.EmitMessage(ctx, "token")
		_, err := weft.Record(ctx, "call", "in", func(ctx Ctx) (string, error) {
			engine.Note(ctx, "tries", 2)
			return "out", nil
		})
		return weft.Update(logs.Append("x")), err
	})
	g := around("sub", compile(t, inner))
	type E = weft.Event[State]
	for name, c := range map[string]struct {
		kind weft.EventKind
		show func(E) any
		want string
	}{
		"values":      {weft.EventValues, func(e E) any { return e.Values().Log }, "/[] sub/[] sub/[x] /[x]"},
		"updates":     {weft.EventUpdate, func(e E) any { return append(logs.Appended(e.Update), e.Node) }, "sub/[x a] /[x sub]"},
		"messages":    {weft.EventMessage, func(e E) any { return e.Data }, "sub/token"},
		"custom":      {weft.EventCustom, func(e E) any { return e.Data }, "sub/progress"},
		"tasks":       {weft.EventTaskStart | weft.EventTaskEnd, func(e E) any { return e.Node }, "/sub sub/a sub/a /sub"},
		"records":     {weft.EventRecord, func(e E) any { return []any{e.Call.Input, e.Call.Output, e.Call.Notes} }, "sub/[in out map[tries:2]]"},
		"checkpoints": {weft.EventCheckpoint, func(e E) any { return e.Checkpoint.Next }, "/[__start__] /[sub] sub/[__start__] sub/[a] sub/[] /[]"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			var result *weft.Result[State]
			for e, err := range open(t, g, store.NewMemory()).Stream(t.Context(), weft.Update(), &weft.RunOptions{Events: c.kind}) {
				ok(t, err)
				result = e.Result
				if e.Kind != weft.EventEnd {
					node, _, _ := strings.Cut(strings.Join(e.Path, "|"), ":")
					got = append(got, fmt.Sprintf("%s/%v", node, c.show(e)))
				}
			}
			equal(t, strings.Join(got, " "), c.want)
			equal(t, result.Values().Log, list("x"))
		})
	}
}

func TestAStreamShowsHowTasksEndedAndThenTheError(t *testing.T) {
	ended := map[string]string{}
	var last error
	for e, err := range compile(t, fan(fails, ask("q"))).Stream(t.Context(), weft.Update(), &weft.RunOptions{Events: weft.EventTaskEnd}) {
		last = err
		if err == nil {
			ended[e.Node] = fmt.Sprint(e.Err, questions(e.Interrupts))
		}
	}
	equal(t, ended, map[string]string{"a": "weft: node a: boom []", "b": "<nil> [q]"})
	wantErr(t, last, errBoom)
}

func TestAnUpdateIsStoredBeforeItIsStreamed(t *testing.T) {
	g, db, seen := chain(say("a"), say("b")), store.NewMemory(), list()
	for e, err := range open(t, g, db).Stream(t.Context(), weft.Update(), &weft.RunOptions{Events: weft.EventUpdate}) {
		ok(t, err)
		seen = append(seen, logs.Appended(e.Update)...)
		equal(t, stateOf(t, open(t, g, db)).Values.Log, seen)
	}
	equal(t, seen, list("a", "b"))
}

func TestLeavingAStreamAtAnyEventStopsTheRunAndLeaksNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for _, durability := range []weft.Durability{weft.Sync, weft.Async, weft.Exit} {
		for leaveAt := range 12 {
			var release atomic.Bool
			waits := func(ctx Ctx, _ State) (Cmd, error) {
				for !release.Load() && ctx.Err() == nil {
					weft.Emit(ctx, "waiting")
				}
				return weft.Update(count.Add(1)), ctx.Err()
			}
			thread, n := open(t, around("sub", compile(t, fan(waits, waits))), store.NewMemory()), 0
			for _, err := range thread.Stream(t.Context(), weft.Update(), &weft.RunOptions{Durability: durability}) {
				ok(t, err)
				n++
				if n > leaveAt {
					break
				}
			}
			release.Store(true)
			equal(t, run(t, thread, nil, nil).Values().Count, 2)
		}
	}
}

func TestATracerHearsTasksAndRecordsWhateverTheStreamSelects(t *testing.T) {
	helper := chain(func(ctx Ctx, _ State) (Cmd, error) { return weft.Update(logs.Append("x")), nil })
	helper.Name = "helper"
	inner := compile(t, helper)
	app := compile(t, chain(func(ctx Ctx, _ State) (Cmd, error) {
		_, err := weft.Record(ctx, "call", nil, func(ctx Ctx) (bool, error) {
			_, err := inner.Invoke(ctx, weft.Update(), nil)
			return true, err
		})
		return nil, err
	}))
	var traced []weft.Event[weft.Map]
	opts := &weft.RunOptions{Events: weft.EventUpdate, Trace: func(e weft.Event[weft.Map]) { traced = append(traced, e) }}
	for e, err := range app.Stream(t.Context(), weft.Update(), opts) {
		ok(t, err)
		if e.Kind&(weft.EventUpdate|weft.EventEnd) == 0 {
			t.Errorf("the stream got an event of kind %d", e.Kind)
		}
	}
	if len(traced) != 5 {
		t.Fatalf("the tracer got %d events, want two tasks' starts and ends, and a record", len(traced))
	}
	if got := traced[1].Origin; got.Graph != "helper" || got.Key == "" || got.Within != traced[3].Call.Key {
		t.Errorf("the inner task's origin is %+v, want helper within %s", got, traced[3].Call.Key)
	}
	for i, e := range traced {
		if e.Time.IsZero() || i > 0 && e.Time.Before(traced[i-1].Time) {
			t.Errorf("event %d has the time %v, which is out of order", i, e.Time)
		}
	}
}

func TestEventKindsHaveNames(t *testing.T) {
	equal(t, (weft.EventValues | weft.EventTaskEnd | weft.EventEnd).String(), "values|task_end|end")
}
