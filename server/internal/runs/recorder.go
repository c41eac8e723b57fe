package runs

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

// recorder stores the events of one attempt at a run. Readers only ever get them
// from the database, so what a client has seen survives a crash, any server can
// replay it, and no reader can hold up the run.
type recorder struct {
	s   *Service
	run *Run
	// lost cancels the attempt, when its run turns out to be gone.
	lost context.CancelCauseFunc
	// byReference means that a checkpoint is stored before its event is.
	byReference bool
	began       time.Time

	// These are only touched by observe, which is called one event at a time.
	// saved is the top-level checkpoint that the next values are of, and at the
	// latest that there has been.
	saved, at string
	reply     llm.Message
	replyText strings.Builder
	replyTask string
	// spoken is the latest reply that has had words.
	spoken string

	// flushing is held through each flush.
	flushing sync.Mutex
	// stored is the last event that is known to be stored, and sent the last that
	// a transaction has had. They differ after one that failed.
	stored, sent int64

	mu      sync.Mutex
	seq     int64
	pending []*Event
	stopped bool
	// activity is of all the run's attempts, without the replies that are whole.
	activity Activity
	// listed means that it is in the flusher's list.
	listed bool
}

// newRecorder returns the recorder of a run whose thread's last event is at seq.
func (s *Service) newRecorder(run *Run, seq int64, lost context.CancelCauseFunc) *recorder {
	// The clock keeps the sequence rising when earlier events have expired.
	return &recorder{
		s: s, run: run, lost: lost, began: time.Now(), seq: max(seq, now().UnixMilli()),
		byReference: run.Durability == "" || run.Durability == weft.Sync,
	}
}

// begin records the start of the attempt.
func (r *recorder) begin(answered []string) {
	r.add(&Event{Kind: Began, Attempt: r.run.Attempt, Graph: r.run.GraphID, Answered: answered})
}

func (r *recorder) stall(s engine.Stall) { r.add(&Event{Kind: Stalled, Stall: &s}) }

func (r *recorder) observe(e weft.Event[weft.Map]) {
	out := &Event{Path: e.Path, Node: e.Node, Task: e.Task, Step: e.Step}
	root := len(e.Path) == 0
	var data any
	switch e.Kind {
	case weft.EventCheckpoint, weft.EventValues:
		if !root && !r.run.Subgraphs {
			return
		}
		out.Kind = Values
		if e.Kind == weft.EventCheckpoint {
			out.Kind, out.Checkpoint = Saved, e.Checkpoint
		}
		if root {
			out.State = r.reference(e.Checkpoint)
		}
		if out.State == "" && (root || out.Kind == Values) {
			data = e.Values()
		}
	case weft.EventUpdate:
		out.Kind, data = Updated, json.RawMessage("null")
		if writes, err := e.Update.Values(); err == nil && len(writes) > 0 {
			data = writes
			if root {
				r.run.ending.write(e.Node, writes)
			}
		}
		if e.Task == r.replyTask && root {
			r.reply = llm.Message{}
		}
	case weft.EventMessage:
		chunk, ok := e.Data.(llm.Chunk)
		if !ok {
			return
		}
		out.Kind, out.Chunk = Chunked, &chunk
		r.follow(e, chunk)
	case weft.EventCustom:
		out.Kind, data = Custom, e.Data
	case weft.EventTaskStart:
		out.Kind = TaskBegan
		if root && r.byReference {
			out.State = r.at
		}
	case weft.EventTaskEnd:
		out.Kind, out.Interrupts = TaskEnded, e.Interrupts
		if e.Err != nil {
			out.Error = e.Err.Error()
		}
	default:
		return
	}
	if data != nil {
		var err error
		out.Data, err = jsonx.Marshal(data)
		if err != nil {
			r.s.Logger.Warn("an event cannot be written as JSON, and is left out", "node", e.Node, "error", err)
			return
		}
	}
	r.add(out)
	if out.Chunk != nil {
		r.hurryFirst(out.Chunk)
	}
}

// hurryFirst has a reply's first token stored at once. One that comes sooner than any
// model's goes with the start of the attempt, which may be over by then.
func (r *recorder) hurryFirst(c *llm.Chunk) {
	if c.Aside || c.MessageID == r.spoken || c.Text == "" && c.Reasoning == "" {
		return
	}
	r.spoken = c.MessageID
	if time.Since(r.began) >= batchDelay {
		signal(r.s.flusher.hurry)
	}
}

// reference returns the checkpoint that can stand for a top-level state: c, or
// for values the one just made. Values that follow no checkpoint have none.
func (r *recorder) reference(c *weft.Checkpoint) (id string) {
	if c != nil {
		r.saved, r.at, id = c.ID, c.ID, c.ID
	} else {
		id, r.saved = r.saved, ""
	}
	if !r.byReference {
		return ""
	}
	return id
}

// follow keeps the text of the reply that the user is watching.
func (r *recorder) follow(e weft.Event[weft.Map], chunk llm.Chunk) {
	if chunk.Aside {
		return
	}
	if chunk.MessageID != r.reply.ID {
		r.reply, r.replyTask = llm.Message{ID: chunk.MessageID, Role: llm.RoleAssistant, Name: chunk.Agent}, e.Task
		r.replyText.Reset()
		if len(e.Path) > 0 {
			_, r.replyTask, _ = strings.Cut(e.Path[0], ":")
		}
	}
	r.replyText.WriteString(chunk.Text)
}

// partial returns the reply that was streaming when the run stopped, if any.
func (r *recorder) partial() (llm.Message, bool) {
	m := r.reply
	m.Content = r.replyText.String()
	return m, m.ID != "" && strings.TrimSpace(m.Content) != ""
}

func (r *recorder) add(e *Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped { // A node that ignores its context can outlast its run.
		return
	}
	r.seq++
	e.Seq, e.At = r.seq, time.Now().UnixMilli()
	r.activity.note(e)
	if e.Kind == TaskEnded {
		r.activity.dropWhole()
	}
	r.pending = append(r.pending, e)
	r.list()
}

// list has the pending events flushed. The caller holds mu.
func (r *recorder) list() {
	if !r.listed && !r.stopped && len(r.pending) > 0 {
		r.listed = true
		r.s.flusher.add(r)
	}
}

// batch is a recorder's part in a flush.
type batch struct {
	recorder *recorder
	events   []*Event
	// locked says that the transaction had the thread, and rows is as store sets it. It stays -1
	// if the commit went through but its answer was lost.
	locked bool
	rows   int64
}

// takeBatch begins a flush, which the caller must end. It returns nil if there is to be none.
func (r *recorder) takeBatch() *batch {
	r.flushing.Lock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listed = false
	if r.stopped || len(r.pending) == 0 {
		r.flushing.Unlock()
		return nil
	}
	return &batch{recorder: r, events: slices.Clip(r.pending), rows: -1}
}

// end ends the flush. Events that were not committed stay, for the next.
func (b *batch) end(committed bool) {
	r := b.recorder
	defer r.flushing.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !committed:
		r.list()
	case b.rows == 0:
		r.stopped = true
		r.lost(errLost)
	default:
		r.pending = append([]*Event(nil), r.pending[len(b.events):]...) // a run that waits holds none
	}
}

// stop ends the flushes, and waits for one that is under way.
func (r *recorder) stop() {
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	r.flushing.Lock()
	defer r.flushing.Unlock()
}

// ofAttempt selects a run while it is at an attempt.
const ofAttempt = `WHERE owner = $1 AND thread = $2 AND id = $3 AND attempt = $4 AND status = 'running'`

// check makes sure that the run is still this attempt's, and notes its Stop and whether
// it is alone.
func (r *recorder) check(tx database.Tx) error {
	run, found := r.run, false
	err := tx.Each(`SELECT stop,
		NOT EXISTS (SELECT 1 FROM runs WHERE `+active+` AND owner = $1 AND thread = $2 AND id <> $3)
		AND NOT EXISTS (SELECT 1 FROM approvals WHERE owner = $1 AND thread = $2)
		FROM runs `+ofAttempt, []any{run.Key.Owner, run.Key.ID, run.ID, run.Attempt}, func(row database.Row) error {
		var stop string
		err := row.Scan(&stop, &run.alone)
		run.Stop, found = Strategy(stop), true
		return err
	})
	if err == nil && !found {
		return errLost
	}
	return err
}

// finish stores the events that are left, and the run's end if it has come.
func (r *recorder) finish(tx database.Tx) error {
	if r.run.Stop == Rollback {
		return nil // they go with the run
	}
	events := slices.Clip(r.pending)
	if r.run.Status.Ended() {
		end := endOf(r.run)
		end.Seq, end.At = r.seq+1, time.Now().UnixMilli()
		// A crash, or a stop, can leave the last state unreported.
		if id := r.run.Outcome.Checkpoint; id != r.at && id != "" && !r.run.Outcome.Paused && r.run.Status != Failed {
			events = append(events, &Event{Seq: end.Seq, At: end.At, Kind: Values, State: id})
			end.Seq++
		}
		events = append(events, &end)
	}
	return r.store(tx, events, new(int64))
}

// store adds a row, without the events that a flush of unknown outcome has stored. tx has
// the thread's lock. By its commit, *rows is 0 if the run is no longer this attempt's.
func (r *recorder) store(tx database.Tx, events []*Event, rows *int64) error {
	key := r.run.Key
	if r.sent != r.stored {
		last, err := lastSeq(tx, key)
		if err != nil {
			return err
		}
		for len(events) > 0 && events[0].Seq <= last {
			events = events[1:]
		}
	}
	if len(events) == 0 {
		*rows = 1
		return nil
	}
	seq := events[len(events)-1].Seq
	r.sent = seq
	tx.AfterCommit(func() { r.stored = seq })
	return tx.Queue(rows, `
		INSERT INTO events (owner, thread, seq, run, created, doc)
		SELECT owner, thread, $5, id, $6, $7 FROM runs `+ofAttempt,
		key.Owner, key.ID, r.run.ID, r.run.Attempt, seq, now().UnixMilli(), encodeEvents(events))
}
