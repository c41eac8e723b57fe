package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/weft/weft/store"
)

// What a Wait is for.
const (
	ForAnswer = "answer"
	ForRole   = "role"
	ForSignal = "signal"
	ForTimer  = "timer"
)

// Wait is what a paused task waits for. Each kind may have a deadline, and a timer
// has nothing else.
type Wait struct {
	ID  string `json:"id"`
	For string `json:"for,omitempty"`
	// Value is the question, if the wait is for an answer or a role.
	Value  json.RawMessage `json:"value,omitempty"`
	Role   string          `json:"role,omitempty"`
	Signal string          `json:"signal,omitempty"`
	Until  time.Time       `json:"until,omitzero"`
	// Text means that the answer must be a string.
	Text bool `json:"text,omitempty"`
	// Changed means that the node has asked another question in this place before.
	Changed bool `json:"changed,omitempty"`
}

// Question returns the wait for an answer. A request for approval names its own
// role and deadline; other values may have those keys with another meaning.
func Question(value json.RawMessage) Wait {
	w := Wait{For: ForAnswer, Value: value}
	if !bytes.Contains(value, []byte(`"action_requests"`)) {
		return w
	}
	var request struct {
		Actions   json.RawMessage `json:"action_requests"`
		Role      string          `json:"role"`
		ExpiresAt time.Time       `json:"expires_at"`
	}
	_ = json.Unmarshal(value, &request) // One bad key must not cost a request its role.
	if request.Actions == nil {
		return w
	}
	w.Role, w.Until = request.Role, request.ExpiresAt
	if w.Role != "" {
		w.For = ForRole
	}
	return w
}

// ForOthers reports whether it is not up to the thread's owner to end the wait.
func (w Wait) ForOthers() bool { return w.For != ForAnswer }

// Over reports whether the deadline has come at a time.
func (w Wait) Over(at time.Time) bool { return !w.Until.IsZero() && !at.Before(w.Until) }

// EndBy returns the end that an open wait has come to by now without an answer, or
// nil. taken is the number of the last signal of its name that the thread has taken.
func (w Wait) EndBy(ctx context.Context, now time.Time, s store.Store, key store.Key, taken int64) (*Answer, error) {
	if w.Signal != "" {
		signals, err := store.SignalsOf(s)
		if err != nil {
			return nil, err
		}
		next, err := signals.NextSignal(ctx, key, w.Signal, taken)
		if err == nil && !w.Over(next.Sent) {
			return &Answer{ID: w.ID, Value: next.Value, Signal: next.Name, Number: next.Number}, nil
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	if w.Over(now) {
		return &Answer{ID: w.ID, End: Expired}, nil
	}
	return nil, nil
}

// Ending is how a wait ended without a value.
type Ending string

// The endings.
const (
	Expired   Ending = "expired"
	Withdrawn Ending = "withdrawn"
)

// Answer ends a wait, with a Value or an End. With neither it takes an answer back.
type Answer struct {
	ID    string          `json:"id"`
	Value json.RawMessage `json:"value,omitempty"`
	End   Ending          `json:"end,omitempty"`
	// Task is set if that task came upon the end by itself, perhaps without a pause.
	Task int `json:"task,omitempty"`
	// Signal and Number are those of the signal that the Value came with.
	Signal string `json:"signal,omitempty"`
	Number int64  `json:"n,omitempty"`
}

// Held keeps an input for later, or says that the oldest one has been taken up.
type Held struct {
	Writes []Write `json:"w,omitempty"`
	Taken  bool    `json:"taken,omitempty"`
}

func (j *Journal) addAnswer(a *Answer) {
	if a.Value == nil && a.End == "" {
		delete(j.Answers, a.ID)
		return
	}
	j.Answers[a.ID] = a
	if a.Signal != "" {
		j.Signals[a.Signal] = max(j.Signals[a.Signal], a.Number)
	}
}

func (j *Journal) addHeld(h *Held) error {
	switch {
	case !h.Taken:
		j.Held = append(j.Held, h)
	case len(j.Held) == 0:
		return errors.New("it takes up an input that was not held")
	default:
		j.Held = j.Held[1:]
	}
	return nil
}

func (j *Journal) addPause(p *Progress, pause *Pause) {
	p.Pauses = append(p.Pauses, pause)
	pause.Run, pause.after = j.Run, j.LastCheckpoint
	if p.Shown == nil {
		p.Shown = map[string]Wait{}
	}
	for i, w := range pause.Waits {
		if w.For == "" { // Format 1 has only questions.
			pause.Waits[i] = Question(w.Value)
			pause.Waits[i].ID = w.ID
		}
		p.Shown[w.ID] = pause.Waits[i]
	}
}

// Open returns the waits of p that have not ended.
func (j *Journal) Open(p *Progress) []Wait {
	if p.Outcome == nil || p.Outcome.Pause == nil {
		return nil
	}
	var open []Wait
	for _, w := range p.Outcome.Pause.Waits {
		if j.Answers[w.ID] == nil {
			open = append(open, w)
		}
	}
	return open
}

// OpenAt returns the open waits of the tasks at c, which may be nil.
func (j *Journal) OpenAt(c *Checkpoint) (open []Wait) {
	if c == nil {
		return nil
	}
	for _, t := range c.Tasks {
		open = append(open, j.Open(t.Progress)...)
	}
	return open
}

// grants reports whether a role has answered a question of c's tasks on which the rest of
// the turn may act. A decision on a tool's call is used up by that call.
func (j *Journal) grants(c *Checkpoint) bool {
	for _, t := range c.Tasks {
		for id, w := range t.Progress.Shown {
			var request struct {
				Call string `json:"tool_call_id"`
			}
			end := j.Answers[id]
			if w.For == ForRole && end != nil && end.Value != nil && json.Unmarshal(w.Value, &request) == nil && request.Call == "" {
				return true
			}
		}
	}
	return false
}

// EditedSince reports whether an update has written to the state since p last
// raised the wait with this id.
func (j *Journal) EditedSince(p *Progress, id string) bool {
	after := 0
	for _, pause := range p.Pauses {
		if slices.ContainsFunc(pause.Waits, func(w Wait) bool { return w.ID == id }) {
			after = pause.after
		}
	}
	for _, c := range slices.Backward(j.Checkpoints) {
		if c.N <= after {
			break
		}
		if c.Source == Update && len(c.Writes) > 0 {
			return true
		}
	}
	return false
}
