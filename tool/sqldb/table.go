package sqldb

import (
	"fmt"
	"strings"

	"github.com/weft/weft/internal/text/excerpt"
)

// maxTable leaves room for the closing note under a tool's default MaxResult.
const maxTable = 30 << 10

// table writes a result as CSV. A bare NULL is the null value.
type table struct {
	maxRows, maxCell int
	text             strings.Builder
	rows             int
	cut              bool
}

func (t *table) header(names []string) {
	cells := make([]string, len(names))
	for i, name := range names {
		cells[i] = t.cell(name)
	}
	t.text.WriteString(strings.Join(cells, ","))
}

// add appends a row, and reports whether it had room. A value is nil, a string,
// binary data or a number.
func (t *table) add(values []any) bool {
	cells := make([]string, len(values))
	for i, value := range values {
		switch value := value.(type) {
		case nil:
			cells[i] = "NULL"
		case []byte:
			cells[i] = fmt.Sprintf("[%d bytes of binary data]", len(value))
		case float64:
			cells[i] = fmt.Sprintf("%.15g", value)
		default:
			cells[i] = t.cell(fmt.Sprint(value))
		}
	}
	line := "\n" + strings.Join(cells, ",")
	if t.rows == t.maxRows || t.rows > 0 && t.text.Len()+len(line) > maxTable {
		t.cut = true
		return false
	}
	t.text.WriteString(line)
	t.rows++
	return true
}

func (t *table) cell(s string) string {
	if kept := excerpt.Prefix(s, t.maxCell); kept != s {
		s = fmt.Sprintf("%s…[%d more bytes]", kept, len(s)-len(kept))
	}
	s = strings.ToValidUTF8(s, "\uFFFD")
	if s == "" || s == "NULL" || strings.ContainsAny(s, ",\"\r\n") {
		return quote(s)
	}
	return s
}

func (t *table) String() string {
	switch {
	case t.cut:
		return fmt.Sprintf("%s\n[only the first %d rows are shown; filter, aggregate or use OFFSET]", &t.text, t.rows)
	case t.rows == 0:
		return t.text.String() + "\n[no rows]"
	}
	return t.text.String()
}

// quote quotes a CSV field or an SQL name, which follow the same rule.
func quote(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }
