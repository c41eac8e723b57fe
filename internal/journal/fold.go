package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/jsonx"
)

// Values is a state, or an update to one, as JSON by field.
type Values map[string]json.RawMessage

// Values returns c's state, read from the log alone. In a subgraph it lacks
// what came from the enclosing graph.
func (c *Checkpoint) Values() (Values, error) {
	_, chain := c.Lineage(nil)
	return Fold(Net(chain))
}

// Fold applies writes to an empty state.
func Fold(writes []Write) (Values, error) {
	values := Values{}
	for name, own := range byField(writes) {
		v, err := foldField(own)
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", name, err)
		}
		values[name] = v
	}
	return values, nil
}

// Writes returns writes that give an empty state these values.
func (v Values) Writes() []Write {
	writes := make([]Write, 0, len(v))
	for _, name := range slices.Sorted(maps.Keys(v)) {
		writes = append(writes, Write{Field: name, Op: Set, Value: v[name]})
	}
	return writes
}

// byField groups writes, and drops those that a later one replaces.
func byField(writes []Write) map[string][]Write {
	fields := map[string][]Write{}
	for _, w := range writes {
		if w.Op.Replaces() {
			fields[w.Field] = nil
		}
		fields[w.Field] = append(fields[w.Field], w)
	}
	return fields
}

// foldField applies the writes of one field, of which only the first replaces.
func foldField(writes []Write) (json.RawMessage, error) {
	value := json.RawMessage("null")
	if writes[0].Op.Replaces() {
		value, writes = writes[0].Value, writes[1:]
	}
	if len(writes) == 0 {
		return value, nil
	}
	switch op := writes[0].Op; op {
	case Add:
		return foldSum(value, writes)
	case Merge:
		return foldMerge(value, writes)
	case Append, Upsert, Remove, Keep, Clear:
		return foldList(value, writes)
	default:
		return nil, fmt.Errorf("the operation %q is unknown", op)
	}
}

func foldSum(value json.RawMessage, writes []Write) (json.RawMessage, error) {
	sum := string(value)
	if sum == "null" {
		sum = "0"
	}
	for _, w := range writes {
		a, aWhole := new(big.Int).SetString(sum, 10)
		b, bWhole := new(big.Int).SetString(string(w.Value), 10)
		if aWhole && bWhole {
			sum = a.Add(a, b).String()
			continue
		}
		x, errX := strconv.ParseFloat(sum, 64)
		y, errY := strconv.ParseFloat(string(w.Value), 64)
		text, err := json.Marshal(x + y)
		if err := cmp.Or(errX, errY, err); err != nil {
			return nil, err
		}
		sum = string(text)
	}
	return json.RawMessage(sum), nil
}

func foldMerge(value json.RawMessage, writes []Write) (json.RawMessage, error) {
	merged := Values{}
	for _, w := range append([]Write{{Value: value}}, writes...) {
		var part Values
		if err := jsonx.UnmarshalOwn(w.Value, &part); err != nil {
			return nil, err
		}
		maps.Copy(merged, part)
	}
	return jsonx.Marshal(merged)
}

func foldList(value json.RawMessage, writes []Write) (json.RawMessage, error) {
	// A removed item is nil until the end, so that the index stays right.
	items := []json.RawMessage{}
	index, indexed := map[string]int{}, 0
	for _, w := range append([]Write{{Op: Append, Value: value}}, writes...) {
		if w.Op == Clear {
			items, index, indexed = items[:0], map[string]int{}, 0
			continue
		}
		var args []json.RawMessage
		if err := jsonx.UnmarshalOwn(w.Value, &args); err != nil {
			return nil, err
		}
		if w.Op == Append {
			items = append(items, args...)
			continue
		}
		for ; indexed < len(items); indexed++ {
			index[keyOf(items[indexed], w.Key)] = indexed
		}
		for _, arg := range args {
			switch w.Op {
			case Upsert:
				key := keyOf(arg, w.Key)
				if i, ok := index[key]; ok {
					items[i] = arg
				} else {
					index[key], items = len(items), append(items, arg)
					indexed++
				}
			case Remove:
				if i, ok := index[text(arg)]; ok {
					items[i] = nil
					delete(index, text(arg))
				}
			}
		}
	}
	return jsonx.Marshal(slices.DeleteFunc(items, func(item json.RawMessage) bool { return item == nil }))
}

func keyOf(item json.RawMessage, name string) string {
	var fields Values
	_ = jsonx.UnmarshalOwn(item, &fields) // what is not an object has no key
	return text(fields[cmp.Or(name, "id")])
}

func text(raw json.RawMessage) string {
	var s string
	_ = jsonx.UnmarshalOwn(raw, &s) // what is not a string is no key
	return s
}
