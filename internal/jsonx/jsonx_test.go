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

type anything any

type inner struct {
	ID   string `json:"id"`
	Kind string `json:"the_kind"`
}

// sample has a field for each rule in which encoding/json/v2 differs by default.
type sample struct {
	inner
	Text    string
	Count   int8 `json:",string"`
	Ratio   float32
	Number  json.Number
	Raw     json.RawMessage
	Any     any
	Named   anything
	Bytes   []byte
	Pair    [2]int
	Span    time.Duration
	At      time.Time
	ByInt   map[int]*inner
	Next    *sample
	List    []sample
	Unusual int `json:"a-b c"`
}

func FuzzUnmarshalAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"ID":"a","id":"b","THE_KIND":"k","thekind":"no","text":"\ud83d` + "\xff" + `","teKt":1}`,
		`{"Count":"7","Ratio":1.5,"Number":12345678901234567890,"Raw": [1, "a"],"a-b c":1}`,
		`{"Number":"1e3","Any":{"a":[1.0,null]},"Named":18446744073709551615,"Any":2}`,
		`{"Bytes":"aGk\n=","Pair":[1,2,3],"Span":5,"At":"2026-01-02T03:04:05+08:00"}`,
		`{"ByInt":{"1":{"id":"a"},"1":{"the_kind":"k"}},"Next":{"Text":"a"},"Next":{"Ratio":1}}`,
		`{"List":[{"Text":"a"}],"List":[{"Ratio":2}],"Raw":null,"Text":null,"Bytes":[1,2]}`,
		`{"Number":"x"}`, `{"Count":"300"}`, `{"Text":1}`, `[]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !json.Valid(data) {
			return
		}
		var got, want sample
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		wantErr, err := dec.Decode(&want), jsonx.Unmarshal(data, &got)
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave\n%+v, %v, not\n%+v, %v", data, got, err, want, wantErr)
		}
	})
}
