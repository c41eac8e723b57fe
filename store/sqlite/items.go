package sqlite

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/match"
	"github.com/weft/weft/store/internal/tables"
)

// PutItem implements [store.ItemStore].
func (db *DB) PutItem(ctx context.Context, owner string, item store.Item) error {
	if err := cmp.Or(store.ValidateOwner(owner), item.Validate()); err != nil {
		return err
	}
	expires, vector := tables.ItemColumns(item)
	return db.write(ctx, func(c *conn, stamp int64) error {
		return c.exec(`
			INSERT INTO items (owner, namespace, key, created, updated, expires, value, vector)
			VALUES (?1, ?3, ?4, ?5, ?5, ?6, ?7, ?8)
			ON CONFLICT DO UPDATE SET
				created = iif(expires <= ?2, ?5, created), updated = max(updated, ?5), expires = ?6, value = ?7, vector = ?8`,
			owner, time.Now().UnixMilli(), match.Path(item.Namespace), item.Key, stamp, expires, string(item.Value), vector)
	})
}

// Item implements [store.ItemStore].
func (db *DB) Item(ctx context.Context, owner string, namespace []string, key string) (store.Item, error) {
	return read(ctx, db, func(run tables.Query) (store.Item, error) {
		return tables.Item(run, owner, namespace, key, `namespace = $3 AND key = $4`, match.Path(namespace), key)
	})
}

// DeleteItem implements [store.ItemStore].
func (db *DB) DeleteItem(ctx context.Context, owner string, namespace []string, key string) error {
	if err := store.ValidateItemKey(owner, namespace, key); err != nil {
		return err
	}
	return db.erase(ctx, func(c *conn, _ int64) error {
		return c.exec(`DELETE FROM items WHERE owner = ? AND namespace = ? AND key = ?`, owner, match.Path(namespace), key)
	})
}

// SearchItems implements [store.ItemStore]. A search with a Text or a Vector
// reads all of the owner's items under the prefix.
func (db *DB) SearchItems(ctx context.Context, owner string, q store.ItemQuery) ([]store.Item, error) {
	return read(ctx, db, func(run tables.Query) ([]store.Item, error) {
		items, _, err := tables.SearchItems(ctx, run, owner, q, math.MaxInt64)
		return items, err
	})
}

// Namespaces implements [store.ItemStore].
func (db *DB) Namespaces(ctx context.Context, owner string, q store.NamespaceQuery) ([][]string, error) {
	return read(ctx, db, func(run tables.Query) ([][]string, error) {
		return tables.Namespaces(run, owner, q)
	})
}
