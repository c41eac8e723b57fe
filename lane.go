package weft

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

// lane is a line of execution in an attempt: its body, a Record's function,
// or a Scope. What happens in a lane is identified by the lane's key and by
// how often the same has happened there before, which is the same each time
// that the node restarts.
type lane struct {
	owner  *attempt
	parent *lane
	key    string
	// order ranks the lane's interrupts among those of the attempt.
	order int
	// call is the record that the lane is inside, if any.
	call *recording

	// These are guarded by the attempt's mutex.
	counts  map[string]int
	records []string
}

type laneKey struct{}

// laneOf returns the lane that ctx runs in, or nil outside a node.
func laneOf(ctx context.Context) *lane {
	l, _ := ctx.Value(laneKey{}).(*lane)
	return l
}

// occurrence counts one more of what name stands for, and returns its key and
// how many came before it.
func (l *lane) occurrence(name string) (key string, before int, err error) {
	a := l.owner
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended {
		return "", 0, errEnded
	}
	if l.counts == nil {
		l.counts = map[string]int{}
	}
	before = l.counts[name]
	l.counts[name]++
	return journal.Digest(l.key, name, strconv.Itoa(before)), before, nil
}

func (l *lane) emit(kind EventKind, data any) bool {
	t := l.owner.task
	return t.frame.wants(kind) && l.owner.whileLive(func() {
		e := t.event(kind)
		e.Data = data
		t.frame.announce(e)
	}) == nil
}

// Scope returns a context for one of several goroutines of a node. Records,
// interrupts and called graphs are matched up by their order when a node
// restarts, and goroutines have no order, so give each a Scope. Call it before
// starting the goroutine, with a name that is the same after a restart.
func Scope(ctx context.Context, name string) context.Context {
	l := laneOf(ctx)
	if l == nil {
		return ctx
	}
	key, _, _ := l.occurrence("scope:" + name) // if the node has returned, using the scope says so
	a := l.owner
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lanes++
	return context.WithValue(ctx, laneKey{}, &lane{owner: a, parent: l, key: key, order: a.lanes, call: l.call})
}

// Owner returns the owner of the running thread. No input and no model can
// change it. It is empty outside a run on a thread.
func Owner(ctx context.Context) string { return ThreadKey(ctx).Owner }

// ThreadKey returns the key of the running thread, or the zero Key.
func ThreadKey(ctx context.Context) Key {
	if r := runOf(ctx); r != nil {
		return r.key
	}
	return Key{}
}

// Claims returns a copy of the run's [RunOptions.Claims].
func Claims(ctx context.Context) map[string]string {
	if r := runOf(ctx); r != nil {
		return maps.Clone(r.opts.Claims)
	}
	return nil
}

// ContextOf returns the run's [RunOptions.Context], if it is a T.
func ContextOf[T any](ctx context.Context) (value T, ok bool) {
	if r := runOf(ctx); r != nil {
		value, ok = r.opts.Context.(T)
	}
	return value, ok
}

// StateOf returns the state that the running node got, for its tools and its
// error handler to read. T is the state's type, a [Map], or a struct with some
// of its fields. The value must not be changed.
func StateOf[T any](ctx context.Context) (T, error) {
	l := laneOf(ctx)
	if l == nil {
		var none T
		return none, errors.New("weft: there is no state outside a node; pass on the node's context")
	}
	return viewAs[T](l.owner.task.frame.g.layout, l.owner.state)
}

// NodePath returns the name of the running node, after those of the nodes
// around it. It is nil outside a node.
func NodePath(ctx context.Context) []string {
	if l := laneOf(ctx); l != nil {
		return slices.Clip(l.owner.task.nodePath())
	}
	return nil
}

// Items returns the long-term store of the running thread's owner.
func Items(ctx context.Context) (store.Items, error) {
	r := runOf(ctx)
	if r == nil || r.store == nil {
		return store.Items{}, fail(ErrNoThread, "the long-term store comes with one; run the graph with App.Thread")
	}
	return store.Items{Store: r.store, Owner: r.key.Owner}, nil
}
