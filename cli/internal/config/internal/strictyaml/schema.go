package strictyaml

import "reflect"

type object = map[string]any

// Schema returns the JSON Schema of the files that [Decode] takes for the struct t.
func Schema(t reflect.Type) map[string]any {
	schema := schemaOf(t, field{})
	schema["patternProperties"] = object{"^x-": object{}}
	return schema
}

func schemaOf(t reflect.Type, f field) object {
	// Where a value is not free text, a reference can still stand for it.
	const ref = `\$\{`
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return schemaOf(t.Elem(), f)
	case kind == reflect.Struct:
		return structSchema(t)
	case kind == reflect.Map:
		return object{"type": []string{"object", "null"}, "additionalProperties": schemaOf(t.Elem(), f)}
	case kind == reflect.Slice && f.all:
		return object{"anyOf": []object{schemaOf(t, field{}), {"const": true}}}
	case kind == reflect.Slice:
		return object{"type": []string{"array", "null"}, "items": schemaOf(t.Elem(), f)}
	case kind == reflect.Interface:
		return object{}
	case f.enum != nil:
		return object{"anyOf": []object{{"enum": f.enum}, {"type": "string", "pattern": ref}}}
	case kind == reflect.String:
		return object{"type": []string{"string", "number", "boolean"}}
	case kind == reflect.Bool:
		return object{"type": []string{"boolean", "string"}, "pattern": ref}
	case isDuration(t):
		return object{"type": "string", "pattern": `^(([0-9.]+(ns|us|ms|s|m|h))+|[0-9.]+d)$|` + ref}
	}
	schema := object{"type": []string{"integer", "string"}, "pattern": ref}
	if t.Kind() == reflect.Float64 {
		schema["type"] = []string{"number", "string"}
	}
	if f.bytes {
		schema["pattern"] = `^[0-9.]+ ?([KMG]i?)?B$|` + ref
	}
	if f.zero {
		schema["minimum"] = 0
	} else {
		schema["exclusiveMinimum"] = 0
	}
	return schema
}

func structSchema(t reflect.Type) object {
	properties := object{}
	schema := object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	var required []string
	var short object
	for _, f := range fieldsOf(t) {
		property := schemaOf(f.typ, f)
		properties[f.key] = property
		if f.doc != "" {
			property["description"] = f.doc
		}
		if f.required {
			required = append(required, f.key)
			schema["required"] = required
		}
		if f.short {
			short = schemaOf(f.typ, f)
		}
	}
	if short != nil {
		return object{"anyOf": []object{schema, short}}
	}
	return schema
}
