package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/internal/journal"
)

// state is a checkpoint's fields, by their names in the source.
type state map[string]*field

// field is a value. States share fields and items, so neither changes.
type field struct {
	// name is its name in the log.
	name    string
	version string
	// value is nil for a list, which has items.
	value        json.RawMessage
	items        []*item
	conversation bool
	// guessed says how its writes were combined, if its reducer is unknown.
	guessed string
}

// item is an element of a list, as the source has it and as the log does.
type item struct {
	source, stored json.RawMessage
	// id is a message's in the source, which may be empty or repeated, and key
	// the one in the log.
	id, key string
}

// The names of fields.
const (
	messagesField = "messages"
	// rootChannel is the whole state of a MessageGraph.
	rootChannel = "__root__"
	// previousChannel is all that an @entrypoint keeps between its runs.
	previousChannel = "__previous__"
)

// MisfitPrefix goes before the name of a field that the agent could not read.
const MisfitPrefix = "langgraph_"

func (b *builder) field(name string, value json.RawMessage, old *field) *field {
	if value[0] == '[' {
		return b.list(name, serde.Items(value), old)
	}
	if old != nil && bytes.Equal(old.value, value) {
		return &field{name: old.name, value: old.value}
	}
	return &field{name: b.place(name, b.target.fits(name, value)), value: bytes.Clone(value)}
}

// place returns a field's name in the log.
func (b *builder) place(name string, fits bool) string {
	if fits && !strings.HasPrefix(name, journal.Carried) {
		return name
	}
	moved := MisfitPrefix + name
	for b.target.types[moved] != nil {
		moved = MisfitPrefix + moved
	}
	b.notef("where the field %.60q does not fit the agent's, it is kept as %.80q", name, moved)
	return moved
}

// isConversation reports whether a list that starts with first holds messages.
func (b *builder) isConversation(name string, first json.RawMessage) bool {
	switch typ := b.target.types[name]; {
	case typ != nil && typ != conversationType:
		return false
	case typ == nil && name != messagesField && serde.Fields(first)["additional_kwargs"] == nil:
		return false
	}
	_, ok := readMessage(first, func(string) {})
	return ok
}

// list returns a list field. It converts only the items that old lacks.
func (b *builder) list(name string, sources []json.RawMessage, old *field) *field {
	f := &field{items: make([]*item, 0, len(sources))}
	old = cmp.Or(old, new(field))
	for i, known := range old.items {
		if i == len(sources) || !bytes.Equal(known.source, sources[i]) {
			break
		}
		f.items = append(f.items, known)
	}
	same := len(f.items)
	f.conversation = old.conversation
	if same == 0 && len(sources) > 0 {
		f.conversation = b.isConversation(name, sources[0])
	}
	if f.conversation {
		b.addMessages(f, sources[same:], old)
		f.name = name
		if name == rootChannel || name == previousChannel {
			f.name = messagesField
		}
		if typ := b.target.types[f.name]; typ != nil && typ != conversationType {
			f.name = name
		}
		f.name = b.place(f.name, true)
		return f
	}
	for _, source := range sources[same:] {
		source = bytes.Clone(source)
		f.items = append(f.items, &item{source: source, stored: source})
	}
	unchecked := f.items
	if old.name == name {
		unchecked = f.items[same:]
	}
	f.name = b.place(name, b.target.fits(name, join(unchecked)))
	return f
}

// addMessages appends messages to f, each under a key of its own.
func (b *builder) addMessages(f *field, sources []json.RawMessage, old *field) {
	if len(sources) == 0 {
		return
	}
	moved := map[string]*item{}
	if old.conversation {
		for _, known := range old.items[len(f.items):] {
			moved[string(known.source)] = known
		}
	}
	taken := make(map[string]bool, len(f.items))
	for _, known := range f.items {
		taken[known.key] = true
	}
	for _, source := range sources {
		next := moved[string(source)]
		if next == nil || taken[next.key] {
			m, _ := readMessage(source, b.lose)
			next = &item{source: bytes.Clone(source), id: m.ID}
			if taken[m.ID] {
				b.notef("some messages share an id, so the later ones have new ids")
			}
			for n := len(f.items) + 1; m.ID == "" || taken[m.ID]; n++ {
				m.ID = fmt.Sprintf("%s-%d", cmp.Or(next.id, "imported"), n)
			}
			next.key, next.stored = m.ID, encode(m)
		}
		f.items, taken[next.key] = append(f.items, next), true
	}
}

// join returns items as a list for the log.
func join(items []*item) json.RawMessage {
	list := []byte{'['}
	for i, it := range items {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, it.stored...)
	}
	return append(list, ']')
}

// logged returns the fields by their names in the log.
func (s state) logged() map[string]*field {
	fields := make(map[string]*field, len(s))
	for _, name := range slices.Sorted(maps.Keys(s)) {
		fields[s[name].name] = s[name]
	}
	return fields
}
