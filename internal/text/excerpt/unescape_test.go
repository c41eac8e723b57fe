package excerpt_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/weft/weft/internal/text/excerpt"
)

func TestUnescapeShowsOnlyWhatCanBeSeen(t *testing.T) {
	const kept = `"\\u9000 \u0022 \n \u009b \u202e \u200b \ud83d \u12"`
	for text, want := range map[string]string{
		`{"why": "\u9000\u6B3E \ud83d\ude00"}`: `{"why": "退款 😀"}`,
		`"\\\u00e9"`:                           `"\\é"`,
		kept:                                   kept,
	} {
		if got := excerpt.Unescape(text); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func FuzzUnescapeKeepsTheMeaning(f *testing.F) {
	f.Add(`{"\u9000": ["\\u9000", "\ud83d\ud83d\ude00\u6b3e"]}`)
	f.Fuzz(func(t *testing.T, text string) {
		got := excerpt.Unescape(text)
		var before, after any
		if json.Unmarshal([]byte(text), &before) != nil {
			return
		}
		if err := json.Unmarshal([]byte(got), &after); err != nil || !reflect.DeepEqual(before, after) {
			t.Errorf("%s became %s: %v", text, got, err)
		}
	})
}
