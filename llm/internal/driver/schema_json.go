package driver

import (
	"bytes"
	"encoding/json"

	"github.com/weft/weft/internal/jsonx"
)

// maxJSONDepth guards the recursion of the parser.
const maxJSONDepth = 1000

// ordered is a map that remembers the order of its keys.
type ordered[V any] struct {
	keys   []string
	values map[string]V
}

// object is a JSON object. Its values are objects, lists, strings,
// json.Numbers, booleans and nil.
type object = ordered[any]

func (o *ordered[V]) set(key string, value V) {
	if o.values == nil {
		o.values = map[string]V{}
	}
	if _, known := o.values[key]; !known {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

// MarshalJSON writes the members in their order.
func (o ordered[V]) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o.keys))
	for i, key := range o.keys {
		value, err := jsonx.Marshal(o.values[key])
		if err != nil {
			return nil, err
		}
		members[i] = append([]byte(jsonText(key)+":"), value...)
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}

// jsonText writes a value of the kinds that parseOrdered returns, which always
// encode.
func jsonText(value any) string {
	data, _ := jsonx.Marshal(value)
	return string(data)
}

// parseOrdered returns nil for what is not JSON.
func parseOrdered(data []byte) any {
	if jsonx.Deeper(data, maxJSONDepth) || !json.Valid(data) {
		return nil
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return nextValue(dec)
}

// nextValue reads from valid JSON, on which no step can fail.
func nextValue(dec *json.Decoder) any {
	token, _ := dec.Token()
	switch token {
	case json.Delim('{'):
		var o object
		for dec.More() {
			key, _ := nextValue(dec).(string)
			o.set(key, nextValue(dec))
		}
		_, _ = dec.Token()
		return o
	case json.Delim('['):
		list := []any{}
		for dec.More() {
			list = append(list, nextValue(dec))
		}
		_, _ = dec.Token()
		return list
	}
	return token
}

// typeOf returns the JSON Schema type of a value.
func typeOf(value any) string {
	switch v := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case json.Number:
		if _, err := v.Int64(); err == nil {
			return "integer"
		}
		return "number"
	case object:
		return "object"
	case []any:
		return "array"
	}
	return "null"
}
