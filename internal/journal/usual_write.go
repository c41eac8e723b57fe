package journal

import (
	"strconv"
	"unicode/utf8"
)

// Nearly every step logs one plain checkpoint and one bare outcome. Writing those
// by hand, byte for byte as encoding/json would, halves the cost of a step in
// memory. Any other entry takes the general way.

// appendUsual appends e's JSON, or reports false if e is not of the usual sort.
// Its values must be compact JSON, as the engine makes them. It also returns a
// length that no string literal in the JSON exceeds.
func appendUsual(b []byte, e *Entry) (text []byte, longest int, ok bool) {
	w := usualWriter{b: append(b, '{'), ok: true}
	if e.Delta != 0 {
		w.number(`"t":`, e.Delta)
		w.b = append(w.b, ',')
	}
	switch o, c := e.Outcome, e.Checkpoint; {
	case o != nil && o.Result == nil && o.Pause == nil && o.Error == "":
		w.number(`"out":{"task":`, int64(o.Task))
		w.optional(`,"ms":`, o.Took)
		w.optional(`,"retries":`, int64(o.Retries))
	case c != nil && c.Nest == nil && !c.Hidden && !c.Reset && len(c.Joins)+len(c.Deferred) == 0:
		w.checkpoint(c)
	default:
		return b, 0, false
	}
	if !w.ok {
		return b, 0, false
	}
	return append(w.b, "}}"...), w.longest, true
}

type usualWriter struct {
	b []byte
	// ok is false once a string has turned up that needs escapes.
	ok      bool
	longest int
}

func (w *usualWriter) checkpoint(c *Checkpoint) {
	w.number(`"cp":{"n":`, int64(c.N))
	w.optional(`,"p":`, int64(c.Parent))
	w.optionalText(`,"src":`, string(c.Source))
	w.optional(`,"s":`, int64(c.Step))
	w.optional(`,"v":`, int64(c.Version))
	w.writes(`,"w":[`, c.Writes)
	if c.Entered {
		w.b = append(w.b, `,"in":true`...)
	}
	w.list(`,"ran":[`, len(c.Ran), func(i int) { w.text("", c.Ran[i]) })
	w.list(`,"next":[`, len(c.Tasks), func(i int) {
		t := c.Tasks[i]
		w.number(`{"id":`, int64(t.ID))
		w.text(`,"node":`, t.Node)
		w.optionalText(`,"via":`, string(t.Via))
		w.raw(`,"arg":`, t.Payload)
		w.writes(`,"in":[`, t.Input)
		w.b = append(w.b, '}')
	})
}

func (w *usualWriter) writes(open string, writes []Write) {
	w.list(open, len(writes), func(i int) {
		write := &writes[i]
		w.text(`{"f":`, write.Field)
		w.text(`,"op":`, string(write.Op))
		w.optionalText(`,"k":`, write.Key)
		w.raw(`,"v":`, write.Value)
		w.b = append(w.b, '}')
	})
}

func (w *usualWriter) list(open string, n int, item func(i int)) {
	for i := range n {
		w.b = append(w.b, open...)
		item(i)
		open = ","
	}
	if n > 0 {
		w.b = append(w.b, ']')
	}
}

func (w *usualWriter) number(key string, n int64) {
	w.b = strconv.AppendInt(append(w.b, key...), n, 10)
}

func (w *usualWriter) optional(key string, n int64) {
	if n != 0 {
		w.number(key, n)
	}
}

func (w *usualWriter) text(key, s string) {
	for _, r := range s {
		if r < ' ' || r == '"' || r == '\\' || r == utf8.RuneError || r == '\u2028' || r == '\u2029' {
			w.ok = false
		}
	}
	w.longest = max(w.longest, len(s)+2)
	w.b = append(append(append(append(w.b, key...), '"'), s...), '"')
}

func (w *usualWriter) optionalText(key, s string) {
	if s != "" {
		w.text(key, s)
	}
}

func (w *usualWriter) raw(key string, value []byte) {
	if len(value) > 0 {
		w.b, w.longest = append(append(w.b, key...), value...), max(w.longest, len(value))
	}
}
