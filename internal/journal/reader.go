package journal

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/lru"
	"github.com/weft/weft/store"
)

// Extent is how many checkpoints of a thread's history a caller needs.
type Extent int

const (
	// Head is enough to read the newest state, and to go on from it.
	Head Extent = 0
	// Whole is all of the log.
	Whole Extent = math.MaxInt
)

// cacheBytes bounds the threads that a Cache keeps. Each counts as at least
// leastBytes: a short one is quick to load, and only gives the garbage collector
// more to trace.
const (
	cacheBytes = 128 << 20
	leastBytes = 256 << 10
)

// Cache holds the journals of recent threads. It is safe for concurrent use.
type Cache = lru.Cache[cacheKey, *Journal]

// cacheKey names a thread's journal, or that of its end, which has no state.
type cacheKey struct {
	store.Key
	end bool
}

// NewCache returns an empty Cache.
func NewCache() *Cache { return lru.New[cacheKey, *Journal](cacheBytes) }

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
// also has the checkpoint with the id at, unless that is empty or unknown, and the extent
// counts back from there. A thread that does not exist has an empty journal; any other
// failure is an error.
func (r Reader) Open(ctx context.Context, key store.Key, extent Extent, at string) (*Journal, error) {
	if err := key.Validate(); err != nil {
		return nil, err
	}
	j := r.take(cacheKey{Key: key})
	for rows := int64(1); ; j = nil {
		switch {
		case extent == Whole && (j == nil || j.partial):
			j = New()
		case j == nil:
			j = r.atSnapshot(ctx, key, rows)
		}
		partial := j.partial
		caught, err := r.catchUp(ctx, key, j)
		switch {
		case partial && errors.Is(err, ErrCorrupt): // A branch has begun before the snapshot.
			extent = Whole
		case err != nil:
			return nil, err
		case !caught.covers(extent, at):
			// Each try reads the whole state, so they had better be few.
			rows = 4 * max(rows, caught.Thread.Version.Rows-caught.first)
		default:
			if extent == Whole || rows > 1 { // Its history is in use.
				caught.section.passed = 0
			}
			return caught, nil
		}
	}
}

// covers reports whether the journal has what Open promises.
func (j *Journal) covers(extent Extent, at string) bool {
	if !j.partial {
		return true
	}
	end := j.LastCheckpoint + 1
	if at != "" {
		c := j.Find(at)
		if c == nil || c.N < j.floor {
			return false
		}
		end = c.N
	}
	for _, c := range slices.Backward(j.Checkpoints) {
		if extent == Head || !j.HasAllOf(c) {
			break
		}
		if c.N < end && c.Scope == j.Root && !c.Hidden {
			extent--
		}
	}
	return extent == Head
}

// Release caches a journal that holds just what the store does. Of one that has
// outgrown its history, only what the newest state needs is kept.
func (r Reader) Release(j *Journal) {
	if r.Cache == nil || len(j.Entries) == 0 {
		return
	}
	if j.outgrown() {
		j = j.shrunk()
	}
	r.put(cacheKey{Key: j.Thread.Key}, j)
}

func (r Reader) take(key cacheKey) *Journal {
	if r.Cache == nil {
		return nil
	}
	j, _ := r.Cache.Take(key)
	return j
}

func (r Reader) put(key cacheKey, j *Journal) {
	if r.Cache != nil {
		r.Cache.Put(key, j, max(j.Size(), leastBytes))
	}
}

// shortLog is the number of rows up to which it does not pay to look for a snapshot.
const shortLog = 16

// atSnapshot is atEnd with the snapshot's state. If anything is wrong the journal stands
// at the beginning, and the read of the whole log will say what.
func (r Reader) atSnapshot(ctx context.Context, key store.Key, last int64) *Journal {
	j := r.atEnd(ctx, key, last)
	if !j.partial {
		return j
	}
	thread := j.Thread
	section := r.rowsFrom(ctx, thread, j.first)
	if len(section) == 0 {
		return New()
	}
	start, ok := cutRestart(section[0])
	if !ok || start >= j.first {
		return New()
	}
	rows := r.rowsFrom(ctx, thread, start)
	j.section.start = start
	if int64(len(rows)) < j.first-start || j.skim(rows[:j.first-start]) != nil {
		return New()
	}
	return j
}

// before returns an empty journal that stands at the last snapshot up to a place, or else
// at the beginning.
func (r Reader) before(ctx context.Context, thread store.Thread, place int64) *Journal {
	if place <= 0 {
		return New()
	}
	for _, row := range r.rowsFrom(ctx, thread, place) {
		if first := jsonx.First(row); first == '"' || first == restartMark {
			continue
		}
		if base, _ := cutBase(row); base > 0 && base <= place {
			return startingAt(thread, base)
		}
		break
	}
	return New()
}

// startingAt returns an empty journal whose next row is a snapshot's first.
func startingAt(thread store.Thread, base int64) *Journal {
	j := New()
	j.Thread, j.partial, j.first = thread, true, base
	j.Thread.Version.Rows = base
	return j
}

// rowsFrom returns a thread's rows from a place on, or none if they cannot be had.
func (r Reader) rowsFrom(ctx context.Context, thread store.Thread, place int64) [][]byte {
	since := store.Version{Incarnation: thread.Version.Incarnation, Rows: place}
	now, rows, err := r.Read(ctx, thread.Key, since)
	if err != nil || now.Version.Incarnation != since.Incarnation {
		return nil
	}
	return rows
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
		if err := j.readRow(row); err != nil {
			return nil, fmt.Errorf("row %d: %w", first+int64(i)+1, err)
		}
	}
	j.Thread = thread
	return j, nil
}
