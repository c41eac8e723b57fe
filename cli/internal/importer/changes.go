package importer

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/internal/journal"
)

// changes returns the writes that lead from one state to the next.
func (b *builder) changes(before, after state) (writes []journal.Write) {
	was, is := before.logged(), after.logged()
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if is[name] == nil {
			writes = append(writes, journal.Write{Field: name, Op: journal.Set, Value: json.RawMessage("null")})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(is)) {
		f := is[name]
		if delta, ok := b.delta(was[name], f); ok {
			writes = append(writes, delta...)
			continue
		}
		whole := f.value
		if whole == nil {
			whole = join(f.items)
		}
		writes = append(writes, journal.Write{Field: name, Op: journal.Set, Value: whole})
	}
	return writes
}

// delta returns the writes that turn old into f without repeating it, if there
// are such that the agent can read.
func (b *builder) delta(old, f *field) ([]journal.Write, bool) {
	if old == nil || (old.value == nil) != (f.value == nil) {
		return nil, false
	}
	if f.value != nil {
		if bytes.Equal(old.value, f.value) {
			return nil, true
		}
		changed, ok := mergeOf(old.value, f.value)
		return []journal.Write{{Field: f.name, Op: journal.Merge, Value: changed}}, ok && b.target.takes(f.name, journal.Merge)
	}
	same := 0
	for same < min(len(old.items), len(f.items)) && bytes.Equal(old.items[same].stored, f.items[same].stored) {
		same++
	}
	switch gone, added := old.items[same:], f.items[same:]; {
	case len(gone)+len(added) == 0:
		return nil, true
	case f.conversation && (old.conversation || len(old.items) == 0) && b.target.takes(f.name, journal.Upsert):
		return edits(f.name, gone, added), true
	case len(gone) == 0 && b.target.takes(f.name, journal.Append):
		return []journal.Write{{Field: f.name, Op: journal.Append, Value: join(added)}}, true
	}
	return nil, false
}

// mergeOf returns the keys that changed between two objects, if none is gone.
func mergeOf(old, value json.RawMessage) (json.RawMessage, bool) {
	was, changed := serde.Fields(old), serde.Fields(value)
	if was == nil || changed == nil {
		return nil, false
	}
	for key, v := range was {
		if changed[key] == nil {
			return nil, false
		}
		if bytes.Equal(changed[key], v) {
			delete(changed, key)
		}
	}
	return encode(changed), true
}

// edits returns the writes that replace the end of a keyed list. Items keep
// their place as long as they come in order; the rest is taken out and put back.
func edits(name string, old, items []*item) (writes []journal.Write) {
	var removed []string
	var put []*item
	for _, was := range old {
		if len(items) == 0 || items[0].key != was.key {
			removed = append(removed, was.key)
			continue
		}
		if !bytes.Equal(items[0].stored, was.stored) {
			put = append(put, items[0])
		}
		items = items[1:]
	}
	if len(removed) > 0 {
		writes = append(writes, journal.Write{Field: name, Op: journal.Remove, Value: encode(removed)})
	}
	put = append(put, items...)
	if len(put) > 0 {
		writes = append(writes, journal.Write{Field: name, Op: journal.Upsert, Value: join(put)})
	}
	return writes
}
