package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/store/internal/backend"
	"github.com/weft/weft/store/internal/match"
)

type itemKey struct{ path, key string }

// memoryItem never changes once it is stored, so it is read without the lock.
type memoryItem struct {
	itemKey
	value            []byte
	vector           []float32
	expires          time.Time
	created, updated int64
}

// live reports whether it, which may be nil, is an item that has not expired.
func (it *memoryItem) live(now time.Time) bool {
	return it != nil && (it.expires.IsZero() || it.expires.After(now))
}

func (it *memoryItem) export(score float64) Item {
	return Item{
		Namespace: match.Labels(it.path), Key: it.key, Score: score,
		Value: slices.Clone(it.value), Vector: slices.Clone(it.vector),
		Expires: it.expires, Created: backend.Time(it.created), Updated: backend.Time(it.updated),
	}
}

// PutItem implements [ItemStore].
func (m *Memory) PutItem(ctx context.Context, owner string, item Item) error {
	if err := cmp.Or(ctx.Err(), ValidateOwner(owner), item.Validate()); err != nil {
		return err
	}
	it := &memoryItem{
		itemKey: itemKey{match.Path(item.Namespace), item.Key},
		value:   slices.Clone(item.Value),
		vector:  append([]float32(nil), item.Vector...),
		expires: item.Expires.Truncate(time.Millisecond).UTC(),
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now, items := time.Now(), m.account(owner).items
	it.updated = m.clock.Stamp()
	it.created = it.updated
	if old := items[it.itemKey]; old.live(now) {
		it.created = old.created
	}
	items[it.itemKey] = it
	m.putsToSweep--
	if m.putsToSweep <= 0 {
		m.sweep(now)
	}
	return nil
}

// sweep removes expired items. The next is due after as many puts as it will
// have things to visit, which keeps the average cost of a put constant.
func (m *Memory) sweep(now time.Time) {
	m.putsToSweep = len(m.accounts)
	for _, a := range m.accounts {
		maps.DeleteFunc(a.items, func(_ itemKey, it *memoryItem) bool { return !it.live(now) })
		m.putsToSweep += len(a.items)
	}
}

// Item implements [ItemStore].
func (m *Memory) Item(ctx context.Context, owner string, namespace []string, key string) (Item, error) {
	if err := cmp.Or(ctx.Err(), ValidateItemKey(owner, namespace, key)); err != nil {
		return Item{}, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	it := m.peek(owner).items[itemKey{match.Path(namespace), key}]
	if !it.live(time.Now()) {
		return Item{}, fmt.Errorf("store: item %q in %q: %w", key, namespace, ErrNotFound)
	}
	return it.export(0), nil
}

// DeleteItem implements [ItemStore].
func (m *Memory) DeleteItem(ctx context.Context, owner string, namespace []string, key string) error {
	if err := cmp.Or(ctx.Err(), ValidateItemKey(owner, namespace, key)); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.peek(owner).items, itemKey{match.Path(namespace), key})
	return nil
}

func (m *Memory) liveItems(owner, pathPrefix string) []*memoryItem {
	m.mu.RLock()
	defer m.mu.RUnlock()
	now := time.Now()
	var items []*memoryItem
	for _, it := range m.peek(owner).items {
		if it.live(now) && strings.HasPrefix(it.path, pathPrefix) {
			items = append(items, it)
		}
	}
	return items
}

// SearchItems implements [ItemStore].
func (m *Memory) SearchItems(ctx context.Context, owner string, q ItemQuery) ([]Item, error) {
	if err := cmp.Or(ctx.Err(), ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	live := m.liveItems(owner, match.Path(q.Prefix))
	slices.SortFunc(live, func(a, b *memoryItem) int { return cmp.Compare(b.updated, a.updated) })
	query := match.Query{Filter: q.Filter, Text: q.Text, Vector: q.Vector, Limit: q.Limit, Offset: q.Offset}
	found, err := match.Search(ctx, query, func(yield func(match.Candidate[*memoryItem], error) bool) {
		for _, it := range live {
			if !yield(match.Candidate[*memoryItem]{Item: it, Value: it.value, Vector: it.vector}, nil) {
				return
			}
		}
	})
	var items []Item
	for _, c := range found {
		items = append(items, c.Item.export(c.Score))
	}
	return items, err
}

// Namespaces implements [ItemStore].
func (m *Memory) Namespaces(ctx context.Context, owner string, q NamespaceQuery) ([][]string, error) {
	if err := cmp.Or(ctx.Err(), ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	paths := make(map[string]bool)
	for _, it := range m.liveItems(owner, "") {
		paths[it.path] = true
	}
	return match.Namespaces(match.NamespaceQuery(q), slices.Collect(maps.Keys(paths))), nil
}
