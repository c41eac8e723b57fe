package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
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

// A call in flight marks its hold every pulse. One that is in no run counts as lost
// once it has not done so for lostAfter.
const pulse, lostAfter = 5 * time.Second, time.Minute

func (q Quota) limitsDay() bool { return q.DailyTokens > 0 || q.DailyCost > 0 || q.barred }

func today() string { return time.Now().UTC().Format(time.DateOnly) }

// dayOf returns what an owner has not spent of the day, and a refusal as well if
// that is nothing.
func (s *Service) dayOf(c database.Conn, owner string) (engine.Day, error) {
	day, quota := engine.Day{Tokens: math.MaxInt64, Cost: math.Inf(1)}, s.QuotaOf(owner)
	if !quota.limitsDay() {
		return day, nil
	}
	if quota.barred {
		barred := refusal.TooMany.Codef("barred", "the operator has set your daily limit to 0; ask them to raise it")
		return engine.Day{Refusal: barred}, barred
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

// DailyLimit is the code of the refusal of a run or a call that the day has no room for.
const DailyLimit = "daily_limit"

func overspent(why string) error {
	end := EndOfDay(now())
	return &refusal.Error{
		Kind: refusal.TooMany, Text: why + "; the count starts again at midnight UTC",
		Code: DailyLimit, Args: []any{end}, RetryAfter: time.Until(end),
	}
}

// EndOfDay returns when the daily limits next start again after t.
func EndOfDay(t time.Time) time.Time {
	const day = 24 * time.Hour
	return t.UTC().Truncate(day).Add(day)
}

// DayIsSpent reports whether an owner's runs are known to be refused for the rest of the day.
func (s *Service) DayIsSpent(ctx context.Context, owner string) bool {
	_, err := s.dayOf(s.read(ctx), owner)
	return err != nil && refusal.Of(err).Code == DailyLimit
}

// withLedger returns a context whose calls are held to the day of the run's owner,
// and any error of dayOf.
func (s *Service) withLedger(ctx context.Context, run *Run) (context.Context, *ledger, error) {
	day, err := s.dayOf(s.read(ctx), run.Key.Owner)
	l := &ledger{service: s, run: run, opening: day}
	return engine.WithLedger(ctx, l), l, err
}

// ledger is the [engine.Ledger] of one attempt, or of one request that is no run.
type ledger struct {
	service *Service
	run     *Run
	opening engine.Day
	// unsaved means that a Charge was not stored, so that the holds must stand for it.
	unsaved atomic.Bool
	// short means that the latest call held over half of what was left of the day.
	short atomic.Bool
}

func (l *ledger) Opening() engine.Day { return l.opening }

func (l *ledger) Charge(model string, usage store.Usage) {
	s, charge := l.service, store.Charge{Day: today(), Agent: l.run.GraphID, Model: model, Usage: usage}
	if s.Threads.AddUsage(context.WithoutCancel(s.alive), l.run.Key.Owner, []store.Charge{charge}) != nil {
		l.unsaved.Store(true)
	}
}

func (l *ledger) Hold(ctx context.Context, plan func(engine.Day) (store.Usage, error)) (func(), error) {
	s, run, id := l.service, l.run, NewID()
	owner := run.Key.Owner
	var refused error
	err := s.DB.Write(context.WithoutCancel(ctx), func(tx database.Tx) error {
		day, err := s.unheld(tx, owner)
		if _, spent := errors.AsType[*refusal.Error](err); err != nil && !spent {
			return err
		}
		var hold store.Usage
		refused = err
		if refused == nil {
			hold, refused = plan(day)
		}
		if refused != nil {
			return nil // The orphans stay charged.
		}
		l.short.Store(hold.InputTokens+hold.OutputTokens > day.Tokens/2 || hold.Cost > day.Cost/2)
		_, err = tx.Exec(`
			INSERT INTO holds (owner, id, thread, run, attempt, agent, input_tokens, output_tokens, cost, began, seen)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10)`,
			owner, id, run.Key.ID, run.ID, run.Attempt, run.GraphID, hold.InputTokens, hold.OutputTokens, hold.Cost, now().UnixMilli())
		return err
	})
	if err != nil || refused != nil {
		return nil, cmp.Or(err, refused)
	}
	inFlight, landed := context.WithCancel(ctx)
	s.keepMarking(inFlight.Done(), owner, id)
	return func() {
		landed()
		if !l.unsaved.Load() {
			s.changeHold(`DELETE FROM holds WHERE owner = $1 AND id = $2`, owner, id)
		}
	}, nil
}

// keepMarking notes in a hold that its call is still in flight, until it has landed. Its timer
// outlasts the call, so it gets no context, which would keep the whole request in memory.
func (s *Service) keepMarking(landed <-chan struct{}, owner, id string) {
	time.AfterFunc(pulse, func() {
		select {
		case <-landed:
		default:
			s.keepMarking(landed, owner, id)
			s.changeHold(`UPDATE holds SET seen = $3 WHERE owner = $1 AND id = $2`, owner, id, now().UnixMilli())
		}
	})
}

// changeHold ignores a failure, after which the hold is at worst charged as an orphan.
func (s *Service) changeHold(query string, args ...any) {
	_ = s.DB.Write(context.WithoutCancel(s.alive), func(tx database.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	})
}

// unheld is dayOf without what calls in flight hold. Under a limit it takes the owner's lock.
func (s *Service) unheld(tx database.Tx, owner string) (engine.Day, error) {
	if !s.QuotaOf(owner).limitsDay() {
		return s.dayOf(tx, owner)
	}
	if err := tx.Lock(store.Key{Owner: owner}); err != nil {
		return engine.Day{}, err
	}
	if err := chargeOrphans(tx, owner); err != nil {
		return engine.Day{}, err
	}
	// The holds come first: a call that ends meanwhile is counted twice, not missed.
	var held store.Usage
	err := tx.Each(`SELECT 1, input_tokens, output_tokens, cost FROM holds WHERE owner = $1`, []any{owner}, sumInto(&held))
	if err != nil {
		return engine.Day{}, err
	}
	day, err := s.dayOf(tx, owner)
	return less(day, held), err
}

func less(day engine.Day, held store.Usage) engine.Day {
	if day.Tokens != math.MaxInt64 {
		day.Tokens -= held.InputTokens + held.OutputTokens
	}
	day.Cost -= held.Cost
	day.Contended = held.Calls > 0
	return day
}

// orphaned selects the holds h whose attempts are over. $1 is the time before which
// one that is in no run must have been marked last.
const orphaned = `(h.run <> '' OR h.seen < $1) AND NOT EXISTS (SELECT 1 FROM runs r
	WHERE r.owner = h.owner AND r.thread = h.thread AND r.id = h.run AND r.attempt = h.attempt AND r.status = 'running')`

// sweepOrphans charges the orphans of all owners.
func (s *Service) sweepOrphans(ctx context.Context) error {
	owners, err := database.All(s.read(ctx), database.Column[string],
		`SELECT DISTINCT owner FROM holds h WHERE `+orphaned, now().Add(-lostAfter).UnixMilli())
	for _, owner := range owners {
		err = errors.Join(err, s.DB.Write(ctx, func(tx database.Tx) error { return chargeOrphans(tx, owner) }))
	}
	return err
}

// chargeOrphans enters an owner's orphaned holds in usage.
// Those calls were sent, and nobody will learn what they cost. Each is charged what
// a model writes in the time that it can have run, which ended within a pulse of
// its last mark.
func chargeOrphans(tx database.Tx, owner string) error {
	type orphan struct {
		id, agent string
		millis    int64
		store.Usage
	}
	orphans, err := database.All(tx, func(r database.Row) (o orphan, err error) {
		err = r.Scan(&o.id, &o.agent, &o.millis, &o.InputTokens, &o.OutputTokens, &o.Cost)
		return o, err
	}, `SELECT id, agent, seen - began, input_tokens, output_tokens, cost FROM holds h WHERE owner = $2 AND `+orphaned,
		now().Add(-lostAfter).UnixMilli(), owner)
	if err != nil {
		return err
	}
	for _, o := range orphans {
		o.Calls = 1
		written := engine.OutputRate * (o.millis + (pulse + time.Second).Milliseconds()) / 1000
		if o.OutputTokens > written { // Output is the dearer, so the cost errs upwards.
			o.Cost *= float64(o.InputTokens+written) / float64(o.InputTokens+o.OutputTokens)
			o.OutputTokens = written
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
