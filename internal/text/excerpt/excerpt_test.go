package excerpt_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weft/weft/internal/text/excerpt"
)

func TestNoCutBreaksACharacterOrRunsLong(t *testing.T) {
	text := strings.Repeat("a好 😀\né", 5)
	for name, cut := range map[string]func(string, int) string{"Prefix": excerpt.Prefix, "Head": excerpt.Head, "Line": excerpt.Line, "Ends": excerpt.Ends} {
		for limit := range len(text) + 2 {
			got := cut(text, limit)
			if !utf8.ValidString(got) || len(got) > limit+len("\n[…]\n")+utf8.UTFMax || limit >= len(text) && len(got) != len(text) {
				t.Errorf("%s to %d bytes gave %q", name, limit, got)
			}
		}
	}
}

func TestWhatEachCutKeeps(t *testing.T) {
	got := []string{excerpt.Head("abcdefghi", 3), excerpt.Ends("abcdefghi", 6), excerpt.Line(" a\n\n b  cdef", 5)}
	if strings.Join(got, "|") != "abc…|abcd\n[…]\nhi|a b c…" {
		t.Errorf("got %q", got)
	}
}
