package strictyaml

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
)

// hints say what is wrong with the lines that they match.
type hints []struct {
	line *regexp.Regexp
	text string
}

// of returns the first hint for a line, which counts from 1, or "".
func (h hints) of(lines []string, line int) string {
	for _, hint := range h {
		if line >= 1 && line <= len(lines) && hint.line.MatchString(lines[line-1]) {
			return hint.text
		}
	}
	return ""
}

// slips are common typing mistakes, some of which are valid YAML.
var slips = hints{
	{regexp.MustCompile(`^[ -]*\t\s*[^\s#]`), "this line is indented with a tab; YAML takes only spaces"},
	{regexp.MustCompile(`^[ -]*[\x{a0}\x{3000}]`),
		"this line is indented with a full-width or non-breaking space; use ordinary spaces"},
	{regexp.MustCompile(`^[ -]*[\w-]+ *：`),
		"this line has a full-width colon (：); write an ASCII colon and a space after the key"},
	{regexp.MustCompile(`^[ -]*[\w-]+:[\x{a0}\x{3000}]`),
		"the colon is followed by a full-width or non-breaking space; use an ordinary space"},
	{regexp.MustCompile("^```"), "this line is a Markdown code fence; remove it, and the other one"},
	{regexp.MustCompile(`^ *[\w-]+:[^\s/]`), "the colon after the key needs a space after it"},
}

// fixes are for a line that the parser has refused.
var fixes = hints{
	{regexp.MustCompile(`(: +|- +)[\[{](.*[^"'])?\$\{`), `inside [ ] or { }, put a reference in quotes: "${NAME}"`},
	{regexp.MustCompile(`^[ -]*[\w-]+: +[^\s"'\[{|>#][^#]*:( |$)`), "put a value that holds a colon and a space in quotes"},
	{regexp.MustCompile(`"[^"]*\\[^"nt\\]`), "put a value that holds a backslash in single quotes"},
}

var (
	quoted    = regexp.MustCompile(`"[^"]{2,}"|'[^']{2,}'`)
	emptyLine = regexp.MustCompile(`^\s*(#|$)`)
)

// explain rewrites a syntax error, which quotes the source and so its secrets.
func explain(text string, err error) Mistake {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return Mistake{1, "this is not valid YAML; check its indentation and quotes"}
	}
	lines := strings.Split(text, "\n")
	at := min(max(syntax.GetToken().Position.Line, 1), len(lines))
	// The parser often stops on a neighbour of the line that is wrong. Text that
	// lacks its colon runs on over blank lines and comments.
	above := at - 1
	for above >= 1 && emptyLine.MatchString(lines[above-1]) {
		above--
	}
	for _, line := range []int{at, at + 1, above} {
		if slip := slips.of(lines, line); slip != "" {
			return Mistake{line, slip}
		}
	}
	fix := cmp.Or(fixes.of(lines, at), "check the indentation, quotes and brackets here and just above")
	return Mistake{at, fmt.Sprintf("not valid YAML (%.120s); %s", quoted.ReplaceAllString(syntax.GetMessage(), "…"), fix)}
}
