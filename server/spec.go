package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/frames"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/auth"
)

// runBody asks for a run.
type runBody struct {
	AssistantID  string          `json:"assistant_id"`
	Input        json.RawMessage `json:"input,omitempty"`
	Command      *commandInput   `json:"command,omitempty"`
	Config       runConfig       `json:"config,omitzero"`
	Context      map[string]any  `json:"context,omitempty"`
	Metadata     map[string]any  `json:"metadata,omitempty"`
	Checkpoint   checkpointRef   `json:"checkpoint,omitzero"`
	CheckpointID string          `json:"checkpoint_id,omitempty"`

	StreamMode      names           `json:"stream_mode,omitempty"`
	StreamSubgraphs bool            `json:"stream_subgraphs,omitempty"`
	InterruptBefore names           `json:"interrupt_before,omitempty"`
	InterruptAfter  names           `json:"interrupt_after,omitempty"`
	Strategy        runs.Strategy   `json:"multitask_strategy,omitempty"`
	Durability      weft.Durability `json:"durability,omitempty"`
	OnDisconnect    string          `json:"on_disconnect,omitempty"`
	OnCompletion    string          `json:"on_completion,omitempty"`
	IfNotExists     string          `json:"if_not_exists,omitempty"`
	AfterSeconds    float64         `json:"after_seconds,omitempty"`
	Webhook         string          `json:"webhook,omitempty"`

	// place is the run's in its batch.
	place int
}

type commandInput struct {
	Resume json.RawMessage `json:"resume,omitempty"`
	Update json.RawMessage `json:"update,omitempty"`
	Goto   json.RawMessage `json:"goto,omitempty"`
}

type runConfig struct {
	Configurable   map[string]any `json:"configurable,omitempty"`
	RecursionLimit int            `json:"recursion_limit,omitempty"`
	Tags           []string       `json:"tags,omitempty"`
}

// checkpointRef names a checkpoint. Its thread_id is never read: the path's is.
type checkpointRef struct {
	ID        string `json:"checkpoint_id,omitempty"`
	Namespace string `json:"checkpoint_ns,omitempty"`
}

// maxDelay is the longest that a run may be put off.
const maxDelay = 366 * 24 * time.Hour

// submission checks a request for a run on a thread, or on a new one if the id is empty.
func (q *request) submission(threadID string, b *runBody) (sub runs.Submission, err error) {
	once := q.r.Header.Get("Idempotency-Key")
	ifMissing, err1 := oneOf("if_not_exists", b.IfNotExists, "reject", "create")
	onCompletion, err2 := oneOf("on_completion", b.OnCompletion, "delete", "keep")
	_, err3 := oneOf("on_disconnect", b.OnDisconnect, "continue", "cancel")
	if err := cmp.Or(err1, err2, err3); err != nil {
		return sub, err
	}
	if b.AfterSeconds < 0 || b.AfterSeconds > maxDelay.Seconds() {
		return sub, invalid("after_seconds must be from 0 to %.0f", maxDelay.Seconds())
	}
	sub = runs.Submission{
		Key: q.key(cmp.Or(threadID, runs.ThreadID(once, b.place))), Delay: time.Duration(b.AfterSeconds * float64(time.Second)),
		Create: threadID == "" || ifMissing == "create", Hidden: threadID == "" && onCompletion == "delete",
		IdempotencyKey: once,
	}
	if !sub.Create && (b.Command != nil || b.Checkpoint.ID != "" || b.CheckpointID != "") {
		if _, err := q.runs.Thread(q.ctx, sub.Key); err != nil { // before anything is said about its state
			return sub, err
		}
	}
	if sub.Spec, err = q.spec(b); err != nil {
		return sub, err
	}
	return sub, q.vet(&sub)
}

// vet refuses at once what the run would refuse when it starts. Behind other runs
// the thread may yet change, so then only a matter of roles counts.
func (q *request) vet(sub *runs.Submission) error {
	if sub.Command == nil && sub.From == "" && q.user.Has(auth.Developer) {
		return nil
	}
	if err := sub.Key.Validate(); err != nil {
		return err
	}
	if sub.From != "" {
		at, err := q.runs.Snapshot(q.ctx, &runs.Thread{Key: sub.Key, Metadata: map[string]any{runs.KeyGraph: sub.GraphID}}, sub.From)
		if err != nil {
			return err
		}
		// Clients name the newest checkpoint as a matter of course. To go on from
		// an unfinished step is not to fork, which would pay for it again.
		if len(at.Tasks) > 0 && sub.Input == nil {
			if newest, err := q.runs.Graphs[sub.GraphID].App.Thread(q.cfg.Store, sub.Key).State(q.ctx); err != nil {
				return err
			} else if newest.ID == at.ID {
				sub.From = ""
			}
		}
	}
	_, err := q.runs.Vet(q.ctx, sub.Key, sub.RunID(), &sub.Spec)
	if refusal, ok := errors.AsType[*runs.Refusal](err); ok && refusal.Status != 403 {
		if ahead, _ := q.runs.ActiveRuns(q.ctx, sub.Key); len(ahead) > 0 {
			return nil
		}
	}
	return err
}

// spec checks what a run is to do against its graph and the user's role.
func (q *request) spec(b *runBody) (spec runs.Spec, err error) {
	if b.AssistantID == "" {
		return spec, invalid("assistant_id is missing; name an assistant or a graph")
	}
	assistant, g, err := q.assistantGraph(b.AssistantID)
	if err != nil {
		return spec, err
	}
	var saved runConfig
	if len(assistant.Config) > 0 {
		if err := jsonx.Convert(assistant.Config, &saved); err != nil {
			return spec, err
		}
	}
	fork, _ := b.Config.Configurable["checkpoint_id"].(string)
	spec = runs.Spec{
		AssistantID: assistant.ID, GraphID: g.ID, By: q.user, From: cmp.Or(b.Checkpoint.ID, b.CheckpointID, fork),
		Context: overlay(assistant.Context, b.Context), Configurable: overlay(saved.Configurable, ownSettings(b.Config.Configurable)),
		Tags: slices.Concat(saved.Tags, b.Config.Tags), Metadata: b.Metadata, RecursionLimit: cmp.Or(b.Config.RecursionLimit, saved.RecursionLimit),
		BreakBefore: b.InterruptBefore, BreakAfter: b.InterruptAfter, Subgraphs: b.StreamSubgraphs, Webhook: b.Webhook,
		Traceparent: q.r.Header.Get("Traceparent"),
	}
	var mistakes [5]error
	spec.Strategy, mistakes[0] = oneOf("multitask_strategy", b.Strategy, runs.Enqueue, runs.Reject, runs.Interrupt, runs.Rollback)
	spec.Durability, mistakes[1] = oneOf("durability", b.Durability, weft.Sync, weft.Async, weft.Exit)
	spec.Modes, mistakes[2] = streamModes(b.StreamMode)
	mistakes[3], mistakes[4] = checkOptions(g, &spec), q.maySet(b.Context, b.Config.Configurable)
	if err := cmp.Or(mistakes[:]...); err != nil {
		return spec, err
	}
	if !q.user.Has(auth.Developer) {
		// What a crash loses would be paid for again, and missing from the ledger.
		spec.Durability = weft.Sync
	}
	if b.Command != nil {
		if spec.Command, err = q.commandOf(g, b.Command); err != nil {
			return spec, err
		}
	}
	if spec.Command == nil && !absent(b.Input) {
		if spec.Input, err = q.inputOf(g, b.Input); err != nil {
			return spec, err
		}
	}
	cmd, err := spec.Build()
	if err != nil {
		return spec, err
	}
	return spec, g.App.Validate(cmd)
}

func checkOptions(g *runs.Graph, spec *runs.Spec) error {
	for _, name := range slices.Concat(spec.BreakBefore, spec.BreakAfter) {
		if name != "*" && !slices.ContainsFunc(g.Shape.Nodes, func(n weft.ShapeNode) bool { return n.Name == name }) {
			return invalid("a breakpoint names %.80q, which is not a node of %s", name, g.ID)
		}
	}
	if spec.RecursionLimit < 0 {
		return invalid("recursion_limit cannot be negative")
	}
	if u, err := url.Parse(spec.Webhook); spec.Webhook != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return invalid("webhook must be an http or https address")
	}
	return nil
}

func streamModes(modes []string) ([]string, error) {
	for _, mode := range modes {
		if !slices.Contains(frames.Modes, mode) {
			return nil, invalid("the stream mode %.40q is unknown; use any of %v", mode, frames.Modes)
		}
	}
	if len(modes) == 0 {
		return []string{"values"}, nil
	}
	return modes, nil
}

func overlay(base, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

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

// maySet refuses an ordinary user's settings, which a graph may make prompts of.
func (q *request) maySet(context, configurable map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(overlay(context, ownSettings(configurable)))) {
		if !slices.Contains(q.cfg.UserSettings, key) {
			return q.need("setting " + key[:min(len(key), 80)] + " in context or config.configurable")
		}
	}
	return nil
}

var interruptID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// commandOf returns nil for a command that has nothing in it.
func (q *request) commandOf(g *runs.Graph, in *commandInput) (c *runs.Command, err error) {
	c = new(runs.Command)
	if !absent(in.Resume) {
		if json.Unmarshal(in.Resume, &c.Answers) != nil || len(c.Answers) == 0 ||
			slices.ContainsFunc(slices.Collect(maps.Keys(c.Answers)), func(id string) bool { return !interruptID.MatchString(id) }) {
			c.Answers = map[string]json.RawMessage{"": in.Resume}
		}
	}
	if c.Goto, err = targetsOf(in.Goto); err != nil {
		return nil, err
	}
	if update, err := q.updateOf(g, "command.update", in.Update); err != nil {
		return nil, err
	} else if len(update) > 0 {
		c.Update, _ = jsonx.Marshal(update) // it is JSON already
	}
	if c.Update != nil || c.Goto != nil {
		return c, q.need("a command's update or goto")
	}
	if c.Answers == nil {
		return nil, nil
	}
	return c, nil
}

func targetsOf(raw json.RawMessage) (targets []runs.Target, err error) {
	items := []json.RawMessage{raw}
	if absent(raw) || jsonx.First(raw) == '[' && json.Unmarshal(raw, &items) == nil && len(items) == 0 {
		return nil, nil
	}
	for _, item := range items {
		var send struct {
			runs.Target
			Args json.RawMessage `json:"args"`
		}
		if json.Unmarshal(item, &send.Node) != nil {
			if json.Unmarshal(item, &send) != nil {
				return nil, invalid(`goto is a node's name, a Send such as {"node": "a", "input": {}}, or a list of them`)
			}
			send.Input = json.RawMessage(cmp.Or(string(send.Input), string(send.Args), "{}"))
		}
		targets = append(targets, send.Target)
	}
	return targets, nil
}

// updateOf returns an object's fields that the state has. Clients send extra
// keys, so those are only an error if there is nothing else.
func (q *request) updateOf(g *runs.Graph, what string, raw json.RawMessage) (journal.Values, error) {
	update := journal.Values{}
	if absent(raw) {
		return update, nil
	}
	var pairs [][2]json.RawMessage
	if jsonx.First(raw) == '[' && json.Unmarshal(raw, &pairs) == nil { // Python's other spelling
		for _, pair := range pairs {
			var name string
			if json.Unmarshal(pair[0], &name) != nil || pair[1] == nil {
				return nil, invalid("%s must be an object, with a key for each field", what)
			}
			update[name] = pair[1]
		}
	} else if err := decodeJSON(what, raw, &update); err != nil {
		return nil, err
	}
	var unknown []string
	for name := range update {
		if g.Shape.Fields[name] == nil {
			unknown = append(unknown, name[:min(len(name), 80)])
			delete(update, name)
		}
	}
	if slices.Sort(unknown); len(unknown) > 0 && len(update) == 0 {
		return nil, invalid("%s has no field of the state: it has %q, and the fields of %s are %q", what, unknown[0], g.ID, slices.Sorted(maps.Keys(g.Shape.Fields)))
	} else if len(unknown) > 0 {
		q.cfg.Logger.Warn("keys that the state lacks were ignored", "graph", g.ID, "keys", unknown[:min(len(unknown), 10)])
	}
	return update, nil
}

// inputOf returns the input of a new turn. An ordinary user may add messages of
// their own. Beside those they may only write what the graph declares as Input,
// or any field if it is no chat, and never past a reducer.
func (q *request) inputOf(g *runs.Graph, raw json.RawMessage) (json.RawMessage, error) {
	input, err := q.updateOf(g, "input", raw)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(input)) {
		var object journal.Values
		switch {
		case q.user.Has(auth.Developer):
		case json.Unmarshal(input[name], &object) == nil && object[journal.OverwriteKey] != nil:
			err = q.need("overwriting " + name)
		case g.IsChat(name):
			input[name], err = q.ownMessages(input[name])
		case g.IsChat(runs.ChatField) && !g.Takes(name):
			err = q.need("writing " + name)
		}
		if err != nil {
			return nil, err
		}
	}
	return jsonx.Marshal(input)
}

// placeholder starts the id of the results that agent-chat-ui makes up for calls
// that have none. Weft pairs those by itself.
const placeholder = "do-not-render-"

// ownMessages returns an ordinary user's messages, with only what is theirs to say.
func (q *request) ownMessages(raw json.RawMessage) (json.RawMessage, error) {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		items = []json.RawMessage{raw}
	}
	own := []llm.Message{}
	for _, item := range items {
		var m llm.Message
		var removal journal.Removal
		if json.Unmarshal(item, &removal) == nil && removal.Type == journal.RemoveType {
			return nil, q.need("removing a message")
		}
		if err := decodeJSON("a message", item, &m); err != nil {
			return nil, err
		}
		switch {
		case m.Role == llm.RoleUser:
			own = append(own, llm.Message{ID: m.ID, Role: m.Role, Content: m.Content, Images: m.Images})
		case m.Role != llm.RoleTool || !strings.HasPrefix(m.ID, placeholder):
			return nil, q.need("sending a message of the role " + string(m.Role))
		}
	}
	return jsonx.Marshal(own)
}
