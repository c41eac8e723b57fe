package mcp

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/jsonx"
)

// once returns what the model gets of a result that has both parts of text and
// structured content, whose JSON is encoded. Most servers send the same in both,
// which is not worth paying for twice. So it is the parts, if they say it all;
// or else the JSON, after the parts that add to it.
func once(parts []string, structured any, encoded string) []string {
	m := matcher{stating: map[string][]int{}, used: map[int]bool{}}
	for i, part := range parts {
		for _, value := range readings(part) {
			key := canonical(value)
			m.stating[key] = append(m.stating[key], i)
		}
	}
	if m.find(structured) {
		return parts
	}
	var rest []string
	for i, part := range parts {
		prose := strings.ContainsAny(part, "{[") && !json.Valid([]byte(part))
		if !m.used[i] || prose {
			rest = append(rest, part)
		}
	}
	return append(rest, encoded)
}

// readings returns the values that a text may state: itself, and the JSON that it
// is, or that it holds after some words or in a code block.
func readings(text string) []any {
	values := []any{text}
	var value any
	if jsonx.Unmarshal([]byte(text), &value) == nil {
		return append(values, value)
	}
	if start := strings.IndexAny(text, "{["); start >= 0 {
		decoder := json.NewDecoder(strings.NewReader(text[start:]))
		decoder.UseNumber()
		if decoder.Decode(&value) == nil {
			return append(values, value)
		}
	}
	return values
}

// matcher finds values among the parts of a result.
type matcher struct {
	stating map[string][]int // the parts not yet used, by the canonical form of what they state
	used    map[int]bool
}

// find reports whether the parts state all of value. FastMCP, for one, wraps what
// is not an object in {"result": …}, and sends a list as a part for each item.
func (m matcher) find(value any) bool {
	key := canonical(value)
	if parts := m.stating[key]; len(parts) > 0 {
		m.used[parts[0]], m.stating[key] = true, parts[1:]
		return true
	}
	var inner []any
	switch value := value.(type) {
	case []any:
		inner = value
	case map[string]any:
		for _, only := range value {
			inner = []any{only}
		}
		if len(value) > 1 {
			return false
		}
	}
	all := len(inner) > 0
	for _, item := range inner {
		all = m.find(item) && all
	}
	return all
}

// canonical is the same for values that differ only in how they were written: in
// the order of keys, in keys that are null, or as 3 and 3.0.
func canonical(value any) string {
	data, _ := json.Marshal(normalize(value)) // It was decoded from JSON.
	return string(data)
}

func normalize(value any) any {
	switch value := value.(type) {
	case json.Number:
		f, err := value.Float64()
		if err == nil && strings.ContainsAny(value.String(), ".eE") {
			return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = normalize(item)
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			if field != nil {
				fields[key] = normalize(field)
			}
		}
		return fields
	}
	return value
}
