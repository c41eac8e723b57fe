package serde

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// The serializer's extension types. Those up to extPydanticV2 hold a module, a
// class and its arguments.
const (
	extPydanticV2    = 5
	extNumpy         = 6
	extDeltaSnapshot = 7
)

// input is what is left of a MessagePack value. Reading past its end gives
// zeros, and sets short.
type input struct {
	rest  []byte
	short bool
}

func (in *input) take(n uint64) []byte {
	if n > uint64(len(in.rest)) {
		in.rest, in.short = nil, true
		return nil
	}
	b := in.rest[:n]
	in.rest = in.rest[n:]
	return b
}

func (in *input) uint(size uint64) (n uint64) {
	for _, b := range in.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// msgpack goes straight to JSON, which keeps the order of keys and allocates
// nothing on the word of a length.
func (d *decoder) msgpack(data []byte) error { return d.whole(data, 0) }

// whole decodes data, which holds exactly one value.
func (d *decoder) whole(data []byte, depth int) error {
	in := &input{rest: data}
	err := d.value(in, depth)
	if err == nil && len(in.rest) > 0 {
		return ErrDamaged
	}
	return err
}

func (d *decoder) value(in *input, depth int) error {
	err := d.check(depth)
	if err != nil {
		return err
	}
	switch c := in.uint(1); {
	case c <= 0x7f || c >= 0xe0:
		d.out = strconv.AppendInt(d.out, int64(int8(c)), 10)
	case c <= 0x8f:
		err = d.object(in, c&0x0f, depth)
	case c <= 0x9f:
		err = d.array(in, c&0x0f, depth)
	case c <= 0xbf:
		d.text(in.take(c & 0x1f))
	case c == 0xc0:
		d.write("null")
	case c == 0xc1:
		err = ErrDamaged
	case c <= 0xc3:
		d.out = strconv.AppendBool(d.out, c == 0xc3)
	case c <= 0xc6:
		d.bytes(in.take(in.uint(1 << (c - 0xc4))))
	case c <= 0xc9:
		err = d.extension(in, in.uint(1<<(c-0xc7)), depth)
	case c == 0xca:
		d.float(float64(math.Float32frombits(uint32(in.uint(4)))), 32)
	case c == 0xcb:
		d.float(math.Float64frombits(in.uint(8)), 64)
	case c <= 0xcf:
		d.out = strconv.AppendUint(d.out, in.uint(1<<(c-0xcc)), 10)
	case c <= 0xd3:
		size := uint64(1) << (c - 0xd0)
		d.out = strconv.AppendInt(d.out, signed(in.uint(size), int(size)), 10)
	case c <= 0xd8:
		err = d.extension(in, 1<<(c-0xd4), depth)
	case c <= 0xdb:
		d.text(in.take(in.uint(1 << (c - 0xd9))))
	case c <= 0xdd:
		err = d.array(in, in.uint(2<<(c-0xdc)), depth)
	default:
		err = d.object(in, in.uint(2<<(c-0xde)), depth)
	}
	if in.short {
		return ErrDamaged
	}
	return err
}

// signed reads the low size bytes of n as two's complement.
func signed(n uint64, size int) int64 { return int64(n<<(64-8*size)) >> (64 - 8*size) }

func (d *decoder) array(in *input, n uint64, depth int) error {
	d.write("[")
	for i := range n {
		d.separate(int(min(i, 1)))
		if err := d.value(in, depth+1); err != nil {
			return err
		}
	}
	d.write("]")
	return nil
}

func (d *decoder) object(in *input, n uint64, depth int) error {
	d.write("{")
	for i := range n {
		d.separate(int(min(i, 1)))
		if err := d.key(in, depth+1); err != nil {
			return err
		}
		d.write(":")
		if err := d.value(in, depth+1); err != nil {
			return err
		}
	}
	d.write("}")
	return nil
}

// key writes a key that is no string as the text of its JSON.
func (d *decoder) key(in *input, depth int) error {
	d.keys++
	if d.keys > 2 { // each level would double the escapes
		return ErrDamaged
	}
	start := len(d.out)
	if err := d.value(in, depth); err != nil {
		return err
	}
	d.keys--
	if d.out[start] != '"' {
		d.text(d.cut(start))
	}
	return nil
}

// cut takes back what was written from start on.
func (d *decoder) cut(start int) []byte {
	written := bytes.Clone(d.out[start:])
	d.out = d.out[:start]
	return written
}

func (d *decoder) extension(outer *input, size uint64, depth int) error {
	code := outer.uint(1)
	data := outer.take(size)
	switch {
	case code <= extPydanticV2:
		return d.instance(&input{rest: data}, depth)
	case code == extNumpy:
		return d.numpy(&input{rest: data}, depth)
	case code == extDeltaSnapshot:
		return d.whole(data, depth+1)
	}
	d.lose(fmt.Sprintf("a value of the unknown extension type %d became null", code))
	d.write("null")
	return nil
}

// head decodes the start of a short array: its first n elements, as JSON.
func (d *decoder) head(in *input, n, depth int) ([][]byte, error) {
	if c := in.uint(1); c&0xf0 != 0x90 || int(c&0x0f) <= n {
		return nil, ErrDamaged
	}
	parts, start := make([][]byte, n), len(d.out)
	for i := range parts {
		if err := d.value(in, depth+1); err != nil {
			return nil, err
		}
		parts[i] = d.cut(start)
	}
	return parts, nil
}

func (d *decoder) instance(in *input, depth int) error {
	class, err := d.head(in, 2, depth)
	if err != nil {
		return err
	}
	start := len(d.out)
	if err := d.value(in, depth+1); err != nil {
		return err
	}
	d.simplify(Text(class[0]), Text(class[1]), start)
	return nil
}
