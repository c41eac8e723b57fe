package weft

import (
	"crypto/rand"
	"reflect"
	"slices"

	"github.com/weft/weft/internal/journal"
)

// ListField is a list that writes append to.
type ListField[S, T any] struct{ listHandle[S, T] }

// List returns the handle of a list.
func List[S, T any](at func(*S) *[]T) ListField[S, T] {
	h := locateList(at, journal.Append)
	h.f.fold = func(s any, w *Write, m *memo) error {
		b := backingOf(h.get(s), m)
		b.items = append(b.items, w.arg.([]T)...)
		h.set(s, b.view())
		return nil
	}
	return ListField[S, T]{h}
}

// KeyedField is a list whose items have unique keys. Appending an item with a
// known key replaces that item in place; one with an empty key is given a key.
type KeyedField[S, T any] struct{ listHandle[S, T] }

// Keyed returns the handle of a keyed list. key points at the string field of
// an item that holds its key.
func Keyed[S, T any](at func(*S) *[]T, key func(*T) *string) KeyedField[S, T] {
	h := locateList(at, journal.Upsert)
	name, err := jsonName(key)
	if h.f.err == nil {
		h.f.err = err
	}
	h.f.takes(reflect.TypeFor[[]string](), journal.Remove, journal.Keep, journal.Clear)
	if name != "id" {
		for _, form := range h.f.forms {
			form.key = name
		}
	}
	h.f.keyed = func(arg any) (any, bool) {
		items, changed := arg.([]T), false
		for i := range items {
			if *key(&items[i]) != "" {
				continue
			}
			if !changed {
				items, changed = slices.Clone(items), true
			}
			*key(&items[i]) = rand.Text()
		}
		return items, changed
	}
	h.f.fold = func(s any, w *Write, m *memo) error {
		b := backingOf(h.get(s), m)
		switch w.op {
		case journal.Clear:
			*b = backing[T]{}
		case journal.Upsert:
			b.upsert(w.arg.([]T), key, m)
		default:
			keys := w.arg.([]string)
			if w.settled {
				keys = slices.DeleteFunc(slices.Clone(keys), func(k string) bool {
					_, known := b.find(k, key)
					return !known
				})
			}
			if missing, ok := b.remove(keys, key, w.op == journal.Keep); !ok {
				return fail(ErrUnknownKey, "the field %q has no item %q to remove", h.f.name, missing)
			}
		}
		h.set(s, b.view())
		return nil
	}
	return KeyedField[S, T]{h}
}

// Remove takes out the items with these keys. An unknown key fails the run.
func (f KeyedField[S, T]) Remove(keys ...string) Write { return f.write(journal.Remove, keys) }

// Clear removes every item. Unlike Overwrite it is an ordinary write: what
// comes after it in the step is kept.
func (f KeyedField[S, T]) Clear() Write { return f.write(journal.Clear, []string(nil)) }

// listHandle is what both kinds of list share.
type listHandle[S, T any] struct{ reduced[S, []T] }

func locateList[S, T any](at func(*S) *[]T, op journal.Op) listHandle[S, T] {
	h := locate(at, op)
	h.f.empty = []T{}
	h.f.put = func(s, value any) { h.set(s, (&backing[T]{items: value.([]T)}).view()) }
	return listHandle[S, T]{reduced[S, []T]{h}}
}

// Append adds items to the end of the list.
func (f listHandle[S, T]) Append(items ...T) Write { return f.write(f.f.op, items) }

// Appended returns the items that c appends to the field, such as the update
// of an [Event]. They must not be changed.
func (f listHandle[S, T]) Appended(c *Command) []T {
	var items []T
	for _, w := range c.allWrites() {
		if w.field == f.f.name && w.op == f.f.op {
			if w.typ != f.f.typ {
				_ = w.convert(f.f.form(w.op)) // what does not fit is left out
			}
			items = append(items, as[[]T](w.arg)...)
		}
	}
	return items
}

// Get returns the list that s holds.
func (f listHandle[S, T]) Get(s S) []T { return f.get(&s) }

// backing is the array behind a list, with its spare capacity. States only
// ever hold views without capacity, so whoever holds the backing is the only
// one who can append in place, and earlier views stay as they were.
type backing[T any] struct {
	items []T
	// index finds a keyed list's items. It is built when first needed.
	index map[string]int
}

// backingOf returns the backing of list, which is new unless m has it.
func backingOf[T any](list []T, m *memo) *backing[T] {
	b, _ := m.data.(*backing[T])
	if b == nil || len(b.items) != len(list) || len(list) > 0 && &b.items[0] != &list[0] {
		b = &backing[T]{items: slices.Clip(list)}
		m.data, m.private = b, false
	}
	return b
}

func (b *backing[T]) view() []T {
	if b.items == nil {
		return []T{}
	}
	return slices.Clip(b.items)
}

func (b *backing[T]) find(k string, key func(*T) *string) (int, bool) {
	if b.index == nil {
		b.index = make(map[string]int, len(b.items))
		for i := range b.items {
			b.index[*key(&b.items[i])] = i
		}
	}
	i, ok := b.index[k]
	return i, ok
}

func (b *backing[T]) upsert(items []T, key func(*T) *string, m *memo) {
	for n := range items {
		k := *key(&items[n])
		i, known := b.find(k, key)
		if !known {
			b.index[k] = len(b.items)
			b.items = append(b.items, items[n])
			continue
		}
		if !m.private {
			b.items, m.private = slices.Clone(b.items), true
		}
		b.items[i] = items[n]
	}
}

// remove checks that all keys are there and, unless keep is set, removes them.
func (b *backing[T]) remove(keys []string, key func(*T) *string, keep bool) (missing string, ok bool) {
	gone := make(map[int]bool, len(keys))
	for _, k := range keys {
		i, known := b.find(k, key)
		if !known {
			return k, false
		}
		gone[i] = true
	}
	if keep {
		return "", true
	}
	rest := make([]T, 0, len(b.items))
	for i := range b.items {
		if !gone[i] {
			rest = append(rest, b.items[i])
		}
	}
	*b = backing[T]{items: rest}
	return "", true
}
