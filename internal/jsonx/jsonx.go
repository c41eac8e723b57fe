// Package jsonx is encoding/json with the settings that Weft uses everywhere:
// text is not escaped for HTML, and numbers in an any keep their digits.
package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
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

// Decoding is by the engine of encoding/json/v2 with the rules of encoding/json, which
// is two to four times as fast. Encoding is not, as the hashes of records rest on its bytes.
var (
	lenient = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv2.WithUnmarshalers(jsonv2.UnmarshalFromFunc(keepDigits)))
	strict  = jsonv2.JoinOptions(lenient, jsonv2.RejectUnknownMembers(true))
)

type (
	// SyntaxError is the error for text that is not JSON.
	SyntaxError = jsonv1.SyntaxError
	// TypeError is the error for a value of the wrong type.
	TypeError = jsonv1.UnmarshalTypeError
)

// Unmarshal decodes data, which holds exactly one value, into v.
func Unmarshal(data []byte, v any) error { return jsonv2.Unmarshal(data, v, lenient) }

// UnmarshalStrict is Unmarshal, but refuses keys that v's structs lack.
func UnmarshalStrict(data []byte, v any) error { return jsonv2.Unmarshal(data, v, strict) }

// keepDigits reads a [json.Number], and a number in an any as one. It leaves all else
// to the decoder.
func keepDigits(dec *jsontext.Decoder, into any) error {
	if n, ok := into.(*json.Number); ok {
		return (*jsonv1.Number)(n).UnmarshalJSONFrom(dec)
	}
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	v := reflect.ValueOf(into).Elem()
	if v.Kind() != reflect.Interface || v.NumMethod() > 0 || v.Elem().Kind() == reflect.Pointer {
		return errors.ErrUnsupported
	}
	digits, err := dec.ReadValue()
	v.Set(reflect.ValueOf(json.Number(digits)))
	return err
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
