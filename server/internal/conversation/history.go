package conversation

import (
	"context"
	"errors"
	"iter"

	"github.com/weft/weft"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

// historyBatch is the most states of a history that are held at once.
const historyBatch = 16

// Checkpoints yields a thread's checkpoints that are older than before, or all for
// "", the newest first. expected is how many the caller is likely to take.
func (c *Client) Checkpoints(
	ctx context.Context, t *runs.Thread, before string, expected int,
) iter.Seq2[*weft.Snapshot[weft.Map], error] {
	return func(yield func(*weft.Snapshot[weft.Map], error) bool) {
		opts := weft.HistoryOptions{Before: before, Limit: min(expected, historyBatch)}
		for {
			batch, err := c.History(ctx, t, opts)
			if refusal.IsMissing(err) && opts.Before != before {
				return // The rest has been pruned meanwhile.
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, state := range batch {
				if !yield(state, nil) {
					return
				}
				opts.Before = state.ID
			}
			if len(batch) < opts.Limit {
				return
			}
			opts.Limit = historyBatch
		}
	}
}

// History returns a page of a thread's checkpoints, the newest first. Without the
// thread's graph there is only the newest.
func (c *Client) History(ctx context.Context, t *runs.Thread, opts weft.HistoryOptions) ([]*weft.Snapshot[weft.Map], error) {
	g := c.Registry.Graphs[t.Graph()]
	if g == nil {
		state, err := c.State(ctx, t, "")
		if err != nil || state.ID == "" || opts.Before != "" {
			return nil, err
		}
		return []*weft.Snapshot[weft.Map]{state}, nil
	}
	history, err := g.App.Thread(c.Runs.Threads, t.Key).History(ctx, &opts)
	if errors.Is(err, store.ErrNotFound) {
		err = refusal.Missing("checkpoint")
	}
	for _, state := range history {
		runs.ConcealIn(state)
	}
	return history, err
}
