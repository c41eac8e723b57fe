package driver

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

// SchemaForm is the part of JSON Schema that a provider takes for a tool's
// arguments. The zero value is the cautious form.
//
// In every form the root is a plain object, references are inlined, anyOf is
// the only combination, arrays have items, and no schema is a boolean. A rule
// that the form cannot hold is said in the description. Package tool checks a
// call against the original schema, so no rule is lost.
type SchemaForm struct {
	// wide keeps values without a type, null, and the rarer value keywords.
	wide bool
	// openAPI has no additionalProperties, only strings in an enum, and nothing
	// beside anyOf.
	openAPI bool
	// noLengths has no bounds on the length of a string or a list.
	noLengths bool
	// plainNames has only ASCII names for the root's properties.
	plainNames bool
}

var gptName = regexp.MustCompile(`^(ft:)?(gpt-\d|o\d)`)

// SchemaFormOf returns the form for a model. It goes by the name, since a
// gateway hands schemas on to the model's maker.
func SchemaFormOf(model string) SchemaForm {
	model = strings.ToLower(model)
	switch {
	case strings.Contains(model, "claude"):
		return SchemaForm{wide: true, plainNames: true}
	case strings.Contains(model, "gemini"):
		return SchemaForm{openAPI: true}
	case strings.Contains(model, "grok"):
		return SchemaForm{noLengths: true}
	case gptName.MatchString(model):
		return SchemaForm{wide: true}
	}
	return SchemaForm{}
}

// Parameters returns a tool's schema in the cautious form.
func Parameters(tool llm.ToolSpec) json.RawMessage { return SchemaForm{}.Parameters(tool) }

// Bounds on what is sent. They are within Kimi's, the lowest that are published.
const (
	maxSchemaBytes = 100_000
	maxSchemaNodes = 3000
	maxSchemaDepth = 10
	maxOptions     = 500
	// briefText is the length of a description once a schema is too large.
	briefText = 200
)

// Parameters returns a tool's schema in this form, with its properties in their
// order. Of one that is too large, the deepest levels keep only their type.
// What cannot be read at all becomes an object of any properties.
func (f SchemaForm) Parameters(tool llm.ToolSpec) json.RawMessage {
	root := parseOrdered(tool.Schema)
	for depth := maxSchemaDepth; depth > 0; depth-- {
		reader := shapeReader{root: root}
		s := reader.readRoot(depth)
		if reader.nodes > maxSchemaNodes {
			continue
		}
		for _, brief := range []bool{false, true} {
			writer := shapeWriter{SchemaForm: f, brief: brief}
			data, err := jsonx.Marshal(writer.root(s))
			if err == nil && writer.nodes <= maxSchemaNodes && len(data) <= maxSchemaBytes {
				return data
			}
		}
	}
	return json.RawMessage(`{"type":"object","properties":{}}`)
}
