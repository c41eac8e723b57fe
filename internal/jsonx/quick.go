package jsonx

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Decoding is most of the time that it takes to load a long chat, and this
// library does it several times faster than encoding/json. With these options it
// follows the same rules, in one pass. It is only trusted when it succeeds, so
// that errors read as usual.
var (
	quickOptions  = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))
	strictOptions = jsonv2.JoinOptions(quickOptions, jsonv2.RejectUnknownMembers(true))
)

// quick decodes data into v if it can, and else may leave part of it there.
func quick(data []byte, v any, options jsonv2.Options) bool {
	return suits(reflect.TypeOf(v)) && jsonv2.Unmarshal(data, v, options) == nil
}

// Exactly decodes data into v, and reports whether it had v's shape and no other
// keys. It is for trying the usual case first, and spends nothing on an error.
func Exactly(data []byte, v any) bool { return quick(data, v, strictOptions) }

var suitedTypes sync.Map // of reflect.Type to bool

// suits reports whether the library reads a t as encoding/json does.
func suits(t reflect.Type) bool {
	known, ok := suitedTypes.Load(t)
	if !ok {
		known = t != nil && !differs(t, map[reflect.Type]bool{})
		suitedTypes.Store(t, known)
	}
	return known.(bool)
}

// differs reports whether t can hold a json.Number, which only encoding/json
// knows how to make, or has a field that the two may name differently.
func differs(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return differs(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			tag := f.Tag.Get("json")
			if (f.IsExported() || f.Anonymous) && tag != "-" && (!plainTag(tag) || differs(f.Type, seen)) {
				return true
			}
		}
	}
	return t.Kind() == reflect.Interface || t == reflect.TypeFor[json.Number]()
}

// plainTag reports whether a tag has only a name of letters, digits and
// underscores, and at most one option of those that both know.
func plainTag(tag string) bool {
	name, options, _ := strings.Cut(tag, ",")
	return !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) &&
		slices.Contains([]string{"", "omitempty", "omitzero", "string"}, options)
}
