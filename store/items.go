package store

import (
	"context"
	"errors"
	"time"

	"github.com/weft/weft/internal/jsonx"
)

// Items is one owner's part of the long-term store. It is what nodes and tools
// are given: no argument of its methods can name another owner.
type Items struct {
	// Store holds the items. If it is nil, every method fails and says so.
	Store ItemStore
	// Owner is whose items these are, as in a [Key].
	Owner string
}

// PutOptions are the options of [Items.Put]. A nil pointer means the defaults.
type PutOptions struct {
	// TTL is how long the item lasts; 0 means for ever.
	TTL time.Duration
}

var errNoStore = errors.New("store: there is no store for long-term items; run the graph on a thread, or set Items.Store")

// Put creates or replaces an item. The value is anything that encodes as a
// JSON object: a struct, a map or a json.RawMessage.
func (s Items) Put(ctx context.Context, namespace []string, key string, value any, opts *PutOptions) error {
	if s.Store == nil {
		return errNoStore
	}
	data, err := jsonx.Marshal(value)
	if err != nil {
		return invalid("the value of item %.60q has no JSON form: %v", key, err)
	}
	item := Item{Namespace: namespace, Key: key, Value: data}
	if opts != nil && opts.TTL != 0 {
		if opts.TTL < 0 {
			return invalid("the TTL of item %.60q is %v; use 0 for an item that never expires", key, opts.TTL)
		}
		item.Expires = time.Now().Add(opts.TTL)
	}
	return s.Store.PutItem(ctx, s.Owner, item)
}

// Get returns one item, or ErrNotFound.
func (s Items) Get(ctx context.Context, namespace []string, key string) (Item, error) {
	if s.Store == nil {
		return Item{}, errNoStore
	}
	return s.Store.Item(ctx, s.Owner, namespace, key)
}

// Delete removes an item if it exists.
func (s Items) Delete(ctx context.Context, namespace []string, key string) error {
	if s.Store == nil {
		return errNoStore
	}
	return s.Store.DeleteItem(ctx, s.Owner, namespace, key)
}

// Search returns the items that match q: the best first if q has a Text or a
// Vector, otherwise the most recently updated first.
func (s Items) Search(ctx context.Context, q ItemQuery) ([]Item, error) {
	if s.Store == nil {
		return nil, errNoStore
	}
	return s.Store.SearchItems(ctx, s.Owner, q)
}

// Namespaces lists, in order, the namespaces that hold an item.
func (s Items) Namespaces(ctx context.Context, q NamespaceQuery) ([][]string, error) {
	if s.Store == nil {
		return nil, errNoStore
	}
	return s.Store.Namespaces(ctx, s.Owner, q)
}
