package runs

import "sync"

// crew runs jobs in their order, a few at a time. A job that waits has no
// goroutine, and so no stack.
type crew struct {
	mu      sync.Mutex
	waiting []func()
	busy    int
}

// crewSize is enough for a commit to be well shared.
const crewSize = 128

// do runs job, and then those that have come meanwhile. If the crew is busy it
// leaves job to them, and returns at once.
func (c *crew) do(job func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting = append(c.waiting, job); c.busy == crewSize {
		return
	}
	for c.busy++; len(c.waiting) > 0; c.mu.Lock() {
		job, c.waiting[0], c.waiting = c.waiting[0], nil, c.waiting[1:]
		c.mu.Unlock()
		job()
	}
	c.busy--
}
