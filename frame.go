package weft

import (
	"context"
	"errors"
	"slices"

	"github.com/weft/weft/internal/journal"
)

// frame is one graph at work: the top-level one, or one entry into a
// subgraph. Its loop changes it between steps; during a step, tasks only read it.
type frame struct {
	run     *run
	g       *graph
	sink    sink
	account *account
	limit   int
	// nest is nil at the top level.
	nest *nest
	path []string

	// cp is the checkpoint that the frame stands at. It is nil without a
	// thread, and on a thread that is still empty.
	cp *journal.Checkpoint
	// step is cp's step.
	step  int
	state state
	memos []memo
	agenda
	// resumed means that the first step was scheduled by an earlier run, and
	// so passes its breakpoints.
	resumed bool
	// migrated is the state at cp, if that is of an older version. The next
	// checkpoint stores it whole.
	migrated journal.Values
}

// agenda is the work that lies ahead of a checkpoint.
type agenda struct {
	// tasks are those of the next step, in the order that their writes apply.
	tasks    []*task
	joins    map[string][]string
	deferred []string
}

// beforeInput is the step of a frame that has no checkpoint: the checkpoint
// that takes the first input is step -1, as in LangGraph.
const beforeInput = -2

func (r *run) root(g *graph) *frame {
	return &frame{
		run: r, g: g, sink: r.sink, limit: r.opts.RecursionLimit,
		step: beforeInput, state: g.empty, memos: make([]memo, len(g.fields)),
	}
}

// loop is the run loop. It returns nil when no work is left, ErrInterrupted
// at a pause, and a *jump for a command to the enclosing graph.
func (f *frame) loop(ctx context.Context) error {
	// Only a later run passes a breakpoint, not one that is started again.
	if f.resumed && f.cp.Source == journal.Loop && f.cp.Run.ID == f.run.opts.RunID {
		f.resumed = false
		if f.breaksAt(f.g.BreakAfter, f.run.opts.BreakAfter, f.lastRan) && (len(f.tasks) > 0 || f.nest != nil) {
			return ErrInterrupted
		}
	}
	for steps := 0; len(f.tasks) > 0; f.resumed = false {
		// The entry task only writes the input, so it is not a step that counts.
		if f.tasks[0].node != f.g.start {
			if (!f.resumed || f.nest != nil) && !slices.ContainsFunc(f.tasks, (*task).required) {
				return nil
			}
			if !f.resumed && f.breaksAt(f.g.BreakBefore, f.run.opts.BreakBefore, f.stepNodes) {
				return ErrInterrupted
			}
			if steps++; steps > f.limit {
				return fail(ErrRecursionLimit, "%d steps did not reach the end, and %s would be next; look for an endless cycle, or raise the limit",
					f.limit, listOf(slices.Compact(f.next())))
			}
			if err := f.run.publish(f); err != nil {
				return err
			}
			if err := f.stopped(ctx); err != nil {
				return err
			}
		}
		if err := f.runTasks(ctx); err != nil {
			return err
		}
		breaks := f.breaksAt(f.g.BreakAfter, f.run.opts.BreakAfter, f.stepNodes)
		if err := f.finishStep(ctx); err != nil {
			return err
		}
		if breaks && (len(f.tasks) > 0 || f.nest != nil) {
			return ErrInterrupted
		}
	}
	return nil
}

// breaksAt reports whether one of nodes has a breakpoint of the graph's, or of
// the run's, which are for the top level.
func (f *frame) breaksAt(ofGraph, ofRun []string, nodes func() []string) bool {
	if f.nest != nil {
		ofRun = nil
	}
	if len(ofGraph)+len(ofRun) == 0 {
		return false
	}
	names := slices.Concat(ofGraph, ofRun)
	return slices.ContainsFunc(nodes(), func(name string) bool {
		return name != Start && (slices.Contains(names, name) || slices.Contains(names, "*"))
	})
}

// stepNodes names the node of each task of the step.
func (f *frame) stepNodes() []string {
	names := make([]string, len(f.tasks))
	for i, t := range f.tasks {
		names[i] = t.name
	}
	return names
}

// stopped returns why no further step may start, if so.
func (f *frame) stopped(ctx context.Context) error {
	if ctx.Err() != nil {
		return cancelled(ctx)
	}
	select {
	case <-f.run.opts.Drain:
		return fail(ErrDrained, "it stopped before %s, and goes on when run with a nil input", listOf(slices.Compact(f.next())))
	default:
		return nil
	}
}

// cancelled returns the error of a done context, with its cause.
func cancelled(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return errors.Join(cause, ctx.Err())
	}
	return context.Cause(ctx)
}

// next names the tasks that have yet to finish, sorted.
func (f *frame) next() []string {
	names := []string{}
	for _, t := range f.tasks {
		if !t.finished() {
			names = append(names, t.name)
		}
	}
	slices.Sort(names)
	return names
}

// interrupts returns the questions that the step's tasks wait on.
func (f *frame) interrupts() []journal.Interrupt {
	var open []journal.Interrupt
	for _, t := range f.tasks {
		open = append(open, t.interrupts...)
	}
	return open
}

func (f *frame) result(paused bool) *Result[Map] {
	r := &Result[Map]{
		Status: Done, Next: f.next(), Interrupts: publicInterrupts(f.interrupts()), Usage: f.run.spent(f.account),
		RunID: f.run.opts.RunID, layout: f.g.layout, state: f.g.only(f.preview(), f.g.output),
	}
	if paused {
		r.Status = Interrupted
	}
	if f.cp != nil {
		r.CheckpointID = f.run.log.Journal.CheckpointID(f.cp.Visible())
	}
	return r
}

func publicInterrupts(stored []journal.Interrupt) []OpenInterrupt {
	open := make([]OpenInterrupt, len(stored))
	for i, s := range stored {
		open[i] = OpenInterrupt{s.ID, slices.Clone(s.Value)}
	}
	return open
}
