package weft_test

import (
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

func TestANodeMayEmitWhileItStreamsACalledGraph(t *testing.T) {
	inner := compile(t, chain(say("in")))
	app := compile(t, chain(func(ctx Ctx, _ State) (Cmd, error) {
		for _, err := range inner.Stream(ctx, weft.Update(), nil) {
			if err != nil {
				return nil, err
			}
			weft.Emit(ctx, "progress")
		}
		return nil, nil
	}))
	done := make(chan error, 1)
	go func() {
		_, err := app.Invoke(t.Context(), weft.Update(), &weft.RunOptions{Observe: func(weft.Event[weft.Map]) {}})
		done <- err
	}()
	select {
	case err := <-done:
		ok(t, err)
	case <-time.After(3 * time.Second):
		t.Fatal("deadlock")
	}
}

func TestParallelNodesMayAppendToAValueSlice(t *testing.T) {
	queue := weft.Value(weft.Entry[[]string]("queue"))
	g, appended := weft.New(queue), make(chan []string, 1)
	g.Node("a", func(_ Ctx, m weft.Map) (Cmd, error) {
		appended <- append(m["queue"].([]string), "a")
		return nil, nil
	})
	g.Node("b", func(_ Ctx, m weft.Map) (Cmd, error) {
		theirs := <-appended
		_ = append(m["queue"].([]string), "b")
		return weft.Update(queue.Set(theirs)), nil
	})
	g.Edge(weft.Start, "a", "b")
	got := run(t, open(t, g, store.NewMemory()), weft.Update(queue.Set(list("1", "2", "3"))), nil)
	equal(t, got.Values()["queue"], any(list("1", "2", "3", "a")))
}

func TestAnInputThatCannotApplyStoresNothing(t *testing.T) {
	thread := open(t, chain(ask("q")), store.NewMemory())
	waiting := run(t, thread, weft.Update(), nil).Interrupts
	runFails(t, thread, weft.Update(notes.Remove("nope")), nil, weft.ErrUnknownKey)
	equal(t, stateOf(t, thread).Interrupts, waiting)
}

type explosive struct{ P *int }

func (e explosive) MarshalJSON() ([]byte, error) { return []byte{byte(*e.P)}, nil }

func TestAPanicInUserCallbacksIsTheRunsError(t *testing.T) {
	for name, g := range map[string]*weft.Graph[State]{
		"MarshalJSON": chain(writes(data.Set(explosive{}))),
		"Retry.If":    single(fails, weft.NodeOptions{Retry: weft.Retry{Attempts: 2, If: func(error) bool { panic("oops") }}}),
	} {
		t.Run(name, func(t *testing.T) {
			defer func() { equal(t, recover(), nil) }()
			runFails(t, open(t, g, store.NewMemory()), weft.Update(), nil, nil, "panic")
		})
	}
}

func TestANamedInterfaceIsTheSameWarmAndCold(t *testing.T) {
	type Anything any
	v := weft.Value(weft.Entry[Anything]("v"))
	g, db := weft.New(v), store.NewMemory()
	g.Edge(weft.Start, weft.End)
	equal(t, run(t, open(t, g, db), weft.Update(v.Set(1)), nil).Values(), stateOf(t, open(t, g, db)).Values)
}

func TestCheckModeWatchesAPayload(t *testing.T) {
	g := newGraph()
	w := weft.AddReceiver(g, "w", func(_ Ctx, m map[string]string) (Cmd, error) {
		m["k"] = "changed"
		return nil, nil
	})
	g.Route(weft.Start, func(_ Ctx, s State) (Cmd, error) { return w.Send(s.Tags), nil })
	runFails(t, compile(t, g), weft.Update(), &weft.RunOptions{Check: true}, weft.ErrBadWrite)
}

func TestAppendedReadsARecordedCommand(t *testing.T) {
	c := weft.Update(logs.Append("x"))
	raw, err := c.MarshalJSON()
	ok(t, err)
	back := new(weft.Command)
	ok(t, back.UnmarshalJSON(raw))
	equal(t, logs.Appended(back), list("x"))
}

func TestAThousandTurnsTakeAtMostTwiceTheirMessages(t *testing.T) {
	if _, ratio := chatOnDisk(t, 1000); ratio > 2 {
		t.Fatalf("the database is %.2f times its messages", ratio)
	}
}
