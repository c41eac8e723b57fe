// Package jsonx is encoding/json with the settings that Weft uses everywhere:
// text is not escaped for HTML, and numbers in an any keep their digits.
package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// space is what JSON counts as white space.
const space = " \t\r\n"

// Marshal returns the compact JSON of v.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// Unmarshal decodes data, which holds exactly one value, into v.
func Unmarshal(data []byte, v any) error { return decode(data, v, false) }

// UnmarshalOwn is [json.Unmarshal] by the engine of encoding/json/v2, which is two to four
// times as fast. It is not for users' types: it finds a field with an unusual tag, such as
// "价格（元）", under another name than [Marshal] has given it.
func UnmarshalOwn(data []byte, v any) error { return jsonv1.Unmarshal(data, v) }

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

// Deeper reports whether JSON is nested more than limit levels deep before its
// first mistake. The limit is below 10,000.
func Deeper(data []byte, limit int) bool {
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= limit {
		return false
	}
	// The options make it take all that encoding/json takes.
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for dec.StackDepth() <= limit {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// First returns the first byte of a JSON value, which tells its type, or 0.
func First(data []byte) byte {
	data = bytes.TrimLeft(data, space)
	if len(data) == 0 {
		return 0
	}
	return data[0]
}
