package jsonx_test

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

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

func TestAFieldWithAnUnusualTagComesBack(t *testing.T) {
	type order struct {
		Price int `json:"价格（元）"`
		Count int `json:"count,format:plain"`
	}
	var got order
	if err := jsonx.Convert(order{5, 2}, &got); err != nil || got != (order{5, 2}) {
		t.Fatalf("got %v, %v", got, err)
	}
}

type inner struct {
	ID   string `json:"id"`
	Kind string `json:"the_kind"`
}

// sample has a field for each rule in which encoding/json/v2 differs by default.
type sample struct {
	inner
	Text  string
	Count uint64 `json:",string"`
	Raw   json.RawMessage
	Any   any
	Bytes []byte
	Span  time.Duration
	At    time.Time
	ByInt map[int]*inner
	Next  *sample
	List  []sample
}

func FuzzUnmarshalOwnAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"ID":"a","id":"b","THE_KIND":"k","thekind":"no","text":"\ud83d` + "\xff" + `","teKt":1}`,
		`{"Count":"7","Raw": [1, "a"],"Any":{"a":[1.0,null]},"Any":2}`,
		`{"Bytes":"aGk\n=","Span":5,"At":"2026-01-02T03:04:05+08:00"}`,
		`{"ByInt":{"1":{"id":"a"},"1":{"the_kind":"k"}},"Next":{"Text":"a"},"Next":{"Span":1}}`,
		`{"List":[{"Text":"a"}],"List":[{"Span":2}],"Raw":null,"Text":null,"Bytes":[1,2]}`,
		`{"Count":"-1"}`, `{"Text":1}`, `[]`, `{} {}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want sample
		wantErr, err := json.Unmarshal(data, &want), jsonx.UnmarshalOwn(data, &got)
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave\n%+v, %v, not\n%+v, %v", data, got, err, want, wantErr)
		}
	})
}
