package serde

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func ext(code byte, payload string) string {
	return string([]byte{0xc7, byte(len(payload)), code}) + payload
}

var samples = []struct {
	format, data, want string
	err                error
}{
	{"null", "", "null", nil},
	{"bytes", "\x00\xff", `"AP8="`, nil},
	{"msgpack", "\x82\xa1z\xd1\xff\x00\xc0\xa4\"\n\x01\xff", "{\"z\":-256,\"null\":\"\\\"\\n\\u0001\uFFFD\"}", nil},
	{"msgpack", ext(1, "\x93\xa2os\xa6system\x91\xa2id"), `["id"]`, nil},
	{"msgpack", ext(6, "\x94\xa3<i1\x92\xce\x7f\xff\xff\xff\x00\xa1C\xc4\x00"), "[]", nil},
	{"msgpack", ext(99, "x"), "null", nil},
	{"json", `{"a": [NaN, -Infinity, -1, "NaN \\"], "big": 123456789012345678901234567890}`, `{"a":["NaN","-Infinity",-1,"NaN \\"],"big":123456789012345678901234567890}`, nil},
	{"json", `[{"lc": 2, "type": "constructor", "id": ["datetime", "date"], "args": [2024, 2, 29]},
		{"k": {"lc": 2, "type": "constructor", "id": ["builtins", "set"], "args": [[1]]}},
		{"lc": 2, "type": "constructor", "id": ["builtins", "bytes"], "method": "fromhex", "args": ["00ff"]},
		{"lc": 2, "type": "constructor", "id": ["app", "Order"], "method": [null, "construct"], "kwargs": {"n": 1}}]`,
		`["2024-02-29",{"k":[1]},"AP8=",{"n":1}]`, nil},

	{"pickle", "\x80\x04.", "", ErrPickled},
	{"msgpack+aes", "x", "", ErrEncrypted},
	{"msgpack", "", "", ErrDamaged},
	{"msgpack", "\x01\x01", "", ErrDamaged},
	{"msgpack", "\xdd\xff\xff\xff\xff\x01", "", ErrDamaged},
	{"msgpack", "\xdb\xff\xff\xff\xff", "", ErrDamaged},
	{"msgpack", strings.Repeat("\x81", 100) + strings.Repeat("\xa0", 101), "", ErrDamaged},
	{"msgpack", ext(6, "\x94\xa3<i1\x92\xce\x7f\xff\xff\xff\x02\xa1C\xc4\x01x"), "", ErrDamaged},
	{"msgpack", strings.Repeat("\x91", 1000) + "\x01", "", ErrTooDeep},
	{"json", strings.Repeat("[", 1000), "", ErrTooDeep},
	{"json", `{"a": "`, "", ErrDamaged},
}

func TestDecode(t *testing.T) {
	for _, s := range samples {
		got, err := Decode(s.format, []byte(s.data), func(string) {})
		if string(got) != s.want || !errors.Is(err, s.err) {
			t.Errorf("%s %.60q gave %s, %v; want %s, %v", s.format, s.data, got, err, s.want, s.err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, s := range samples {
		f.Add(s.format, []byte(s.data))
	}
	f.Add("msgpack", []byte(ext(6, "\x94\xa3<f2\x91\x01\xa1C\xc4\x02\x00\x38")))
	f.Add("msgpack", []byte(ext(1, "\x93\xa8datetime\xa9timedelta\x93\x01\x02\x03")))
	f.Fuzz(func(t *testing.T, format string, data []byte) {
		value, err := Decode(format, data, func(string) {})
		if err != nil {
			return
		}
		var compact bytes.Buffer
		if json.Compact(&compact, value) != nil || !bytes.Equal(compact.Bytes(), value) || !utf8.Valid(value) {
			t.Fatalf("%q is not compact JSON", value)
		}
		var items []json.RawMessage
		var fields map[string]json.RawMessage
		_, _ = json.Unmarshal(value, &items), json.Unmarshal(value, &fields)
		if len(Items(value)) != len(items) || len(Fields(value)) != len(fields) {
			t.Fatalf("%s is split wrongly", value)
		}
	})
}
