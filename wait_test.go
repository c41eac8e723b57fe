package weft_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

const day = 24 * time.Hour

func sleeps(d time.Duration) Fn {
	return func(ctx Ctx, _ State) (Cmd, error) { return weft.Update(logs.Append("woke")), weft.Sleep(ctx, d) }
}

// awaits logs the value of a signal, or that none came in a day.
func awaits(name string) Fn {
	return func(ctx Ctx, _ State) (Cmd, error) {
		value, arrived, err := weft.WaitFor[int](ctx, name, day)
		return weft.Update(logs.Append(fmt.Sprint(name, "=", value, " ", arrived))), err
	}
}

func echo(_ Ctx, s State) (Cmd, error) { return weft.Update(logs.Append(s.Text)), nil }

func signal(t *testing.T, db store.Store, name string, value any) {
	t.Helper()
	ok(t, weft.Signal(t.Context(), db, key, name, value, nil))
}

func TestASleepKeepsItsFirstDeadlineAtAnyDepth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var paid atomic.Int64
		db, due := store.NewMemory(), time.Now().Add(day)
		deployed := func(d time.Duration) *weft.Thread[State] {
			return open(t, around("outer", compile(t, around("inner", compile(t, chain(payThen(&paid, sleeps(d))))))), db)
		}
		r := run(t, deployed(day), weft.Update(), nil)
		equal(t, []any{r.Status, len(r.Interrupts), r.Waits[0].For, r.Due().Equal(due)}, []any{weft.Interrupted, 0, "timer", true})
		runFails(t, deployed(day), weft.Answer(r.Waits[0].ID, true), nil, weft.ErrNotWaiting)

		time.Sleep(day - time.Second)
		equal(t, run(t, deployed(time.Minute), nil, nil).Due().Equal(due), true)
		time.Sleep(time.Second)
		equal(t, run(t, deployed(9*day), nil, nil).Values().Log, list("woke"))
		equal(t, run(t, deployed(day), nil, nil).Values().Log, list("woke"))
		equal(t, paid.Load(), 1)
	})
}

func TestOnlyTheTaskWhoseWaitHasEndedRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int64
		thread := open(t, fan(sleeps(day), counted(&asked, ask("ok?"))), store.NewMemory())
		run(t, thread, weft.Update(), nil)
		time.Sleep(day)
		r := run(t, thread, nil, nil)
		equal(t, []any{r.Next, asked.Load(), r.Due().IsZero()}, []any{list("b"), int64(1), true})
	})
}

func TestWithoutAThreadSleepSleepsAndWaitForFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		equal(t, run(t, compile(t, chain(sleeps(day))), weft.Update(), nil).Status, weft.Done)
		equal(t, time.Since(began), day)
		runFails(t, compile(t, chain(awaits("x"))), weft.Update(), nil, weft.ErrNoThread)
	})
}

func TestEachSignalEndsOneWaitInOrderAlsoAfterAPrune(t *testing.T) {
	db := store.NewMemory()
	g := chain(awaits("x"), awaits("x"), awaits("x"))
	once := &weft.SignalOptions{IdempotencyKey: "k"}
	ok(t, weft.Signal(t.Context(), db, key, "x", 1, once))
	ok(t, weft.Signal(t.Context(), db, key, "x", 1, once))
	signal(t, db, "y", 8)
	signal(t, db, "x", 2)
	equal(t, run(t, open(t, g, db), weft.Update(), &weft.RunOptions{Keep: 1}).Waits[0].Signal, "x")

	signal(t, db, "x", "three")
	runFails(t, open(t, g, db), nil, nil, weft.ErrBadAnswer, `"x"`, "still waits")
	signal(t, db, "x", 3)
	equal(t, run(t, open(t, g, db), nil, &weft.RunOptions{Keep: 1}).Values().Log, list("x=1 true", "x=2 true", "x=3 true"))
	equal(t, run(t, open(t, g, db), weft.Update(), nil).Next, list("a"))
}

func TestASignalCountsByWhenItWasSentAndATimeOutStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for delay, want := range map[time.Duration]string{time.Hour: "x=1 true", 2 * day: "x=0 false"} {
			db := store.NewMemory()
			thread := open(t, chain(func(ctx Ctx, s State) (Cmd, error) {
				cmd, err := awaits("x")(ctx, s)
				if err == nil {
					_, err = weft.Interrupt[string](ctx, "go on?")
				}
				return cmd, err
			}), db)
			run(t, thread, weft.Update(), nil)
			time.Sleep(delay)
			signal(t, db, "x", 1)
			time.Sleep(5 * day)
			run(t, thread, nil, nil)
			equal(t, run(t, thread, weft.Resume("yes"), nil).Values().Log, list(want))
		}
	})
}

func TestAQuestionExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := chain(func(ctx Ctx, _ State) (Cmd, error) {
			answer, err := weft.Interrupt[string](ctx, weft.Question{Value: "ok?", Timeout: day})
			if errors.Is(err, weft.ErrExpired) {
				answer, err = "expired", nil
			}
			return weft.Update(logs.Append(answer)), err
		})
		for _, late := range []Cmd{nil, weft.Resume("yes")} {
			thread := open(t, g, store.NewMemory())
			r := run(t, thread, weft.Update(), nil)
			equal(t, string(r.Interrupts[0].Value), `"ok?"`)
			time.Sleep(time.Until(r.Due()))
			equal(t, run(t, thread, late, nil).Values().Log, list("expired"))
		}
	})
}

func TestInputsAreHeldThroughAWaitAndThenRunInOrder(t *testing.T) {
	db := store.NewMemory()
	g := chain(func(ctx Ctx, s State) (Cmd, error) {
		if s.Text == "wait" {
			return awaits("x")(ctx, s)
		}
		return nil, nil
	}, echo)
	run(t, open(t, g, db), weft.Update(text.Set("wait")), nil)
	for i, word := range list("thanks", "wait", "bye") {
		opts := &weft.RunOptions{RunID: fmt.Sprint(i), Keep: 1}
		run(t, open(t, g, db), weft.Update(text.Set(word)), opts)
		r := run(t, open(t, g, db), weft.Update(text.Set(word)), opts) // The same run, started again.
		equal(t, []any{r.Held, r.Waits[0].Signal, r.Values().Text}, []any{i + 1, "x", "wait"})
	}
	runFails(t, open(t, g, db), weft.Update(count.Add(1)).Parent(), nil, weft.ErrNoParent)

	signal(t, db, "x", 1)
	r := run(t, open(t, g, db), nil, nil)
	equal(t, []any{r.Values().Log, r.Held}, []any{list("x=1 true", "wait", "thanks"), 1})
	r = run(t, open(t, g, db), weft.Withdraw(), nil)
	equal(t, []any{r.Values().Log, r.Held, r.Status}, []any{list("x=1 true", "wait", "thanks", "bye"), 0, weft.Done})
	runFails(t, open(t, g, db), weft.Withdraw(), nil, weft.ErrNotWaiting)
}

func TestAHeldInputOutlastsAFailureAndGoesFirst(t *testing.T) {
	db := store.NewMemory()
	thread := open(t, chain(func(ctx Ctx, s State) (Cmd, error) {
		if s.Text == "wait" {
			return awaits("x")(ctx, s)
		}
		return nil, nil
	}, flaky(echo)), db)
	run(t, thread, weft.Update(text.Set("wait")), nil)
	run(t, thread, weft.Update(text.Set("first")), nil)
	signal(t, db, "x", 1)
	runFails(t, thread, nil, nil, errBoom)
	equal(t, run(t, thread, weft.Update(text.Set("second")), nil).Values().Log, list("x=1 true", "first", "second"))
}

func TestAThreadHoldsAHundredInputsAndNoneForAnotherGraph(t *testing.T) {
	db, other := store.NewMemory(), chain(echo)
	thread := open(t, chain(sleeps(day)), db)
	for range 101 {
		run(t, thread, weft.Update(), nil)
	}
	runFails(t, thread, weft.Update(), nil, weft.ErrWaiting, "100")
	other.Name = "other"
	runFails(t, open(t, other, db), weft.Update(), nil, weft.ErrWaiting, "withdraw")
}

func TestAnEarlySignalStaysTakenThroughAPrune(t *testing.T) {
	db := store.NewMemory()
	g := chain(echo, func(ctx Ctx, s State) (Cmd, error) {
		cmd, err := awaits("x")(ctx, s)
		if err == nil {
			_, err = weft.Interrupt[string](ctx, "go on?")
		}
		return cmd, err
	})
	signal(t, db, "x", 1)
	run(t, open(t, g, db), weft.Update(), &weft.RunOptions{Keep: 1})
	equal(t, run(t, open(t, g, db), weft.Resume("yes"), nil).Values().Log, list("", "x=1 true"))
}

func TestAWaitAtARemovedNodeCanBeWithdrawn(t *testing.T) {
	db := store.NewMemory()
	run(t, open(t, chain(echo, sleeps(day)), db), weft.Update(), nil)
	deployed := open(t, chain(echo), db)
	runFails(t, deployed, weft.Update(), nil, weft.ErrUnknownNode, "withdraw")
	run(t, deployed, weft.Withdraw(), nil)
	equal(t, run(t, deployed, weft.Update(), nil).Status, weft.Done)
}
