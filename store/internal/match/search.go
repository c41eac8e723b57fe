package match

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/textsearch"
)

// Query is a valid store.ItemQuery without its Prefix.
type Query struct {
	Filter        map[string]any
	Text          string
	Vector        []float32
	Limit, Offset int
}

// Candidate is a store's item, with the parts of it that a search reads.
type Candidate[T any] struct {
	Item   T
	Value  []byte
	Vector []float32
	// Score is set by Search.
	Score float64
}

// Search returns the page of candidates that q asks for. They must come the
// most recently updated first, which is also the order of equal scores. A
// query that ranks nothing stops reading when its page is full.
func Search[T any](ctx context.Context, q Query, candidates iter.Seq2[Candidate[T], error]) ([]Candidate[T], error) {
	filter, err := NewFilter(q.Filter)
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(q.Limit, 10)
	ranked := q.Text != "" || len(q.Vector) > 0
	var kept []Candidate[T]
	for c, err := range candidates {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if filter != nil {
			var object map[string]any
			if err := jsonx.Unmarshal(c.Value, &object); err != nil {
				return nil, err
			}
			if !filter.Keeps(object) {
				continue
			}
		}
		kept = append(kept, c)
		if !ranked && len(kept)-q.Offset == limit {
			break
		}
	}
	switch {
	case len(q.Vector) > 0:
		err = scoreByVector(ctx, kept, q)
	case q.Text != "":
		kept, err = keepByText(ctx, kept, q.Text)
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(kept, func(a, b Candidate[T]) int { return cmp.Compare(b.Score, a.Score) })
	return Page(kept, limit, q.Offset), nil
}

// Page skips offset elements of s and returns at most limit; 0 means all.
func Page[T any](s []T, limit, offset int) []T {
	s = s[min(offset, len(s)):]
	if limit > 0 && limit < len(s) {
		s = s[:limit]
	}
	return s
}

func searchText[T any](ctx context.Context, candidates []Candidate[T], text string) ([]textsearch.Hit, error) {
	var index textsearch.Index
	for _, c := range candidates {
		var value any
		if err := cmp.Or(ctx.Err(), jsonx.Unmarshal(c.Value, &value)); err != nil {
			return nil, err
		}
		index.Add(Text(value))
	}
	return index.Search(text), nil
}

func keepByText[T any](ctx context.Context, candidates []Candidate[T], text string) ([]Candidate[T], error) {
	hits, err := searchText(ctx, candidates, text)
	kept := make([]Candidate[T], len(hits))
	for i, hit := range hits {
		kept[i] = candidates[hit.Doc]
		kept[i].Score = hit.Score
	}
	return kept, err
}

// scoreByVector scores by cosine similarity. An item that has no vector of the
// query's length gets the lowest score, unless it shares a word with q.Text.
// Then it would be lost behind every embedded item, however unrelated, so its
// text score is scaled to let the best match by words tie with the best by
// meaning.
func scoreByVector[T any](ctx context.Context, candidates []Candidate[T], q Query) error {
	best, unembedded := 0.0, false
	for i := range candidates {
		c := &candidates[i]
		if len(c.Vector) != len(q.Vector) {
			c.Score, unembedded = -1, true
			continue
		}
		c.Score = cosine(c.Vector, q.Vector)
		best = max(best, c.Score)
	}
	if !unembedded || q.Text == "" {
		return nil
	}
	hits, err := searchText(ctx, candidates, q.Text)
	for _, hit := range hits {
		if c := &candidates[hit.Doc]; len(c.Vector) != len(q.Vector) {
			c.Score = hit.Score / hits[0].Score * cmp.Or(best, 1)
		}
	}
	return err
}

// cosine is 0 if either vector has no direction.
func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	if aa == 0 || bb == 0 {
		return 0
	}
	return max(-1, min(1, ab/math.Sqrt(aa*bb)))
}
