package journal

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/weft/weft/internal/lru"
	"github.com/weft/weft/store"
)

// Extent is how much of a log a caller needs.
type Extent bool

const (
	// Head is enough to read the newest state, and to go on from it.
	Head Extent = false
	// Whole has the history too.
	Whole Extent = true
)

// cacheBytes bounds the threads that a Cache keeps. Each counts as at least
// leastBytes: a short one is quick to load, and only gives the garbage collector
// more to trace.
const (
	cacheBytes = 128 << 20
	leastBytes = 256 << 10
)

// Cache holds the journals of recent threads. It is safe for concurrent use.
type Cache = lru.Cache[store.Key, *Journal]

// NewCache returns an empty Cache.
func NewCache() *Cache { return lru.New[store.Key, *Journal](cacheBytes) }

// Reader is the one way to read threads. It is a Store, so that all who are given
// it share its cache. The cache is only trusted as far as the store agrees.
type Reader struct {
	store.Store
	// Cache is nil for a Reader that is used once.
	Cache *Cache
}

// ReaderOf returns s if it is a Reader, and else a Reader of s with this cache.
func ReaderOf(s store.Store, cache *Cache) Reader {
	if r, ok := s.(Reader); ok {
		return r
	}
	return Reader{s, cache}
}

// Read returns the whole journal of a thread, for a caller that keeps it.
func Read(ctx context.Context, s store.Store, key store.Key) (*Journal, error) {
	return ReaderOf(s, nil).Open(ctx, key, Whole, "")
}

// View calls read with a thread's journal, which it must neither change nor keep.
func (r Reader) View(ctx context.Context, key store.Key, extent Extent, read func(*Journal) error) error {
	j, err := r.Open(ctx, key, extent, "")
	if err != nil {
		return err
	}
	defer r.Release(j)
	return read(j)
}

// Open returns a thread's journal, whose only user the caller is until Release. It
// also has the checkpoint with the id at, unless that is empty or unknown. A thread
// that does not exist has an empty journal; any other failure is an error.
func (r Reader) Open(ctx context.Context, key store.Key, extent Extent, at string) (*Journal, error) {
	if err := key.Validate(); err != nil {
		return nil, err
	}
	var j *Journal
	if r.Cache != nil {
		j, _ = r.Cache.Take(key)
	}
	switch {
	case j != nil && (extent == Head || !j.partial):
	case extent == Head:
		j = r.atSnapshot(ctx, key)
	default:
		j = New()
	}
	partial := j.partial
	j, err := r.catchUp(ctx, key, j)
	if partial && errors.Is(err, ErrCorrupt) { // A branch has begun before the snapshot.
		j, err = r.catchUp(ctx, key, New())
		if err == nil {
			j.gap = math.MaxInt32 // The next run ends with a snapshot that has the branch.
		}
	}
	if err != nil {
		return nil, err
	}
	if at != "" && j.partial {
		if c := j.Find(at); c == nil || c.N < j.floor {
			return r.Open(ctx, key, Whole, "")
		}
	}
	j.wanted = j.wanted || extent
	return j, nil
}

// Release caches a journal that holds just what the store does. One that has
// passed a snapshot is let go, unless its history is in use: to read it again
// takes less memory.
func (r Reader) Release(j *Journal) {
	if r.Cache != nil && len(j.Entries) > 0 && (j.wanted == Whole || !j.outgrown) {
		r.Cache.Put(j.Thread.Key, j, max(j.Size(), leastBytes))
	}
}

// shortLog is the number of rows up to which it does not pay to look for a snapshot.
const shortLog = 16

// atSnapshot returns an empty journal that stands just before the newest snapshot.
func (r Reader) atSnapshot(ctx context.Context, key store.Key) *Journal {
	j := New()
	thread, err := r.Thread(ctx, key)
	if err != nil || thread.Version.Rows <= shortLog {
		return j // The read of the whole log will say what is wrong.
	}
	last := store.Version{Incarnation: thread.Version.Incarnation, Rows: thread.Version.Rows - 1}
	thread, rows, err := r.Read(ctx, key, last)
	if err != nil || len(rows) == 0 {
		return j
	}
	if base, _ := cutBase(rows[len(rows)-1]); base > 0 && base < thread.Version.Rows {
		j.partial, j.Thread.Version = true, store.Version{Incarnation: thread.Version.Incarnation, Rows: base}
	}
	return j
}

// catchUp reads the rows that j, which it takes over, does not have yet.
func (r Reader) catchUp(ctx context.Context, key store.Key, j *Journal) (*Journal, error) {
	thread, rows, err := r.Read(ctx, key, j.Thread.Version)
	if errors.Is(err, store.ErrNotFound) {
		j = New()
		j.Thread.Key = key
		return j, nil
	}
	if err != nil {
		return nil, err
	}
	if thread.Version.Incarnation != j.Thread.Version.Incarnation {
		j = New()
	}
	first := j.Thread.Version.Rows
	if have := first + int64(len(rows)); have != thread.Version.Rows {
		return nil, fmt.Errorf("%w: it has %d rows of %d; restore it from a backup", ErrCorrupt, have, thread.Version.Rows)
	}
	for i, row := range rows {
		if err := j.readRow(first+int64(i), row); err != nil {
			return nil, fmt.Errorf("row %d: %w", first+int64(i)+1, err)
		}
	}
	j.Thread = thread
	return j, nil
}
