package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/weft/weft/internal/text/excerpt"
)

// excerptBytes is how much of an error, an argument or a question a line shows.
const excerptBytes = 160

// String draws the tree, a span to a line. It holds no character that a terminal
// would act on, beside the ends of those lines.
func (t *Trace) String() string {
	var b strings.Builder
	put := func(line string) { b.WriteString(excerpt.Printable(line) + "\n") }
	put(fmt.Sprintf("thread %s  %s  %s", t.ThreadID, t.Status, t.Usage))
	if t.Pruned != (Usage{}) {
		put("of which pruned: " + t.Pruned.String())
	}
	var draw func(s *Span, lead, indent string)
	draw = func(s *Span, lead, indent string) {
		put(lead + s.line())
		for i, c := range s.Children {
			if i < len(s.Children)-1 {
				draw(c, indent+"├─ ", indent+"│  ")
			} else {
				draw(c, indent+"└─ ", indent+"   ")
			}
		}
	}
	for _, run := range t.Runs {
		put("")
		draw(run, "", "")
	}
	return b.String()
}

func (s *Span) line() string {
	var parts []string
	add := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	short := func(text string) string { return excerpt.Line(text, excerptBytes) }
	if s.Kind == Node || s.Kind == Record {
		parts = append(parts, cmp.Or(short(s.Name), "call"))
	} else {
		parts = append(parts, strings.TrimSpace(string(s.Kind)+" "+short(s.Name)))
	}
	if s.Kind == Tool && s.record != nil && s.record.Request != nil {
		parts[0] += " " + short(excerpt.Unescape(s.record.Request.Head))
	}
	add(s.parent == nil, "%s", s.Start.Format("2006-01-02 15:04:05Z"))
	add(s.From != "", "from %s", s.From)
	add(true, "%s", duration(s.Latency))
	if s.FirstToken != nil {
		add(true, "first token %s", duration(*s.FirstToken))
	}
	add(s.Usage != Usage{}, "%s", s.Usage)
	add(s.Estimated, "tokens estimated")
	add(s.Retries > 0, "retries %d", s.Retries)
	add(s.Void, "void")
	if s.Route != nil {
		add(true, "→ %s", strings.TrimSuffix(short(s.Route.Next)+": "+short(s.Route.Reason), ": "))
	}
	for _, a := range s.Answers {
		var given struct {
			Decisions []struct {
				By string `json:"decided_by"`
			}
		}
		_ = json.Unmarshal(a.Value, &given) // Most answers are no decisions.
		add(a.End != "", "wait %s", a.End)
		add(a.Signal != "", "signal %s %s", short(a.Signal), short(string(a.Value)))
		add(a.End == "" && a.Signal == "", "answer %s", short(string(a.Value)))
		for _, d := range given.Decisions {
			add(d.By != "" && a.Signal == "", "decided by %s", short(d.By))
		}
	}
	add(s.Stopped, "stopped")
	add(s.Status != Done && !s.Stopped, "%s", s.Status)
	// A question or an error is passed up through the spans around it, and is
	// spelled out only where it began.
	if why := s.why(); why != "" && !s.explainedInside() {
		parts[len(parts)-1] += ": " + excerpt.Line(why, 3*excerptBytes)
	}
	return strings.Join(parts, "  ")
}

func (s *Span) why() string {
	var asked []string
	for _, i := range s.Interrupts {
		text := cmp.Or(string(i.Value), strings.TrimSpace(i.For+" "+i.Signal))
		if i.Value == nil && !i.Until.IsZero() {
			text += " until " + i.Until.Format(time.RFC3339)
		}
		asked = append(asked, excerpt.Head(text, excerptBytes))
	}
	return cmp.Or(s.Error, strings.Join(asked, ", "))
}

func (s *Span) explainedInside() bool {
	var explains func(c *Span) bool
	explains = func(c *Span) bool {
		if why := c.why(); c != s && why != "" && strings.HasSuffix(s.why(), strings.TrimPrefix(why, "weft: ")) {
			return true
		}
		for _, inner := range c.Children {
			if inner.Status == s.Status && explains(inner) {
				return true
			}
		}
		return false
	}
	return explains(s)
}

func duration(ms int64) string {
	if ms < 1000 {
		return fmt.Sprintf("%dms", ms)
	}
	return (time.Duration(ms) * time.Millisecond).Round(10 * time.Millisecond).String()
}
