package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/types"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/cli"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server"
	"github.com/weft/weft/store/sqlite"
)

// TestNothingPromisedIsGone compares today's surface with the listing of what the
// manual promises. A Go name that the manual does not show may come and go.
func TestNothingPromisedIsGone(t *testing.T) {
	const listing = "testdata/api.txt"
	names := goNames(t)
	others := slices.Concat(commands(t, nil), configKeys(), routes(t))
	promised := strings.FieldsFunc(string(expect.Must(os.ReadFile(listing))), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if !slices.Contains(names, line) && !slices.Contains(others, line) {
			t.Errorf("this breaks a promise: %s", line)
		}
	}
	shown := slices.Concat(shownInManual(names), others)
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, shown))))
		if err := os.WriteFile(listing, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range shown {
		if !slices.Contains(promised, line) {
			t.Errorf("the manual promises this; to list it, run go test ./test/release -run Promised -update: %s", line)
		}
	}
}

var (
	// goName matches a line of goNames, and captures its package, its kind and
	// the name, without that of the type that it belongs to.
	goName = regexp.MustCompile(`^go (\S+): (\w+) (?:\w+\.)?(\w+)`)
	// mention matches a name in code, with the package or the value before it.
	mention = regexp.MustCompile(`\b([a-z]\w*\.)?([A-Z]\w*)`)
)

// shownInManual returns the lines of goNames that the manual's code names: a field
// or a method anywhere, and any other name after its package or on its own.
func shownInManual(names []string) (shown []string) {
	spelled, words := map[string]bool{}, map[string]bool{}
	for _, page := range manual() {
		text := strings.Join(code.FindAllString(string(expect.Must(os.ReadFile(page))), -1), " ")
		for _, m := range mention.FindAllStringSubmatch(text, -1) {
			spelled[m[0]] = true
			words[m[2]] = true
		}
	}
	for _, line := range names {
		m := goName.FindStringSubmatch(line)
		pkg, kind, name := filepath.Base(m[1]), m[2], m[3]
		member := kind == "field" || kind == "method"
		if member && words[name] || spelled[name] || spelled[pkg+"."+name] {
			shown = append(shown, line)
		}
	}
	return shown
}

func goNames(t *testing.T) (lines []string) {
	all, _, imports := packages(t)
	for path, p := range all {
		if !p.public() {
			continue
		}
		scope := expect.Must(imports.Import(path)).Scope()
		for _, name := range scope.Names() {
			if object := scope.Lookup(name); object.Exported() {
				for _, line := range describe(object) {
					lines = append(lines, "go "+short(path)+": "+line)
				}
			}
		}
	}
	return lines
}

func describe(object types.Object) []string {
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s", name, spell(object.Type()))}
	case *types.Var:
		return []string{fmt.Sprintf("var %s %s", name, spell(object.Type()))}
	case *types.Func:
		return []string{"func " + name + strings.TrimPrefix(spell(object.Type()), "func")}
	}
	typ := object.Type()
	fields, isStruct := typ.Underlying().(*types.Struct)
	if !isStruct { // an interface is one line, since a new method breaks its implementations
		return append(methods(name, typ), fmt.Sprintf("type %s %s", spell(typ), spell(typ.Underlying())))
	}
	return slices.Concat([]string{"type " + spell(typ) + " struct"}, methods(name, typ), fieldsOf(name, fields))
}

func fieldsOf(owner string, fields *types.Struct) (lines []string) {
	for f := range fields.Fields() {
		if inner, ok := f.Type().Underlying().(*types.Struct); ok && f.Embedded() && !f.Exported() {
			lines = append(lines, fieldsOf(owner, inner)...)
		} else if f.Exported() {
			lines = append(lines, fmt.Sprintf("field %s.%s %s", owner, f.Name(), spell(f.Type())))
		}
	}
	return lines
}

func methods(owner string, typ types.Type) (lines []string) {
	for m := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		// A method that hands out an internal type is for Weft's own packages.
		if signature := m.Type(); m.Obj().Exported() && !strings.Contains(signature.String(), "/internal/") {
			lines = append(lines, "method "+owner+"."+m.Obj().Name()+strings.TrimPrefix(spell(signature), "func"))
		}
	}
	return lines
}

// parameterName matches the name of a parameter or a result, which is no promise.
var parameterName = regexp.MustCompile(`(\(|, )[a-z_]\w* `)

func spell(typ types.Type) string {
	return parameterName.ReplaceAllString(types.TypeString(typ, (*types.Package).Name), "$1")
}

var (
	subcommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) {1,}[A-Z]`)
	flagName   = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z-]+)`)
)

// commands lists a command with its flags, and those below it, from their help.
func commands(t *testing.T, path []string) []string {
	var help bytes.Buffer
	cli.Run(t.Context(), append(slices.Clip(path), "--help"), cli.Config{Stdout: &help, Stderr: &help, Getenv: func(string) string { return "" }})
	name := strings.Join(append([]string{"command weft"}, path...), " ")
	lines := []string{name}
	_, listed, _ := strings.Cut(help.String(), "\nUsage:")
	own, _, _ := strings.Cut(listed, "Global Flags:")
	for _, m := range flagName.FindAllStringSubmatch(own, -1) {
		if m[2] != "--help" {
			lines = append(lines, strings.TrimSpace(name+" "+m[2]+" "+m[1]))
		}
	}
	_, below, _ := strings.Cut(own, "Available Commands:")
	for _, m := range subcommand.FindAllStringSubmatch(below, -1) {
		lines = append(lines, commands(t, append(slices.Clip(path), m[1]))...)
	}
	return lines
}

func configKeys() []string {
	var schema map[string]any
	if err := json.Unmarshal(expect.Must(os.ReadFile(filepath.Join(root, "docs", "weft.schema.json"))), &schema); err != nil {
		panic(err)
	}
	return keysOf(schema, schema, "config ")
}

// keysOf lists the keys that a part of a JSON Schema describes.
func keysOf(whole map[string]any, part any, prefix string) (lines []string) {
	s, _ := part.(map[string]any)
	if ref, ok := s["$ref"].(string); ok {
		part = whole
		for _, step := range strings.Split(ref, "/")[1:] {
			part = part.(map[string]any)[step]
		}
		return keysOf(whole, part, prefix)
	}
	properties, _ := s["properties"].(map[string]any)
	for name, inner := range properties {
		lines = slices.Concat(lines, []string{prefix + name}, keysOf(whole, inner, prefix+name+"."))
	}
	for _, key := range []string{"additionalProperties", "items"} {
		if s[key] != nil {
			lines = append(lines, keysOf(whole, s[key], prefix+"*.")...)
		}
	}
	for _, key := range []string{"anyOf", "oneOf", "allOf"} {
		choices, _ := s[key].([]any)
		for _, choice := range choices {
			lines = append(lines, keysOf(whole, choice, prefix)...)
		}
	}
	return lines
}

func routes(t *testing.T) (lines []string) {
	db := expect.Must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "weft.db"), nil))
	defer db.Close()
	app := expect.Must(agent.New(agent.Config{Model: llmtest.Script()}))
	api := expect.Must(server.New(t.Context(), server.Config{Store: db, Graphs: map[string]server.Graph{"g": {App: app}}}))
	defer func() { _ = api.Close(t.Context()) }()
	w := httptest.NewRecorder()
	api.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/openapi.json", nil))
	var doc struct{ Paths map[string]map[string]any }
	if err := json.Unmarshal(w.Body.Bytes(), &doc); err != nil {
		t.Fatal(err)
	}
	for path, methods := range doc.Paths {
		for method := range methods {
			if !strings.HasPrefix(path, "/ui/") { // those are the web UI's own, and change with it
				lines = append(lines, "route "+path+" "+strings.ToUpper(method))
			}
		}
	}
	return lines
}
