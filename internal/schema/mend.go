package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/weft/weft/internal/jsonx"
)

// Mend returns data with the near misses put right that have only one reading:
//
//   - a choice of an enum in another case, or with space around it;
//   - a number or a boolean for a string;
//   - a number, a boolean, a list or an object inside a string;
//   - one item for a list, "" for an empty one, and a list of one for an object;
//   - a list for an object whose only property is a list;
//   - null for a property that may be left out.
//
// Data that fits, or that mending does not make fit, comes back as it is, so
// that its error is about what was written.
func (c *Checker) Mend(data []byte) []byte {
	var v any
	if c.Check(data) == nil || jsonx.Unmarshal(data, &v) != nil {
		return data
	}
	m := mender{root: c.resolved.Schema(), steps: maxSteps + 16*len(data)}
	mended, err := jsonx.Marshal(m.mend(m.root, v))
	if err != nil || c.Check(mended) != nil {
		return data
	}
	return mended
}

// MendArguments is [Checker.Mend] for a tool's arguments. Under a schema that cannot be
// compiled, they come back as they are.
func MendArguments(schema json.RawMessage, arguments string) string {
	checker, err := Compile(schema)
	if err != nil {
		return arguments
	}
	return string(checker.Mend([]byte(arguments)))
}

// maxSteps bounds the work on a schema whose references go in circles.
const maxSteps = 1000

type mender struct {
	root  *jsonschema.Schema
	steps int
}

// mend does not change v.
func (m *mender) mend(s *jsonschema.Schema, v any) any {
	m.steps--
	if s == nil || m.steps < 0 {
		return v
	}
	v = m.mend(m.referent(s), v)
	for _, part := range s.AllOf {
		v = m.mend(part, v)
	}
	v = m.mendAsOneOf(slices.Concat(s.AnyOf, s.OneOf), m.retype(s, v))
	switch v := v.(type) {
	case []any:
		return m.mendItems(s, v)
	case map[string]any:
		return m.mendProperties(s, v)
	}
	return nearestChoice(s, v)
}

// referent returns the definition that s refers to, or nil.
func (m *mender) referent(s *jsonschema.Schema) *jsonschema.Schema {
	if name, ok := strings.CutPrefix(s.Ref, "#/$defs/"); ok {
		return m.root.Defs[name]
	}
	if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
		return m.root.Definitions[name]
	}
	if s.Ref == "#" {
		return m.root
	}
	return nil
}

// mendAsOneOf mends v by those of the options that take its type, or else by all,
// provided that they agree.
func (m *mender) mendAsOneOf(options []*jsonschema.Schema, v any) any {
	fitting := slices.DeleteFunc(slices.Clone(options), func(s *jsonschema.Schema) bool { return !m.allows(s, typeOf(v)) })
	if len(fitting) > 0 {
		options = fitting
	}
	reading := v
	for _, option := range options {
		mended := m.mend(option, v)
		switch {
		case reflect.DeepEqual(mended, v):
		case reflect.DeepEqual(reading, v):
			reading = mended
		case !reflect.DeepEqual(reading, mended):
			return v
		}
	}
	return reading
}

func (m *mender) mendItems(s *jsonschema.Schema, list []any) []any {
	out := make([]any, len(list))
	for i, item := range list {
		if i < len(s.PrefixItems) {
			out[i] = m.mend(s.PrefixItems[i], item)
		} else {
			out[i] = m.mend(s.Items, item)
		}
	}
	return out
}

func (m *mender) mendProperties(s *jsonschema.Schema, object map[string]any) map[string]any {
	out := make(map[string]any, len(object))
	for key, value := range object {
		property, declared := s.Properties[key]
		if !declared {
			property = s.AdditionalProperties
		}
		value = m.mend(property, value)
		if value != nil || !declared || m.allows(property, "null") || slices.Contains(s.Required, key) {
			out[key] = value
		}
	}
	return out
}

// nearestChoice returns the one choice of an enum that v is another spelling of.
func nearestChoice(s *jsonschema.Schema, v any) any {
	spell := func(v any) string {
		text, _ := jsonx.Marshal(v) // It has been decoded from JSON.
		return strings.Trim(string(text), `" `)
	}
	near := slices.DeleteFunc(slices.Clone(s.Enum), func(choice any) bool { return !strings.EqualFold(spell(choice), spell(v)) })
	if len(near) == 1 {
		return near[0]
	}
	return v
}

// retype returns v as the type that s asks for, if it has another.
func (m *mender) retype(s *jsonschema.Schema, v any) any {
	if v == nil || takes(s, typeOf(v)) {
		return v
	}
	switch v := v.(type) {
	case string:
		return unquote(s, v)
	case []any:
		if takes(s, "object") {
			return m.objectFor(s, v)
		}
		return v
	case json.Number, bool:
		if takes(s, "string") {
			text, _ := jsonx.Marshal(v) // It has been decoded from JSON.
			return string(text)
		}
	}
	if takes(s, "array") {
		return []any{v}
	}
	return v
}

// unquote returns what a string stands for, where s takes none.
func unquote(s *jsonschema.Schema, text string) any {
	literal := strings.TrimSpace(text)
	switch strings.ToLower(literal) {
	case "true", "false":
		literal = strings.ToLower(literal)
	case "null", "none":
		if !takes(s, "array") {
			return nil
		}
	case "":
		if takes(s, "array") {
			return []any{}
		}
	}
	var v any
	switch {
	case jsonx.Unmarshal([]byte(literal), &v) == nil && takes(s, typeOf(v)):
		return v
	case takes(s, "array") && !strings.ContainsAny(text, "[,;\n，；、"): // With those, it may be several items.
		return []any{text}
	}
	return text
}

// objectFor returns the object that a list stands for, or else the list.
func (m *mender) objectFor(s *jsonschema.Schema, list []any) any {
	var only map[string]any
	if len(list) == 1 {
		only, _ = list[0].(map[string]any)
	}
	for key, property := range s.Properties {
		if len(s.Properties) == 1 && m.allows(property, "array") && only[key] == nil {
			return map[string]any{key: list}
		}
	}
	if only != nil {
		return only
	}
	return list
}

func typeOf(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "number"
}

// takes reports whether the type keyword of s admits a type. Without one, it
// admits any.
func takes(s *jsonschema.Schema, name string) bool {
	if name == "number" && (s.Type == "integer" || slices.Contains(s.Types, "integer")) {
		return true
	}
	return s.Type == name || slices.Contains(s.Types, name) || s.Type == "" && len(s.Types) == 0
}

// allows is takes, through references and options.
func (m *mender) allows(s *jsonschema.Schema, name string) bool {
	m.steps--
	if s == nil || m.steps < 0 {
		return true
	}
	options := slices.Concat(s.AnyOf, s.OneOf)
	anyOption := len(options) == 0 || slices.ContainsFunc(options, func(o *jsonschema.Schema) bool { return m.allows(o, name) })
	return takes(s, name) && anyOption && m.allows(m.referent(s), name)
}
