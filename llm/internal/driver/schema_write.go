package driver

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/weft/weft/internal/text/excerpt"
)

// maxNote bounds the words for one rule.
const maxNote = 2000

var plainName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// reservedNames are those that Kimi refuses for a property.
var reservedNames = []string{"", "$defs", "$ref", "anyOf", "required", "additionalProperties"}

// anyTypes stands for a value of any type, where each value needs one.
var anyTypes = []string{"string", "number", "boolean", "object", "array"}

type shapeWriter struct {
	SchemaForm
	// brief shortens the descriptions.
	brief bool
	// nodes counts the work. Above maxSchemaNodes the result is not whole.
	nodes int
}

func inWords(keyword string, value any) string {
	return "(" + keyword + ": " + excerpt.Head(jsonText(value), maxNote) + ")"
}

func (w *shapeWriter) root(s shape) object {
	s.enum, s.keywords = nil, object{}
	return w.typed(s, "object", true)
}

// write leaves null out of an optional value's types, unless its description
// gives null a meaning. To leave the value out is simpler, for model and server.
func (w *shapeWriter) write(s shape, optional bool) object {
	w.nodes++
	if w.nodes > maxSchemaNodes {
		return object{}
	}
	leaves := w.leaves(s)
	if optional && !w.wide && !strings.Contains(strings.ToLower(s.description), "null") {
		others := slices.DeleteFunc(slices.Clone(leaves), func(leaf shape) bool { return leaf.types[0] == "null" })
		if len(others) > 0 {
			leaves = others
		}
	}
	var out object
	if len(leaves) == 0 || len(leaves) > maxOptions {
		if !w.wide {
			return w.write(shape{description: s.description, notes: s.notes}, optional)
		}
		w.describe(&out, s.description, s.notes)
		return out
	}
	if value := s.keywords.values["default"]; value != nil && (len(leaves) > 1 || len(s.options) > 0) {
		s.notes = append(slices.Clip(s.notes), inWords("default", value))
	}
	if len(leaves) == 1 || w.openAPI {
		first := &leaves[0]
		first.description = s.description + " " + first.description
		first.notes = union(s.notes, first.notes)
	}
	if len(leaves) == 1 {
		if len(s.options) == 0 {
			leaves[0].keywords = s.keywords
		}
		return w.typed(leaves[0], leaves[0].types[0], false)
	}
	var options []any
	for _, leaf := range leaves {
		options = append(options, w.typed(leaf, leaf.types[0], false))
	}
	out.set("anyOf", options)
	if !w.openAPI {
		w.describe(&out, s.description, s.notes)
	}
	return out
}

// leaves splits s into shapes of one type each, without the words and the
// default of s itself. There are none for any value, if the form can say that.
func (w *shapeWriter) leaves(s shape) []shape {
	options := s.options
	if len(options) == 0 {
		bare := s
		bare.description, bare.notes, bare.keywords = "", nil, object{}
		for _, key := range s.keywords.keys {
			if key != "default" {
				bare.keywords.set(key, s.keywords.values[key])
			}
		}
		options = []shape{bare}
	}
	var leaves []shape
	for _, option := range options {
		types := typesOf(option)
		if len(types) == 0 && w.wide {
			return nil
		}
		if len(types) == 0 {
			types = anyTypes
		}
		for _, name := range types {
			option.types = []string{name}
			leaves = append(leaves, option)
		}
	}
	return leaves
}

// typesOf returns the types of the enum's values, or those that s declares, or
// those that its rules are about.
func typesOf(s shape) []string {
	var types []string
	for _, value := range s.enum {
		name := typeOf(value)
		if name == "integer" && slices.Contains(s.types, "number") {
			name = "number"
		}
		if len(s.types) == 0 || slices.Contains(s.types, name) {
			types = append(types, name)
		}
	}
	switch {
	case len(types) > 0:
		return union(types, nil)
	case len(s.types) > 0:
		return s.types
	case len(s.required) > 0 || s.others != nil:
		return []string{"object"}
	}
	for _, key := range s.keywords.keys {
		if name := valueKeywords[key]; name != "" {
			types = append(types, name)
		}
	}
	return union(types, nil)
}

func fits(value any, typeName string) bool {
	return typeOf(value) == typeName || typeName == "number" && typeOf(value) == "integer"
}

// typed writes the rules of s that apply to one type.
func (w *shapeWriter) typed(s shape, typeName string, isRoot bool) object {
	var rules object
	notes := slices.Clone(s.notes)
	put := func(key string, value any, taken bool) {
		if taken {
			rules.set(key, value)
		} else {
			notes = append(notes, inWords(key, value))
		}
	}
	scalar := typeName != "object" && typeName != "array"
	enum := slices.DeleteFunc(slices.Clone(s.enum), func(value any) bool { return !fits(value, typeName) })
	if len(enum) > 0 && typeName != "null" {
		enum = distinct(enum)
		taken := scalar && !slices.ContainsFunc(enum, oddNumber) && (typeName == "string" || !w.openAPI)
		put("enum", enum, taken && len(enum) <= maxOptions)
	}
	for _, key := range s.keywords.keys {
		value := s.keywords.values[key]
		switch {
		case key == "default" && value != nil:
			put(key, value, scalar && fits(value, typeName) && !oddNumber(value))
		case valueKeywords[key] == strings.Replace(typeName, "integer", "number", 1):
			put(key, value, w.takes(key, s.keywords) && (typeName != "integer" || fits(value, typeName)))
		}
	}
	switch typeName {
	case "array":
		rules.set("items", w.items(s.items))
	case "object":
		notes = append(notes, w.properties(&rules, s, isRoot)...)
	}
	var out object
	out.set("type", typeName)
	w.describe(&out, s.description, notes)
	for _, key := range rules.keys {
		out.set(key, rules.values[key])
	}
	return out
}

func distinct(values []any) []any {
	var seen object
	for _, value := range values {
		seen.set(jsonText(value), value)
	}
	out := make([]any, len(seen.keys))
	for i, key := range seen.keys {
		out[i] = seen.values[key]
	}
	return out
}

// takes reports whether the form has a keyword, and its value is sound. No form
// has pattern: servers compile it, each in another dialect.
func (w *shapeWriter) takes(key string, keywords object) bool {
	value := keywords.values[key]
	number, isNumber := plainNumber(value)
	if key == "maximum" || key == "maxLength" || key == "maxItems" {
		least, bounded := plainNumber(keywords.values["min"+key[3:]])
		isNumber = isNumber && (!bounded || least <= number)
	}
	switch key {
	case "minimum", "maximum":
		return isNumber
	case "minLength", "maxLength", "minItems", "maxItems":
		// A server that enforces the schema spells out each repetition.
		const mostRepetitions = 1000
		small := w.wide || number <= mostRepetitions
		return isNumber && typeOf(value) == "integer" && number >= 0 && small && !w.noLengths
	case "exclusiveMinimum", "exclusiveMaximum":
		return w.wide && isNumber
	case "format":
		return w.wide && typeOf(value) == "string"
	}
	return false
}

// plainNumber reads a number that has no exponent, and that a float holds.
func plainNumber(value any) (float64, bool) {
	text, _ := value.(json.Number)
	number, err := text.Float64()
	return number, err == nil && math.Abs(number) < 1<<53 && !strings.ContainsAny(string(text), "eE")
}

func oddNumber(value any) bool {
	_, isNumber := value.(json.Number)
	_, plain := plainNumber(value)
	return isNumber && !plain
}

func (w *shapeWriter) items(items *shape) object {
	if items == nil {
		items = new(shape)
	}
	s := *items
	// Any list holds any lists, so this has to end somewhere.
	if !w.wide && len(s.options) == 0 && len(typesOf(s)) == 0 {
		s.types = anyTypes[:len(anyTypes)-1]
	}
	return w.write(s, false)
}

// properties writes an object's, and returns in words those that the form
// cannot name.
func (w *shapeWriter) properties(out *object, s shape, isRoot bool) (notes []string) {
	var properties object
	var required []any
	for _, name := range union(s.properties.keys, s.required) {
		needed := slices.Contains(s.required, name)
		property := w.write(s.properties.values[name], !needed)
		if !w.takesName(name, isRoot) {
			kind := "optional property "
			if needed {
				kind = "required property "
			}
			notes = append(notes, inWords(kind+jsonText(name), property))
			continue
		}
		properties.set(name, property)
		if needed {
			required = append(required, name)
		}
	}
	// OpenAI refuses a root without this member.
	if isRoot || len(properties.keys) > 0 {
		out.set("properties", properties)
	}
	if len(required) > 0 {
		out.set("required", required)
	}
	switch {
	case s.others != nil && w.openAPI:
		notes = append(notes, inWords("other properties", w.write(*s.others, false)))
	case s.others != nil:
		out.set("additionalProperties", w.write(*s.others, false))
	case s.closed && !w.openAPI && len(notes) == 0:
		out.set("additionalProperties", false)
	}
	return notes
}

func (w *shapeWriter) takesName(name string, isRoot bool) bool {
	if w.plainNames && isRoot {
		return plainName.MatchString(name)
	}
	return w.wide || !slices.Contains(reservedNames, name)
}

func (w *shapeWriter) describe(out *object, description string, notes []string) {
	text := strings.TrimSpace(strings.TrimSpace(description) + " " + strings.Join(notes, " "))
	if w.brief {
		text = excerpt.Head(text, briefText)
	}
	if text != "" {
		out.set("description", text)
	}
}
