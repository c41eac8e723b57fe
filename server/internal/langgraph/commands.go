package langgraph

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/server/internal/conversation"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/refusal"
)

// commandBody is a command of the thread protocol.
type commandBody struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`
}

// command answers 200 whatever the command's outcome, except where a client
// must back off or a retry may help.
func (q commandRoutes) command() (any, error) {
	var b commandBody
	if err := q.Decode(&b); err != nil {
		return nil, err
	}
	key := q.Key(q.Path("thread_id"))
	if httpx.Absent(b.Params) {
		b.Params = json.RawMessage("{}")
	}
	seq, err := q.Runs.LastSeq(q.Ctx, key)
	if err != nil {
		return nil, err
	}
	var applied int64
	if seq > 0 {
		applied = lastID(seq)
	}
	reply := object{"type": "error", "id": b.ID, "meta": object{"thread_id": key.ID, "applied_through_seq": applied}}
	handle := map[string]func(json.RawMessage) (object, error){
		"run.start": q.startCommand, "input.respond": q.respondCommand, "state.get": q.stateCommand,
		"state.listCheckpoints": q.checkpointsCommand, "state.fork": q.forkCommand,
	}[b.Method]
	if handle == nil {
		reply["error"], reply["message"] = "unknown_command", "the commands are run.start, input.respond, state.get, state.listCheckpoints and state.fork"
		return reply, nil
	}
	if strings.HasPrefix(b.Method, "state.") {
		if err := q.TakeSlot(); err != nil {
			return nil, err
		}
	}
	result, err := handle(b.Params)
	if err == nil {
		reply["type"], reply["result"] = "success", result
		return reply, nil
	}
	refused, code := refusal.Of(err), "invalid_argument"
	switch {
	case httpx.StatusOf(refused.Kind) >= http.StatusTooManyRequests:
		return nil, err
	case refused.Kind == refusal.Forbidden:
		code = "permission_denied"
	case refused.Kind == refusal.NotFound && b.Method != "run.start":
		code = "no_such_run"
	}
	reply["error"], reply["message"] = code, refused.Text
	return reply, nil
}

func (q commandRoutes) startCommand(params json.RawMessage) (object, error) {
	var b runBody
	if err := httpx.DecodeJSON("params", params, &b); err != nil {
		return nil, err
	}
	b.IfNotExists = "create"
	// On a thread that waits, the input is the answer, unless it is plainly a new
	// message or is meant for an earlier checkpoint.
	var input map[string]json.RawMessage
	isMessage := json.Unmarshal(b.Input, &input) == nil && input[agent.Messages.Name()] != nil
	if t, err := q.thread(); err == nil && !httpx.Absent(b.Input) && !isMessage && b.Config.Configurable["checkpoint_id"] == nil {
		if err := q.TakeSlot(); err != nil {
			return nil, err
		}
		state, err := q.State(q.Ctx, t, "")
		if err != nil {
			return nil, err
		}
		if len(state.Interrupts) > 0 {
			b.Command = &commandInput{Resume: b.Input}
		}
	}
	return q.startProtocolRun(&b)
}

func (q commandRoutes) startProtocolRun(b *runBody) (object, error) {
	b.StreamSubgraphs = true
	run, err := q.submit(b)
	if err != nil {
		return nil, err
	}
	return object{"run_id": run.ID}, nil
}

type response struct {
	InterruptID string          `json:"interrupt_id"`
	Response    json.RawMessage `json:"response"`
}

func (q commandRoutes) respondCommand(params json.RawMessage) (object, error) {
	var p struct {
		runBody
		response
		commandInput
		Responses []response `json:"responses"`
	}
	if err := httpx.DecodeJSON("params", params, &p); err != nil {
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
		if err := conversation.CheckInterruptID(r.InterruptID); err != nil {
			return nil, err
		}
		answers[r.InterruptID] = r.Response
	}
	if len(answers) == 0 {
		return nil, refusal.Invalid.Errorf("input.respond needs an interrupt_id and a response, or responses")
	}
	p.Resume, _ = jsonx.Marshal(answers) // it is JSON already
	p.Command, p.AssistantID = &p.commandInput, t.Assistant()
	return q.startProtocolRun(&p.runBody)
}

func (q commandRoutes) stateCommand(params json.RawMessage) (object, error) {
	var p struct {
		Namespace []string `json:"namespace"`
		Keys      []string `json:"keys"`
	}
	t, err := q.thread()
	err = cmp.Or(httpx.DecodeJSON("params", params, &p), err)
	if err != nil {
		return nil, err
	}
	place, state, err := q.stateAt(t, checkpointRef{Namespace: strings.Join(p.Namespace, "|")})
	if err != nil {
		return nil, err
	}
	values := langchain.Values(state.Values)
	maps.DeleteFunc(values, func(name string, _ any) bool { return p.Keys != nil && !slices.Contains(p.Keys, name) })
	return object{"values": values, "checkpoint": object{"id": state.ID, "ns": place.Namespace()}}, nil
}

func (q commandRoutes) checkpointsCommand(params json.RawMessage) (object, error) {
	var p struct {
		Namespace []string `json:"namespace"`
		Limit     int      `json:"limit"`
		Before    string   `json:"before"`
	}
	if err := httpx.DecodeJSON("params", params, &p); err != nil {
		return nil, err
	}
	states, err := q.history(&historyQuery{Limit: p.Limit, Checkpoint: checkpointRef{Namespace: strings.Join(p.Namespace, "|")}}, p.Before)
	if err != nil {
		return nil, err
	}
	list := []object{}
	for state, err := range states {
		if err != nil {
			return nil, err
		}
		checkpoint, _ := state["checkpoint"].(object)
		about, _ := state["metadata"].(object)
		list = append(list, object{"id": checkpoint["checkpoint_id"], "timestamp": state["created_at"], "step": about["step"], "metadata": about})
	}
	return object{"checkpoints": list}, nil
}

// forkCommand runs the thread from one of its checkpoints, making a branch.
func (q commandRoutes) forkCommand(params json.RawMessage) (object, error) {
	var b runBody
	t, err := q.thread()
	err = cmp.Or(httpx.DecodeJSON("params", params, &b), err)
	if err != nil {
		return nil, err
	}
	if b.CheckpointID == "" {
		return nil, refusal.Invalid.Errorf("state.fork needs a checkpoint_id; state.listCheckpoints gives them")
	}
	b.AssistantID = t.Assistant()
	result, err := q.startProtocolRun(&b)
	if err == nil {
		result["thread_id"] = t.Key.ID
	}
	return result, err
}
