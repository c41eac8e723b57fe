package match

import (
	"cmp"
	"context"
	"errors"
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
	Item T
	// Value and Vector are not kept, so a result has neither.
	Value  []byte
	Vector []float32
	// Score is set by Search.
	Score float64
	// embedded means that the vector had the length of the query's.
	embedded bool
}

// Search returns the page of candidates that q asks for. They must come the
// most recently updated first, which is also the order of equal scores, and may
// be read twice. A query that ranks nothing stops reading when its page is full.
func Search[T any](ctx context.Context, q Query, candidates iter.Seq2[Candidate[T], error]) ([]Candidate[T], error) {
	q.Limit = cmp.Or(q.Limit, 10)
	kept, err := score(ctx, q, candidates, q.Text != "" && len(q.Vector) == 0)
	if errors.Is(err, errNeedsWords) {
		kept, err = score(ctx, q, candidates, true)
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(kept, func(a, b Candidate[T]) int { return cmp.Compare(b.Score, a.Score) })
	return Page(kept, q.Limit, q.Offset), nil
}

// errNeedsWords means that a search by meaning has met an item without a vector.
var errNeedsWords = errors.New("an item can be found only by its words")

// score returns the candidates that match q. It reads their words, which is slow,
// only if byWords is set.
func score[T any](ctx context.Context, q Query, candidates iter.Seq2[Candidate[T], error], byWords bool) ([]Candidate[T], error) {
	filter, err := NewFilter(q.Filter)
	if err != nil {
		return nil, err
	}
	byMeaning, words := len(q.Vector) > 0, textsearch.NewRanking(q.Text)
	var kept []Candidate[T]
	for c, err := range candidates {
		var object map[string]any
		err = cmp.Or(err, ctx.Err())
		if err == nil && (filter != nil || byWords) {
			err = jsonx.Unmarshal(c.Value, &object)
		}
		if err != nil {
			return nil, err
		}
		if !filter.Keeps(object) {
			continue
		}
		scored := Candidate[T]{Item: c.Item, embedded: byMeaning && len(c.Vector) == len(q.Vector)}
		switch {
		case scored.embedded:
			scored.Score = cosine(c.Vector, q.Vector)
		case q.Text != "" && !byWords:
			return nil, errNeedsWords
		case byMeaning:
			scored.Score = -1
		}
		if byWords {
			words.Add(Text(object))
		}
		kept = append(kept, scored)
		if !byMeaning && !byWords && len(kept)-q.Offset == q.Limit {
			break
		}
	}
	switch {
	case byMeaning:
		liftUnembedded(kept, words.Hits())
	case byWords:
		kept = keepHits(kept, words.Hits())
	}
	return kept, nil
}

// Page skips offset elements of s and returns at most limit; 0 means all.
func Page[T any](s []T, limit, offset int) []T {
	s = s[min(offset, len(s)):]
	if limit > 0 && limit < len(s) {
		s = s[:limit]
	}
	return s
}

func keepHits[T any](candidates []Candidate[T], hits []textsearch.Hit) []Candidate[T] {
	kept := make([]Candidate[T], len(hits))
	for i, hit := range hits {
		kept[i] = candidates[hit.Doc]
		kept[i].Score = hit.Score
	}
	return kept
}

// liftUnembedded scores the items that have no vector of the query's length, but
// share a word with its text. They would be lost behind every embedded item,
// however unrelated, so their text score is scaled to let the best match by words
// tie with the best by meaning.
func liftUnembedded[T any](candidates []Candidate[T], hits []textsearch.Hit) {
	best := 0.0
	for _, c := range candidates {
		best = max(best, c.Score)
	}
	for _, hit := range hits {
		if c := &candidates[hit.Doc]; !c.embedded {
			c.Score = hit.Score / hits[0].Score * cmp.Or(best, 1)
		}
	}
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
