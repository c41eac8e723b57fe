package store

import (
	"context"
	"encoding/json"
	"time"
)

// ItemStore is the long-term part of a [Store]: JSON documents that belong to
// an owner and outlive any thread. An expired item is as if deleted.
type ItemStore interface {
	// PutItem creates or replaces an item. A replaced item keeps its Created.
	PutItem(ctx context.Context, owner string, item Item) error
	// Item returns one item, or ErrNotFound.
	Item(ctx context.Context, owner string, namespace []string, key string) (Item, error)
	// DeleteItem removes an item if it exists.
	DeleteItem(ctx context.Context, owner string, namespace []string, key string) error
	// SearchItems returns the items that match q: the best first if q has a
	// Text or a Vector, otherwise the most recently updated first.
	SearchItems(ctx context.Context, owner string, q ItemQuery) ([]Item, error)
	// Namespaces lists, in order, the namespaces that hold an item.
	Namespaces(ctx context.Context, owner string, q NamespaceQuery) ([][]string, error)
}

// Item is one document of the long-term store.
type Item struct {
	// Namespace is a path of one or more labels. A label is not empty and
	// holds no dot.
	Namespace []string
	// Key names the item in its namespace, with 1 to 256 bytes.
	Key string
	// Value is a JSON object.
	Value json.RawMessage
	// Expires is when the item disappears; the zero time means never.
	Expires time.Time
	// Vector is the item's embedding, if it has one.
	Vector []float32
	// Created and Updated are set by the store, to the millisecond.
	Created, Updated time.Time
	// Score is set by a search with a Text or a Vector; higher is better.
	Score float64
}

// ItemQuery selects items.
//
// A filter compares numbers exactly, with exponents within ±10¹⁵, and strings by
// their bytes. 1 equals 1.0, but not "1". An item without the key never matches,
// not even $ne. Keys are never paths, and $in is an ordinary key.
//
// Text is ranked by BM25 over a value's strings, and has no query syntax. Case,
// width and regular English endings are ignored, but not accents, or the difference
// between simplified and traditional characters. Chinese, Japanese, Korean and Thai
// match by pairs of neighbouring characters. A search holds at most 16 MiB of
// values beside its page; past that, a hit that changes meanwhile is left out.
type ItemQuery struct {
	// Prefix keeps the items whose namespace starts with these labels.
	Prefix []string
	// Filter keeps the items whose value has each of these keys with an equal
	// value. An object of the operators $eq, $ne, $gt, $gte, $lt and $lte
	// compares instead; any other object filters a nested object.
	Filter map[string]any
	// Text keeps the items whose strings share a word with it, and ranks them.
	Text string
	// Vector ranks items by cosine similarity, in place of Text.
	Vector []float32
	// Limit is the most items to return; 0 means 10. Offset skips some first.
	Limit, Offset int
}

// NamespaceQuery selects namespaces.
type NamespaceQuery struct {
	// Prefix and Suffix are labels to match at either end; "*" matches any.
	Prefix, Suffix []string
	// MaxDepth, if set, cuts each namespace to that many labels.
	MaxDepth int
	// Limit is the most namespaces to return; 0 means 100. Offset skips some first.
	Limit, Offset int
}
