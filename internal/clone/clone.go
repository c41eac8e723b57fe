// Package clone makes deep copies.
package clone

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// Of returns a copy of v that shares no slice, map or pointer with it, except
// through unexported fields, which are copied as they are.
func Of[T any](v T) T {
	c := copier{}
	c.detach(reflect.ValueOf(&v).Elem())
	return v
}

type reference struct {
	typ     reflect.Type
	address uintptr
}

// copier remembers the copy of each pointer and map, so that cycles end.
type copier map[reference]reflect.Value

// detach replaces whatever v refers to with a copy.
func (c copier) detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		c.detachFields(v, deepFields(v.Type()))
	case reflect.Array:
		c.detachElements(v)
	case reflect.Slice:
		if !v.IsNil() {
			s := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
			reflect.Copy(s, v)
			v.Set(s)
			c.detachElements(s)
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(c.copyOf(v.Elem()))
		}
	case reflect.Pointer, reflect.Map:
		if !v.IsNil() {
			v.Set(c.shared(v))
		}
	}
}

// detachFields takes an addressable struct.
func (c copier) detachFields(v reflect.Value, fields []field) {
	at := unsafe.Pointer(v.UnsafeAddr())
	for _, f := range fields {
		// In a long list most are nil, which reflection takes ten times as long to say.
		if !f.nilable || *(*unsafe.Pointer)(unsafe.Add(at, f.offset)) != nil {
			c.detach(v.Field(f.index))
		}
	}
}

func (c copier) detachElements(v reflect.Value) {
	switch t := v.Type().Elem(); {
	case !deep(t):
	case t.Kind() == reflect.Struct:
		fields := deepFields(t)
		for i := range v.Len() {
			c.detachFields(v.Index(i), fields)
		}
	default:
		for i := range v.Len() {
			c.detach(v.Index(i))
		}
	}
}

// deep reports whether a value of type t can refer to what has to be copied.
func deep(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		return len(deepFields(t)) > 0
	case reflect.Array:
		return deep(t.Elem())
	}
	return nilable(t)
}

// nilable reports whether t is a reference: its first word is a pointer, which is
// nil when the value is.
func nilable(t reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Slice, reflect.Interface, reflect.Pointer, reflect.Map}, t.Kind())
}

type field struct {
	index   int
	offset  uintptr
	nilable bool
}

var knownFields sync.Map // of reflect.Type to []field

// deepFields returns the fields of a struct that are deep and can be set.
func deepFields(t reflect.Type) []field {
	if known, ok := knownFields.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for f := range t.Fields() {
		if (f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct) && deep(f.Type) {
			fields = append(fields, field{f.Index[0], f.Offset, nilable(f.Type)})
		}
	}
	knownFields.Store(t, fields)
	return fields
}

func (c copier) copyOf(v reflect.Value) reflect.Value {
	if !deep(v.Type()) {
		return v
	}
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	c.detach(out)
	return out
}

func (c copier) shared(v reflect.Value) reflect.Value {
	ref := reference{v.Type(), v.Pointer()}
	if out, ok := c[ref]; ok {
		return out
	}
	if v.Kind() == reflect.Pointer {
		out := reflect.New(v.Type().Elem())
		c[ref] = out
		out.Elem().Set(v.Elem())
		c.detach(out.Elem())
		return out
	}
	out := reflect.MakeMapWithSize(v.Type(), v.Len())
	c[ref] = out
	for it := v.MapRange(); it.Next(); {
		out.SetMapIndex(it.Key(), c.copyOf(it.Value()))
	}
	return out
}
