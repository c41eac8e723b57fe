package journal

import (
	"encoding/json"
	"slices"
	"time"
)

// Given is what a run was started with, beyond what its other entries show. The
// engine only writes it; it is there so that a replay can start the run again.
type Given struct {
	// From is the number of the checkpoint that the caller named.
	From int `json:"from,omitempty"`
	// Command is an update, or the writes and targets of an input that starts
	// no turn.
	Command *Result `json:"cmd,omitempty"`
	// Update means that the run is an update of the state.
	Update bool     `json:"update,omitempty"`
	AsNode string   `json:"as,omitempty"`
	Inside []string `json:"inside,omitempty"`

	RecursionLimit int      `json:"steps,omitempty"`
	MaxConcurrency int      `json:"width,omitempty"`
	Budget         Budget   `json:"budget,omitzero"`
	BreakBefore    []string `json:"before,omitempty"`
	BreakAfter     []string `json:"after,omitempty"`
	// Metadata holds the keys of the thread's metadata that the run changed.
	Metadata map[string]json.RawMessage `json:"meta,omitempty"`
}

// Budget is a run's limits.
type Budget struct {
	Calls  int64         `json:"calls,omitempty"`
	Tokens int64         `json:"tokens,omitempty"`
	Cost   float64       `json:"cost_usd,omitempty"`
	Time   time.Duration `json:"ns,omitempty"`
}

// Stop ends a run that left tasks for later, and so tells it from one that
// crashed.
type Stop struct {
	// Paused means an interrupt or a breakpoint, rather than optional work.
	Paused bool `json:"paused,omitempty"`
}

// Segment is the part of a log that one run wrote.
type Segment struct {
	Run *Run
	// Entries start with the run's own, which is at Offset in the log.
	Entries []*Entry
	Offset  int
	// Stop and Failure are set if the run ended with one.
	Stop    *Stop
	Failure *Failure
	// Cut means that the run has no end: it crashed, or is under way.
	Cut bool
}

// Segments returns the log run by run. A run that was started again has a
// segment for each start.
func (j *Journal) Segments() []*Segment {
	var all []*Segment
	for i, e := range j.Entries {
		if e.Run != nil {
			all = append(all, &Segment{Run: e.Run, Offset: i, Cut: !e.Run.Update})
		}
		if len(all) == 0 {
			continue
		}
		s := all[len(all)-1]
		s.Entries = j.Entries[s.Offset : i+1]
		switch c := e.Checkpoint; {
		case c != nil && c.Scope == j.Root:
			s.Cut = len(c.Tasks) > 0 && !s.Run.Update
		case e.Stop != nil || e.Failure != nil:
			s.Stop, s.Failure, s.Cut = e.Stop, e.Failure, false
		}
	}
	return all
}

// Since returns the first checkpoint that lists the task.
func (p *Progress) Since() *Checkpoint { return p.since }

// Ended reports whether r is the end of a call, rather than the mark that one
// has started or is void.
func (r *Record) Ended() bool { return r.Value != nil || r.Error != "" }

// InputOf returns the writes with which a run began a turn, if the log has them.
func (j *Journal) InputOf(runID string) []Write {
	for _, c := range slices.Backward(j.Checkpoints) {
		if c.Run.ID == runID && c.Scope == j.Root && c.Source == Input && len(c.Tasks) > 0 {
			return c.Tasks[0].Input
		}
	}
	return nil
}
