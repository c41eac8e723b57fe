package textsearch

// Ranking is an [Index] for one query that is known beforehand. It keeps only that
// query's terms, so its size does not grow with the length of the documents.
type Ranking struct {
	query string
	index Index
}

// NewRanking returns a Ranking with no documents.
func NewRanking(query string) *Ranking {
	postings := map[string]*[]posting{}
	for _, term := range Tokens(query) {
		postings[term] = new([]posting)
	}
	return &Ranking{query, Index{postings: postings}}
}

// Add ranks the next document.
func (r *Ranking) Add(text string) {
	x := &r.index
	counts, length := map[*[]posting]int32{}, 0
	count := func(term string) {
		if list := x.postings[term]; list != nil {
			counts[list]++
		}
	}
	scan(text, func(token string) { length++; count(token) }, count)
	for list, n := range counts {
		*list = append(*list, posting{int32(len(x.lengths)), n})
	}
	x.lengths = append(x.lengths, length)
	x.total += length
}

// Hits is [Index.Search] for the query.
func (r *Ranking) Hits() []Hit { return r.index.Search(r.query) }
