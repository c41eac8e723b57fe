package conversation

import (
	"context"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

// State returns a thread's state at a checkpoint, or its newest.
func (c *Client) State(ctx context.Context, t *runs.Thread, checkpoint string) (*weft.Snapshot[weft.Map], error) {
	return c.Runs.State(ctx, t.Key, t.Graph(), checkpoint)
}

// Edit applies an update to a thread, and returns the new checkpoint's id.
func (c *Client) Edit(ctx context.Context, t *runs.Thread, update *runs.Command, opts weft.UpdateOptions) (string, error) {
	if err := c.Need("editing the state"); err != nil {
		return "", err
	}
	g := c.Registry.Graphs[t.Graph()]
	if err := g.Admit(c.user); err != nil { // An edit runs the graph's routers.
		return "", err
	}
	if err := c.idle(ctx, t); err != nil {
		return "", err
	}
	cmd, err := update.AsEdit()
	if err != nil {
		return "", err
	}
	opts.Context = c.cfg.Context
	id, err := g.App.Thread(c.Runs.Threads, t.Key).UpdateState(ctx, cmd, &opts)
	if err != nil {
		return "", err
	}
	return id, c.Runs.Recheck(ctx, t.Key)
}

// Prune drops all of a thread's checkpoints but the newest.
func (c *Client) Prune(ctx context.Context, t *runs.Thread) error {
	err := c.idle(ctx, t)
	if err == nil {
		_, err = weft.Prune(ctx, c.Runs.Threads, t.Key, weft.PruneOptions{Keep: 1})
	}
	return err
}

// idle refuses a change that would take a thread away from a run that has begun.
func (c *Client) idle(ctx context.Context, t *runs.Thread) error {
	unfinished, err := c.Runs.ActiveRuns(ctx, t.Key)
	for _, run := range unfinished {
		if run.Attempt > 0 || run.Due <= time.Now().UnixMilli() {
			return refusal.Conflict.Codef("busy", "the thread is busy with the run %s; wait for it, or cancel it", run.ID)
		}
	}
	return err
}

// Inspect calls read with a thread's whole log, which shows the agent's prompts.
func (c *Client) Inspect(ctx context.Context, thread string, read func(*journal.Journal) error) error {
	t, err := c.Thread(ctx, thread)
	if err == nil {
		err = c.MayInspect()
	}
	if err != nil {
		return err
	}
	return c.Runs.Threads.View(ctx, t.Key, journal.Whole, func(j *journal.Journal) error {
		if err := runs.CheckReviewed(j); err != nil {
			return err
		}
		return read(j)
	})
}

// readTurns is [Client.Turns], with only what the log tells.
func (c *Client) readTurns(ctx context.Context, t *runs.Thread, cursor string, limit int) (page Page, err error) {
	var found bool
	err = c.Runs.Threads.ViewEnd(ctx, t.Key, rowsOfTurn*int64(limit+2), func(j *journal.Journal) bool {
		page, found = readPage(j, cursor, limit)
		return found
	})
	if err == nil && !found {
		err = refusal.Missing("checkpoint")
	}
	return page, err
}

// rowsOfTurn is a guess at how many rows of a log a turn takes.
const rowsOfTurn = 4

const (
	// titleKey is where a thread's metadata has its title.
	titleKey   = "title"
	titleBytes = 200
)

// titleOwner tells a thread from an earlier one with its key, and from itself before a rollback.
type titleOwner struct {
	key         store.Key
	incarnation int64
}

// Title returns a thread's own title, or else its first message. A thread that
// cannot be read has none, and says why when it is opened.
func (c *Client) Title(ctx context.Context, t *runs.Thread) string {
	title, _ := c.ReadTitle(ctx, t)
	return title
}

// ReadTitle is Title, with the reason if the thread cannot be read.
func (c *Client) ReadTitle(ctx context.Context, t *runs.Thread) (string, error) {
	if title, _ := t.Metadata[titleKey].(string); title != "" {
		return title, nil
	}
	owner := titleOwner{t.Key, t.Incarnation}
	title, known := c.titles.Get(owner)
	if known {
		return title, nil
	}
	err := c.Runs.Threads.ViewStart(ctx, t.Key, func(j *journal.Journal) bool {
		title = excerpt.Line(firstMessage(j), titleBytes)
		return title != ""
	})
	if title != "" {
		c.titles.Put(owner, title, 1)
	}
	return title, err
}

// Rename sets a thread's title. An empty one brings back its first message.
func (c *Client) Rename(ctx context.Context, thread, title string) (*runs.Thread, error) {
	return c.Runs.PatchThread(ctx, c.Key(thread), runs.ThreadSeed{Metadata: map[string]any{titleKey: excerpt.Line(title, titleBytes)}})
}

// Items returns the long-term store. Its methods take the owner.
func (c *Client) Items() store.ItemStore { return c.Runs.Items() }

// Usage returns the user's daily totals.
func (c *Client) Usage(ctx context.Context, q store.UsageQuery) ([]store.Charge, error) {
	return c.Runs.Threads.Usage(ctx, c.user.Owner, q)
}
