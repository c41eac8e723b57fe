package weft_test

import (
	"encoding/json"
	"testing"

	"github.com/weft/weft"
)

func TestCompileReportsEveryMistakeAtOnce(t *testing.T) {
	g := weft.New(text, text, data, count, logs, notes, nil, weft.Value(func(*State) *int { return new(int) }),
		weft.Reducer[State, int, int](func(s *State) *int { return &s.Best }, nil))
	g.Input, g.BreakAfter, g.Budget.Calls = list("nofield"), list("nobreak"), -1
	g.Node("a", say("a")).With(weft.NodeOptions{Destinations: list("nodest"), Reads: list("noread")})
	g.Node("a", say("a"))
	g.Node(weft.End, say("end"))
	g.Node("x:y", say("x"))
	g.Node("empty", nil)
	g.Subgraph("nosub", (*weft.App[State])(nil))
	g.Edge("nofrom", "noto")
	g.Join(list("a", "nojoin"), "empty")
	g.Route("a", nil, "noroute")
	_, err := g.Compile()
	wantErr(t, err, weft.ErrInvalidGraph, `"text" has two handles`, `"tags" has no handle`, "a handle is nil", "does not point at",
		`reducer of the field "best"`, "nofield", "nobreak", "negative", "nodest", "noread", `two nodes are named "a"`,
		`"__end__" cannot name`, "x:y", `"empty" has no function`, "nosub", "nofrom", "noto", "nojoin", "noroute", "no entry")
}

func TestCompileRefusesAStateThatIsNoStruct(t *testing.T) {
	_, err := weft.New[int]().Compile()
	wantErr(t, err, weft.ErrInvalidGraph, "use a struct")
}

func TestEmbeddedFieldsNeedHandlesAndHiddenOnesDoNot(t *testing.T) {
	type Base struct{ N int }
	type S struct {
		Base
		Scratch string `json:"-"`
	}
	n := weft.Sum(func(s *S) *int { return &s.N })
	g := weft.New(n)
	g.Edge(weft.Start, weft.End)
	equal(t, n.Name(), "N")
	equal(t, run(t, compile(t, g), weft.Update(n.Add(2)), nil).Values().N, 2)
}

func TestAnAppIgnoresLaterChangesToItsGraph(t *testing.T) {
	g := chain(say("a"))
	app := compile(t, g)
	g.Node("late", say("late"))
	g.Edge("a", "late")
	equal(t, run(t, app, weft.Update(), nil).Values().Log, list("a"))
}

func TestUnreachableNodesAreReported(t *testing.T) {
	g := single(say("a"), weft.NodeOptions{Destinations: list("declared")})
	for _, name := range list("declared", "island", "shore") {
		g.Node(name, say(name))
	}
	g.Edge("island", "shore")
	equal(t, compile(t, g).Shape().Unreachable, list("island", "shore"))
}

func TestMermaidShowsDestinationsSubgraphsAndOddNames(t *testing.T) {
	g := single(say("a"), weft.NodeOptions{Destinations: list("子图", weft.End)})
	g.Subgraph("子图", compile(t, chain(say("in"))))
	g.Node("<b>\"\n", say("odd"))
	equal(t, compile(t, g).Mermaid(), `flowchart TD
  n_start([start])
  n_0["#60;b#62;#34;#10; (unreachable)"]
  n_1["a"]
  subgraph n_2 ["子图"]
    n_2_start([start])
    n_2_0["a"]
    n_2_end(["end"])
    n_2_start --> n_2_0
    n_2_0 --> n_2_end
  end
  n_end(["end"])
  n_start --> n_1
  n_0 --> n_end
  n_1 -.-> n_2
  n_1 -.-> n_end
  n_2 --> n_end
`)
}

func TestSchemasDescribeInputOutputAndState(t *testing.T) {
	g := chain(say("a"))
	g.Input, g.Output = list("text"), list("count")
	s := compile(t, g).Shape().Schemas()
	equal(t, string(s.Input), `{"properties":{"text":{"type":"string"}},"type":"object"}`)
	equal(t, string(s.Output), `{"properties":{"count":{"type":"integer"}},"type":"object"}`)
	var state struct{ Properties map[string]any }
	ok(t, json.Unmarshal(s.State, &state))
	equal(t, len(state.Properties), 7)
}

func TestInputAndOutputSelectFields(t *testing.T) {
	g := chain(func(_ Ctx, s State) (Cmd, error) { return weft.Update(logs.Append(s.Text), count.Add(1)), nil })
	g.Input, g.Output = list("text"), list("log", "count")
	got := run(t, compile(t, g), weft.Update(text.Set("hi"), count.Add(100)), nil).Values()
	equal(t, []any{got.Text, got.Count, got.Log}, []any{"", 1, list("hi")})
}
