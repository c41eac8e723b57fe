package studio

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/weft/weft"
	picture "github.com/weft/weft/internal/drawing"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/server/internal/conversation"
	"github.com/weft/weft/store"
)

// maxShownItems is the most added, or removed, items that one change carries.
const maxShownItems = 20

// timeline is a page of a thread's checkpoints, and where the thread stands now.
type timeline struct {
	Graph       string                  `json:"graph_id"`
	Checkpoints []moment                `json:"checkpoints"`
	More        bool                    `json:"more"`
	Head        string                  `json:"head_id"`
	Pending     []pending               `json:"pending"`
	Interrupts  []conversation.Question `json:"interrupts"`
	// Waits are those for a role, a signal or a timer.
	Waits []weft.Wait `json:"waits,omitempty"`
	// Ended means that the last run came to its end, so whatever is Pending is optional.
	Ended bool `json:"ended"`
}

// pending is a task that is still to finish, at any depth.
type pending struct {
	Node  string `json:"node"`
	Error string `json:"error,omitempty"`
	Asks  bool   `json:"asks,omitempty"`
}

// moment is a checkpoint as the timeline shows it: by how it differs from its
// parent, so that a page of a long thread is as small as one of a short thread.
type moment struct {
	ID     string    `json:"checkpoint_id"`
	Parent string    `json:"parent_id,omitempty"`
	Step   int       `json:"step"`
	Source string    `json:"source"`
	RunID  string    `json:"run_id"`
	Time   time.Time `json:"created_at"`
	// Ran names the tasks of the step that ended here, and Next those to come.
	Ran     []string `json:"ran"`
	Next    []string `json:"next"`
	Changes []change `json:"changes"`
	// Authors are the nodes whose edges chose Next. An edit stands in for one of them by default.
	Authors []string `json:"authors"`
	// Failed are the subtasks that stand as failed in this state.
	Failed []failedSubtask `json:"failed"`
}

// change is what became of one field. A list has Added and Removed, and any other
// value Before and After.
type change struct {
	Field   string `json:"field"`
	Before  any    `json:"before"`
	After   any    `json:"after"`
	Added   *items `json:"added,omitempty"`
	Removed *items `json:"removed,omitempty"`
}

// items is a count of a list's items, and the last of them.
type items struct {
	Count int   `json:"count"`
	Last  []any `json:"last"`
}

func (q *request) getTimeline() (any, error) {
	t, err := q.Thread(q.Ctx, q.Path("thread_id"))
	page, err2 := q.QueryPaging()
	err = cmp.Or(err, q.MayInspect(), err2)
	if err != nil {
		return nil, err
	}
	out := &timeline{Graph: t.Graph(), Checkpoints: []moment{}, Pending: []pending{}}
	head, err := q.State(q.Ctx, t, "")
	if err != nil {
		return nil, err
	}
	out.addPending(head.Tasks, "")
	out.Waits = transcript.ForOthers(head.Waits)
	out.Head, out.Ended = head.ID, t.Status == store.Idle
	out.Interrupts = conversation.Questions(head.Interrupts, head.Waits)
	history, err := q.History(q.Ctx, t, weft.HistoryOptions{Before: q.Query("before"), Limit: page.Limit + 1})
	if err != nil {
		return nil, err
	}
	known := map[string]*weft.Snapshot[weft.Map]{"": {}}
	for _, s := range history {
		known[s.ID] = s
	}
	for _, s := range history[:min(len(history), page.Limit)] {
		if known[s.Parent] == nil {
			known[s.Parent], err = q.State(q.Ctx, t, s.Parent)
			if err != nil {
				return nil, err
			}
		}
		m := moment{
			ID: s.ID, Parent: s.Parent, Step: s.Step, Source: string(s.Source), RunID: s.RunID, Time: s.Time.UTC(),
			Ran: []string{}, Next: s.Next, Changes: changes(known[s.Parent].Values, s.Values),
			Authors: []string{}, Failed: failedSubtasks(s.Values),
		}
		if s.Source == weft.SourceLoop {
			m.Ran = append(m.Ran, known[s.Parent].Next...)
		}
		out.Checkpoints = append(out.Checkpoints, m)
	}
	out.More = len(history) > page.Limit
	if len(history) == 0 {
		return out, nil
	}
	return out, q.Runs.Threads.View(q.Ctx, t.Key, journal.Whole, out.addAuthors)
}

// addAuthors reads the log, as a snapshot does not tell them.
func (t *timeline) addAuthors(j *journal.Journal) error {
	for i, m := range t.Checkpoints {
		if c := j.Find(m.ID); c != nil {
			t.Checkpoints[i].Authors = append(t.Checkpoints[i].Authors, c.Ran...)
		}
	}
	return nil
}

func (t *timeline) addPending(tasks []weft.Task, prefix string) {
	for _, task := range tasks {
		if task.Done {
			continue
		}
		t.Pending = append(t.Pending, pending{prefix + task.Node, task.Error, len(task.Interrupts) > 0})
		if task.Subgraph != nil {
			t.addPending(task.Subgraph.Tasks, prefix+task.Node+picture.Separator)
		}
	}
}

func changes(before, after weft.Map) []change {
	list, fields := []change{}, weft.Map{}
	maps.Copy(fields, before)
	maps.Copy(fields, after)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		old, now := reflect.ValueOf(before[name]), reflect.ValueOf(after[name])
		c := change{Field: name}
		switch {
		case isList(now) && (isList(old) || !old.IsValid()):
			c.Removed, c.Added = difference(old, now)
			if c.Removed.Count+c.Added.Count == 0 {
				continue
			}
		case reflect.DeepEqual(before[name], after[name]) || before == nil && now.IsValid() && now.IsZero():
			continue
		default:
			c.Before, c.After = langchain.Value(before[name]), langchain.Value(after[name])
		}
		list = append(list, c)
	}
	return list
}

// isList is false for bytes, which are one string in JSON.
func isList(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8
}

// difference returns what two lists have between their common start and end.
func difference(old, now reflect.Value) (removed, added *items) {
	first, oldEnd, nowEnd := 0, 0, now.Len()
	if old.IsValid() {
		oldEnd = old.Len()
	}
	same := func(i, j int) bool {
		return reflect.DeepEqual(old.Index(i).Addr().Interface(), now.Index(j).Addr().Interface())
	}
	for first < min(oldEnd, nowEnd) && same(first, first) {
		first++
	}
	for first < min(oldEnd, nowEnd) && same(oldEnd-1, nowEnd-1) {
		oldEnd, nowEnd = oldEnd-1, nowEnd-1
	}
	return itemsOf(old, first, oldEnd), itemsOf(now, first, nowEnd)
}

func itemsOf(list reflect.Value, from, to int) *items {
	out := &items{Count: to - from, Last: []any{}}
	for i := max(from, to-maxShownItems); i < to; i++ {
		out.Last = append(out.Last, langchain.Value(list.Index(i).Interface()))
	}
	return out
}
