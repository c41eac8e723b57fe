package driver

import (
	"encoding/json"
	"regexp"

	"github.com/weft/weft/llm"
)

var notInName = regexp.MustCompile(`[^\w-]`)

// FormatName returns a format's name in the letters that providers take. A Go
// type's name can have others.
func FormatName(f *llm.Format) string {
	if f.Name == "" {
		return "answer"
	}
	name := notInName.ReplaceAllString(f.Name, "_")
	return name[:min(len(name), 64)]
}

// Strict reports whether OpenAI's strict mode takes a schema: every object is
// closed and requires all its properties, and every value has a type.
func Strict(schema json.RawMessage) bool {
	var root map[string]any
	return json.Unmarshal(schema, &root) == nil && root["type"] == "object" && strict(root)
}

func strict(value any) bool {
	node, _ := value.(map[string]any)
	if node["type"] == nil && node["anyOf"] == nil && node["$ref"] == nil {
		return false
	}
	var children []any
	for key, member := range node {
		switch key {
		case "properties", "$defs":
			named, _ := member.(map[string]any)
			for _, child := range named {
				children = append(children, child)
			}
		case "anyOf":
			options, _ := member.([]any)
			children = append(children, options...)
		case "items":
			children = append(children, member)
		case "type", "required", "additionalProperties", "description", "title", "enum", "const", "$ref",
			"minimum", "maximum", "minItems", "maxItems", "pattern":
		default:
			return false
		}
	}
	if hasType(node, "object") {
		properties, _ := node["properties"].(map[string]any)
		required, _ := node["required"].([]any)
		if node["additionalProperties"] != false || len(required) != len(properties) {
			return false
		}
	}
	for _, child := range children {
		if !strict(child) {
			return false
		}
	}
	return true
}

func hasType(node map[string]any, name string) bool {
	types, _ := node["type"].([]any)
	for _, t := range types {
		if t == name {
			return true
		}
	}
	return node["type"] == name
}
