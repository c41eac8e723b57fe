package importer

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/weft/weft/internal/text/textfile"
	"github.com/weft/weft/store"
)

const (
	maxOwnersBytes = 256 << 20
	// headerRows is how far down a header may stand, under titles.
	headerRows = 20
	separators = ",;\t|"
)

// The headings of the two columns, the surest first: people may share a name.
var (
	threadHeadings = headings(`thread_(id)?`, `(session|conversation|会话|线程)_(id)?`, `id`)
	ownerHeadings  = headings(`(owner|所有者)_(id)?`, `(user|用户)_id`, `user|用户`, `(owner|user|用户|所有者)_(name|名)`)
)

// headings compiles patterns in which _ stands for any gap between words, or none.
func headings(patterns ...string) (list []*regexp.Regexp) {
	for _, pattern := range patterns {
		list = append(list, regexp.MustCompile(`(?i)^(`+strings.ReplaceAll(pattern, "_", `[\s_-]*`)+`)$`))
	}
	return list
}

// rounded matches a long number as a spreadsheet saves it, which several ids share.
var rounded = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)

// ReadOwners reads a table of threads and their owners, as spreadsheets save
// it. Without a header it has those two columns, in that order.
func ReadOwners(r io.Reader) (map[string]string, error) {
	text, err := textfile.Read(r, maxOwnersBytes)
	if err != nil {
		return nil, err
	}
	layout := layoutOf(text)
	owners := map[string]string{}
	for rows := newRows(text, layout.separator); ; {
		cells, line, err := rows()
		switch {
		case errors.Is(err, io.EOF) && len(owners) == 0:
			return nil, errors.New("it names no owner; give it rows of a thread's id and its owner, such as: chat-1,alice")
		case errors.Is(err, io.EOF):
			return owners, nil
		case err != nil:
			return nil, fmt.Errorf("%w; save it as CSV again", err)
		case line <= layout.header:
			continue
		case len(cells) > layout.width:
			return nil, fmt.Errorf("line %d has %d columns, not %d; "+
				"head the columns thread and owner, and quote a value that holds a separator", line, len(cells), layout.width)
		case len(cells) <= max(layout.thread, layout.owner):
			continue
		}
		thread, owner := cells[layout.thread], cells[layout.owner]
		if thread == "" || owner == "" {
			continue
		}
		if rounded.MatchString(owner) {
			return nil, fmt.Errorf("line %d has the owner %.40s, a long id that a spreadsheet has rounded; "+
				"export the table again, with that column as text", line, owner)
		}
		if err := store.ValidateOwner(owner); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if other := owners[thread]; other != "" && other != owner {
			return nil, fmt.Errorf("line %d gives the thread %.60q to %q, and an earlier one to %q; keep one of them",
				line, thread, owner, other)
		}
		owners[thread] = owner
	}
}

// layout says where a table has its data.
type layout struct {
	separator rune
	// header is the header's line, or 0.
	header               int
	thread, owner, width int
}

// layoutOf takes the separator that gives a header, or else the most pairs.
func layoutOf(text string) layout {
	best, most := layout{separator: ',', owner: 1, width: 2}, 0
	for _, separator := range separators {
		rows, pairs := newRows(text, separator), 0
		for range headerRows {
			cells, line, err := rows()
			if err != nil {
				break
			}
			thread, owner := heading(cells, threadHeadings), heading(cells, ownerHeadings)
			if thread >= 0 && owner >= 0 {
				return layout{separator, line, thread, owner, len(cells)}
			}
			if len(cells) == 2 {
				pairs++
			}
		}
		if pairs > most {
			best.separator, most = separator, pairs
		}
	}
	return best
}

// heading returns the column that the earliest pattern matches, or -1.
func heading(cells []string, patterns []*regexp.Regexp) int {
	for _, pattern := range patterns {
		if i := slices.IndexFunc(cells, pattern.MatchString); i >= 0 {
			return i
		}
	}
	return -1
}

// newRows returns what reads the next row, without padding or empty cells at its end.
func newRows(text string, separator rune) func() (cells []string, line int, err error) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return func() ([]string, int, error) {
		cells, err := r.Read()
		if err != nil {
			return nil, 0, err
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		line, _ := r.FieldPos(0)
		return cells, line, nil
	}
}
