package weft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

// Checkpoint describes a point between two steps of a thread.
type Checkpoint struct {
	// ID is a UUID. A thread's ids rise, as strings, in order of creation.
	ID string
	// Parent is the id of the checkpoint before, or empty.
	Parent string
	// Step counts from -1, and goes on counting from turn to turn.
	Step int
	// Source says what made it: an input, a step, an edit or a fork.
	Source Source
	// RunID names the run that made it, and Time is when, to the millisecond.
	RunID string
	Time  time.Time
	// Next names the nodes that are still to run, sorted, once per task.
	Next []string
}

// Source says what made a checkpoint.
type Source string

// The sources of a checkpoint.
const (
	// SourceInput: the state just before an input.
	SourceInput Source = "input"
	// SourceLoop: the state after a step.
	SourceLoop Source = "loop"
	// SourceUpdate: the state after [Thread.UpdateState].
	SourceUpdate Source = "update"
	// SourceFork: the start of a branch that runs again from an earlier checkpoint.
	SourceFork Source = "fork"
)

// Snapshot is a thread at one checkpoint. That of an unused thread is empty.
type Snapshot[S any] struct {
	Checkpoint
	// Values is a copy of the whole state.
	Values S
	// Tasks are those of the step that follows.
	Tasks []Task
	// Interrupts are the open questions of all the tasks, at any depth. At an
	// earlier checkpoint they are those that the thread waited on there.
	Interrupts []OpenInterrupt
	// Waits and Held are as in a [Result]. Only the newest snapshot has them.
	Waits []Wait
	Held  int
}

// Task is a task of a [Snapshot].
type Task struct {
	// ID identifies the task, and is the same after any restart. Node is the node that it runs.
	ID, Node string
	// Done means that the task has finished, though its step has not.
	Done bool
	// Optional is that of the node's [NodeOptions]: it only runs on request.
	Optional bool
	// Update holds its writes, if it has run.
	Update *Command
	// Error is why it last failed.
	Error string
	// Interrupts are its part of [Snapshot.Interrupts].
	Interrupts []OpenInterrupt
	// Subgraph is the state inside a subgraph node, and is empty until that
	// has begun. [Thread.History] leaves it out.
	Subgraph *Snapshot[Map]
}

// State returns the thread's newest state. If a step is unfinished, Values
// includes the writes of its finished tasks, and Next leaves them out.
func (t *Thread[S]) State(ctx context.Context) (*Snapshot[S], error) {
	s, err := t.open(ctx, new(run), journal.Head, "")
	if err != nil {
		return nil, err
	}
	defer s.close()
	return snapshotOf[S](s.journal, s.frame)
}

// StateAt returns the thread as it was at a checkpoint. An unknown id is
// [store.ErrNotFound].
func (t *Thread[S]) StateAt(ctx context.Context, id string) (*Snapshot[S], error) {
	s, err := t.open(ctx, &run{lends: engine.Borrows(ctx)}, journal.Head, id)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if id == "" {
		return snapshotOf[S](s.journal, s.frame)
	}
	snap, err := snapshotAt[S](s, s.journal.Find(id), map[*journal.Checkpoint]state{})
	if err != nil {
		return nil, err
	}
	inner := map[string]*Snapshot[Map]{}
	for _, t := range s.tasks {
		inner[t.publicID()], err = t.subgraphSnapshot(s.journal)
		if err != nil {
			return nil, err
		}
	}
	for i, task := range snap.Tasks {
		snap.Tasks[i].Subgraph = inner[task.ID]
	}
	return snap, nil
}

// HistoryOptions select a page of a thread's history.
type HistoryOptions struct {
	// Before is a checkpoint's id: only older ones are returned.
	Before string
	// Limit is the most checkpoints to return; zero means 10.
	Limit int
}

// History returns a page of the thread's checkpoints, of all branches, the
// newest first. For the next page, pass the last one's ID as Before.
func (t *Thread[S]) History(ctx context.Context, opts *HistoryOptions) ([]*Snapshot[S], error) {
	opts = cmp.Or(opts, new(HistoryOptions))
	if opts.Limit < 0 {
		return nil, errors.New("weft: the limit of a history cannot be negative")
	}
	limit := cmp.Or(opts.Limit, 10)
	j, err := t.read(ctx, journal.Extent(limit), opts.Before)
	if err != nil {
		return nil, err
	}
	s, err := t.sessionAt(new(run), j, "")
	if err != nil {
		return nil, err
	}
	defer s.close()
	page := s.journal.History()
	if opts.Before != "" {
		end := slices.Index(page, s.journal.Find(opts.Before))
		if end < 0 {
			return nil, fmt.Errorf("weft: the checkpoint %q was %w in the thread %q", opts.Before, store.ErrNotFound, t.key.ID)
		}
		page = page[:end]
	}
	page = page[max(0, len(page)-limit):]
	known := map[*journal.Checkpoint]state{}
	history := make([]*Snapshot[S], len(page))
	for i, c := range page {
		history[len(page)-1-i], err = snapshotAt[S](s, c, known)
		if err != nil {
			return nil, err
		}
	}
	return history, nil
}

// snapshotAt returns the snapshot of c, without the progress of its step,
// except for its questions. It adds c's state to known.
func snapshotAt[S any](s *session, c *journal.Checkpoint, known map[*journal.Checkpoint]state) (*Snapshot[S], error) {
	values, err := s.stateAt(c.Amended(), known)
	if err != nil {
		return nil, err
	}
	known[c.Amended()] = values
	snap := &Snapshot[S]{
		Checkpoint: describeCheckpoint(s.journal, c), Values: valuesOf[S](s.frame, values),
		Interrupts: []OpenInterrupt{},
	}
	for _, t := range tasksAt(c) {
		task := Task{
			ID: journal.TaskID(s.journal.Salt, t.ID), Node: t.Node,
			Optional: s.g.optional(t.Node), Update: updateOf(t.Progress),
			Interrupts: lastAsked(t.Progress, c),
		}
		if c == s.journal.Root.Head.Visible() {
			task.Interrupts = askedAt(s.journal, t.Progress, c)
		}
		snap.Tasks, snap.Interrupts = append(snap.Tasks, task), append(snap.Interrupts, task.Interrupts...)
	}
	return snap, nil
}

// snapshotOf returns the snapshot of a frame at its newest checkpoint.
func snapshotOf[S any](j *journal.Journal, f *frame) (*Snapshot[S], error) {
	snap := &Snapshot[S]{Interrupts: []OpenInterrupt{}}
	if f.cp == nil {
		snap.Next, snap.Values = []string{}, as[S](Map{})
		return snap, nil
	}
	snap.Checkpoint = describeCheckpoint(j, cmp.Or(f.cp.Visible(), f.cp))
	snap.Next, snap.Values = f.next(), valuesOf[S](f, f.preview())
	snap.Waits = publicWaits(f.waits())
	if f.nest == nil {
		snap.Held = len(j.Held)
	}
	for _, t := range f.tasks {
		task := Task{
			ID: t.publicID(), Node: t.name, Done: t.finished(), Optional: f.g.optional(t.name),
			Update: updateOf(t.progress), Interrupts: askedAt(j, t.progress, f.cp.Visible()),
		}
		if t.err != nil {
			task.Error = errors.Unwrap(t.err).Error()
		}
		var err error
		task.Subgraph, err = t.subgraphSnapshot(j)
		if err != nil {
			return nil, err
		}
		snap.Tasks, snap.Interrupts = append(snap.Tasks, task), append(snap.Interrupts, task.Interrupts...)
	}
	return snap, nil
}

// valuesOf returns a state for a snapshot: a copy, unless the caller only borrows it.
func valuesOf[S any](f *frame, s state) S {
	if !f.run.lends {
		return copyAs[S](f.g.layout, s)
	}
	view, _ := viewAs[S](f.g.layout, s) // The fields that do not fit are left empty.
	return view
}

// subgraphSnapshot returns the newest snapshot inside a subgraph node, or nil.
func (t *task) subgraphSnapshot(j *journal.Journal) (*Snapshot[Map], error) {
	inner, err := t.inside(j)
	if inner == nil || err != nil {
		return nil, err
	}
	return snapshotOf[Map](j, inner)
}

// inside returns the frame of a subgraph node, or nil. It has no checkpoint if
// the subgraph has not begun.
func (t *task) inside(j *journal.Journal) (*frame, error) {
	if t.node == nil || t.node.sub == nil || t.progress == nil {
		return nil, nil
	}
	f := t.child(t.node.sub, "", "")
	stored := f.stored()
	if stored == nil {
		return f, nil
	}
	return f, f.place(j, stored.Head)
}

func updateOf(p *journal.Progress) *Command {
	if writes, ok := p.Writes(); ok {
		return commandOf(&journal.Result{Writes: writes})
	}
	return nil
}

// askedAt returns the open interrupts that a task raised at c. After an update
// of the state, a question that was based on the old one is no longer listed,
// though an answer to it is still taken.
func askedAt(j *journal.Journal, p *journal.Progress, c *journal.Checkpoint) []OpenInterrupt {
	if c == nil || p.Outcome == nil || p.Outcome.Pause == nil || p.Outcome.Pause.At != c.N {
		return []OpenInterrupt{}
	}
	return publicInterrupts(j.Open(p))
}

// lastAsked returns the interrupts that a task raised last at c, answered or not.
func lastAsked(p *journal.Progress, c *journal.Checkpoint) []OpenInterrupt {
	for _, pause := range slices.Backward(p.Pauses) {
		if pause.At == c.N {
			return publicInterrupts(pause.Waits)
		}
	}
	return []OpenInterrupt{}
}

func describeCheckpoint(j *journal.Journal, c *journal.Checkpoint) Checkpoint {
	info := Checkpoint{
		ID: j.CheckpointID(c), Parent: j.CheckpointID(c.Prev.Visible()), Step: c.Step,
		Source: cmp.Or(Source(c.Source), SourceLoop), RunID: c.Run.ID, Time: time.UnixMilli(c.At), Next: []string{},
	}
	for _, t := range tasksAt(c) {
		info.Next = append(info.Next, t.Node)
	}
	slices.Sort(info.Next)
	return info
}

// tasksAt returns the tasks that the history shows at c. A branch that a Goto has
// begun starts with the nodes that it names.
func tasksAt(c *journal.Checkpoint) []*journal.Task {
	shown := c
	if c.Source == journal.Fork {
		shown = c.Amended()
		for shown != c && shown.Run != c.Run {
			shown = shown.Prev
		}
	}
	return shown.Tasks
}
