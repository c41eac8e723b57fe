package postgres

import (
	"context"
	"errors"

	"github.com/weft/weft/internal/database"
)

// Database gives package server its own tables. Applications have no use for it.
func (db *DB) Database() database.DB { return serverDB{db} }

type serverDB struct{ db *DB }

func (s serverDB) Read(ctx context.Context, fn func(database.Conn) error) error {
	return fn(reader{ctx, s.db})
}

// reader takes a connection for each query.
type reader struct {
	ctx context.Context
	db  *DB
}

// Each starts a query again only if none of its rows has been visited.
func (r reader) Each(query string, args []any, visit func(database.Row) error) error {
	var refused, final error
	err := r.db.persist(r.ctx, func() error {
		visited := false
		err := r.db.once(r.ctx, func(c *conn) error {
			c.anyText = true
			return c.Each(query, args, func(row database.Row) error {
				visited, refused = true, visit(row)
				return refused
			})
		})
		if visited {
			final, err = err, nil
		}
		return err
	})
	if err == nil {
		err = final
	}
	return r.db.explainUnless(refused, err)
}

func (s serverDB) Write(ctx context.Context, fn func(database.Tx) error) error {
	var refused error
	err := s.db.transact(ctx, func(t *tx) error {
		t.anyText = true
		refused = fn(t)
		if t.err != nil {
			refused = nil
		}
		return refused
	})
	return s.db.explainUnless(refused, err)
}

// explainUnless returns an error of the caller's own as it is.
func (db *DB) explainUnless(refused, err error) error {
	if refused != nil && errors.Is(err, refused) {
		return err
	}
	return db.explain(err)
}

// Import implements [database.Importer].
func (t *tx) Import(fill func() error) error {
	defer t.db.watchdog.excuse()()
	t.anyText = false
	t.queue(`SET LOCAL idle_in_transaction_session_timeout = 0`)
	// Readers go on, and writers wait.
	t.queue(`LOCK TABLE threads, runs IN EXCLUSIVE MODE`)
	if err := fill(); err != nil {
		return err
	}
	for _, table := range []string{"threads", "runs"} {
		t.queue(`SELECT setval(pg_get_serial_sequence($1, 'number'), max(number)) FROM `+table, table)
	}
	_, err := t.Exec(`ANALYZE threads, log, blobs, items, runs, events`)
	return err
}
