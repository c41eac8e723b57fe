package archive

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"
	"unicode/utf8"

	"github.com/weft/weft/internal/text/excerpt"
)

// A long string is written out once. After that it is "=L.N": the Nth long
// string of line L. A string that does start with = gets a second one.
const (
	// minShared is the size of a long string, with its quotes.
	minShared      = 120
	firstEntryLine = 2
)

// pieces yields compact JSON in order, as string literals and what lies between.
func pieces(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(text) > 0 {
			end := bytes.IndexByte(text, '"')
			switch end {
			case -1:
				end = len(text)
			case 0:
				for end = 1; text[end] != '"'; end++ {
					if text[end] == '\\' {
						end++
					}
				}
				end++
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}

// sharer holds the reference to each long string that has been written.
type sharer map[string]string

func (s sharer) shorten(text []byte, lineNumber int) []byte {
	var out []byte
	long := 0
	for p := range pieces(text) {
		if p[0] != '"' {
			out = append(out, p...)
			continue
		}
		if ref, ok := s[string(p)]; ok {
			out = append(out, ref...)
			continue
		}
		written := printable(p)
		if p[1] == '=' {
			written = append([]byte(`"=`), written[1:]...)
		}
		if len(written) >= minShared {
			long++
			s[string(p)] = reference(lineNumber, long)
		}
		out = append(out, written...)
	}
	return out
}

func reference(lineNumber, n int) string { return fmt.Sprintf(`"=%d.%d"`, lineNumber, n) }

// expander holds the long strings that have been read, by reference.
type expander map[string][]byte

// learn notes the long strings of a line, and returns its size once expanded.
func (x expander) learn(text []byte, lineNumber int) (size int, err error) {
	long := 0
	for p := range pieces(text) {
		whole := x.resolve(p)
		if whole == nil {
			return 0, fmt.Errorf("the reference %.40s leads nowhere", printable(p))
		}
		size += len(whole)
		if p[0] == '"' && len(p) >= minShared {
			long++
			x[reference(lineNumber, long)] = whole
		}
	}
	return size, nil
}

// resolve returns what a piece stands for, or nil.
func (x expander) resolve(p []byte) []byte {
	switch {
	case bytes.HasPrefix(p, []byte(`"==`)):
		return append([]byte(`"`), p[2:]...)
	case bytes.HasPrefix(p, []byte(`"=`)):
		return x[string(p)]
	}
	return p
}

func (x expander) appendExpanded(out, text []byte) []byte {
	for p := range pieces(text) {
		out = append(out, x.resolve(p)...)
	}
	return out
}

// unescape undoes, in JSON, the escapes that only [Write] makes, so that a value
// has the bytes that it had.
func unescape(text []byte) []byte {
	out := text[:0]
	for {
		before, rest, found := bytes.Cut(text, []byte(`\`))
		out = append(out, before...)
		if !found {
			return out
		}
		if rest[0] == 'u' {
			if r, _ := strconv.ParseUint(string(rest[1:5]), 16, 16); r > ' ' && excerpt.Acts(rune(r)) {
				out, text = utf8.AppendRune(out, rune(r)), rest[5:]
				continue
			}
		}
		out, text = append(out, '\\', rest[0]), rest[1:]
	}
}
