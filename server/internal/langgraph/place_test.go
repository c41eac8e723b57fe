package langgraph

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/store"
)

func TestWorkThatOnlyRunsOnRequestIsNoBreakpoint(t *testing.T) {
	for optional, want := range map[bool]string{true: `"next":[]`, false: `"next":["more"]`} {
		g := weft.New[weft.Map]()
		g.Node("more", func(context.Context, weft.Map) (*weft.Command, error) { return nil, nil }).With(weft.NodeOptions{Optional: optional})
		g.Edge(weft.Start, "more")
		thread := expect.Must(g.Compile()).Thread(store.NewMemory(), weft.Key{ID: "t"})
		expect.Must(thread.Invoke(t.Context(), weft.Update(), &weft.RunOptions{BreakBefore: []string{"more"}}))
		expect.Has(t, string(expect.Must(json.Marshal(location{}.State(expect.Must(thread.State(t.Context())), false)))), want)
		expect.Has(t, string(expect.Must(json.Marshal(location{}.State(expect.Must(thread.History(t.Context(), nil))[0], false)))), want)
	}
}
