package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/weft/weft/internal/jsonx"
)

// Mend returns data with the near misses put right that have only one reading:
//
//   - a choice of an enum in another case, or with space around it;
//   - a number for a string, and a number or a boolean in quotes;
//   - one item for a list, "" for an empty one, and a list of one for an object;
//   - a list for an object whose only property is a list;
//   - null for a property that may be left out.
//
// It follows properties and items. Data that fits, or that mending does not
// make fit, comes back as it is, so that its error is about what was written.
func (c *Checker) Mend(data []byte) []byte {
	var v any
	if c.Check(data) == nil || jsonx.Unmarshal(data, &v) != nil {
		return data
	}
	mended, err := jsonx.Marshal(mend(c.resolved.Schema(), v))
	if err != nil || c.Check(mended) != nil {
		return data
	}
	return mended
}

func mend(s *jsonschema.Schema, v any) any {
	if s == nil {
		return v
	}
	switch v := retype(s, v).(type) {
	case string:
		near := slices.DeleteFunc(slices.Clone(s.Enum), func(choice any) bool {
			text, ok := choice.(string)
			return !ok || !strings.EqualFold(strings.TrimSpace(text), strings.TrimSpace(v))
		})
		if len(near) == 1 {
			return near[0]
		}
		return v
	case []any:
		for i := len(s.PrefixItems); i < len(v); i++ {
			v[i] = mend(s.Items, v[i])
		}
		return v
	case map[string]any:
		for key, property := range s.Properties {
			value, has := v[key]
			if value != nil {
				v[key] = mend(property, value)
			} else if has && !allows(property, "null") && !slices.Contains(s.Required, key) {
				delete(v, key)
			}
		}
		return v
	default:
		return v
	}
}

// retype returns v as the type that s asks for, if it has another.
func retype(s *jsonschema.Schema, v any) any {
	switch v := v.(type) {
	case json.Number:
		switch {
		case allows(s, "number") || allows(s, "integer"):
		case allows(s, "string"):
			return v.String()
		case allows(s, "array"):
			return []any{v}
		}
	case string:
		if !allows(s, "string") {
			return unquote(s, v)
		}
	case map[string]any:
		if !allows(s, "object") && allows(s, "array") {
			return []any{v}
		}
	case []any:
		if !allows(s, "array") && allows(s, "object") {
			return objectFor(s, v)
		}
	}
	return v
}

// unquote returns what a string stands for, where s takes none.
func unquote(s *jsonschema.Schema, text string) any {
	if allows(s, "array") {
		switch {
		case strings.TrimSpace(text) == "":
			return []any{}
		case !strings.ContainsAny(text, "[,;\n，；、"): // with those, it may be several items
			return []any{text}
		}
	}
	var v any
	if jsonx.Unmarshal([]byte(text), &v) == nil {
		switch v.(type) {
		case json.Number, bool:
			return v
		}
	}
	return text
}

// objectFor returns the object that a list stands for, or else the list.
func objectFor(s *jsonschema.Schema, list []any) any {
	var only map[string]any
	if len(list) == 1 {
		only, _ = list[0].(map[string]any)
	}
	for key, property := range s.Properties {
		if len(s.Properties) == 1 && allows(property, "array") && only[key] == nil {
			return map[string]any{key: list}
		}
	}
	if only != nil {
		return only
	}
	return list
}

// allows reports whether s takes a type. One that names none takes any.
func allows(s *jsonschema.Schema, name string) bool {
	return s == nil || s.Type == name || slices.Contains(s.Types, name) || s.Type == "" && len(s.Types) == 0
}
