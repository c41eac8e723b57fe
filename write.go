package weft

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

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
	// appliedBefore is for a write that comes from the log, or from a subgraph.
	// What it removes may be gone already.
	appliedBefore bool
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
	w.raw, err = journal.Encode(w.arg)
	if err != nil {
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
	w.arg, err = decodeAs(to.typ, w.raw)
	if err != nil {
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

// markAppliedBefore sets appliedBefore in each write, and returns them.
func markAppliedBefore(writes []Write) []Write {
	for i := range writes {
		writes[i].appliedBefore = true
	}
	return writes
}

// bind appends writes to dst, ready to apply: each knows its field, and has an
// argument of that field's type, with keys assigned. For a durable run each
// also has its JSON, and its argument is read back from that JSON, so that the
// state in memory is exactly the one that the log gives.
func (l *layout) bind(dst, writes []Write, durable bool) ([]Write, error) {
	for i := range writes {
		dst = append(dst, writes[i])
		w := &dst[len(dst)-1]
		slot, ok := l.slots[w.field]
		if !ok {
			return nil, fail(ErrBadWrite, "the state has no field %q; its fields are %s", w.field, listOf(l.names()))
		}
		f := l.fields[slot]
		if w.op == "" {
			if err := w.encode(); err != nil {
				return nil, err
			}
			var err error
			dst, err = l.bind(dst[:len(dst)-1], f.parse(w.raw), durable)
			if err != nil {
				return nil, err
			}
			continue
		}
		if err := f.fit(w, durable); err != nil {
			return nil, err
		}
		w.slot = slot
	}
	return dst, nil
}

func (f *field) fit(w *Write, durable bool) error {
	own := f.form(w.op)
	if own == nil {
		return fail(ErrBadWrite, "the field %q takes %s, not %s; make the write with this graph's handle", f.name, f.op, w.op)
	}
	if w.form != own && w.typ != own.typ {
		if err := w.convert(own); err != nil {
			return err
		}
		w.raw = nil // it may be spelled otherwise than the type spells it
	}
	w.form = own
	if f.keyed != nil && w.typ == f.typ {
		if items, changed := f.keyed(w.arg); changed {
			w.arg, w.raw = items, nil
		}
	}
	if !durable || w.raw != nil {
		return nil
	}
	return w.normalize()
}

// restore binds writes that come from the log, also under a field's former name.
// Those to a field that the state lacks are carried along, and change nothing.
func (l *layout) restore(stored []journal.Write) ([]Write, error) {
	writes := make([]Write, len(stored))
	for i, w := range stored {
		if l.renames(w.Field) {
			w.Field = l.former[w.Field]
		}
		slot, ok := l.slots[w.Field]
		if !ok {
			writes[i] = writeOf(w)
			continue
		}
		own := l.fields[slot].form(w.Op)
		if own == nil {
			return nil, fail(ErrVersion, "the field %q was stored with %s but now takes %s; "+
				"raise the graph's Version and migrate it",
				w.Field, w.Op, l.fields[slot].op)
		}
		arg, err := decodeAs(own.typ, w.Value)
		if err != nil && !json.Valid(w.Value) {
			return nil, fail(ErrStore, "%w: a write to the field %q: %w", journal.ErrCorrupt, w.Field, err)
		}
		if err != nil {
			return nil, fail(ErrVersion, "the stored field %q is not a %v (%w); "+
				"raise the graph's Version and migrate it", w.Field, own.typ, err)
		}
		writes[i] = Write{form: own, arg: arg, raw: w.Value, slot: slot}
	}
	return writes, nil
}

// parse returns the writes that JSON spells for this field; see ParseUpdate.
func (f *field) parse(raw json.RawMessage) []Write {
	write := func(op journal.Op, raw json.RawMessage) Write {
		return writeOf(journal.Write{Field: f.name, Op: op, Value: raw})
	}
	var object journal.Values
	if jsonx.First(raw) == '{' && json.Unmarshal(raw, &object) == nil && len(object) == 1 && object[journal.OverwriteKey] != nil {
		if f.op == journal.Set {
			return []Write{write(journal.Set, object[journal.OverwriteKey])}
		}
		return []Write{write(journal.Overwrite, object[journal.OverwriteKey])}
	}
	// A list without removals is not taken apart, as it may hold megabytes.
	onlyAdds := jsonx.First(raw) == '[' && !bytes.Contains(raw, []byte(`"`+journal.RemoveType+`"`))
	if f.op != journal.Upsert || onlyAdds {
		return []Write{write(f.op, raw)}
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		items = []json.RawMessage{raw} // one item in place of a list
	}
	// Backwards, to know which removals a later item undoes.
	var writes []Write
	later := map[string]bool{}
	for _, item := range slices.Backward(items) {
		var r journal.Removal
		_ = json.Unmarshal(item, &r) // an item of another shape is no removal
		id, _ := jsonx.Marshal([]string{r.ID})
		switch {
		case r.Type != journal.RemoveType:
			later[r.ID] = true
			writes = append(writes, write(journal.Upsert, slices.Concat([]byte("["), item, []byte("]"))))
		case r.ID == journal.RemoveAll:
			writes = append(writes, write(journal.Clear, json.RawMessage("null")))
		case later[r.ID]:
			writes = append(writes, write(journal.Keep, id))
		default:
			writes = append(writes, write(journal.Remove, id))
		}
	}
	if len(writes) == 0 {
		return []Write{write(journal.Upsert, json.RawMessage("[]"))}
	}
	slices.Reverse(writes)
	return joinLists(writes)
}

// joinLists makes one write of each run of writes with the same operation.
func joinLists(writes []Write) []Write {
	joined := writes[:1]
	for _, w := range writes[1:] {
		last := &joined[len(joined)-1]
		if last.op != w.op || last.op == journal.Clear {
			joined = append(joined, w)
			continue
		}
		last.raw = append(append(last.raw[:len(last.raw)-1], ','), w.raw[1:]...)
	}
	return joined
}

// listOf writes names for an error message.
func listOf(names []string) string {
	const most = 30
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
