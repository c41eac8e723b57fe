package crash

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/store"
)

// world is what lies outside a graph, and so outlasts its Apps.
type world struct {
	// onCall sees each execution of a recorded call, by its idempotency key.
	onCall func(ctx context.Context, key string)
	// tried holds the flaky tasks that have had their failure.
	tried sync.Map
}

// receipt is the result of a recorded call. Only Value reaches the state.
type receipt struct {
	Key   string
	Value uint32
}

var errFlaky = errors.New("flaky")

// call makes a recorded call, with depth more inside it.
func (w *world) call(ctx context.Context, input uint32, depth int) (uint32, error) {
	r, err := weft.Record(ctx, "call", input, func(ctx context.Context) (r receipt, err error) {
		r = receipt{weft.IdempotencyKey(ctx), hash("reply", input)}
		if w.onCall != nil {
			w.onCall(ctx, r.Key)
		}
		if depth > 0 {
			r.Value, err = w.call(ctx, r.Value, depth-1)
		}
		weft.Charge(ctx, "model", store.Usage{Calls: 1})
		return r, err
	})
	return r.Value, err
}

// An action is a part of a node's body. It turns one number into the next, so
// a node's writes depend on all that it read, was told and got back.
type action func(ctx context.Context, n uint32) (uint32, error)

// dice draws a random graph. I is the state of its subgraphs.
type dice[I any] struct {
	*rand.Rand
	world *world
	inner *handles[I]
}

func (d dice[I]) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice[I]) pick(names []string) string { return names[d.IntN(len(names))] }

// randomApp compiles a graph whose result depends on its inputs and answers alone.
func randomApp[S, I any](w *world, seed uint64, top *handles[S], nested *handles[I]) *weft.App[S] {
	return randomGraph(dice[I]{rand.New(rand.NewPCG(seed, 0)), w, nested}, top, 0, nil)
}

// randomGraph draws a graph whose edges lead forward, but for one bounded
// cycle. exits are the nodes of the enclosing graph that it may go to.
func randomGraph[S, I any](d dice[I], h *handles[S], depth int, exits []string) *weft.App[S] {
	g := h.graph(depth > 0)
	g.Persistent = depth > 0 && d.oneIn(2)
	names := make([]string, 1+d.IntN(3)+2*(1-min(depth, 1)))
	for i, letter := range d.Perm(len(names)) {
		names[i] = string(rune('a' + letter))
	}
	work := d.actions(2, nil)
	worker := weft.AddReceiver(g, "worker", func(ctx context.Context, item uint32) (*weft.Command, error) {
		n, err := work(ctx, item)
		return weft.Update(h.log.Append(fmt.Sprint("worker", n)), h.recent.Write(fmt.Sprint(n))), err
	})
	retry := weft.Retry{Attempts: 2, Backoff: time.Nanosecond, If: func(err error) bool { return errors.Is(err, errFlaky) }}
	worker.With(weft.NodeOptions{Retry: retry})
	for i, name := range names {
		later := slices.Concat(names[i+1:], []string{weft.End})
		options := weft.NodeOptions{Defer: d.oneIn(7), Retry: retry}
		if depth < 2 && d.oneIn(4+2*depth) {
			g.Subgraph(name, randomGraph(d, d.inner, depth+1, later)).With(options)
		} else {
			g.Node(name, randomBody(d, h, name, depth, later, exits)).With(options)
		}
		switch {
		case i == 0 || d.oneIn(5):
			g.Edge(weft.Start, name)
		case i > 1 && d.oneIn(3):
			g.Join([]string{names[i-1], d.pick(names[:i-1])}, name)
		default:
			g.Edge(d.pick(names[:i]), name)
		}
		if sends := d.oneIn(2); d.oneIn(3) {
			g.Route(name, func(_ context.Context, s S) (*weft.Command, error) {
				n := hash(view(s))
				to := later[int(n)%len(later)]
				switch {
				case !sends:
					return weft.Goto(to), nil
				case n%4 == 0 && to != weft.End:
					return weft.Send(to, map[string]any{"log": []string{"sent"}}), nil
				}
				return worker.Send([]uint32{n, n, n + 1}[:n%4]...), nil
			})
		}
	}
	if back := d.pick(names); d.oneIn(3) {
		g.Node("lap", func(_ context.Context, s S) (*weft.Command, error) {
			if view(s).Laps > 0 {
				return nil, nil
			}
			return weft.Update(h.laps.Add(1)).Goto(back), nil
		})
		g.Edge(names[len(names)-1], "lap")
	}
	if d.oneIn(6) {
		g.BreakBefore = []string{d.pick(names)}
	}
	if d.oneIn(6) {
		g.BreakAfter = []string{d.pick(names)}
	}
	return expect.Must(g.Compile())
}

func randomBody[S, I any](d dice[I], h *handles[S], name string, depth int, later, exits []string) weft.NodeFunc[S] {
	work, to, up := d.actions(depth, later), weft.End, len(exits) > 0 && d.oneIn(4)
	if up {
		to = d.pick(exits)
	} else if d.oneIn(4) {
		to = d.pick(later)
	}
	return func(ctx context.Context, state S) (*weft.Command, error) {
		s := view(state)
		n, err := work(ctx, hash(name, s))
		if err != nil {
			return nil, err
		}
		cmd := randomWrites(h, s, n).Goto(to)
		if up {
			return cmd.Parent(), nil
		}
		if depth > 0 {
			cmd.Update(h.memo.Append(fmt.Sprint(n)))
		}
		return cmd, nil
	}
}

// randomWrites returns the writes that n stands for. Those that can conflict
// with a sibling's are rare, so that most runs reach their end.
func randomWrites[S any](h *handles[S], s inner, n uint32) *weft.Command {
	word, key := "<词 "+strconv.Itoa(int(n))+` "long enough to be shared" #1>`, strconv.Itoa(int(n%3))
	cmd := weft.Update(h.log.Append(word))
	for _, w := range []struct {
		oneIn uint32
		write weft.Write
	}{
		{2, h.cost.Add(float64(n%7) / 10)}, {3, h.tags.Put(key, word)}, {3, h.recent.Write(word)},
		{2, h.notes.Append(note{key, word})}, {12, h.last.Set(word)}, {30, h.notes.Clear()},
		{30, h.log.Overwrite(nil)}, {30, h.tags.Overwrite(nil)}, {30, h.cost.Overwrite(1)},
		{30, h.recent.Overwrite([]string{word})}, {30, h.notes.Overwrite([]note{{"kept", word}})},
	} {
		n = hash(n)
		if n%w.oneIn == 0 {
			cmd.Update(w.write)
		}
	}
	if len(s.Notes) > 0 && hash(n)%8 == 0 {
		return weft.Update(h.notes.Remove(s.Notes[0].Name)).And(cmd)
	}
	return cmd
}

// actions draws up to three actions, to run in order.
func (d dice[I]) actions(depth int, exits []string) action {
	var all []action
	flaky := d.oneIn(6)
	for range d.IntN(4) {
		all = append(all, d.action(depth, exits))
	}
	return func(ctx context.Context, n uint32) (_ uint32, err error) {
		for _, act := range all {
			n, err = act(ctx, n)
			if err != nil {
				return 0, err
			}
		}
		if _, tried := d.world.tried.LoadOrStore(weft.IdempotencyKey(ctx), true); flaky && !tried {
			return 0, errFlaky
		}
		return n, nil
	}
}

func (d dice[I]) action(depth int, exits []string) action {
	switch kind := d.IntN(10); {
	case kind < 2:
		return func(ctx context.Context, n uint32) (uint32, error) { return weft.Interrupt[uint32](ctx, n) }
	case kind < 3:
		return together(d.action(2, nil), d.action(2, nil))
	case kind < 4 && depth < 2:
		app := randomGraph(d, d.inner, depth+1, exits)
		return func(ctx context.Context, n uint32) (uint32, error) {
			result, err := app.Invoke(ctx, weft.Update(d.inner.log.Append(fmt.Sprint(n))), nil)
			if err != nil {
				return 0, err
			}
			return hash(view(result.Values())), nil
		}
	}
	nested := d.IntN(4) / 3
	return func(ctx context.Context, n uint32) (uint32, error) { return d.world.call(ctx, n, nested) }
}

// together runs actions in goroutines of one node.
func together(actions ...action) action {
	return func(ctx context.Context, n uint32) (uint32, error) {
		results, errs := make([]uint32, len(actions)), make([]error, len(actions))
		var wg sync.WaitGroup
		for i, act := range actions {
			ctx := weft.Scope(ctx, "part")
			wg.Go(func() { results[i], errs[i] = act(ctx, n+uint32(i)) })
		}
		wg.Wait()
		return hash(results), errors.Join(errs...)
	}
}
