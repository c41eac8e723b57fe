package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// Submission asks for a run.
type Submission struct {
	Key store.Key
	Spec
	Delay time.Duration
	// Create makes the thread if it does not exist. A Hidden one is in no
	// listing, and goes when its run's events do.
	Create, Hidden bool
	// IdempotencyKey, if set, makes a repeated submission return the first run.
	IdempotencyKey string
	// After, if set, is the id of the run that must still be the thread's latest.
	After string
}

// RunID returns the id that the idempotency key gives the run, or "" without one.
func (s *Submission) RunID() string {
	if s.IdempotencyKey == "" {
		return ""
	}
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(s.Key.Owner+"\n"+s.Key.ID+"\n"+s.IdempotencyKey)).String()
}

// ThreadID returns the id of a new thread, for the nth stateless run of a request.
// With an idempotency key it is the same each time.
func ThreadID(idempotencyKey string, n int) string {
	if idempotencyKey == "" {
		return NewID()
	}
	return uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "%d\n%s", n, idempotencyKey)).String()
}

// NewID returns an id for a thread, a run, an assistant or a cron.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// Submit accepts runs of one owner, all or none. Once it has returned, they
// will be executed whatever happens to this process.
func (s *Service) Submit(ctx context.Context, submissions ...Submission) ([]*Run, error) {
	if len(submissions) == 0 {
		return nil, nil
	}
	select {
	case <-s.drain: // a client that is cut off cannot tell whether to send it again
		return nil, refusal.Unavailable.Errorf("the server is shutting down, and has not accepted the run; send it again")
	default:
	}
	owner := submissions[0].Key.Owner
	_, refused := s.dayOf(s.read(ctx), owner)
	refused = cmp.Or(refused, s.admitRuns(ctx, owner, submissions...))
	// If this process has a place for a lone run, the commit that accepts it is
	// also its claim.
	var reserved *database.Place
	if first := submissions[0]; len(submissions) == 1 && first.Delay == 0 && s.Graphs[first.GraphID] != nil {
		reserved = s.cluster.Reserve(context.WithoutCancel(s.alive), owner)
	}
	var begun *attempt
	accepted := make([]*Run, len(submissions))
	byThread := func(a, b Submission) int { return cmp.Compare(a.Key.ID, b.Key.ID) }
	err := s.DB.Write(ctx, func(tx database.Tx) (err error) {
		begun.release() // that of a transaction that was rolled back
		begun = nil
		for _, sub := range slices.SortedFunc(slices.Values(submissions), byThread) { // so that two batches do not deadlock
			if err := tx.Lock(sub.Key); err != nil {
				return err
			}
		}
		for i, sub := range submissions {
			// What has been accepted is given again, even if it spent the day's last.
			accepted[i], err = sub.earlier(tx)
			if accepted[i] == nil && err == nil && refused != nil {
				return refused
			}
			if accepted[i] == nil && err == nil {
				accepted[i], begun, err = s.submit(tx, sub, reserved)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case err == nil && begun != nil:
		reserved.Start(func() error { return s.execute(begun) })
	case reserved != nil:
		begun.release()
		reserved.Start(func() error { return nil })
	}
	return accepted, err
}

// earlier returns the run that the idempotency key has already made, or nil.
func (s *Submission) earlier(c database.Conn) (*Run, error) {
	if s.IdempotencyKey == "" || s.Key.Validate() != nil {
		return nil, nil
	}
	first, err := findRun(c, s.Key, s.RunID())
	switch {
	case refusal.IsMissing(err):
		return nil, nil
	case err == nil && database.JSON([]any{first.GraphID, first.inputSum(), first.Command}) != database.JSON([]any{s.GraphID, s.inputSum(), s.Command}):
		return nil, refusal.Invalid.Errorf("this Idempotency-Key was used for another request; give each its own")
	}
	return first, err
}

// submit adds a run. Given a reserved place, it also returns the run's first attempt,
// if that may begin at once.
func (s *Service) submit(tx database.Tx, sub Submission, reserved *database.Place) (*Run, *attempt, error) {
	key := sub.Key
	if err := errors.Join(key.Validate(), tx.Lock(key)); err != nil {
		return nil, nil, err
	}
	run := &Run{Key: key, ID: cmp.Or(sub.RunID(), NewID()), Status: Pending, Created: now(), Updated: now(), Spec: sub.Spec}
	if sub.Delay > 0 {
		run.Due = run.Created.Add(sub.Delay).UnixMilli()
	}
	t, err := s.stampThread(tx, &sub)
	if err == nil {
		err = s.applyStrategy(tx, run)
	}
	if err == nil && sub.After != "" {
		err = checkLatest(tx, key, sub.After)
	}
	if err != nil {
		return nil, nil, err
	}
	busy := t.Status == store.Busy
	seen, free, err := s.admit(tx, run, reserved != nil && !busy)
	if err != nil {
		return nil, nil, err
	}
	if free {
		claimed := *run
		claimed.Status, claimed.Attempt = Running, 1
		_, err := s.cluster.Claim(reserved.Lease, tx, key, false)
		return run, s.hold(reserved.Lease, tx, &claimed, seen.seq), cmp.Or(err, claimed.insert(tx))
	}
	if err := run.insert(tx); err != nil {
		return nil, nil, err
	}
	if busy { // then whoever ends the run before it schedules this one
		if first, err := firstInLine(tx, key); err != nil || first.id != run.ID {
			return run, nil, err
		}
	}
	return run, nil, s.cluster.Schedule(tx, key, time.UnixMilli(run.Due))
}

func checkLatest(tx database.Tx, key store.Key, id string) error {
	latest, err := database.All(tx, database.Column[string],
		`SELECT id FROM runs WHERE owner = $1 AND thread = $2 ORDER BY number DESC LIMIT 1`, key.Owner, key.ID)
	if err == nil && (len(latest) == 0 || latest[0] != id) {
		return refusal.Conflict.Codef("moved_on", "the conversation has moved on since you saw it, so nothing was done")
	}
	return err
}

func (r *Run) insert(tx database.Tx) error {
	return tx.Queue(nil, `
		INSERT INTO runs (owner, thread, id, status, due, attempt, stop, created, updated, outcome, doc, label)
		VALUES ($1, $2, $3, $4, $5, $6, '', $7, $7, '{}', $8, $9)`,
		r.Key.Owner, r.Key.ID, r.ID, string(r.Status), r.Due, r.Attempt, r.Created.UnixMilli(), database.JSON(r.Spec), r.indexedLabel())
}

// stampThread notes a run's graph on its thread, which it makes if it may.
func (s *Service) stampThread(tx database.Tx, sub *Submission) (*Thread, error) {
	stamp := map[string]any{transcript.KeyGraph: sub.GraphID, transcript.KeyAssistant: sub.AssistantID}
	t, err := findThread(tx, sub.Key)
	if err != nil && (!refusal.IsMissing(err) || !sub.Create) {
		return nil, err
	}
	if err := cmp.Or(vetGraph(tx, t, &sub.Spec), s.vetFields(t, &sub.Spec, stamp)); err != nil {
		return nil, err
	}
	if t != nil && sub.Delay == 0 && Contains(t.Metadata, stamp) { // The run itself will mark it as used.
		return t, nil
	}
	if t != nil {
		return t, t.patch(tx, stamp)
	}
	seed := ThreadSeed{Metadata: stamp, Hidden: sub.Hidden}
	if sub.Hidden {
		seed.TTL = s.KeepEvents
	}
	t, err = createThread(tx, sub.Key, seed)
	if t == nil && err == nil { // on Postgres, a program's own run was first
		return s.stampThread(tx, sub)
	}
	return t, err
}

// applyStrategy applies a new run's strategy to its thread.
func (s *Service) applyStrategy(tx database.Tx, run *Run) error {
	key := run.Key
	if run.Strategy != Enqueue {
		others, err := database.All(tx, scanRun, selectRuns+`WHERE `+active+` AND owner = $1 AND thread = $2`, key.Owner, key.ID)
		if err != nil {
			return err
		}
		for _, other := range others {
			if run.Strategy == Reject {
				return refusal.Conflict.Codef("busy", "the thread is busy with the run %s; wait for it, or use another multitask_strategy", other.ID)
			}
			if err := s.stop(tx, other, run.Strategy); err != nil {
				return err
			}
		}
	}
	return nil
}

// admit holds a new run to its owner's quota. If there is a place for it, free reports
// whether it may take that: none of the owner's other runs can be waiting for room.
func (s *Service) admit(tx database.Tx, run *Run, hasPlace bool) (seen outlook, free bool, err error) {
	owner := run.Key.Owner
	var mostQueued, mostRunning int
	if run.Woken.IsZero() {
		mostQueued = s.QuotaOf(owner).QueuedRuns
	}
	if hasPlace {
		mostRunning = s.sharedLimit(owner)
	}
	if mostQueued > 0 || mostRunning > 0 {
		err = lockCounts(tx, owner)
	}
	if err == nil {
		seen, err = outlookOf(tx, run.Key, max(mostQueued, mostRunning))
	}
	if err == nil && mostQueued > 0 && seen.unfinished >= mostQueued {
		err = refusal.TooMany.Codef("too_many_runs", "you have %d unfinished runs, which is the limit; wait for some to end", seen.unfinished)
	}
	return seen, hasPlace && !seen.local && (mostRunning == 0 || seen.unfinished < mostRunning), err
}

// place is a run's place in its thread's line.
type place struct {
	id      string
	running bool
	due     int64
}

// firstInLine returns the thread's running run, or else the one to start next.
// Its id is empty if there is neither. A run that has begun stays first.
func firstInLine(c database.Conn, key store.Key) (first place, err error) {
	err = c.Each(`SELECT id, status, due FROM runs WHERE `+active+` AND owner = $1 AND thread = $2 ORDER BY attempt DESC, due, number LIMIT 1`,
		[]any{key.Owner, key.ID}, func(r database.Row) error {
			var status string
			err := r.Scan(&first.id, &status, &first.due)
			first.running = Status(status) == Running
			return err
		})
	return first, err
}

// localTurnPoll is how often a run asks whether the CLI is done with its thread.
const localTurnPoll = 500 * time.Millisecond

// outlook is what has to be known before a run begins on a thread.
type outlook struct {
	// local means that the CLI is running a turn on it, and seq is its latest event.
	local bool
	seq   int64
	// unfinished counts the runs of its owner, if they have a limit.
	unfinished int
}

func outlookOf(c database.Conn, key store.Key, limit int) (o outlook, err error) {
	err = c.Each(`SELECT
		EXISTS (SELECT 1 FROM local_turns WHERE owner = $1 AND thread = $2 AND lapses > $3), (`+selectLastSeq+`),
		CASE WHEN CAST($4 AS bigint) > 0 THEN (SELECT count(*) FROM runs WHERE `+active+` AND owner = $1) ELSE 0 END`,
		[]any{key.Owner, key.ID, now().UnixMilli(), limit}, func(r database.Row) error {
			return r.Scan(&o.local, &o.seq, &o.unfinished)
		})
	return o, err
}

// scheduleNext hands the thread to a worker, if it has a run that waits for one.
func (s *Service) scheduleNext(tx database.Tx, key store.Key) error {
	first, err := firstInLine(tx, key)
	if err != nil || first.id == "" || first.running {
		return err
	}
	return s.cluster.Schedule(tx, key, time.UnixMilli(first.due))
}

// Cancel asks a run to end, by Interrupt or Rollback. It reports false for one
// that had ended already.
func (s *Service) Cancel(ctx context.Context, key store.Key, id string, how Strategy) (asked bool, err error) {
	err = s.write(ctx, key, func(tx database.Tx) error {
		run, err := findRun(tx, key, id)
		asked = err == nil && !run.Status.Ended()
		if !asked {
			return err
		}
		return s.stop(tx, run, how)
	})
	return asked, err
}

// stop ends a run that has never begun at once. One that has is left to a
// worker, which may have to tidy the thread.
func (s *Service) stop(tx database.Tx, run *Run, how Strategy) error {
	key := run.Key
	if !run.byOwner() { // else the owner could erase a call, and have it made again
		how = Interrupt
	}
	if run.Attempt > 0 {
		_, err := tx.Exec(`UPDATE runs SET stop = $4 WHERE owner = $1 AND thread = $2 AND id = $3 AND stop <> 'rollback'`,
			key.Owner, key.ID, run.ID, string(how))
		return errors.Join(err, s.cluster.Announce(tx, stopOf(run)))
	}
	run.Status, run.Stop = Cancelled, how
	return s.conclude(tx, run)
}
