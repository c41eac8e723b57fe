package weft_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/store"
)

func goTo(nodes ...string) Fn {
	return func(Ctx, State) (Cmd, error) { return weft.Goto(nodes...), nil }
}

func TestWritesApplyByNodeNameNotByFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(ctx Ctx, s State) (Cmd, error) {
			time.Sleep(time.Second)
			return say("a")(ctx, s)
		}
		equal(t, run(t, compile(t, fan(slow, say("b"))), weft.Update(), nil).Values().Log, list("a", "b"))
	})
}

func TestTwoTasksCannotReplaceOneField(t *testing.T) {
	for field, w := range map[string]weft.Write{"text": text.Set("x"), "log": logs.Overwrite(nil)} {
		runFails(t, compile(t, fan(writes(w), writes(w))), weft.Update(), nil, weft.ErrConflict, "a and b", field)
	}
}

func TestARouterSeesItsNodesWrites(t *testing.T) {
	g := chain(writes(count.Add(1)))
	g.Route("a", func(_ Ctx, s State) (Cmd, error) {
		if s.Count < 3 {
			return weft.Goto("a"), nil
		}
		return weft.Goto(weft.End), nil
	}, "a")
	equal(t, run(t, compile(t, g), weft.Update(), nil).Values().Count, 3)
}

func TestARouterCanOnlyRoute(t *testing.T) {
	for word, router := range map[string]Fn{"only Goto": say("x"), "cannot interrupt": ask("q"), "nowhere": goTo("nowhere")} {
		g := chain(say("a"))
		g.Route("a", router)
		runFails(t, compile(t, g), weft.Update(), nil, weft.ErrBadRoute, word)
	}
}

func TestAFailedRouterDoesNotRepeatItsNode(t *testing.T) {
	var runs atomic.Int64
	g, db := chain(counted(&runs, say("a"))), store.NewMemory()
	g.Route("a", flaky(goTo(weft.End)))
	runFails(t, open(t, g, db), weft.Update(), nil, errBoom)
	equal(t, run(t, open(t, g, db), nil, nil).Values().Log, list("a"))
	equal(t, runs.Load(), 1)
}

func TestDeclaredDestinationsAreHeldTo(t *testing.T) {
	app := func(fn Fn) *weft.App[State] {
		g := single(fn, weft.NodeOptions{Destinations: list("b")})
		g.Node("b", say("b"))
		g.Node("c", say("c"))
		return compile(t, g)
	}
	equal(t, run(t, app(goTo("b")), weft.Update(), nil).Values().Log, list("b"))
	equal(t, run(t, app(goTo(weft.End)), weft.Update(), nil).Status, weft.Done)
	runFails(t, app(goTo("c")), weft.Update(), nil, weft.ErrBadRoute, `"c"`)
	runFails(t, app(say("a")), weft.Update(), nil, weft.ErrBadRoute, "node a", "picked none")
}

func TestJoinsAndDeferredNodesWaitForTheLongerBranch(t *testing.T) {
	g := fan(say("a"), say("b"))
	g.Node("b2", say("b2"))
	g.Node("joined", say("joined"))
	g.Node("deferred", say("deferred")).With(weft.NodeOptions{Defer: true})
	g.Edge("b", "b2")
	g.Edge("a", "deferred")
	g.Join(list("a", "b2"), "joined")
	g.BreakBefore = list("b2")
	db := store.NewMemory()
	run(t, open(t, g, db), weft.Update(), nil)
	equal(t, run(t, open(t, g, db), nil, nil).Values().Log, list("a", "b", "b2", "joined", "deferred"))
}

func TestReceiversGetTypedPayloadsUnderACap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var active atomic.Int64
		g := newGraph()
		receiver := weft.AddReceiver(g, "w", func(_ Ctx, n Note) (Cmd, error) {
			defer active.Add(-1)
			now := active.Add(1)
			time.Sleep(time.Second)
			return weft.Update(logs.Append(n.Text), best.Write(int(now))), nil
		})
		g.Route(weft.Start, func(Ctx, State) (Cmd, error) {
			return receiver.Send(Note{Text: "z"}, Note{Text: "y"}, Note{Text: "x"}, Note{Text: "w"}), nil
		})
		got := run(t, open(t, g, store.NewMemory()), weft.Update(), &weft.RunOptions{MaxConcurrency: 2}).Values()
		equal(t, []any{got.Log, got.Best}, []any{list("z", "y", "x", "w"), 2})
	})
}

func TestAReceiverTakesTheStateByEdgeAndRefusesAWrongPayload(t *testing.T) {
	g := newGraph()
	weft.AddReceiver(g, "w", func(_ Ctx, n Note) (Cmd, error) { return weft.Update(logs.Append(n.Text)), nil })
	g.Edge(weft.Start, "w")
	equal(t, run(t, compile(t, g), weft.Update(text.Set("hi")), nil).Values().Log, list("hi"))
	runFails(t, compile(t, g), weft.Send("w", 7), nil, weft.ErrBadRoute, `"w" takes a weft_test.Note`)
}

func TestTheRecursionLimitStopsACycle(t *testing.T) {
	g := chain(writes(count.Add(1)))
	g.Edge("a", "a")
	thread := open(t, g, store.NewMemory())
	runFails(t, thread, weft.Update(), nil, weft.ErrRecursionLimit, "1000")
	runFails(t, thread, nil, &weft.RunOptions{RecursionLimit: 5}, weft.ErrRecursionLimit)
	equal(t, stateOf(t, thread).Values.Count, 1005)
}

func TestAPanicIsTheRunsError(t *testing.T) {
	panics := func(Ctx, State) (Cmd, error) { panic("oops") }
	router := chain(say("a"))
	router.Route("a", panics)
	reducer := weft.New(text, data, count, logs, notes, tags, weft.Reducer(func(s *State) *int { return &s.Best }, func(int, int) int { panic("oops") }))
	reducer.Node("a", writes(best.Write(1)))
	reducer.Edge(weft.Start, "a")
	for _, g := range []*weft.Graph[State]{chain(panics), fan(panics, say("b")), router, reducer} {
		_, err := compile(t, g).Invoke(t.Context(), weft.Update(), nil)
		wantErr(t, err, nil, "node a", "oops")
		if p, is := errors.AsType[*weft.PanicError](err); !is || len(p.Stack) == 0 {
			t.Fatalf("no stack in %v", err)
		}
	}
}

func TestAParallelNodeThatExitsItsGoroutineFailsTheRun(t *testing.T) {
	exits := func(Ctx, State) (Cmd, error) {
		runtime.Goexit()
		return nil, nil
	}
	runFails(t, compile(t, fan(exits, say("b"))), weft.Update(), nil, nil, "node a", "Goexit")
}

func TestCancellingKeepsWhatFinishedAndLeavesTheThreadUsable(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	g := chain(func(Ctx, State) (Cmd, error) {
		cancel(errBoom)
		return weft.Update(logs.Append("a")), nil
	}, say("b"))
	db := store.NewMemory()
	_, err := open(t, g, db).Invoke(ctx, weft.Update(), nil)
	wantErr(t, err, context.Canceled, "boom")
	equal(t, stateOf(t, open(t, g, db)).Next, list("b"))
	equal(t, run(t, open(t, g, db), nil, nil).Values().Log, list("a", "b"))
}

func TestADrainStopsBetweenStepsAtAnyDepth(t *testing.T) {
	drain := make(chan struct{})
	inner := chain(func(ctx Ctx, _ State) (Cmd, error) {
		close(drain)
		return weft.Update(logs.Append("a")), ctx.Err()
	}, say("b"))
	g, db := around("sub", compile(t, inner)), store.NewMemory()
	runFails(t, open(t, g, db), weft.Update(), &weft.RunOptions{Drain: drain}, weft.ErrDrained, "before b")
	equal(t, rowOf(t, db).Status, store.Interrupted)
	equal(t, run(t, open(t, g, db), nil, nil).Values().Log, list("a", "b"))
}

func TestBadOptionsAndInputsAreRefused(t *testing.T) {
	app := compile(t, chain(say("a")))
	for word, opts := range map[string]*weft.RunOptions{
		"RecursionLimit": {RecursionLimit: -1}, "sometimes": {Durability: "sometimes"},
		"budget": {Budget: weft.Budget{Cost: -1}}, "nope": {BreakBefore: list("nope")},
	} {
		runFails(t, app, weft.Update(), opts, nil, word)
	}
	runFails(t, app, nil, nil, weft.ErrNoInput)
	runFails(t, app, weft.Resume("x"), nil, weft.ErrNoThread)
	runFails(t, app, weft.Update().Parent(), nil, weft.ErrNoParent)
	runFails(t, app.Thread(nil, key), weft.Update(), nil, weft.ErrNoThread)
	runFails(t, app.Thread(store.NewMemory(), weft.Key{}), weft.Update(), nil, store.ErrInvalid)
}

func TestRetriesBackOffUpToTheirCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var at []time.Time
		g := single(func(Ctx, State) (Cmd, error) {
			at = append(at, time.Now())
			return nil, errBoom
		}, weft.NodeOptions{Retry: weft.Retry{Attempts: 4, Backoff: time.Second, MaxBackoff: 3 * time.Second}})
		runFails(t, compile(t, g), weft.Update(), nil, errBoom)
		equal(t, len(at), 4)
		for i, least := range []time.Duration{time.Second, 2 * time.Second, 3 * time.Second} {
			if wait := at[i+1].Sub(at[i]); wait < least || wait > least*5/4 {
				t.Errorf("wait %d was %v", i+1, wait)
			}
		}
	})
}

func TestASecondWithAddsToTheFirst(t *testing.T) {
	var tries atomic.Int64
	g := newGraph()
	n := g.Node("a", counted(&tries, fails))
	n.With(weft.NodeOptions{Retry: weft.Retry{Attempts: 3, Backoff: time.Microsecond}, Destinations: list(weft.End)})
	n.With(weft.NodeOptions{OnError: func(Ctx, error) (Cmd, error) { return nil, nil }})
	n.With(weft.NodeOptions{Retry: weft.Retry{If: func(error) bool { return true }}})
	g.Edge(weft.Start, "a")
	_, err := compile(t, g).Invoke(t.Context(), weft.Update(), nil)
	equal(t, tries.Load(), 3)
	equal(t, errors.Is(err, weft.ErrBadRoute), true) // the handler ran, and picked no destination
}

func TestWhatIsNotRetried(t *testing.T) {
	for name, c := range map[string]struct {
		fn Fn
		If func(error) bool
	}{
		"an error that If refuses": {fails, func(error) bool { return false }},
		"a panic":                  {fn: func(Ctx, State) (Cmd, error) { panic("oops") }},
		"a budget stop":            {fn: func(Ctx, State) (Cmd, error) { return nil, weft.ErrBudget }},
		"an interrupt":             {fn: ask("q")},
	} {
		t.Run(name, func(t *testing.T) {
			var runs atomic.Int64
			g := single(counted(&runs, c.fn), weft.NodeOptions{Retry: weft.Retry{Attempts: 3, If: c.If}})
			_, _ = compile(t, g).Invoke(t.Context(), weft.Update(), nil)
			equal(t, runs.Load(), 1)
		})
	}
}

func TestEachAttemptTimesOutAndThenTheHandlerStandsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		g := single(counted(&runs, func(ctx Ctx, _ State) (Cmd, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}), weft.NodeOptions{Timeout: time.Minute, Retry: weft.Retry{Attempts: 2}, OnError: func(ctx Ctx, cause error) (Cmd, error) {
			wantErr(t, cause, context.DeadlineExceeded, "1m0s")
			s, err := weft.StateOf[State](ctx)
			return weft.Update(logs.Append("handled " + s.Text)).Goto("b"), errors.Join(err, ctx.Err())
		}})
		g.Node("b", say("b"))
		equal(t, run(t, compile(t, g), weft.Update(text.Set("x")), nil).Values().Log, list("handled x", "b"))
		equal(t, runs.Load(), 2)
	})
}

func TestTheCacheIsByOwnerAndInputAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		app := compile(t, single(counted(&runs, func(_ Ctx, s State) (Cmd, error) {
			return weft.Update(best.Write(1 + s.Count)), nil
		}), weft.NodeOptions{CacheFor: time.Hour, Reads: list("text")}))
		turn := func(owner, input string, wantRuns int64) {
			t.Helper()
			thread := app.Thread(store.NewMemory(), weft.Key{Owner: owner, ID: "t"})
			equal(t, run(t, thread, weft.Update(text.Set(input), count.Add(int(runs.Load()))), nil).Values().Best, 1)
			equal(t, runs.Load(), wantRuns)
		}
		turn("alice", "x", 1)
		turn("alice", "x", 1)
		turn("alice", "y", 2)
		turn("bob", "x", 3)
		time.Sleep(time.Hour)
		turn("alice", "x", 4)
	})
}

func TestAnAnswerIsNeverCached(t *testing.T) {
	app := compile(t, single(ask("q"), weft.NodeOptions{CacheFor: time.Hour}))
	for range 2 {
		thread := app.Thread(store.NewMemory(), key)
		equal(t, run(t, thread, weft.Update(), nil).Status, weft.Interrupted)
		run(t, thread, weft.Resume("yes"), nil)
	}
}

func TestNodesAtAnyDepthGetTheRunsContextAndTheirPath(t *testing.T) {
	inner := chain(func(ctx Ctx, _ State) (Cmd, error) {
		note, _ := weft.ContextOf[Note](ctx)
		if _, is := weft.ContextOf[int](ctx); is {
			return nil, errBoom
		}
		return weft.Update(logs.Append(note.Text), logs.Append(engine.NodePath(ctx)...)), nil
	})
	got := run(t, compile(t, around("sub", compile(t, inner))), weft.Update(), &weft.RunOptions{Context: Note{Text: "tenant"}})
	equal(t, got.Values().Log, list("tenant", "sub", "a"))
}
