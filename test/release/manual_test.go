package release

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/weft/weft/internal/expect"
)

// manual returns the pages that are written for users.
func manual() []string {
	return slices.Concat(expect.Must(filepath.Glob(root+"/README*.md")), expect.Must(filepath.Glob(root+"/docs/*.md")))
}

func pages() []string { return append(manual(), root+"/CONTRIBUTING.md", root+"/CHANGELOG.md") }

var goSnippet = regexp.MustCompile("(?ms)^```go\r?\n(.*?)^```")

// namedFile matches a snippet that is one file of the program in a folder.
var namedFile = regexp.MustCompile(`^// (\w+)/\w+\.go`)

func TestTheManualsGoCompiles(t *testing.T) {
	checkSnippets(t, pages(), "testdata/context.go.txt")
}

// The folder has the Go of the first release's manual, and is never rewritten.
func TestTheReleasedManualsGoStillCompiles(t *testing.T) {
	checkSnippets(t, expect.Must(filepath.Glob("testdata/manual-1/*.md")), "testdata/manual-1/context.go.txt")
}

// checkSnippets type-checks the Go of each page. A snippet that is not a whole
// program gets the names that it uses from contextFile.
func checkSnippets(t *testing.T, pages []string, contextFile string) {
	_, files, imports := packages(t)
	sections := strings.Split(string(expect.Must(os.ReadFile(contextFile))), "\n// Only in ")
	checked := 0
	for _, page := range pages {
		context := sections[0]
		for _, section := range sections[1:] {
			if names, code, _ := strings.Cut(section, "\n"); slices.Contains(strings.Fields(names), filepath.Base(page)) {
				context += "\n" + code
			}
		}
		programs := map[string][]*ast.File{}
		for _, m := range goSnippet.FindAllStringSubmatch(string(expect.Must(os.ReadFile(page))), -1) {
			checked++
			if name := namedFile.FindStringSubmatch(m[1]); name != nil {
				programs[name[1]] = append(programs[name[1]], expect.Must(parser.ParseFile(files, name[0], m[1], 0)))
				continue
			}
			file, whole, err := parseSnippet(files, context, m[1])
			if err != nil {
				t.Errorf("%s: %v, in:\n%s", page, err, m[1])
				continue
			}
			config := types.Config{Importer: imports, Error: func(err error) {
				// A fragment shows how to get values, and need not use them.
				if text := err.Error(); whole || !strings.Contains(text, "not used") {
					t.Errorf("%s: %s, in:\n%s", page, text, m[1])
				}
			}}
			_, _ = config.Check("snippet", files, []*ast.File{file}, nil) // each error has been reported
		}
		for folder, program := range programs {
			if _, err := (&types.Config{Importer: imports}).Check(folder, files, program, nil); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
	if checked < 50 {
		t.Fatalf("only %d snippets were found", checked)
	}
}

func parseSnippet(files *token.FileSet, context, code string) (file *ast.File, whole bool, err error) {
	file, err = parser.ParseFile(files, "", code, 0)
	if err == nil {
		return file, true, nil
	}
	file, err = parser.ParseFile(files, "", context+"\n"+code, 0)
	if err != nil {
		file, err = parser.ParseFile(files, "", context+"\nfunc _() error {\n"+code+"\nreturn nil\n}", 0)
	}
	if err != nil {
		return nil, false, err
	}
	// Of two declarations of a name, the later stands.
	declared := map[string]bool{}
	for i, decl := range slices.Backward(file.Decls) {
		names := namesOf(decl)
		if slices.ContainsFunc(names, func(name string) bool { return declared[name] }) {
			file.Decls = slices.Delete(file.Decls, i, i+1)
		}
		for _, name := range names {
			declared[name] = name != "_"
		}
	}
	return file, false, nil
}

func namesOf(decl ast.Decl) (names []string) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv == nil {
			names = append(names, decl.Name.Name)
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name.Name)
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					names = append(names, name.Name)
				}
			}
		}
	}
	return names
}

var (
	code    = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	link    = regexp.MustCompile(`\]\(([^):\s]*)\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages() {
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(string(expect.Must(os.ReadFile(page))), "x"), -1) {
			path, anchor, _ := strings.Cut(m[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, m[1])
			} else if anchor != "" && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, m[1])
			}
		}
	}
}

func anchors(page string) (list []string) {
	for _, m := range heading.FindAllStringSubmatch(string(expect.Must(os.ReadFile(page))), -1) {
		list = append(list, strings.Map(func(r rune) rune {
			switch {
			case r == ' ':
				return '-'
			case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
				return unicode.ToLower(r)
			}
			return -1
		}, m[1]))
	}
	return list
}
