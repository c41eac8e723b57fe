package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
)

type threadRow struct {
	store.Thread
	number int64
	// tail is a pack of the thread's rows in the tail, after addTails.
	tail []byte
}

const selectThreads = `SELECT number, id, incarnation, length, status, created, updated, metadata FROM threads `

func scanThread(r *sql.Rows, owner string) (*threadRow, error) {
	var (
		t                = new(threadRow)
		created, updated int64
		metadata         []byte
	)
	err := r.Scan(&t.number, &t.Key.ID, &t.Version.Incarnation, &t.Version.Rows, &t.Status, &created, &updated, &metadata)
	if err != nil {
		return t, err
	}
	t.Key.Owner, t.Created, t.Updated = owner, backend.Time(created), backend.Time(updated)
	if t.Metadata, err = backend.Metadata(metadata); err != nil {
		return t, fmt.Errorf("%w: the metadata of thread %q: %w", errDamaged, t.Key.ID, err)
	}
	return t, nil
}

// findThread returns a thread's row. The version of a Busy one may lag behind.
func findThread(c *conn, key store.Key) (t *threadRow, err error) {
	err = c.each(context.Background(), selectThreads+`WHERE owner = ? AND id = ?`,
		[]any{key.Owner, key.ID}, func(r *sql.Rows) (err error) {
			t, err = scanThread(r, key.Owner)
			return err
		})
	if err == nil && t == nil {
		err = noThread(key)
	}
	return t, err
}

// findExactly returns a thread as it is in c's open snapshot.
func findExactly(c *conn, key store.Key) (*threadRow, error) {
	t, err := findThread(c, key)
	if err != nil || t.Status != store.Busy {
		return t, err
	}
	return t, addTails(c, t)
}

func noThread(key store.Key) error { return fmt.Errorf("thread %q: %w", key.ID, store.ErrNotFound) }

// Thread implements [store.Store].
func (db *DB) Thread(ctx context.Context, key store.Key) (store.Thread, error) {
	if err := key.Validate(); err != nil {
		return store.Thread{}, err
	}
	var t *threadRow
	err := db.read(ctx, func(c *conn) (err error) {
		if t, err = findThread(c, key); err != nil || t.Status != store.Busy {
			return err
		}
		return c.snapshot(func() error {
			t, err = findExactly(c, key)
			return err
		})
	})
	if err != nil {
		return store.Thread{}, err
	}
	return t.Thread, nil
}

// Threads implements [store.Store]. Its time grows with the number of threads
// that the owner has.
func (db *DB) Threads(ctx context.Context, owner string, q store.ThreadQuery) ([]store.Thread, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	var rows []*threadRow
	err := db.read(ctx, func(c *conn) error {
		return c.snapshot(func() error {
			err := c.each(ctx, selectThreads+`WHERE owner = ? AND ? IN ('', status) ORDER BY updated DESC, number DESC LIMIT ? OFFSET ?`,
				[]any{owner, string(q.Status), cmp.Or(q.Limit, -1), q.Offset}, func(r *sql.Rows) error {
					t, err := scanThread(r, owner)
					rows = append(rows, t)
					return err
				})
			if err != nil {
				return err
			}
			return addTails(c, slices.DeleteFunc(slices.Clone(rows), func(t *threadRow) bool { return t.Status != store.Busy })...)
		})
	})
	if err != nil {
		return nil, err
	}
	var threads []store.Thread
	for _, t := range rows {
		threads = append(threads, t.Thread)
	}
	return threads, nil
}

// Delete implements [store.Store].
func (db *DB) Delete(ctx context.Context, key store.Key) error {
	if err := key.Validate(); err != nil {
		return err
	}
	return db.write(ctx, func(c *conn, _ int64) error {
		if err := deleteLog(c, key); err != nil {
			return err
		}
		n, err := c.change(`DELETE FROM threads WHERE owner = ? AND id = ?`, key.Owner, key.ID)
		switch {
		case err != nil:
			return err
		case n == 0:
			return noThread(key)
		}
		return db.writer.tail.settle(c) // last, so that on a full disk it has the pages just freed
	})
}

// DeleteOwner implements [store.Store].
func (db *DB) DeleteOwner(ctx context.Context, owner string) error {
	if err := store.ValidateOwner(owner); err != nil {
		return err
	}
	return db.write(ctx, func(c *conn, _ int64) error {
		for _, query := range []string{
			`DELETE FROM log WHERE position IN (
				SELECT position FROM threads CROSS JOIN log
				WHERE owner = ? AND position >= number << 28 AND position < (number + 1) << 28)`,
			`DELETE FROM threads WHERE owner = ?`,
			`DELETE FROM usage WHERE owner = ?`,
			`DELETE FROM items WHERE owner = ?`,
			`DELETE FROM assistants WHERE owner = ?`,
			`DELETE FROM assistant_versions WHERE owner = ?`,
			`DELETE FROM crons WHERE owner = ?`,
			`DELETE FROM approvals WHERE owner = ?`,
		} {
			if err := c.exec(query, owner); err != nil {
				return err
			}
		}
		return db.writer.tail.settle(c)
	})
}
