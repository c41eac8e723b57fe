package langgraph

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
)

func placeOf(t *runs.Thread) location { return location{ThreadID: t.Key.ID, GraphID: t.Graph()} }

// stateAt returns the state that ref names. Inside a subgraph only the newest can
// be had, and only while that is unfinished.
func (q *request) stateAt(t *runs.Thread, ref checkpointRef) (location, *weft.Snapshot[weft.Map], error) {
	place := placeOf(t)
	if ref.Namespace == "" {
		state, err := q.State(q.Ctx, t, ref.ID)
		return place, state, err
	}
	state, err := q.State(q.Ctx, t, "")
	if err != nil {
		return place, nil, err
	}
	for level := range strings.SplitSeq(ref.Namespace, "|") {
		node, id, _ := strings.Cut(level, ":")
		i := slices.IndexFunc(state.Tasks, func(t weft.Task) bool { return t.Node == node && t.Subgraph != nil && (id == "" || t.ID == id) })
		if i < 0 {
			return place, nil, refusal.Missing("checkpoint")
		}
		place, state = place.Inside(state.ID, state.Tasks[i]), state.Tasks[i].Subgraph
	}
	if ref.ID != "" && ref.ID != state.ID {
		return place, nil, refusal.Missing("checkpoint")
	}
	return place, state, nil
}

func (q stateRoutes) showState(ref checkpointRef, subgraphs bool) (any, error) {
	t, err := q.thread()
	if err != nil {
		return nil, err
	}
	place, state, err := q.stateAt(t, ref)
	if err != nil {
		return nil, err
	}
	return q.stateObject(place, state, subgraphs), nil
}

func (q stateRoutes) getState() (any, error) {
	return q.showState(checkpointRef{ID: q.Path("checkpoint_id")}, q.Flag("subgraphs"))
}

type stateQuery struct {
	Checkpoint checkpointRef `json:"checkpoint,omitzero"`
	Subgraphs  bool          `json:"subgraphs,omitempty"`
}

func (q stateRoutes) getStateAt() (any, error) {
	var b stateQuery
	if err := q.Decode(&b); err != nil {
		return nil, err
	}
	return q.showState(b.Checkpoint, b.Subgraphs)
}

type stateUpdate struct {
	Values       json.RawMessage `json:"values,omitempty"`
	Command      commandInput    `json:"command,omitzero"`
	AsNode       string          `json:"as_node,omitempty"`
	Checkpoint   checkpointRef   `json:"checkpoint,omitzero"`
	CheckpointID string          `json:"checkpoint_id,omitempty"`
}

func (q stateRoutes) updateState() (any, error) {
	var b stateUpdate
	t, err := q.thread()
	err = cmp.Or(err, q.Decode(&b))
	if err != nil {
		return nil, err
	}
	id, err := q.edit(t, &b)
	if err != nil {
		return nil, err
	}
	checkpoint := placeOf(t).Checkpoint(id)
	checkpoint["checkpoint_ns"] = b.Checkpoint.Namespace
	return object{"checkpoint": checkpoint, "configurable": checkpoint, "checkpoint_id": id}, nil
}

// edit applies an update to a thread, and returns the new checkpoint's id.
func (q *request) edit(t *runs.Thread, b *stateUpdate) (string, error) {
	g := q.Registry.Graphs[t.Graph()]
	if g == nil {
		return "", refusal.Invalid.Errorf("the thread has no graph of this server; run one on it first, or set graph_id in its metadata")
	}
	opts := weft.UpdateOptions{AsNode: b.AsNode, From: cmp.Or(b.Checkpoint.ID, b.CheckpointID)}
	if opts.AsNode == "__input__" {
		opts.AsNode = weft.Start
	}
	inner := *g
	for level := range strings.FieldsFuncSeq(b.Checkpoint.Namespace, func(r rune) bool { return r == '|' }) {
		node, _, _ := strings.Cut(level, ":")
		i := slices.IndexFunc(inner.Shape.Nodes, func(n weft.ShapeNode) bool { return n.Name == node && n.Subgraph != nil })
		if i < 0 {
			return "", refusal.Missing("checkpoint")
		}
		inner.Shape, opts.Inside, opts.From = inner.Shape.Nodes[i].Subgraph, append(opts.Inside, node), ""
	}
	if httpx.Absent(b.Values) {
		b.Values = b.Command.Update
	}
	values, err := q.updateOf(&inner, "values", b.Values)
	if err != nil {
		return "", err
	}
	targets, err := targetsOf(b.Command.Goto)
	if err != nil {
		return "", err
	}
	id, err := httpx.InSlot(q.Request, func() (string, error) {
		return q.Edit(q.Ctx, t, &runs.Command{Update: values, Goto: targets}, opts)
	})
	if refusal.Is(err, weft.ErrAmbiguous, weft.ErrBadWrite, weft.ErrBadRoute) {
		return "", refusal.Invalid.Errorf("%s", clientNames.Replace(refusal.Of(err).Text))
	}
	return id, err
}

// clientNames puts a request's keys where the engine's advice on an update has Go's names.
var clientNames = strings.NewReplacer(" in AsNode", " in as_node", "add a Goto ", "add command.goto ", "(weft.End ", `("`+weft.End+`" `)

type historyQuery struct {
	Limit      int             `json:"limit,omitempty"`
	Before     json.RawMessage `json:"before,omitempty" jsonschema:"a checkpoint, or its id"`
	Metadata   map[string]any  `json:"metadata,omitempty"`
	Checkpoint checkpointRef   `json:"checkpoint,omitzero"`
}

func (q stateRoutes) getHistory() (any, error) {
	page, err := q.QueryPaging()
	if err != nil {
		return nil, err
	}
	return q.history(&historyQuery{Limit: page.Limit}, q.Query("before"))
}

func (q stateRoutes) searchHistory() (any, error) {
	var b historyQuery
	if err := q.Decode(&b); err != nil {
		return nil, err
	}
	var before struct {
		checkpointRef
		Configurable checkpointRef `json:"configurable"`
	}
	if !httpx.Absent(b.Before) && json.Unmarshal(b.Before, &before.ID) != nil && json.Unmarshal(b.Before, &before) != nil {
		return nil, refusal.Invalid.Errorf("before must be a checkpoint, or its id")
	}
	return q.history(&b, cmp.Or(before.ID, before.Configurable.ID))
}

func (q *request) history(b *historyQuery, before string) (httpx.List, error) {
	q.mergeForUseStream()
	page := httpx.Paging{Limit: b.Limit}
	t, err := q.thread()
	err = cmp.Or(err, page.Check())
	if err != nil {
		return nil, err
	}
	if b.Checkpoint != (checkpointRef{}) { // then there is one at most
		place, state, err := q.stateAt(t, b.Checkpoint)
		if err != nil && !refusal.IsMissing(err) {
			return nil, err
		}
		return func(yield func(object, error) bool) {
			if err == nil && state.ID != "" && before == "" {
				yield(q.stateObject(place, state, false), nil)
			}
		}, nil
	}
	place := placeOf(t)
	return func(yield func(object, error) bool) {
		left := page.Limit
		for state, err := range q.Checkpoints(q.Ctx, t, before, page.Limit) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !runs.Contains(place.Metadata(state.Checkpoint), b.Metadata) {
				continue
			}
			left--
			if !yield(q.stateObject(place, state, false), nil) || left == 0 {
				return
			}
		}
	}, nil
}
