package excerpt

import (
	"fmt"
	"strings"
	"unicode"
)

// Acts reports whether a terminal would act on r rather than show it: a control
// character, or a mark that reorders text.
func Acts(r rune) bool {
	return unicode.IsControl(r) || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// Printable returns s as one line, with each character that [Acts] spelled as
// JSON spells it. Invalid UTF-8 becomes U+FFFD.
func Printable(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		if Acts(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
