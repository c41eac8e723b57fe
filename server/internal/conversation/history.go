package conversation

import (
	"context"
	"errors"

	"github.com/weft/weft"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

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
	return history, err
}
