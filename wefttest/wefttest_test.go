package wefttest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/wefttest"
)

type state struct {
	Log []string `json:"log"`
}

var log = weft.List(func(s *state) *[]string { return &s.Log })

// chain returns a graph that runs the nodes a, b, ... in turn.
func chain(nodes ...weft.NodeFunc[state]) *weft.Graph[state] {
	g, last := weft.New(log), weft.Start
	for i, fn := range nodes {
		name := string(rune('a' + i))
		g.Node(name, fn)
		g.Edge(last, name)
		last = name
	}
	return g
}

func say(text string) weft.NodeFunc[state] {
	return func(context.Context, state) (*weft.Command, error) { return weft.Update(log.Append(text)), nil }
}

func TestThePathIsThatOfOneRun(t *testing.T) {
	r := wefttest.Run(t, newTeam(teamConfig{middleware: confirmSearch()}), agent.Say("How high?"), nil)
	r.AssertPath("begin", "supervisor")
	if len(r.Interrupts) != 1 {
		t.Fatalf("the interrupts are %v", r.Interrupts)
	}
	r.Then(weft.Resume(agent.Approve())).AssertPath("researcher", "supervisor", "writer", "supervisor")
}

func TestAnotherPathFailsAndShowsBoth(t *testing.T) {
	g := chain(say("a"), say("b"))
	g.Node("also", say("also"))
	g.Edge("a", "also")
	failsWith(t, func(t wefttest.T) {
		wefttest.Run(t, expect.Must(g.Compile()), weft.Update(), nil).AssertPath("a", "b")
	}, " got: a → also+b", "want: a → b")
}

func TestANodeRunsAloneOnItsState(t *testing.T) {
	g := chain(say("a"), say("b"), say("c"))
	g.BreakBefore, g.Input = []string{"b"}, []string{}
	r := wefttest.Node(t, expect.Must(g.Compile()), "b", state{Log: []string{"given"}}, nil)
	r.AssertPath("b")
	if !slices.Equal(r.Values.Log, []string{"given", "b"}) || !slices.Equal(r.Next, []string{"c"}) {
		t.Fatalf("the state is %v, and next is %v", r.Values, r.Next)
	}
	failsWith(t, func(t wefttest.T) { wefttest.Node(t, expect.Must(g.Compile()), "z", state{}, nil) }, `"z"`, "a, b, c")
}

func TestAnErrorEndsTheTestUnlessItMayFail(t *testing.T) {
	broken := errors.New("broken")
	app := expect.Must(chain(func(context.Context, state) (*weft.Command, error) { return nil, broken }).Compile())
	failsWith(t, func(t wefttest.T) { wefttest.Run(t, app, weft.Update(), nil) }, "node a: broken")
	if r := wefttest.Node(t, app, "a", state{}, &wefttest.Options{MayFail: true}); !errors.Is(r.Err, broken) {
		t.Fatalf("the error is %v", r.Err)
	}
}

func TestANodeThatChangesItsStateIsCaught(t *testing.T) {
	app := expect.Must(chain(say("a"), func(_ context.Context, s state) (*weft.Command, error) {
		s.Log[0] = "changed"
		return nil, nil
	}).Compile())
	failsWith(t, func(t wefttest.T) { wefttest.Run(t, app, weft.Update(), nil) }, "node b", "in place")
}

func TestATeamResumesFromEveryCrash(t *testing.T) {
	build := func() *weft.App[agent.SupervisorState] { return newTeam(teamConfig{middleware: confirmSearch()}) }
	if n := wefttest.Crash(t, build, nil, agent.Say("How high?"), weft.Resume(agent.Approve())); n < 20 {
		t.Fatalf("there were only %d crashes", n)
	}
}

func TestCrashCatchesWhatLivesInMemory(t *testing.T) {
	build := func() *weft.App[state] {
		remembered := "lost"
		return expect.Must(chain(
			func(context.Context, state) (*weft.Command, error) { remembered = "kept"; return nil, nil },
			func(ctx context.Context, s state) (*weft.Command, error) { return say(remembered)(ctx, s) },
		).Compile())
	}
	failsWith(t, func(t wefttest.T) { wefttest.Crash(t, build, nil, weft.Update()) }, "node b", `-    - "kept"`, `+    - "lost"`)
}

func TestCrashCatchesACallThatIsPaidForTwice(t *testing.T) {
	var clock atomic.Int64
	build := func() *weft.App[state] {
		return expect.Must(chain(func(ctx context.Context, _ state) (*weft.Command, error) {
			_, err := weft.Record(ctx, "pay", fmt.Sprint("at ", clock.Add(1)), func(context.Context) (bool, error) { return true, nil })
			return nil, err
		}).Compile())
	}
	failsWith(t, func(t wefttest.T) { wefttest.Crash(t, build, nil, weft.Update()) }, "-  pay: 1", "+  pay: 2")
}
