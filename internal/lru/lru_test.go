package lru_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/internal/lru"
)

func TestWhatStays(t *testing.T) {
	type cache = *lru.Cache[rune, int]
	for name, c := range map[string]struct {
		then func(cache)
		want string
	}{
		"the oldest goes":          {func(c cache) { c.Put('c', 0, 5) }, "bc"},
		"a get renews":             {func(c cache) { c.Get('a'); c.Put('c', 0, 5) }, "ac"},
		"a take frees its cost":    {func(c cache) { c.Take('b'); c.Put('c', 0, 5) }, "ac"},
		"a put replaces the cost":  {func(c cache) { c.Put('b', 0, 1); c.Put('c', 0, 4) }, "abc"},
		"the latest stays, if big": {func(c cache) { c.Put('c', 0, 99) }, "c"},
	} {
		cache, got := lru.New[rune, int](10), ""
		cache.Put('a', 0, 5)
		cache.Put('b', 0, 5)
		c.then(cache)
		for _, key := range "abc" {
			if _, ok := cache.Get(key); ok {
				got += string(key)
			}
		}
		if got != c.want {
			t.Errorf("%s: it holds %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyOneTakerGetsAValue(t *testing.T) {
	cache := lru.New[string, int64](1)
	cache.Put("k", 7, 1)
	var sum atomic.Int64
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			v, _ := cache.Take("k")
			sum.Add(v)
		})
	}
	wg.Wait()
	if sum.Load() != 7 {
		t.Fatalf("the takers got %d in all", sum.Load())
	}
}
