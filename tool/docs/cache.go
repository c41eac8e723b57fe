package docs

import (
	"context"
	"io/fs"
	"slices"
	"sync"
)

// Bounds on the indexes kept for all owners together.
const (
	maxCachedFolders = 256
	maxCachedBytes   = 2 * maxFolderBytes
)

// cache keeps the indexes of the folders that were searched last.
type cache struct {
	mu    sync.Mutex
	slots []*slot // the most recently used first
}

type slot struct {
	dir   string
	bytes int64         // guarded by cache.mu
	turn  chan struct{} // a lock on index that a cancelled call stops waiting for
	index *index
}

// get returns an index of fsys as it is now. Parallel calls build it once.
func (c *cache) get(ctx context.Context, dir string, fsys fs.FS) (*index, error) {
	now, err := list(ctx, fsys)
	if err != nil {
		return nil, err
	}
	s := c.use(dir, now.bytes)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.index == nil || !s.index.current(fsys, now) {
		s.index, err = build(ctx, fsys, now)
		if err != nil {
			return nil, err
		}
	}
	return s.index, nil
}

func (c *cache) use(dir string, bytes int64) *slot {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &slot{dir: dir, turn: make(chan struct{}, 1)}
	if i := slices.IndexFunc(c.slots, func(s *slot) bool { return s.dir == dir }); i >= 0 {
		s = c.slots[i]
		c.slots = slices.Delete(c.slots, i, i+1)
	}
	s.bytes = bytes
	c.slots = slices.Insert(c.slots, 0, s)
	var total int64
	for i, kept := range c.slots {
		total += kept.bytes
		if total > maxCachedBytes || i == maxCachedFolders {
			c.slots = slices.Delete(c.slots, i, len(c.slots))
			break
		}
	}
	return s
}
