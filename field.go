package weft

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/weft/weft/internal/journal"
)

// Field is the handle of one field of the state S. It names the field's
// reducer, and its methods make writes. Handles are made by [Value], [List],
// [Keyed], [Sum], [Merge] and [Reducer], each from a function that points at
// the field, and can be shared by any number of graphs.
type Field[S any] interface {
	// Name returns the field's JSON name.
	Name() string

	core(S) *field
}

// Map is a state whose fields are only known at run time. Its handles are
// made with [Entry]. It is also the view of any state by field name.
type Map map[string]any

// Entry stands in for the function that points at a field, when the state is
// a [Map]: weft.List(weft.Entry[[]string]("log")). The map then holds a T
// under that name.
func Entry[T any](name string) func(*Map) *T {
	return func(m *Map) *T {
		(*m)[name] = nil // this is how locate learns the name
		return new(T)
	}
}

// field is a handle without its type parameters. A state is passed to its
// functions as a *S in an any.
type field struct {
	name string
	// op is the field's own operation, which tells its kind.
	op  journal.Op
	typ reflect.Type
	// forms has one for each operation that the field takes, its own first.
	forms []*form
	// err says why the handle is unusable. Compile reports it.
	err error
	get func(s any) any
	// empty, if not nil, is the value that the field starts with.
	empty any
	// put replaces the field's value, and fold applies any other operation.
	put  func(s, value any)
	fold func(s any, w *Write, m *memo) error

	// keyed, for a keyed list, gives each item of a list a key.
	keyed func(items any) (any, bool)
}

// takes adds operations whose argument is a typ.
func (f *field) takes(typ reflect.Type, ops ...journal.Op) {
	for _, op := range ops {
		f.forms = append(f.forms, &form{field: f.name, op: op, typ: typ})
	}
}

// form returns the form of an operation, or nil if the field does not take it.
func (f *field) form(op journal.Op) *form {
	for _, candidate := range f.forms {
		if candidate.op == op {
			return candidate
		}
	}
	return nil
}

// handle is what all handles share. T is the type of the field.
type handle[S, T any] struct {
	f   *field
	get func(s any) T
	set func(s any, v T)
}

// Name returns the field's JSON name.
func (h handle[S, T]) Name() string { return h.f.name }

func (h handle[S, T]) core(S) *field { return h.f }

func (h handle[S, T]) write(op journal.Op, arg any) Write {
	return Write{form: h.f.form(op), arg: arg}
}

// locate makes the handle of the field that at points to.
func locate[S, T any](at func(*S) *T, op journal.Op) handle[S, T] {
	h := handle[S, T]{f: &field{op: op, typ: reflect.TypeFor[T]()}}
	if entry, ok := any(at).(func(*Map) *T); ok {
		probe := Map{}
		entry(&probe)
		for name := range probe {
			h.f.name = name
		}
		h.get = func(s any) T { return as[T]((*s.(*Map))[h.f.name]) }
		h.set = func(s any, v T) { (*s.(*Map))[h.f.name] = v }
	} else {
		h.f.name, h.f.err = jsonName(at)
		h.get = func(s any) T { return *at(s.(*S)) }
		h.set = func(s any, v T) { *at(s.(*S)) = v }
	}
	if set := h.set; h.f.typ.Kind() == reflect.Slice && (op == journal.Set || op == journal.Reduce) {
		// Without spare capacity, nodes that append to the field cannot collide.
		h.set = func(s any, v T) {
			slice := reflect.ValueOf(&v).Elem()
			slice.SetCap(slice.Len())
			set(s, v)
		}
	}
	h.f.takes(h.f.typ, op, journal.Set, journal.Overwrite, journal.Reduced)
	h.f.get = func(s any) any { return h.get(s) }
	h.f.put = func(s, value any) { h.set(s, as[T](value)) }
	return h
}

// as is a type assertion under which a nil interface is T's zero value.
func as[T any](v any) T {
	t, _ := v.(T)
	return t
}

// jsonName returns the JSON name of the field of the struct S that at points to.
func jsonName[S, T any](at func(*S) *T) (name string, err error) {
	err = fmt.Errorf("a handle of type %v does not point at an exported field of %v; write func(s *S) *T { return &s.Field }",
		reflect.TypeFor[T](), reflect.TypeFor[S]())
	defer func() { _ = recover() }() // a nil function, or a nil pointer on the way
	s := new(S)
	target := reflect.ValueOf(at(s)).Pointer()
	for _, f := range jsonFields(reflect.TypeFor[S]()) {
		if v := reflect.ValueOf(s).Elem().FieldByIndex(f.Index); v.Addr().Pointer() == target && f.Type == reflect.TypeFor[T]() {
			return f.Name, nil
		}
	}
	return "", err
}

// jsonFields lists the fields that JSON shows of a struct, those of embedded
// structs included, each under its JSON name.
func jsonFields(t reflect.Type) []reflect.StructField {
	if t.Kind() != reflect.Struct {
		return nil
	}
	var fields []reflect.StructField
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			for _, inner := range jsonFields(f.Type) {
				inner.Index = append([]int{f.Index[0]}, inner.Index...)
				fields = append(fields, inner)
			}
		case f.IsExported():
			f.Name = cmp.Or(name, f.Name)
			fields = append(fields, f)
		}
	}
	return fields
}

// memo is what a field remembers between writes to one line of states, to
// spare copies. It never changes a result.
type memo struct {
	// private means that the field's value was made during this batch of
	// writes, so that nobody else has seen it and it may be changed in place.
	private bool
	data    any
}
