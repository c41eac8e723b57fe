package engine

import (
	"context"
	"errors"
	"sync/atomic"
)

// ErrOutage is, in an evaluation, the failure of a service that says nothing of the agent.
// It halts the run, so that nothing is built on it, and a later run makes the call again.
var ErrOutage = errors.New("a service is out")

type outage struct{ error }

func (o outage) Unwrap() []error { return []error{o.error, ErrOutage} }

// Outage returns the error of a call that failed for its service or its settings, and not
// for what was asked. In an evaluation that is also [ErrOutage], and elsewhere only err.
func Outage(ctx context.Context, err error) error {
	w, _ := ctx.Value(outageWatchKey{}).(*OutageWatch)
	if w == nil {
		return err
	}
	met := &outage{err}
	for ; w != nil; w = w.around {
		w.met.CompareAndSwap(nil, met)
	}
	return met
}

// OutageWatch learns of an outage inside a task or a record, whose code may swallow the error.
type OutageWatch struct {
	around *OutageWatch
	met    atomic.Pointer[outage]
}

type outageWatchKey struct{}

// WatchOutages returns the context for the work to be watched. Outside an evaluation the watch is nil.
func WatchOutages(ctx context.Context) (context.Context, *OutageWatch) {
	if StandInOf(ctx) == nil {
		return ctx, nil
	}
	w := new(OutageWatch)
	w.around, _ = ctx.Value(outageWatchKey{}).(*OutageWatch)
	return context.WithValue(ctx, outageWatchKey{}, w), w
}

// Or returns the error that the work ends with: its outage if it has met one, and else err.
func (w *OutageWatch) Or(err error) error {
	if w == nil || w.met.Load() == nil || errors.Is(err, ErrOutage) {
		return err
	}
	return w.met.Load()
}
