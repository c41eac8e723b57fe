package weft

import (
	"encoding/json"
	"reflect"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
)

// Write is one change to one field, made by a method of the field's handle.
// It finds its field by JSON name, so it also fits another state that has a
// field of that name and kind. Its argument must not be changed afterwards.
type Write struct {
	*form
	// arg is the argument, unless the form has no type. raw is its JSON, once
	// that is known.
	arg any
	raw json.RawMessage
	// slot is the field's index once the write is bound to a state, and -1
	// for a field that the state does not declare.
	slot int
	// settled means that the write has been applied before: it comes from the
	// log, or from a subgraph. What it removes may be gone already.
	settled bool
}

// form is what all writes of one operation on one field have in common. They
// share it, so it never changes.
type form struct {
	field string
	// An empty op stands for whatever the field makes of the write's JSON.
	op journal.Op
	// key is the JSON name of a keyed list's key, unless that is "id".
	key string
	// typ is the type of the argument, or nil if only its JSON is at hand.
	typ reflect.Type
}

// writeOf returns a write from the log, which is not yet bound to a state.
func writeOf(w journal.Write) Write {
	return Write{form: &form{field: w.Field, op: w.Op, key: w.Key}, raw: w.Value, slot: -1}
}

// stored returns an encoded write as the log keeps it.
func (w *Write) stored() journal.Write {
	return journal.Write{Field: w.field, Op: w.op, Key: w.key, Value: w.raw}
}

// storedWrites returns encoded writes as the log keeps them.
func storedWrites(writes []Write) []journal.Write {
	var stored []journal.Write
	for i := range writes {
		stored = append(stored, writes[i].stored())
	}
	return stored
}

// encode gives w its JSON, if it has none.
func (w *Write) encode() (err error) {
	if w.raw != nil {
		return nil
	}
	if w.raw, err = journal.Encode(w.arg); err != nil {
		return fail(ErrBadWrite, "the value for the field %q cannot be stored as JSON: %w", w.field, err)
	}
	return nil
}

// convert gives w another form, with an argument that is read from its JSON.
func (w *Write) convert(to *form) error {
	err := w.encode()
	if err != nil {
		return err
	}
	w.form = to
	if w.arg, err = decodeAs(to.typ, w.raw); err != nil {
		return fail(ErrBadWrite, "the field %q takes a %v: %w", to.field, to.typ, err)
	}
	return nil
}

// normalize encodes w's argument, and replaces it with what that decodes to.
func (w *Write) normalize() error {
	switch w.arg.(type) {
	case int, int64, bool:
		if w.typ.Kind() != reflect.Interface { // they come back the same
			return w.encode()
		}
	}
	return w.convert(w.form)
}

func decodeAs(typ reflect.Type, raw json.RawMessage) (any, error) {
	v := reflect.New(typ)
	err := jsonx.Unmarshal(raw, v.Interface())
	return v.Elem().Interface(), err
}

// settled marks writes as settled, and returns them.
func settled(writes []Write) []Write {
	for i := range writes {
		writes[i].settled = true
	}
	return writes
}
