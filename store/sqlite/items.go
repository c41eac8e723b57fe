package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
	"github.com/weft/weft/store/internal/match"
)

// The first two arguments of a query on items are the owner and the time.
const (
	liveItems   = ` FROM items WHERE owner = ?1 AND (expires IS NULL OR expires > ?2) `
	selectItems = `SELECT namespace, key, created, updated, expires, value, vector` + liveItems
)

func scanItem(r *sql.Rows) (store.Item, error) {
	var (
		item             store.Item
		path             string
		created, updated int64
		expires          sql.NullInt64
		vector           sql.RawBytes
	)
	if err := r.Scan(&path, &item.Key, &created, &updated, &expires, (*[]byte)(&item.Value), &vector); err != nil {
		return store.Item{}, err
	}
	item.Namespace, item.Created, item.Updated = match.Labels(path), backend.Time(created), backend.Time(updated)
	if expires.Valid {
		item.Expires = time.UnixMilli(expires.Int64).UTC()
	}
	item.Vector = backend.Vector(vector)
	return item, nil
}

// PutItem implements [store.ItemStore].
func (db *DB) PutItem(ctx context.Context, owner string, item store.Item) error {
	if err := cmp.Or(store.ValidateOwner(owner), item.Validate()); err != nil {
		return err
	}
	vector := backend.VectorBytes(item.Vector)
	expires := sql.NullInt64{Int64: item.Expires.UnixMilli(), Valid: !item.Expires.IsZero()}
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
	if err := store.ValidateItemKey(owner, namespace, key); err != nil {
		return store.Item{}, err
	}
	var item store.Item
	err := db.read(ctx, func(c *conn) error {
		err := c.each(ctx, selectItems+`AND namespace = ?3 AND key = ?4`,
			[]any{owner, time.Now().UnixMilli(), match.Path(namespace), key}, func(r *sql.Rows) (err error) {
				item, err = scanItem(r)
				return err
			})
		if err == nil && item.Key != key {
			return fmt.Errorf("item %q in %q: %w", key, namespace, store.ErrNotFound)
		}
		return err
	})
	return item, err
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
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	type candidate = match.Candidate[store.Item]
	query := match.Query{Filter: q.Filter, Text: q.Text, Vector: q.Vector, Limit: q.Limit, Offset: q.Offset}
	// The connection is held while the rows are read, but not while they are ranked.
	found, err := match.Search(ctx, query, func(yield func(candidate, error) bool) {
		err := db.read(ctx, func(c *conn) error {
			return c.each(ctx, selectItems+`AND substr(namespace, 1, length(?3)) = ?3 ORDER BY updated DESC`,
				[]any{owner, time.Now().UnixMilli(), match.Path(q.Prefix)}, func(r *sql.Rows) error {
					item, err := scanItem(r)
					if err == nil && !yield(candidate{Item: item, Value: item.Value, Vector: item.Vector}, nil) {
						return errEnough
					}
					return err
				})
		})
		if err != nil {
			yield(candidate{}, err)
		}
	})
	var items []store.Item
	for _, c := range found {
		c.Item.Score = c.Score
		items = append(items, c.Item)
	}
	return items, err
}

// Namespaces implements [store.ItemStore].
func (db *DB) Namespaces(ctx context.Context, owner string, q store.NamespaceQuery) ([][]string, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	var paths []string
	err := db.read(ctx, func(c *conn) error {
		return c.each(ctx, `SELECT DISTINCT namespace`+liveItems, []any{owner, time.Now().UnixMilli()}, func(r *sql.Rows) error {
			paths = append(paths, "")
			return r.Scan(&paths[len(paths)-1])
		})
	})
	if err != nil {
		return nil, err
	}
	return match.Namespaces(match.NamespaceQuery(q), paths), nil
}
