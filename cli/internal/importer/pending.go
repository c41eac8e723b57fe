package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/text/excerpt"
)

// The channels through which LangGraph runs a graph.
const (
	sendsChannel  = "__pregel_tasks"
	triggerPrefix = "branch:to:"
)

func isControl(channel string) bool {
	prefix, _, qualified := strings.Cut(channel, ":")
	return qualified && (prefix == "branch" || prefix == "join" || prefix == "start") || slices.Contains([]string{
		weft.Start, sendsChannel, "__interrupt__", "__resume__", "__error__", "__error_source_node__", "__no_writes__", "__scheduled__", "__return__",
	}, channel)
}

// schedule adds the tasks that a control channel starts.
func (b *builder) schedule(ctx context.Context, c *contents, channel, version string, value json.RawMessage) error {
	if value == nil && (channel == weft.Start || channel == sendsChannel) {
		blob, err := b.source.blob(ctx, b.id, channel, version)
		if err != nil || blob == nil {
			return err
		}
		value, err = blob.decode(b.lose)
		if err != nil {
			b.notef("an input or a Send is %v, and is left out", err)
			value = json.RawMessage("null")
		}
	}
	switch node, triggers := strings.CutPrefix(channel, triggerPrefix); {
	case value == nil:
	case channel == weft.Start:
		c.tasks = append(c.tasks, &journal.Task{Node: weft.Start})
	case triggers && string(value) == "null": // that of a deferred node holds more
		c.tasks = append(c.tasks, &journal.Task{Node: node})
	case channel == sendsChannel:
		for _, send := range serde.Items(value) {
			if args := serde.Items(send); len(args) >= 2 && serde.Text(args[0]) != weft.Start {
				c.tasks = append(c.tasks, &journal.Task{Node: serde.Text(args[0]), Payload: bytes.Clone(args[1])})
			}
		}
	}
	return nil
}

// finish makes the newest checkpoint an end. What was still to run is Python,
// and a node of the same name here could skip an approval that it waited for.
func (b *builder) finish(c *contents) {
	var next []string
	for _, task := range c.tasks {
		next = append(next, task.Node)
	}
	c.tasks = nil
	where := ""
	if len(next) > 0 {
		where = " at " + excerpt.Line(strings.Join(slices.Compact(next), ", "), 200)
	}
	how := ""
	if slices.Contains(next, weft.Start) {
		how, where = "its last run stopped before it took in its input", ""
	}
	for _, w := range b.pending {
		switch {
		case w.channel == "__interrupt__":
			how = "it is paused by an interrupt inside a node"
		case w.channel == "__error__" && how == "":
			how = "its last run failed"
		case !isControl(w.channel) && !b.replays(w.channel, c.state):
			b.notef("what its unfinished step wrote to the field %.60q is left out", w.channel)
		}
	}
	if how != "" || where != "" {
		b.notef("%s%s; that step is not carried over, and the next message starts a new turn", cmp.Or(how, "it is paused"), where)
	}
	b.replay(c.state, b.pending, func(string) bool { return true })
	for _, name := range slices.Sorted(maps.Keys(c.state)) {
		if how := c.state[name].guessed; how != "" {
			b.notef("the field %.60q is a DeltaChannel, whose reducer is Python; its writes were %s, so check its value", name, how)
		}
	}
	b.checkConversation(c.state)
}

// checkConversation reports a thread that the agent would continue as if it
// were new, since it keeps its messages under another name or has none.
func (b *builder) checkConversation(s state) {
	fields := s.logged()
	var wanted []string
	for name, typ := range b.target.types {
		if typ != conversationType {
			continue
		}
		if fields[name] != nil {
			return
		}
		wanted = append(wanted, name)
	}
	if len(wanted) > 0 && len(fields) > 0 {
		b.notef("the agent reads its conversation from the field %q, and the thread has only %.200q, which no model is sent; import it for an agent with those fields",
			slices.Min(wanted), strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
}
