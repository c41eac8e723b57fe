package weft

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/store"
)

// ledgerPoll is about how often a call asks again for what other runs hold.
const ledgerPoll = 100 * time.Millisecond

// within returns what is left under both a and the day's limit.
func (a Allowance) within(day engine.Day) Allowance {
	if day.Tokens < a.Tokens || day.Cost < a.Cost {
		a.Tokens, a.Cost = min(a.Tokens, day.Tokens), min(a.Cost, day.Cost)
		a.Contended, a.Shared = a.Contended || day.Contended, true
	}
	return a
}

// reserveIn makes one try, in the run's accounts and in a ledger together. It
// returns a channel if it is worth trying again.
func (f *frame) reserveIn(ctx context.Context, ledger engine.Ledger, plan holdPlan) (release func(), wait <-chan struct{}, err error) {
	r := f.run
	if r.bank.owes() { // Or this call could wait for one of its own run that has ended.
		if err := r.save(store.Busy); err != nil {
			return nil, nil, err
		}
	}
	var own func()
	var heldElsewhere bool
	letGo := func() {
		if own != nil {
			own()
		}
	}
	shared, err := ledger.Hold(ctx, func(day engine.Day) (hold store.Usage, err error) {
		letGo()
		own, wait, err = r.bank.reserve(f, func(left Allowance) (store.Usage, error) {
			heldElsewhere = false
			if _, err := plan(left); err != nil {
				return store.Usage{}, err
			}
			left = left.within(day)
			hold, err = plan(left)
			if !errors.Is(err, ErrBudget) {
				return hold, err
			}
			heldElsewhere = left.Contended
			return hold, day.Refusal
		})
		return hold, err
	})
	if err == nil {
		return sync.OnceFunc(func() {
			own()
			r.bank.owe(shared)
		}), nil, nil
	}
	letGo()
	if heldElsewhere {
		later := make(chan struct{})
		time.AfterFunc(ledgerPoll/2+rand.N(ledgerPoll), func() { close(later) })
		wait = later
	}
	return nil, wait, err
}

// owe has a hold in the ledger released after the next save, which stores the
// charge that takes its place.
func (b *bank) owe(release func()) {
	b.Lock()
	defer b.Unlock()
	b.owed = append(b.owed, release)
}

func (b *bank) owes() bool {
	b.Lock()
	defer b.Unlock()
	return len(b.owed) > 0
}

func (b *bank) takeOwed() []func() {
	b.Lock()
	defer b.Unlock()
	owed := b.owed
	b.owed = nil
	return owed
}
