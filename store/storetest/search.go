package storetest

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/weft/weft/store"
)

func searchTests() []test {
	return []test{
		{"FiltersCompareValuesExactly", filters},
		{"TextKeepsAndRanksItems", textSearch},
		{"AVectorRanksByCosine", vectorSearch},
		{"ItemsWithoutAVectorAreFoundByText", unembedded},
		{"ASearchOfLargeItemsReturnsThemWhole", largeItems},
	}
}

func largeItems(f *fixture) {
	value := func(i int) string { return fmt.Sprintf(`{"text":"word%d%s"}`, i, strings.Repeat(" ", 1_000_000)) }
	for i := range 18 {
		item := store.Item{Namespace: []string{"n"}, Key: fmt.Sprint(i), Value: []byte(value(i)), Vector: []float32{1, float32(i)}}
		f.ok(f.db.PutItem(f.ctx, alice, item))
	}
	for _, q := range []store.ItemQuery{{Text: "word0"}, {Vector: []float32{1, 0}, Limit: 1}, {Offset: 17}} {
		found, err := f.db.SearchItems(f.ctx, alice, q)
		f.ok(err)
		if len(found) != 1 || string(found[0].Value) != value(0) || len(found[0].Vector) != 2 {
			f.Errorf("%+v found %d items, want the oldest, whole", q, len(found))
		}
	}
}

func filters(f *fixture) {
	f.put("n", "d", `{"n": "10", "s": "北京", "nil": 0, "o": 1}`)
	f.put("n", "c", `{"n": -2.5, "big": 1e400, "a": {"b": 1}, "list": [2, 1], "ok": false}`)
	f.put("n", "b", `{"n": 10, "big": 9007199254740993, "s": "pear", "a.b": 1, "o": {"x": 1, "y": {"z": 2}}, "$gt": 1}`)
	f.put("n", "a", `{"n": 1.0, "big": 9007199254740992, "s": "Pear", "it's": 1, "o": {"x": 1}, "list": [1, 2.0], "nil": null, "ok": true}`)
	for filter, want := range map[string]string{
		`{}`:                                 "abcd",
		`{"n": 1}`:                           "a",
		`{"n": 1e1}`:                         "b",
		`{"n": "10"}`:                        "d",
		`{"n": 1, "s": "pear"}`:              "",
		`{"big": 9007199254740993}`:          "b",
		`{"big": {"$gt": 9007199254740992}}`: "bc",
		`{"n": {"$gte": 1}}`:                 "ab",
		`{"n": {"$lt": 1}}`:                  "c",
		`{"n": {"$gt": -3, "$lte": 1}}`:      "ac",
		`{"n": {"$ne": 10}}`:                 "acd",
		`{"s": {"$ne": "pear"}}`:             "ad",
		`{"s": {"$gt": "Pear"}}`:             "bd",
		`{"s": "%"}`:                         "",
		`{"ok": true}`:                       "a",
		`{"ok": 0}`:                          "",
		`{"nil": null}`:                      "a",
		`{"list": [1, 2]}`:                   "a",
		`{"list": 1}`:                        "",
		`{"o": {}}`:                          "ab",
		`{"o": {"x": 1}}`:                    "ab",
		`{"o": {"$eq": {"x": 1}}}`:           "a",
		`{"o": {"y": {"z": {"$lt": 3}}}}`:    "b",
		`{"it's": 1}`:                        "a",
		`{"a.b": 1}`:                         "b",
		`{"a": {"b": 1}}`:                    "c",
		`{"$gt": 1}`:                         "b",
	} {
		var q store.ItemQuery
		decoder := json.NewDecoder(strings.NewReader(filter))
		decoder.UseNumber()
		f.ok(decoder.Decode(&q.Filter))
		f.list(filter, f.keys(alice, q), strings.Split(want, "")...)
	}
	f.list("Go values", f.keys(alice, store.ItemQuery{Filter: map[string]any{
		"big": uint64(9007199254740992), "list": []int{1, 2}, "n": map[string]float32{"$lte": 1},
	}}), "a")
	f.list("a page of what passes", f.keys(alice, store.ItemQuery{
		Filter: map[string]any{"n": map[string]any{"$ne": 10}}, Offset: 1, Limit: 1,
	}), "c")
}

func textSearch(f *fixture) {
	f.put("n", "short", `{"text": "Green tea"}`)
	f.put("n", "long", `{"notes": [{"text": "drinks some tea after a long walk in the park"}], "n": 1}`)
	f.put("n", "北京", `{"text": "我住在北京，养了一只猫"}`)
	f.put("n", "东京", `{"text": "\u4e1c\u4eac的天气"}`)
	f.put("other", "key", `{"tea": "steam"}`)
	for text, want := range map[string][]string{
		"TEA": {"short", "long"}, "tea in a park": {"long", "short"}, "drinking": {"long"}, `"green" AND (x*`: {"short"},
		"北京": {"北京"}, "猫": {"北京"}, "东京天气怎么样": {"东京"}, "上海": nil, "?": nil,
	} {
		f.list(text, f.keys(alice, store.ItemQuery{Text: text}), want...)
	}
	if found := f.search(alice, store.ItemQuery{Text: "tea"}); len(found) == 2 && (found[0].Score <= found[1].Score || found[1].Score <= 0) {
		f.Errorf("scores %v and %v, want them positive and falling", found[0].Score, found[1].Score)
	}
	f.list("the best", f.keys(alice, store.ItemQuery{Text: "tea", Limit: 1}), "short")
	f.list("the rest", f.keys(alice, store.ItemQuery{Text: "tea", Offset: 1}), "long")
	f.list("with a filter", f.keys(alice, store.ItemQuery{Text: "tea", Filter: map[string]any{"n": 1}}), "long")
	f.list("with a prefix", f.keys(alice, store.ItemQuery{Text: "tea steam", Prefix: []string{"other"}}), "key")
	f.put("n", "short", `{"text": "coffee"}`)
	f.list("after a replace", f.keys(alice, store.ItemQuery{Text: "green"}))
}

func vectorSearch(f *fixture) {
	f.put("n", "same", `{"n": 1}`, 0.5, 0)
	f.put("n", "opposite", `{"text": "tea"}`, -1, 0)
	f.put("n", "near", `{"n": 2}`, 30, 40)
	f.put("n", "across", `{"n": 2}`, 0, 1)
	f.put("n", "zero", `{}`, 0, 0)
	q := store.ItemQuery{Vector: []float32{2, 0}, Text: "tea"}
	var got []string
	for _, item := range f.search(alice, q) {
		got = append(got, fmt.Sprint(item.Key, " ", math.Round(item.Score*1e6)/1e6))
	}
	f.list("ranking", got, "same 1", "near 0.6", "zero 0", "across 0", "opposite -1")
	q.Filter, q.Limit = map[string]any{"n": 2}, 1
	f.list("the best that passes a filter", f.keys(alice, q), "near")
}

func unembedded(f *fixture) {
	f.put("n", "best", `{"text": "oolong"}`, 1, 0)
	f.put("n", "weak", `{"text": "water"}`, 1, 9)
	f.put("n", "none", `{"text": "tea"}`)
	f.put("n", "longer", `{"text": "a cup of tea"}`, 1, 0, 0)
	f.put("n", "unrelated", `{"text": "bicycle"}`)
	q := store.ItemQuery{Vector: []float32{1, 0}}
	f.list("by a vector alone", f.keys(alice, q), "best", "weak", "unrelated", "longer", "none")
	q.Text = "tea"
	f.list("with its text", f.keys(alice, q), "none", "best", "longer", "weak", "unrelated")
}
