package schema_test

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/weft/weft/internal/schema"
)

func TestADerivedSchemaChecksJSON(t *testing.T) {
	raw, err := schema.For(reflect.TypeFor[struct {
		City  string          `json:"city" jsonschema:"城市"`
		Days  int             `json:"days,omitempty"`
		Raw   json.RawMessage `json:"raw,omitzero"`
		Exact json.Number     `json:"exact,omitempty"`
		Bytes []byte          `json:"bytes,omitempty"`
	}]())
	if err != nil || !strings.Contains(string(raw), `"description":"城市"`) {
		t.Fatalf("got %s, %v", raw, err)
	}
	checker, err := schema.Compile(raw)
	if err != nil {
		t.Fatal(err)
	}
	if err := checker.Check([]byte(`{"city": "北京", "raw": [{}], "exact": 1.5, "bytes": "AA=="}`)); err != nil {
		t.Error(err)
	}
	for data, word := range map[string]string{
		`{}`: "city", `{"city": "x", "days": 1.5}`: "days", `{"city": "x", "town": 1}`: "town", `{"city": "x`: "not valid JSON",
	} {
		if err := checker.Check([]byte(data)); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: got %v, want an error about %s", data, err, word)
		}
	}
}

func TestAnEmptyStructHasProperties(t *testing.T) {
	if raw, err := schema.For(reflect.TypeFor[struct{}]()); err != nil || !strings.Contains(string(raw), `"properties":{}`) {
		t.Fatalf("got %s, %v", raw, err)
	}
}

func TestTypesWithoutASchemaAreRefused(t *testing.T) {
	type tree struct{ Children []tree }
	for _, typ := range []reflect.Type{reflect.TypeFor[tree](), reflect.TypeFor[chan int]()} {
		if raw, err := schema.For(typ); err == nil {
			t.Errorf("%v has the schema %s", typ, raw)
		}
	}
}

func TestBrokenSchemasAreRefused(t *testing.T) {
	for _, raw := range []string{`{`, `{"pattern": "("}`, `{"$ref": "#/$defs/missing"}`, `{"$ref": "other.json"}`} {
		if _, err := schema.Compile(json.RawMessage(raw)); err == nil {
			t.Errorf("%s compiled", raw)
		}
	}
}

const tasks = `{"type":"object","required":["tasks"],"properties":{"tasks":{"type":"array","items":{
	"type":"object","required":["id"],"properties":{
		"id":{"type":"string"},"after":{"type":"array","items":{"type":"string"}},"hours":{"type":"integer"},"urgent":{"type":"boolean"}}}}}}`

// nearMisses maps a reply to what it is mended to, or to "" if it is left alone.
var nearMisses = map[string]string{
	`[{"id":"a"},{"id":2}]`:                   `{"tasks":[{"id":"a"},{"id":"2"}]}`,
	`[{"tasks":[]}]`:                          `{"tasks":[]}`,
	`{"tasks":{"id":"a","after":1}}`:          `{"tasks":[{"after":["1"],"id":"a"}]}`,
	`[{"id":"a","after":"b","urgent":null}]`:  `{"tasks":[{"after":["b"],"id":"a"}]}`,
	`[{"id":"a","after":"","urgent":"true"}]`: `{"tasks":[{"after":[],"id":"a","urgent":true}]}`,
	`[{"id":"a","hours":"9007199254740993"}]`: `{"tasks":[{"hours":9007199254740993,"id":"a"}]}`,
	`{"tasks": [ {"id": "it fits"} ]}`:        "",
	`[{"id":"a","after":"b, c"}]`:             "",
	`[{"id":"a","hours":"two"}]`:              "",
	`[{"id":null}]`:                           "",
}

func compiled(t testing.TB, raw string) *schema.Checker {
	checker, err := schema.Compile(json.RawMessage(raw))
	if err != nil {
		t.Fatal(err)
	}
	return checker
}

func TestOnlyANearMissWithOneReadingIsMended(t *testing.T) {
	checker := compiled(t, tasks)
	for data, want := range nearMisses {
		if got := string(checker.Mend([]byte(data))); got != cmp.Or(want, data) {
			t.Errorf("%s became %s, want %s", data, got, cmp.Or(want, "no change"))
		}
	}
}

func FuzzMend(f *testing.F) {
	for data := range nearMisses {
		f.Add(data)
	}
	checker := compiled(f, tasks)
	f.Fuzz(func(t *testing.T, data string) {
		if got := checker.Mend([]byte(data)); string(got) != data && (checker.Check(got) != nil || checker.Check([]byte(data)) == nil) {
			t.Fatalf("%s became %s", data, got)
		}
	})
}
