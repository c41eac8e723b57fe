package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
)

type threadRow struct {
	version          store.Version
	status           string
	created, updated int64
	data             []byte
}

func (r threadRow) thread(key store.Key) (store.Thread, error) {
	metadata, err := backend.Metadata(r.data)
	if err != nil {
		return store.Thread{}, fmt.Errorf("%w: the metadata of thread %q: %w", errDamaged, key.ID, err)
	}
	return store.Thread{
		Key: key, Version: r.version, Status: store.Status(r.status),
		Created: backend.Time(r.created), Updated: backend.Time(r.updated), Metadata: metadata,
	}, nil
}

// threads returns those of an owner's threads that the rest of a query selects.
func (db *DB) threads(ctx context.Context, owner, rest string, args ...any) ([]store.Thread, error) {
	return collect(ctx, db, func(r database.Row) (store.Thread, error) {
		key, t := store.Key{Owner: owner}, threadRow{}
		if err := r.Scan(&key.ID, &t.version.Incarnation, &t.version.Rows, &t.status, &t.created, &t.updated, &t.data); err != nil {
			return store.Thread{}, err
		}
		return t.thread(key)
	}, `SELECT id, incarnation, length, status, created, updated, metadata FROM threads WHERE owner = $1 `+rest,
		append([]any{owner}, args...)...)
}

func noThread(key store.Key) error { return fmt.Errorf("thread %q: %w", key.ID, store.ErrNotFound) }

// Thread implements [store.Store].
func (db *DB) Thread(ctx context.Context, key store.Key) (store.Thread, error) {
	if err := key.Validate(); err != nil {
		return store.Thread{}, err
	}
	found, err := db.threads(ctx, key.Owner, `AND id = $2`, key.ID)
	if len(found) == 0 {
		return store.Thread{}, cmp.Or(err, db.explain(noThread(key)))
	}
	return found[0], nil
}

// Threads implements [store.Store].
func (db *DB) Threads(ctx context.Context, owner string, q store.ThreadQuery) ([]store.Thread, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	return db.threads(ctx, owner, `AND ($2 = '' OR status = $2) ORDER BY updated DESC, number DESC LIMIT nullif($3::bigint, 0) OFFSET $4`,
		q.Status, q.Limit, q.Offset)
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
	return db.write(ctx, func(t *tx) error {
		t.queue(`SELECT pg_advisory_xact_lock($1)`, db.lockID("owner", owner))
		for _, table := range []string{"threads", "usage", "items", "assistants", "assistant_versions", "crons", "approvals"} {
			if _, err := t.Exec(`DELETE FROM `+table+` WHERE owner = $1`, owner); err != nil {
				return err
			}
		}
		return nil
	})
}
