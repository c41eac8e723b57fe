package weft

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/playback"
	"github.com/weft/weft/store"
)

// Record calls fn and saves its result. When the node starts again, after an
// interrupt, a retry or a crash, the result comes back and fn does not run.
// Model and tool calls use it by themselves.
//
// A call is recognized by its name, the JSON of its input, and how many such
// calls came before it in the node. The input is only hashed, unless it is a
// [Traced]. An error is not saved, so that call runs again. On a thread the
// result goes through JSON, the first time too. Outside a node, Record just
// calls fn. A replay takes the result from its recording, and never calls fn.
func Record[T any](ctx context.Context, name string, input any, fn func(context.Context) (T, error)) (T, error) {
	if p := playback.From(ctx); p != nil {
		fn = played[T](p, name)
	}
	return record(ctx, name, input, fn)
}

func record[T any](ctx context.Context, name string, input any, fn func(context.Context) (T, error)) (T, error) {
	l := laneOf(ctx)
	if l == nil {
		return fn(ctx)
	}
	var none T
	c, err := l.beginRecord(name, input)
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
	value, err := fn(context.WithValue(ctx, laneKey{}, &c.lane))
	var raw json.RawMessage
	if err == nil && c.durable() {
		if raw, err = journal.Encode(value); err != nil {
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

// Traced is an input of [Record] that is kept in the log, for traces and
// replay, so it must hold no secret. Items that start with those of an earlier
// call are stored as an extension of them: a conversation is stored once,
// however often it is sent.
type Traced struct {
	Head  any
	Items []any
}

// recording is one call of Record.
type recording struct {
	// lane is the one that the function runs in. Its key is the record's.
	lane
	name, hash string
	input      any
	// The encoded parts of a Traced input.
	head   []byte
	items  []json.RawMessage
	chains []string
	// earlier is what the log holds of this call.
	earlier *journal.Record
	// begun means that an earlier try called AtMostOnce, and has no result.
	begun bool

	// These are guarded by the attempt's mutex. once means that this try has
	// called AtMostOnce.
	once  bool
	notes map[string]any
	usage store.Usage
}

func (l *lane) beginRecord(name string, input any) (*recording, error) {
	c := &recording{name: name, input: input}
	if err := c.hashInput(); err != nil {
		return nil, fmt.Errorf("weft: the input of %q cannot be written as JSON: %w", name, err)
	}
	key, _, err := l.occurrence("record:" + name + c.hash)
	if err != nil {
		return nil, err
	}
	c.lane = lane{owner: l.owner, parent: l, key: key, order: l.order, call: c}
	return c, l.owner.whileLive(func() {
		for around := l; around != nil; around = around.parent {
			around.records = append(around.records, key)
		}
		if t := l.owner.task; c.durable() {
			t.frame.run.log.Lock()
			defer t.frame.run.log.Unlock()
			c.earlier = t.progress.Records[key]
			c.begun = c.earlier != nil && c.earlier.Started
		}
	})
}

func (c *recording) hashInput() (err error) {
	traced, ok := c.input.(Traced)
	if !ok {
		raw, err := jsonx.Marshal(c.input)
		c.hash = journal.Digest(string(raw))
		return err
	}
	if c.head, err = journal.Encode(traced.Head); err != nil {
		return err
	}
	c.items = make([]json.RawMessage, len(traced.Items))
	for i, item := range traced.Items {
		if c.items[i], err = journal.Encode(item); err != nil {
			return err
		}
	}
	whole := ""
	if c.chains = journal.Chains(c.items); len(c.chains) > 0 {
		whole = c.chains[len(c.chains)-1]
	}
	c.hash = journal.Digest(string(c.head), whole)
	return nil
}

// durable reports whether the call is in a task that the log knows.
func (c *recording) durable() bool { return c.owner.task.progress != nil }

func (c *recording) within() string {
	if around := c.parent.call; around != nil {
		return around.key
	}
	return ""
}

// end saves and reports the call, and returns the error for Record to return.
func (c *recording) end(value any, raw json.RawMessage, failure error, began time.Time) error {
	a, took := c.owner, time.Since(began)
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
			e.Call = &RecordedCall{Name: c.name, Key: c.key, Within: c.within(), Took: took, Input: c.input, Notes: c.notes, Usage: c.usage}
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
	t := c.owner.task
	r := &journal.Record{Task: t.id, Key: c.key, Within: c.within(), Name: c.name, Hash: c.hash, Value: raw, Took: took.Milliseconds()}
	if failure != nil {
		r.Value, r.Error, r.Started = nil, failure.Error(), c.inDoubt(failure)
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
	if m, key := c.owner.task.memoryKey(c.key); m != nil {
		return m.Load(key)
	}
	return nil, false
}

// Forget voids the records made so far under ctx, a node's or a [Scope]'s, so
// that those calls run again when the node restarts. It is for results that
// turned out to be useless. What they cost stays counted.
func Forget(ctx context.Context) {
	l := laneOf(ctx)
	if l == nil {
		return
	}
	t := l.owner.task
	_ = l.owner.whileLive(func() { // a node that has returned does not restart
		for _, key := range l.records {
			if m, key := t.memoryKey(key); m != nil {
				m.Delete(key)
			}
			if t.progress != nil {
				t.frame.run.log.Log(&journal.Entry{Record: &journal.Record{Task: t.id, Key: key}})
			}
		}
		l.records = nil
	})
}

// Note attaches a fact, such as a count of retries, to the [Record] that ctx
// is inside. It shows in traces, and is stored as JSON.
func Note(ctx context.Context, name string, value any) {
	if l := laneOf(ctx); l != nil && l.call != nil {
		_ = l.owner.whileLive(func() { // too late to be of use
			if l.call.notes == nil {
				l.call.notes = map[string]any{}
			}
			l.call.notes[name] = value
		})
	}
}
