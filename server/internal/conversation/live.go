package conversation

import (
	"context"
	"slices"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/runs"
)

// Live follows the end of one thread, for one reader.
type Live struct {
	c      *Client
	thread string
	run    string
	seq    int64
	drafts []*draft
}

// draft is a reply that is streaming, and not in the log yet.
type draft struct {
	task            string
	chunk           llm.Chunk
	text, reasoning []byte
}

// Live returns a new follower of a thread.
func (c *Client) Live(thread string) *Live { return &Live{c: c, thread: thread} }

// Now returns the last turn, with the replies that are under way, and the latest
// run, which is empty if there is none. It reads the run, its events and then the
// log, so that the log is never behind.
func (l *Live) Now(ctx context.Context) (Page, *runs.Run, error) {
	t, err := l.c.Thread(ctx, l.thread)
	if err != nil {
		return Page{}, nil, err
	}
	latest, err := l.c.Runs.ActiveRuns(ctx, t.Key)
	if err == nil && len(latest) == 0 {
		latest, err = l.c.Runs.Runs(ctx, t.Key, "", 1, 0)
	}
	if err != nil {
		return Page{}, nil, err
	}
	run := append(latest, new(runs.Run))[0]
	if run.ID != l.run || run.Status.Ended() {
		l.run, l.seq, l.drafts = run.ID, 0, nil
	}
	for more := run.Status == runs.Running; more; {
		var events []runs.Event
		events, more, err = l.c.Runs.Events(ctx, run, l.seq)
		if err != nil {
			return Page{}, nil, err
		}
		for _, e := range events {
			l.note(e)
		}
	}
	page, err := l.c.Turns(ctx, t, "", 1)
	for _, turn := range page.Turns {
		l.addDrafts(turn)
	}
	return page, run, err
}

func (l *Live) note(e runs.Event) {
	l.seq = e.Seq
	switch e.Kind {
	case runs.Began:
		l.drafts = nil
	case runs.Chunked:
		i := slices.IndexFunc(l.drafts, func(d *draft) bool { return d.chunk.MessageID == e.Chunk.MessageID })
		if i < 0 { // A task's earlier reply has been written, or was given up.
			l.drafts = slices.DeleteFunc(l.drafts, func(d *draft) bool { return d.task == e.Task })
			i, l.drafts = len(l.drafts), append(l.drafts, &draft{task: e.Task, chunk: *e.Chunk})
		}
		d := l.drafts[i]
		d.text, d.reasoning = append(d.text, e.Chunk.Text...), append(d.reasoning, e.Chunk.Reasoning...)
	}
}

func (l *Live) addDrafts(turn *Turn) {
	for _, d := range l.drafts {
		if !slices.ContainsFunc(turn.Items, func(item *Item) bool { return item.Key == d.chunk.MessageID }) {
			turn.Items = append(turn.Items, &Item{
				Key: d.chunk.MessageID, Kind: Reply, Name: d.chunk.Agent, Aside: d.chunk.Aside, Text: string(d.text), Reasoning: string(d.reasoning),
			})
		}
	}
}
