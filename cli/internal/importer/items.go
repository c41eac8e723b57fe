package importer

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/store"
)

// items imports the store. It follows the threads, whose owners it needs.
func (im *importer) items(ctx context.Context) (err error) {
	s := im.source
	if !s.hasItems() {
		return nil
	}
	im.summary.Items.Total, err = s.number(ctx, `SELECT count(*) FROM store`)
	if err != nil {
		return err
	}
	if err := s.items(ctx, func(row itemRow) error {
		about := Note{Item: strings.ReplaceAll(row.prefix, ".", "/") + "/" + row.key}
		return im.count(&im.summary.Items, about, im.item(ctx, row))
	}); err != nil || !s.columns["store_vectors"] {
		return err
	}
	n, err := s.number(ctx, `SELECT count(*) FROM store_vectors`)
	if err != nil || n == 0 {
		return err
	}
	return im.note(Note{Text: fmt.Sprintf("the store's embeddings (%d) are left out; put an item again to have it embedded", n)})
}

func (im *importer) item(ctx context.Context, row itemRow) error {
	item := store.Item{Namespace: strings.Split(row.prefix, "."), Key: row.key}
	owner, err := im.ownerOfItem(item.Namespace)
	if err != nil {
		return err
	}
	item.Value, err = row.decode(func(string) {})
	if err != nil {
		return skipf("its value is %v", err)
	}
	if row.expires.Valid {
		item.Expires = time.UnixMilli(int64(row.expires.Float64 * 1000))
		if item.Expires.Before(time.Now()) {
			return skipf("it has expired")
		}
	}
	updated := time.UnixMilli(int64(row.updated.Float64 * 1000))
	err = im.put(ctx, owner, item, updated)
	fact, isMemory := factOf(item)
	if !isMemory || err != nil && !errors.Is(err, errUnchanged) {
		return err
	}
	// The item stays where it was too, for programs that read it there.
	if factErr := im.put(ctx, owner, fact, updated); !errors.Is(factErr, errUnchanged) {
		return factErr
	}
	return err
}

// put stores an item that the source last changed at updated, unless Weft's is newer.
func (im *importer) put(ctx context.Context, owner string, item store.Item, updated time.Time) error {
	if err := item.Validate(); err != nil {
		return skipf("Weft cannot take it (%v)", err)
	}
	switch existing, err := im.db.Item(ctx, owner, item.Namespace, item.Key); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return fmt.Errorf("langgraph: looking for the item %q: %w", item.Key, err)
	case sameJSON(existing.Value, item.Value):
		return errUnchanged
	case !updated.After(existing.Updated):
		return skipf("Weft has a newer value, which is kept")
	}
	if err := im.source.steady(); err != nil {
		return err
	}
	if err := im.db.PutItem(ctx, owner, item); err != nil {
		return fmt.Errorf("langgraph: storing the item %q: %w", item.Key, err)
	}
	return nil
}

func sameJSON(a, b []byte) bool {
	var x, y any
	return jsonx.Unmarshal(a, &x) == nil && jsonx.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
