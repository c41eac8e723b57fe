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
	comment  = regexp.MustCompile(`[\s\p{Zs}]#.*`)
	inQuotes = regexp.MustCompile(`^(?:"(?s:\\.|[^"\\])*"|'[^']*')`)
	escapes  = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`)
)

const blanks = " \t\u00a0\u3000\ufeff"

// dotenv reads NAME=value lines. It is not godotenv, whose errors quote the
// file, secrets included, and which drops a $ and what follows from a password.
type dotenv struct {
	environ  func(string) string
	vars     map[string]string
	mistakes []strictyaml.Mistake
	line     int
	// substituted counts the bytes that references have brought in.
	substituted int
}

func parseDotenv(text string, environ func(string) string) (map[string]string, []strictyaml.Mistake) {
	d := dotenv{environ: environ, vars: map[string]string{}, line: 1}
	for text != "" && d.substituted <= maxFileSize {
		rest := d.entry(strings.TrimLeft(text, blanks))
		d.line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return d.vars, d.mistakes
}

func (d *dotenv) fail(why string) {
	d.mistakes = append(d.mistakes, strictyaml.Mistake{Line: d.line, Text: why})
}

// entry reads the entry that text starts with, and returns the lines after it.
func (d *dotenv) entry(text string) string {
	line, rest, _ := strings.Cut(text, "\n")
	m := assignment.FindStringSubmatch(line)
	switch {
	case strings.TrimSpace(line) == "" || line[0] == '#' || bareName.MatchString(line):
	case m != nil:
		return d.assign(m[1], text[len(m[0]):])
	case strings.ContainsAny(line, "＝："):
		d.fail("this line has a full-width ＝ or ：; write NAME=value with an ASCII =")
	default:
		d.fail("this line is not NAME=value; write it so, or start it with # to make it a comment")
	}
	return rest
}

// assign reads the value that text starts with, and returns the lines after it.
func (d *dotenv) assign(name, text string) string {
	value := strings.TrimLeft(text, blanks)
	quoted := inQuotes.FindString(value)
	trailer, rest, _ := strings.Cut(value[len(quoted):], "\n")
	trailer = strings.TrimSpace(trailer)
	switch {
	case strings.HasPrefix(value, "“") || strings.HasPrefix(value, "‘"):
		d.fail(`the value is in curly quotes; use straight ones (") or none`)
	case quoted == "" && (strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'")):
		d.fail("the value's quote is never closed; add the closing " + value[:1])
		return ""
	case quoted == "":
		line, _, _ := strings.Cut(text, "\n")
		d.vars[name] = d.expand(name, strings.TrimSpace(comment.ReplaceAllString(line, "")))
	case trailer != "" && trailer[0] != '#':
		d.fail("there is text after the value's closing quote; put the whole value in one pair of quotes")
	case quoted[0] == '"':
		d.vars[name] = d.expand(name, escapes.Replace(quoted[1:len(quoted)-1]))
	default:
		d.vars[name] = quoted[1 : len(quoted)-1]
	}
	return rest
}

// expand replaces the references in the value of name.
func (d *dotenv) expand(name, value string) string {
	return reference.ReplaceAllStringFunc(value, func(ref string) string {
		m := reference.FindStringSubmatch(ref)
		braced, fallback, bare := m[1], m[2], m[3]
		if ref == `\$` {
			return "$"
		}
		if bare != "" {
			if cmp.Or(d.environ(bare), d.vars[bare]) != "" && d.environ(name) == "" {
				d.fail("this variable would not be replaced; write ${" + bare + `}, or \$ for a plain $`)
			}
			return ref
		}
		found := cmp.Or(d.environ(braced), d.vars[braced], fallback)
		d.substituted += len(found)
		if d.substituted > maxFileSize {
			d.fail("the ${…} references add up to more than 256 KiB; write the values out")
			return ""
		}
		return found
	})
}
