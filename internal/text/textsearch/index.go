package textsearch

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// The usual parameters of BM25.
const (
	saturation   = 1.2  // how soon repeats of a term stop counting
	lengthWeight = 0.75 // how much a long document is marked down
)

// Index ranks documents by BM25. The zero Index is empty and ready to use.
// Searches may run at the same time as each other, but not as Add.
type Index struct {
	postings map[string]*[]posting
	lengths  []int
	total    int
}

type posting struct{ doc, count int32 }

// Hit is a document that shares a term with a query.
type Hit struct {
	// Doc counts the calls of Add, from 0.
	Doc int
	// Score is positive; higher is better.
	Score float64
}

// Add indexes the next document. Each Chinese, Japanese or Korean character is
// indexed alone as well, so that a query of one character finds it.
func (x *Index) Add(text string) {
	if x.postings == nil {
		x.postings = make(map[string]*[]posting)
	}
	doc, length := int32(len(x.lengths)), 0
	post := func(term string) {
		list := x.postings[term]
		switch {
		case list == nil:
			x.postings[strings.Clone(term)] = &[]posting{{doc, 1}}
		case (*list)[len(*list)-1].doc == doc:
			(*list)[len(*list)-1].count++
		default:
			*list = append(*list, posting{doc, 1})
		}
	}
	scan(text, func(token string) { length++; post(token) }, post)
	x.lengths = append(x.lengths, length)
	x.total += length
}

// Search returns every document that shares a term with query, the best first,
// and equals in the order in which they were added.
func (x *Index) Search(query string) []Hit {
	terms := Tokens(query)
	slices.Sort(terms)
	docs := float64(len(x.lengths))
	scores := make(map[int32]float64)
	for _, term := range slices.Compact(terms) {
		list := x.postings[term]
		if list == nil {
			continue
		}
		holders := float64(len(*list))
		rarity := math.Log1p((docs - holders + 0.5) / (holders + 0.5))
		for _, p := range *list {
			count := float64(p.count)
			length := float64(x.lengths[p.doc]) * docs / float64(x.total)
			scores[p.doc] += rarity * count * (saturation + 1) / (count + saturation*(1-lengthWeight+lengthWeight*length))
		}
	}
	hits := make([]Hit, 0, len(scores))
	for doc, score := range scores {
		hits = append(hits, Hit{int(doc), score})
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) })
	return hits
}
