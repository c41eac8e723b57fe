// Package strictyaml decodes a hand-written YAML file into a struct, and reports
// each mistake with its line and the likely fix. No report holds a value that
// could be a secret.
//
// Beside yaml, a field's tags are doc, its description in the schema; enum, the
// values that it takes; and is, a list of:
//
//	required  the key must be there
//	short     a scalar in place of the struct sets this field
//	path      the value goes through Options.Path
//	prose     the value is text for a model, where $NAME is no mistake
//	bytes     the number may have a unit, such as MiB, as under any key that ends in _bytes
//	all       true in place of the list stands for ["*"]
//	zero      the number may be 0; otherwise it must be positive
package strictyaml

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Mistake is something wrong on a line of the file.
type Mistake struct {
	Line int
	Text string
}

// Options are what decoding needs from outside the file.
type Options struct {
	// Getenv gives the value of ${NAME}.
	Getenv func(string) string
	// Path makes a relative path absolute.
	Path func(string) string
}

// field is a struct field with its tags read.
type field struct {
	index    []int
	typ      reflect.Type
	key, doc string
	enum     []string

	required, short, path, prose, bytes, zero, all bool
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for _, sf := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(sf.Tag.Get("yaml"), ",")
		if key == "" || key == "-" {
			continue
		}
		is := strings.Split(sf.Tag.Get("is"), ",")
		f := field{
			index: sf.Index, typ: sf.Type, key: key, doc: sf.Tag.Get("doc"),
			required: slices.Contains(is, "required"),
			short:    slices.Contains(is, "short"),
			path:     slices.Contains(is, "path"),
			prose:    slices.Contains(is, "prose"),
			bytes:    slices.Contains(is, "bytes") || strings.HasSuffix(key, "_bytes"),
			zero:     slices.Contains(is, "zero"),
			all:      slices.Contains(is, "all"),
		}
		if enum := sf.Tag.Get("enum"); enum != "" {
			f.enum = strings.Split(enum, ",")
		}
		fields = append(fields, f)
	}
	return fields
}

type decoder struct {
	Options
	*Source
	lines    []string
	mistakes []Mistake
	// substituted counts the bytes that references have brought in.
	substituted int
}

// Decode lays text over the struct that into points to: what the file leaves
// out stays as it is, in the entries of maps too, and a list is replaced.
// Top-level keys that start with x- are skipped, as a place for anchors.
func Decode(text string, into any, opts Options) (*Source, []Mistake) {
	d := &decoder{Options: opts, Source: newSource(), lines: strings.Split(text, "\n")}
	root, mistakes := parse(text)
	if len(mistakes) > 0 {
		return d.Source, mistakes
	}
	d.places[""] = place{line: root.line}
	d.value(root, reflect.ValueOf(into).Elem(), "", field{})
	return d.Source, d.mistakes
}

func (d *decoder) fail(path, format string, args ...any) {
	d.mistakes = append(d.mistakes, d.Mistake(path, format, args...))
}

// slipped reports a typing mistake on a line, if there is one.
func (d *decoder) slipped(line int) bool {
	slip := slips.of(d.lines, line)
	if slip != "" {
		d.mistakes = append(d.mistakes, Mistake{line, slip})
	}
	return slip != ""
}

func (d *decoder) mismatch(n *node, path, want string) {
	if n.kind != scalar || !d.slipped(n.line) {
		d.fail(path, "this is %s; write %s", [...]string{"empty", "a single value", "a list", "a mapping"}[n.kind], want)
	}
}

// enter notes where a key is, and returns its path.
func (d *decoder) enter(path string, key *node) string {
	child, label := key.text, shown(key.text)
	if path != "" {
		child, label = path+"."+child, d.places[path].label+"."+label
	}
	d.places[child] = place{line: key.line, label: label}
	return child
}

func (d *decoder) enterItem(path string, i int, item *node) string {
	child := fmt.Sprintf("%s[%d]", path, i)
	d.places[child] = place{line: item.line, label: d.places[path].label}
	return child
}

func (d *decoder) value(n *node, v reflect.Value, path string, f field) {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer:
		if n.kind == null {
			return
		}
		if v.IsNil() {
			v.Set(reflect.New(t.Elem()))
		}
		d.value(n, v.Elem(), path, f)
	case t.Kind() == reflect.Struct:
		d.structure(n, v, path)
	case t.Kind() == reflect.Map:
		d.entries(n, v, path, f)
	case f.all && n.kind == scalar && n.text == "true" && t.Kind() == reflect.Slice:
		v.Set(reflect.ValueOf([]string{"*"}))
	case t.Kind() == reflect.Slice:
		d.list(n, v, path, f)
	case t.Kind() == reflect.Interface:
		d.untyped(n, v, path, field{prose: f.prose})
	case n.kind == null:
		d.fail(path, "this has no value; write %s, or remove the key", expected(t, f))
	case n.kind == mapping && t.Kind() == reflect.String:
		d.mismatch(n, path, "text, in quotes if it starts with { or holds a colon and a space")
	case n.kind != scalar:
		d.mismatch(n, path, expected(t, f))
	default:
		if text, ok := d.expand(n.text, path, f); ok {
			d.scalar(text, v, path, f)
		}
	}
}

func (d *decoder) structure(n *node, v reflect.Value, path string) {
	fields := fieldsOf(v.Type())
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	if at := slices.IndexFunc(fields, func(f field) bool { return f.short }); at >= 0 && n.kind == scalar {
		// It may also be one of the keys, with a slip at its colon.
		key, _, _ := strings.Cut(strings.Replace(n.text, "：", ":", 1), ":")
		if f := fields[at]; !slices.Contains(keys, key) || !d.slipped(n.line) {
			d.places[path+"."+f.key] = d.places[path]
			d.value(n, v.FieldByIndex(f.index), path+"."+f.key, f)
		}
		return
	}
	if n.kind != mapping && n.kind != null {
		d.mismatch(n, path, "keys with values, such as "+keys[0]+": …")
		return
	}
	before := len(d.mistakes)
	for i, key := range n.keys {
		switch at := slices.Index(keys, key.text); {
		case at >= 0:
			d.value(n.items[i], v.FieldByIndex(fields[at].index), d.enter(path, key), fields[at])
		case path == "" && strings.HasPrefix(key.text, "x-"), d.slipped(key.line):
		default:
			m := d.Mistake(path, "unknown key %s; %s", Quote(key.text), keyFix(key.text, keys, fields))
			d.mistakes = append(d.mistakes, Mistake{key.line, m.Text})
		}
	}
	// A key that is missing is most likely one that was just reported as misspelt.
	for _, f := range fields {
		if f.required && !d.Has(path+"."+f.key) && len(d.mistakes) == before {
			d.fail(path, "the key %s is missing; add it", f.key)
		}
	}
}

// keyFix also looks one level down, for a key that is not indented enough, or
// that is spelt as its flag is: max_cost for the cost of a budget.
func keyFix(key string, keys []string, fields []field) string {
	limit, isLimit := strings.CutPrefix(strings.ReplaceAll(key, "-", "_"), "max_")
	for _, f := range fields {
		t := f.typ
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			continue
		}
		for _, inner := range fieldsOf(t) {
			if isLimit && inner.key == limit {
				return fmt.Sprintf("did you mean %s: {%s: …}?", f.key, limit)
			} else if inner.key == key && Nearest(key, keys) == "" {
				return "did you mean to put it under " + f.key + "?"
			}
		}
	}
	return Suggest(key, keys)
}

func (d *decoder) entries(n *node, v reflect.Value, path string, f field) {
	if n.kind != mapping && n.kind != null {
		d.mismatch(n, path, "a line `name: …` for each entry, with no dash before it")
		return
	}
	if v.IsNil() && n.kind == mapping {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for i, key := range n.keys {
		if strings.ContainsAny(key.text, "：\u00a0\u3000") && d.slipped(key.line) {
			continue
		}
		name, entry := reflect.ValueOf(key.text), reflect.New(v.Type().Elem()).Elem()
		if old := v.MapIndex(name); old.IsValid() {
			entry.Set(old)
		}
		d.value(n.items[i], entry, d.enter(path, key), f)
		v.SetMapIndex(name, entry)
	}
}

func (d *decoder) list(n *node, v reflect.Value, path string, f field) {
	if n.kind != list && n.kind != null {
		d.mismatch(n, path, "a list: [a, b], or each item on a line that starts with a dash and a space")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.items), len(n.items)))
	f.required = true // an item cannot be empty
	for i, item := range n.items {
		d.value(item, v.Index(i), d.enterItem(path, i, item), f)
		f.prose = f.prose || shellFlag.MatchString(item.text)
	}
}

// untyped decodes into any, as JSON would.
func (d *decoder) untyped(n *node, v reflect.Value, path string, f field) {
	switch n.kind {
	case mapping:
		m := reflect.New(reflect.TypeFor[map[string]any]()).Elem()
		d.entries(n, m, path, f)
		v.Set(m)
	case list:
		items := reflect.New(reflect.TypeFor[[]any]()).Elem()
		d.list(n, items, path, f)
		v.Set(items)
	case scalar:
		if text, _ := d.expand(n.text, path, f); n.plain && text == n.text {
			v.Set(reflect.ValueOf(literal(text)))
		} else {
			v.Set(reflect.ValueOf(text))
		}
	}
}
