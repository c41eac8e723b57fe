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
	queue := make(chan *task, len(due))
	for _, t := range due {
		queue <- t
	}
	close(queue)
	limit := f.run.opts.MaxConcurrency
	pool := &workerPool{queue: queue, ended: make(chan *task, len(due)), capped: 0 < limit && limit < len(due)}
	workers := len(due)
	if pool.capped {
		workers = limit
	}
	defer pool.running.Wait()
	for range workers {
		pool.start(ctx)
	}
	for range len(due) - 1 {
		f.saveOutcome(<-pool.ended)
		if len(pool.ended) == 0 {
			if err := f.run.publish(f); err != nil {
				return err
			}
		}
	}
	return nil
}

// workerPool is the goroutines that run the tasks of a parallel step.
type workerPool struct {
	queue <-chan *task
	// ended gets every task of the queue, whether it ran or not.
	ended chan *task
	// capped means that there are fewer workers than tasks. Otherwise all tasks
	// count as started at once.
	capped  bool
	failed  atomic.Bool
	running sync.WaitGroup
}

// start adds a worker.
func (p *workerPool) start(ctx context.Context) {
	p.running.Go(func() {
		for t := range p.queue {
			p.execute(ctx, t)
		}
	})
}

func (p *workerPool) execute(ctx context.Context, t *task) {
	returned := false
	defer func() {
		if !returned { // the node called runtime.Goexit, which ends this worker
			t.outcome = outcome{err: t.blame(errGoexit)}
			p.start(ctx)
		}
		p.ended <- t
	}()
	if !p.capped || !p.failed.Load() && ctx.Err() == nil {
		t.execute(ctx)
		if t.err != nil {
			p.failed.Store(true)
		}
	}
	returned = true
}
