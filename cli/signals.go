package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// errStopped is the cause of a context that a signal or Ctrl-C has ended.
var errStopped = errors.New("stopped by a signal")

// signals turns the process's signals into cancellations.
type signals struct {
	// turn, if set, is cancelled by the next interrupt in place of the command.
	turn     atomic.Pointer[context.CancelCauseFunc]
	received chan os.Signal
	done     chan struct{}
}

// watchSignals returns a context that an interrupt or SIGTERM cancels. After
// that, signals have their default effect again.
func watchSignals(ctx context.Context) (context.Context, *signals) {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &signals{received: make(chan os.Signal, 1), done: make(chan struct{})}
	signal.Notify(s.received, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer close(s.done)
		defer cancel(errStopped)
		defer signal.Stop(s.received)
		for received := range s.received {
			turn := s.turn.Swap(nil)
			if turn == nil || received != os.Interrupt {
				return
			}
			(*turn)(errStopped)
		}
	}()
	return ctx, s
}

// shield returns a context that the next interrupt cancels, leaving ctx alive.
// It works on a nil s, which sees no signals.
func (s *signals) shield(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if s == nil {
		return ctx, func() { cancel(nil) }
	}
	s.turn.Store(&cancel)
	return ctx, func() {
		s.turn.Store(nil)
		cancel(nil)
	}
}

// outliveReaders makes a closed pipe an error of the write, until release is
// called. Otherwise `weft run | head` would kill a call that is paid for.
func (s *signals) outliveReaders() (release func()) {
	if s == nil {
		return func() {}
	}
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	return func() { signal.Stop(broken) }
}

func (s *signals) close() {
	signal.Stop(s.received)
	close(s.received)
	<-s.done
}
