package trace

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/text/excerpt"
)

// routeRecord is the name of a supervisor's record of its choice.
const routeRecord = "route"

// Of returns the trace of a thread, in time linear in its log.
func Of(j *journal.Journal) *Trace {
	t := &Trace{ThreadID: j.Thread.Key.ID, Owner: j.Thread.Key.Owner, Status: j.Thread.Status, Runs: []*Span{}}
	b := &builder{j: j, ids: map[string]int{}, latest: map[callKey]*Span{}}
	for _, s := range j.Segments() {
		run := b.read(s)
		t.Runs, t.Usage = append(t.Runs, run), t.Usage.Plus(run.Usage)
	}
	t.Pruned, t.Usage = b.pruned, t.Usage.Plus(b.pruned)
	return t
}

type callKey struct {
	task int
	key  string
}

type builder struct {
	j      *journal.Journal
	ids    map[string]int
	pruned Usage
	// latest holds the last span of each call that has ended.
	latest map[callKey]*Span

	// The rest is of the run that is being read. A call ends after what is
	// inside it, so its span is made early, and waits in open.
	run    *Span
	spans  []*Span
	nodes  map[int]*Span
	graphs map[*journal.Scope]*Span
	open   map[callKey]*Span
	now    int64
}

func (b *builder) read(s *journal.Segment) *Span {
	b.spans, b.nodes, b.graphs, b.open = nil, map[int]*Span{}, map[*journal.Scope]*Span{}, map[callKey]*Span{}
	b.now = s.Entries[0].At
	run := b.add(nil, Run, s.Run.Graph, "run-"+s.Run.ID)
	b.run, run.RunID, run.From = run, s.Run.ID, b.j.CheckpointID(b.j.Checkpoint(s.Run.From))
	for _, e := range s.Entries {
		if e.Totals != nil {
			b.pruned = Usage(e.Totals.Dropped)
			continue
		}
		b.now, run.end = e.At, e.At
		b.apply(e)
	}
	switch {
	case s.Run.Update:
		run.Kind, run.Status = Update, Done
	case s.Failure != nil:
		run.Status, run.Error = Failed, s.Failure.Error
	case s.Stop != nil && s.Stop.Paused:
		run.Status = Interrupted
	case !s.Cut:
		run.Status = Done
	}
	for _, span := range b.spans[1:] {
		span.parent.Children = append(span.parent.Children, span)
	}
	for _, span := range b.spans {
		span.Stopped = wasCancelled(run) && wasCancelled(span)
	}
	run.coverChildren()
	return run
}

func wasCancelled(s *Span) bool { return strings.HasSuffix(s.Error, context.Canceled.Error()) }

func (b *builder) apply(e *journal.Entry) {
	switch {
	case e.Answer != nil && (e.Answer.Value != nil || e.Answer.End != ""):
		b.run.Answers = append(b.run.Answers, *e.Answer)
	case e.Charge != nil:
		s := b.call(e.Charge.Task, e.Charge.Record)
		s.Usage = s.Usage.Plus(Usage(e.Charge.Usage))
		if s.Kind == Record {
			s.Name = e.Charge.Model // until the call ends, and says what it is
		}
	case e.Outcome != nil:
		b.endNode(e.Outcome)
	case e.Record == nil:
	case e.Record.Ended():
		b.endCall(e.Record)
	case e.Record.Started:
		b.call(e.Record.Task, e.Record.Key).name(e.Record.Name)
	default:
		if s := b.latest[callKey{e.Record.Task, e.Record.Key}]; s != nil {
			s.Void = true
		}
	}
}

func (b *builder) add(parent *Span, kind Kind, name, id string) *Span {
	b.ids[id]++
	if b.ids[id] > 1 {
		id = fmt.Sprintf("%s.%d", id, b.ids[id])
	}
	s := &Span{ID: id, Kind: kind, Name: name, Status: Unfinished, parent: parent, start: b.now, end: b.now}
	b.spans = append(b.spans, s)
	return s
}

// node returns the span of a task in this run.
func (b *builder) node(task int) *Span {
	s := b.nodes[task]
	if s == nil {
		p := b.j.Task(task)
		s = b.add(b.scope(p.Scope), Node, p.Node, fmt.Sprintf("task-%d", task))
		s.CheckpointID, b.nodes[task] = b.j.CheckpointID(p.Since().Visible()), s
	}
	return s
}

// scope returns the span that holds a graph's nodes.
func (b *builder) scope(scope *journal.Scope) *Span {
	switch {
	case scope.Task == nil:
		return b.run
	case scope.Nest.Call == "":
		return b.node(scope.Task.ID)
	case b.graphs[scope] == nil:
		task := scope.Task.ID
		b.graphs[scope] = b.add(b.call(task, scope.Nest.Within), Graph, scope.Nest.Graph, fmt.Sprintf("graph-%d-%s", task, scope.Nest.Call))
	}
	return b.graphs[scope]
}

// call returns the span of a call that is under way or, without a key, its node's.
func (b *builder) call(task int, key string) *Span {
	if key == "" {
		return b.node(task)
	}
	k := callKey{task, key}
	if b.open[k] == nil {
		b.open[k] = b.add(b.node(task), Record, "", fmt.Sprintf("call-%d-%s", task, key))
	}
	return b.open[k]
}

func (b *builder) endNode(o *journal.Outcome) {
	s := b.node(o.Task)
	s.start, s.end = min(s.start, max(b.now-o.Took, b.run.start)), b.now
	s.Status, s.Error, s.Retries, s.Interrupts = Done, o.Error, o.Retries, nil
	switch {
	case o.Error != "":
		s.Status = Failed
	case o.Pause != nil:
		s.Status, s.Interrupts = Interrupted, o.Pause.Waits
	case o.Result != nil:
		for _, w := range o.Result.Writes {
			if cause := SubtaskFailure(w.Field, w.Value); cause != "" {
				s.Status, s.Error = Failed, cause
			}
		}
	}
}

func (b *builder) endCall(r *journal.Record) {
	k := callKey{r.Task, r.Key}
	s := b.call(r.Task, r.Key)
	delete(b.open, k)
	b.latest[k], s.parent, s.record = s, b.call(r.Task, r.Within), r
	s.start, s.end, s.Status = b.now-r.Took, b.now, Done
	s.name(r.Name)
	// Anyone may write notes and results of these names, so one of another shape is passed over.
	_ = json.Unmarshal(r.Notes["retries"], &s.Retries)
	switch {
	case strings.HasSuffix(r.Error, weft.ErrInterrupted.Error()):
		s.Status = Interrupted
	case r.Error != "":
		s.Status, s.Error = Failed, r.Error
	case s.Kind == Tool:
		var result struct {
			Content string `json:"content"`
			IsError bool   `json:"is_error"`
		}
		if json.Unmarshal(r.Value, &result) == nil && result.IsError {
			s.Status, s.Error = Failed, excerpt.Head(strings.TrimPrefix(result.Content, "Error: "), 1000)
		}
	case r.Name == routeRecord:
		if route := new(Route); json.Unmarshal(r.Value, route) == nil && route.Next != "" {
			s.Route = route
		}
	}
	if s.Kind == Model {
		_ = json.Unmarshal(r.Notes["model"], &s.Name)
		_ = json.Unmarshal(r.Notes["first_token_ms"], &s.FirstToken)
		_ = json.Unmarshal(r.Notes["usage_estimated"], &s.Estimated)
	}
}

// name sets the kind and name of a call from its record's name.
func (s *Span) name(record string) {
	s.Kind, s.Name = Record, record
	if record == engine.ModelRecord {
		s.Kind = Model
	} else if tool, ok := strings.CutPrefix(record, engine.ToolRecordPrefix); ok {
		s.Kind, s.Name = Tool, tool
	}
}

// coverChildren extends s over its children's time and usage.
func (s *Span) coverChildren() {
	// The log has no end for a graph, so its nodes' ends stand for it.
	if s.Kind == Graph {
		s.Status = Done
	}
	for _, c := range s.Children {
		c.coverChildren()
		s.start, s.end, s.Usage = min(s.start, c.start), max(s.end, c.end), s.Usage.Plus(c.Usage)
		if s.Kind == Graph && c.Status != Done && s.Status != Failed {
			s.Status = c.Status
		}
	}
	if s.Kind == Graph && s.parent.Status == Unfinished {
		s.Status = Unfinished
	}
	s.Start, s.Latency = time.UnixMilli(s.start).UTC(), s.end-s.start
}
