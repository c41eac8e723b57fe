package importer

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/internal/journal"
)

// replays reports whether a field can be rebuilt from its writes. Reducers are
// Python, so that takes a conversation, whose reducer is known, or a
// DeltaChannel, which has nothing else.
func (b *builder) replays(name string, s state) bool {
	return b.deltas[name] || name == messagesField || s[name] != nil && s[name].conversation
}

// replayAfter applies to s what was written to the wanted fields just before p.
func (b *builder) replayAfter(ctx context.Context, p *point, s state, wanted func(name string) bool) error {
	writes, err := b.source.writes(ctx, b.id, p.parentID)
	if p.source == journal.Fork || p.source == journal.Input {
		// The writes are another branch's, yet LangGraph reads a DeltaChannel so.
		writes = slices.DeleteFunc(writes, func(w writeRow) bool { return !b.deltas[w.channel] })
	}
	b.replay(s, writes, wanted)
	return err
}

func (b *builder) replay(s state, writes []writeRow, wanted func(name string) bool) {
	for _, w := range writes {
		if isControl(w.channel) || !wanted(w.channel) {
			continue
		}
		if !b.replays(w.channel, s) {
			b.decodeField(w.channel, &w.encoded) // to name the field, if it is the cause
		} else if update := b.decodeField(w.channel, &w.encoded); update != nil {
			s[w.channel], b.readable = b.reduce(w.channel, s[w.channel], update), true
		}
	}
}

// reduce returns a field after a write, by the usual reducer for its type.
func (b *builder) reduce(name string, old *field, update json.RawMessage) *field {
	fields := serde.Fields(update)
	switch {
	case len(fields) == 1 && fields[journal.OverwriteKey] != nil:
		return b.field(name, fields[journal.OverwriteKey], old)
	case serde.Text(fields["type"]) == journal.OverwriteKey && fields["value"] != nil:
		return b.field(name, fields["value"], old)
	case old == nil || string(old.value) == "null":
		old = new(field)
	}
	added := serde.Items(update)
	if added == nil || name == messagesField && len(added) == 2 && roles[serde.Text(added[0])] != "" {
		added = []json.RawMessage{update} // one item, or one message as a pair
	}
	if old.value == nil && (old.conversation || len(old.items) == 0 && len(added) > 0 && b.isConversation(name, added[0])) {
		return b.list(name, mergeMessages(old.items, added), old)
	}
	var f *field
	switch kind := update[0]; {
	case old.value == nil && (old.items != nil || kind == '['):
		sources := make([]json.RawMessage, 0, len(old.items)+len(added))
		for _, it := range old.items {
			sources = append(sources, it.source)
		}
		f = b.list(name, append(sources, added...), old)
		f.guessed = "appended"
	case old.value == nil:
		f = b.field(name, update, old)
		f.guessed = "taken as they are"
	default:
		value, how := combine(old.value, update)
		f = b.field(name, value, old)
		f.guessed = how
	}
	return f
}

// combine reduces two values that are not lists, and says how.
func combine(old, update json.RawMessage) (json.RawMessage, string) {
	switch {
	case old[0] == '{' && update[0] == '{':
		merged := serde.Fields(old)
		maps.Copy(merged, serde.Fields(update))
		return encode(merged), "merged"
	case old[0] == '"' && update[0] == '"':
		return slices.Concat(old[:len(old)-1], update[1:]), "joined"
	}
	if sum, err := journal.Fold([]journal.Write{{Op: journal.Set, Value: old}, {Op: journal.Add, Value: update}}); err == nil {
		return sum[""], "added up"
	}
	return update, "taken to replace each other"
}

// mergeMessages is LangGraph's reducer: a message replaces the one with its id,
// or is appended, or stands for a removal.
func mergeMessages(items []*item, added []json.RawMessage) []json.RawMessage {
	// A removed message is nil until the end, so that the index stays right.
	sources, index := make([]json.RawMessage, len(items), len(items)+len(added)), map[string]int{}
	for _, source := range added {
		index[scalar(serde.Fields(source)["id"])] = -1
	}
	for i, it := range items {
		sources[i] = it.source
		if index[it.id] < 0 {
			index[it.id] = i
		}
	}
	for _, source := range added {
		fields := serde.Fields(source)
		id, removes := scalar(fields["id"]), serde.Text(fields["type"]) == journal.RemoveType
		switch i := index[id]; {
		case removes && id == journal.RemoveAll:
			clear(sources)
		case id == "" || i < 0 || sources[i] == nil:
			if !removes {
				index[id], sources = len(sources), append(sources, source)
			}
		case removes:
			sources[i] = nil
		default:
			sources[i] = source
		}
	}
	return slices.DeleteFunc(sources, func(source json.RawMessage) bool { return source == nil })
}
