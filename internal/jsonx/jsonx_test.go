package jsonx_test

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/weft/weft/internal/jsonx"
)

func TestMarshalKeepsTextAndOwnsItsResult(t *testing.T) {
	first, err := jsonx.Marshal([]string{"<北京&>"})
	if _, err := jsonx.Marshal(math.NaN()); err == nil {
		t.Error("NaN was encoded")
	}
	second, _ := jsonx.Marshal(1)
	if err != nil || string(first) != `["<北京&>"]` || string(second) != "1" {
		t.Fatalf("got %s and %s, %v", first, second, err)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	var v any
	if err := jsonx.Convert(uint64(math.MaxUint64), &v); err != nil || v != json.Number("18446744073709551615") {
		t.Fatalf("got %#v, %v", v, err)
	}
}

func TestOnlyStrictRefusesUnknownKeys(t *testing.T) {
	var v struct{ A int }
	data := []byte(`{"A": 1, "B": 2}`)
	if lax, strict := jsonx.Unmarshal(data, &v), jsonx.UnmarshalStrict(data, &v); lax != nil || strict == nil {
		t.Fatalf("got %v and %v", lax, strict)
	}
}

func TestFirstSkipsSpace(t *testing.T) {
	if a, b := jsonx.First([]byte(" \r\n\t{}")), jsonx.First([]byte(" ")); a != '{' || b != 0 {
		t.Fatalf("got %q and %q", a, b)
	}
}

func FuzzDeeperAgreesWithTheDecoder(f *testing.F) {
	f.Add([]byte(`[{"a":"\"[[[\\"},[[]]]`))
	f.Add([]byte(`{"a":"\ud83d` + "\xff" + `","a":[[1e999]]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if !json.Valid(data) {
			return
		}
		dec, depth, deepest := json.NewDecoder(bytes.NewReader(data)), 0, 0
		dec.UseNumber()
		for token, err := dec.Token(); err == nil; token, err = dec.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		if jsonx.Deeper(data, deepest) || !jsonx.Deeper(data, deepest-1) {
			t.Errorf("%s is %d deep", data, deepest)
		}
	})
}

func FuzzUnmarshalTakesExactlyOneValue(f *testing.F) {
	for _, seed := range []string{"", " 1\n", "1 2", "{}}", `{"a":`, `"\ud83d"`, "1e999", "0\v", "0\u00a0"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var v any
		if err := jsonx.Unmarshal(data, &v); (err == nil) != json.Valid(data) {
			t.Fatalf("%q gave the error %v", data, err)
		}
	})
}
