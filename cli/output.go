package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/weft/weft/cli/internal/cells"
	"github.com/weft/weft/internal/text/excerpt"
)

// notef writes a line to stderr, with control characters escaped.
func (p *program) notef(format string, args ...any) {
	fmt.Fprintln(p.stderr, escape(fmt.Sprintf(format, args...)))
}

// printf writes to stdout, with control characters escaped if it is a terminal.
func (p *program) printf(format string, args ...any) error {
	text := fmt.Sprintf(format, args...)
	if _, ok := terminal(p.stdout); ok {
		text = escape(text)
	}
	if _, err := fmt.Fprint(p.stdout, text); err != nil {
		return fmt.Errorf("writing to standard output: %w", err)
	}
	return nil
}

// printJSON writes v to stdout as one JSON value. What a terminal would act on
// is written as \u escapes, wherever the output goes.
func (p *program) printJSON(v any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if _, ok := terminal(p.stdout); ok {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return p.printf("%s", escapeAs(encoded.String(), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
}

// printColumns writes rows of equal length with their columns lined up, in
// Chinese too. No cell can start a row of its own.
func (p *program) printColumns(rows [][]string) error {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = excerpt.Printable(cell)
			widths[i] = max(widths[i], cells.String(row[i]))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-cells.String(cell)+2))
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return p.printf("%s", b.String())
}

// terminal returns the file descriptor of a stream that is a terminal.
func terminal(stream any) (fd int, ok bool) {
	f, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(f.Fd()), term.IsTerminal(int(f.Fd()))
}

// escape makes visible what a terminal would act on: control characters other
// than newline and tab, and the marks that reorder text.
func escape(text string) string {
	return escapeAs(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) string {
		if r < utf8.RuneSelf {
			return fmt.Sprintf(`\x%02x`, r)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

func escapeAs(text string, spell func(rune) string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text { // invalid UTF-8 becomes U+FFFD
		if excerpt.Acts(r) && r != '\n' && r != '\t' {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
