package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/weft/weft/store/internal/match"
)

// Embedder turns texts into vectors that lie close when the meanings do.
type Embedder interface {
	// Embed returns one vector for each text, in order.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// WithEmbedder returns s with search by meaning. PutItem embeds the strings in
// an item's value, and SearchItems the query's Text, unless a Vector is given.
// If e fails, so does the call, and nothing is stored.
//
// An item with no vector, or with one of another length, is still found by its
// words: the best such match ranks level with the best match by meaning. Put
// the item again, without its Vector, to embed it.
func WithEmbedder(s Store, e Embedder) Store {
	if e == nil {
		return s
	}
	return &embedding{s, e}
}

type embedding struct {
	Store
	embedder Embedder
}

func (s *embedding) PutItem(ctx context.Context, owner string, item Item) error {
	if len(item.Vector) == 0 {
		// Checked first, so that an item that will be refused is not paid for.
		if err := cmp.Or(ValidateOwner(owner), item.Validate()); err != nil {
			return err
		}
		value, err := match.Object(item.Value)
		if err == nil {
			item.Vector, err = s.embed(ctx, match.Text(value))
		}
		if err != nil {
			return fmt.Errorf("store: embed item %q: %w", item.Key, err)
		}
	}
	return s.Store.PutItem(ctx, owner, item)
}

func (s *embedding) SearchItems(ctx context.Context, owner string, q ItemQuery) ([]Item, error) {
	if len(q.Vector) == 0 {
		err := cmp.Or(ValidateOwner(owner), q.Validate())
		if err != nil {
			return nil, err
		}
		q.Vector, err = s.embed(ctx, q.Text)
		if err != nil {
			return nil, fmt.Errorf("store: embed the search text: %w", err)
		}
	}
	return s.Store.SearchItems(ctx, owner, q)
}

// embed returns no vector for a blank text, which has no meaning to embed.
func (s *embedding) embed(ctx context.Context, text string) ([]float32, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	vectors, err := s.embedder.Embed(ctx, []string{text})
	if err != nil {
		return nil, err
	}
	if len(vectors) != 1 || len(vectors[0]) == 0 {
		return nil, fmt.Errorf("want one vector that is not empty, got %d vectors; "+
			"check that the model is an embedding model", len(vectors))
	}
	return vectors[0], nil
}

// Unwrap returns the store beneath, for the server to find its own tables.
func (s *embedding) Unwrap() Store { return s.Store }
