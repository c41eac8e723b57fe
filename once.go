package weft

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strconv"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

// IdempotencyKey returns 32 hex digits that stand for the [Record] that ctx is
// inside, or else for the task. A call that was in flight at a crash runs again
// with the same key, so a service that honours such keys does its work once.
// Outside a node the key is random.
func IdempotencyKey(ctx context.Context) string {
	sum := journal.Sum(rand.Text())
	if l := laneOf(ctx); l != nil {
		r := l.owner.task.frame.run
		sum = journal.Sum(r.key.Owner, r.key.ID, strconv.FormatUint(r.salt, 10), strconv.Itoa(l.owner.task.id), l.key)
	}
	return hex.EncodeToString(sum[:16])
}

// AtMostOnce is called in a [Record]'s function, just before an effect that
// must never happen twice. It stores that the call has begun, whatever the
// run's durability. If an earlier try had begun, and crashed or returned an
// error, it returns [ErrOutcomeUnknown] instead. So report a plain refusal as
// the function's value.
//
// A call that pauses starts afresh, so interrupt before the effect. Outside a
// node, where nothing is tried again, AtMostOnce does nothing.
func AtMostOnce(ctx context.Context) error {
	l := laneOf(ctx)
	if l == nil {
		return nil
	}
	c, t := l.call, l.owner.task
	switch {
	case c == nil:
		return errors.New("weft: AtMostOnce was called outside a Record; call it with the context that the Record's function gets")
	case c.begun:
		return ErrOutcomeUnknown
	}
	if err := l.owner.hold(); err != nil {
		return err
	}
	defer l.owner.holds.Done()
	err := l.owner.whileLive(func() {
		if c.once = true; c.durable() {
			t.frame.run.log.Log(&journal.Entry{Record: &journal.Record{Task: t.id, Key: c.key, Name: c.name, Started: true}})
		} else if m, key := t.memoryKey(c.key); m != nil {
			m.Store(key, doubted{})
		}
	})
	if err != nil || !c.durable() {
		return err
	}
	return t.frame.run.save(store.Busy)
}

// inDoubt reports whether a call that ends in failure may have had an effect
// that must not be repeated.
func (c *recording) inDoubt(failure error) bool {
	return c.begun || c.once && !errors.Is(failure, ErrInterrupted)
}

// doubted stands in a task's memory for a call that is in doubt.
type doubted struct{}
