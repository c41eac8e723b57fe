package server

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/internal/frames"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/store"
)

// subscription asks for the thread protocol's events.
type subscription struct {
	frames.Filter
	Since *int64 `json:"since,omitempty"`
}

// awaitsOutput reports whether the subscription is that of the JS SDK's
// threads.stream(), which only its filter gives away. React's has a depth.
func (b *subscription) awaitsOutput() bool {
	i := slices.Index(b.Channels, "lifecycle")
	return b.Namespaces == nil && b.Depth == nil && len(b.Channels) > 2 && i >= 0 && slices.Index(b.Channels, "input") == i+1
}

// replayFrom returns the position after which a subscription is sent events.
//
// Each SDK has a stream that takes the first end that it sees for that of its own
// run. On a thread with a history, that one must be spared the earlier runs.
func (q *request) replayFrom(key store.Key, b *subscription, python bool) (int64, error) {
	switch {
	case b.Since != nil:
		return q.runs.Rewind(q.ctx, key, *b.Since/frames.Stride)
	case python && slices.Equal(b.Channels, []string{"lifecycle", "input"}):
		id, err := q.newestRun(key)
		if err != nil || id == "" {
			return 0, err
		}
		return q.runs.Before(q.ctx, key, id)
	case python || !b.awaitsOutput():
		return 0, nil
	}
	// JavaScript subscribes after its run.start, and again when it reconnects.
	unfinished, err := q.runs.ActiveRuns(q.ctx, key)
	if err != nil {
		return 0, err
	}
	if len(unfinished) > 0 && unfinished[0].Due <= time.Now().UnixMilli() {
		return q.runs.Before(q.ctx, key, unfinished[0].ID)
	}
	last, err := q.runs.LastSeq(q.ctx, key)
	if err != nil {
		return 0, err
	}
	return q.runs.Rewind(q.ctx, key, last)
}

// startGrace is how long Python's watcher is kept from the end of an earlier run.
const startGrace = 300 * time.Millisecond

// newestRun returns the id of the thread's newest run, or "". Python's watcher is
// opened side by side with run.start, so its run may be yet to come.
func (q *request) newestRun(key store.Key) (string, error) {
	news, stop := q.runs.Watch(key)
	defer stop()
	grace := time.NewTimer(startGrace)
	defer grace.Stop()
	for waited := false; ; {
		newest, err := q.runs.Runs(q.ctx, key, "", 1, 0)
		if err != nil || len(newest) == 0 {
			return "", err
		}
		if !newest[0].Status.Ended() || waited {
			return newest[0].ID, nil
		}
		select {
		case <-news:
		case <-grace.C:
			waited = true
		case <-q.ctx.Done():
			return "", q.ctx.Err()
		}
	}
}

// subscribeTime is how long the JS client gets, on a new stream, before it hears
// that a run is over. It subscribes to more channels after run.start, and ends
// them all, still empty, if the end overtakes them on the first stream.
const subscribeTime = 400 * time.Millisecond

// linger sends what is buffered, and waits until then.
func (q *request) linger(out *sender, then time.Time) {
	if wait := min(time.Until(then), subscribeTime); wait > 0 && out.flush() == nil {
		select {
		case <-time.After(wait):
		case <-q.ctx.Done():
		}
	}
}

// streamEvents replays a thread's events and follows it. The thread need not
// exist yet, as some clients subscribe before their first run.
func (q *request) streamEvents() (any, error) {
	var b subscription
	if err := q.decode(&b); err != nil {
		return nil, err
	}
	if len(b.Channels) == 0 || len(b.Channels) > 100 || len(b.Namespaces) > 1000 {
		return nil, invalid("channels must name some of %v", frames.Channels)
	}
	for _, channel := range b.Channels {
		if name, _, _ := strings.Cut(channel, ":"); !slices.Contains(frames.Channels, name) {
			return nil, invalid("the channel %.40q is unknown; use any of %v", channel, frames.Channels)
		}
	}
	key := q.key(q.r.PathValue("thread_id"))
	translator := &frames.Protocol{States: q.states(key), Python: strings.HasPrefix(q.r.UserAgent(), "langgraph-sdk-py")}
	seq, err := q.replayFrom(key, &b, translator.Python)
	if err != nil {
		return nil, err
	}
	var since int64
	if b.Since != nil {
		since = *b.Since
	}
	out, opened := q.events(), time.Now().UnixMilli()
	return q.follow(out, &runs.Run{Key: key}, seq, func(e runs.Event) error {
		for _, frame := range translator.Translate(e) {
			if frame.ID <= since || !b.Passes(frame) {
				continue
			}
			data, err := frame.Data()
			if err != nil {
				return err
			} else if data == nil {
				continue
			}
			params := wire.Object{"namespace": append([]string{}, frame.Path...), "timestamp": frame.At, "data": data}
			if frame.Node != "" {
				params["node"] = frame.Node
			}
			id := strconv.FormatInt(frame.ID, 10)
			if frame.Name == "lifecycle" && len(frame.Path) == 0 {
				id = "synth:" + e.RunID + ":" + id // this is how the React hook learns whose start or end it is
				if e.Kind == runs.Ended && !translator.Python {
					q.linger(out, time.UnixMilli(min(opened, e.At)).Add(subscribeTime))
				}
			}
			event := wire.Object{"type": "event", "event_id": id, "seq": frame.ID, "method": frame.Name, "params": params}
			if err := out.event(frame.Name, frame.ID, event); err != nil {
				return err
			}
		}
		return nil
	})
}
