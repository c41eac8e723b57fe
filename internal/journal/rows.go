package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/store"
)

// A row's first byte says what it is:
//
//	[  entries
//	"  one large string, which the next row of another kind refers to
//	=  a summary, compressed
//	!  the numbering of strings begins again; then the place from which summaries give the state
//	{  a snapshot
//	+  an upload
//	@  the place of the "!" row of the newest snapshot, and then any of [ = { +
//
// So a row tells a reader where it may start.
const (
	summaryMark = '='
	restartMark = '!'
	baseMark    = '@'
)

// cutBase parts a row into the place that it names, or 0, and the rest.
func cutBase(row []byte) (base int64, rest []byte) {
	if len(row) == 0 || row[0] != baseMark {
		return 0, row
	}
	rest = bytes.TrimLeft(row[1:], "0123456789")
	base, _ = strconv.ParseInt(string(row[1:len(row)-len(rest)]), 10, 64) // Without a place, a reader starts at the beginning.
	return base, rest
}

// cutRestart returns the place that a "!" row names, and whether the row is one.
func cutRestart(row []byte) (start int64, ok bool) {
	digits, ok := bytes.CutPrefix(row, []byte{restartMark})
	if !ok {
		return 0, false
	}
	start, err := strconv.ParseInt(string(digits), 10, 64)
	return start, err == nil && start >= 0
}

// readRow applies the log's next row.
func (j *Journal) readRow(row []byte) error {
	if start, ok := cutRestart(row); ok {
		j.restart(start)
		return nil
	}
	j.section.count(row)
	upload, err := uploadOf(row)
	if err != nil {
		return err
	}
	if upload != nil {
		return j.Apply(&Entry{At: j.now(), File: upload})
	}
	base, row := cutBase(row)
	first := jsonx.First(row)
	if first == summaryMark { // A "!" follows, so no row refers to its strings.
		return nil
	}
	if first == '"' && len(row) >= minLarge {
		j.codec.skim(row)
		return nil
	}
	text, err := j.codec.expand(row)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	j.size += 2 * len(text)
	if first == '{' {
		return j.readSnapshot(base, text)
	}
	var entries []*Entry
	if err := jsonx.UnmarshalOwn(text, &entries); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return j.applyStored(entries)
}

// applyStored applies entries as a row holds them.
func (j *Journal) applyStored(entries []*Entry) error {
	for _, e := range entries {
		if e != nil {
			e.At = j.now() + e.Delta
		}
		if err := j.Apply(e); err != nil {
			return err
		}
	}
	return nil
}

// encode returns the rows that hold entries.
func (j *Journal) encode(entries []*Entry) ([][]byte, error) {
	text, err := jsonx.Marshal(entries)
	if err != nil {
		return nil, err
	}
	return j.pack(text)
}

// pack returns the rows that hold a JSON text.
func (j *Journal) pack(text []byte) ([][]byte, error) {
	if jsonx.Deeper(text, maxRowDepth) {
		return nil, fmt.Errorf("a value is nested over %d levels deep, and could not be read back", maxRowDepth)
	}
	rows := j.codec.share(j.section.prefix(), text)
	j.size += 2 * len(text)
	for _, row := range rows {
		j.section.count(row)
	}
	return rows, nil
}

// prefix returns what the section's rows start with.
func (s *section) prefix() []byte {
	if s.base == 0 {
		return nil
	}
	return strconv.AppendInt([]byte{baseMark}, s.base, 10)
}

// stored returns entries as a row holds them, after one that happened at the time given.
func stored(entries []*Entry, at int64) []*Entry {
	out := make([]*Entry, len(entries))
	for i, e := range entries {
		e.Delta, at = e.At-at, e.At
		out[i] = abridged(e)
	}
	return out
}

// rowEntries is how many entries Save puts in one row.
const rowEntries = 256

// Save stores the whole of j as the log of the thread key, in one transaction.
// The thread must be at the version expect, which is zero for a new thread.
// The status and metadata are those of j.Thread.
func (j *Journal) Save(ctx context.Context, s store.Store, key store.Key, expect store.Version) error {
	if err := key.Validate(); err != nil {
		return err
	}
	if j.partial {
		return errors.New("journal: only a whole log can be saved")
	}
	j.codec, j.size, j.section = codec{}, 0, section{newRuns: slices.Sorted(maps.Keys(j.runs))}
	a := store.Append{
		Expect: expect, Replace: expect != store.Version{}, Status: j.Thread.Status,
		Metadata: j.Thread.Metadata, Contents: j.Contents(),
	}
	for rest := stored(j.Entries, 0); len(rest) > 0 || a.Rows == nil; {
		n := min(len(rest), rowEntries)
		rows, err := j.encode(rest[:n])
		if err != nil {
			return err
		}
		a.Rows, rest = append(a.Rows, rows...), rest[n:]
	}
	version, err := s.Append(ctx, key, a)
	j.Thread.Key, j.Thread.Version = key, version
	return err
}
