package runs

import "sync"

// pool runs jobs in their order, a few at a time. A job that waits has no
// goroutine, and so no stack.
type pool struct {
	mu      sync.Mutex
	waiting []func()
	busy    int
}

// poolSize is enough for a commit to be well shared.
const poolSize = 128

// do runs job, and then those that have come meanwhile. If the pool is busy it
// leaves job to them, and returns at once.
func (p *pool) do(job func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = append(p.waiting, job)
	if p.busy == poolSize {
		return
	}
	for p.busy++; len(p.waiting) > 0; p.mu.Lock() {
		job, p.waiting[0], p.waiting = p.waiting[0], nil, p.waiting[1:]
		p.mu.Unlock()
		job()
	}
	p.busy--
}
