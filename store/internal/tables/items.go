package tables

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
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

// ItemColumns returns an item's expiry and vector as they are stored.
func ItemColumns(item store.Item) (expires sql.NullInt64, vector []byte) {
	for _, x := range item.Vector {
		vector = binary.LittleEndian.AppendUint32(vector, math.Float32bits(x))
	}
	return sql.NullInt64{Int64: item.Expires.UnixMilli(), Valid: !item.Expires.IsZero()}, vector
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
	if len(vector) > 0 {
		item.Vector = make([]float32, len(vector)/4)
	}
	for i := range item.Vector {
		item.Vector[i] = math.Float32frombits(binary.LittleEndian.Uint32(vector[4*i:]))
	}
	return item, nil
}

// Item is [store.ItemStore.Item], by a condition whose arguments start at $3.
func Item(run Query, owner string, namespace []string, key, where string, args ...any) (store.Item, error) {
	if err := store.ValidateItemKey(owner, namespace, key); err != nil {
		return store.Item{}, err
	}
	args = append([]any{owner, time.Now().UnixMilli()}, args...)
	found, err := Collect(run, scanItem, selectItems+`AND `+where, args...)
	if len(found) == 0 {
		return store.Item{}, cmp.Or(err, fmt.Errorf("item %q in %q: %w", key, namespace, store.ErrNotFound))
	}
	return found[0], nil
}

// heldBytes is how much of the items that it passes a search keeps. Of the rest it
// reads again those that it returns, and leaves out any that has changed meanwhile.
const heldBytes = 16 << 20

// SearchItems searches at most so many of the newest items under q's prefix, and
// reports whether that many were too few.
func SearchItems(ctx context.Context, run Query, owner string, q store.ItemQuery, most int64) ([]store.Item, bool, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, false, err
	}
	const newest = `AND substr(namespace, 1, length($3)) = $3 ORDER BY updated DESC, namespace DESC LIMIT $4`
	type candidate = match.Candidate[store.Item]
	args := []any{owner, time.Now().UnixMilli(), match.Path(q.Prefix), most}
	query := match.Query{Filter: q.Filter, Text: q.Text, Vector: q.Vector, Limit: q.Limit, Offset: q.Offset}
	var (
		passed int64
		held   int
		cut    error
	)
	found, err := match.Search(ctx, query, func(yield func(candidate, error) bool) {
		passed, held = 0, 0
		cut = run(selectItems+newest, args, func(r database.Row) error {
			item, err := scanItem(r)
			c := candidate{Item: item, Value: item.Value, Vector: item.Vector}
			held += len(item.Value) + 4*len(item.Vector)
			if held > heldBytes {
				c.Item.Value, c.Item.Vector = nil, nil
			}
			if !yield(c, err) {
				return database.ErrEnough
			}
			passed++
			return nil
		})
	})
	if err := cmp.Or(cut, err); err != nil {
		return nil, false, err
	}
	var items []store.Item
	for _, c := range found {
		item, err := whole(run, owner, c.Item)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, false, err
		}
		item.Score = c.Score
		items = append(items, item)
	}
	return items, passed == most, nil
}

// whole returns an item with its value and vector, which it reads if they were let go.
func whole(run Query, owner string, item store.Item) (store.Item, error) {
	if item.Value != nil {
		return item, nil
	}
	from, to := item.Updated.UnixNano(), item.Updated.Add(time.Millisecond).UnixNano()
	return Item(run, owner, item.Namespace, item.Key, `namespace = $3 AND key = $4 AND updated >= $5 AND updated < $6`,
		match.Path(item.Namespace), item.Key, from, to)
}

// Namespaces is [store.ItemStore.Namespaces].
func Namespaces(run Query, owner string, q store.NamespaceQuery) ([][]string, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	paths, err := Collect(run, Scan[string], `SELECT DISTINCT namespace`+liveItems, owner, time.Now().UnixMilli())
	if err != nil {
		return nil, err
	}
	return match.Namespaces(match.NamespaceQuery(q), paths), nil
}
