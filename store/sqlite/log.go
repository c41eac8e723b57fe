package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
)

// rowBits is how much of a position in the log table counts a thread's rows.
const rowBits = 28

// Read implements [store.Store]. If the thread is at rest and nothing is new, it
// is one indexed read.
func (db *DB) Read(ctx context.Context, key store.Key, since store.Version) (store.Thread, [][]byte, error) {
	if err := key.Validate(); err != nil {
		return store.Thread{}, nil, err
	}
	var (
		t    *threadRow
		rows [][]byte
	)
	err := db.read(ctx, func(c *conn) (err error) {
		if since != (store.Version{}) {
			if t, err = findThread(c, key); err != nil || t.Version == since && t.Status != store.Busy {
				return err
			}
		}
		return c.snapshot(func() error {
			if t, err = findExactly(c, key); err == nil {
				rows, err = readLog(ctx, c, t, since)
			}
			return err
		})
	})
	if err != nil {
		return store.Thread{}, nil, err
	}
	return t.Thread, rows, nil
}

func readLog(ctx context.Context, c *conn, t *threadRow, since store.Version) ([][]byte, error) {
	if err := t.Version.ValidateSince(since); err != nil {
		return nil, err
	}
	first, end := t.number<<rowBits, t.number<<rowBits+t.Version.Rows
	if since.Incarnation == t.Version.Incarnation {
		first += since.Rows
	}
	if first == end {
		return nil, nil
	}
	var (
		rows     [][]byte
		position int64
		data     []byte
		packed   bool
	)
	add := func(position int64, row []byte) {
		if position >= first {
			rows = append(rows, row)
		}
	}
	err := c.each(ctx, `SELECT position, data, packed FROM log WHERE position >= ? AND position < ? ORDER BY position`,
		[]any{first, end}, func(r *sql.Rows) error {
			if err := r.Scan(&position, &data, &packed); err != nil {
				return err
			}
			if packed {
				return unpack(data, add)
			}
			add(position, data)
			return nil
		})
	if err == nil && t.Status != store.Busy && first+int64(len(rows)) < end {
		err = addTails(c, t)
	}
	if err == nil {
		err = unpack(t.tail, add)
	}
	if missing := end - first - int64(len(rows)); err == nil && missing != 0 {
		err = fmt.Errorf("%w: %d of the %d rows of thread %q are missing", errDamaged, missing, t.Version.Rows, t.Key.ID)
	}
	return rows, err
}

// Append implements [store.Store]. A log holds fewer than 2²⁸ rows.
func (db *DB) Append(ctx context.Context, key store.Key, a store.Append) (store.Version, error) {
	if err := cmp.Or(key.Validate(), a.Validate()); err != nil {
		return store.Version{}, err
	}
	next := a.Expect
	if a.Expect == (store.Version{}) || a.Replace {
		next = store.Version{Incarnation: backend.NewIncarnation()}
	}
	next.Rows += int64(len(a.Rows))

	if midRun(&a) && len(a.Charges) == 0 && ctx.Err() == nil {
		if done, err := db.writer.alone(key, &a); err != nil {
			return store.Version{}, db.explain(err)
		} else if done {
			return next, nil
		}
	}
	err := db.write(ctx, func(c *conn, stamp int64) error {
		taken, err := db.writer.tail.take(c, key, &a, stamp)
		if err == nil && !taken {
			err = appendToLog(c, key, a, next, stamp)
		}
		if err != nil {
			return err
		}
		return addCharges(c, key.Owner, a.Charges)
	})
	if err != nil {
		return store.Version{}, err
	}
	return next, nil
}

// appendToLog brings a thread that has no rows in the tail to the version next.
func appendToLog(c *conn, key store.Key, a store.Append, next store.Version, stamp int64) error {
	claim := advanceThread
	if a.Expect == (store.Version{}) {
		claim = createThread
	}
	switch ok, err := claim(c, key, a, next, stamp); {
	case err != nil:
		return err
	case !ok:
		return fmt.Errorf("thread %q: %w", key.ID, store.ErrStale)
	}
	if a.Replace {
		if err := deleteLog(c, key); err != nil {
			return err
		}
	}
	for i, row := range a.Rows {
		// The driver binds a nil slice as NULL.
		err := c.exec(`
			INSERT INTO log (position, data)
			VALUES ((SELECT number << 28 FROM threads WHERE owner = ? AND id = ?) + ?, ifnull(?, x''))`,
			key.Owner, key.ID, next.Rows-int64(len(a.Rows)-i), row)
		if err != nil {
			return err
		}
	}
	return nil
}

// createThread adds a thread's row, and reports false if there is one.
func createThread(c *conn, key store.Key, a store.Append, next store.Version, stamp int64) (bool, error) {
	metadata, err := backend.MergeMetadata(nil, a.Metadata)
	if err != nil {
		return false, err
	}
	n, err := c.change(`
		INSERT INTO threads (owner, id, incarnation, length, status, created, updated, metadata)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		key.Owner, key.ID, next.Incarnation, next.Rows, string(cmp.Or(a.Status, store.Idle)), stamp, stamp, string(metadata))
	return n == 1, err
}

// advanceThread moves a thread's row from a.Expect to next, and reports false
// if it is at another version.
func advanceThread(c *conn, key store.Key, a store.Append, next store.Version, stamp int64) (bool, error) {
	n, err := c.change(`
		UPDATE threads SET incarnation = ?, length = ?, status = ifnull(nullif(?, ''), status), updated = max(updated, ?)
		WHERE owner = ? AND id = ? AND incarnation = ? AND length = ?`,
		next.Incarnation, next.Rows, string(a.Status), stamp, key.Owner, key.ID, a.Expect.Incarnation, a.Expect.Rows)
	if err != nil || n == 0 {
		return false, err
	}
	return true, mergeMetadata(c, key, a.Metadata)
}

// mergeMetadata lays over on a thread's metadata.
func mergeMetadata(c *conn, key store.Key, over map[string]json.RawMessage) error {
	if len(over) == 0 {
		return nil
	}
	var metadata []byte
	err := c.each(context.Background(), `SELECT metadata FROM threads WHERE owner = ? AND id = ?`,
		[]any{key.Owner, key.ID}, func(r *sql.Rows) error { return r.Scan(&metadata) })
	if err != nil {
		return err
	}
	if metadata, err = backend.MergeMetadata(metadata, over); err != nil {
		return fmt.Errorf("%w: the metadata of thread %q: %w", errDamaged, key.ID, err)
	}
	return c.exec(`UPDATE threads SET metadata = ? WHERE owner = ? AND id = ?`, string(metadata), key.Owner, key.ID)
}

func deleteLog(c *conn, key store.Key) error {
	return c.exec(`
		WITH thread AS (SELECT number FROM threads WHERE owner = ? AND id = ?)
		DELETE FROM log
		WHERE position >= (SELECT number << 28 FROM thread) AND position < (SELECT (number + 1) << 28 FROM thread)`,
		key.Owner, key.ID)
}
