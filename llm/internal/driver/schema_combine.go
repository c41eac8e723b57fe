package driver

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// both returns a shape for the values that fit a and b. Where they disagree,
// a decides. Neither is changed.
func (r *shapeReader) both(a, b shape) shape {
	if r.nodes > maxSchemaNodes {
		return shape{}
	}
	options := a.options
	if len(options) == 0 {
		options = b.options
	}
	s := shape{
		types:       commonTypes(a.types, b.types),
		description: cmp.Or(a.description, b.description),
		notes:       union(a.notes, b.notes),
		enum:        a.enum,
		required:    union(a.required, b.required),
		closed:      a.closed || b.closed,
		others:      cmp.Or(a.others, b.others),
		items:       cmp.Or(a.items, b.items),
	}
	if len(s.enum) == 0 {
		s.enum = b.enum
	}
	for _, part := range []shape{a, b} {
		for _, key := range part.keywords.keys {
			if _, known := s.keywords.values[key]; !known {
				s.keywords.set(key, part.keywords.values[key])
			}
		}
		for _, name := range part.properties.keys {
			property := part.properties.values[name]
			if first, known := s.properties.values[name]; known {
				r.nodes++
				property = r.both(first, property)
			}
			s.properties.set(name, property)
		}
	}
	switch {
	case len(options) == 0:
		return s
	case len(s.properties.keys) > 0:
		return withObjectOptions(s, options)
	}
	return r.distribute(s, options)
}

func commonTypes(a, b []string) []string {
	if len(a) == 0 {
		return b
	}
	common := slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !slices.Contains(b, name) })
	if len(common) == 0 {
		return a
	}
	return common
}

// distribute moves the rules of s into each option, since some providers refuse
// a rule beside anyOf.
func (r *shapeReader) distribute(s shape, options []shape) shape {
	out := shape{description: s.description, notes: s.notes}
	rules := s
	rules.description, rules.notes, rules.keywords = "", nil, object{}
	for _, key := range s.keywords.keys {
		if key == "default" {
			out.keywords.set(key, s.keywords.values[key])
		} else {
			rules.keywords.set(key, s.keywords.values[key])
		}
	}
	for _, option := range options {
		r.nodes++
		out.options = append(out.options, r.both(option, rules))
	}
	return out
}

// either returns a shape for the values that fit any of the options.
func either(options []shape) shape {
	if len(options) == 1 {
		return options[0]
	}
	var s shape
	for _, option := range options {
		leaves := []shape{option}
		if len(option.options) > 0 {
			leaves = option.options
			s.description = cmp.Or(s.description, option.description)
			s.notes = union(s.notes, option.notes)
		}
		for _, leaf := range leaves {
			s.options = addOption(s.options, leaf)
		}
	}
	if len(s.options) == 1 && s.description == "" && len(s.notes) == 0 {
		return s.options[0]
	}
	return s
}

// addOption joins options that differ only in their enum, as tags do.
func addOption(options []shape, next shape) []shape {
	// More options than that are not sent, so comparing them would be wasted.
	for i, known := range options[:min(len(options), maxOptions)] {
		if reflect.DeepEqual(known, next) {
			return options
		}
		joined := known
		joined.enum = next.enum
		if len(known.enum) > 0 && len(next.enum) > 0 && reflect.DeepEqual(joined, next) {
			options[i].enum = slices.Concat(known.enum, next.enum)
			return options
		}
	}
	return append(options, next)
}

// withObjectOptions makes one object of s and its alternatives. It has all their
// properties, requires what each requires, and says the rest in a note.
func withObjectOptions(s shape, options []shape) shape {
	options = slices.DeleteFunc(slices.Clone(options), func(option shape) bool {
		return len(option.types) > 0 && !slices.Contains(option.types, "object")
	})
	if len(options) == 0 {
		return s
	}
	var variants ordered[[]shape]
	var sets []string
	common := slices.Clone(options[0].required)
	for _, option := range options {
		for _, name := range option.properties.keys {
			variants.set(name, append(variants.values[name], option.properties.values[name]))
		}
		common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(option.required, name) })
		sets = append(sets, "{"+strings.Join(demands(option), ", ")+"}")
	}
	var properties ordered[shape]
	for _, name := range union(s.properties.keys, variants.keys) {
		property, own := s.properties.values[name]
		if !own {
			property = either(variants.values[name])
		}
		properties.set(name, property)
	}
	s.properties = properties
	s.required = union(s.required, common)
	sets = union(sets, nil)
	if len(sets) > 1 {
		s.notes = union(s.notes, []string{"Give one of these sets of properties: " + strings.Join(sets, " or ") + "."})
	}
	return s
}

// demands names an option's required properties, with the value of each tag.
func demands(option shape) []string {
	var names []string
	for _, name := range union(option.properties.keys, option.required) {
		if enum := option.properties.values[name].enum; len(enum) == 1 {
			names = append(names, name+"="+jsonText(enum[0]))
		} else if slices.Contains(option.required, name) {
			names = append(names, name)
		}
	}
	return names
}
