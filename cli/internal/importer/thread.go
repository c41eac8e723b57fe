package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/internal/journal"
)

// thread is the outline of a thread of the source: all but its values.
type thread struct {
	id string
	// points are its checkpoints, oldest first.
	points []*point
	byID   map[string]*point
	// pending are the writes that follow the newest.
	pending []writeRow
	// deltas names the DeltaChannels, whose values are not in every checkpoint.
	deltas map[string]bool
	// labels is the application's metadata, and owners all that the owner's key holds.
	labels map[string]label
	owners map[string]bool
	notes  []string
}

// point is a checkpoint's place in its thread.
type point struct {
	id, parentID string
	parent       *point
	// lastChild is the last point that needs this one's state.
	lastChild *point
	step      int
	source    journal.Source
}

// label is a key's value in the newest checkpoint that has it.
type label struct {
	checkpoint string
	value      json.RawMessage
}

func readThread(ctx context.Context, s *Source, id, ownerKey string) (*thread, error) {
	t := &thread{id: id, byID: map[string]*point{}, deltas: map[string]bool{}, labels: map[string]label{}, owners: map[string]bool{}}
	err := s.checkpoints(ctx, id, func(row checkpointRow) error {
		t.add(row, ownerKey)
		return nil
	})
	if err != nil || len(t.points) == 0 {
		return t, err
	}
	slices.SortFunc(t.points, func(a, b *point) int { return cmp.Compare(a.id, b.id) })
	for i, p := range t.points {
		p.parent = t.byID[p.parentID]
		if p.parent != nil && p.parent.id >= p.id {
			p.parent = nil
		}
		if p.parent == nil && p.parentID != "" {
			t.notef("the source lacks a part of its history")
			if i > 0 {
				p.parent = t.points[i-1]
			}
		}
		if p.parent != nil {
			p.parent.lastChild = p
		}
	}
	t.pending, err = s.writes(ctx, id, t.head().id)
	return t, err
}

func (t *thread) head() *point { return t.points[len(t.points)-1] }

func (t *thread) add(row checkpointRow, ownerKey string) {
	p := &point{id: row.id, parentID: row.parent}
	t.points, t.byID[p.id] = append(t.points, p), p
	if len(row.metadata) == 0 {
		return
	}
	metadata, err := serde.Decode("json", row.metadata, t.lose)
	if err != nil {
		t.notef("the metadata of a checkpoint is %v, and is left out", err)
	}
	for key, value := range serde.Fields(metadata) {
		if key == ownerKey && ownerKey != "" {
			if owner := scalar(value); owner != "" {
				t.owners[owner] = true
			}
		}
		switch key {
		case "step":
			p.step, _ = strconv.Atoi(string(value))
		case "source":
			if source := journal.Source(serde.Text(value)); source == journal.Input || source == journal.Update || source == journal.Fork {
				p.source = source
			}
		case "counters_since_delta_snapshot":
			for channel := range serde.Fields(value) {
				t.deltas[channel] = true
			}
		case "parents", "writes", "run_id", "thread_id", "checkpoint_id", "checkpoint_ns", "ls_integration": // LangGraph's own
		default:
			if t.labels[key].checkpoint < p.id {
				t.labels[key] = label{p.id, bytes.Clone(value)}
			}
		}
	}
}

// scalar returns a string's text or a number's digits, and else "".
func scalar(value json.RawMessage) string {
	if len(value) > 0 && (value[0] == '-' || '0' <= value[0] && value[0] <= '9') {
		return string(value)
	}
	return serde.Text(value)
}

// maxNotes is the most lines that the report has about one thread.
const maxNotes = 100

// notef adds a line to the report, once.
func (t *thread) notef(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if len(t.notes) >= maxNotes {
		text = "there is more to report than these lines"
	}
	if !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

func (t *thread) lose(what string) { t.notef("%s", what) }
