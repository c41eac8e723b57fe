package engine

import (
	"context"

	"github.com/weft/weft/store"
)

// Day is what an owner may still spend today, in all runs on all servers. Where
// there is no limit, Tokens is math.MaxInt64 and Cost is +Inf.
type Day struct {
	Tokens int64
	Cost   float64
	// Contended means that calls in flight hold some more, which they may not use up.
	Contended bool
	// Refusal is the error for a call that does not fit.
	Refusal error
}

// Ledger holds a run to a limit that it shares with other runs.
type Ledger interface {
	// Opening returns what was left when the run began.
	Opening() Day
	// Hold calls plan, perhaps more than once, with what is left, and sets aside
	// what the last call returns. Call release once the real cost has been stored.
	Hold(ctx context.Context, plan func(Day) (store.Usage, error)) (release func(), err error)
}

type ledgerKey struct{}

// WithLedger returns a context under which every reservation is also made in l.
func WithLedger(ctx context.Context, l Ledger) context.Context {
	return context.WithValue(ctx, ledgerKey{}, l)
}

// LedgerOf returns the ledger of ctx, or nil.
func LedgerOf(ctx context.Context) Ledger {
	l, _ := ctx.Value(ledgerKey{}).(Ledger)
	return l
}
