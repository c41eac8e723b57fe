package weft

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/store"
)

// Record calls fn and saves its result. When the node starts again, after an
// interrupt, a retry or a crash, the result comes back and fn does not run.
// Model and tool calls use it by themselves.
//
// A call is recognized by its name, the JSON of its input, and how many such
// calls came before it in the node. Only a hash of the input is stored. An error
// is not saved, so that call runs again. On a thread the result goes through
// JSON, the first time too. Outside a node, Record just calls fn. A replay takes
// the result from its recording, and an evaluation from its case; neither calls fn.
func Record[T any](ctx context.Context, name string, input any, fn func(context.Context) (T, error)) (T, error) {
	if p := engine.PlayerOf(ctx); p != nil {
		fn = played[T](p, name)
	}
	if standIn := engine.StandInOf(ctx); standIn != nil && !engine.IsReading(ctx) {
		fn = stoodIn(standIn, name, fn)
	}
	return record(ctx, name, input, fn)
}

func record[T any](ctx context.Context, name string, input any, fn func(context.Context) (T, error)) (T, error) {
	sc := callScopeOf(ctx)
	if sc == nil {
		return fn(ctx)
	}
	var none T
	c, err := sc.beginRecord(name, input)
	if err != nil {
		return none, err
	}
	if kept, ok := c.remembered(); kept == (doubted{}) {
		c.begun = true
	} else if ok {
		return as[T](kept), nil
	}
	if c.earlier != nil && c.earlier.Value != nil {
		return decodeResult[T](name, c.earlier.Value)
	}
	began := time.Now()
	ctx, outages := engine.WatchOutages(ctx)
	value, err := fn(context.WithValue(ctx, engine.ScopeKey{}, &c.callScope))
	err = outages.Or(err)
	var raw json.RawMessage
	if err == nil && c.durable() {
		raw, err = journal.Encode(value)
		if err != nil {
			err = fmt.Errorf("weft: the result of %q cannot be stored as JSON: %w", name, err)
		} else {
			value, err = decodeResult[T](name, raw)
		}
	}
	if err := c.end(value, raw, err, began); err != nil {
		return none, err
	}
	return value, nil
}

func decodeResult[T any](name string, raw json.RawMessage) (value T, err error) {
	if err := jsonx.Unmarshal(raw, &value); err != nil {
		return value, fmt.Errorf("weft: the recorded result of %q is not a %T: %w", name, value, err)
	}
	return value, nil
}

// recording is one call of Record.
type recording struct {
	// callScope is the one that the function runs in. Its key is the record's.
	callScope
	name, hash string
	input      any
	// The encoded parts of an engine.Traced input.
	head   []byte
	items  []json.RawMessage
	chains []string
	// earlier is what the log holds of this call.
	earlier *journal.Record
	// begun means that an earlier try called AtMostOnce, and has no result.
	begun bool

	// These are guarded by the attempt's mutex. once means that this try has
	// called AtMostOnce.
	once bool
	// twin is the key of the call for which AtMostOnce has held this one back.
	twin  string
	notes map[string]any
	usage store.Usage
}

func (sc *callScope) beginRecord(name string, input any) (*recording, error) {
	c := &recording{name: name, input: input}
	if err := c.hashInput(); err != nil {
		return nil, fmt.Errorf("weft: the input of %q cannot be written as JSON: %w", name, err)
	}
	key, _, err := sc.occurrence("record:" + name + c.hash)
	if err != nil {
		return nil, err
	}
	c.callScope = callScope{attempt: sc.attempt, parent: sc, key: key, place: sc.place + "/" + name, order: sc.order, call: c}
	return c, sc.attempt.whileLive(func() {
		for around := sc; around != nil; around = around.parent {
			around.records = append(around.records, key)
		}
		if t := sc.attempt.task; c.durable() {
			t.frame.run.log.Lock()
			defer t.frame.run.log.Unlock()
			c.earlier = t.progress.Records[key]
			c.begun = c.earlier != nil && c.earlier.Started
		}
	})
}

func (c *recording) hashInput() (err error) {
	traced, ok := c.input.(engine.Traced)
	if !ok {
		raw, err := jsonx.Marshal(c.input)
		c.hash = journal.Digest(string(raw))
		return err
	}
	c.head, err = journal.Encode(traced.Head)
	if err != nil {
		return err
	}
	c.items = make([]json.RawMessage, len(traced.Items))
	for i, item := range traced.Items {
		c.items[i], err = journal.Encode(item)
		if err != nil {
			return err
		}
	}
	whole := ""
	c.chains = journal.Chains(c.items)
	if len(c.chains) > 0 {
		whole = c.chains[len(c.chains)-1]
	}
	c.hash = journal.Digest(string(c.head), whole)
	return nil
}

// durable reports whether the call is in a task that the log knows.
func (c *recording) durable() bool { return c.attempt.task.progress != nil }

func (c *recording) within() string {
	if around := c.parent.call; around != nil {
		return around.key
	}
	return ""
}

// end saves and reports the call, and returns the error for Record to return.
func (c *recording) end(value any, raw json.RawMessage, failure error, began time.Time) error {
	a, took := c.attempt, time.Since(began)
	t, f := a.task, a.task.frame
	if err := a.hold(); err != nil {
		return err
	}
	defer a.holds.Done()
	err := a.whileLive(func() {
		if m, key := t.memoryKey(c.key); m != nil && failure == nil {
			m.Store(key, value)
		}
		if c.durable() {
			c.log(raw, failure, took)
		}
		if f.wants(EventRecord) {
			e := t.event(EventRecord)
			e.Time, e.Err = began.Add(took), failure
			e.Call = &RecordedCall{
				Name: c.name, Key: c.key, Within: c.within(), Took: took, Input: c.input,
				Notes: c.notes, Usage: c.usage,
			}
			if failure == nil {
				e.Call.Output = value
			}
			f.report(*e)
		}
	})
	if err == nil {
		err = f.run.publish(f)
	}
	if err != nil {
		return err
	}
	return failure
}

func (c *recording) log(raw json.RawMessage, failure error, took time.Duration) {
	t := c.attempt.task
	r := &journal.Record{
		Task: t.id, Key: c.key, Within: c.within(), Name: c.name, Hash: c.hash, Value: raw,
		Took: took.Milliseconds(),
	}
	if failure != nil {
		r.Value, r.Error, r.Started = nil, failure.Error(), c.inDoubt(failure)
	}
	if r.Started || c.twin != "" && failure != nil {
		r.Place, r.Twin = journal.Digest(c.place), c.twin
	}
	for name, note := range c.notes {
		if text, err := journal.Encode(note); err == nil {
			if r.Notes == nil {
				r.Notes = journal.Values{}
			}
			r.Notes[name] = text
		}
	}
	log := t.frame.run.log
	log.Lock()
	defer log.Unlock()
	if c.head != nil {
		r.Request = log.Journal.NewRequest(string(c.head), c.items, c.chains)
	}
	log.Add(&journal.Entry{Record: r})
}

// memory holds the records of a task that has no log, with those of the
// subgraphs in it, for as long as the task may be tried again.
type memory = sync.Map

// memoryKey returns the memory of the outermost task around t that has one,
// and what a record of t is called there.
func (t *task) memoryKey(key string) (*memory, string) {
	if n := t.frame.nest; n != nil {
		place := fmt.Sprintf("%s/%d/%d/%s", n.call, t.frame.step, t.index, key)
		if m, outer := n.task.memoryKey(place); m != nil {
			return m, outer
		}
	}
	return t.memory, key
}

func (c *recording) remembered() (any, bool) {
	if m, key := c.attempt.task.memoryKey(c.key); m != nil {
		return m.Load(key)
	}
	return nil, false
}

// Forget voids the records made so far under ctx, a node's or a [Scope]'s, so
// that those calls run again when the node restarts. It is for results that
// turned out to be useless. What they cost stays counted.
func Forget(ctx context.Context) {
	sc := callScopeOf(ctx)
	if sc == nil {
		return
	}
	t := sc.attempt.task
	_ = sc.attempt.whileLive(func() { // a node that has returned does not restart
		for _, key := range sc.records {
			if m, key := t.memoryKey(key); m != nil {
				m.Delete(key)
			}
			if t.progress != nil {
				t.frame.run.log.Log(&journal.Entry{Record: &journal.Record{Task: t.id, Key: key}})
			}
		}
		sc.records = nil
	})
}

// Note serves [engine.Note].
func (sc *callScope) Note(name string, value any) {
	if sc.call == nil {
		return
	}
	_ = sc.attempt.whileLive(func() { // too late to be of use
		if sc.call.notes == nil {
			sc.call.notes = map[string]any{}
		}
		sc.call.notes[name] = value
	})
}

// IdempotencyKey returns 32 hex digits that stand for the [Record] that ctx is
// inside, or else for the task. A call that was in flight at a crash runs again
// with the same key, so a service that honours such keys does its work once.
// Outside a node the key is random.
func IdempotencyKey(ctx context.Context) string {
	sum := journal.Sum(rand.Text())
	if sc := callScopeOf(ctx); sc != nil {
		r := sc.attempt.task.frame.run
		sum = journal.Sum(r.key.Owner, r.key.ID, strconv.FormatUint(r.salt, 10), strconv.Itoa(sc.attempt.task.id), sc.key)
	}
	return hex.EncodeToString(sum[:16])
}

// AtMostOnce is called in a [Record]'s function, just before an effect that
// must never happen twice. It stores that the call has begun, whatever the
// run's durability. If an earlier try had begun, and crashed or returned an
// error, it returns [ErrOutcomeUnknown] instead. So report a plain refusal as
// the function's value. It does the same if an earlier try made the call with
// another input, as after a deploy. `weft threads settle` resolves either.
//
// A call that pauses starts afresh, so interrupt before the effect. Outside a
// node, where nothing is tried again, AtMostOnce does nothing.
func AtMostOnce(ctx context.Context) error {
	sc := callScopeOf(ctx)
	if sc == nil {
		return nil
	}
	c, t := sc.call, sc.attempt.task
	switch {
	case c == nil:
		return errors.New("weft: AtMostOnce was called outside a Record; " +
			"call it with the context that the Record's function gets")
	case c.begun:
		return ErrOutcomeUnknown
	}
	if err := sc.attempt.hold(); err != nil {
		return err
	}
	defer sc.attempt.holds.Done()
	var held error
	err := sc.attempt.whileLive(func() {
		if c.durable() {
			held = c.logStart()
		} else if m, key := t.memoryKey(c.key); m != nil {
			m.Store(key, doubted{})
		}
		c.once = held == nil
	})
	if err != nil || held != nil || !c.durable() {
		return cmp.Or(err, held)
	}
	return t.frame.run.save(store.Busy)
}

// logStart logs that an at-most-once call begins, unless it has a twin.
func (c *recording) logStart() error {
	t, place := c.attempt.task, journal.Digest(c.place)
	log := t.frame.run.log
	log.Lock()
	defer log.Unlock()
	c.twin = t.progress.Twin(c.name, place, c.attempt.records)
	if c.twin != "" {
		return changedCall{c.name}
	}
	log.Add(&journal.Entry{Record: &journal.Record{
		Task: t.id, Key: c.key, Within: c.within(), Name: c.name, Place: place, Started: true,
	}})
	return nil
}

// changedCall is the [ErrOutcomeUnknown] of a call that has a twin.
type changedCall struct{ name string }

func (e changedCall) Error() string {
	return fmt.Sprintf("weft: the call %q may be made only once, and was made before with another input, so it was not made again; "+
		"the operator settles this with `weft threads settle`", e.name)
}

func (changedCall) Is(target error) bool { return target == ErrOutcomeUnknown }

// inDoubt reports whether a call that ends in failure may have had an effect
// that must not be repeated.
func (c *recording) inDoubt(failure error) bool {
	return c.begun || c.once && !errors.Is(failure, ErrInterrupted)
}

// doubted stands in a task's memory for a call that is in doubt.
type doubted struct{}

// RecordLogic is [Record] for a function that is part of the program's own
// logic, such as a router: it reaches the outside world only through records,
// interrupts and graphs of its own. A replay runs it and compares its result,
// whereas it never runs the function of a Record.
func RecordLogic[T any](ctx context.Context, name string, input any, fn func(context.Context) (T, error)) (T, error) {
	return record(ctx, name, input, fn)
}

// Now is [time.Now], but in a replay it is about the time of the recording, and
// package wefttest can move it. Use
// it for a date in a prompt or for a deadline. A time that goes into the state
// must come back exactly, so take that in a [Record].
func Now(ctx context.Context) time.Time { return engine.Now(ctx) }

// played returns the function that stands in for a Record's in a replay.
func played[T any](p engine.Player, name string) func(context.Context) (T, error) {
	return func(ctx context.Context) (none T, err error) {
		call := engine.Call{Name: name}
		if sc := callScopeOf(ctx); sc != nil {
			c, t := sc.call, sc.attempt.task
			call = engine.Call{Log: t.frame.run.log, Task: t.progress, Key: c.key, Name: name, Head: c.head, Items: c.items}
		}
		raw, err := p.Play(ctx, call)
		if err != nil {
			return none, err
		}
		return decodeResult[T](name, raw)
	}
}

// stoodIn returns the function that takes the place of a Record's in an evaluation.
func stoodIn[T any](standIn engine.StandIn, name string, fn func(context.Context) (T, error)) func(context.Context) (T, error) {
	return func(ctx context.Context) (none T, err error) {
		switch s := standIn(ctx, name, nil, false); {
		case s == nil:
			return fn(engine.Reading(ctx))
		case s.IsError:
			return none, errors.New(s.Text())
		case s.Value == nil:
			return none, nil
		default:
			return decodeResult[T](name, s.Value)
		}
	}
}
