package journal

import (
	"bytes"
	"unicode/utf8"

	"github.com/weft/weft/internal/jsonx"
)

// readUsual decodes the JSON of a row, reading by hand the entries that
// appendUsual writes, which takes a quarter off the load of a long chat. It
// reports false if the text is spelled in any other way. Values point into the
// text, and are not checked: whoever uses one has to decode it anyway.
func readUsual(text []byte) ([]*Entry, bool) {
	r := usualReader{rest: text, ok: true}
	entries := make([]*Entry, 0, 4)
	r.list("[", func() { entries = append(entries, r.entry()) })
	return entries, r.ok && len(r.rest) == 0 && len(entries) > 0
}

type usualReader struct {
	rest []byte
	// ok is false once something unusual has turned up.
	ok bool
}

func (r *usualReader) entry() *Entry {
	start, e := *r, new(Entry)
	if r.must("{"); !r.ok {
		return nil
	}
	if r.has(`"t":`) {
		e.Delta = r.number()
		r.must(",")
	}
	switch {
	case r.has(`"out":{"task":`):
		e.Outcome = &Outcome{Task: int(r.number()), Took: r.optional(`,"ms":`), Retries: int(r.optional(`,"retries":`))}
	case r.has(`"cp":{"n":`):
		e.Checkpoint = r.checkpoint()
	default:
		r.ok = false
	}
	if r.must("}}"); !r.ok {
		*r, *e = start, Entry{}
		r.ok = jsonx.Unmarshal(r.value(), e) == nil
	}
	return e
}

func (r *usualReader) checkpoint() *Checkpoint {
	c := &Checkpoint{
		N: int(r.number()), Parent: int(r.optional(`,"p":`)), Source: Source(r.optionalText(`,"src":`)),
		Step: int(r.optional(`,"s":`)), Version: int(r.optional(`,"v":`)), Writes: r.writes(`,"w":[`),
		Entered: r.has(`,"in":true`),
	}
	r.list(`,"ran":[`, func() { c.Ran = append(c.Ran, r.text("")) })
	r.list(`,"next":[`, func() {
		r.must(`{"id":`)
		c.Tasks = append(c.Tasks, &Task{
			ID: int(r.number()), Node: r.text(`,"node":`), Via: Via(r.optionalText(`,"via":`)),
			Payload: r.raw(`,"arg":`), Input: r.writes(`,"in":[`),
		})
		r.must("}")
	})
	return c
}

func (r *usualReader) writes(open string) (writes []Write) {
	r.list(open, func() {
		writes = append(writes, Write{Field: r.text(`{"f":`), Op: Op(r.text(`,"op":`)), Key: r.optionalText(`,"k":`), Value: r.raw(`,"v":`)})
		r.must("}")
	})
	return writes
}

// has takes s, if that comes next.
func (r *usualReader) has(s string) bool {
	if !r.ok || len(r.rest) < len(s) || string(r.rest[:len(s)]) != s {
		return false
	}
	r.rest = r.rest[len(s):]
	return true
}

func (r *usualReader) must(s string) { r.ok = r.has(s) }

// list reads a list that is not empty, if open comes next.
func (r *usualReader) list(open string, item func()) {
	if r.has(open) {
		for item(); r.has(","); {
			item()
		}
		r.must("]")
	}
}

// number reads a whole number of up to nine digits, which any int holds.
func (r *usualReader) number() (n int64) {
	negative, digits := r.has("-"), 0
	for ; digits < min(len(r.rest), 9) && '0' <= r.rest[digits] && r.rest[digits] <= '9'; digits++ {
		n = 10*n + int64(r.rest[digits]-'0')
	}
	r.ok = r.ok && (digits == 1 || digits > 1 && r.rest[0] != '0')
	if r.rest = r.rest[digits:]; negative {
		return -n
	}
	return n
}

func (r *usualReader) optional(key string) int64 {
	if r.has(key) {
		return r.number()
	}
	return 0
}

// text reads key, and a string without escapes.
func (r *usualReader) text(key string) string {
	r.must(key)
	r.must(`"`)
	end := max(0, bytes.IndexByte(r.rest, '"'))
	s := r.rest[:end]
	for _, b := range s {
		r.ok = r.ok && b >= ' ' && b != '\\'
	}
	r.rest, r.ok = r.rest[end:], r.ok && utf8.Valid(s)
	r.must(`"`)
	return string(s)
}

func (r *usualReader) optionalText(key string) string {
	if r.has(key) {
		return r.text("")
	}
	return ""
}

func (r *usualReader) raw(key string) []byte {
	if r.has(key) {
		return r.value()
	}
	return nil
}

// value takes the text up to the comma or bracket that ends a value.
func (r *usualReader) value() []byte {
	for i, depth := 0, 0; i < len(r.rest); i++ {
		switch b := r.rest[i]; {
		case b == '"':
			n := literalLen(r.rest[i:])
			if n == 0 {
				n = len(r.rest)
			}
			i += n - 1
		case b == '[' || b == '{':
			depth++
		case depth > 0 && (b == ']' || b == '}'):
			depth--
		case b <= ' ':
			r.ok = false
		case depth == 0 && (b == ']' || b == '}' || b == ','):
			value := r.rest[:i:i]
			r.rest, r.ok = r.rest[i:], r.ok && i > 0
			return value
		}
	}
	r.ok = false
	return nil
}
