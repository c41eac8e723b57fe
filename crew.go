package weft

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// runTasks runs the step's tasks that are due. A failure does not cancel those
// under way, which may have been paid for, but no more are started. Outcomes
// are stored as they come; the last ones go with the step's checkpoint.
func (f *frame) runTasks(ctx context.Context) error {
	if len(f.tasks) == 1 {
		if t := f.tasks[0]; t.due {
			t.execute(ctx)
		}
		return nil
	}
	due := slices.DeleteFunc(slices.Clone(f.tasks), func(t *task) bool { return !t.due })
	c := &crew{due: due, most: len(due), ended: make(chan *task, len(due))}
	if limit := f.run.opts.MaxConcurrency; limit > 0 {
		c.most = min(c.most, limit)
	}
	defer c.running.Wait()
	c.hire(ctx)
	for left := len(due) - 1; left > 0; left-- {
		f.saveOutcome(<-c.ended)
		if len(c.ended) == 0 {
			if err := f.run.publish(f); err != nil {
				return err
			}
		}
	}
	return nil
}

// crew is the goroutines that run the tasks of a parallel step. While tasks are
// left, one goroutine is always on its way to take the next. So tasks that wait
// get a goroutine each, and quick ones share a few.
type crew struct {
	due []*task
	// most is how many tasks may run at once.
	most  int
	ended chan *task

	running      sync.WaitGroup
	taken, hired atomic.Int64
	// coming means that a goroutine is on its way, or that there may be no more.
	coming, failed atomic.Bool
}

func (c *crew) hire(ctx context.Context) {
	if !c.coming.Load() && !c.coming.Swap(true) && int(c.hired.Add(1)) <= c.most {
		c.running.Go(func() { c.work(ctx) })
	}
}

func (c *crew) work(ctx context.Context) {
	var t *task
	defer func() {
		if t != nil { // the node called runtime.Goexit, which ends this goroutine
			t.outcome = outcome{err: t.blame(errGoexit)}
			c.ended <- t
			c.running.Go(func() { c.work(ctx) })
		}
	}()
	c.coming.Store(false)
	for i := int(c.taken.Add(1)); i <= len(c.due); i = int(c.taken.Add(1)) {
		if i < len(c.due) {
			c.hire(ctx)
		}
		// Without a cap, all tasks count as started at once.
		if t = c.due[i-1]; c.most == len(c.due) || !c.failed.Load() && ctx.Err() == nil {
			if t.execute(ctx); t.err != nil {
				c.failed.Store(true)
			}
		}
		c.ended <- t
		t = nil
	}
}
