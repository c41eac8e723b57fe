package anthropic

import (
	"bytes"
	"encoding/json"

	"github.com/weft/weft/internal/jsonx"
)

// maxSchemaDepth bounds the rewriting. What lies deeper is sent as it is.
const maxSchemaDepth = 32

// outputSchema removes the bounds that structured output refuses, which
// llm.Extract checks anyway, and closes objects, which it demands. Properties
// keep their order, since the model writes them in it.
func outputSchema(schema json.RawMessage, depth int) json.RawMessage {
	if depth > maxSchemaDepth {
		return schema
	}
	child := func(_ string, value json.RawMessage) json.RawMessage { return outputSchema(value, depth+1) }
	var hasProperties, saysOthers bool
	out := rewrite(schema, func(key string, value json.RawMessage) json.RawMessage {
		hasProperties, saysOthers = hasProperties || key == "properties", saysOthers || key == "additionalProperties"
		switch key {
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
			"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "contentEncoding":
			return nil
		case "properties", "$defs", "definitions", "anyOf", "allOf":
			return rewrite(value, child)
		case "items":
			return child(key, value)
		}
		return value
	})
	if hasProperties && !saysOthers {
		out = append(out[:len(out)-1], `,"additionalProperties":false}`...)
	}
	return out
}

// rewrite passes each member of an object or array through edit, which drops
// it by returning nil. Anything else comes back unchanged.
func rewrite(data json.RawMessage, edit func(key string, value json.RawMessage) json.RawMessage) json.RawMessage {
	first := jsonx.First(data)
	if first != '{' && first != '[' || !json.Valid(data) {
		return data
	}
	// No step below can fail on valid JSON.
	dec := json.NewDecoder(bytes.NewReader(data))
	_, _ = dec.Token()
	var members [][]byte
	for dec.More() {
		var key string
		var prefix []byte
		if first == '{' {
			token, _ := dec.Token()
			key, _ = token.(string)
			prefix, _ = jsonx.Marshal(key)
			prefix = append(prefix, ':')
		}
		var value json.RawMessage
		_ = dec.Decode(&value)
		value = edit(key, value)
		if value != nil {
			members = append(members, append(prefix, value...))
		}
	}
	out := append([]byte{first}, bytes.Join(members, []byte(","))...)
	if first == '{' {
		return append(out, '}')
	}
	return append(out, ']')
}
