package runs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weft/weft/internal/database"
)

const (
	// webhookSlots deliveries are under way at most, and ownerSlots for one owner,
	// so that slow receivers hold up only their own.
	webhookSlots   = 256
	ownerSlots     = 8
	webhookTries   = 5
	webhookTimeout = 10 * time.Second
)

// Deliver makes one try at a run's webhook.
type Deliver func(ctx context.Context, s *Service, run *Run) error

// ErrPrivateAddress is the failure of a webhook that may not be called at all.
var ErrPrivateAddress = errors.New("its address is not public; the operator can allow it in server.webhook_allow")

// deliveries counts those under way.
type deliveries struct {
	mu     sync.Mutex
	total  int
	owners map[string]int
}

// add counts n more of an owner's, and reports false if there is no room.
func (d *deliveries) add(owner string, n int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.total+n > webhookSlots || d.owners[owner]+n > ownerSlots {
		return false
	}
	d.total += n
	d.owners[owner] += n
	if d.owners[owner] == 0 {
		delete(d.owners, owner)
	}
	return true
}

// sendWebhooks starts to deliver those that are due, as far as there are slots.
// A delivery is claimed by putting it off, so one that a crash cuts short is
// tried again: a webhook arrives at least once.
func (s *Service) sendWebhooks(ctx context.Context, slots *deliveries) error {
	due, err := database.All(s.read(ctx), scanRun, selectRuns+`WHERE number IN (
		SELECT number FROM (SELECT number, row_number() OVER (PARTITION BY owner ORDER BY hook_due) AS place FROM runs WHERE hook_due <= $1) ranked
		WHERE place <= $2) ORDER BY hook_due LIMIT $3`, now().UnixMilli(), ownerSlots, 2*webhookSlots)
	for _, run := range due {
		if !slots.add(run.Key.Owner, 1) {
			continue
		}
		run.Outcome.Deliveries++
		claimed, failed := s.putOff(ctx, run, now().Add(2*webhookTimeout).UnixMilli(), now().UnixMilli())
		err = errors.Join(err, failed)
		if !claimed {
			slots.add(run.Key.Owner, -1)
			continue
		}
		s.background.Go(func() {
			defer signal(s.nudge)
			defer slots.add(run.Key.Owner, -1)
			again := s.deliver(ctx, run)
			_, _ = s.putOff(ctx, run, again, 1<<62) // if this fails, the claim runs out
		})
	}
	return err
}

// putOff sets when a webhook is next due, or nil, if it is due by then.
func (s *Service) putOff(ctx context.Context, run *Run, until any, dueBy int64) (bool, error) {
	var n int64
	err := s.write(ctx, run.Key, func(tx database.Tx) (err error) {
		n, err = tx.Exec(`UPDATE runs SET hook_due = $4, outcome = $5 WHERE owner = $1 AND thread = $2 AND id = $3 AND hook_due <= $6`,
			run.Key.Owner, run.Key.ID, run.ID, until, database.JSON(run.Outcome), dueBy)
		return err
	})
	return n > 0 && err == nil, err
}

// deliver tries a webhook, and returns when to try again, or nil.
func (s *Service) deliver(ctx context.Context, run *Run) (again any) {
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	out := &run.Outcome
	out.Undelivered = ""
	err := s.Deliver(ctx, s, run)
	if err == nil {
		return nil
	}
	s.Logger.Warn("a webhook failed", "owner", run.Key.Owner, "run", run.ID, "try", out.Deliveries, "error", err)
	if errors.Is(err, ErrPrivateAddress) { // The rest of its text tells of the private network.
		out.Undelivered = ErrPrivateAddress.Error()
		return nil
	}
	out.Undelivered = err.Error()
	if out.Deliveries >= webhookTries {
		return nil
	}
	return now().Add(time.Second << (2 * (out.Deliveries - 1))).UnixMilli()
}
