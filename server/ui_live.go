package server

import (
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/server/internal/transcript"
	"github.com/weft/weft/store"
)

// frameTime is the least time between two views of a chat.
const frameTime = 40 * time.Millisecond

// liveView is the end of a thread as it is now. Its Page has the last turn.
type liveView struct {
	transcript.Page
	// Run is the latest run, which Status and Failure are of.
	Run     string        `json:"run"`
	Status  runs.Status   `json:"status"`
	Paused  bool          `json:"paused"`
	Failure *runs.Failure `json:"failure"`
	// Keep says, for an item that was sent before, how many of its blocks stay. An
	// item with only a Key has not changed at all.
	Keep map[string]int `json:"keep"`
}

// draft is a reply that is streaming, and not in the log yet.
type draft struct {
	task            string
	chunk           runs.Chunk
	text, reasoning []byte
}

// liveChat is one connection's view of a thread.
type liveChat struct {
	*request
	key    store.Key
	run    string
	seq    int64
	drafts []*draft
	// sent holds the items of the last view.
	sent map[string]transcript.Item
}

// followChat sends a "view" whenever the thread changes. The first of a connection
// is whole, so a client that reconnects needs no place to go on from.
func (q *request) followChat() (any, error) {
	t, err := q.thread()
	if err != nil {
		return nil, err
	}
	news, stop := q.runs.Watch(t.Key)
	defer stop()
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	out, live := q.events(), &liveChat{request: q, key: t.Key}
	for {
		began := time.Now()
		view, err := live.view()
		if runs.IsNotFound(err) {
			_, _ = out.event("deleted", 0, true), out.flush() // it is the last either way
			return written{}, nil
		}
		if err == nil {
			err = out.event("view", 0, view)
		}
		if out.flush() != nil || q.ctx.Err() != nil {
			return written{}, nil
		}
		if err != nil {
			q.cfg.Logger.Warn("a stream was cut", "route", q.r.Pattern, "error", err)
			panic(http.ErrAbortHandler)
		}
		// A long reply is rendered less often, so that it takes a fifth of a core at most.
		rest := time.After(min(max(frameTime, 4*time.Since(began)), 2*time.Second))
		for changed := false; !changed || rest != nil; {
			select {
			case <-rest:
				rest = nil
			case <-news:
				changed = true
			case <-beat.C:
				if out.raw(": heartbeat\n\n"); out.flush() != nil {
					return written{}, nil
				}
			case <-q.runs.Closed():
				panic(http.ErrAbortHandler)
			case <-q.ctx.Done():
				return written{}, nil
			}
		}
	}
}

// view reads the run, its events and then the log, so that the log is never behind.
func (l *liveChat) view() (*liveView, error) {
	if _, err := l.thread(); err != nil {
		return nil, err
	}
	latest, err := l.runs.ActiveRuns(l.ctx, l.key)
	if err == nil && len(latest) == 0 {
		latest, err = l.runs.Runs(l.ctx, l.key, "", 1, 0)
	}
	if err != nil {
		return nil, err
	}
	view := &liveView{Keep: map[string]int{}}
	if len(latest) > 0 {
		run := latest[0]
		view.Run, view.Status, view.Paused, view.Failure = run.ID, run.Status, run.Outcome.Paused, run.Outcome.Failure
	}
	if view.Run != l.run || view.Status.Ended() {
		l.run, l.seq, l.drafts = view.Run, 0, nil
	}
	for more := view.Status == runs.Running; more; {
		var events []runs.Event
		if events, more, err = l.runs.Events(l.ctx, &runs.Run{Key: l.key, ID: l.run}, l.seq); err != nil {
			return nil, err
		}
		for _, e := range events {
			l.note(e)
		}
	}
	if view.Page, err = l.readPage(l.key, "", 1); err != nil {
		return nil, err
	}
	for _, turn := range view.Turns {
		l.addDrafts(turn)
		l.trim(turn, view.Keep)
	}
	return view, nil
}

func (l *liveChat) note(e runs.Event) {
	switch l.seq = e.Seq; e.Kind {
	case runs.Began:
		l.drafts = nil
	case runs.Chunked:
		i := slices.IndexFunc(l.drafts, func(d *draft) bool { return d.chunk.ID == e.Chunk.ID })
		if i < 0 { // a task's earlier reply has been written, or was given up
			l.drafts = append(slices.DeleteFunc(l.drafts, func(d *draft) bool { return d.task == e.Task }), &draft{task: e.Task, chunk: *e.Chunk})
			i = len(l.drafts) - 1
		}
		d := l.drafts[i]
		d.text, d.reasoning = append(d.text, e.Chunk.Text...), append(d.reasoning, e.Chunk.Reasoning...)
	}
}

func (l *liveChat) addDrafts(turn *transcript.Turn) {
	for _, d := range l.drafts {
		if !slices.ContainsFunc(turn.Items, func(item *transcript.Item) bool { return item.Key == d.chunk.ID }) {
			turn.Items = append(turn.Items, &transcript.Item{
				Key: d.chunk.ID, Kind: transcript.Reply, Name: d.chunk.Agent, Aside: d.chunk.Aside, Text: string(d.text), Reasoning: string(d.reasoning),
			})
		}
	}
}

// trim renders what has changed since the last view, and leaves out the rest.
func (l *liveChat) trim(turn *transcript.Turn, keep map[string]int) {
	sent := make(map[string]transcript.Item, len(turn.Items))
	for _, item := range turn.Items {
		old := l.sent[item.Key]
		if item.Blocks = old.Blocks; reflect.DeepEqual(*item, old) {
			sent[item.Key], *item = old, transcript.Item{Key: item.Key}
			continue
		}
		render(item)
		sent[item.Key] = *item
		same := 0
		for same < min(len(old.Blocks), len(item.Blocks)) && reflect.DeepEqual(old.Blocks[same], item.Blocks[same]) {
			same++
		}
		if keep[item.Key], item.Blocks = same, item.Blocks[same:]; item.Kind == transcript.Reply && !item.Done {
			item.Text = "" // it is only for copying
		}
	}
	l.sent = sent
}
