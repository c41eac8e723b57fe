package excerpt

import (
	"encoding/json"
	"regexp"
	"unicode"
	"unicode/utf8"
)

// escape matches one escape of JSON, and takes a pair of surrogates for one.
var escape = regexp.MustCompile(`\\(u(?i:d[89ab][[:xdigit:]]{2})\\u(?i:d[c-f][[:xdigit:]]{2})|u[[:xdigit:]]{4}|.)`)

// Unescape returns JSON text that means the same as s, with 退 in place of \u9000,
// as some providers write a tool's arguments in ASCII alone. A character that
// cannot be seen stays an escape.
func Unescape(s string) string {
	return escape.ReplaceAllStringFunc(s, func(escaped string) string {
		var text string
		if json.Unmarshal([]byte(`"`+escaped+`"`), &text) != nil {
			return escaped
		}
		r, _ := utf8.DecodeRuneInString(text)
		if r < utf8.RuneSelf || r == utf8.RuneError || !unicode.IsGraphic(r) {
			return escaped
		}
		return text
	})
}
