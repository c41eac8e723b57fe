package weft

import (
	"bytes"

	"github.com/weft/weft/internal/jsonx"
)

// watch serves [RunOptions.Check]. It returns a function that fails if s or sent
// has changed in the meantime.
func (f *frame) watch(s state, sent *payload) func() error {
	encode := func() [][]byte {
		fields := make([][]byte, len(f.g.fields))
		for slot, field := range f.g.fields {
			fields[slot], _ = jsonx.Marshal(field.get(s.ptr)) // what has no JSON cannot be watched
		}
		return fields
	}
	before := encode()
	argument, _ := sent.json()
	return func() error {
		if after, _ := sent.json(); !bytes.Equal(argument, after) {
			return fail(ErrBadWrite, "it changed the argument of its Send in place; copy the value first")
		}
		for slot, after := range encode() {
			if !bytes.Equal(before[slot], after) {
				return fail(ErrBadWrite, "it changed the field %q in place; copy the value, and return a write", f.g.fields[slot].name)
			}
		}
		return nil
	}
}
