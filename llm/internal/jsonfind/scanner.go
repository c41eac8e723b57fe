package jsonfind

import (
	"encoding/json"
	"fmt"
	"strings"
)

const (
	maxDepth = 200
	space    = " \t\r\n"
)

// scanner reads the JSON value that text starts with. When a method returns
// false, pos is at the mistake, or at the end if the value is cut off, and
// depth counts the brackets that are open there.
type scanner struct {
	text       string
	pos, depth int

	out    []byte // text[:copied], repaired
	copied int
}

// repaired returns what has been read, as valid JSON.
func (s *scanner) repaired() string { return string(s.out) + s.text[s.copied:s.pos] }

// replace repairs the byte at i, which is after all earlier repairs.
func (s *scanner) replace(i int, with string) {
	s.out = append(append(s.out, s.text[s.copied:i]...), with...)
	s.copied = i + 1
}

// peek skips white space, and returns the next byte or 0.
func (s *scanner) peek() byte {
	s.pos = len(s.text) - len(strings.TrimLeft(s.text[s.pos:], space))
	if s.pos == len(s.text) {
		return 0
	}
	return s.text[s.pos]
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) value() bool {
	switch s.peek() {
	case '{':
		return s.container('}', s.member)
	case '[':
		return s.container(']', s.value)
	case '"':
		return s.quoted()
	}
	start := s.pos
	s.pos = len(s.text) - len(strings.TrimLeft(s.text[start:], "0123456789+-.Etruefalsn"))
	return json.Valid([]byte(s.text[start:s.pos]))
}

func (s *scanner) member() bool {
	return s.peek() == '"' && s.quoted() && s.accept(':') && s.value()
}

func (s *scanner) container(closer byte, element func() bool) bool {
	if s.depth == maxDepth {
		return false
	}
	s.pos++
	s.depth++
	for !s.accept(closer) {
		if !element() {
			return false
		}
		if s.accept(',') {
			if comma := s.pos - 1; s.peek() == closer {
				s.replace(comma, "")
			}
		} else if s.peek() != closer {
			return false
		}
	}
	s.depth--
	return true
}

// quoted reads a string. It reads to the end even of one with a bad escape,
// so that pos is never left inside a string.
func (s *scanner) quoted() bool {
	valid := true
	for s.pos++; s.pos < len(s.text); s.pos++ {
		switch c := s.text[s.pos]; {
		case c == '"':
			s.pos++
			return valid
		case c == '\\' && s.pos+1 < len(s.text):
			s.pos++
			valid = valid && validEscape(s.text[s.pos:])
		case c == '\n':
			s.replace(s.pos, `\n`)
		case c < ' ':
			s.replace(s.pos, fmt.Sprintf(`\u%04x`, c))
		}
	}
	return false
}

// validEscape reports whether rest, which is not empty, may follow a backslash.
func validEscape(rest string) bool {
	if rest[0] == 'u' {
		return len(rest) >= 5 && strings.Trim(rest[1:5], "0123456789abcdefABCDEF") == ""
	}
	return strings.IndexByte(`"\/bfnrt`, rest[0]) >= 0
}

// skipBroken returns the length of a value that has a mistake at pos. It ends
// where its brackets balance, at a code fence, or with the text.
func (s *scanner) skipBroken() int {
	for s.pos < len(s.text) && s.depth > 0 && !strings.HasPrefix(s.text[s.pos:], fence) {
		switch s.text[s.pos] {
		case '"':
			s.quoted()
			continue
		case '{', '[':
			s.depth++
		case '}', ']':
			s.depth--
		}
		s.pos++
	}
	return s.pos
}
