package langgraph

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

// follow streams a thread's events after seq.
func (q *request) follow(out *httpx.Sender, of *runs.Run, seq int64, each func(runs.Event) error) (any, error) {
	return out.End(q.Runs.Follow(q.Ctx, of, seq, out, each))
}

// states returns what looks up the states that a thread's events refer to.
func (q *request) states(key store.Key) States {
	return func(graph, checkpoint string) (weft.Map, error) {
		snapshot, err := httpx.InSlot(q.Request, func() (*weft.Snapshot[weft.Map], error) {
			return q.Runs.State(q.Ctx, key, graph, checkpoint)
		})
		if refusal.IsMissing(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return snapshot.Values, nil
	}
}

// classic returns what sends a thread's events in the classic protocol, from
// the frame after the id after on.
func (q streamRoutes) classic(out *httpx.Sender, key store.Key, modes []string, subgraphs bool, after int64) func(runs.Event) error {
	q.mergeForUseStream()
	translator := &Classic{ThreadID: key.ID, States: q.states(key)}
	return func(e runs.Event) error {
		if e.Kind == runs.Ended {
			outcome := *e.Outcome
			outcome.Interrupts, e.Outcome = q.merged(outcome.Interrupts), &outcome
		}
		for _, frame := range translator.Translate(e) {
			id, name := frame.ID, frame.Name
			if e.Seq == 0 || frame.Mode == modeEnd { // it is sent on every connection
				id = 0
			}
			if id != 0 && id <= after || frame.Mode != modeAlways && !slices.Contains(modes, frame.Mode) {
				continue
			}
			if subgraphs {
				name = strings.Join(append([]string{name}, frame.Path...), "|")
			} else if len(frame.Path) > 0 && !strings.HasPrefix(frame.Mode, "messages") {
				continue // but messages come from any depth
			}
			data, err := frame.Data()
			if err == nil && data != nil {
				err = out.Event(name, id, data)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (q streamRoutes) streamRun() (any, error) {
	run, tethered, err := q.start()
	if err != nil {
		return nil, err
	}
	return q.streamOf(run, modesOf(run), 0, tethered)
}

func (q streamRoutes) joinStream() (any, error) {
	run, err := q.run()
	if err != nil {
		return nil, err
	}
	after, _, err := q.LastEventID()
	if err != nil {
		return nil, err
	}
	modes := modesOf(run)
	if asked := q.queryList("stream_mode"); len(asked) > 0 {
		modes, err = streamModes(asked)
		if err != nil {
			return nil, err
		}
	}
	return q.streamOf(run, modes, after, q.Flag("cancel_on_disconnect"))
}

// queryList returns a list in the query: a repeated key, commas, or JSON.
func (q *request) queryList(name string) (list []string) {
	for _, value := range q.R.URL.Query()[name] {
		var items []string
		if json.Unmarshal([]byte(value), &items) != nil {
			items = strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
		}
		list = append(list, items...)
	}
	return list
}

func (q streamRoutes) streamOf(run *runs.Run, modes []string, after int64, tethered bool) (any, error) {
	defer q.tether(run, tethered)
	q.W.Header().Set("Location", pathOf(run)+"/stream")
	out := q.Events()
	return q.follow(out, run, 0, q.classic(out, run.Key, append(slices.Clip(modes), modeEnd), run.Subgraphs, after))
}

// streamThread follows a thread from the run that is under way, or from Last-Event-ID.
func (q streamRoutes) streamThread() (any, error) {
	t, err := q.thread()
	if err != nil {
		return nil, err
	}
	after, given, err := q.LastEventID()
	if err != nil {
		return nil, err
	}
	seq := after / stride
	if !given {
		seq, err = q.Runs.LastSeq(q.Ctx, t.Key)
		if err != nil {
			return nil, err
		}
		after = lastID(seq)
	}
	seq, err = q.Runs.Rewind(q.Ctx, t.Key, seq)
	if err != nil {
		return nil, err
	}
	wanted := append(q.queryList("stream_modes"), q.queryList("stream_mode")...)
	wants := func(mode string) bool {
		return slices.Contains(wanted, mode) || mode == "run_modes" && len(wanted) == 0
	}
	out := q.Events()
	var send func(runs.Event) error
	return q.follow(out, &runs.Run{Key: t.Key}, seq, func(e runs.Event) error {
		if e.Kind == runs.Began || send == nil { // each run has modes of its own
			run, err := q.Runs.Run(q.Ctx, t.Key, e.RunID)
			if refusal.IsMissing(err) || err == nil && !wants("run_modes") {
				run = &runs.Run{Spec: runs.Spec{Modes: []string{}}}
			} else if err != nil {
				return err
			}
			send = q.classic(out, t.Key, modesOf(run), run.Subgraphs, after)
		}
		last := lastID(e.Seq)
		if err := send(e); err != nil || e.Kind != runs.Ended || last <= after {
			return err
		}
		if wants("state_update") {
			values, err := q.states(t.Key)(e.Graph, e.Outcome.Checkpoint)
			if err == nil {
				err = out.Event("state_update", 0, object{"thread_id": t.Key.ID, "values": shown(values)})
			}
			if err != nil {
				return err
			}
		}
		return out.Event("metadata", last, object{"status": "run_done", "run_id": e.RunID})
	})
}
