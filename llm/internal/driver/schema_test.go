package driver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/llm"
)

const anyScalar = `{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"object"}`

// property returns the schema of a tool with the one optional argument p.
func property(schema string) string { return `{"type":"object","properties":{"p":` + schema + `}}` }

var schemaCases = []struct{ name, model, schema, want string }{
	{"none", "", ``, `{"type":"object","properties":{}}`},
	{"not JSON", "", `{"type":`, `{"type":"object","properties":{}}`},
	{"true", "", `true`, `{"type":"object","properties":{}}`},
	{
		"a plain one stays, in its order", "",
		`{"type":"object","properties":{"z":{"type":"string","description":"<北京>","enum":["a"]},` +
			`"a":{"type":"integer","minimum":1,"default":2}},"required":["z"],"additionalProperties":false}`,
		"",
	},
	{
		"either-or at the root", "",
		`{"type":"object","properties":{"url":{"type":"string"},"path":{"type":"string"}},` +
			`"anyOf":[{"required":["url"]},{"required":["path"]}]}`,
		`{"type":"object","description":"Give one of these sets of properties: {url} or {path}.",` +
			`"properties":{"url":{"type":"string"},"path":{"type":"string"}}}`,
	},
	{
		"tagged variants at the root", "claude",
		`{"oneOf":[{"properties":{"op":{"const":"get"},"id":{"type":"integer"}},"required":["op","id"]},` +
			`{"properties":{"op":{"const":"list"}},"required":["op"]}]}`,
		`{"type":"object","description":"Give one of these sets of properties: {op=\"get\", id} or {op=\"list\"}.",` +
			`"properties":{"op":{"type":"string","enum":["get","list"]},"id":{"type":"integer"}},"required":["op"]}`,
	},
	{
		"allOf and a reference at the root", "",
		`{"allOf":[{"$ref":"#/definitions/a~1b"},{"properties":{"b":{"type":"string"}}}],` +
			`"definitions":{"a/b":{"properties":{"a":{"type":"number"}},"required":["a"]}}}`,
		`{"type":"object","properties":{"a":{"type":"number"},"b":{"type":"string"}},"required":["a"]}`,
	},
	{
		"a reference to a sibling", "",
		`{"properties":{"a":{"type":"string","description":"A."},"b":{"$ref":"#/properties/a","description":"B."}}}`,
		`{"type":"object","properties":{"a":{"type":"string","description":"A."},"b":{"type":"string","description":"B."}}}`,
	},
	{
		"recursion", "", property(`{"$ref":"#"}`),
		property(`{"type":"object","description":"Nested: the same form as what holds it."}`),
	},
	{"no items", "", property(`{"type":"array"}`), property(`{"type":"array","items":{"anyOf":[` + anyScalar + `]}}`)},
	{"no items for GPT", "gpt-6-luna", property(`{"type":"array"}`), property(`{"type":"array","items":{}}`)},
	{
		"any value", "", property(`true`),
		property(`{"anyOf":[` + anyScalar + `,{"type":"array","items":{"anyOf":[` + anyScalar + `]}}]}`),
	},
	{"a remote reference", "claude", property(`{"$ref":"https://h.invalid/s"}`), property(`{}`)},
	{"no value", "", property(`false`), `{"type":"object","properties":{}}`},
	{
		"a tuple", "", property(`{"type":"array","items":[{"type":"number"},{"type":"string"}]}`),
		property(`{"type":"array","description":"Items in order: number, string.",` +
			`"items":{"anyOf":[{"type":"number"},{"type":"string"}]}}`),
	},
	{
		"a type beside anyOf", "", property(`{"type":"string","description":"D.","anyOf":[{"maxLength":1},{"minLength":5}]}`),
		property(`{"anyOf":[{"type":"string","maxLength":1},{"type":"string","minLength":5}],"description":"D."}`),
	},
	{
		"Pydantic's optional", "",
		property(`{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"title":"P","description":"D."}`),
		property(`{"type":"string","description":"D."}`),
	},
	{
		"null with a meaning", "", property(`{"type":["string","null"],"description":"Null clears it."}`),
		property(`{"anyOf":[{"type":"string"},{"type":"null"}],"description":"Null clears it."}`),
	},
	{
		"rules in words", "", property(`{"type":"string","pattern":"^(?!x)","format":"uri"}`),
		property(`{"type":"string","description":"(pattern: \"^(?!x)\") (format: \"uri\")"}`),
	},
	{
		"numbers that Kimi refuses", "", property(`{"type":"integer","minimum":1.5,"enum":[9007199254740993]}`),
		property(`{"type":"integer","description":"(enum: [9007199254740993]) (minimum: 1.5)"}`),
	},
	{
		"no name", "", `{"properties":{"":{"type":"null"}}}`,
		`{"type":"object","description":"(optional property \"\": {\"type\":\"null\"})","properties":{}}`,
	},
	{
		"a name that Kimi reserves", "", `{"properties":{"required":{"type":"boolean"}},"additionalProperties":false}`,
		`{"type":"object","description":"(optional property \"required\": {\"type\":\"boolean\"})","properties":{}}`,
	},
	{
		"a name that Claude refuses", "claude", `{"properties":{"ids[]":{"type":"string"}},"required":["ids[]"]}`,
		`{"type":"object","description":"(required property \"ids[]\": {\"type\":\"string\"})","properties":{}}`,
	},
	{
		"Gemini", "google/gemini-3.8-flash",
		`{"$schema":"x","properties":{"p":{"enum":[1,"a"],"description":"D."}},"additionalProperties":false}`,
		property(`{"anyOf":[{"type":"integer","description":"D. (enum: [1])"},{"type":"string","enum":["a"]}]}`),
	},
	{
		"Grok", "grok-4.3", property(`{"type":"string","minLength":1}`),
		property(`{"type":"string","description":"(minLength: 1)"}`),
	},
}

func TestSchemaForms(t *testing.T) {
	for _, c := range schemaCases {
		want := c.want
		if want == "" {
			want = c.schema
		}
		got := SchemaFormOf(c.model).Parameters(llm.ToolSpec{Schema: json.RawMessage(c.schema)})
		if string(got) != want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, got, want)
		}
	}
}

func TestALargeSchemaKeepsItsArguments(t *testing.T) {
	var fanning, doubling []string
	for i := range 40 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		fanning = append(fanning, fmt.Sprintf(`"d%d":{"properties":{"a":%s,"b":%[2]s,"c":%[2]s,"d":%[2]s}}`, i, next))
		doubling = append(doubling, fmt.Sprintf(`"d%d":{"anyOf":[%s,%[2]s]}`, i, next))
	}
	for name, definitions := range map[string]string{
		"fanning":  strings.Join(fanning, ","),
		"doubling": strings.Join(doubling, ","),
		"wordy":    `"d0":{"type":"string","description":"` + strings.Repeat("长", 100_000) + `"}`,
		"deep":     `"d0":` + strings.Repeat(`{"items":`, 300) + `{}` + strings.Repeat(`}`, 300),
	} {
		schema := `{"properties":{"first":{"$ref":"#/$defs/d0"},"last":{"type":"integer"}},"$defs":{` + definitions + `}}`
		got := Parameters(llm.ToolSpec{Schema: json.RawMessage(schema)})
		checkCautious(t, got)
		if !strings.HasSuffix(string(got), `"last":{"type":"integer"}}}`) {
			t.Errorf("%s: got %.200s", name, got)
		}
	}
}

func FuzzParameters(f *testing.F) {
	for _, c := range schemaCases {
		f.Add(c.schema)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		tool := llm.ToolSpec{Schema: json.RawMessage(schema)}
		checkCautious(t, Parameters(tool))
		checkCautious(t, SchemaFormOf("gemini").Parameters(tool))
		if got := SchemaFormOf("claude").Parameters(tool); !json.Valid(got) {
			t.Errorf("got %s", got)
		}
	})
}

// checkCautious holds a schema to the rules that providers are known to enforce.
func checkCautious(t *testing.T, schema json.RawMessage) {
	t.Helper()
	root, _ := parseOrdered(schema).(object)
	if root.values["type"] != "object" || root.values["properties"] == nil || len(schema) > maxSchemaBytes {
		t.Fatalf("the root of %.300s is refused", schema)
	}
	var check func(value any)
	check = func(value any) {
		node, _ := value.(object)
		typeName, _ := node.values["type"].(string)
		options, _ := node.values["anyOf"].([]any)
		if slices.Contains(jsonTypes, typeName) == (len(options) > 0) {
			t.Fatalf("%s needs either a type or anyOf, in %.300s", jsonText(value), schema)
		}
		for _, key := range node.keys {
			known := "type description enum default anyOf properties required additionalProperties items " +
				"minimum maximum minLength maxLength minItems maxItems"
			if !slices.Contains(strings.Fields(known), key) {
				t.Fatalf("%s is refused, in %.300s", key, schema)
			}
		}
		properties, _ := node.values["properties"].(object)
		for _, name := range stringsOf(node.values["required"]) {
			check(properties.values[name])
		}
		for _, child := range properties.values {
			check(child)
		}
		for _, option := range options {
			check(option)
		}
		if typeName == "array" {
			check(node.values["items"])
		}
	}
	check(root)
}
