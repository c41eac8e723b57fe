package release

import (
	"slices"
	"strings"
	"testing"
)

// layers lists the public packages from the bottom up. A package may use, also
// by way of internal ones, only its own layer and those below.
var layers = [][]string{{"store", "docs"}, {"weft"}, {"llm"}, {"tool"}, {"agent", "telemetry", "wefttest"}, {"server"}, {"cli"}}

func layerOf(path string) int {
	top, _, _ := strings.Cut(short(path), "/")
	return slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, top) })
}

func TestImportsPointDown(t *testing.T) {
	all, _, _ := packages(t)
	for path, p := range all {
		if !p.public() {
			continue
		}
		if layerOf(path) < 0 {
			t.Errorf("%s is public and has no layer", path)
		}
		for _, dep := range p.Deps {
			if layerOf(dep) > layerOf(path) {
				t.Errorf("%s depends on %s, which is above it", short(path), short(dep))
			}
		}
	}
}

func TestTheEngineLinksNoDriverServerOrTelemetry(t *testing.T) {
	all, _, _ := packages(t)
	for _, path := range []string{module, module + "/store"} {
		if len(all[path].Deps) == 0 {
			t.Fatalf("%s was not listed", path)
		}
		for _, dep := range all[path].Deps {
			for _, heavy := range []string{"database/sql", "net/http", "sqlite", "pgx", "opentelemetry", "prometheus"} {
				if strings.Contains(dep, heavy) {
					t.Errorf("%s links %s", short(path), dep)
				}
			}
		}
	}
}
