package runs

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// An owner's day is kept in two tables. usage has what calls have cost. holds has
// the most that each call in flight can cost, from before it is sent until its cost
// is in usage. Both are read under the owner's lock, so no two calls, on whichever
// servers, are given the same money.

// unknownModel is the model, in usage, of a call whose cost was never learnt.
const unknownModel = "unknown"

// longReply is the most output, in tokens, that such a call is charged. Its hold may
// be a quarter of the day.
const longReply = 2048

func (q Quota) limitsDay() bool { return q.DailyTokens > 0 || q.DailyCost > 0 }

func today() string { return time.Now().UTC().Format(time.DateOnly) }

// dayOf returns what an owner may still spend, or refuses if that is nothing and no
// call in flight can leave some.
func (s *Service) dayOf(c database.Conn, owner string) (engine.Day, error) {
	day, quota := engine.Day{Tokens: math.MaxInt64, Cost: math.Inf(1)}, s.QuotaOf(owner)
	if !quota.limitsDay() {
		return day, nil
	}
	var spent store.Usage
	err := c.Each(`SELECT calls, input_tokens, output_tokens, cost FROM usage WHERE owner = $1 AND day = $2`, []any{owner, today()}, sumInto(&spent))
	if quota.DailyTokens > 0 {
		day.Tokens = quota.DailyTokens - spent.InputTokens - spent.OutputTokens
	}
	if quota.DailyCost > 0 {
		day.Cost = quota.DailyCost - spent.Cost
	}
	// The limit to name is the one of which the smaller share is left.
	limit := fmt.Sprintf("%d tokens", quota.DailyTokens)
	if quota.DailyTokens == 0 || day.Cost/quota.DailyCost < float64(day.Tokens)/float64(quota.DailyTokens) {
		limit = fmt.Sprintf("$%g", quota.DailyCost)
	}
	day.Refusal = overspent("too little is left of today's " + limit + " for this call")
	if err == nil && (day.Tokens <= 0 || day.Cost <= 0) {
		err = overspent("you have spent today's " + limit)
	}
	return day, err
}

func sumInto(sum *store.Usage) func(database.Row) error {
	return func(r database.Row) error {
		var u store.Usage
		err := r.Scan(&u.Calls, &u.InputTokens, &u.OutputTokens, &u.Cost)
		*sum = sum.Plus(u)
		return err
	}
}

func overspent(why string) error {
	const day = 24 * time.Hour
	return &refusal.Error{
		Kind: refusal.TooMany, Text: why + "; the count starts again at midnight UTC",
		RetryAfter: time.Until(now().Truncate(day).Add(day)),
	}
}

// withLedger returns the context of an attempt that is held to its owner's day.
func (s *Service) withLedger(ctx context.Context, run *Run) (context.Context, error) {
	day, err := s.dayOf(s.read(ctx), run.Key.Owner)
	if err != nil || !s.QuotaOf(run.Key.Owner).limitsDay() {
		return ctx, err
	}
	return engine.WithLedger(ctx, &ledger{s, *run, day}), nil
}

// ledger is the [engine.Ledger] of one attempt.
type ledger struct {
	service *Service
	run     Run
	opening engine.Day
}

func (l *ledger) Opening() engine.Day { return l.opening }

func (l *ledger) Hold(ctx context.Context, plan func(engine.Day) (store.Usage, error)) (func(), error) {
	s, run, id := l.service, &l.run, NewID()
	owner := store.Key{Owner: run.Key.Owner}
	var refused error
	err := s.write(context.WithoutCancel(ctx), owner, func(tx database.Tx) error {
		if err := chargeOrphans(tx, owner.Owner); err != nil {
			return err
		}
		// The holds come first: a call that ends meanwhile is counted twice, not missed.
		var held, hold store.Usage
		err := tx.Each(`SELECT 1, input_tokens, output_tokens, cost FROM holds WHERE owner = $1`, []any{owner.Owner}, sumInto(&held))
		if err != nil {
			return err
		}
		var day engine.Day
		day, refused = s.dayOf(tx, owner.Owner)
		if refused == nil {
			hold, refused = plan(less(day, held))
		}
		if refused != nil {
			return nil // The orphans stay charged.
		}
		_, err = tx.Exec(`
			INSERT INTO holds (owner, id, thread, run, attempt, agent, input_tokens, output_tokens, cost)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			owner.Owner, id, run.Key.ID, run.ID, run.Attempt, run.GraphID, hold.InputTokens, hold.OutputTokens, hold.Cost)
		return err
	})
	if err != nil {
		return nil, err
	}
	return func() {
		// If this fails, the hold is charged as an orphan.
		_ = s.DB.Write(context.WithoutCancel(s.alive), func(tx database.Tx) error {
			_, err := tx.Exec(`DELETE FROM holds WHERE owner = $1 AND id = $2`, owner.Owner, id)
			return err
		})
	}, refused
}

func less(day engine.Day, held store.Usage) engine.Day {
	if day.Tokens != math.MaxInt64 {
		day.Tokens -= held.InputTokens + held.OutputTokens
	}
	day.Cost -= held.Cost
	day.Contended = held.Calls > 0
	return day
}

// chargeOrphans enters in usage the holds whose attempts are over. Their calls were
// sent, and nobody will learn what they cost, so each counts as a long reply.
func chargeOrphans(tx database.Tx, owner string) error {
	type orphan struct {
		id, agent string
		store.Usage
	}
	orphans, err := database.All(tx, func(r database.Row) (o orphan, err error) {
		err = r.Scan(&o.id, &o.agent, &o.InputTokens, &o.OutputTokens, &o.Cost)
		return o, err
	}, `SELECT id, agent, input_tokens, output_tokens, cost FROM holds h WHERE owner = $1 AND NOT EXISTS (
		SELECT 1 FROM runs r WHERE r.owner = h.owner AND r.thread = h.thread AND r.id = h.run AND r.attempt = h.attempt AND r.status = 'running')`, owner)
	if err != nil {
		return err
	}
	for _, o := range orphans {
		o.Calls = 1
		if o.OutputTokens > longReply { // Output is the dearer, so the cost errs upwards.
			o.Cost *= float64(o.InputTokens+longReply) / float64(o.InputTokens+o.OutputTokens)
			o.OutputTokens = longReply
		}
		gone, err := tx.Exec(`DELETE FROM holds WHERE owner = $1 AND id = $2`, owner, o.id)
		if err == nil && gone > 0 {
			err = tx.AddUsage(owner, store.Charge{Day: today(), Agent: o.agent, Model: unknownModel, Usage: o.Usage})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
