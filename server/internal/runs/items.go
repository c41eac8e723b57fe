package runs

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

// Items returns the long-term store for use outside a run. What it pays to embed a
// text is limited by the owner's day, and entered in their usage.
func (s *Service) Items() store.ItemStore { return meteredItems{s.Threads, s} }

type meteredItems struct {
	store.ItemStore
	service *Service
}

func (m meteredItems) PutItem(ctx context.Context, owner string, item store.Item) error {
	return m.service.meter(ctx, owner, func(ctx context.Context) error { return m.ItemStore.PutItem(ctx, owner, item) })
}

func (m meteredItems) SearchItems(ctx context.Context, owner string, q store.ItemQuery) (found []store.Item, err error) {
	err = m.service.meter(ctx, owner, func(ctx context.Context) (err error) {
		found, err = m.ItemStore.SearchItems(ctx, owner, q)
		return err
	})
	return found, err
}

// meter does work in a node of its own, as that is where calls are counted.
func (s *Service) meter(ctx context.Context, owner string, work func(context.Context) error) error {
	day, refused := s.dayOf(s.read(ctx), owner)
	budget := weft.Budget{Tokens: day.Tokens, Cost: day.Cost}
	if refused != nil {
		budget = weft.Budget{Tokens: 1, Cost: math.Inf(1)} // Work that costs nothing goes on.
	}
	var failure error
	g := weft.New[struct{}]()
	g.Node("work", func(node context.Context, _ struct{}) (*weft.Command, error) {
		node, cancel := context.WithCancel(node)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		failure = work(node)
		return nil, nil
	})
	g.Edge(weft.Start, "work")
	app, err := g.Compile()
	if err != nil {
		return err
	}
	// A request that is cancelled still pays for what it has sent.
	lasting := context.WithoutCancel(ctx)
	result, err := app.Invoke(lasting, weft.Update(), &weft.RunOptions{Budget: budget})
	if err == nil && result.Usage.Calls > 0 {
		err = s.Threads.AddUsage(lasting, owner, []store.Charge{{Day: today(), Agent: "store", Model: "embedding", Usage: result.Usage}})
	}
	if errors.Is(failure, weft.ErrBudget) {
		return cmp.Or(refused, day.Refusal)
	}
	return cmp.Or(failure, err)
}
