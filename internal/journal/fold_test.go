package journal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

// script reads writes to the field x, one to a line: an operation and its value.
func script(lines string) []Write {
	var writes []Write
	for line := range strings.Lines(lines) {
		op, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		writes = append(writes, Write{Field: "x", Op: Op(op), Value: json.RawMessage(value)})
	}
	return writes
}

var folds = []struct{ writes, value, update string }{
	{"set 1\nset null", `null`, `null`},
	{"append [1]\nappend null\nappend [2,3]", `[1,2,3]`, `[1,2,3]`},
	{"append [1]\noverwrite [2]\nappend [3]", `[2,3]`, `{"__overwrite__":[2,3]}`},
	{"add 9007199254740993\nadd 2", `9007199254740995`, `9007199254740995`},
	{"add 0.1\nadd 0.2", `0.30000000000000004`, `0.30000000000000004`},
	{`merge {"a":1,"b":1}` + "\n" + `merge {"b":null}`, `{"a":1,"b":null}`, `{"a":1,"b":null}`},
	{`upsert [{"id":"a"},{"id":"b"}]` + "\n" + `upsert [{"id":"a","n":2}]`, `[{"id":"a","n":2},{"id":"b"}]`, `[{"id":"a"},{"id":"b"},{"id":"a","n":2}]`},
	{`upsert [{"id":"a"},{"id":"b"}]` + "\n" + `remove ["a"]`, `[{"id":"b"}]`, `[{"id":"a"},{"id":"b"},{"type":"remove","id":"a"}]`},
	{"clear null\n" + `upsert [{"id":"a"}]`, `[{"id":"a"}]`, `[{"type":"remove","id":"__remove_all__"},{"id":"a"}]`},
}

func TestWritesFoldToAValueAndComposeToAnUpdate(t *testing.T) {
	for _, c := range folds {
		if got := string(expect.Must(Fold(script(c.writes)))["x"]); got != c.value {
			t.Errorf("%q folds to %s, want %s", c.writes, got, c.value)
		}
		if got := string(expect.Must(Compose(script(c.writes)))["x"]); got != c.update {
			t.Errorf("%q composes to %s, want %s", c.writes, got, c.update)
		}
	}
}

func TestWriteOfTheWrongShapeNamesItsField(t *testing.T) {
	for _, writes := range []string{"append 1", `add "1"`, "add 1e308\nadd 1e308", "merge []", "set 1\nappend [2]", "divide 2"} {
		if _, err := Fold(script(writes)); err == nil || !strings.Contains(err.Error(), `field "x"`) {
			t.Errorf("%q gave the error %v", writes, err)
		}
	}
}

func FuzzFold(f *testing.F) {
	for _, c := range folds {
		f.Add(c.writes)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		writes := script(lines)
		for _, w := range writes {
			if !json.Valid(w.Value) {
				t.Skip("a row holds only JSON")
			}
		}
		_, _ = Compose(writes) // it may fail, but not panic
		if values, err := Fold(writes); err == nil && len(writes) > 0 && !json.Valid(values["x"]) {
			t.Errorf("the fold is %s", values["x"])
		}
	})
}
