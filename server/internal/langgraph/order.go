package langgraph

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/server/internal/conversation"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/registry"
	"github.com/weft/weft/server/internal/runs"
)

// runBody asks for a run.
type runBody struct {
	AssistantID  string                `json:"assistant_id"`
	Input        json.RawMessage       `json:"input,omitempty"`
	Command      *commandInput         `json:"command,omitempty"`
	Config       conversation.Settings `json:"config,omitzero"`
	Context      map[string]any        `json:"context,omitempty"`
	Metadata     map[string]any        `json:"metadata,omitempty"`
	Checkpoint   checkpointRef         `json:"checkpoint,omitzero"`
	CheckpointID string                `json:"checkpoint_id,omitempty"`

	StreamMode      httpx.Names     `json:"stream_mode,omitempty"`
	StreamSubgraphs bool            `json:"stream_subgraphs,omitempty"`
	InterruptBefore httpx.Names     `json:"interrupt_before,omitempty"`
	InterruptAfter  httpx.Names     `json:"interrupt_after,omitempty"`
	Strategy        runs.Strategy   `json:"multitask_strategy,omitempty"`
	Durability      weft.Durability `json:"durability,omitempty"`
	OnDisconnect    string          `json:"on_disconnect,omitempty"`
	OnCompletion    string          `json:"on_completion,omitempty"`
	IfNotExists     string          `json:"if_not_exists,omitempty"`
	AfterSeconds    float64         `json:"after_seconds,omitempty"`
	Webhook         string          `json:"webhook,omitempty"`
}

type commandInput struct {
	Resume json.RawMessage `json:"resume,omitempty"`
	Update json.RawMessage `json:"update,omitempty"`
	Goto   json.RawMessage `json:"goto,omitempty"`
	// Withdraw is Weft's own.
	Withdraw bool `json:"withdraw,omitempty"`
}

// checkpointRef names a checkpoint. Its thread_id is never read: the path's is.
type checkpointRef struct {
	ID        string `json:"checkpoint_id,omitempty"`
	Namespace string `json:"checkpoint_ns,omitempty"`
}

// maxDelay is the longest that a run may be put off.
const maxDelay = 366 * 24 * time.Hour

// submit accepts the run that a body asks for, on the thread that the path names.
func (q *request) submit(b *runBody) (*runs.Run, error) {
	sub, err := q.submission(b, 0)
	if err != nil {
		return nil, err
	}
	run, err := q.Start(q.Ctx, sub)
	if err == nil {
		q.W.Header().Set("Content-Location", pathOf(run))
	}
	return run, err
}

// submission reads a request for a run. If the path names no thread the run gets a
// new one, and place is the run's in its batch.
func (q *request) submission(b *runBody, place int) (sub runs.Submission, err error) {
	thread, once := q.Path("thread_id"), q.R.Header.Get("Idempotency-Key")
	ifMissing, err1 := httpx.OneOf("if_not_exists", b.IfNotExists, "reject", "create")
	onCompletion, err2 := httpx.OneOf("on_completion", b.OnCompletion, "delete", "keep")
	_, err3 := httpx.OneOf("on_disconnect", b.OnDisconnect, "continue", "cancel")
	if err := cmp.Or(err1, err2, err3); err != nil {
		return sub, err
	}
	if b.AfterSeconds < 0 || b.AfterSeconds > maxDelay.Seconds() {
		return sub, refusal.Invalid.Errorf("after_seconds must be from 0 to %.0f", maxDelay.Seconds())
	}
	sub = runs.Submission{
		Key: q.Key(cmp.Or(thread, runs.ThreadID(once, place))), Delay: time.Duration(b.AfterSeconds * float64(time.Second)),
		Create: thread == "" || ifMissing == "create", Hidden: thread == "" && onCompletion == "delete", IdempotencyKey: once,
	}
	sub.Spec, err = q.spec(b)
	if err == nil && q.namesNewest(&sub) {
		sub.From = ""
	}
	sub.Traceparent = q.R.Header.Get("Traceparent")
	return sub, err
}

// spec reads what a run is to do.
func (q *request) spec(b *runBody) (spec runs.Spec, err error) {
	if b.AssistantID == "" {
		return spec, refusal.Invalid.Errorf("assistant_id is missing; name an assistant or a graph")
	}
	_, g, err := q.Agent(q.Ctx, b.AssistantID)
	if err != nil {
		return spec, err
	}
	fork, _ := b.Config.Configurable["checkpoint_id"].(string)
	spec = runs.Spec{
		AssistantID: b.AssistantID, GraphID: g.ID, From: cmp.Or(b.Checkpoint.ID, b.CheckpointID, fork),
		Context: b.Context, Configurable: ownSettings(b.Config.Configurable), Tags: b.Config.Tags, Metadata: b.Metadata,
		RecursionLimit: b.Config.RecursionLimit, BreakBefore: b.InterruptBefore, BreakAfter: b.InterruptAfter,
		Subgraphs: b.StreamSubgraphs, Webhook: b.Webhook,
	}
	var mistakes [4]error
	spec.Strategy, mistakes[0] = httpx.OneOf("multitask_strategy", b.Strategy, runs.Enqueue, runs.Reject, runs.Interrupt, runs.Rollback)
	spec.Durability, mistakes[1] = httpx.OneOf("durability", b.Durability, weft.Sync, weft.Async, weft.Exit)
	spec.Modes, mistakes[2] = streamModes(b.StreamMode)
	if u, err := url.Parse(b.Webhook); b.Webhook != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		mistakes[3] = refusal.Invalid.Errorf("webhook must be an http or https address")
	}
	err = cmp.Or(mistakes[:]...)
	if err == nil && b.Command != nil {
		spec.Command, err = q.commandOf(g, b.Command)
	}
	if err == nil && spec.Command == nil && !httpx.Absent(b.Input) {
		spec.Input, err = q.updateOf(g, "input", b.Input)
	}
	return spec, err
}

func streamModes(asked []string) ([]string, error) {
	for _, mode := range asked {
		if !slices.Contains(allModes, mode) {
			return nil, refusal.Invalid.Errorf("the stream mode %.40q is unknown; use any of %v", mode, allModes)
		}
	}
	if len(asked) == 0 {
		return []string{"values"}, nil
	}
	return asked, nil
}

// modesOf returns what a stream of a run shows by default. A run that another
// adapter started has named nothing.
func modesOf(run *runs.Run) []string {
	if run.Modes == nil {
		return []string{"messages-tuple", "updates"}
	}
	return run.Modes
}

// commandOf returns nil for a command that has nothing in it.
func (q *request) commandOf(g *registry.Graph, in *commandInput) (c *runs.Command, err error) {
	c = &runs.Command{Withdraw: in.Withdraw}
	if !httpx.Absent(in.Resume) {
		c.Answers = conversation.Answers(in.Resume)
	}
	c.Goto, err = targetsOf(in.Goto)
	if err != nil {
		return nil, err
	}
	update, err := q.updateOf(g, "command.update", in.Update)
	if string(update) != "{}" {
		c.Update = update
	}
	if err != nil || c.Answers == nil && c.Update == nil && c.Goto == nil && !c.Withdraw {
		return nil, err
	}
	return c, nil
}

func targetsOf(raw json.RawMessage) (targets []runs.Target, err error) {
	items := []json.RawMessage{raw}
	if httpx.Absent(raw) || jsonx.First(raw) == '[' && json.Unmarshal(raw, &items) == nil && len(items) == 0 {
		return nil, nil
	}
	for _, item := range items {
		var send struct {
			runs.Target
			Args json.RawMessage `json:"args"`
		}
		if json.Unmarshal(item, &send.Node) != nil {
			if json.Unmarshal(item, &send) != nil {
				return nil, refusal.Invalid.Errorf(`goto is a node's name, a Send such as {"node": "a", "input": {}}, or a list of them`)
			}
			send.Input = json.RawMessage(cmp.Or(string(send.Input), string(send.Args), "{}"))
		}
		targets = append(targets, send.Target)
	}
	return targets, nil
}
