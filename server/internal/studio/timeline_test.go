package studio

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weft/weft"
)

func TestAChangeHoldsOnlyWhatDiffers(t *testing.T) {
	const list = `[{"field":"f","before":null,"after":null,`
	for name, c := range map[string]struct {
		before, after any
		want          string
	}{
		"the same value":  {map[string]int{"a": 1}, map[string]int{"a": 1}, `[]`},
		"the same list":   {[]int{1, 2}, []int{1, 2}, `[]`},
		"a zero":          {3, 0, `[{"field":"f","before":3,"after":0}]`},
		"bytes":           {[]byte("a"), []byte("b"), `[{"field":"f","before":"YQ==","after":"Yg=="}]`},
		"a list to null":  {[]int{1}, nil, `[{"field":"f","before":[1],"after":null}]`},
		"a first item":    {nil, []int{1}, list + `"added":{"count":1,"last":[1]},"removed":{"count":0,"last":[]}}]`},
		"a repeated item": {[]int{1, 1}, []int{1, 1, 1}, list + `"added":{"count":1,"last":[1]},"removed":{"count":0,"last":[]}}]`},
		"one replaced":    {[]any{1, "x", 3}, []any{1, nil, 3}, list + `"added":{"count":1,"last":[null]},"removed":{"count":1,"last":["x"]}}]`},
		"a long list": {[]int{}, make([]int, 2000),
			list + `"added":{"count":2000,"last":[0` + strings.Repeat(",0", maxShownItems-1) + `]},"removed":{"count":0,"last":[]}}]`},
	} {
		if got, err := json.Marshal(changes(weft.Map{"f": c.before}, weft.Map{"f": c.after})); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}
