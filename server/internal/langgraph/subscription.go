package langgraph

import (
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
)

// subscription asks for the thread protocol's events.
type subscription struct {
	Filter
	Since *int64 `json:"since,omitempty"`
}

// streamEvents replays a thread's events and follows it. The thread need not
// exist yet, as some clients subscribe before their first run.
func (q streamRoutes) streamEvents() (any, error) {
	var b subscription
	if err := q.Decode(&b); err != nil {
		return nil, err
	}
	if len(b.Channels) == 0 || len(b.Channels) > 100 || len(b.Namespaces) > 1000 {
		return nil, refusal.Invalid.Errorf("channels must name some of %v", Channels)
	}
	for _, channel := range b.Channels {
		if name, _, _ := strings.Cut(channel, ":"); !slices.Contains(Channels, name) {
			return nil, refusal.Invalid.Errorf("the channel %.40q is unknown; use any of %v", channel, Channels)
		}
	}
	key := q.Key(q.Path("thread_id"))
	translator := &Protocol{States: q.states(key), Python: q.isPython()}
	seq, err := q.replayFrom(key, &b, translator.Python)
	if err != nil {
		return nil, err
	}
	var since int64
	if b.Since != nil {
		since = *b.Since
	}
	out, opened := q.Events(), time.Now().UnixMilli()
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
			params := object{"namespace": append([]string{}, frame.Path...), "timestamp": frame.At, "data": data}
			if frame.Node != "" {
				params["node"] = frame.Node
			}
			q.holdBackEnd(out, opened, e, frame)
			event := object{"type": "event", "event_id": eventID(e, frame), "seq": frame.ID, "method": frame.Name, "params": params}
			if err := out.Event(frame.Name, frame.ID, event); err != nil {
				return err
			}
		}
		return nil
	})
}
