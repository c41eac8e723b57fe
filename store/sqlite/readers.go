package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store/internal/tables"
)

const maxReaders = 8

// readers lends out read-only connections, and opens them as they are needed.
type readers struct {
	pool    *sql.DB
	pragmas string
	lent    chan struct{} // holds a token for each read under way

	mu     sync.Mutex
	idle   []*conn // a stack, so that a light load stays on one connection
	closed bool
}

func (r *readers) init(pool *sql.DB, patience time.Duration) {
	r.pool, r.lent = pool, make(chan struct{}, maxReaders)
	// A writer never blocks a reader; only recovery after a crash does.
	r.pragmas = fmt.Sprintf("PRAGMA busy_timeout = %d; PRAGMA query_only = ON", min(patience.Milliseconds(), math.MaxInt32))
}

// read calls fn, and explains its error. Each query takes a connection of its own.
func read[T any](ctx context.Context, db *DB, fn func(tables.Query) (T, error)) (T, error) {
	v, err := fn(func(query string, args []any, visit func(database.Row) error) error {
		return db.readers.lend(ctx, func(c *conn) error { return c.each(ctx, query, args, visit) })
	})
	return v, db.explain(err)
}

// lend runs fn on a connection of its own.
func (r *readers) lend(ctx context.Context, fn func(*conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case r.lent <- struct{}{}:
		defer func() { <-r.lent }()
	case <-ctx.Done():
		return ctx.Err()
	}
	c, err := r.take()
	if err != nil {
		return err
	}
	defer r.put(c)
	return fn(c)
}

func (r *readers) take() (*conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return nil, errClosed
	case len(r.idle) == 0:
		return connect(r.pool, r.pragmas)
	}
	c := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return c, nil
}

func (r *readers) put(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, c)
}

// close waits for the reads under way by taking every token.
func (r *readers) close() error {
	for range maxReaders {
		r.lent <- struct{}{}
	}
	var err error
	for _, c := range r.idle {
		err = errors.Join(err, c.close())
	}
	r.idle, r.closed = nil, true
	for range maxReaders {
		<-r.lent
	}
	return err
}
