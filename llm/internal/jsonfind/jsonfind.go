// Package jsonfind finds the JSON in a model's reply.
package jsonfind

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/weft/weft/internal/jsonx"
)

const (
	fence    = "```"
	bom      = "\uFEFF"
	space    = " \t\r\n"
	maxDepth = 200
)

// thinkTags are the pairs of tags between which models think aloud.
var thinkTags = [...]struct{ open, close string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
}

// The places where a value can stand, from the likeliest answer to the least.
const (
	inFence = iota
	onOwnLines
	objectInProse
	arrayInProse // often a citation, such as [1]
	places
)

// Candidates returns the distinct, complete JSON objects and arrays in text,
// best first: those in a code fence, then those on lines of their own, then
// those in a sentence. Among equals the later comes first, as drafts and
// echoes of the schema come before an answer.
//
// Each is valid JSON. Trailing commas are dropped, and raw control characters
// in strings are escaped; nothing else is repaired. A value that is cut off,
// malformed or nested over 200 deep is left out, with all that is inside it.
// So is thinking: what follows <think> up to </think> or the end, and what
// precedes a </think> that nothing opened.
//
// It takes time linear in the length of text.
func Candidates(text string) []string {
	f := finder{text: strings.TrimPrefix(text, bom)}
	for f.pos < len(f.text) {
		switch f.text[f.pos] {
		case '<':
			f.tag()
		case '{', '[':
			f.bracket()
		default:
			f.pos++
		}
	}
	var best []string
	seen := map[string]bool{}
	for _, values := range f.found {
		for _, value := range slices.Backward(values) {
			if !seen[value] {
				seen[value] = true
				best = append(best, value)
			}
		}
	}
	return best
}

type finder struct {
	text  string // without the thinking that has been passed
	pos   int
	found [places][]string
}

// tag moves past the '<' at pos, or past the thinking that it opens or closes.
func (f *finder) tag() {
	for _, tag := range thinkTags {
		if thinking, ok := strings.CutPrefix(f.text[f.pos:], tag.open); ok {
			_, f.text, _ = strings.Cut(thinking, tag.close)
			f.pos = 0
			return
		}
		if answer, ok := strings.CutPrefix(f.text[f.pos:], tag.close); ok {
			*f = finder{text: answer}
			return
		}
	}
	f.pos++
}

// bracket moves past the bracket at pos, or past the value that it opens.
func (f *finder) bracket() {
	before, rest := f.text[:f.pos], f.text[f.pos:]
	if !opensValue(before, rest) {
		f.pos++
		return
	}
	value, length := enclosed(rest)
	switch {
	case json.Valid([]byte(value)) && !jsonx.Deeper([]byte(value), maxDepth):
		p := place(before, rest[0], rest[length:])
		f.found[p] = append(f.found[p], value)
	case !isCutOff(value):
		// A draft that was abandoned may seem to run on past the end of the
		// thinking. Going back to the last tag only keeps the time linear.
		last := -1
		for _, tag := range thinkTags {
			last = max(last, strings.LastIndex(rest[:length], tag.close))
		}
		if last >= 0 {
			length = last
		}
	}
	f.pos += length
}

// enclosed returns what the bracket at the start of text encloses, repaired, and
// its length in text. It ends where the brackets balance, at a code fence, at
// the end of an interval such as [0, 1), or with the text.
func enclosed(text string) (value string, length int) {
	var out strings.Builder
	depth, quoted, escaped, broken := 0, false, false, false
	for i := range len(text) {
		c := text[i]
		switch {
		case escaped:
			escaped = false
		case quoted && c == '\n':
			out.WriteString(`\n`)
			continue
		case quoted && c < ' ':
			fmt.Fprintf(&out, `\u%04x`, c)
			continue
		case c == '"':
			quoted = !quoted
		case quoted:
			escaped = c == '\\'
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && isTrailing(text[:i], text[i+1:]):
			continue
		case c == ')' && !broken:
			if depth == 1 && isCutOff(out.String()) {
				return out.String() + ")", i
			}
			broken = true
		case strings.HasPrefix(text[i:], fence):
			return out.String() + fence, i
		}
		out.WriteByte(c)
		if depth == 0 {
			return out.String(), i + 1
		}
	}
	return out.String(), len(text)
}

// isCutOff reports whether JSON ends too early, and has no other mistake.
func isCutOff(value string) bool {
	err := json.NewDecoder(strings.NewReader(value)).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF)
}

// isTrailing reports whether a comma stands between a last element and its closing bracket.
func isTrailing(before, after string) bool {
	before, after = strings.TrimRight(before, space), strings.TrimLeft(after, space)
	closes := strings.HasPrefix(after, "]") || strings.HasPrefix(after, "}")
	return closes && !strings.ContainsAny(before[len(before)-1:], "[{")
}

// opensValue reports whether the bracket that rest starts with is meant to
// open a value, well formed or not, rather than being part of a sentence.
func opensValue(before, rest string) bool {
	if strings.HasSuffix(before, `"`) && strings.HasPrefix(rest[1:], `" `) {
		return false // a bracket in quotes
	}
	inside := strings.TrimLeft(rest[1:], space)
	if inside == "" || strings.ContainsAny(inside[:1], `"'/{}[]`) || strings.HasPrefix(inside, "“") {
		return true
	}
	afterWord := strings.TrimLeft(strings.TrimLeftFunc(inside, isWordRune), space)
	if rest[0] == '{' {
		return strings.HasPrefix(afterWord, ":")
	}
	return strings.ContainsAny(inside[:1], "-0123456789") ||
		strings.HasPrefix(afterWord, ",") || strings.HasPrefix(afterWord, "]")
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// place says where a value stands, given its first byte and the text around it.
func place(before string, first byte, after string) int {
	opening := strings.TrimRightFunc(strings.TrimRight(before, space), isWordRune)
	closing := strings.TrimLeft(after, space)
	if strings.HasSuffix(opening, fence) && (closing == "" || strings.HasPrefix(closing, fence)) {
		return inFence
	}
	before, after = strings.TrimRight(before, " \t"), strings.TrimLeft(after, " \t\r")
	switch {
	case (before == "" || strings.HasSuffix(before, "\n")) && (after == "" || after[0] == '\n'):
		return onOwnLines
	case first == '{':
		return objectInProse
	}
	return arrayInProse
}
