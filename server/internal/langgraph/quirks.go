package langgraph

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/registry"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

// This file has all that exists only for a quirk of LangGraph's clients: in what
// they send, in how they show approvals, and in how they subscribe.

// ownSettings returns a configurable without what clients put there for the
// server itself, and without what could pass for a verified user.
func ownSettings(configurable map[string]any) map[string]any {
	own := maps.Clone(configurable)
	maps.DeleteFunc(own, func(key string, _ any) bool {
		return slices.Contains([]string{"thread_id", "run_id", "assistant_id", "graph_id"}, key) ||
			strings.HasPrefix(key, "checkpoint_") || strings.HasPrefix(key, "langgraph_") || strings.HasPrefix(key, "__")
	})
	return own
}

// updateOf returns an object's fields that the state has. Clients send extra
// keys, so those are only an error if there is nothing else.
func (q *request) updateOf(g *registry.Graph, what string, raw json.RawMessage) (json.RawMessage, error) {
	update := map[string]json.RawMessage{}
	var pairs [][2]json.RawMessage
	switch {
	case httpx.Absent(raw):
	case jsonx.First(raw) == '[' && json.Unmarshal(raw, &pairs) == nil: // Python's other spelling
		for _, pair := range pairs {
			var name string
			if json.Unmarshal(pair[0], &name) != nil || pair[1] == nil {
				return nil, refusal.Invalid.Errorf("%s must be an object, with a key for each field", what)
			}
			update[name] = pair[1]
		}
	default:
		if err := httpx.DecodeJSON(what, raw, &update); err != nil {
			return nil, err
		}
	}
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(update)) {
		if g.Shape.Fields[name] == nil {
			unknown = append(unknown, name[:min(len(name), 80)])
			delete(update, name)
		} else if g.IsConversation(name) {
			update[name] = withoutPlaceholders(update[name])
		}
	}
	if len(unknown) > 0 && len(update) == 0 {
		return nil, refusal.Invalid.Errorf("%s has no field of the state: it has %q, and the fields of %s are %q",
			what, unknown[0], g.ID, slices.Sorted(maps.Keys(g.Shape.Fields)))
	}
	if len(unknown) > 0 {
		q.Logger.Warn("keys that the state lacks were ignored", "graph", g.ID, "keys", unknown[:min(len(unknown), 10)])
	}
	return jsonx.Marshal(update)
}

// placeholder starts the id of the results that agent-chat-ui makes up for calls
// that have none. Weft pairs those by itself.
const placeholder = "do-not-render-"

func withoutPlaceholders(messages json.RawMessage) json.RawMessage {
	var items []json.RawMessage
	if !bytes.Contains(messages, []byte(placeholder)) || json.Unmarshal(messages, &items) != nil {
		return messages
	}
	kept, _ := jsonx.Marshal(slices.DeleteFunc(items, func(item json.RawMessage) bool { // It is JSON already.
		var m llm.Message
		return json.Unmarshal(item, &m) == nil && m.Role == llm.RoleTool && strings.HasPrefix(m.ID, placeholder)
	}))
	return kept
}

// namesNewest reports whether a run is to go on from the thread's unfinished step.
// Clients name the newest checkpoint as a matter of course, and mean no fork by
// it, which would pay for the step again.
func (q *request) namesNewest(sub *runs.Submission) bool {
	if sub.From == "" || sub.Input != nil {
		return false
	}
	newest, err := q.Runs.State(q.Ctx, sub.Key, sub.GraphID, "")
	return err == nil && newest.ID == sub.From && len(newest.Tasks) > 0
}

// LangChain's middleware asks about all the calls of a round in one interrupt of
// one task, where Weft has a task and an interrupt for each.

// approvalOf returns the request that an interrupt is, if it asks about one action.
func approvalOf(i weft.OpenInterrupt) (request agent.ApprovalRequest, ok bool) {
	ok = json.Unmarshal(i.Value, &request) == nil && len(request.Actions) == 1
	return request, ok
}

// mergeForUseStream has a request list approvals as one, whatever the server's setting.
// It is for the two things that JavaScript's useStream reads, a run's stream and the
// history: a page built on it, such as agent-chat-ui, never says which it answers.
func (q *request) mergeForUseStream() { q.mergeApprovals = q.mergeApprovals || !q.isPython() }

// merged returns the open interrupts as the API lists them. With MergeApprovals,
// several that are all the owner's to decide are one, under the id of the first.
func (q *request) merged(open []weft.OpenInterrupt) []weft.OpenInterrupt {
	if !q.mergeApprovals || len(open) < 2 {
		return open
	}
	var round agent.ApprovalRequest
	for _, i := range open {
		request, ok := approvalOf(i)
		if !ok || request.Role != "" {
			return open
		}
		round.Stage = cmp.Or(round.Stage, request.Stage)
		round.Actions, round.Configs = append(round.Actions, request.Actions...), append(round.Configs, request.Configs...)
	}
	value, _ := jsonx.Marshal(round) // it came from JSON
	return []weft.OpenInterrupt{{ID: open[0].ID, Value: value}}
}

// arranged returns a state whose tasks end with those that wait for approval, as
// useStream looks only at the last. That one has the interrupt that is merged.
func (q *request) arranged(state *weft.Snapshot[weft.Map]) *weft.Snapshot[weft.Map] {
	var others, asking []weft.Task
	for _, t := range state.Tasks {
		if slices.ContainsFunc(t.Interrupts, func(i weft.OpenInterrupt) bool { _, ok := approvalOf(i); return ok }) {
			asking = append(asking, t)
		} else {
			others = append(others, t)
		}
	}
	out := *state
	out.Interrupts = q.merged(state.Interrupts)
	if len(out.Interrupts) < len(state.Interrupts) {
		for i := range asking {
			asking[i].Interrupts = nil
		}
		asking[len(asking)-1].Interrupts = out.Interrupts
	}
	out.Tasks = slices.Concat(others, asking)
	return &out
}

// stateObject returns a state as the API shows it.
func (q *request) stateObject(place location, state *weft.Snapshot[weft.Map], subgraphs bool) object {
	return place.State(q.arranged(state), subgraphs)
}

// awaitsOutput reports whether the subscription is that of the JS SDK's
// threads.stream(), which only its filter gives away. React's has a depth.
func (b *subscription) awaitsOutput() bool {
	i := slices.Index(b.Channels, "lifecycle")
	return b.Namespaces == nil && b.Depth == nil && len(b.Channels) > 2 && i >= 0 && slices.Index(b.Channels, "input") == i+1
}

// replayFrom returns the position after which a subscription is sent events.
//
// Each SDK has a stream that takes the first end that it sees for that of its own
// run. On a thread with a history, that one must be spared the earlier runs.
func (q streamRoutes) replayFrom(key store.Key, b *subscription, python bool) (int64, error) {
	switch {
	case b.Since != nil:
		return q.Runs.Rewind(q.Ctx, key, *b.Since/stride)
	case python && slices.Equal(b.Channels, []string{"lifecycle", "input"}):
		id, err := q.newestRun(key)
		if err != nil || id == "" {
			return 0, err
		}
		return q.Runs.Before(q.Ctx, key, id)
	case python || !b.awaitsOutput():
		return 0, nil
	}
	// JavaScript subscribes after its run.start, and again when it reconnects.
	unfinished, err := q.Runs.ActiveRuns(q.Ctx, key)
	if err != nil {
		return 0, err
	}
	if len(unfinished) > 0 && unfinished[0].Due <= time.Now().UnixMilli() {
		return q.Runs.Before(q.Ctx, key, unfinished[0].ID)
	}
	last, err := q.Runs.LastSeq(q.Ctx, key)
	if err != nil {
		return 0, err
	}
	return q.Runs.Rewind(q.Ctx, key, last)
}

// startGrace is how long Python's watcher is kept from the end of an earlier run.
const startGrace = 300 * time.Millisecond

// newestRun returns the id of the thread's newest run, or "". Python's watcher is
// opened side by side with run.start, so its run may be yet to come.
func (q streamRoutes) newestRun(key store.Key) (id string, err error) {
	grace, cancel := context.WithTimeout(q.Ctx, startGrace)
	defer cancel()
	err = q.Runs.OnNews(grace, key, nil, func() (bool, error) {
		newest, err := q.Runs.Runs(q.Ctx, key, "", 1, 0)
		if err != nil || len(newest) == 0 {
			return true, err
		}
		id = newest[0].ID
		return !newest[0].Status.Ended(), nil
	})
	if grace.Err() != nil {
		err = q.Ctx.Err()
	}
	return id, err
}

// subscribeTime is how long the JS client gets, on a new stream, before it hears
// that a run is over. It subscribes to more channels after run.start, and ends
// them all, still empty, if the end overtakes them on the first stream.
const subscribeTime = 400 * time.Millisecond

// holdBackEnd sends what is buffered and waits, if a frame would end a run too soon
// after its stream was opened.
func (q streamRoutes) holdBackEnd(out *httpx.Sender, opened int64, e runs.Event, f Frame) {
	if e.Kind != runs.Ended || !f.isRunLifecycle() || q.isPython() {
		return
	}
	wait := min(time.Until(time.UnixMilli(min(opened, e.At)).Add(subscribeTime)), subscribeTime)
	if wait > 0 && out.Flush() == nil {
		select {
		case <-time.After(wait):
		case <-q.Ctx.Done():
		}
	}
}

func (f Frame) isRunLifecycle() bool { return f.Name == "lifecycle" && len(f.Path) == 0 }

// eventID names the run in the id of its start and end, where the React hook looks.
func eventID(e runs.Event, f Frame) string {
	if f.isRunLifecycle() {
		return "synth:" + e.RunID + ":" + strconv.FormatInt(f.ID, 10)
	}
	return strconv.FormatInt(f.ID, 10)
}

// isPython tells the two SDKs apart, which read the thread protocol differently.
func (q *request) isPython() bool { return strings.HasPrefix(q.R.UserAgent(), "langgraph-sdk-py") }

// inside returns the namespace of a message or a tool call of the graph at path.
func (p *Protocol) inside(path []string, name, id string) []string {
	if p.Python {
		return path
	}
	return append(slices.Clip(path), name+":"+id)
}
