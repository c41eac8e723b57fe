package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/store"
)

func placeOf(t *runs.Thread) wire.Place {
	graph, _ := t.Metadata[runs.KeyGraph].(string)
	return wire.Place{ThreadID: t.Key.ID, GraphID: graph}
}

// stateAt returns the state that ref names. Inside a subgraph only the newest can
// be had, and only while that is unfinished.
func (q *request) stateAt(t *runs.Thread, ref checkpointRef) (wire.Place, *weft.Snapshot[weft.Map], error) {
	place := placeOf(t)
	if ref.Namespace == "" {
		state, err := q.runs.Snapshot(q.ctx, t, ref.ID)
		return place, state, err
	}
	state, err := q.runs.Snapshot(q.ctx, t, "")
	if err != nil {
		return place, nil, err
	}
	for level := range strings.SplitSeq(ref.Namespace, "|") {
		node, id, _ := strings.Cut(level, ":")
		i := slices.IndexFunc(state.Tasks, func(t weft.Task) bool { return t.Node == node && t.Subgraph != nil && (id == "" || t.ID == id) })
		if i < 0 {
			return place, nil, runs.NotFound("checkpoint")
		}
		place, state = place.Inside(state.ID, state.Tasks[i]), state.Tasks[i].Subgraph
	}
	if ref.ID != "" && ref.ID != state.ID {
		return place, nil, runs.NotFound("checkpoint")
	}
	return place, state, nil
}

func (q *request) showState(ref checkpointRef, subgraphs bool) (any, error) {
	t, err := q.thread()
	if err != nil {
		return nil, err
	}
	place, state, err := q.stateAt(t, ref)
	if err != nil {
		return nil, err
	}
	return q.wireState(place, state, subgraphs), nil
}

func (q *request) getState() (any, error) {
	return q.showState(checkpointRef{ID: q.r.PathValue("checkpoint_id")}, q.flag("subgraphs"))
}

type stateQuery struct {
	Checkpoint checkpointRef `json:"checkpoint,omitzero"`
	Subgraphs  bool          `json:"subgraphs,omitempty"`
}

func (q *request) getStateAt() (any, error) {
	var b stateQuery
	if err := q.decode(&b); err != nil {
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

func (q *request) updateState() (any, error) {
	var b stateUpdate
	t, err := q.thread()
	if err = cmp.Or(err, q.need("editing the state"), q.decode(&b)); err != nil {
		return nil, err
	}
	if err := q.idle(t); err != nil {
		return nil, err
	}
	id, err := q.edit(t, &b)
	if err != nil {
		return nil, err
	}
	checkpoint := placeOf(t).Checkpoint(id)
	checkpoint["checkpoint_ns"] = b.Checkpoint.Namespace
	return wire.Object{"checkpoint": checkpoint, "configurable": checkpoint, "checkpoint_id": id}, nil
}

// edit applies an update to a thread, and returns the new checkpoint's id.
func (q *request) edit(t *runs.Thread, b *stateUpdate) (string, error) {
	g := q.runs.GraphOf(t)
	if g == nil {
		return "", invalid("the thread has no graph of this server; run one on it first, or set graph_id in its metadata")
	}
	opts := &weft.UpdateOptions{AsNode: b.AsNode, From: cmp.Or(b.Checkpoint.ID, b.CheckpointID), Context: q.cfg.Context}
	if opts.AsNode == "__input__" {
		opts.AsNode = weft.Start
	}
	inner := *g
	for level := range strings.FieldsFuncSeq(b.Checkpoint.Namespace, func(r rune) bool { return r == '|' }) {
		node, _, _ := strings.Cut(level, ":")
		i := slices.IndexFunc(inner.Shape.Nodes, func(n weft.ShapeNode) bool { return n.Name == node && n.Subgraph != nil })
		if i < 0 {
			return "", runs.NotFound("checkpoint")
		}
		inner.Shape, opts.Inside, opts.From = inner.Shape.Nodes[i].Subgraph, append(opts.Inside, node), ""
	}
	if absent(b.Values) {
		b.Values = b.Command.Update
	}
	values, err := q.updateOf(&inner, "values", b.Values)
	if err != nil {
		return "", err
	}
	c := new(runs.Command)
	c.Update, _ = jsonx.Marshal(values) // it is JSON already
	if c.Goto, err = targetsOf(b.Command.Goto); err != nil {
		return "", err
	}
	update, err := (&runs.Spec{Command: c}).Build()
	if err != nil {
		return "", err
	}
	return g.App.Thread(q.cfg.Store, t.Key).UpdateState(q.ctx, update, opts)
}

type historyQuery struct {
	Limit      int             `json:"limit,omitempty"`
	Before     json.RawMessage `json:"before,omitempty" jsonschema:"a checkpoint, or its id"`
	Metadata   map[string]any  `json:"metadata,omitempty"`
	Checkpoint checkpointRef   `json:"checkpoint,omitzero"`
}

func (q *request) getHistory() (any, error) {
	page, err := q.queryPaging()
	if err != nil {
		return nil, err
	}
	return q.history(&historyQuery{Limit: page.Limit}, q.r.URL.Query().Get("before"))
}

func (q *request) searchHistory() (any, error) {
	var b historyQuery
	if err := q.decode(&b); err != nil {
		return nil, err
	}
	var before struct {
		checkpointRef
		Configurable checkpointRef `json:"configurable"`
	}
	if !absent(b.Before) && json.Unmarshal(b.Before, &before.ID) != nil && json.Unmarshal(b.Before, &before) != nil {
		return nil, invalid("before must be a checkpoint, or its id")
	}
	return q.history(&b, cmp.Or(before.ID, before.Configurable.ID))
}

func (q *request) history(b *historyQuery, before string) (any, error) {
	page := paging{Limit: b.Limit}
	t, err := q.thread()
	if err = cmp.Or(err, page.check()); err != nil {
		return nil, err
	}
	states := []wire.Object{}
	g := q.runs.GraphOf(t)
	if g == nil || b.Checkpoint != (checkpointRef{}) { // then there is one at most
		place, state, err := q.stateAt(t, b.Checkpoint)
		if err == nil && state.ID != "" && before == "" {
			states = append(states, q.wireState(place, state, false))
		} else if runs.IsNotFound(err) {
			err = nil
		}
		return states, err
	}
	place := placeOf(t)
	for {
		list, err := g.App.Thread(q.cfg.Store, t.Key).History(q.ctx, &weft.HistoryOptions{Before: before, Limit: page.Limit})
		if errors.Is(err, store.ErrNotFound) {
			err = runs.NotFound("checkpoint")
		}
		for _, state := range list {
			if before = state.ID; len(states) < page.Limit && runs.Contains(place.Metadata(state.Checkpoint), b.Metadata) {
				states = append(states, q.wireState(place, state, false))
			}
		}
		if err != nil || len(list) < page.Limit || len(states) == page.Limit {
			return states, err
		}
	}
}
