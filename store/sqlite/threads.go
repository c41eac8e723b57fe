package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
	"github.com/weft/weft/store/internal/logtable"
)

type threadRow struct {
	store.Thread
	number int64
}

const selectThreads = `SELECT number, id, incarnation, length, status, created, updated, metadata FROM threads `

// scanThread returns the rest of a thread whose metadata is damaged, with the error.
func scanThread(r *sql.Rows, owner string) (threadRow, error) {
	var (
		t                threadRow
		created, updated int64
		metadata         []byte
	)
	err := r.Scan(&t.number, &t.Key.ID, &t.Version.Incarnation, &t.Version.Rows, &t.Status, &created, &updated, &metadata)
	if err != nil {
		return t, err
	}
	t.Key.Owner, t.Created, t.Updated = owner, backend.Time(created), backend.Time(updated)
	t.Metadata, err = backend.Metadata(metadata)
	if err != nil {
		return t, logtable.BadMetadata(t.Key)
	}
	return t, nil
}

func findThread(c *conn, key store.Key) (t threadRow, err error) {
	err = c.each(context.Background(), selectThreads+`WHERE owner = ? AND id = ?`,
		[]any{key.Owner, key.ID}, func(r *sql.Rows) (err error) {
			t, err = scanThread(r, key.Owner)
			return err
		})
	if err == nil && t.Key != key {
		err = noThread(key)
	}
	return t, err
}

func noThread(key store.Key) error { return fmt.Errorf("thread %q: %w", key.ID, store.ErrNotFound) }

// Thread implements [store.Store].
func (db *DB) Thread(ctx context.Context, key store.Key) (store.Thread, error) {
	if err := key.Validate(); err != nil {
		return store.Thread{}, err
	}
	var t threadRow
	err := db.read(ctx, func(c *conn) (err error) {
		t, err = findThread(c, key)
		return err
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
	const page = `WHERE owner = ? AND ? IN ('', status) ORDER BY updated DESC, number DESC LIMIT ? OFFSET ?`
	var threads []store.Thread
	err := db.read(ctx, func(c *conn) error {
		return c.each(ctx, selectThreads+page, []any{owner, string(q.Status), cmp.Or(q.Limit, -1), q.Offset},
			func(r *sql.Rows) error {
				t, err := scanThread(r, owner)
				threads = append(threads, t.Thread)
				if errors.Is(err, store.ErrDamaged) {
					return nil
				}
				return err
			})
	})
	if err != nil {
		return nil, err
	}
	return threads, nil
}

// Delete implements [store.Store].
func (db *DB) Delete(ctx context.Context, key store.Key) error {
	if err := key.Validate(); err != nil {
		return err
	}
	return db.erase(ctx, func(c *conn, _ int64) error {
		var number int64
		found, err := c.get(`DELETE FROM threads WHERE owner = ? AND id = ? RETURNING number`, []any{key.Owner, key.ID}, &number)
		if err != nil {
			return err
		}
		if !found {
			return noThread(key)
		}
		released, err := deleteLog(c, number)
		if err != nil {
			return err
		}
		return deleteUnusedBlobs(c, released)
	})
}

// DeleteOwner implements [store.Store].
func (db *DB) DeleteOwner(ctx context.Context, owner string) error {
	if err := store.ValidateOwner(owner); err != nil {
		return err
	}
	return db.erase(ctx, func(c *conn, _ int64) error {
		for _, query := range []string{
			`DELETE FROM log WHERE position IN (
				SELECT position FROM threads CROSS JOIN log
				WHERE owner = ? AND position >= number << 28 AND position < (number + 1) << 28)`,
			`DELETE FROM threads WHERE owner = ?`,
			`DELETE FROM blobs WHERE owner = ?`,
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
		return nil
	})
}
