package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/weft/weft/store"
)

// Repair cuts a damaged thread back to the rows before its first bad one. It returns
// what is left, and how many rows were lost. A sound thread is not changed.
func Repair(ctx context.Context, s store.Store, key store.Key) (j *Journal, lost int64, err error) {
	thread, err := s.Thread(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	_, rows, err := s.Read(ctx, key, store.Version{})
	var damage interface{ SoundRows() [][]byte }
	if errors.As(err, &damage) {
		rows, err = damage.SoundRows(), nil
	}
	if err != nil {
		return nil, 0, err
	}
	j, sound, err := readRows(rows)
	if errors.Is(err, ErrCorrupt) { // Some of that row may have been applied.
		j, sound, err = readRows(rows[:sound])
	}
	lost = thread.Version.Rows - int64(sound)
	switch {
	case err != nil || lost == 0:
		return j, 0, err
	case j.Root.Head == nil:
		return nil, 0, fmt.Errorf("%w from its first checkpoint on; restore it from a backup, or delete it", store.ErrDamaged)
	}
	j.Thread = thread
	j.Thread.Status = store.Idle
	if len(j.Root.Head.Tasks) > 0 {
		j.Thread.Status = store.Interrupted
	}
	return j, lost, j.Save(ctx, s, key, thread.Version)
}

// readRows reads a log up to the first row that it cannot, and counts those before.
func readRows(rows [][]byte) (*Journal, int, error) {
	j := New()
	for i, row := range rows {
		if err := j.readRow(int64(i), row); err != nil {
			return nil, i, err
		}
	}
	return j, len(rows), nil
}
