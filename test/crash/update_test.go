package crash

import (
	"context"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/store"
)

func TestThreadStaysReadableWhenAnUpdateRemovesWhatItsSubgraphRemoved(t *testing.T) {
	sub := ofInner.graph(true)
	sub.Node("remove", func(context.Context, inner) (*weft.Command, error) {
		return weft.Update(ofInner.notes.Remove("a")), nil
	})
	sub.Edge(weft.Start, "remove")
	sub.BreakAfter = []string{"remove"}
	g := ofOuter.graph(false)
	g.Subgraph("sub", expect.Must(sub.Compile()))
	g.Edge(weft.Start, "sub")
	thread := expect.Must(g.Compile()).Thread(store.NewMemory(), key)

	expect.Must(thread.Invoke(t.Context(), weft.Update(ofOuter.notes.Append(note{Name: "a"})), nil))
	expect.Must(thread.UpdateState(t.Context(), weft.Update(ofOuter.notes.Remove("a"), ofOuter.notes.Append(note{Name: "b"})), nil))
	inside := expect.Must(thread.State(t.Context())).Tasks[0].Subgraph
	if got, want := text(inside.Values["notes"]), `[{"name":"b","text":""}]`; got != want {
		t.Errorf("the subgraph has the notes %s, want %s", got, want)
	}
	if _, err := thread.Invoke(t.Context(), nil, nil); err != nil {
		t.Errorf("the subgraph cannot hand its writes back: %v", err)
	}
}
