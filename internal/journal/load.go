package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/weft/weft/store"
)

// Load returns the journal of a thread. Given an earlier one, which it takes
// over, it reads only what is new. A thread that does not exist has an empty
// journal; any other failure to read is an error.
func Load(ctx context.Context, s store.Store, key store.Key, j *Journal) (*Journal, error) {
	if err := key.Validate(); err != nil {
		return nil, err
	}
	if j == nil {
		j = New()
	}
	thread, rows, err := s.Read(ctx, key, j.Thread.Version)
	if errors.Is(err, store.ErrNotFound) {
		j = New()
		j.Thread.Key = key
		return j, nil
	}
	if err != nil {
		return nil, err
	}
	if thread.Version.Incarnation != j.Thread.Version.Incarnation && len(j.Entries) > 0 {
		j = New()
	}
	if have := j.Thread.Version.Rows + int64(len(rows)); have != thread.Version.Rows {
		return nil, fmt.Errorf("%w: it has %d rows of %d; restore it from a backup", ErrCorrupt, have, thread.Version.Rows)
	}
	for i, row := range rows {
		if err := j.readRow(row); err != nil {
			return nil, fmt.Errorf("row %d: %w", j.Thread.Version.Rows+int64(i)+1, err)
		}
	}
	j.Thread = thread
	return j, nil
}

func (j *Journal) readRow(row []byte) error {
	entries, err := j.codec.decode(row)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	for _, e := range entries {
		if err := j.Apply(e); err != nil {
			return err
		}
	}
	return nil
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
	j.codec = codec{}
	a := store.Append{
		Expect: expect, Replace: expect != store.Version{}, Status: j.Thread.Status,
		Metadata: j.Thread.Metadata,
	}
	for rest := j.Entries; len(rest) > 0 || a.Rows == nil; {
		n := min(len(rest), rowEntries)
		row, err := j.codec.encode(rest[:n])
		if err != nil {
			return err
		}
		a.Rows, rest = append(a.Rows, row), rest[n:]
	}
	version, err := s.Append(ctx, key, a)
	j.Thread.Key, j.Thread.Version = key, version
	return err
}
