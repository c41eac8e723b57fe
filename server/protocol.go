package server

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/weft/weft/internal/frames"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
)

// commandBody is a command of the thread protocol.
type commandBody struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`
}

// command answers 200 whatever the command's outcome, except where a client
// must back off or a retry may help.
func (q *request) command() (any, error) {
	var b commandBody
	if err := q.decode(&b); err != nil {
		return nil, err
	}
	key := q.key(q.r.PathValue("thread_id"))
	if absent(b.Params) {
		b.Params = json.RawMessage("{}")
	}
	seq, err := q.runs.LastSeq(q.ctx, key)
	if err != nil {
		return nil, err
	}
	var applied int64
	if seq > 0 {
		applied = frames.LastID(seq)
	}
	reply := wire.Object{"type": "error", "id": b.ID, "meta": wire.Object{"thread_id": key.ID, "applied_through_seq": applied}}
	handle := map[string]func(json.RawMessage) (wire.Object, error){
		"run.start": q.startCommand, "input.respond": q.respondCommand, "state.get": q.stateCommand,
		"state.listCheckpoints": q.checkpointsCommand, "state.fork": q.forkCommand,
	}[b.Method]
	if handle == nil {
		reply["error"], reply["message"] = "unknown_command", "the commands are run.start, input.respond, state.get, state.listCheckpoints and state.fork"
		return reply, nil
	}
	result, err := handle(b.Params)
	if err == nil {
		reply["type"], reply["result"] = "success", result
		return reply, nil
	}
	refusal := refusalOf(err)
	if refusal.Status >= http.StatusTooManyRequests {
		return nil, err
	}
	code := map[int]string{http.StatusForbidden: "permission_denied"}[refusal.Status]
	if refusal.Status == http.StatusNotFound && b.Method != "run.start" {
		code = "no_such_run"
	}
	reply["error"], reply["message"] = cmp.Or(code, "invalid_argument"), refusal.Text
	return reply, nil
}

func (q *request) startCommand(params json.RawMessage) (wire.Object, error) {
	var b runBody
	if err := decodeJSON("params", params, &b); err != nil {
		return nil, err
	}
	b.IfNotExists = "create"
	// On a thread that waits, the input is the answer, unless it is plainly a new
	// message or is meant for an earlier checkpoint.
	var input map[string]json.RawMessage
	isMessage := json.Unmarshal(b.Input, &input) == nil && input[runs.ChatField] != nil
	if t, err := q.thread(); err == nil && !absent(b.Input) && !isMessage && b.Config.Configurable["checkpoint_id"] == nil {
		state, err := q.runs.Snapshot(q.ctx, t, "")
		if err != nil {
			return nil, err
		}
		if len(state.Interrupts) > 0 {
			b.Command = &commandInput{Resume: b.Input}
		}
	}
	return q.startProtocolRun(&b)
}

func (q *request) startProtocolRun(b *runBody) (wire.Object, error) {
	b.StreamSubgraphs = true
	sub, err := q.submission(q.r.PathValue("thread_id"), b)
	if err != nil {
		return nil, err
	}
	run, err := q.submit(sub)
	if err != nil {
		return nil, err
	}
	return wire.Object{"run_id": run.ID}, nil
}

type response struct {
	InterruptID string          `json:"interrupt_id"`
	Response    json.RawMessage `json:"response"`
}

func (q *request) respondCommand(params json.RawMessage) (wire.Object, error) {
	var p struct {
		runBody
		response
		commandInput
		Responses []response `json:"responses"`
	}
	if err := decodeJSON("params", params, &p); err != nil {
		return nil, err
	}
	t, err := q.thread()
	if err != nil {
		return nil, err
	}
	if p.InterruptID != "" {
		p.Responses = append(p.Responses, p.response)
	}
	answers := map[string]json.RawMessage{}
	for _, r := range p.Responses {
		if !interruptID.MatchString(r.InterruptID) {
			return nil, invalid("an interrupt_id has 32 hex digits")
		}
		answers[r.InterruptID] = r.Response
	}
	if len(answers) == 0 {
		return nil, invalid("input.respond needs an interrupt_id and a response, or responses")
	}
	p.Resume, _ = jsonx.Marshal(answers) // it is JSON already
	p.Command, p.AssistantID = &p.commandInput, assistantOf(t)
	return q.startProtocolRun(&p.runBody)
}

// assistantOf returns the assistant that last ran on a thread, or "".
func assistantOf(t *runs.Thread) string {
	assistant, _ := t.Metadata[runs.KeyAssistant].(string)
	graph, _ := t.Metadata[runs.KeyGraph].(string)
	return cmp.Or(assistant, graph)
}

func (q *request) stateCommand(params json.RawMessage) (wire.Object, error) {
	var p struct {
		Namespace []string `json:"namespace"`
		Keys      []string `json:"keys"`
	}
	t, err := q.thread()
	if err = cmp.Or(decodeJSON("params", params, &p), err); err != nil {
		return nil, err
	}
	place, state, err := q.stateAt(t, checkpointRef{Namespace: strings.Join(p.Namespace, "|")})
	if err != nil {
		return nil, err
	}
	values := wire.Values(state.Values)
	maps.DeleteFunc(values, func(name string, _ any) bool { return p.Keys != nil && !slices.Contains(p.Keys, name) })
	return wire.Object{"values": values, "checkpoint": wire.Object{"id": state.ID, "ns": place.Namespace()}}, nil
}

func (q *request) checkpointsCommand(params json.RawMessage) (wire.Object, error) {
	var p struct {
		Namespace []string `json:"namespace"`
		Limit     int      `json:"limit"`
		Before    string   `json:"before"`
	}
	if err := decodeJSON("params", params, &p); err != nil {
		return nil, err
	}
	history, err := q.history(&historyQuery{Limit: p.Limit, Checkpoint: checkpointRef{Namespace: strings.Join(p.Namespace, "|")}}, p.Before)
	if err != nil {
		return nil, err
	}
	states, _ := history.([]wire.Object)
	list := []wire.Object{}
	for _, state := range states {
		checkpoint, _ := state["checkpoint"].(wire.Object)
		about, _ := state["metadata"].(wire.Object)
		list = append(list, wire.Object{"id": checkpoint["checkpoint_id"], "timestamp": state["created_at"], "step": about["step"], "metadata": about})
	}
	return wire.Object{"checkpoints": list}, nil
}

// forkCommand runs the thread from one of its checkpoints, making a branch.
func (q *request) forkCommand(params json.RawMessage) (wire.Object, error) {
	var b runBody
	t, err := q.thread()
	if err = cmp.Or(decodeJSON("params", params, &b), err); err != nil {
		return nil, err
	}
	if b.CheckpointID == "" {
		return nil, invalid("state.fork needs a checkpoint_id; state.listCheckpoints gives them")
	}
	b.AssistantID = assistantOf(t)
	result, err := q.startProtocolRun(&b)
	if err == nil {
		result["thread_id"] = t.Key.ID
	}
	return result, err
}
