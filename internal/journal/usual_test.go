package journal

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"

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

func TestUsualEntriesAreWrittenAsEncodingJSONWould(t *testing.T) {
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
		var c codec
		if c.share(got); longest < minShared && len(c.literals) > 0 {
			t.Fatalf("%s has a literal of over %d bytes", got, longest)
		}
	}
	if usual < 500 {
		t.Fatalf("only %d entries took the quick way", usual)
	}
}
