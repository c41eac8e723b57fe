package postgres

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// queueErrors is River's log. River tells nobody else of a panic in a job, or
// that it cannot fetch jobs, but it does so at every poll of an outage. So only
// errors are passed on, each kind at most once a minute.
type queueErrors struct {
	to *slog.Logger

	mu   sync.Mutex
	last map[string]time.Time
}

func (*queueErrors) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError
}

func (q *queueErrors) Handle(ctx context.Context, r slog.Record) error {
	if !q.due(r.Message, r.Time) {
		return nil
	}
	attrs := []slog.Attr{slog.String("what", r.Message)}
	for attr := range r.Attrs {
		attrs = append(attrs, attr)
	}
	q.to.LogAttrs(ctx, slog.LevelWarn, "the queue of runs met an error, and will try again", attrs...)
	return nil
}

func (q *queueErrors) due(kind string, now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if now.Sub(q.last[kind]) < time.Minute {
		return false
	}
	if q.last == nil {
		q.last = map[string]time.Time{}
	}
	q.last[kind] = now
	return true
}

func (q *queueErrors) WithAttrs([]slog.Attr) slog.Handler { return q }

func (q *queueErrors) WithGroup(string) slog.Handler { return q }
