package httpx

import (
	"context"
	"sync"

	"github.com/weft/weft/server/internal/refusal"
)

// maxLine is the most requests of one owner that may hold or wait for a turn.
const maxLine = 1000

// Turns lets each owner do only a few costly things at once, such as to search or
// to decode a thread. That bounds the memory, the cores and the database
// connections that one owner can hold. Owners never wait for each other here.
type Turns struct {
	each int

	mu    sync.Mutex
	lines map[string]*line
}

// line is an owner's requests that hold or wait for a turn.
type line struct {
	length int
	taken  chan struct{}
}

// NewTurns gives each owner so many turns at once. 0 is no limit.
func NewTurns(each int) *Turns { return &Turns{each: each, lines: map[string]*line{}} }

// take waits for a turn, which lasts until end is called.
func (t *Turns) take(ctx context.Context, owner string) (end func(), err error) {
	if t.each == 0 {
		return func() {}, nil
	}
	l := t.join(owner)
	select {
	case l.taken <- struct{}{}:
		return func() {
			<-l.taken
			t.leave(owner, l)
		}, nil
	case <-ctx.Done():
		t.leave(owner, l)
		return nil, ctx.Err()
	}
}

func (t *Turns) join(owner string) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[owner]
	if l == nil {
		l = &line{taken: make(chan struct{}, t.each)}
		t.lines[owner] = l
	}
	l.length++
	return l
}

func (t *Turns) leave(owner string, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l.length--
	if l.length == 0 {
		delete(t.lines, owner)
	}
}

// Line returns how many of an owner's requests hold or wait for a turn.
func (t *Turns) Line(owner string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := t.lines[owner]; l != nil {
		return l.length
	}
	return 0
}

// TakeTurn waits for one of the user's turns, unless the request has one. It lasts
// until the answer has been sent.
func (r *Request) TakeTurn() (err error) {
	if r.endTurn != nil {
		return nil
	}
	if r.Gate.Line(r.User.Owner) >= maxLine {
		return refusal.TooMany.Errorf("you have %d requests waiting, which is the limit; slow down", maxLine)
	}
	r.endTurn, err = r.Gate.take(r.Ctx, r.User.Owner)
	return err
}

// EndTurn gives up the request's turn, if it has one.
func (r *Request) EndTurn() {
	if r.endTurn != nil {
		r.endTurn()
		r.endTurn = nil
	}
}

// InTurn calls work in a turn of its own. It is for a request that stays open,
// which the limit on streams has counted already.
func InTurn[T any](r *Request, work func() (T, error)) (v T, err error) {
	if r.endTurn != nil {
		return work()
	}
	end, err := r.Gate.take(r.Ctx, r.User.Owner)
	if err != nil {
		return v, err
	}
	defer end()
	return work()
}
