package release

import (
	"bytes"
	"encoding/json"
	"flag"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/internal/expect"
)

const (
	module = "github.com/weft/weft"
	root   = "../.."
)

var update = flag.Bool("update", false, "add what the manual newly promises to testdata/api.txt")

type pkg struct {
	ImportPath, Name, Export string
	Imports, Deps            []string
}

// short returns the path inside the module, "weft" for its root, or "" for
// another module's package.
func short(path string) string {
	if path == module {
		return "weft"
	}
	if rest, ok := strings.CutPrefix(path, module+"/"); ok {
		return rest
	}
	return ""
}

func (p pkg) public() bool {
	path := short(p.ImportPath)
	return path != "" && p.Name != "main" && !strings.HasPrefix(path, "test/") && !strings.Contains(p.ImportPath, "/internal")
}

var listed = sync.OnceValues(func() (map[string]pkg, error) {
	cmd := exec.Command("go", "list", "-export", "-deps", "-json=ImportPath,Name,Export,Imports,Deps", "./...")
	cmd.Dir, cmd.Stderr = root, os.Stderr
	out, err := cmd.Output()
	all := map[string]pkg{}
	for dec := json.NewDecoder(bytes.NewReader(out)); err == nil && dec.More(); {
		var p pkg
		err = dec.Decode(&p)
		all[p.ImportPath] = p
	}
	return all, err
})

// packages returns the module's packages and all that they import, compiled.
func packages(t *testing.T) (map[string]pkg, *token.FileSet, types.Importer) {
	if testing.Short() {
		t.Skip("it compiles the whole module")
	}
	all, files := expect.Must(listed()), token.NewFileSet()
	return all, files, importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(all[path].Export) })
}
