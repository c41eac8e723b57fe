package cli

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

// answerWriter shows text that is meant for the user, piece by piece.
type answerWriter interface {
	write(text string) error
	// flush shows what was held back. It is called at the end of a line.
	flush() error
}

// plainAnswer writes text to stdout as it is.
type plainAnswer struct{ p *program }

func (a plainAnswer) write(text string) error { return a.p.printf("%s", text) }
func (plainAnswer) flush() error              { return nil }

// progressWidth bounds what a line of progress quotes, in bytes.
const progressWidth = 200

// display shows the events of one run: replies to the user on out, and all else
// on stderr.
type display struct {
	*program
	// out is nil if the answer is not streamed.
	out   answerWriter
	quiet bool
	// err is the first failure to write. The run goes on, as it is paid for.
	err error

	// replies are those still arriving, oldest first. Only the first that is for
	// the user is streamed, so that parallel replies do not mix.
	replies []*reply
	// said holds the replies that out has shown.
	said []string
	// gap is the white space that out has shown since its last other text.
	gap     string
	written bool
	// called holds the tasks in which a tool has given its result.
	called map[string]bool

	// holds keeps a reply from a pipe, which cannot take thinking back, until the reply
	// is whole or pause has fired. mu is for that timer.
	holds bool
	pause *time.Timer
	mu    sync.Mutex
}

// pipePause is the silence after which a pipe gets what there is of a reply.
const pipePause = time.Second

// reply is a model's message on its way.
type reply struct {
	id, task, agent string
	aside           bool
	thought, ended  bool
	text            strings.Builder
	// shown is how many bytes of text have been written.
	shown int
}

func (d *display) event(e weft.Event[weft.Map]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch e.Kind {
	case weft.EventMessage:
		if chunk, ok := e.Data.(llm.Chunk); ok {
			d.chunk(e.Task, chunk)
		}
	case weft.EventRecord:
		d.record(e)
	case weft.EventUpdate:
		if e.Node == agent.ToolsNode {
			d.refusal(e)
		} else {
			d.update(e)
		}
	case weft.EventCustom:
		text, ok := e.Data.(string)
		if !ok {
			data, _ := jsonx.Marshal(e.Data) // what has no JSON shows as an empty line of progress
			text = string(data)
		}
		d.progressf("%s: %s", e.Node, excerpt.Line(text, progressWidth))
	}
}

func (d *display) progressf(format string, args ...any) {
	if !d.quiet {
		d.notef(format, args...)
	}
}

// stall says what a model call waits for, and for how long.
func (d *display) stall(s engine.Stall) {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := "giving up"
	if s.Again {
		next = "trying again"
	}
	if s.Until.IsZero() {
		next = "still waiting"
	} else {
		next += " in " + time.Until(s.Until).Round(100*time.Millisecond).String()
	}
	switch s.Cause {
	case engine.Silent:
		d.progressf("%s has sent nothing for %v; %s", s.Model, time.Since(s.Since).Round(time.Second), next)
	case engine.RateLimited:
		d.progressf("%s is rate limited; %s", s.Model, next)
	case engine.Unavailable:
		d.progressf("%s is unavailable; %s", s.Model, next)
	}
}

func (d *display) chunk(task string, c llm.Chunk) {
	if c.Replaces != "" {
		d.takeBack(c.Replaces)
	}
	i := slices.IndexFunc(d.replies, func(r *reply) bool { return r.id == c.MessageID })
	if i < 0 {
		i = len(d.replies)
		d.replies = append(d.replies, &reply{id: c.MessageID, task: task, agent: cmp.Or(c.Agent, "agent"), aside: c.Aside})
	}
	r := d.replies[i]
	if c.Reasoning != "" && !r.thought && r.shown == 0 {
		r.thought = true
		d.progressf("%s is thinking…", r.agent)
	}
	r.text.WriteString(c.Text)
	switch {
	case r.aside && strings.Contains(c.Text, "\n"):
		d.noteLines(r, strings.LastIndexByte(r.text.String(), '\n')+1)
	case r.aside:
	case !d.holds:
		d.stream()
	case d.pause == nil:
		d.pause = time.AfterFunc(pipePause, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.stream()
		})
	default:
		d.pause.Reset(pipePause)
	}
}

// takeBack ends a reply that has turned out to be thinking.
func (d *display) takeBack(id string) {
	i := slices.IndexFunc(d.replies, func(r *reply) bool { return r.id == id })
	if i >= 0 && d.replies[i].shown == 0 {
		d.replies = slices.Delete(d.replies, i, i+1)
		return
	}
	d.endReplies(func(r *reply) bool { return r.id == id })
	d.progressf("That was the model's thinking. Its reply follows.")
}

// close shows the rest of every reply. After it the timer has nothing to show.
func (d *display) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pause != nil {
		d.pause.Stop()
	}
	d.endReplies(func(*reply) bool { return true })
}

// noteLines shows a nested agent's reply up to the byte end. It goes by whole
// lines, each with the agent's name, as several may be at work.
func (d *display) noteLines(r *reply, end int) {
	for line := range strings.Lines(r.text.String()[r.shown:end]) {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		if line != "" {
			d.progressf("  %s | %s", r.agent, line)
		}
	}
	r.shown = end
}

// stream shows what is new of the replies to the user, in order.
func (d *display) stream() {
	for _, r := range d.replies {
		text := r.text.String()
		if r.aside || r.shown == 0 && strings.TrimSpace(text) == "" {
			continue
		}
		if r.shown == 0 {
			d.separate()
		}
		d.write(text[r.shown:])
		r.shown = len(text)
		if !r.ended {
			break
		}
		d.endLine()
		d.said = append(d.said, text)
		r.text.Reset()
		r.shown = 0
	}
	d.replies = slices.DeleteFunc(d.replies, func(r *reply) bool {
		return r.ended && (r.aside || strings.TrimSpace(r.text.String()) == "")
	})
}

// endReplies shows the rest of the replies that are over.
func (d *display) endReplies(over func(*reply) bool) {
	for _, r := range d.replies {
		r.ended = r.ended || over(r)
		if r.ended && r.aside {
			d.noteLines(r, r.text.Len())
		}
	}
	d.stream()
}

// complete shows whatever of the turn's answer has not been streamed.
func (d *display) complete(answer string) {
	whole := strings.TrimSpace(answer)
	if slices.ContainsFunc(d.said, func(text string) bool { return strings.TrimSpace(text) == whole }) {
		return
	}
	rest, continues := "", false
	if n := len(d.said); n > 0 {
		rest, continues = strings.CutPrefix(whole, strings.TrimSpace(d.said[n-1]))
	}
	if continues {
		d.write(strings.TrimPrefix(rest, d.gap))
	} else {
		d.separate()
		d.write(answer)
	}
	d.endLine()
}

func (d *display) write(text string) {
	if text == "" || d.out == nil {
		return
	}
	if body := strings.TrimRightFunc(text, unicode.IsSpace); body == "" {
		d.gap += text
	} else {
		d.gap = text[len(body):]
	}
	d.written, d.err = true, cmp.Or(d.err, d.out.write(text))
}

// separate leaves a blank line after an earlier reply.
func (d *display) separate() {
	if d.written && !strings.HasSuffix(d.gap, "\n\n") {
		d.write("\n")
	}
}

func (d *display) endLine() {
	if d.written {
		if !strings.HasSuffix(d.gap, "\n") {
			d.write("\n")
		}
		d.err = cmp.Or(d.err, d.out.flush())
	}
}

func (d *display) record(e weft.Event[weft.Map]) {
	switch output := e.Call.Output.(type) {
	case nil:
		if e.Call.Name == engine.ModelRecord {
			d.endReplies(func(r *reply) bool { return r.task == e.Task })
		}
	case *llm.Response:
		d.endReplies(func(r *reply) bool { return r.id == output.Message.ID })
		for _, call := range output.Message.ToolCalls {
			d.progressf("→ %s %s", call.Name, excerpt.Line(excerpt.Unescape(call.Arguments), progressWidth))
		}
	case tool.Result:
		d.called[e.Task] = true
		name := strings.TrimPrefix(e.Call.Name, engine.ToolRecordPrefix)
		if name == "write_todos" && !output.IsError {
			for line := range strings.Lines(output.Content) {
				d.progressf("  %s", excerpt.Line(line, progressWidth))
			}
			return
		}
		mark := "←"
		if output.IsError {
			mark = "✗"
		}
		d.progressf("%s %s: %s", mark, name, excerpt.Line(output.Content, progressWidth))
	case agent.Route:
		line := e.Node + " → " + output.Next
		if output.Reason != "" {
			line += ": " + excerpt.Line(output.Reason, progressWidth)
		}
		d.progressf("%s", line)
	}
}

// refusal shows why a call did not reach its tool, which leaves no record.
func (d *display) refusal(e weft.Event[weft.Map]) {
	if d.called[e.Task] {
		return
	}
	for _, m := range agent.Messages.Appended(e.Update) {
		if m.IsError {
			d.progressf("✗ %s: %s", m.Name, excerpt.Line(m.Content, progressWidth))
		}
	}
}

// update shows a planner's plan, and what became of each subtask.
func (d *display) update(e weft.Event[weft.Map]) {
	if d.quiet || e.Node == agent.ModelNode {
		return
	}
	values, err := e.Update.Values()
	if err != nil {
		return
	}
	var plan []agent.Subtask
	if json.Unmarshal(values["plan"], &plan) == nil {
		for _, sub := range plan {
			if sub.Assignee != "" {
				d.progressf("subtask %s → %s: %s", sub.ID, sub.Assignee, excerpt.Line(sub.Description, progressWidth))
			}
		}
	}
	var results map[string]agent.SubtaskResult
	if json.Unmarshal(values["results"], &results) == nil {
		for id, r := range results {
			switch r.Status {
			case agent.SubtaskDone:
				d.progressf("subtask %s is done", id)
			case agent.SubtaskFailed, agent.SubtaskSkipped:
				d.progressf("subtask %s %s: %s", id, r.Status, excerpt.Line(r.Output, progressWidth))
			}
		}
	}
}
