// Package lru is a cache that forgets what was used longest ago.
package lru

import (
	"container/list"
	"sync"
)

// Cache holds values up to a total cost, and always the latest one, whatever
// it costs. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu          sync.Mutex
	limit, cost int
	order       list.List // of *entry, the newest in front
	entries     map[K]*list.Element
}

type entry[K comparable, V any] struct {
	key   K
	value V
	cost  int
}

// New returns a cache whose values cost at most limit together.
func New[K comparable, V any](limit int) *Cache[K, V] {
	return &Cache[K, V]{limit: limit, entries: map[K]*list.Element{}}
}

// Get returns the value of key.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(e)
	return e.Value.(*entry[K, V]).value, true
}

// Take removes the value of key and returns it, so the caller is its only user.
func (c *Cache[K, V]) Take(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if !ok {
		return value, false
	}
	return c.remove(e), true
}

// Put sets the value of key.
func (c *Cache[K, V]) Put(key K, value V, cost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.entries[key]; ok {
		c.remove(e)
	}
	c.entries[key] = c.order.PushFront(&entry[K, V]{key, value, cost})
	c.cost += cost
	for c.cost > c.limit && c.order.Len() > 1 {
		c.remove(c.order.Back())
	}
}

func (c *Cache[K, V]) remove(e *list.Element) V {
	old := c.order.Remove(e).(*entry[K, V])
	delete(c.entries, old.key)
	c.cost -= old.cost
	return old.value
}
