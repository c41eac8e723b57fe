package runs

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// Kind is what an event reports.
type Kind string

// The kinds of event.
const (
	// Began: an attempt at the run began.
	Began Kind = "began"
	// Saved: a checkpoint was made. Values: the state, after the input or a step.
	Saved  Kind = "saved"
	Values Kind = "values"
	// Updated: a task's writes, in Data.
	Updated   Kind = "updated"
	Chunked   Kind = "chunk"
	Custom    Kind = "custom"
	TaskBegan Kind = "task_began"
	TaskEnded Kind = "task_ended"
	// Stalled: a model call is getting nowhere, or is moving again.
	Stalled Kind = "stalled"
	// Ended: the run is over. It is the run's last.
	Ended Kind = "ended"
)

// Event is one entry of a thread's sequence of events, from which each wire
// protocol makes its own.
type Event struct {
	// Seq rises within a thread, with gaps, and is never used twice.
	Seq  int64 `json:"seq"`
	At   int64 `json:"at"`
	Kind Kind  `json:"kind"`
	// RunID is set when the event is read.
	RunID string `json:"-"`

	Path []string `json:"path,omitempty"`
	Node string   `json:"node,omitempty"`
	Task string   `json:"task,omitempty"`
	Step int      `json:"step,omitempty"`
	// Data is an update, a custom payload, or a state.
	Data json.RawMessage `json:"data,omitempty"`
	// State stands in for Data where the state is that of a checkpoint, whose
	// id it is, so that events do not repeat a thread's history.
	State      string               `json:"state,omitempty"`
	Checkpoint *weft.Checkpoint     `json:"checkpoint,omitempty"`
	Chunk      *llm.Chunk           `json:"-"`
	Stall      *engine.Stall        `json:"stall,omitempty"`
	Error      string               `json:"error,omitempty"`
	Interrupts []weft.OpenInterrupt `json:"interrupts,omitempty"`

	// These are for Began.
	Attempt  int      `json:"attempt,omitempty"`
	Graph    string   `json:"graph,omitempty"`
	Answered []string `json:"answered,omitempty"`
	// These are for Ended.
	Status  Status   `json:"status,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
}

// endOf returns the last event of a run that has ended.
func endOf(run *Run) Event {
	return Event{Kind: Ended, RunID: run.ID, At: run.Updated.UnixMilli(), Graph: run.GraphID, Status: run.Status, Outcome: &run.Outcome}
}

// eventRow holds consecutive events of one run. seq is that of its last.
type eventRow struct {
	seq      int64
	run, doc string
}

func scanEventRow(r database.Row) (row eventRow, err error) {
	err = r.Scan(&row.seq, &row.run, &row.doc)
	return row, err
}

// eventRows is how many rows one call of Events reads.
const eventRows = 64

// Events returns some of the events that follow seq: of one run, or of the whole
// thread if the run has only a Key. more says that there may be more. seq is 0,
// or comes from Rewind or from the last event of an earlier result.
func (s *Service) Events(ctx context.Context, of *Run, seq int64) (events []Event, more bool, err error) {
	// A LIMIT that is a parameter has SQLite compile the statement at each use.
	const from = `SELECT seq, run, doc FROM events WHERE owner = $1 AND thread = $2 AND seq > $3 `
	page := `ORDER BY seq LIMIT ` + strconv.Itoa(eventRows)
	var rows []eventRow
	if of.ID == "" {
		rows, err = database.All(s.read(ctx), scanEventRow, from+page, of.Key.Owner, of.Key.ID, seq)
	} else {
		rows, err = database.All(s.read(ctx), scanEventRow, from+`AND run = $4 `+page, of.Key.Owner, of.Key.ID, seq, of.ID)
	}
	if err != nil {
		return nil, false, err
	}
	for _, row := range rows {
		batch, err := decodeEvents(row.doc, row.run)
		if err != nil {
			return nil, false, err
		}
		events = append(events, batch...)
	}
	return events, len(rows) == eventRows, nil
}

// Rewind returns the position just before the run that has the first event at or
// after seq, since a reader must see a run from its start to know its messages.
func (s *Service) Rewind(ctx context.Context, key store.Key, seq int64) (int64, error) {
	list, err := database.All(s.read(ctx), database.Column[int64], `
		SELECT coalesce(min(seq), $3) - 1 FROM events WHERE owner = $1 AND thread = $2 AND run =
			(SELECT run FROM events WHERE owner = $1 AND thread = $2 AND seq >= $3 ORDER BY seq LIMIT 1)`, key.Owner, key.ID, seq)
	return refusal.Only("event", list, err)
}

// Before returns the position just before a run's first event, which may be yet to come.
func (s *Service) Before(ctx context.Context, key store.Key, runID string) (int64, error) {
	list, err := database.All(s.read(ctx), database.Column[int64], `SELECT coalesce(
		(SELECT min(seq) - 1 FROM events WHERE owner = $1 AND thread = $2 AND run = $3),
		(SELECT max(seq) FROM events WHERE owner = $1 AND thread = $2), 0)`, key.Owner, key.ID, runID)
	return refusal.Only("event", list, err)
}

// LastSeq returns the position of the thread's latest event, or 0.
func (s *Service) LastSeq(ctx context.Context, key store.Key) (int64, error) {
	return lastSeq(s.read(ctx), key)
}

const selectLastSeq = `SELECT coalesce(max(seq), 0) FROM events WHERE owner = $1 AND thread = $2`

func lastSeq(c database.Conn, key store.Key) (int64, error) {
	return database.Number(c, selectLastSeq, key.Owner, key.ID)
}
