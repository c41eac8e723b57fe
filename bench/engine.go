package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/sqlite"
)

const fanOut = 100

type counter struct {
	N int `json:"n"`
}

func counterField() weft.SumField[counter, int] {
	return weft.Sum(func(s *counter) *int { return &s.N })
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %v, not %v", what, got, want)
	}
	return nil
}

// loop is a graph whose one node adds to a counter until it reaches steps.
type loop struct {
	app   *weft.App[counter]
	steps int
}

func newLoop(steps int) (loop, error) {
	n := counterField()
	g := weft.New(n)
	g.Node("tick", func(context.Context, counter) (*weft.Command, error) { return weft.Update(n.Add(1)), nil })
	g.Edge(weft.Start, "tick")
	g.Route("tick", func(_ context.Context, s counter) (*weft.Command, error) {
		if s.N < steps {
			return weft.Goto("tick"), nil
		}
		return weft.Goto(weft.End), nil
	}, "tick", weft.End)
	app, err := g.Compile()
	return loop{app, steps}, err
}

// run runs the loop on a new thread of db, or without a store if db is nil.
func (l loop) run(ctx context.Context, db store.Store) error {
	return l.runAs(ctx, db, weft.Key{ID: rand.Text()})
}

func (l loop) runAs(ctx context.Context, db store.Store, key weft.Key) error {
	invoke := l.app.Invoke
	if db != nil {
		invoke = l.app.Thread(db, key).Invoke
	}
	result, err := invoke(ctx, weft.Update(), nil)
	if err != nil {
		return err
	}
	return expect("Weft's counter", result.Values().N, l.steps)
}

// checkSaved runs the loop once, and checks that every step left a checkpoint.
func (l loop) checkSaved(ctx context.Context, db store.Store) error {
	key := weft.Key{ID: rand.Text()}
	if err := l.runAs(ctx, db, key); err != nil {
		return err
	}
	history, err := l.app.Thread(db, key).History(ctx, &weft.HistoryOptions{Limit: 2 * l.steps})
	if err == nil && len(history) < l.steps {
		err = fmt.Errorf("%d steps left %d checkpoints", l.steps, len(history))
	}
	return err
}

func (b *bench) w1(ctx context.Context) ([]row, error) {
	l, err := newLoop(b.steps)
	if err != nil {
		return nil, err
	}
	eino, err := b.einoLoop(ctx)
	if err != nil {
		return nil, err
	}
	work := func() error { return l.run(ctx, nil) }
	costs, err := interleave(b.rounds, b.repeated(b.steps, work), b.repeated(b.steps, eino), b.langGraph(ctx, "w1", b.steps))
	if err != nil {
		return nil, err
	}
	return []row{
		versus("W1, a step", elapsed(costs[0]), "LangGraph", elapsed(costs[2])).atLeast(150),
		versus("W1, a step", elapsed(costs[0]), "eino", elapsed(costs[1])).atLeast(1),
	}, nil
}

func (b *bench) w2(ctx context.Context) ([]row, error) {
	l, err := newLoop(b.steps)
	if err == nil {
		err = l.checkSaved(ctx, store.NewMemory())
	}
	if err != nil {
		return nil, err
	}
	work := func() error { return l.run(ctx, store.NewMemory()) }
	costs, err := interleave(b.rounds, b.repeated(b.steps, work), b.langGraph(ctx, "w2", b.steps))
	if err != nil {
		return nil, err
	}
	return []row{versus("W2, a step saved in memory", elapsed(costs[0]), "LangGraph", elapsed(costs[1])).atLeast(80)}, nil
}

func (b *bench) w2s(ctx context.Context) ([]row, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	db, err := sqlite.Open(ctx, filepath.Join(dir, "weft.db"), nil)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	bare, err := openBare(filepath.Join(dir, "bare.db"))
	if err != nil {
		return nil, err
	}
	defer bare.db.Close()
	l, err := newLoop(b.steps)
	if err != nil {
		return nil, err
	}
	// A WAL that still grows is slower to sync, so both are filled first.
	if err := errors.Join(l.checkSaved(ctx, db), bare.commit(b.steps)); err != nil {
		return nil, err
	}
	// A disk is noisier than a processor, so these sides get more rounds.
	costs, err := interleave(2*b.rounds+1,
		b.repeated(b.steps, func() error { return l.run(ctx, db) }),
		b.repeated(b.steps, func() error { return bare.commit(b.steps) }),
	)
	if err != nil {
		return nil, err
	}
	peer, err := interleave(1, b.langGraph(ctx, "w2s", b.steps))
	if err != nil {
		return nil, err
	}
	return []row{
		over("W2s, a durable step", elapsed(costs[0]), "a bare commit", elapsed(costs[1])).atMost(1.5),
		versus("W2s, a durable step", elapsed(costs[0]), "LangGraph", elapsed(peer[0])),
	}, bare.check()
}

// inParallel calls work with 0 to n-1 at once, and returns the first error.
func inParallel(n int, work func(int) error) error {
	var wg sync.WaitGroup
	var first error
	var once sync.Once
	for i := range n {
		wg.Go(func() {
			if err := work(i); err != nil {
				once.Do(func() { first = err })
			}
		})
	}
	wg.Wait()
	return first
}

// weftFan returns one run of a Send to fanOut tasks, and then one node.
func weftFan(ctx context.Context) (func() error, error) {
	var ran atomic.Int64
	n := counterField()
	g := weft.New(n)
	receiver := weft.AddReceiver(g, "work", func(context.Context, int) (*weft.Command, error) {
		ran.Add(1)
		return nil, nil
	})
	g.Node("join", func(context.Context, counter) (*weft.Command, error) {
		return weft.Update(n.Add(int(ran.Swap(0)))), nil
	})
	g.Route(weft.Start, func(context.Context, counter) (*weft.Command, error) {
		return receiver.Send(make([]int, fanOut)...), nil
	})
	g.Edge("work", "join")
	app, err := g.Compile()
	return func() error {
		result, err := app.Invoke(ctx, weft.Update(), nil)
		if err != nil {
			return err
		}
		return expect("the number of Weft's tasks", result.Values().N, fanOut)
	}, err
}

func (b *bench) w3(ctx context.Context) ([]row, error) {
	ours, errOurs := weftFan(ctx)
	pregel, errPregel := einoFan(ctx, false)
	dag, errDAG := einoFan(ctx, true)
	if err := errors.Join(errOurs, errPregel, errDAG); err != nil {
		return nil, err
	}
	costs, err := interleave(b.rounds, b.repeated(1, ours), b.repeated(1, pregel), b.repeated(1, dag), b.langGraph(ctx, "w3", fanOut))
	if err != nil {
		return nil, err
	}
	return []row{
		versus("W3, Send to 100", elapsed(costs[0]), "LangGraph", elapsed(costs[3])).atLeast(150),
		versus("W3, Send to 100", elapsed(costs[0]), "eino", elapsed(fastest(costs[1], costs[2]))).atLeast(1),
	}, nil
}
