package runs

import (
	"sync"

	"github.com/weft/weft"
)

// relay spares the submitter of a run that began in this process from reading
// back what has just been committed. It only ever holds what has been, so the
// database can answer in its place, and does for a nil relay.
type relay struct {
	mu sync.Mutex
	// row is the newest of the run's events, which follows the event at after.
	row   eventRow
	after int64
	// ended is the run, once it is over, and result the engine's, if it succeeded.
	ended  *Run
	result *weft.Result[weft.Map]
	// dropped means that the attempt let go of a run that has not ended, or is gone.
	dropped bool
}

// stored notes a row of events.
func (r *relay) stored(row eventRow, after int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.row, r.after = row, after
}

// close notes how the attempt left the run. A nil run is one that it has lost.
func (r *relay) close(run *Run, result *weft.Result[weft.Map]) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dropped = run == nil || !run.Status.Ended() || run.Stop == Rollback; !r.dropped {
		r.ended, r.result = run, result
	}
}

// rowsAfter returns the rows that follow seq, and whether it has them all.
func (r *relay) rowsAfter(seq int64) (rows []eventRow, known bool) {
	if r == nil {
		return nil, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.dropped:
		return nil, false
	case seq >= r.row.seq:
		return nil, true
	}
	return []eventRow{r.row}, seq == r.after
}

// end returns the run and its result, or nil while it goes on, and whether it knows.
func (r *relay) end() (ended *Run, result *weft.Result[weft.Map], known bool) {
	if r == nil {
		return nil, nil, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ended, r.result, !r.dropped
}
