package weft

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

// PruneOptions say which checkpoints of a thread to keep: those that meet
// either condition that is set. The newest is always kept.
type PruneOptions struct {
	// Keep keeps this many of the newest.
	Keep int
	// MaxAge keeps those that are younger than this.
	MaxAge time.Duration
}

// Prune drops a thread's older checkpoints, with their records and traces, in
// one transaction, and returns how many went. The rest read and resume as
// before, and the owner's usage totals stay. It needs no graph. A run that is
// under way on the thread loses it, so prune between runs.
func Prune(ctx context.Context, s store.Store, key Key, opts PruneOptions) (int, error) {
	if opts.Keep < 0 || opts.MaxAge < 0 || opts == (PruneOptions{}) {
		return 0, errors.New("weft: say what to keep when pruning: a positive Keep, MaxAge or both")
	}
	j, err := loadExisting(ctx, s, key)
	if err != nil {
		return 0, err
	}
	pruned, err := prune(ctx, s, j, opts)
	if err != nil {
		return 0, err
	}
	return len(j.History()) - len(pruned.History()), nil
}

// prune returns the thread's journal after pruning, which is j if nothing went.
func prune(ctx context.Context, s store.Store, j *journal.Journal, opts PruneOptions) (*journal.Journal, error) {
	history := j.History()
	first := max(0, len(history)-max(opts.Keep, 1))
	for opts.MaxAge > 0 && first > 0 && time.Since(time.UnixMilli(history[first-1].At)) < opts.MaxAge {
		first--
	}
	if first == 0 {
		return j, nil
	}
	pruned, err := j.Pruned(history[first:])
	if err == nil {
		pruned.Thread.Metadata = nil // leave it as it is in the store
		err = pruned.Save(ctx, s, j.Thread.Key, j.Thread.Version)
	}
	if err != nil {
		return nil, storeError("pruning", j.Thread.Key, err)
	}
	return pruned, nil
}

// prune prunes a thread whose run has ended, and keeps it cached.
func (s *session) prune(ctx context.Context, opts PruneOptions) error {
	pruned, err := prune(ctx, s.run.store, s.journal, opts)
	switch {
	case errors.Is(err, store.ErrStale): // the next run has begun, and will prune in its turn
	case err != nil:
		return err
	default:
		s.journal, s.cp = pruned, pruned.Checkpoint(s.cp.N)
	}
	return nil
}

// Copy makes a new thread of the same owner, with the whole history, the open
// interrupts and the metadata of another. It needs no graph.
func Copy(ctx context.Context, s store.Store, from Key, to string) error {
	j, err := loadExisting(ctx, s, from)
	if err != nil {
		return err
	}
	if j.Thread.Status == store.Busy {
		j.Thread.Status = store.Interrupted
	}
	key := Key{Owner: from.Owner, ID: to}
	switch err := j.Save(ctx, s, key, store.Version{}); {
	case errors.Is(err, store.ErrStale):
		return fail(ErrThreadExists, "copy to another id than %q", to)
	case err != nil:
		return storeError("saving", key, err)
	}
	return nil
}

func loadExisting(ctx context.Context, s store.Store, key Key) (*journal.Journal, error) {
	j, err := journal.Read(ctx, s, key)
	if err != nil {
		return nil, storeError("reading", key, err)
	}
	if j.Thread.Version == (store.Version{}) {
		return nil, fmt.Errorf("weft: the thread %q was %w", key.ID, store.ErrNotFound)
	}
	return j, nil
}
