// Package prose lays out what the tools that find and read text give a model.
package prose

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/weft/weft/internal/text/excerpt"
)

// The most characters of a result's title and URL.
const (
	MaxTitle = 200
	MaxURL   = 2000
)

// Results is a numbered list of what a search found. The zero value is empty.
type Results struct{ blocks []string }

// Add appends a block: "[1] Title", the URL, and the snippet's lines that are
// not blank. So no text that was found can pass for the start of another block.
func (r *Results) Add(title, url, snippet string) {
	lines := []string{fmt.Sprintf("[%d] %s", len(r.blocks)+1, OneLine(title, MaxTitle)), OneLine(url, MaxURL)}
	for line := range strings.Lines(snippet) {
		line = strings.TrimRightFunc(strings.Map(printable, line), unicode.IsSpace)
		if line != "" {
			lines = append(lines, line)
		}
	}
	r.blocks = append(r.blocks, strings.Join(lines, "\n"))
}

// String returns the blocks with a blank line between them, or "No results."
func (r *Results) String() string {
	if len(r.blocks) == 0 {
		return "No results."
	}
	return strings.Join(r.blocks, "\n\n")
}

func printable(r rune) rune {
	if r != '\t' && unicode.IsControl(r) {
		return ' '
	}
	return r
}

// OneLine collapses spaces and control characters, and cuts after limit
// characters.
func OneLine(s string, limit int) string {
	s = strings.Join(strings.Fields(strings.Map(printable, s)), " ")
	for i := range s {
		limit--
		if limit < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

// Cut splits valid UTF-8 after at most size bytes, which must be enough for one
// character. It takes the end of a paragraph, line, sentence or word if it can.
func Cut(text string, size int) (head, rest string) {
	head = excerpt.Prefix(text, size)
	if head == text {
		return text, ""
	}
	for _, mark := range []string{"\n\n", "\n", "。", ". ", "，", " "} {
		if i := strings.LastIndex(head, mark); i > size/2 {
			head = head[:i+len(mark)]
			break
		}
	}
	return head, text[len(head):]
}
