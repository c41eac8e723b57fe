package serde

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// numpy writes an array as nested lists. It is stored as its dtype, shape,
// order and bytes.
func (d *decoder) numpy(in *input, depth int) error {
	parts, err := d.head(in, 3, depth)
	if err != nil {
		return err
	}
	var shape []int
	c := in.uint(1)
	if c < 0xc4 || c > 0xc6 || json.Unmarshal(parts[1], &shape) != nil {
		return ErrDamaged
	}
	data, dtype := in.take(in.uint(1<<(c-0xc4))), Text(parts[0])
	size, element := d.elementOf(dtype)
	if element == nil {
		d.lose(fmt.Sprintf("a numpy array of type %.20q became null", dtype))
		d.write("null")
		return nil
	}
	if slices.Contains(shape, 0) {
		d.write("[]")
		return nil
	}
	strides, total := make([]int, len(shape)), size
	for i := range shape {
		axis := len(shape) - 1 - i
		if Text(parts[2]) == "F" {
			axis = i
		}
		if shape[axis] < 0 || shape[axis] > len(data)/total {
			return ErrDamaged
		}
		strides[axis], total = total, total*shape[axis]
	}
	if total != len(data) {
		return ErrDamaged
	}
	var walk func(axis, offset int) error
	walk = func(axis, offset int) error {
		if err := d.check(depth + axis); err != nil {
			return err
		}
		if axis == len(shape) {
			element(data[offset : offset+size])
			return nil
		}
		d.write("[")
		for i := range shape[axis] {
			d.separate(i)
			if err := walk(axis+1, offset+i*strides[axis]); err != nil {
				return err
			}
		}
		d.write("]")
		return nil
	}
	return walk(0, 0)
}

// elementOf returns the size of an element of a dtype such as "<f4", and what
// writes one. That is nil for a type with no plain form.
func (d *decoder) elementOf(dtype string) (int, func([]byte)) {
	if len(dtype) < 3 {
		return 0, nil
	}
	size, err := strconv.Atoi(dtype[2:])
	if err != nil || size < 1 || size > MaxSize {
		return 0, nil
	}
	bits := func(b []byte) uint64 {
		var word [8]byte
		if dtype[0] == '>' {
			copy(word[8-len(b):], b)
			return binary.BigEndian.Uint64(word[:])
		}
		copy(word[:], b)
		return binary.LittleEndian.Uint64(word[:])
	}
	switch kind := dtype[1]; {
	case kind == 'U':
		return 4 * size, func(b []byte) {
			var text []rune
			for char := range slices.Chunk(b, 4) {
				text = append(text, rune(bits(char)))
			}
			d.text([]byte(strings.TrimRight(string(text), "\x00")))
		}
	case kind == 'S':
		return size, d.bytes
	case size > 8:
	case kind == 'b':
		return size, func(b []byte) { d.out = strconv.AppendBool(d.out, bits(b) != 0) }
	case kind == 'u':
		return size, func(b []byte) { d.out = strconv.AppendUint(d.out, bits(b), 10) }
	case kind == 'i':
		return size, func(b []byte) { d.out = strconv.AppendInt(d.out, signed(bits(b), size), 10) }
	case kind == 'f' && size == 2:
		return size, func(b []byte) { d.float(half(bits(b)), 32) }
	case kind == 'f' && size == 4:
		return size, func(b []byte) { d.float(float64(math.Float32frombits(uint32(bits(b)))), 32) }
	case kind == 'f' && size == 8:
		return size, func(b []byte) { d.float(math.Float64frombits(bits(b)), 64) }
	}
	return 0, nil
}

// half reads an IEEE 754 number of 16 bits.
func half(bits uint64) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
