// Package jsonx is encoding/json with the settings that Weft uses everywhere:
// text is not escaped for HTML, and numbers in an any keep their digits.
package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
)

// space is what JSON counts as white space.
const space = " \t\r\n"

type encoder struct {
	buf bytes.Buffer
	enc *json.Encoder
}

var encoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.enc = json.NewEncoder(&e.buf)
	e.enc.SetEscapeHTML(false)
	return e
}}

// Marshal returns the compact JSON of v.
func Marshal(v any) ([]byte, error) {
	if n, ok := v.(int); ok { // a counter's write, in many a step
		return strconv.AppendInt(make([]byte, 0, 8), int64(n), 10), nil
	}
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.buf.Reset()
	if err := e.enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.Clone(e.buf.Bytes()[:e.buf.Len()-1]), nil
}

// Unmarshal decodes data, which holds exactly one value, into v.
func Unmarshal(data []byte, v any) error {
	if quick(data, v, quickOptions) {
		return nil
	}
	return decode(data, v, false)
}

// UnmarshalStrict is Unmarshal, but refuses keys that v's structs lack.
func UnmarshalStrict(data []byte, v any) error { return decode(data, v, true) }

func decode(data []byte, v any, strict bool) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if strict {
		dec.DisallowUnknownFields()
	}
	if err := dec.Decode(v); err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("unexpected end of JSON input")
		}
		return err
	}
	if len(bytes.TrimLeft(data[dec.InputOffset():], space)) > 0 {
		return errors.New("unexpected text after the JSON value")
	}
	return nil
}

// Convert copies from into the value that to points at, by way of JSON.
func Convert(from, to any) error {
	data, err := Marshal(from)
	if err != nil {
		return err
	}
	return Unmarshal(data, to)
}

// Deeper reports whether JSON is nested more than limit levels deep. It does not
// check the syntax, so it can guard a decoder.
func Deeper(data []byte, limit int) bool {
	if len(data) <= limit || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= limit {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= limit; i++ {
		switch b := data[i]; {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case quoted:
		case b == '[' || b == '{':
			depth++
		case b == ']' || b == '}':
			depth--
		}
	}
	return depth > limit
}

// First returns the first byte of a JSON value, which tells its type, or 0.
func First(data []byte) byte {
	if data = bytes.TrimLeft(data, space); len(data) > 0 {
		return data[0]
	}
	return 0
}
