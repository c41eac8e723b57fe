package markdown

import (
	"regexp"
	"strings"
)

var tableRule = regexp.MustCompile(`^[ |:]*-[ |:-]*$`)

// drawTable lines up the columns of a table. One that is too wide for the
// screen, or has no header, keeps its bars.
func drawTable(lines []string, size func() (columns, rows int)) string {
	var b strings.Builder
	rows, widths := measure(lines)
	total := 0
	for _, width := range widths {
		total += width + len("  ")
	}
	if columns, _ := size(); rows == nil || total > columns {
		for _, line := range lines {
			b.WriteString(inline(line).painted + "\n")
		}
		return b.String()
	}
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell.painted + strings.Repeat(" ", widths[i]-cell.width) + "  ")
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
		if n == 0 {
			b.WriteString(paint(strings.Repeat("─", total-len("  ")), faint) + "\n")
		}
	}
	return b.String()
}

// measure returns a table's cells and the widths of its columns, or nil if the
// lines are no table.
func measure(lines []string) (rows [][]span, widths []int) {
	if len(lines) < 2 || !tableRule.MatchString(lines[1]) {
		return nil, nil
	}
	for n, line := range lines {
		if n == 1 {
			continue
		}
		var styles []string
		if n == 0 {
			styles = []string{bold}
		}
		// NUL stands in for an escaped bar, as the input holds none.
		line = strings.TrimSuffix(strings.TrimSpace(strings.ReplaceAll(line, `\|`, "\x00"))[1:], "|")
		var row []span
		for i, text := range strings.Split(line, "|") {
			cell := inline(strings.ReplaceAll(strings.TrimSpace(text), "\x00", "|"), styles...)
			if i == len(widths) {
				widths = append(widths, 0)
			}
			row, widths[i] = append(row, cell), max(widths[i], cell.width)
		}
		rows = append(rows, row)
	}
	return rows, widths
}
