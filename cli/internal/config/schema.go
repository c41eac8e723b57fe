package config

import (
	_ "embed" // for the template
	"encoding/json"
	"reflect"

	"github.com/weft/weft/cli/internal/config/internal/strictyaml"
)

// Template is the commented weft.yaml that `weft init` writes. As it stands it
// changes nothing.
//
//go:embed template.yaml
var Template string

// Schema returns the JSON Schema of weft.yaml.
func Schema() []byte {
	schema := strictyaml.Schema(reflect.TypeFor[document]())
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", FileName
	data, _ := json.MarshalIndent(schema, "", "  ") // maps, lists and strings always encode
	return append(data, '\n')
}
