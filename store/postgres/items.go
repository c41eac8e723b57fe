package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"math"
	"time"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/match"
	"github.com/weft/weft/store/internal/tables"
)

// itemDigest is what the table computes as an item's digest.
func itemDigest(namespace []string, key string) []byte {
	sum := sha256.Sum256([]byte(match.Path(namespace) + "\x01" + key))
	return sum[:]
}

// PutItem implements [store.ItemStore].
func (db *DB) PutItem(ctx context.Context, owner string, item store.Item) error {
	if err := cmp.Or(store.ValidateOwner(owner), item.Validate()); err != nil {
		return err
	}
	expires, vector := tables.ItemColumns(item)
	return db.write(ctx, func(t *tx) error {
		t.queue(`
			INSERT INTO items (owner, namespace, key, created, updated, expires, value, vector)
			VALUES ($1, $3, $4, $5, $5, $6, $7, $8)
			ON CONFLICT (owner, digest) DO UPDATE SET
				created = CASE WHEN items.expires <= $2 THEN $5 ELSE items.created END, updated = greatest(items.updated, $5),
				expires = excluded.expires, value = excluded.value, vector = excluded.vector`,
			owner, time.Now().UnixMilli(), match.Path(item.Namespace), item.Key, db.stamp(), expires, []byte(item.Value), vector)
		return nil
	})
}

// Item implements [store.ItemStore].
func (db *DB) Item(ctx context.Context, owner string, namespace []string, key string) (store.Item, error) {
	return read(ctx, db, func(run tables.Query) (store.Item, error) {
		return tables.Item(run, owner, namespace, key, `digest = $3`, itemDigest(namespace, key))
	})
}

// DeleteItem implements [store.ItemStore].
func (db *DB) DeleteItem(ctx context.Context, owner string, namespace []string, key string) error {
	if err := store.ValidateItemKey(owner, namespace, key); err != nil {
		return err
	}
	return db.write(ctx, func(t *tx) error {
		t.queue(`DELETE FROM items WHERE owner = $1 AND digest = $2`, owner, itemDigest(namespace, key))
		return nil
	})
}

// SearchItems implements [store.ItemStore]. A search with a Text or a Vector
// reads all of the owner's items under the prefix.
func (db *DB) SearchItems(ctx context.Context, owner string, q store.ItemQuery) ([]store.Item, error) {
	// A server sends all the rows that it was asked for, so a search that can stop
	// early asks for the newest few, and starts again with more if they run out.
	most := int64(math.MaxInt64)
	if limit := cmp.Or(q.Limit, 10); q.Text == "" && len(q.Vector) == 0 && max(limit, q.Offset) < 1<<20 {
		most = int64(limit + q.Offset)
	}
	return read(ctx, db, func(run tables.Query) ([]store.Item, error) {
		for ; ; most *= 16 {
			items, short, err := tables.SearchItems(ctx, run, owner, q, most)
			if err != nil || !short {
				return items, err
			}
		}
	})
}

// Namespaces implements [store.ItemStore].
func (db *DB) Namespaces(ctx context.Context, owner string, q store.NamespaceQuery) ([][]string, error) {
	return read(ctx, db, func(run tables.Query) ([][]string, error) {
		return tables.Namespaces(run, owner, q)
	})
}
