package postgres

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
)

// leases are the jobs that this server is working. A job's lease is the
// attempted_at of its row, by the database's clock. River rescues jobs by age
// alone, and does not check who completes one, so a job whose lease has run out
// is deleted and a new one takes its place.
type leases struct {
	// pool is one connection that nothing else uses. A renewal that waited behind
	// a busy server's other work would lose runs that are being paid for.
	pool *pgxpool.Pool

	mu   sync.Mutex
	held map[int64]context.CancelCauseFunc
}

// init gives l a connection that is set up as those of like are.
func (l *leases) init(ctx context.Context, like *pgxpool.Pool) (err error) {
	config := like.Config()
	config.MaxConns, config.MinConns, config.MinIdleConns = 1, 0, 0
	l.held = map[int64]context.CancelCauseFunc{}
	l.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	return err
}

// lease travels in the context of a call of Work. Each transaction that is made
// with that context checks it, the appends to a thread's log among them.
type lease struct {
	job int64
	// fulfilled frees what outlives a call that kept its lease to the end.
	fulfilled atomic.Bool
}

type leaseKey struct{ db *DB }

func (db *DB) leaseOf(ctx context.Context) *lease {
	l, _ := ctx.Value(leaseKey{db}).(*lease)
	return l
}

// hold calls work with a context that ends if the job's lease is lost.
func (c *cluster) hold(ctx context.Context, job int64, work func(context.Context) error) error {
	l := &lease{job: job}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, leaseKey{c.db}, l))
	defer cancel(nil)
	c.leases.mu.Lock()
	c.leases.held[job] = cancel
	c.leases.mu.Unlock()
	defer func() {
		c.leases.mu.Lock()
		defer c.leases.mu.Unlock()
		delete(c.leases.held, job)
	}()
	err := work(ctx)
	l.fulfilled.Store(err == nil && ctx.Err() == nil)
	return err
}

func (c *cluster) Claim(ctx context.Context, tx database.Tx, key store.Key, taken bool) (bool, error) {
	n, err := tx.Exec(`
		INSERT INTO claims VALUES ($1, $2, $3)
		ON CONFLICT (owner, thread) DO UPDATE SET job = $3
		WHERE NOT $4 OR claims.job = $3 OR NOT EXISTS (SELECT FROM river_job WHERE id = claims.job AND state = 'running')`,
		key.Owner, key.ID, c.db.leaseOf(ctx).job, taken)
	return n == 1, err
}

func (l *leases) snapshot() map[int64]context.CancelCauseFunc {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.held)
}

// keepLeases renews this server's leases three times in the length of one, and
// replaces the jobs of servers that have stopped doing so.
//
// No server can renew while the database is down. So this one judges others
// only after it has been in touch for a whole lease itself, and a restart of
// the database takes no run from its worker.
func (c *cluster) keepLeases(ctx context.Context) {
	term := c.opts.Lease
	tick := time.NewTicker(term / 3)
	defer tick.Stop()
	inTouchSince, last, down := time.Now(), time.Now(), false
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		beat, cancel := context.WithTimeout(ctx, term)
		err := c.db.persist(beat, func() error {
			err := c.renew(beat)
			if err != nil && !down && ctx.Err() == nil && time.Since(last) > term/2 {
				down = true
				c.opts.Logger.Warn("waiting for the database", "error", c.db.explain(err))
			}
			return err
		})
		if err == nil {
			if down {
				c.opts.Logger.Info("the database is back")
			}
			if time.Since(last) > term/2 {
				inTouchSince = time.Now()
			}
			if last, down = time.Now(), false; time.Since(inTouchSince) >= term {
				c.replaceLapsed(beat)
			}
		}
		cancel()
	}
}

func (c *cluster) renew(ctx context.Context) error {
	lost := c.leases.snapshot()
	var ids []string
	for _, id := range slices.Sorted(maps.Keys(lost)) {
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	err := c.db.onceOn(ctx, c.leases.pool, func(conn *conn) error {
		return conn.Each(`UPDATE river_job SET attempted_at = now() WHERE id = ANY ($1::text::bigint[]) AND state = 'running' RETURNING id`,
			[]any{"{" + strings.Join(ids, ",") + "}"}, func(r database.Row) error {
				var id int64
				err := r.Scan(&id)
				delete(lost, id)
				return err
			})
	})
	if err != nil {
		return err
	}
	for _, cancel := range lost {
		cancel(database.ErrLeaseLost)
	}
	return nil
}

// replaceLapsed keeps each job's place in the queue. If it fails, the next beat
// tries again.
func (c *cluster) replaceLapsed(ctx context.Context) {
	_ = c.db.onceOn(ctx, c.leases.pool, func(conn *conn) error {
		n, err := conn.Exec(`
			WITH lapsed AS (
				DELETE FROM river_job WHERE id IN (
					SELECT id FROM river_job WHERE state = 'running' AND attempted_at < now() - make_interval(secs => $1)
					FOR UPDATE SKIP LOCKED)
				RETURNING *)
			`+insertJobs+`SELECT args, kind, queue, max_attempts, 'available', scheduled_at FROM lapsed`, c.opts.Lease.Seconds())
		if n > 0 && err == nil {
			c.opts.Logger.Warn("a worker stopped answering; its work goes to the others", "jobs", n)
			c.outbox.addJob()
		}
		return err
	})
}
