package journal

import (
	"encoding/json"
	"fmt"

	"github.com/weft/weft/internal/jsonx"
)

// How an update spells, in JSON, what is not a plain value. These are
// LangGraph's spellings.
const (
	// OverwriteKey is the only key of an object that holds a replacement.
	OverwriteKey = "__overwrite__"
	// RemoveType is the type of an item that stands for a removal, and
	// RemoveAll the id that removes every item.
	RemoveType = "remove"
	RemoveAll  = "__remove_all__"
)

// Removal is the item of a keyed list's update that removes another.
type Removal struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

// Compose returns writes as one update: for each field, the value that has
// the effect of all its writes. Of a custom reducer's arguments, which cannot
// be combined, it shows the last.
func Compose(writes []Write) (Values, error) {
	update := Values{}
	for name, own := range byField(writes) {
		if own[0].IsCarried() {
			continue
		}
		v, err := composeField(own)
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", name, err)
		}
		update[name] = v
	}
	return update, nil
}

func composeField(writes []Write) (json.RawMessage, error) {
	switch first, last := writes[0], writes[len(writes)-1]; {
	case last.Op == Reduce || len(writes) == 1 && first.Op != Overwrite && first.Op != Remove && first.Op != Clear:
		return last.Value, nil
	case first.Op == Overwrite:
		v, err := foldField(writes)
		if err != nil {
			return nil, err
		}
		return jsonx.Marshal(Values{OverwriteKey: v})
	case first.Op == Upsert || first.Op == Remove || first.Op == Keep || first.Op == Clear:
		return composeKeyed(writes)
	}
	return foldField(writes)
}

func composeKeyed(writes []Write) (json.RawMessage, error) {
	edits := []any{}
	for _, w := range writes {
		if w.Op == Clear {
			edits = append(edits, Removal{RemoveType, RemoveAll})
			continue
		}
		var args []json.RawMessage
		if err := jsonx.UnmarshalOwn(w.Value, &args); err != nil {
			return nil, err
		}
		for _, arg := range args {
			if w.Op == Upsert {
				edits = append(edits, arg)
			} else {
				edits = append(edits, Removal{RemoveType, text(arg)})
			}
		}
	}
	return jsonx.Marshal(edits)
}
