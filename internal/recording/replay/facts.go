package replay

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
)

// fact is one thing that a run did. Its twin in the other run has the same key,
// and should have the same value.
type fact struct {
	key string
	// what names it for a person, and at and nodes say where it happened.
	what  string
	at    *journal.Checkpoint
	nodes []string
	value json.RawMessage
	// A call's fact also has its record, and its task's place.
	record *journal.Record
	task   string
	// optional means that the twin may be missing, and failure that the fact
	// may be due to what cut the run off.
	optional, failure bool
}

func encode(v any) json.RawMessage {
	raw, _ := jsonx.Marshal(v) // all of it was read from JSON
	return raw
}

// facts returns what a run did, in order. It leaves out what lies inside the
// calls in skip, and gives a call the key that aliases has for it.
func (r *reading) facts(skip map[callKey]bool, aliases map[callKey]string) []*fact {
	skipped := func(task *journal.Progress, within string) bool {
		for k := range r.around(task, within) {
			if skip[k] {
				return true
			}
		}
		return false
	}
	var facts []*fact
	counts, made := map[callKey]int{}, map[int][]string{}
	var end any = "done"
	for _, e := range r.entries {
		task := r.j.Task(e.TaskID())
		switch c, rec := e.Checkpoint, e.Record; {
		case c != nil && (c.Scope.Task == nil || !skipped(c.Scope.Task, c.Scope.Nest.Within)):
			facts = append(facts, r.stepFacts(c)...)
		case rec != nil && rec.Ended() && !skipped(task, rec.Within):
			k := callKey{r.task(task.ID), rec.Key}
			if alias, ok := aliases[k]; ok {
				k.key = alias
			}
			counts[k]++
			made[task.ID] = append(made[task.ID], rec.Name)
			facts = append(facts, &fact{
				key: fmt.Sprint("call ", k, counts[k]), what: "the result of " + callName(rec), value: resultOf(rec),
				at: task.Since(), nodes: []string{task.Node}, record: rec, task: k.task, failure: rec.Error != "",
			})
		case e.Outcome != nil && e.Outcome == r.outcomes[task.ID] && !skipped(task, ""):
			facts = append(facts, r.endFacts(task, e.Outcome, made[task.ID])...)
		case e.Failure != nil:
			end = map[string]string{"error": e.Failure.Error}
		case e.Stop != nil && e.Stop.Paused:
			end = "paused"
		}
	}
	return append(facts, &fact{key: "end", what: "the end of the run", value: encode(end), failure: true})
}

func callName(r *journal.Record) string {
	if tool, ok := strings.CutPrefix(r.Name, engine.ToolRecordPrefix); ok {
		return "the tool " + tool
	}
	if r.Name == engine.ModelRecord {
		return "the model"
	}
	return fmt.Sprintf("%q", r.Name)
}

func resultOf(r *journal.Record) json.RawMessage {
	if r.Value == nil {
		return encode(map[string]string{"error": r.Error})
	}
	return r.Value
}

// stepFacts returns where a step led, and what it wrote.
func (r *reading) stepFacts(c *journal.Checkpoint) []*fact {
	next := []any{}
	for _, t := range c.Tasks {
		switch {
		case t.Payload != nil:
			next = append(next, map[string]json.RawMessage{t.Node: t.Payload})
		case t.Input != nil:
			next = append(next, map[string]any{"input": writesOf(t.Input)})
		default:
			next = append(next, t.Node)
		}
	}
	if len(next) == 0 {
		next = append(next, weft.End)
	}
	route := &fact{key: "route " + r.checkpoints[c], what: "the route", value: encode(next), at: c, nodes: c.Ran}
	writes := &fact{key: "writes " + r.checkpoints[c], what: "the update of the state", value: encode(writesOf(c.Writes)), at: c, nodes: c.Ran}
	switch c.Source {
	case journal.Input:
		route.what = "the input"
	case journal.Loop:
		if c.Prev != nil {
			route.at, writes.at = c.Prev, c.Prev
		}
	}
	return []*fact{route, writes}
}

func writesOf(writes []journal.Write) []any {
	list := []any{}
	for _, w := range writes {
		list = append(list, map[string]json.RawMessage{strings.TrimSpace(w.Field + " " + string(w.Op)): w.Value})
	}
	return list
}

// endFacts returns how a task ended, and which calls it had made by then.
func (r *reading) endFacts(task *journal.Progress, o *journal.Outcome, calls []string) []*fact {
	var end any = "done"
	if o.Error != "" {
		end = map[string]string{"error": o.Error}
	} else if o.Pause != nil {
		questions := []json.RawMessage{}
		for _, w := range o.Pause.Waits {
			if w.Value == nil {
				w.Value, _ = json.Marshal(strings.TrimSpace(w.For + " " + w.Signal)) // It is a string.
			}
			questions = append(questions, w.Value)
		}
		end = map[string]any{"interrupts": questions}
	}
	of := func(what string, value any) *fact {
		return &fact{key: what + r.task(task.ID), what: what, value: encode(value), at: task.Since(), nodes: []string{task.Node}, failure: o.Error != ""}
	}
	facts := []*fact{of("the end of the node", end), of("the list of the node's calls", append([]string{}, slices.Sorted(slices.Values(calls))...))}
	// The last task of a step to finish has its result only in the checkpoint.
	if o.Result != nil {
		result := of("the node's result", map[string]any{"writes": writesOf(o.Result.Writes), "goto": o.Result.Goto})
		result.optional, facts = true, append(facts, result)
	}
	return facts
}
