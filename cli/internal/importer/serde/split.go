package serde

import (
	"bytes"
	"encoding/json"
)

// Items returns the elements of a list, or nil for any other value. Like
// [Fields], it takes only valid, compact JSON, and shares its memory: a saver
// repeats a conversation in each checkpoint, so this must be much quicker than
// decoding.
func Items(value json.RawMessage) []json.RawMessage {
	if len(value) == 0 || value[0] != '[' {
		return nil
	}
	return split(value)
}

// Fields returns the members of an object, or nil for any other value.
func Fields(value json.RawMessage) map[string]json.RawMessage {
	if len(value) == 0 || value[0] != '{' {
		return nil
	}
	parts := split(value)
	fields := make(map[string]json.RawMessage, len(parts)/2)
	for ; len(parts) > 1; parts = parts[2:] {
		fields[Text(parts[0])] = parts[1]
	}
	return fields
}

// Text returns a JSON string's text, or "" for any other value.
func Text(value json.RawMessage) (text string) {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	_ = json.Unmarshal(value, &text) // it is valid
	return text
}

// split returns a list's elements, or an object's keys and values in turn.
func split(value []byte) []json.RawMessage {
	parts := []json.RawMessage{}
	inner := value[1 : len(value)-1]
	start, depth := 0, 0
	for i := 0; i < len(inner); i++ {
		switch inner[i] {
		case '"':
			i += stringLen(inner[i:]) - 1
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case ',', ':':
			if depth == 0 {
				parts, start = append(parts, inner[start:i:i]), i+1
			}
		}
	}
	if len(inner) > 0 {
		parts = append(parts, inner[start:len(inner):len(inner)])
	}
	return parts
}

// stringLen returns the length of the string literal that b starts with, or of
// b if that does not end.
func stringLen(b []byte) int {
	for i := 1; ; i++ {
		quote := bytes.IndexByte(b[i:], '"')
		if quote < 0 {
			return len(b)
		}
		i += quote
		if before := bytes.TrimRight(b[:i], `\`); (i-len(before))%2 == 0 {
			return i + 1
		}
	}
}
