// Package runs is the server without HTTP: it accepts runs, keeps them in the
// database, executes each thread's in order, and records their events.
//
// The runs table is the truth. A run is accepted once its row is committed, and
// whichever process finds it first in its thread's line executes it. Every
// method takes an owner, or a key that has one, and touches nobody else's rows;
// approvals that need a role are the one exception.
package runs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
)

// Graph is a graph that the service hosts.
type Graph struct {
	ID, Description string
	App             *weft.App[weft.Map]
	Shape           *weft.Shape
	// RecursionLimit is the highest that a request may ask for.
	RecursionLimit int
}

// Quota is what one owner may use. A zero field is no limit.
type Quota struct {
	QueuedRuns, RunningRuns int
	DailyTokens             int64
	DailyCost               float64
}

// Config describes a Service.
type Config struct {
	Store  store.Store
	Graphs map[string]*Graph
	Logger *slog.Logger
	// Workers is the most runs that this process executes at once, and NoWork
	// leaves them all to other processes.
	Workers int
	NoWork  bool
	// Lease is how long this process may be silent before others take its runs.
	Lease   time.Duration
	QuotaOf func(owner string) Quota
	// Prepare is called before each attempt at a run. It may change the context
	// and the options, and returns what to call with the attempt's end.
	Prepare func(ctx context.Context, run *Run, input *weft.Command, opts *weft.RunOptions) (context.Context, func(*weft.Result[weft.Map], error))
	// Webhooks is the client for them, which guards against private addresses.
	Webhooks *http.Client
	// KeepEvents is how long a run's events outlive it. KeepThreads, if set, is
	// how long an unused thread stays, and KeepCheckpoints how many it holds.
	KeepEvents, KeepThreads time.Duration
	KeepCheckpoints         int
}

// Service runs graphs for many owners.
type Service struct {
	Config
	db      database.DB
	cluster database.Cluster
	// solo is the cluster, if there can be no other server.
	solo *database.Solo
	hub  hub
	// flushers store the events of all runs.
	flushers crew
	// missed means that announcements may have been lost.
	missed atomic.Bool

	// drain closes when runs are to stop at their next step, and halt ends the
	// context of those that have not by the end of their grace.
	drain chan struct{}
	alive context.Context
	halt  context.CancelCauseFunc
	// nudge wakes the background loop, and background waits for all that it does.
	nudge      chan struct{}
	background sync.WaitGroup
	close      sync.Once
}

// Start joins the database's servers, and goes on with what was under way.
func Start(ctx context.Context, cfg Config) (*Service, error) {
	db, ok := database.Of(cfg.Store)
	if !ok {
		return nil, errors.New("server: the store must be a SQLite or a Postgres database, which also holds the runs")
	}
	s := &Service{Config: cfg, db: db, drain: make(chan struct{}), nudge: make(chan struct{}, 1)}
	s.alive, s.halt = context.WithCancelCause(context.WithoutCancel(ctx))
	joined := make(chan struct{})
	opts := database.JoinOptions{
		MaxWork: cfg.Workers, Hear: s.hear, Lease: cfg.Lease, Logger: cfg.Logger,
		MaxWorkOf: func(owner string) int { return cfg.QuotaOf(owner).RunningRuns },
	}
	if !cfg.NoWork {
		opts.Work = func(ctx context.Context, key store.Key) error {
			if <-joined; s.solo != nil { // whose ctx lacks the values of Start's
				ctx = context.WithoutCancel(s.alive)
			}
			return s.work(ctx, key)
		}
	}
	var err error
	s.cluster, err = db.Join(ctx, opts)
	s.solo, _ = s.cluster.(*database.Solo)
	if close(joined); err != nil {
		return nil, err
	}
	switch {
	case s.solo == nil:
		err = s.rejoin(ctx)
	case cfg.NoWork:
		err = errors.New("server: on SQLite one process does everything; use Postgres to split the API from the workers")
	default:
		err = s.recover(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	s.background.Go(s.tend)
	return s, nil
}

// recover puts back in line the runs of a process that has died or stopped.
func (s *Service) recover(ctx context.Context) error {
	return s.db.Write(ctx, func(tx database.Tx) error {
		if _, err := tx.Exec(`UPDATE runs SET status = 'pending' WHERE ` + active + ` AND status = 'running'`); err != nil {
			return err
		}
		keys, err := keysOf(tx, `SELECT owner, thread FROM runs WHERE `+active+` GROUP BY owner, thread ORDER BY min(number)`)
		for _, key := range keys {
			err = errors.Join(err, s.scheduleNext(tx, key))
		}
		return err
	})
}

var errShutdown = errors.New("the server is shutting down")

// Close lets each run finish its step, until ctx ends, and then cancels those
// that have not. Either way the run is left pending, to go on at the next start
// or on another server.
func (s *Service) Close(ctx context.Context) (err error) {
	s.close.Do(func() {
		close(s.drain)
		stop := context.AfterFunc(ctx, func() { s.halt(errShutdown) })
		defer stop()
		s.cluster.StopWork()
		s.halt(errShutdown)
		s.background.Wait()
		s.Webhooks.CloseIdleConnections()
		err = s.cluster.Leave()
	})
	return err
}

// Draining is closed once Close has been called, and Closed once no more runs
// will end in this process.
func (s *Service) Draining() <-chan struct{} { return s.drain }

// Closed is described with Draining.
func (s *Service) Closed() <-chan struct{} { return s.alive.Done() }

// Count returns how many runs are pending and running, over all owners. It also
// shows that the database answers.
func (s *Service) Count(ctx context.Context) (counts map[Status]int, err error) {
	counts = map[Status]int{Pending: 0, Running: 0}
	return counts, s.db.Read(ctx, func(c database.Conn) error {
		return c.Each(`SELECT status, count(*) FROM runs WHERE `+active+` GROUP BY status`, nil, func(r database.Row) error {
			var status string
			var n int
			err := r.Scan(&status, &n)
			counts[Status(status)] = n
			return err
		})
	})
}

// Refusal is an error of the client's, with the HTTP status that says so.
type Refusal struct {
	Status int
	Text   string
	// RetryAfter, if set, is how long the refusal will stand.
	RetryAfter time.Duration
}

func (r *Refusal) Error() string { return r.Text }

// Refuse returns a *Refusal.
func Refuse(status int, format string, args ...any) error {
	return &Refusal{Status: status, Text: fmt.Sprintf(format, args...)}
}

// NotFound is the same for what does not exist as for what is someone else's.
func NotFound(what string) error { return Refuse(http.StatusNotFound, "the %s was not found", what) }

// IsNotFound reports whether err is from NotFound.
func IsNotFound(err error) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.Status == http.StatusNotFound
}
