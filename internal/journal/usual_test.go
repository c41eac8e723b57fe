package journal

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/jsonx"
)

// fill sets some of v's stored fields by reflection, so that a field which is
// added to an entry and not to appendUsual fails the test.
func fill(r *rand.Rand, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() && f.Tag.Get("json") != "-" && r.IntN(3) == 0 {
				fill(r, v.Field(i))
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem())
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[json.RawMessage]() {
			v.SetBytes([]byte(`{"a":[1,"<é>"]}`))
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(r, v.Index(0))
		fill(r, v.Index(1))
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string][]string{"a": {"b"}}))
	case reflect.String:
		v.SetString([]string{"node", "节点", "<a>", "x", "y", "z", `"`, "\n", "\xff", "\u2028"}[r.IntN(10)])
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(r.Int64N(2000) - 2)
	}
}

func TestUsualEntriesAreWrittenAndReadAsEncodingJSONWould(t *testing.T) {
	r, usual := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 5000 {
		e := &Entry{Delta: r.Int64N(3)}
		fill(r, reflect.ValueOf([]any{&e.Checkpoint, &e.Outcome}[i%2]).Elem())
		got, longest, ok := appendUsual(nil, e)
		if !ok {
			continue
		}
		usual++
		if want, err := jsonx.Marshal(e); err != nil || string(got) != string(want) {
			t.Fatalf("got  %s\nwant %s (%v)", got, want, err)
		}
		read, ok := readUsual([]byte("[" + string(got) + "]"))
		if !ok || !reflect.DeepEqual(read, []*Entry{e}) {
			t.Fatalf("%s was read as %s", got, expect.Must(jsonx.Marshal(read)))
		}
		var c codec
		if c.share(got); longest < minShared && len(c.literals) > 0 {
			t.Fatalf("%s has a literal of over %d bytes", got, longest)
		}
	}
	if usual < 500 {
		t.Fatalf("only %d entries took the quick way", usual)
	}
}

func FuzzReadUsual(f *testing.F) {
	for row := range strings.SplitSeq(paused, "\n") {
		f.Add([]byte(row))
	}
	f.Add([]byte(`[{"t":-0,"out":{"task":1,"ms":2,"retries":3}},{"cp":{"n":1,"v":2,"ran":["a","é"],"next":[{"id":1,"node":"","via":"goto","arg":null,"in":[{"f":"a","op":"b","k":"c","v":"]"}]}]}}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		got, ok := readUsual(text)
		if !ok {
			return
		}
		var want []*Entry
		if err := jsonx.Unmarshal(text, &want); err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", expect.Must(jsonx.Marshal(got)), expect.Must(jsonx.Marshal(want)))
		} else if _, again := jsonx.Marshal(got); err != nil && again == nil {
			t.Errorf("the values are sound, and yet the row is not: %v", err)
		}
	})
}
