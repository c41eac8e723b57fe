package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/internal/frames"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/store"
)

// follow passes on a thread's events after seq as they are stored: those of one
// run, to its end, or if it has only a Key those of all, until the client goes.
// A failure cuts the connection, so that the client reconnects.
func (q *request) follow(out *sender, of *runs.Run, seq int64, each func(runs.Event) error) (any, error) {
	news, stop := q.runs.Watch(of.Key)
	defer stop()
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	f := &follower{request: q, of: of, seq: seq, each: each}
	for closing := false; ; {
		ended, err := f.catchUp()
		if err = errors.Join(err, out.flush()); ended || q.ctx.Err() != nil || out.err != nil {
			return written{}, nil
		}
		if err != nil || closing {
			if err != nil {
				q.cfg.Logger.Warn("a stream was cut", "route", q.r.Pattern, "error", err)
			}
			panic(http.ErrAbortHandler)
		}
		for waiting := true; waiting; {
			select {
			case <-beat.C:
				out.raw(": heartbeat\n\n")
				waiting = out.flush() == nil
			case <-news:
				waiting = false
			case <-q.runs.Closed():
				waiting, closing = false, true
			case <-q.ctx.Done():
				return written{}, nil
			}
		}
	}
}

// follower is a reader's place in a thread's events.
type follower struct {
	*request
	of   *runs.Run
	seq  int64
	each func(runs.Event) error
	// begun is the run whose start has been passed on, and whose end has not.
	begun string
}

// pass hands on an event. A run that is rolled back takes its events with it,
// its end included, so that is made up when those of another run follow.
func (f *follower) pass(e runs.Event) error {
	if f.begun != "" && f.begun != e.RunID {
		if err := f.each(vanished(f.begun)); err != nil {
			return err
		}
	}
	if f.begun = e.RunID; e.Kind == runs.Ended {
		f.begun = ""
	}
	return f.each(e)
}

// vanished returns the end of a run that no longer exists.
func vanished(id string) runs.Event {
	return runs.EndOf(&runs.Run{ID: id, Status: runs.Cancelled, Updated: time.Now()})
}

// catchUp passes on the events that are stored, and reports whether the run is over.
func (f *follower) catchUp() (ended bool, err error) {
	var over *runs.Run
	for read := false; ; read = true {
		events, more, err := f.runs.Events(f.ctx, f.of, f.seq)
		if err != nil {
			return false, err
		}
		for _, e := range events {
			if f.seq = e.Seq; e.Kind == runs.Ended && f.of.ID != "" {
				return true, f.each(e)
			}
			if err := f.pass(e); err != nil {
				return false, err
			}
		}
		switch {
		case more:
			continue
		case over != nil: // it never began, was rolled back, or its events have expired
			return true, f.each(runs.EndOf(over))
		case read || len(events) > 0 || f.of.ID == "" && f.begun == "":
			return false, nil
		case f.of.ID == "":
			if _, err = f.runs.Run(f.ctx, f.of.Key, f.begun); runs.IsNotFound(err) {
				err = f.pass(vanished(f.begun))
			}
			return false, err
		}
		// News without events is about the run itself.
		if over, err = f.runs.Ended(f.ctx, f.of); runs.IsNotFound(err) {
			over = &runs.Run{ID: f.of.ID, Status: runs.Cancelled}
		} else if err != nil || over == nil {
			return false, err
		}
	}
}

// states returns what looks up the states that a thread's events refer to.
func (q *request) states(key store.Key) frames.States {
	return func(graph, checkpoint string) (wire.Object, error) {
		snapshot, err := q.runs.Snapshot(q.ctx, &runs.Thread{Key: key, Metadata: map[string]any{runs.KeyGraph: graph}}, checkpoint)
		if runs.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return wire.Values(snapshot.Values), nil
	}
}

// lastEventID returns the id that the client has seen, 0 for none, and whether it said.
func (q *request) lastEventID() (id int64, given bool, err error) {
	text := q.r.Header.Get("Last-Event-ID")
	if text == "" || text == "-" {
		return 0, text != "", nil
	}
	if id, err = strconv.ParseInt(text, 10, 64); err != nil {
		return 0, false, invalid("Last-Event-ID must be the id of an event, or -1 for all")
	}
	return max(id, 0), true, nil
}

// classic returns what sends a thread's events in the classic protocol, from
// the frame after the id after on.
func (q *request) classic(out *sender, key store.Key, modes []string, subgraphs bool, after int64) func(runs.Event) error {
	translator := &frames.Classic{ThreadID: key.ID, States: q.states(key)}
	return func(e runs.Event) error {
		if e.Kind == runs.Ended {
			outcome := *e.Outcome
			outcome.Interrupts, e.Outcome = q.merged(outcome.Interrupts), &outcome
		}
		for _, frame := range translator.Translate(e) {
			id, name := frame.ID, frame.Name
			if e.Seq == 0 || frame.Mode == frames.End { // it is sent on every connection
				id = 0
			}
			if id != 0 && id <= after || frame.Mode != frames.Always && !slices.Contains(modes, frame.Mode) {
				continue
			}
			if subgraphs {
				name = strings.Join(append([]string{name}, frame.Path...), "|")
			} else if len(frame.Path) > 0 && !strings.HasPrefix(frame.Mode, "messages") {
				continue // but messages come from any depth
			}
			data, err := frame.Data()
			if err == nil && data != nil {
				err = out.event(name, id, data)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (q *request) streamRun() (any, error) {
	run, tethered, err := q.start()
	if err != nil {
		return nil, err
	}
	return q.streamOf(run, run.Modes, 0, tethered)
}

func (q *request) joinStream() (any, error) {
	run, err := q.run()
	if err != nil {
		return nil, err
	}
	after, _, err := q.lastEventID()
	if err != nil {
		return nil, err
	}
	modes := run.Modes
	if asked := q.queryList("stream_mode"); len(asked) > 0 {
		if modes, err = streamModes(asked); err != nil {
			return nil, err
		}
	}
	return q.streamOf(run, modes, after, q.flag("cancel_on_disconnect"))
}

// queryList returns a list in the query: a repeated key, commas, or JSON.
func (q *request) queryList(name string) (list []string) {
	for _, value := range q.r.URL.Query()[name] {
		var items []string
		if json.Unmarshal([]byte(value), &items) != nil {
			items = strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
		}
		list = append(list, items...)
	}
	return list
}

func (q *request) streamOf(run *runs.Run, modes []string, after int64, tethered bool) (any, error) {
	defer q.tether(run, tethered)
	q.w.Header().Set("Location", pathOf(run)+"/stream")
	out := q.events()
	return q.follow(out, run, 0, q.classic(out, run.Key, append(slices.Clip(modes), frames.End), run.Subgraphs, after))
}

// streamThread follows a thread from the run that is under way, or from Last-Event-ID.
func (q *request) streamThread() (any, error) {
	t, err := q.thread()
	if err != nil {
		return nil, err
	}
	after, given, err := q.lastEventID()
	if err != nil {
		return nil, err
	}
	seq := after / frames.Stride
	if !given {
		if seq, err = q.runs.LastSeq(q.ctx, t.Key); err != nil {
			return nil, err
		}
		after = frames.LastID(seq)
	}
	if seq, err = q.runs.Rewind(q.ctx, t.Key, seq); err != nil {
		return nil, err
	}
	wanted := append(q.queryList("stream_modes"), q.queryList("stream_mode")...)
	wants := func(mode string) bool {
		return slices.Contains(wanted, mode) || mode == "run_modes" && len(wanted) == 0
	}
	out := q.events()
	var send func(runs.Event) error
	return q.follow(out, &runs.Run{Key: t.Key}, seq, func(e runs.Event) error {
		if e.Kind == runs.Began || send == nil { // each run has modes of its own
			run, err := q.runs.Run(q.ctx, t.Key, e.RunID)
			if runs.IsNotFound(err) || err == nil && !wants("run_modes") {
				run = new(runs.Run)
			} else if err != nil {
				return err
			}
			send = q.classic(out, t.Key, run.Modes, run.Subgraphs, after)
		}
		last := frames.LastID(e.Seq)
		if err := send(e); err != nil || e.Kind != runs.Ended || last <= after {
			return err
		}
		if wants("state_update") {
			values, err := q.states(t.Key)(e.Graph, e.Outcome.Checkpoint)
			if err == nil {
				err = out.event("state_update", 0, wire.Object{"thread_id": t.Key.ID, "values": values})
			}
			if err != nil {
				return err
			}
		}
		return out.event("metadata", last, wire.Object{"status": "run_done", "run_id": e.RunID})
	})
}
