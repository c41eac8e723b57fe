package weft

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

// UpdateOptions are the settings of [Thread.UpdateState].
type UpdateOptions struct {
	// AsNode is the node that the update stands in for: its edges and routers
	// decide what comes next. It defaults to the node that ran last, or to
	// [Start] on an unused thread. [End], with no writes, clears the pending
	// tasks.
	AsNode string
	// From is the id of an earlier checkpoint to branch from.
	From string
	// Inside leads to a paused subgraph to update, by node names.
	Inside []string
	// Context is what routers get from [ContextOf].
	Context any
}

// UpdateState writes to the state as if a node had, without running anything but
// routers, and returns the id of the new checkpoint. A run with a nil input
// goes on from there.
//
// A pending task that is scheduled again keeps its records, and a subgraph goes
// on where it was, and sees the update. Its interrupts can still be answered,
// but [Thread.State] lists them only once it has asked again, on the new state.
// In a parallel step, the other tasks stay as they are.
func (t *Thread[S]) UpdateState(ctx context.Context, update *Command, opts *UpdateOptions) (string, error) {
	opts, update = cmp.Or(opts, new(UpdateOptions)), update.orNew()
	r, err := newRun(t.g, &RunOptions{Context: opts.Context}, nil)
	if err != nil {
		return "", err
	}
	s, err := t.open(ctx, r, journal.Head, opts.From)
	if err != nil {
		return "", err
	}
	defer s.close()
	ctx = r.enter(ctx)
	defer r.abort(nil)
	if err := s.openLog(update, opts); err != nil {
		return "", err
	}
	if !s.atHead {
		s.forget()
	}
	f := s.frame
	for _, name := range opts.Inside {
		f, err = f.pausedSubgraph(s.journal, name)
		if err != nil {
			return "", err
		}
	}
	if err := f.edit(ctx, update, opts.AsNode); err != nil {
		return "", err
	}
	status := store.Idle
	if slices.ContainsFunc(s.tasks, func(t *task) bool { return !s.g.optional(t.name) }) {
		status = store.Interrupted
	}
	if err := r.save(status); err != nil {
		return "", err
	}
	return s.journal.CheckpointID(f.cp), nil
}

func (f *frame) pausedSubgraph(j *journal.Journal, name string) (*frame, error) {
	for _, t := range f.tasks {
		if t.name == name && !t.done {
			if inner, err := t.inside(j); err != nil || inner != nil && inner.cp != nil {
				return inner, err
			}
		}
	}
	return nil, fail(ErrUnknownNode, "%q is not a paused subgraph; the pending nodes are %s", name, listOf(f.next()))
}

// edit commits update as the work of the node called asNode. The step under way
// ends there: its finished tasks' writes apply and their edges are followed.
func (f *frame) edit(ctx context.Context, update *Command, asNode string) error {
	stand, err := f.standIn(update, asNode)
	if err != nil {
		return err
	}
	// An update is also the way out for a thread that waits at a removed node.
	f.tasks = slices.DeleteFunc(f.tasks, func(t *task) bool { return t.node == nil })
	f.deferred = slices.DeleteFunc(slices.Clone(f.deferred), func(name string) bool { return f.g.byName[name] == nil })
	var ended, kept, dropped []*task
	for _, t := range f.tasks {
		switch {
		case t.done && t.up == nil:
			ended = append(ended, t)
		case f.outlasts(t, stand.name, asNode == ""):
			kept = append(kept, t)
		case t.name != stand.name || asNode == "":
			dropped = append(dropped, t)
		}
	}
	_, writes, _, _ := f.applyTasks(ended, nil)
	writes = slices.DeleteFunc(writes, func(w Write) bool { return w.op == journal.Reduced })
	next, writes, _, err := f.applyWrites(append(writes, stand.writes...), nil)
	if err != nil {
		return err
	}

	ahead, err := f.replan(ctx, stand, next, ended, kept, dropped)
	if err != nil {
		return err
	}
	parallel := len(f.tasks) > 1
	f.commit(mark{source: journal.Update, step: max(f.step+1, 0)}, nil, next, writes, ahead)
	for _, t := range kept {
		t.unsaved = t.paused && parallel // its question still stands, at the new checkpoint
		f.saveOutcome(t)
	}
	return nil
}

// standIn returns a finished task of the node that an update stands in for.
func (f *frame) standIn(update *Command, name string) (t *task, err error) {
	if update.parent || len(update.answers) > 0 {
		return nil, fail(ErrBadWrite, "an update can only write and go; pass answers as the input of a run")
	}
	if name == "" {
		ran := f.lastRan()
		if len(ran) > 1 {
			return nil, fail(ErrAmbiguous, "%s ran in the last step; "+
				"say in AsNode which the update stands in for", listOf(ran))
		}
		name = ran[0]
	}
	t = &task{frame: f, name: name, node: f.g.node(name)}
	if t.node == nil && (name != End || len(update.writes) > 0) {
		return nil, fail(ErrUnknownNode, "an update cannot stand in for %q; the nodes are %s", name, f.g.nodeList())
	}
	t.writes, err = f.g.bind(nil, update.writes, true)
	if err != nil {
		return nil, err
	}
	if name == Start {
		t.writes = f.g.asInput(t.writes)
	}
	t.targets, err = f.bindTargets(update.targets, nil)
	return t, err
}

// lastRan names the nodes of the latest step, which may be of the turn before.
func (f *frame) lastRan() []string {
	c := f.cp
	if c != nil && c.Source == journal.Input {
		c = c.Prev
	}
	if c == nil || len(c.Ran) == 0 {
		return []string{Start}
	}
	return c.Ran
}

// outlasts reports whether the unfinished task t stays pending through an
// update that stands in for the named node, whatever that node's edges say.
func (f *frame) outlasts(t *task, name string, inferred bool) bool {
	scheduledIt := slices.Equal(f.lastRan(), []string{name})
	switch {
	case name == End || t.node == f.g.start:
		return false
	case t.via == journal.ViaGoto && inferred:
		return true // the node's command chose it, and no edge would choose it again
	case t.name == name:
		return false
	case t.via == journal.ViaWait:
		return true
	}
	return len(f.tasks) > 1 && !scheduledIt
}

// replan returns the agenda after an update. Where the stand-in schedules what
// was in the old step, a dropped task comes back with its progress, and an ended
// one does not run twice.
func (f *frame) replan(ctx context.Context, stand *task, next state, ended, kept, dropped []*task) (agenda, error) {
	p := f.newPlanner()
	if stand.name == End {
		return p.finish(), nil
	}
	for _, t := range kept {
		p.keep(t)
	}
	if err := p.follow(ctx, stand, next); err != nil {
		return agenda{}, stand.blame(err)
	}
	earlier := map[string][]*task{}
	for _, t := range slices.Concat(ended, dropped) {
		earlier[t.work()] = append(earlier[t.work()], t)
	}
	hasRun := func(t *task) bool {
		same := earlier[t.work()]
		if t.id != 0 || len(same) == 0 {
			return false
		}
		earlier[t.work()] = same[1:]
		t.id = same[0].id
		if same[0].done && t.payload == nil {
			p.due[t.node.rank] = false
		}
		return same[0].done
	}
	p.tasks, p.sends = slices.DeleteFunc(p.tasks, hasRun), slices.DeleteFunc(p.sends, hasRun)
	for _, t := range ended {
		if t.name == stand.name {
			continue
		}
		if err := p.follow(ctx, t, next); err != nil {
			return agenda{}, t.blame(err)
		}
	}
	return p.finish(), nil
}

// work is equal for two tasks of the same node and payload.
func (t *task) work() string {
	if t.payload == nil {
		return t.name
	}
	return t.name + "|" + string(t.payload.raw)
}
