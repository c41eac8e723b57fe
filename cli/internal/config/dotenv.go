package config

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/weft/weft/cli/internal/config/internal/strictyaml"
)

var (
	assignment = regexp.MustCompile(`^(?:export[ \t]+)?([A-Za-z_][A-Za-z0-9_.-]*)[ \t]*=`)
	reference  = regexp.MustCompile(`\\\$|\$\{([A-Za-z_]\w*)(?::-([^}$]*))?\}|\B\$([A-Za-z_]\w+)`)
	// bareName is how Docker's files say that a variable comes from outside.
	bareName = regexp.MustCompile(`^(export +)?[A-Z_]+ *$`)
	comment  = regexp.MustCompile(`[\s\p{Zs}]#`)
)

// parseDotenv reads NAME=value lines. It is not godotenv, whose errors quote the
// file, secrets included, and which drops a $ and what follows from a password.
func parseDotenv(text string, environ func(string) string) (map[string]string, []strictyaml.Mistake) {
	vars, total := map[string]string{}, 0
	var mistakes []strictyaml.Mistake
	unbraced := "" // a variable that is set, and that the last value names as $NAME
	expand := func(ref string) string {
		m := reference.FindStringSubmatch(ref)
		if m[3] != "" {
			if cmp.Or(environ(m[3]), vars[m[3]]) != "" {
				unbraced = m[3]
			}
			return ref
		}
		if m[1] == "" {
			return "$"
		}
		value := cmp.Or(environ(m[1]), vars[m[1]], m[2])
		if total += len(value); total > maxFileSize {
			return ""
		}
		return value
	}
	for number := 1; text != ""; number++ {
		fail := func(why string) { mistakes = append(mistakes, strictyaml.Mistake{Line: number, Text: why}) }
		line, rest, _ := strings.Cut(text, "\n")
		whole := text
		text = rest
		trimmed := strings.TrimLeft(line, " \t\u00a0\u3000\ufeff")
		m := assignment.FindStringSubmatch(trimmed)
		switch {
		case strings.TrimSpace(trimmed) == "" || trimmed[0] == '#' || bareName.MatchString(trimmed):
			continue
		case m == nil && strings.ContainsAny(line, "＝："):
			fail("this line has a full-width ＝ or ：; write NAME=value with an ASCII =")
			continue
		case m == nil:
			fail("this line is not NAME=value; write it so, or start it with # to make it a comment")
			continue
		}
		name, raw := m[1], trimmed[len(m[0]):]
		value := strings.TrimLeft(raw, " \t\u00a0\u3000")
		switch {
		case strings.HasPrefix(value, "“") || strings.HasPrefix(value, "‘"):
			fail(`the value is in curly quotes; use straight ones (") or none`)
			continue
		case strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'"):
			quoted := whole[len(line)-len(value):]
			inside, after, closed := unquote(quoted)
			if !closed {
				fail("the value's quote is never closed; add the closing " + quoted[:1])
				return vars, mistakes
			}
			trailer, rest, _ := strings.Cut(after, "\n")
			if trailer = strings.TrimSpace(trailer); trailer != "" && trailer[0] != '#' {
				fail("there is text after the value's closing quote; put the whole value in one pair of quotes")
			}
			number += strings.Count(quoted[:len(quoted)-len(after)], "\n")
			if text, value = rest, inside; quoted[0] == '"' {
				value = reference.ReplaceAllStringFunc(value, expand)
			}
		default:
			if at := comment.FindStringIndex(raw); at != nil {
				raw = raw[:at[0]]
			}
			value = reference.ReplaceAllStringFunc(strings.TrimSpace(raw), expand)
		}
		if total > maxFileSize {
			fail("the ${…} references add up to more than 256 KiB; write the values out")
			return vars, mistakes
		}
		if unbraced != "" && environ(name) == "" {
			fail("this variable would not be replaced; write ${" + unbraced + `}, or \$ for a plain $`)
		}
		vars[name], unbraced = value, ""
	}
	return vars, mistakes
}

// unquote splits text, which starts with a quote, at the closing one.
func unquote(text string) (inside, after string, closed bool) {
	var b strings.Builder
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return b.String(), text[i+1:], true
		}
		if c == '\\' && text[0] == '"' && i+1 < len(text) {
			if at := strings.IndexByte(`nrt"\`, text[i+1]); at >= 0 {
				c = "\n\r\t\"\\"[at]
				i++
			}
		}
		b.WriteByte(c)
	}
	return "", "", false
}
