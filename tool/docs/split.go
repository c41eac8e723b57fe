package docs

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/weft/weft/tool/internal/prose"
	"github.com/weft/weft/tool/search"
)

const (
	maxPassage = 1200 // bytes
	maxHeading = 300  // bytes; a longer line is text
)

var (
	hashHeading = regexp.MustCompile(`^ {0,3}(#{1,6})[\s\p{Zs}]+(.+?)(?:\s+#+)?$`)
	colourCode  = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	frontMatter = regexp.MustCompile(`\A---[ \t]*\n[\w-]+:(?s:.*?)\n---[ \t]*\n`)
)

// splitter gathers the passages of one file.
type splitter struct {
	name     string
	headings [6]string
	level    int // of the current heading, or 0 before the first
	body     []string
	passages []search.Result
}

// split cuts a file at its headings, and long sections at their paragraphs.
func split(name, text string) []search.Result {
	s := &splitter{name: name}
	text = colourCode.ReplaceAllString(text, "")
	if matter := frontMatter.FindString(text); matter != "" {
		s.body, text = []string{strings.Trim(matter, "- \t\n"), ""}, text[len(matter):]
	}
	fence := ""
	for line := range strings.Lines(text) {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		bare := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(bare, "~~~"), strings.HasPrefix(bare, "```") && !strings.Contains(strings.TrimLeft(bare, "`"), "`"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, bare[:1]))]
		case s.heading(line):
			continue
		}
		s.body = append(s.body, line)
	}
	s.endSection(1)
	return s.passages
}

// heading starts a section if line is a heading, or underlines one.
func (s *splitter) heading(line string) bool {
	level, title, last := 0, "", len(s.body)-1
	if len(line) > maxHeading {
		return false
	}
	if match := hashHeading.FindStringSubmatch(line); match != nil {
		level, title = len(match[1]), match[2]
	} else if len(line) >= 3 && (strings.Trim(line, "=") == "" || strings.Trim(line, "-") == "") &&
		last >= 0 && s.body[last] != "" && len(s.body[last]) <= maxHeading && (last == 0 || s.body[last-1] == "") {
		level, title, s.body = 1+strings.Count(line[:1], "-"), s.body[last], s.body[:last]
	} else {
		return false
	}
	s.endSection(level)
	clear(s.headings[level-1:])
	s.level, s.headings[level-1] = level, strings.TrimSpace(title)
	return true
}

// endSection adds the passages that stand before a heading of level next.
func (s *splitter) endSection(next int) {
	var trail []string
	for _, heading := range s.headings {
		if heading != "" {
			trail = append(trail, heading)
		}
	}
	p := search.Result{Title: cmp.Or(strings.Join(trail, " > "), path.Base(s.name)), URL: s.name}
	if s.level > 0 {
		p.URL += "#" + anchor(s.headings[s.level-1])
	}
	text := strings.TrimSpace(strings.Join(s.body, "\n"))
	s.body = s.body[:0]
	if text == "" && next <= s.level {
		s.passages = append(s.passages, p) // no subsection will carry this heading
	}
	for text != "" {
		head, rest := prose.Cut(text, maxPassage)
		p.Snippet, text = strings.TrimSpace(head), strings.TrimSpace(rest)
		s.passages = append(s.passages, p)
	}
}

// anchor writes a heading as the fragment of a link to it.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return '-'
		case r == '-', r == '_', unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
