package strictyaml

import (
	"encoding/json"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
	curlyQuoted = regexp.MustCompile(`^“[!-~]*”$`)
	withUnit    = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([A-Za-z]+)$`)
)

func isDuration(t reflect.Type) bool { return t == reflect.TypeFor[time.Duration]() }

// expected describes the values of a scalar type.
func expected(t reflect.Type, f field) string {
	least := " above 0"
	if f.zero {
		least = ", 0 or more"
	}
	switch {
	case f.enum != nil:
		return "one of " + strings.Join(f.enum, ", ")
	case t.Kind() == reflect.String:
		return "text"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case isDuration(t):
		return "a time with its unit, such as 30s, 5m, 24h or 7d"
	case f.bytes:
		return "a size such as 4096, 64KiB or 1GiB"
	case t.Kind() == reflect.Float64:
		return "a plain number" + least + ", such as 0.5"
	}
	return "a whole number" + least
}

func (d *decoder) scalar(text string, v reflect.Value, path string, f field) {
	if v.Kind() == reflect.String {
		d.text(text, v, path, f)
		return
	}
	if text == "" && d.places[path].variable == "" && !f.required {
		return // ${NAME:-} leaves the default
	}
	text = strings.ToLower(strings.TrimSpace(text))
	if v.Kind() == reflect.Bool {
		at := slices.Index([]string{"false", "true", "no", "yes", "off", "on", "0", "1"}, text)
		if at >= 0 {
			v.SetBool(at%2 == 1)
			return
		}
	} else if x, ok := number(text, v.Type(), f); ok && (x > 0 || x == 0 && f.zero) && x < 1<<62 {
		if v.CanFloat() {
			v.SetFloat(x)
			return
		}
		if x == math.Trunc(x) && !v.OverflowInt(int64(x)) {
			v.SetInt(int64(x))
			return
		}
	}
	what := "this value"
	if name := d.places[path].variable; name != "" {
		what = "the value of ${" + name + "}"
	}
	d.fail(path, "%s does not fit; write %s", what, expected(v.Type(), f))
}

func (d *decoder) text(text string, v reflect.Value, path string, f field) {
	switch at := slices.IndexFunc(f.enum, func(e string) bool { return strings.EqualFold(e, text) }); {
	case at >= 0:
		text = f.enum[at]
	case text == "" && f.required:
		d.fail(path, "this is empty; write %s", expected(v.Type(), f))
	case text != "" && f.enum != nil:
		d.fail(path, "unknown value %s; %s", d.Quote(path, text), Suggest(text, f.enum))
	case curlyQuoted.MatchString(text):
		d.fail(path, `this is in curly quotes, which YAML keeps as part of it; use straight ones (") or none`)
	case f.path:
		text = d.Path(text)
	}
	v.SetString(text)
}

// number reads a number, a size in bytes or a time in nanoseconds. text is in lower case.
func number(text string, t reflect.Type, f field) (float64, bool) {
	var units map[string]float64
	switch {
	case isDuration(t):
		if d, err := time.ParseDuration(text); err == nil {
			return float64(d), true
		}
		units = map[string]float64{"d": float64(24 * time.Hour)}
	case f.bytes:
		units = map[string]float64{"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	}
	if m := withUnit.FindStringSubmatch(text); m != nil {
		x, err := strconv.ParseFloat(m[1], 64)
		return math.Round(x * units[m[2]]), err == nil && units[m[2]] > 0
	}
	x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return x, err == nil && !isDuration(t)
}

// literal gives an unquoted scalar the type that it has in JSON.
func literal(text string) any {
	switch {
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return strings.EqualFold(text, "true")
	case jsonNumber.MatchString(text):
		return json.Number(text)
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") {
		return x // such as .5
	}
	return text
}
