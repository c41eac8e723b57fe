package replay

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/weft/weft/internal/journal"
)

// places names the checkpoints and tasks of one run by where they stand in it.
// Their numbers will not do, as parallel subgraphs draw them in any order.
type places struct {
	checkpoints map[*journal.Checkpoint]string
	tasks       map[int]string
	counts      map[*journal.Scope]int
}

func newPlaces() places {
	return places{map[*journal.Checkpoint]string{}, map[int]string{}, map[*journal.Scope]int{}}
}

// add takes in more of the run's entries.
func (p places) add(entries []*journal.Entry) {
	for _, e := range entries {
		c := e.Checkpoint
		if c == nil {
			continue
		}
		around, call := "", ""
		if s := c.Scope; s.Task != nil {
			around, call = p.task(s.Task.ID), s.Nest.Call
		}
		p.counts[c.Scope]++
		p.checkpoints[c] = journal.Digest(around, call, strconv.Itoa(p.counts[c.Scope]))
		for i, t := range c.Tasks {
			if t.Progress.Since() == c {
				p.tasks[t.ID] = fmt.Sprintf("%s.%d.%s", p.checkpoints[c], i, t.Node)
			}
		}
	}
}

// task returns a task's place. One from an earlier run has the same number in
// the recording and in the replay.
func (p places) task(id int) string {
	if place, ok := p.tasks[id]; ok {
		return place
	}
	return strconv.Itoa(id)
}

// callKey identifies a call in the recording and in the replay alike.
type callKey struct{ task, key string }

// call is one execution of a record's function.
type call struct {
	*journal.Record
	at int64
	// charges are those made inside it, at any depth.
	charges []*journal.Charge
	// taken means that the replay has had its result.
	taken bool
}

// reading is one run of a log, indexed.
type reading struct {
	places
	j       *journal.Journal
	entries []*journal.Entry
	// calls holds each task's, by place, in the order that they ended.
	calls map[string][]*call
	byKey map[callKey][]*call
	// within gives the key of the record around a record.
	within map[callKey]string
	// outcomes holds the last of each task.
	outcomes map[int]*journal.Outcome
}

func read(j *journal.Journal, entries []*journal.Entry) *reading {
	r := &reading{
		places: newPlaces(), j: j, entries: entries, calls: map[string][]*call{}, byKey: map[callKey][]*call{},
		within: map[callKey]string{}, outcomes: map[int]*journal.Outcome{},
	}
	r.add(entries)
	for _, e := range entries {
		if rec := e.Record; rec != nil && rec.Ended() {
			r.within[callKey{r.task(rec.Task), rec.Key}] = rec.Within
		} else if e.Outcome != nil {
			r.outcomes[e.Outcome.Task] = e.Outcome
		}
	}
	charges := map[callKey][]*journal.Charge{}
	for _, e := range entries {
		if c := e.Charge; c != nil {
			for k := range r.around(j.Task(c.Task), c.Record) {
				charges[k] = append(charges[k], c)
			}
		} else if rec := e.Record; rec != nil && rec.Ended() {
			k := callKey{r.task(rec.Task), rec.Key}
			c := &call{Record: rec, at: e.At, charges: charges[k]}
			r.calls[k.task], r.byKey[k] = append(r.calls[k.task], c), append(r.byKey[k], c)
			delete(charges, k)
		}
	}
	return r
}

// around yields the record with this key, if it is not empty, and every record
// around it, through the enclosing graphs.
func (r *reading) around(task *journal.Progress, key string) iter.Seq[callKey] {
	return func(yield func(callKey) bool) {
		for {
			// The count ends a cycle, which only a forged file has.
			for n := 0; key != "" && n <= len(r.within); n++ {
				k := callKey{r.task(task.ID), key}
				if !yield(k) {
					return
				}
				key = r.within[k]
			}
			s := task.Scope
			if s.Task == nil {
				return
			}
			task, key = s.Task, s.Nest.Within
		}
	}
}
