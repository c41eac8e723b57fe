package runs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/netguard"
	"github.com/weft/weft/internal/wire"
)

const (
	// webhookSlots deliveries are under way at most, and ownerSlots for one owner,
	// so that slow receivers hold up only their own.
	webhookSlots   = 256
	ownerSlots     = 8
	webhookTries   = 5
	webhookTimeout = 10 * time.Second
)

// Wire returns the run as the API shows it.
func (r *Run) Wire() wire.Object {
	metadata := r.Metadata
	if metadata == nil {
		metadata = wire.Object{}
	}
	config := wire.Object{"configurable": r.Configurable, "tags": r.Tags}
	if r.RecursionLimit > 0 {
		config["recursion_limit"] = r.RecursionLimit
	}
	out := wire.Object{
		"run_id": r.ID, "thread_id": r.Key.ID, "assistant_id": r.AssistantID, "status": r.Status, "metadata": metadata,
		"multitask_strategy": r.Strategy, "created_at": r.Created, "updated_at": r.Updated, "usage": wire.UsageOf(r.Outcome.Usage),
		"kwargs": wire.Object{
			"input": r.Input, "command": r.Command, "config": config, "context": r.Context, "stream_mode": r.Modes, "subgraphs": r.Subgraphs,
			"interrupt_before": r.BreakBefore, "interrupt_after": r.BreakAfter,
		},
	}
	if r.Outcome.Failure != nil {
		out["error"] = r.Outcome.Failure
	}
	if r.Outcome.Undelivered != "" {
		out["webhook_error"] = r.Outcome.Undelivered
	}
	return out
}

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
	if d.owners[owner] += n; d.owners[owner] == 0 {
		delete(d.owners, owner)
	}
	return true
}

// sendWebhooks starts to deliver those that are due, as far as there are slots.
// A delivery is claimed by putting it off, so one that a crash cuts short is
// tried again: a webhook arrives at least once.
func (s *Service) sendWebhooks(ctx context.Context, slots *deliveries) error {
	due, err := read(ctx, s, scanRun, selectRuns+`WHERE number IN (
		SELECT number FROM (SELECT number, row_number() OVER (PARTITION BY owner ORDER BY hook_due) AS place FROM runs WHERE hook_due <= $1) ranked
		WHERE place <= $2) ORDER BY hook_due LIMIT $3`, now().UnixMilli(), ownerSlots, 2*webhookSlots)
	for _, run := range due {
		if !slots.add(run.Key.Owner, 1) {
			continue
		}
		run.Outcome.Deliveries++
		claimed, failed := s.putOff(ctx, run, now().Add(2*webhookTimeout).UnixMilli(), now().UnixMilli())
		if err = errors.Join(err, failed); !claimed {
			slots.add(run.Key.Owner, -1)
			continue
		}
		s.background.Go(func() {
			defer signal(s.nudge)
			defer slots.add(run.Key.Owner, -1)
			var again any
			run.Outcome.Undelivered = ""
			if err := s.deliver(ctx, run); err != nil {
				if run.Outcome.Undelivered = err.Error(); errors.Is(err, netguard.ErrRefused) { // its text tells of the private network
					run.Outcome.Undelivered = "its address is not public; the operator can allow it in server.webhook_allow"
				}
				s.Logger.Warn("a webhook failed", "owner", run.Key.Owner, "run", run.ID, "try", run.Outcome.Deliveries, "error", err)
				if run.Outcome.Deliveries < webhookTries && !errors.Is(err, netguard.ErrRefused) {
					again = now().Add(time.Second << (2 * (run.Outcome.Deliveries - 1))).UnixMilli()
				}
			}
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
			run.Key.Owner, run.Key.ID, run.ID, until, text(run.Outcome), dueBy)
		return err
	})
	return n > 0 && err == nil, err
}

func (s *Service) deliver(ctx context.Context, run *Run) error {
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	body := run.Wire()
	body["run_ended_at"], body["webhook_sent_at"] = run.Updated, now()
	if values, err := s.Output(ctx, run); err == nil { // a thread that cannot be read is still news
		body["values"] = wire.Values(values)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, run.Webhook, strings.NewReader(text(body)))
	var resp *http.Response
	if err == nil {
		req.Header.Set("Content-Type", "application/json")
		resp, err = s.Webhooks.Do(req)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err // the address may hold a token
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 300 {
		return fmt.Errorf("it answered HTTP %d", resp.StatusCode)
	}
	return nil
}
