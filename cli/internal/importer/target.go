package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// target is what the graph that continues the threads can read from a log.
type target struct {
	version int
	types   map[string]reflect.Type
	// ops holds the operation that extends a field, for those that have one.
	ops map[string]journal.Op
}

var conversationType = reflect.TypeFor[[]llm.Message]()

func newTarget(ctx context.Context, graph *weft.App[weft.Map]) (*target, error) {
	t := &target{types: graph.Shape().Fields, ops: map[string]journal.Op{}}
	for name, typ := range t.types {
		takes := func(w weft.Write) bool { return graph.Validate(weft.Update(w)) == nil }
		switch {
		case typ == conversationType && takes(llm.Messages(weft.Entry[[]llm.Message](name)).Append()):
			t.ops[name] = journal.Upsert
		case takes(weft.List(weft.Entry[[]any](name)).Append()):
			t.ops[name] = journal.Append
		case takes(weft.Merge(weft.Entry[map[string]any](name)).Merge(nil)):
			t.ops[name] = journal.Merge
		}
	}
	// A run that is drained from the start stores its version, and runs no node.
	db, key, drained := store.NewMemory(), store.Key{ID: "probe"}, make(chan struct{})
	close(drained)
	_, runErr := graph.Thread(db, key).Invoke(ctx, weft.Update(), &weft.RunOptions{Drain: drained})
	j, err := journal.Read(ctx, db, key)
	if err != nil || j.Root.Head == nil {
		return nil, fmt.Errorf("langgraph: the agent cannot start a thread: %w", errors.Join(runErr, err))
	}
	t.version = j.Root.Head.Version
	return t, nil
}

// takes reports whether the log may hold this operation on a field.
func (t *target) takes(name string, op journal.Op) bool {
	return t.types[name] == nil || t.ops[name] == op
}

// fits reports whether the graph can read this value of a field.
func (t *target) fits(name string, value json.RawMessage) bool {
	typ := t.types[name]
	return typ == nil || jsonx.Unmarshal(value, reflect.New(typ).Interface()) == nil
}
