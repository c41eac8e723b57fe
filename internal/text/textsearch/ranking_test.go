package textsearch

import (
	"slices"
	"testing"
)

func TestARankingAgreesWithAnIndex(t *testing.T) {
	for _, query := range []string{"teas", "the tea or the coffee", "北京", "京", "上海", "?!"} {
		var x Index
		r := NewRanking(query)
		for _, text := range []string{"the tea is on the table", "the tea", "我住在北京", "东京的猫", "", "the coffee"} {
			x.Add(text)
			r.Add(text)
		}
		if got, want := r.Hits(), x.Search(query); !slices.Equal(got, want) {
			t.Errorf("%q ranks %v, want %v", query, got, want)
		}
	}
}
