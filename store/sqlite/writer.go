package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/store/internal/backend"
)

// writer commits writes in groups. A caller queues its job, and whichever
// caller gets the lead runs all that are queued in one transaction. A lone
// write so runs on its caller's goroutine, with no hand-over.
type writer struct {
	patience time.Duration

	mu    sync.Mutex
	queue []*job
	// done is closed when the jobs that are now queued have ended.
	done chan struct{}

	// lead holds a token while a caller leads. It guards the fields below.
	lead  chan struct{}
	conn  *conn // nil once closed
	clock backend.Clock
	upkeep
}

// job is one write. Its apply may run again after a rollback. It may refuse
// with ErrStale or ErrNotFound only before it has changed what a reader sees, which
// spares the group a savepoint for each job.
type job struct {
	apply func(c *conn, stamp int64) error
	// erases means that it deletes text, which is to leave the disk.
	erases bool
	err    error
}

// run applies j, and sets its err. A panic becomes that error, as it would leave
// the transaction open, with other callers' writes in it.
func (j *job) run(c *conn, stamp int64) {
	defer func() {
		if v := recover(); v != nil {
			j.err = fmt.Errorf("a write panicked: %v\n%s", v, debug.Stack())
		}
	}()
	j.err = j.apply(c, stamp)
}

func (w *writer) init(ctx context.Context, pool *sql.DB, file string, opts Options) error {
	w.patience, w.lead = opts.BusyTimeout, make(chan struct{}, 1)
	w.walFile, w.walLimit = file+"-wal", maxWAL
	return whileBusy(ctx, time.Now().Add(w.patience), func() (err error) {
		pragmas := fmt.Sprintf("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = %d", maxWAL/2)
		if opts.MaxBytes > 0 {
			var pageSize int64
			if err := pool.QueryRow("PRAGMA page_size").Scan(&pageSize); err != nil {
				return err
			}
			pragmas += fmt.Sprintf("; PRAGMA max_page_count = %d", max(1, opts.MaxBytes/pageSize))
		}
		w.conn, err = connect(pool, pragmas)
		return err
	})
}

// write runs apply in a transaction, and explains its error.
func (db *DB) write(ctx context.Context, apply func(c *conn, stamp int64) error) error {
	return db.explain(db.writer.do(ctx, &job{apply: apply}))
}

// erase is write, after which the rows that apply deleted are zeroed in the file,
// and gone from the write-ahead log.
func (db *DB) erase(ctx context.Context, apply func(c *conn, stamp int64) error) error {
	return db.explain(db.writer.do(ctx, &job{apply: apply, erases: true}))
}

func (w *writer) do(ctx context.Context, j *job) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	deadline := time.Now().Add(w.patience)
	w.mu.Lock()
	if w.done == nil {
		w.done = make(chan struct{})
	}
	done := w.done
	w.queue = append(w.queue, j)
	w.mu.Unlock()

	select {
	case <-done:
	case <-ctx.Done():
		if w.withdraw(j) {
			return ctx.Err()
		}
		<-done
	case w.lead <- struct{}{}:
		defer func() { <-w.lead }()
		select {
		case <-done:
		default:
			if err := w.runQueue(ctx, deadline); err != nil {
				w.withdraw(j)
				return err
			}
		}
	}
	return j.err
}

// withdraw takes j off the queue, unless a leader has taken it already.
func (w *writer) withdraw(j *job) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.Index(w.queue, j)
	if i >= 0 {
		w.queue = slices.Delete(w.queue, i, i+1)
	}
	return i >= 0
}

// runQueue finishes every queued job, or fails having taken none. Jobs stay
// queued until the database's lock is held, so that they can still be cancelled
// while another process has it.
func (w *writer) runQueue(ctx context.Context, deadline time.Time) error {
	if w.conn == nil {
		return errClosed
	}
	if err := w.begin(ctx, deadline); err != nil {
		return err
	}
	w.mu.Lock()
	group, done := w.queue, w.done
	w.queue, w.done = nil, nil
	w.mu.Unlock()

	if err := w.commit(group); err != nil && len(group) > 1 {
		// Any of them may be the cause, so each gets a transaction of its own.
		deadline := time.Now().Add(w.patience)
		for i, j := range group {
			j.err = w.begin(context.Background(), deadline)
			if j.err == nil {
				_ = w.commit(group[i : i+1]) // sets j.err
			}
		}
	}
	w.scrubWAL(w.conn, slices.ContainsFunc(group, func(j *job) bool { return j.erases && j.err == nil }))
	close(done)
	w.tend(w.conn, len(group))
	return nil
}

func (w *writer) begin(ctx context.Context, deadline time.Time) error {
	return whileBusy(ctx, deadline, func() error { return w.conn.exec("BEGIN IMMEDIATE") })
}

// commit applies a group in the open transaction, ends that, and sets each
// job's err. It fails if the transaction was rolled back.
func (w *writer) commit(group []*job) (err error) {
	for _, j := range group {
		j.run(w.conn, w.clock.Stamp())
		if j.err != nil && !isRefusal(j.err) {
			err = j.err
			break
		}
	}
	if err == nil {
		err = w.conn.exec("COMMIT")
	}
	if err != nil {
		w.conn.rollback()
		for _, j := range group {
			j.err = err
		}
	}
	return err
}

func (w *writer) close() error {
	w.lead <- struct{}{}
	defer func() { <-w.lead }()
	c := w.conn
	w.conn = nil
	// SQLite folds the log in when its last connection closes; this does so
	// while other processes stay. If it cannot, the log keeps what it has.
	emptyWAL(c, 0)
	return c.close()
}
