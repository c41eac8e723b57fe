package conversation

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

// Page is a stretch of one branch.
type Page struct {
	Turns []*Turn `json:"turns"`
	// Earlier is the cursor of the page before, if there is one.
	Earlier string `json:"earlier"`
	// Tip is the page's last checkpoint, and Newest says that it is the thread's.
	Tip    string `json:"tip"`
	Newest bool   `json:"newest"`
	// Unfinished means that nodes are still to run at Tip.
	Unfinished bool        `json:"unfinished"`
	Interrupts []Question  `json:"interrupts"`
	Waits      []weft.Wait `json:"waits"`
	// Held are the messages that are kept until the waits are over.
	Held []*Item `json:"held"`
}

// Question is an open interrupt, as a page asks it.
type Question struct {
	weft.OpenInterrupt
	// Text means that the answer must be a string.
	Text bool `json:"text,omitempty"`
}

// Questions returns open interrupts with what their waits say of the answers.
func Questions(interrupts []weft.OpenInterrupt, waits []weft.Wait) []Question {
	questions := []Question{}
	for _, open := range interrupts {
		text := slices.ContainsFunc(waits, func(w weft.Wait) bool { return w.ID == open.ID && w.Text })
		questions = append(questions, Question{open, text})
	}
	return questions
}

// Turn is a user's message and all that came of it.
type Turn struct {
	Key   string  `json:"key"`
	Items []*Item `json:"items"`
	// Files are those that the turn has made.
	Files []weft.File `json:"files,omitempty"`
	// From is the checkpoint to run from, to say something else in its place. It is
	// empty if that has been pruned.
	From string `json:"from"`
	// Branches has the tip of each version of the turn, if there are several, and
	// Branch is the index of this one.
	Branches []string         `json:"branches,omitempty"`
	Branch   int              `json:"branch"`
	Usage    transcript.Usage `json:"usage"`
	Models   []string         `json:"models,omitempty"`

	// lastModel is the one that was called last.
	lastModel string
	span      span
}

// readPage is [Client.Turns]. It reports false for an unknown cursor, and for a page
// that reaches back further than the journal.
func readPage(j *journal.Journal, cursor string, limit int) (Page, bool) {
	id, count, _ := strings.Cut(cursor, "~")
	skip, err := strconv.Atoi(cmp.Or(count, "0"))
	tip := j.Root.Head
	if id != "" {
		tip = j.Find(id)
		if tip == nil || tip.Scope != j.Root {
			return Page{}, false
		}
		tip = tip.Amended()
	}
	page := Page{Turns: []*Turn{}, Interrupts: []Question{}, Waits: []weft.Wait{}, Held: []*Item{}, Newest: tip == j.Root.Head}
	if tip == nil || err != nil || skip < 0 {
		return page, cursor == ""
	}
	page.Tip, page.Unfinished = j.CheckpointID(tip.Visible()), len(tip.Tasks) > 0
	open := j.OpenAt(tip)
	page.Waits = append(page.Waits, transcript.Waits(open)...)
	page.Interrupts = Questions(runs.Conceal(transcript.Interrupts(open)), page.Waits)
	for _, held := range j.Held {
		var g gatherer
		g.writes(held.Writes, "")
		page.Held = append(page.Held, g.items...)
	}
	r := newReader(j, tip)
	for ; tip != nil && page.Earlier == ""; skip = 0 {
		turns, before := r.turnsTo(tip)
		for i := len(turns) - 1 - skip; i >= 0; i-- {
			if len(page.Turns) == limit {
				page.Earlier = j.CheckpointID(tip) + "~" + strconv.Itoa(len(turns)-1-i)
				break
			}
			page.Turns = append(page.Turns, turns[i])
		}
		tip = before
	}
	slices.Reverse(page.Turns)
	return page, !r.lacking
}

// firstMessage returns the first thing that the user said, or "".
func firstMessage(j *journal.Journal) string {
	for _, c := range j.Checkpoints {
		var g gatherer
		g.writes(c.Writes, "")
		if c.Scope == j.Root && len(g.items) > 0 && g.items[0].Kind == User {
			if said := g.items[0]; said.Text == "" && len(said.Files) > 0 {
				return said.Files[0].Name
			}
			return g.items[0].Text
		}
	}
	return ""
}

// reader has the indexes of a journal that turns need.
type reader struct {
	j   *journal.Journal
	tip *journal.Checkpoint
	// inputs holds the checkpoints that start turns, by what the turns follow.
	inputs map[*journal.Checkpoint][]*journal.Checkpoint
	// charges are by top-level task.
	charges map[*journal.Progress][]*journal.Charge
	// removed has, by message id, the last checkpoint of the branch that removed it.
	removed map[string]int
	// files has every change to a file, in order.
	files []*journal.File
	// lacking means that a turn was read of which the journal has only a part.
	lacking bool
}

func newReader(j *journal.Journal, tip *journal.Checkpoint) *reader {
	r := &reader{j, tip, map[*journal.Checkpoint][]*journal.Checkpoint{}, map[*journal.Progress][]*journal.Charge{}, map[string]int{}, nil, false}
	for c := tip; c != nil; c = c.Prev {
		for _, w := range c.Writes {
			var ids []string
			if w.Op == journal.Remove && w.Field == agent.Messages.Name() && json.Unmarshal(w.Value, &ids) == nil {
				for _, id := range ids {
					r.removed[id] = max(r.removed[id], c.N)
				}
			}
		}
	}
	for _, e := range j.Entries {
		if c := e.Checkpoint; c != nil && c.Scope == j.Root && c.Source == journal.Input {
			r.inputs[base(c)] = append(r.inputs[base(c)], c)
		}
		if e.File != nil {
			r.files = append(r.files, e.File)
		}
		if e.Charge != nil {
			task := j.Task(e.Charge.Task)
			for task != nil && task.Scope.Task != nil {
				task = task.Scope.Task
			}
			r.charges[task] = append(r.charges[task], e.Charge)
		}
	}
	return r
}

// base returns the last checkpoint of the turn before an input. An input that was
// run from another input takes that one's place.
func base(input *journal.Checkpoint) *journal.Checkpoint {
	c := input.Prev
	for c != nil && !input.Reset && (c.Source == journal.Input || c.Source == journal.Fork) && !c.Reset {
		c = c.Prev
	}
	return c
}

// turnsTo returns what lies between tip and the input before it, and the tip of
// what is earlier. That is one turn, unless a whole conversation was written at
// once, as by an import or a prune.
func (r *reader) turnsTo(tip *journal.Checkpoint) (turns []*Turn, before *journal.Checkpoint) {
	chain := []*journal.Checkpoint{tip}
	for c := tip; c.Source != journal.Input && !c.Reset && c.Prev != nil; c = c.Prev {
		chain = append(chain, c.Prev)
	}
	slices.Reverse(chain)
	first := chain[0]
	if !r.j.HasAllOf(first) || !r.j.HasAllOf(base(first)) {
		r.lacking = true
		return nil, nil
	}
	g := gatherer{removed: r.removed}
	g.chain(chain, "")
	r.noteGivenUp(&g, chain)
	for _, item := range g.items {
		if item.Kind == User || len(turns) == 0 {
			turns = append(turns, &Turn{Key: strconv.Itoa(first.N) + "." + strconv.Itoa(len(turns))})
		}
		turns[len(turns)-1].Items = append(turns[len(turns)-1].Items, item)
	}
	if !g.whole && !first.Reset {
		before = base(first)
	}
	if len(turns) == 0 {
		return nil, before
	}
	turns[len(turns)-1].span = spanOf(r.j, chain, &g)
	r.bill(turns[len(turns)-1], g.tasks)
	r.addFiles(turns, first, g.tasks)
	if first.Source == journal.Input && !g.whole {
		turns[0].From = r.j.CheckpointID(first)
		if versions := r.inputs[base(first)]; len(versions) > 1 {
			turns[0].Branches, turns[0].Branch = r.tips(versions), slices.Index(versions, first)
		}
	}
	return turns, before
}

// noteGivenUp ends a turn that was given up at a wait with an item that says so.
func (r *reader) noteGivenUp(g *gatherer, chain []*journal.Checkpoint) {
	last := chain[len(chain)-1]
	how := ""
	if last != r.tip && len(r.j.OpenAt(last)) > 0 {
		how = Replaced
	}
	for task := range g.tasks {
		for id := range task.Shown {
			if end := r.j.Answers[id]; end != nil && end.End == journal.Withdrawn {
				how = Withdrawn
			}
		}
	}
	if how == "" {
		return
	}
	for _, item := range g.items {
		if item.Kind == Tool && !item.Done {
			item.Done, item.Failed = true, true
		}
	}
	g.put(&Item{Key: how, Kind: how})
}

func (r *reader) bill(turn *Turn, tasks map[*journal.Progress]bool) {
	var charges []*journal.Charge
	for task := range tasks {
		charges = append(charges, r.charges[task]...)
	}
	// In a fixed order, so that the sum is the same to the last bit.
	slices.SortStableFunc(charges, func(a, b *journal.Charge) int { return a.Task - b.Task })
	var spent store.Usage
	for _, charge := range charges {
		spent = spent.Plus(charge.Usage)
		turn.lastModel = charge.Model
		if !slices.Contains(turn.Models, charge.Model) {
			turn.Models = append(turn.Models, charge.Model)
		}
	}
	turn.Usage = transcript.UsageOf(spent)
}

// tips returns the newest checkpoint that follows each version of a turn.
func (r *reader) tips(versions []*journal.Checkpoint) []string {
	under, newest := map[*journal.Checkpoint]int{}, slices.Clone(versions)
	for i, c := range versions {
		under[c] = i
	}
	for _, c := range r.j.Checkpoints {
		if i, ok := under[c.Prev]; ok && c.Scope == r.j.Root && !slices.Contains(versions, c) {
			under[c] = i
			if c.Source != journal.Fork {
				newest[i] = c
			}
		}
	}
	ids := make([]string, len(newest))
	for i, c := range newest {
		ids[i] = r.j.CheckpointID(c.Visible())
	}
	return ids
}
