package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
	"github.com/weft/weft/store/internal/logtable"
)

type threadRow struct {
	id               string
	version          store.Version
	status           string
	created, updated int64
	metadata         []byte
}

const selectThreads = `SELECT id, incarnation, length, status, created, updated, metadata FROM threads WHERE owner = $1 `

func scanThread(r database.Row) (t threadRow, err error) {
	err = r.Scan(&t.id, &t.version.Incarnation, &t.version.Rows, &t.status, &t.created, &t.updated, &t.metadata)
	return t, err
}

// thread returns the rest of a thread whose metadata is damaged, with the error.
func (r threadRow) thread(key store.Key) (store.Thread, error) {
	metadata, err := backend.Metadata(r.metadata)
	if err != nil {
		err = logtable.BadMetadata(key)
	}
	return store.Thread{
		Key: key, Version: r.version, Status: store.Status(r.status),
		Created: backend.Time(r.created), Updated: backend.Time(r.updated), Metadata: metadata,
	}, err
}

func noThread(key store.Key) error { return fmt.Errorf("thread %q: %w", key.ID, store.ErrNotFound) }

// Thread implements [store.Store].
func (db *DB) Thread(ctx context.Context, key store.Key) (store.Thread, error) {
	if err := key.Validate(); err != nil {
		return store.Thread{}, err
	}
	found, err := collect(ctx, db, scanThread, selectThreads+`AND id = $2`, key.Owner, key.ID)
	if len(found) == 0 {
		return store.Thread{}, cmp.Or(err, db.explain(noThread(key)))
	}
	t, err := found[0].thread(key)
	return t, db.explain(err)
}

// Threads implements [store.Store].
func (db *DB) Threads(ctx context.Context, owner string, q store.ThreadQuery) ([]store.Thread, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	const page = `AND ($2 = '' OR status = $2) ORDER BY updated DESC, number DESC LIMIT nullif($3::bigint, 0) OFFSET $4`
	found, err := collect(ctx, db, scanThread, selectThreads+page, owner, q.Status, q.Limit, q.Offset)
	var threads []store.Thread
	for _, r := range found {
		t, _ := r.thread(store.Key{Owner: owner, ID: r.id}) // a damaged one is listed too
		threads = append(threads, t)
	}
	return threads, err
}

// Delete implements [store.Store].
func (db *DB) Delete(ctx context.Context, key store.Key) error {
	if err := key.Validate(); err != nil {
		return err
	}
	return db.write(ctx, func(t *tx) error {
		if err := t.Lock(key); err != nil {
			return err
		}
		n, err := t.Exec(`DELETE FROM threads WHERE owner = $1 AND id = $2`, key.Owner, key.ID)
		if err == nil && n == 0 {
			return noThread(key)
		}
		return err
	})
}

// DeleteOwner implements [store.Store].
func (db *DB) DeleteOwner(ctx context.Context, owner string) error {
	if err := store.ValidateOwner(owner); err != nil {
		return err
	}
	defer db.watchdog.excuse()()
	return db.write(ctx, func(t *tx) error {
		t.queue(`SELECT pg_advisory_xact_lock($1)`, db.lockID("owner", owner))
		for _, table := range []string{
			"threads", "blobs", "usage", "items", "assistants", "assistant_versions", "crons", "approvals",
		} {
			if _, err := t.Exec(`DELETE FROM `+table+` WHERE owner = $1`, owner); err != nil {
				return err
			}
		}
		return nil
	})
}
