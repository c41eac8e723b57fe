package release

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

// source is a package as one system has it.
type source struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	checked         map[string]*types.Package
}

func (s *source) Import(path string) (*types.Package, error) {
	if vendored := s.ImportMap[path]; vendored != "" {
		path = vendored
	}
	return s.checked[path], nil
}

// To compile the binary for another system takes minutes, nearly all for its
// dependencies. Of those, only the declarations are checked here.
func TestTheBinaryTypeChecksOnOtherSystems(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads all the source")
	}
	files, parsed := token.NewFileSet(), map[string]*ast.File{}
	for _, target := range []string{"linux/arm64", "darwin/arm64", "windows/amd64"} {
		system, processor, _ := strings.Cut(target, "/")
		cmd := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", "./cmd/weft")
		cmd.Dir, cmd.Stderr = root, os.Stderr
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
		checked := map[string]*types.Package{"unsafe": types.Unsafe}
		for dec := json.NewDecoder(bytes.NewReader(expect.Must(cmd.Output()))); dec.More(); {
			s := &source{checked: checked}
			expect.Must(0, dec.Decode(s))
			if checked[s.ImportPath] != nil {
				continue
			}
			var syntax []*ast.File
			for _, name := range s.GoFiles {
				path := filepath.Join(s.Dir, name)
				if parsed[path] == nil {
					parsed[path] = expect.Must(parser.ParseFile(files, path, nil, parser.SkipObjectResolution))
				}
				syntax = append(syntax, parsed[path])
			}
			config := types.Config{Importer: s, IgnoreFuncBodies: short(s.ImportPath) == "", Sizes: types.SizesFor("gc", processor)}
			p, err := config.Check(s.ImportPath, files, syntax, nil)
			if err != nil {
				t.Fatalf("%s: %v", target, err)
			}
			checked[s.ImportPath] = p
		}
		if checked[module+"/cli"] == nil {
			t.Fatalf("%s: the commands were not checked", target)
		}
	}
}
