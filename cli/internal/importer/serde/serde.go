// Package serde turns what LangGraph's serializer wrote into plain JSON. It
// reads the names of Python's classes, and never runs anything.
package serde

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// The limits of one value: its bytes, before and after decoding, and its nesting.
const (
	MaxSize  = 256 << 20
	maxDepth = 512
)

// Why a value cannot be read. Each text completes "the value is".
var (
	ErrPickled   = errors.New("pickled")
	ErrEncrypted = errors.New("encrypted")
	ErrDamaged   = errors.New("damaged")
	ErrTooLarge  = fmt.Errorf("larger than %d MiB", MaxSize>>20)
	ErrTooDeep   = fmt.Errorf("nested more than %d deep", maxDepth)
)

// Decode returns a stored value as compact JSON in UTF-8. format is the "type"
// that a saver keeps beside it. lose is told of each part that was left out.
func Decode(format string, data []byte, lose func(what string)) (json.RawMessage, error) {
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	d := &decoder{out: make([]byte, 0, len(data)+len(data)/4), lose: lose}
	var err error
	switch {
	case format == "null":
		d.write("null")
	case format == "bytes" || format == "bytearray":
		d.bytes(data)
	case format == "msgpack":
		err = d.msgpack(data)
	case format == "pickle" || format == "" && len(data) > 0 && data[0] == 0x80:
		err = ErrPickled
	case format == "json" || format == "":
		err = d.json(data)
	case strings.Contains(format, "+"): // the cipher's name follows
		err = ErrEncrypted
	default:
		err = fmt.Errorf("in the unknown format %.40q", format)
	}
	if err == nil && len(d.out) > MaxSize {
		err = ErrTooLarge
	}
	if err != nil {
		return nil, err
	}
	return d.out, nil
}

type decoder struct {
	out  []byte
	lose func(what string)
	// keys counts the keys of maps that enclose the current value.
	keys int
}

func (d *decoder) check(depth int) error {
	switch {
	case depth > maxDepth:
		return ErrTooDeep
	case len(d.out) > MaxSize:
		return ErrTooLarge
	}
	return nil
}
