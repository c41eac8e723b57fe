package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"
)

var update = flag.Bool("update", false, "rewrite docs/weft.schema.json")

func TestCommittedSchemaIsCurrent(t *testing.T) {
	const path = "../../../docs/weft.schema.json"
	if *update {
		write(t, path, string(Schema()))
	}
	if committed, err := os.ReadFile(path); err != nil || !bytes.Equal(committed, Schema()) {
		t.Fatalf("%s is out of date (%v); run go test ./cli/internal/config -run Schema -update", path, err)
	}
}

func validate(t *testing.T, text string) error {
	t.Helper()
	var schema jsonschema.Schema
	must(t, json.Unmarshal(Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	must(t, err)
	data, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	var value any
	must(t, json.Unmarshal(data, &value))
	return resolved.Validate(value)
}

func uncommented() string { return regexp.MustCompile(`(?m)^# `).ReplaceAllString(Template, "") }

func anyVariable(name string) string {
	if !strings.Contains(Template, "${"+name+"}") {
		return ""
	}
	return "value-of-" + name
}

func TestTemplateChangesNothing(t *testing.T) {
	f, empty := load(t, Template, nil), load(t, "", nil)
	if !reflect.DeepEqual(f.doc, empty.doc) {
		t.Errorf("the template sets %+v", f.doc)
	}
	if names := f.Declared(); len(names) > 0 {
		t.Errorf("a server would serve only %v", names)
	}
}

func TestTemplatesExamplesWork(t *testing.T) {
	f, err := Load(place(t, uncommented()), anyVariable, Own{})
	must(t, err)
	must(t, validate(t, uncommented()))
	if names := f.Open(Options{}).Names(); !slices.Contains(names, "desk") || f.Server().Limits.DailyCost != 5 {
		t.Errorf("agents %v, server %+v", names, f.Server())
	}
}

func TestSchemaRefusesWhatLoadDoes(t *testing.T) {
	for _, text := range []string{
		"mdoel: demo", "agents: {a: {kind: boss}}", "agents: {a: {max_repeats: 0}}", "agents: {a: {tools: calculator}}",
		"models: {a: {temperature: 1}}", "tools: {run_python: {timeout: 30}}", "server: {auth: {jwt: x}}",
		"server: {limits: {daily_cost: 0}}", // which reads as "spend nothing", and would mean no limit
	} {
		if _, err := Load(place(t, text), anyVariable, Own{}); err == nil || validate(t, text) == nil {
			t.Errorf("%s: Load says %v, the schema %v", text, err, validate(t, text))
		}
	}
}

func TestManualIsTrue(t *testing.T) {
	page, err := os.ReadFile("../../../docs/config.md")
	must(t, err)
	guide, err := os.ReadFile("../../../docs/support-desk.md")
	must(t, err)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page)+string(guide), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		_, err := Load(place(t, example[1]), func(string) string { return "a-value" }, Own{})
		must(t, err)
		must(t, validate(t, example[1]))
	}
	source, err := os.ReadFile("spec.go")
	must(t, err)
	for _, key := range regexp.MustCompile(`yaml:"(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		if !strings.Contains(string(page), "`"+key[1]+"`") {
			t.Errorf("docs/config.md lacks the key %s", key[1])
		}
	}
}
