package weft

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/weft/weft/internal/journal"
)

// finishStep ends a step whose tasks have run. If all have finished, it
// applies their writes, routes, and moves to the next checkpoint. Otherwise
// it logs how far each got, and returns why the frame stops.
func (f *frame) finishStep(ctx context.Context) error {
	finished, jumps := true, false
	for _, t := range f.tasks {
		finished = finished && t.done
		jumps = jumps || t.up != nil
	}
	memos := f.memos
	if !finished {
		memos = nil
	}
	next, writes, blamed, err := f.settle(f.tasks, memos)
	if err != nil {
		// The rejected results are dropped, so that the thread stays readable
		// and those tasks run again when it is continued.
		for _, t := range blamed {
			f.saveOutcome(t)
			t.outcome, t.unsaved = outcome{err: t.blame(err), took: t.took}, true
		}
		return f.halt(ctx)
	}
	if !finished {
		return f.halt(ctx)
	}
	if jumps {
		return f.jump(next, writes)
	}
	ahead, err := f.plan(ctx, next)
	if err != nil {
		return f.halt(ctx)
	}
	f.commit(mark{step: f.step + 1}, f.tasks, next, writes, ahead)
	return nil
}

// halt logs the outcomes of an unfinished step, and returns its first failure
// or else ErrInterrupted.
func (f *frame) halt(ctx context.Context) error {
	var first error
	paused := false
	for _, t := range f.tasks {
		f.saveOutcome(t)
		paused = paused || t.paused
		// A task that only stopped says less than one that failed.
		if t.err != nil && (first == nil || errors.Is(first, ErrDrained)) {
			first = t.err
		}
	}
	switch {
	case first != nil:
		return first
	case paused:
		return ErrInterrupted
	}
	return cancelled(ctx) // some tasks were never started
}

// settle applies the writes of the finished tasks, in order, and returns the
// new state and the writes that make it. On an error it returns the tasks to
// blame instead.
func (f *frame) settle(tasks []*task, memos []memo) (next state, writes []Write, blamed []*task, err error) {
	// replacer holds, by slot, the task that replaces a field's value.
	var replacer []*task
	if len(tasks) > 1 {
		replacer = make([]*task, len(f.g.fields))
		for _, t := range tasks {
			for i := range t.writes {
				w := &t.writes[i]
				if w.slot < 0 || !w.op.Replaces() {
					continue
				}
				if other := replacer[w.slot]; other != nil && other != t {
					return f.state, nil, []*task{other, t}, fail(ErrConflict,
						"%s and %s both replace the field %q in one step; let one of them write it, or give it a reducer such as List or Merge",
						other.name, t.name, w.field)
				}
				replacer[w.slot] = t
			}
		}
	}
	counts := func(t *task, w *Write) bool {
		return replacer == nil || w.slot < 0 || replacer[w.slot] == nil || replacer[w.slot] == t
	}
	for _, t := range tasks {
		for i := range t.writes {
			if counts(t, &t.writes[i]) {
				writes = append(writes, t.writes[i])
			}
		}
	}
	next, writes, bad, err := f.applyWrites(writes, memos)
	if err == nil {
		return next, writes, nil, nil
	}
	for _, t := range tasks {
		for i := range t.writes {
			if counts(t, &t.writes[i]) {
				if bad--; bad < 0 {
					return f.state, nil, []*task{t}, err
				}
			}
		}
	}
	panic("weft: a rejected write has no task")
}

// applyWrites returns the frame's state after writes. On a thread it adds to
// them the outcome of each custom reducer, so that the log can be read
// without the reducer. On an error it returns the index of a write to blame.
func (f *frame) applyWrites(writes []Write, memos []memo) (state, []Write, int, error) {
	next, bad, err := f.g.apply(f.state, writes, memos)
	if err != nil || f.run.log == nil {
		return next, writes, bad, err
	}
	var outcomes []Write
	for i := range writes {
		slot := writes[i].slot
		if slot < 0 || writes[i].op != journal.Reduce || slices.ContainsFunc(outcomes, func(w Write) bool { return w.slot == slot }) {
			continue
		}
		w := f.g.replacement(next, slot, journal.Reduced)
		if err := w.normalize(); err != nil {
			return f.state, nil, i, err
		}
		f.g.fields[slot].put(next.ptr, w.arg) // nobody has seen next yet
		outcomes = append(outcomes, w)
	}
	return next, append(writes, outcomes...), 0, nil
}

// preview returns the state with the writes of the step's finished tasks, or
// without them if they do not apply.
func (f *frame) preview() state {
	next, _, _, _ := f.settle(f.tasks, nil)
	return next
}

// mark is the place of a new checkpoint in the history.
type mark struct {
	source journal.Source
	step   int
	hidden bool
}

// commit moves the frame to a new checkpoint. ran are the tasks that made it, if
// any.
func (f *frame) commit(at mark, ran []*task, next state, writes []Write, ahead agenda) {
	if f.nest != nil {
		f.nest.collect(writes, len(ran) == 1 && ran[0].node == f.g.start)
	}
	if f.run.log != nil {
		f.logCheckpoint(at, ran, writes, ahead)
	} else {
		id := int(f.run.lastTask.Add(int64(len(ahead.tasks)))) - len(ahead.tasks)
		for i, t := range ahead.tasks {
			t.id, t.index = id+i+1, i
		}
	}
	for _, t := range ran {
		f.reportOutcome(t)
	}
	f.step, f.state, f.agenda = at.step, next, ahead

	if f.cp != nil && !at.hidden && f.wants(EventCheckpoint) {
		info := describeCheckpoint(f.run.log.Journal, f.cp)
		f.report(Event[Map]{Kind: EventCheckpoint, Path: f.path, Step: f.step, Checkpoint: &info, layout: f.g.layout, state: next})
	}
	if at.source != journal.Input && f.wants(EventValues) {
		f.report(Event[Map]{Kind: EventValues, Path: f.path, Step: f.step, layout: f.g.layout, state: next})
	}
}

// logCheckpoint logs a checkpoint, with the outcomes that are still unsaved, so
// that all reach the store together.
func (f *frame) logCheckpoint(at mark, ran []*task, writes []Write, ahead agenda) {
	c := &journal.Checkpoint{
		Source: at.source, Step: at.step, Hidden: at.hidden,
		Writes: storedWrites(writes), Joins: ahead.joins, Deferred: ahead.deferred,
	}
	for _, t := range ran {
		if !slices.Contains(c.Ran, t.name) {
			c.Ran = append(c.Ran, t.name)
		}
	}
	switch {
	case f.cp != nil:
		if c.Parent = f.cp.N; ran == nil && c.Source != journal.Input {
			c.Ran = f.cp.Ran
		}
	case f.nest != nil:
		c.Nest = f.nest.stored()
	}
	if f.nest == nil {
		c.Version = f.g.Version
		if f.migrated != nil {
			c.Reset, c.Writes, f.migrated = true, append(f.migrated.Writes(), c.Writes...), nil
		}
	}

	var entries []*journal.Entry
	for _, t := range ran {
		if !t.unsaved || t.node == f.g.start {
			continue
		}
		o := &journal.Outcome{Task: t.id, Took: t.took.Milliseconds(), Retries: t.retries}
		if len(ran) > 1 { // a lone task's writes are the checkpoint's
			o.Result = t.storedResult()
		}
		entries = append(entries, &journal.Entry{Outcome: o})
	}
	log := f.run.log
	log.Lock()
	defer log.Unlock()
	c.N = log.Journal.LastCheckpoint + 1
	id := log.Journal.LastTask
	for _, t := range ahead.tasks {
		if t.id == 0 {
			id++
			t.id = id
		}
		stored := &journal.Task{ID: t.id, Node: t.name, Via: t.via, Input: storedWrites(t.input)}
		if t.payload != nil {
			stored.Payload = t.payload.raw
		}
		c.Tasks = append(c.Tasks, stored)
	}
	log.Add(append(entries, &journal.Entry{Checkpoint: c})...)
	for i, t := range ahead.tasks {
		t.progress = c.Tasks[i].Progress
	}
	f.cp = c
}

// saveOutcome logs and reports how a task ended, unless that has been done.
func (f *frame) saveOutcome(t *task) {
	if !t.unsaved {
		return
	}
	if f.run.log != nil {
		o := &journal.Outcome{Task: t.id, Took: t.took.Milliseconds(), Retries: t.retries}
		if t.done {
			o.Result = t.storedResult()
		}
		if t.paused {
			o.Pause = &journal.Pause{At: cmp.Or(f.cp.Visible(), f.cp).N, Interrupts: t.interrupts}
		}
		if t.err != nil {
			o.Error = errors.Unwrap(t.err).Error()
		}
		f.run.log.Log(&journal.Entry{Outcome: o})
	}
	f.reportOutcome(t)
}

func (f *frame) reportOutcome(t *task) {
	if t.unsaved = false; t.reported || t.node == f.g.start || !f.wants(EventUpdate|EventTaskEnd) {
		return
	}
	t.reported = true
	e := t.event(EventUpdate)
	if t.done {
		e.Update = &Command{writes: slices.Clone(t.writes), targets: slices.Clip(t.targets)}
		if f.wants(EventUpdate) {
			f.report(*e)
		}
	}
	if f.wants(EventTaskEnd) {
		e.Kind, e.Time, e.Err, e.Interrupts = EventTaskEnd, t.ended, t.err, publicInterrupts(t.interrupts)
		f.report(*e)
	}
}
