package weft_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

// Visitor shares log with State, and keeps visits to itself.
type Visitor struct {
	Log    []string `json:"log"`
	Visits int      `json:"visits"`
}

func visitor() *weft.Graph[Visitor] {
	visits := weft.Sum(func(s *Visitor) *int { return &s.Visits })
	lines := weft.List(func(s *Visitor) *[]string { return &s.Log })
	g := weft.New(visits, lines)
	g.Node("visit", func(_ Ctx, s Visitor) (Cmd, error) {
		return weft.Update(visits.Add(1), lines.Append(string(rune('0'+s.Visits)))), nil
	})
	g.Edge(weft.Start, "visit")
	return g
}

func TestASubgraphHandsBackOnlyItsWrites(t *testing.T) {
	app := compile(t, around("sub", compile(t, chain(say("s")))))
	equal(t, run(t, app, weft.Update(logs.Append("p")), nil).Values().Log, list("p", "s"))
}

func TestPrivateFieldsStartEmptyUnlessPersistent(t *testing.T) {
	for persistent, want := range map[bool][]string{false: list("0", "0", "0"), true: list("0", "1", "2")} {
		inner := visitor()
		inner.Persistent = persistent
		g, db := around("sub", compile(t, inner)), store.NewMemory()
		run(t, open(t, g, db), weft.Update(), nil)
		run(t, open(t, g, db), weft.Update(), &weft.RunOptions{Keep: 1})
		equal(t, run(t, open(t, g, db), weft.Update(), nil).Values().Log, want)
	}
}

func TestASendIsASubgraphsInput(t *testing.T) {
	g := newGraph()
	g.Subgraph("sub", compile(t, visitor()))
	g.Route(weft.Start, func(Ctx, State) (Cmd, error) {
		return weft.Send("sub", Visitor{Visits: 7}).Send("sub", Visitor{Visits: 3}), nil
	})
	equal(t, run(t, compile(t, g), weft.Update(), nil).Values().Log, list("7", "3"))
}

func TestACommandForTheParentEndsTheSubgraph(t *testing.T) {
	inner := chain(say("a"), func(Ctx, State) (Cmd, error) {
		return weft.Update(logs.Append("up")).Goto("next").Parent(), nil
	}, say("never"))
	g := around("sub", compile(t, inner))
	g.Node("next", say("next"))
	equal(t, run(t, compile(t, g), weft.Update(), nil).Values().Log, list("a", "up", "next"))
	runFails(t, compile(t, inner), weft.Update(), nil, weft.ErrNoParent)
}

func TestACalledGraphResumesInside(t *testing.T) {
	var runs atomic.Int64
	inner := compile(t, chain(counted(&runs, say("a")), ask("q")))
	g := chain(func(ctx Ctx, _ State) (Cmd, error) {
		result, err := inner.Invoke(ctx, weft.Update(), nil)
		if err != nil {
			return nil, err
		}
		return weft.Update(logs.Append(result.Values().Log...)), nil
	})
	db := store.NewMemory()
	run(t, open(t, g, db), weft.Update(), nil)
	equal(t, run(t, open(t, g, db), weft.Resume("yes"), nil).Values().Log, list("a", "q=yes"))
	equal(t, runs.Load(), 1)
}

func TestAnErrorCarriesThePathOfNodes(t *testing.T) {
	app := compile(t, around("outer", compile(t, around("inner", compile(t, chain(fails))))))
	_, err := app.Invoke(t.Context(), weft.Update(), nil)
	wantErr(t, err, errBoom)
	failure, _ := errors.AsType[*weft.NodeError](err)
	equal(t, failure.Path, list("outer", "inner", "a"))
	equal(t, failure.Error(), "weft: node outer/inner/a: boom")
}

func TestAPausedSubgraphCanBeReadAndUpdated(t *testing.T) {
	inner := chain(say("a"), func(_ Ctx, s State) (Cmd, error) { return weft.Update(logs.Append(s.Text)), nil })
	inner.BreakBefore = list("b")
	thread := open(t, around("sub", compile(t, inner)), store.NewMemory())
	run(t, thread, weft.Update(), nil)
	inside := stateOf(t, thread).Tasks[0].Subgraph
	equal(t, []any{inside.Next, inside.Values["log"]}, []any{list("b"), list("a")})
	_, err := thread.UpdateState(t.Context(), weft.Update(text.Set("edited")), &weft.UpdateOptions{Inside: list("sub")})
	ok(t, err)
	equal(t, run(t, thread, nil, nil).Values().Log, list("a", "edited"))
}
