package weft

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
)

// Interrupt asks a person, and returns their answer. Until there is one it
// returns [ErrInterrupted], which the node must return; the run then ends with
// value among its Interrupts. When an answer comes the node starts again from
// the top, and this time Interrupt returns it. So put what precedes it and
// must not be repeated in a [Record].
//
// A node may interrupt several times; answers are matched by order. An answer
// that is not a T, as JSON, is refused with [ErrBadAnswer], and the thread
// keeps waiting.
func Interrupt[T any](ctx context.Context, value any) (T, error) {
	return InterruptChecked[T](ctx, value, nil)
}

// InterruptChecked is [Interrupt], but also refuses an answer for which check
// returns an error. check runs each time that the node restarts, and should
// give the same verdict each time.
func InterruptChecked[T any](ctx context.Context, value any, check func(T) error) (T, error) {
	var none T
	sc := callScopeOf(ctx)
	if sc == nil {
		return none, errors.New("weft: Interrupt was called outside a node; pass on the node's context")
	}
	key, _, err := sc.occurrence("interrupt")
	if err != nil {
		return none, err
	}
	a, r := sc.attempt, sc.attempt.task.frame.run
	sum := journal.Sum(strconv.FormatUint(r.salt, 10), strconv.Itoa(a.task.id), key)
	id := hex.EncodeToString(sum[:16])

	var given json.RawMessage
	if err := a.whileLive(func() {
		a.asked = true
		if r.log != nil {
			r.log.Lock()
			defer r.log.Unlock()
			given = r.log.Journal.Answers[id]
		}
	}); err != nil {
		return none, err
	}
	if given != nil {
		answer, err := readAnswer(given, check)
		if err == nil {
			return answer, nil
		}
		if err := a.whileLive(func() { r.refuse(id, err) }); err != nil {
			return none, err
		}
	}
	raw, err := journal.Encode(value)
	if err != nil {
		return none, fmt.Errorf("weft: the value of an interrupt cannot be stored as JSON: %w", err)
	}
	return none, sc.pause([]journal.Interrupt{{ID: id, Value: raw}})
}

// Asked serves [engine.Asked].
func (sc *callScope) Asked() (asked []journal.Interrupt) {
	t := sc.attempt.task
	if t.progress == nil {
		return nil
	}
	_ = sc.attempt.whileLive(func() { // a node that has returned asks nothing
		t.frame.run.log.Lock()
		defer t.frame.run.log.Unlock()
		for _, pause := range t.progress.Pauses {
			for _, i := range pause.Interrupts {
				if !slices.ContainsFunc(asked, func(known journal.Interrupt) bool { return known.ID == i.ID }) {
					asked = append(asked, i)
				}
			}
		}
	})
	return asked
}

func readAnswer[T any](raw json.RawMessage, check func(T) error) (answer T, err error) {
	typ := reflect.TypeFor[T]()
	nullable := []reflect.Kind{reflect.Interface, reflect.Pointer, reflect.Slice, reflect.Map}
	if jsonx.First(raw) == 'n' && !slices.Contains(nullable, typ.Kind()) {
		return answer, fmt.Errorf("it is null, and must be a %v", typ)
	}
	if err := jsonx.UnmarshalStrict(raw, &answer); err != nil {
		return answer, err
	}
	if check != nil {
		err = check(answer)
	}
	return answer, err
}

// refuse takes an answer back.
func (r *run) refuse(id string, why error) {
	r.log.Log(&journal.Entry{Answer: &journal.Answer{ID: id}})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused = errors.Join(r.refused, fail(ErrBadAnswer, "%w; the interrupt %s still waits", why, id))
}

// question is an interrupt, with the order of the scope that raised it.
type question struct {
	journal.Interrupt
	order int
}

// pause marks the attempt as waiting, for these interrupts or at a breakpoint
// in a subgraph, and returns the error that says so.
func (sc *callScope) pause(interrupts []journal.Interrupt) error {
	a := sc.attempt
	if err := a.whileLive(func() {
		a.asked, a.paused = true, true
		for _, i := range interrupts {
			a.raised = append(a.raised, question{i, sc.order})
		}
	}); err != nil {
		return err
	}
	return ErrInterrupted
}

// questions returns what an ended attempt asked, in an order that does not
// depend on how its goroutines were scheduled.
func (e *effects) questions() []journal.Interrupt {
	slices.SortStableFunc(e.raised, func(x, y question) int { return x.order - y.order })
	interrupts := make([]journal.Interrupt, len(e.raised))
	for i, q := range e.raised {
		interrupts[i] = q.Interrupt
	}
	return interrupts
}

// logAnswers matches answers to the open interrupts of the frame, and logs them.
func (f *frame) logAnswers(answers []answer) error {
	open := map[string]bool{}
	var ids []string
	for _, i := range f.interrupts() {
		open[i.ID], ids = true, append(ids, i.ID)
	}
	for _, a := range answers {
		switch {
		case len(ids) == 0:
			return fail(ErrNotWaiting, "the thread has no open interrupt; to continue it, give no answer")
		case a.only && len(ids) > 1:
			return fail(ErrAmbiguous, "%d interrupts are open, so answer them by id: %s", len(ids), listOf(ids))
		case a.only:
			a.id = ids[0]
		}
		if !open[a.id] {
			return fail(ErrNotWaiting, "the interrupt %q is unknown or answered; the open ones are %s", a.id, listOf(ids))
		}
		raw, err := journal.Encode(a.value)
		if err != nil {
			return fail(ErrBadAnswer, "it cannot be stored as JSON: %w", err)
		}
		delete(open, a.id)
		f.run.log.Log(&journal.Entry{Answer: &journal.Answer{ID: a.id, Value: raw}})
	}
	return nil
}
