package textsearch

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{
		"":               "",
		"Hello, WORLD!":  "hello world",
		"北京天气":           "北京 京天 天气",
		"猫，狗":            "猫 狗",
		"用Go写代码":         "用 go 写代 代码",
		"ＧＰＴ－４ｏ":         "gpt 4o",
		"Bob's max_cost": "bob max cost",
		"bad\xffbyte":    "bad byt",
	} {
		if got := strings.Join(Tokens(text), " "); got != want {
			t.Errorf("Tokens(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFormsOfAWordShareAToken(t *testing.T) {
	for _, forms := range []string{
		"cache caches cached caching", "query queries queried querying", "run runs running",
		"class classes", "box boxes", "status statuses", "use uses used using", "call calls called",
		"add added", "key keys", "need needs needed", "try tries tried", "movie movies", "api APIs",
		"string strings", "ΟΔΟΣ οδος", "café cafe\u0301", "ｶﾞｽ ガス",
	} {
		if got := slices.Compact(Tokens(forms)); len(got) != 1 {
			t.Errorf("Tokens(%q) = %q, want one term", forms, got)
		}
	}
}

func TestSearch(t *testing.T) {
	var x Index
	if hits := x.Search("tea"); len(hits) != 0 {
		t.Errorf("an empty index found %v", hits)
	}
	for _, text := range []string{"the tea is on the table by the door", "the tea", "我住在北京", "东京的猫很多", "", "the coffee"} {
		x.Add(text)
	}
	for query, want := range map[string][]int{
		"teas": {1, 0}, "tea or coffee": {5, 1, 0}, "北京": {2}, "猫": {3}, "京": {2, 3}, "上海": nil, "?!": nil,
	} {
		var got []int
		for _, hit := range x.Search(query) {
			got = append(got, hit.Doc)
		}
		if !slices.Equal(got, want) {
			t.Errorf("Search(%q) = %v, want %v", query, got, want)
		}
	}
}

func FuzzATextFindsItself(f *testing.F) {
	for _, seed := range []string{"it's running", "北京ー\xff", "ｅｄ ing \u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tokens := Tokens(text)
		for _, token := range tokens {
			if token == "" || !utf8.ValidString(token) {
				t.Fatalf("bad token %q", token)
			}
		}
		var x Index
		x.Add(text)
		hits := x.Search(text)
		if found := len(hits) == 1 && hits[0].Score > 0; found != (len(tokens) > 0) {
			t.Fatalf("tokens %q, hits %v", tokens, hits)
		}
	})
}
