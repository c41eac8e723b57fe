package driver

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// shape is a schema without references. Where the schema says more than a shape
// can, the shape allows more, and has a note.
type shape struct {
	// types is empty for any type.
	types []string
	// options, if any, are alternatives. None has options of its own, and
	// beside them there are only words and a default.
	options     []shape
	description string
	notes       []string
	enum        []any
	// keywords are those of valueKeywords, and "default".
	keywords object

	properties ordered[shape]
	required   []string
	closed     bool
	// others is the shape of the properties that are not named.
	others *shape
	items  *shape
}

var jsonTypes = []string{"null", "boolean", "integer", "number", "string", "array", "object"}

// valueKeywords gives the type that each keyword applies to.
var valueKeywords = map[string]string{
	"minimum": "number", "maximum": "number", "multipleOf": "number",
	"exclusiveMinimum": "number", "exclusiveMaximum": "number",
	"minLength": "string", "maxLength": "string", "pattern": "string", "format": "string", "contentEncoding": "string",
	"minItems": "array", "maxItems": "array", "uniqueItems": "array",
	"minProperties": "object", "maxProperties": "object",
}

// wordedKeywords are the rules that every form puts into words.
var wordedKeywords = []string{
	"not", "if", "then", "else", "contains", "propertyNames", "patternProperties",
	"dependencies", "dependentRequired", "dependentSchemas", "examples",
}

type shapeReader struct {
	root any
	// nodes counts the work. Above maxSchemaNodes the result is not whole.
	nodes int
	// open are the references that are being inlined, at most maxOpen.
	open    []string
	maxOpen int
}

func (r *shapeReader) readRoot(depth int) shape {
	r.open = []string{"#"}
	r.maxOpen = depth + 1
	s := r.read(r.root, depth)
	options := s.options
	s.options = nil
	return withObjectOptions(s, options)
}

// read goes down this many levels of properties and items.
func (r *shapeReader) read(value any, depth int) shape {
	r.nodes++
	schema, ok := value.(object)
	if !ok || r.nodes > maxSchemaNodes {
		return shape{}
	}
	s := readValueRules(schema)
	if depth > 0 {
		r.readProperties(&s, schema, depth-1)
		r.readItems(&s, schema, depth-1)
	}
	if ref, ok := schema.values["$ref"].(string); ok {
		s = r.both(s, r.follow(ref, depth))
	}
	parts, _ := schema.values["allOf"].([]any)
	for _, part := range parts {
		s = r.both(s, r.read(part, depth))
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		list, _ := schema.values[key].([]any)
		var options []shape
		for _, option := range list {
			options = append(options, r.read(option, depth))
		}
		s = r.both(s, either(options))
	}
	return s
}

// readValueRules reads what needs no subschema.
func readValueRules(schema object) shape {
	var s shape
	s.description, _ = schema.values["description"].(string)
	s.enum, _ = schema.values["enum"].([]any)
	s.types = stringsOf(schema.values["type"])
	s.types = slices.DeleteFunc(s.types, func(name string) bool { return !slices.Contains(jsonTypes, name) })
	for _, key := range schema.keys {
		value := schema.values[key]
		switch {
		case key == "const":
			s.enum = []any{value}
		case key == "default", valueKeywords[key] != "":
			s.keywords.set(key, value)
		case slices.Contains(wordedKeywords, key):
			s.notes = append(s.notes, inWords(key, value))
		case key == "properties" && len(s.types) == 0:
			s.types = []string{"object"}
		case (key == "items" || key == "prefixItems") && len(s.types) == 0:
			s.types = []string{"array"}
		}
	}
	if schema.values["nullable"] == true && len(s.types) > 0 {
		s.types = union(s.types, []string{"null"})
	}
	return s
}

func (r *shapeReader) readProperties(s *shape, schema object, depth int) {
	properties, _ := schema.values["properties"].(object)
	for _, name := range properties.keys {
		if value := properties.values[name]; value != false {
			s.properties.set(name, r.read(value, depth))
		}
	}
	s.required = stringsOf(schema.values["required"])
	others := schema.values["additionalProperties"]
	s.closed = others == false && schema.values["patternProperties"] == nil
	if o, _ := others.(object); len(o.keys) > 0 {
		s.others = new(r.read(o, depth))
	}
}

// readItems makes of a tuple a list of any of its members.
func (r *shapeReader) readItems(s *shape, schema object, depth int) {
	tuple, _ := schema.values["prefixItems"].([]any)
	var options []shape
	switch items := schema.values["items"].(type) {
	case []any:
		tuple = items
	case object:
		options = append(options, r.read(items, depth))
	}
	var order []string
	for _, member := range tuple {
		item := r.read(member, depth)
		options = append(options, item)
		order = append(order, cmp.Or(strings.Join(item.types, " or "), "any"))
	}
	if len(tuple) > 0 {
		s.notes = append(s.notes, "Items in order: "+strings.Join(order, ", ")+".")
	}
	if len(options) > 0 {
		s.items = new(either(options))
	}
}

// follow inlines a reference. Within itself, it keeps only its type.
func (r *shapeReader) follow(ref string, depth int) shape {
	target := r.resolve(ref)
	schema, _ := target.(object)
	// Unions of references can multiply without ever going down a level.
	if len(r.open) > r.maxOpen {
		return shape{types: readValueRules(schema).types}
	}
	if slices.Contains(r.open, ref) {
		return shape{types: readValueRules(schema).types, notes: []string{"Nested: the same form as what holds it."}}
	}
	r.open = append(r.open, ref)
	s := r.read(target, depth)
	r.open = r.open[:len(r.open)-1]
	return s
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve returns what a JSON pointer into this schema names, or nil.
func (r *shapeReader) resolve(ref string) any {
	ref, _ = url.PathUnescape(ref)
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return nil
	}
	value := r.root
	for _, step := range steps[1:] {
		o, _ := value.(object)
		list, _ := value.([]any)
		value = o.values[pointerEscapes.Replace(step)]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			value = list[i]
		}
	}
	return value
}

// stringsOf returns a string, or those of a list, each once.
func stringsOf(value any) []string {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	var texts []string
	for _, member := range list {
		if text, ok := member.(string); ok {
			texts = append(texts, text)
		}
	}
	return union(texts, nil)
}

// union returns a new list with each string of a and b once.
func union(a, b []string) []string {
	var all ordered[bool]
	for _, text := range slices.Concat(a, b) {
		all.set(text, true)
	}
	return all.keys
}
