package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"math"
	"time"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
	"github.com/weft/weft/store/internal/match"
)

// The first two arguments of a query on items are the owner and the time.
const (
	liveItems   = ` FROM items WHERE owner = $1 AND (expires IS NULL OR expires > $2) `
	selectItems = `SELECT namespace, key, created, updated, expires, value, vector` + liveItems
)

// itemDigest is what the table computes as an item's digest.
func itemDigest(namespace []string, key string) []byte {
	sum := sha256.Sum256([]byte(match.Path(namespace) + "\x01" + key))
	return sum[:]
}

func scanItem(r database.Row) (store.Item, error) {
	var (
		item             store.Item
		path             string
		created, updated int64
		expires          sql.NullInt64
		vector           []byte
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
	expires := sql.NullInt64{Int64: item.Expires.UnixMilli(), Valid: !item.Expires.IsZero()}
	return db.write(ctx, func(t *tx) error {
		t.queue(`
			INSERT INTO items (owner, namespace, key, created, updated, expires, value, vector)
			VALUES ($1, $3, $4, $5, $5, $6, $7, $8)
			ON CONFLICT (owner, digest) DO UPDATE SET
				created = CASE WHEN items.expires <= $2 THEN $5 ELSE items.created END, updated = greatest(items.updated, $5),
				expires = excluded.expires, value = excluded.value, vector = excluded.vector`,
			owner, time.Now().UnixMilli(), match.Path(item.Namespace), item.Key, db.stamp(), expires, []byte(item.Value),
			backend.VectorBytes(item.Vector))
		return nil
	})
}

// Item implements [store.ItemStore].
func (db *DB) Item(ctx context.Context, owner string, namespace []string, key string) (store.Item, error) {
	if err := store.ValidateItemKey(owner, namespace, key); err != nil {
		return store.Item{}, err
	}
	found, err := collect(ctx, db, scanItem, selectItems+`AND digest = $3`, owner, time.Now().UnixMilli(), itemDigest(namespace, key))
	if len(found) == 0 {
		return store.Item{}, cmp.Or(err, db.explain(fmt.Errorf("item %q in %q: %w", key, namespace, store.ErrNotFound)))
	}
	return found[0], nil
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
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	// A server sends all the rows that it was asked for, so a search that can stop
	// early asks for the newest few, and starts again with more if they run out.
	most := int64(math.MaxInt64)
	if limit := cmp.Or(q.Limit, 10); q.Text == "" && len(q.Vector) == 0 && max(limit, q.Offset) < 1<<20 {
		most = int64(limit + q.Offset)
	}
	for {
		var (
			items []store.Item
			short bool
		)
		err := db.persist(ctx, func() (err error) {
			items, short, err = db.searchNewest(ctx, owner, q, most)
			return err
		})
		if err != nil || !short {
			return items, db.explain(err)
		}
		most *= 16
	}
}

// searchNewest searches the newest items, and reports whether that many were
// too few.
func (db *DB) searchNewest(ctx context.Context, owner string, q store.ItemQuery, most int64) (items []store.Item, short bool, err error) {
	type candidate = match.Candidate[store.Item]
	query := match.Query{Filter: q.Filter, Text: q.Text, Vector: q.Vector, Limit: q.Limit, Offset: q.Offset}
	var (
		passed int64
		cut    error
	)
	found, err := match.Search(ctx, query, func(yield func(candidate, error) bool) {
		cut = db.once(ctx, func(c *conn) error {
			return c.Each(selectItems+`AND starts_with(namespace, $3) ORDER BY updated DESC, namespace DESC LIMIT $4`,
				[]any{owner, time.Now().UnixMilli(), match.Path(q.Prefix), most}, func(r database.Row) error {
					item, err := scanItem(r)
					if err != nil {
						return err
					}
					if !yield(candidate{Item: item, Value: item.Value, Vector: item.Vector}, nil) {
						return database.ErrEnough
					}
					passed++
					return nil
				})
		})
	})
	if err := cmp.Or(cut, err); err != nil {
		return nil, false, err
	}
	for _, c := range found {
		c.Item.Score = c.Score
		items = append(items, c.Item)
	}
	return items, passed == most, nil
}

// Namespaces implements [store.ItemStore].
func (db *DB) Namespaces(ctx context.Context, owner string, q store.NamespaceQuery) ([][]string, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	paths, err := collect(ctx, db, scanText, `SELECT DISTINCT namespace`+liveItems, owner, time.Now().UnixMilli())
	if err != nil {
		return nil, err
	}
	return match.Namespaces(match.NamespaceQuery(q), paths), nil
}
