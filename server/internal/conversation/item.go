package conversation

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/markdown"
	"github.com/weft/weft/server/internal/runs"
)

// The kinds of item.
const (
	User    = "user"
	Reply   = "reply"
	Tool    = "tool"
	Handoff = "handoff"
	Plan    = "plan"
	Todos   = "todos"
	// Replaced and Withdrawn end a turn that was given up at a wait: for a new message,
	// or by the user's word.
	Replaced  = "replaced"
	Withdrawn = "withdrawn"
	// Failure and Stopped end a turn that the thread has gone on from, unfinished.
	Failure = "failure"
	Stopped = "stopped"
)

// maxResult is the most bytes of a tool's result that are shown.
const maxResult = 16 << 10

// Item is one thing that happened in a turn.
type Item struct {
	Key  string `json:"key"`
	Kind string `json:"kind"`
	// Name is a reply's author, a tool, or the agent that is handed to.
	Name string `json:"name,omitempty"`
	// Aside means that it is the work of an agent for another agent.
	Aside bool `json:"aside,omitempty"`
	// Text is a message, a tool's result, or the reason for a handoff.
	Text string `json:"text,omitempty"`
	// Blocks are a reply's Text, once it has been rendered.
	Blocks    []markdown.Node `json:"blocks,omitempty"`
	Reasoning string          `json:"reasoning,omitempty"`
	Limit     llm.Limit       `json:"limit,omitempty"`
	Images    []llm.Image     `json:"images,omitempty"`
	// Files come with a user's message. One that the thread lacked has only a Name.
	Files []weft.File `json:"files,omitempty"`
	// Args are a tool's arguments, or the task of a handoff.
	Args string `json:"args,omitempty"`
	// DecidedBy is who approved or rejected a tool's call. Args are then those that ran.
	DecidedBy string       `json:"decided_by,omitempty"`
	Done      bool         `json:"done,omitempty"`
	Failed    bool         `json:"failed,omitempty"`
	Sources   []Source     `json:"sources,omitempty"`
	Subtasks  []Subtask    `json:"subtasks,omitempty"`
	Todos     []agent.Todo `json:"todos,omitempty"`
	// Subtask is the Key of the subtask that it is work for, if any.
	Subtask string `json:"subtask,omitempty"`
	// Cut is set for a reply that was shown in part, and is not in the conversation.
	Cut     runs.Cut `json:"cut,omitempty"`
	Problem *Problem `json:"problem,omitempty"`

	// at is when it was first written, in Unix milliseconds.
	at int64
}

// Source is a search's hit. Its URL is empty unless that is safe to link to.
type Source struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

// gatherer collects items from checkpoints, in order. What a subgraph wrote shows
// at once, and keeps its place when the enclosing graph writes it again.
type gatherer struct {
	items []*Item
	byKey map[string]*Item
	tasks map[*journal.Progress]bool
	// whole means that the conversation was replaced, so nothing earlier is in it.
	whole bool
	// subtask is the key of the one being read, and subtasks has all by their tasks.
	subtask  string
	subtasks map[int]string
	// removed is the reader's, and at the number of the checkpoint being read.
	removed map[string]int
	at      int
	// time is that checkpoint's.
	time int64
}

// chain reads successive checkpoints of one graph. worker is empty unless the
// graph was called with a conversation of its own.
func (g *gatherer) chain(chain []*journal.Checkpoint, worker string) {
	if g.tasks == nil {
		g.tasks = map[*journal.Progress]bool{}
	}
	for i, c := range chain {
		g.at, g.time = c.N, c.At
		if c.Source != journal.Input || c.Reset { // an input's are left over from the turn before
			g.writes(c.Writes, worker)
		}
		last := i == len(chain)-1
		for _, task := range c.Tasks {
			p := task.Progress
			ended := p.Applied != nil || p.Outcome != nil && p.Outcome.Result != nil
			if g.tasks[p] || !last && (chain[i+1].Source == journal.Fork || chain[i+1].Source == journal.Update && !chain[i+1].Hidden && ended) {
				continue // read already, or done on another branch
			}
			g.tasks[p] = true
			outer := g.subtask
			g.subtask = cmp.Or(g.beginSubtask(task, worker), outer)
			g.inside(p, worker)
			g.subtask = outer
			if p.Outcome != nil && p.Outcome.Result != nil && (last || len(c.Tasks) > 1) {
				g.writes(p.Outcome.Result.Writes, worker)
			}
		}
	}
}

func (g *gatherer) inside(p *journal.Progress, worker string) {
	for _, call := range slices.Sorted(maps.Keys(p.Scopes)) {
		scope, name := p.Scopes[call], worker
		if scope.Nest.Withheld {
			continue
		}
		if call != "" {
			name = cmp.Or(scope.Nest.Graph, p.Node)
		}
		var chain []*journal.Checkpoint
		for c := scope.Head; c != nil && c.Scope == scope; c = c.Prev {
			chain = append(chain, c)
		}
		slices.Reverse(chain)
		g.chain(chain, name)
	}
}

// writes reads the fields of the ready-made agents. One of such a name with
// another shape is passed over.
func (g *gatherer) writes(writes []journal.Write, worker string) {
	for _, w := range writes {
		switch w.Field {
		case agent.Messages.Name():
			g.messages(w, worker)
		case "route":
			var route agent.Route
			if jsonx.Unmarshal(w.Value, &route) == nil && route.Next != "" && route.Next != agent.Finish {
				g.put(&Item{Key: "route" + strconv.Itoa(len(g.items)), Kind: Handoff, Name: route.Next, Text: route.Reason, Args: route.Task})
			}
		case "plan":
			g.plan(w, worker)
		case "results":
			g.results(w, worker)
		}
	}
}

func (g *gatherer) messages(w journal.Write, worker string) {
	if worker == "" && (w.Op.Replaces() || w.Op == journal.Clear) {
		g.items, g.byKey, g.whole = nil, nil, true
	}
	var messages []llm.Message
	if w.Op == journal.Reduce || w.Op == journal.Remove || w.Op == journal.Keep || jsonx.Unmarshal(w.Value, &messages) != nil {
		return
	}
	for _, m := range messages {
		key, aside := cmp.Or(m.ID, strconv.Itoa(len(g.items))), worker != ""
		switch {
		case g.removed[m.ID] > g.at:
		case m.Role == llm.RoleUser && !aside:
			g.put(&Item{Key: key, Kind: User, Text: m.Content, Images: m.Images, Files: unknownFiles(m.Files)})
		case m.Role == llm.RoleAssistant:
			g.put(&Item{Key: key, Kind: Reply, Name: cmp.Or(m.Name, worker), Aside: aside, Text: withoutLimitNote(m), Reasoning: m.Reasoning, Limit: m.Limit, Done: true})
			for _, call := range m.ToolCalls {
				g.call(key, call, worker)
			}
		case m.Role == llm.RoleTool:
			g.result(m, worker)
		}
	}
}

// withoutLimitNote returns a reply without the last line in which package agent
// names its limit, since the page shows the limit itself.
func withoutLimitNote(m llm.Message) string {
	last := strings.LastIndexByte(m.Content, '\n') + 1
	if note := m.Content[last:]; m.Limit != "" && (strings.HasPrefix(note, "(Stopped early") || strings.HasPrefix(note, "（提前结束")) {
		return strings.TrimRight(m.Content[:last], "\n")
	}
	return m.Content
}

func (g *gatherer) call(message string, call llm.ToolCall, worker string) {
	item := &Item{Key: message + " " + call.ID, Kind: Tool, Name: call.Name, Args: call.Arguments, Aside: worker != ""}
	if to, ok := strings.CutPrefix(call.Name, "transfer_to_"); ok {
		var args struct{ Task string }
		_ = json.Unmarshal([]byte(call.Arguments), &args) // the task is optional
		item.Kind, item.Name, item.Args = Handoff, to, args.Task
	}
	if g.byKey[item.Key] == nil {
		g.put(item)
	}
	g.byKey["call "+worker+" "+call.ID] = g.byKey[item.Key]
}

func (g *gatherer) result(m llm.Message, worker string) {
	item := g.byKey["call "+worker+" "+m.ToolCallID]
	if item == nil || item.Kind != Tool {
		return
	}
	if todos, ok := agent.Todos([]llm.Message{m}); ok {
		g.todos(item, todos, worker)
		return
	}
	item.Done, item.Failed, item.Text = true, m.IsError, excerpt.Ends(m.Content, maxResult)
	item.DecidedBy, item.Args = m.Metadata[llm.KeyDecidedBy], cmp.Or(m.Metadata[llm.KeyEditedArguments], item.Args)
	var hits []Source
	if json.Unmarshal(m.Artifact, &hits) != nil {
		return
	}
	item.Sources = nil
	for _, hit := range hits {
		if hit.URL != "" {
			item.Sources = append(item.Sources, Source{cmp.Or(hit.Title, hit.URL), markdown.SafeURL(hit.URL)})
		}
	}
}

// todos shows a list in place of the call that set it, and takes away the agent's list before.
func (g *gatherer) todos(call *Item, todos []agent.Todo, worker string) {
	g.items = slices.DeleteFunc(g.items, func(item *Item) bool { return item.Kind == Todos && item.Name == worker })
	*call = Item{Key: call.Key, Kind: Todos, Name: worker, Aside: call.Aside, Todos: todos, Subtask: call.Subtask, at: call.at}
}

// put adds an item, or replaces the one with its key.
func (g *gatherer) put(item *Item) {
	if old := g.byKey[item.Key]; old != nil {
		item.Subtask, item.at = old.Subtask, old.at
		*old = *item
		return
	}
	item.Subtask, item.at = g.subtask, g.time
	if g.byKey == nil {
		g.byKey = map[string]*Item{}
	}
	g.items, g.byKey[item.Key] = append(g.items, item), item
}
