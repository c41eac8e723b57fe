package weft

import (
	"context"
	"fmt"
	"time"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
)

// cachedResults is how many results of its nodes a graph keeps.
const cachedResults = 1024

type cachedResult struct {
	command *Command
	expires time.Time
}

// cached is attempts, behind the node's cache.
func (t *task) cached(ctx context.Context, left *effects) (*Command, error) {
	f, ttl := t.frame, t.node.options.CacheFor
	input, err := t.payload.json()
	if input == nil && err == nil {
		input, err = jsonx.Marshal(f.g.asMap(f.g.only(f.state, t.node.reads)))
	}
	if err != nil {
		return nil, fmt.Errorf("its input cannot be written as JSON, to look it up in the cache: %w", err)
	}
	claims, _ := jsonx.Marshal(f.run.opts.Claims) // strings always have JSON
	sum := journal.Sum(f.run.key.Owner, string(claims), t.name, string(input))
	if hit, ok := f.g.results.Get(string(sum[:])); ok && time.Now().Before(hit.expires) {
		return hit.command, nil
	}
	cmd, err := t.attempts(ctx, left)
	// Neither a person's answer nor the handler's stand-in is the input's result.
	if err == nil && !left.asked && !left.handled {
		f.g.results.Put(string(sum[:]), cachedResult{cmd, time.Now().Add(ttl)}, 1)
	}
	return cmd, err
}
