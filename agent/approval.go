package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/schema"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

// Rule says when a person is asked about a tool.
type Rule struct {
	// Tool is the tool's name.
	Tool string
	// Confirm asks before the tool runs. The person approves, edits the
	// arguments, or rejects with a reason.
	Confirm bool
	// Review asks before the model sees the result. The person approves, edits
	// it, or withholds it.
	Review bool
	// When, if set, picks the calls to ask about, by their arguments.
	When func(ctx context.Context, args json.RawMessage) (bool, error)
	// Expires, if set, is how long a request stays open. After that it counts
	// as rejected, and the thread is due to go on.
	Expires time.Duration
	// Role, if set, is the role that may decide. The server then takes no
	// answer from the thread's owner, only from another user who has the role.
	Role string
}

// Approval returns middleware that asks a person about tool calls, with one
// interrupt for each call. Its value is an [ApprovalRequest], and its answer a
// [Decisions].
//
// Each role that a rule names is asked, and a person's edit is held against all
// the rules again.
//
// An approval is good for one execution. A fork, or an edit of the state that
// changes the call, asks again, and a confirmed call that was cut off by a crash
// is reported to the model as of unknown outcome rather than repeated.
//
// Where a rule with a role applies, one without is not asked. An edit that names
// another tool, or does not fit the schema, is refused, and the thread keeps
// waiting. An edited or withheld result loses its artifact and its writes. In
// [Config.Middleware], a rule for a tool that the agent lacks is an error.
func Approval(rules ...Rule) Middleware {
	rules = slices.Clone(rules)
	m := Middleware{Name: "approval", Model: showEdits, rules: rules}
	m.Tool = func(ctx context.Context, call *ToolRequest, next ToolHandler) (tool.Result, error) {
		// Nobody is asked about a call that cannot run. Nor is it passed on, as
		// other middleware might mend it.
		switch {
		case !slices.ContainsFunc(rules, func(r Rule) bool { return r.Tool == call.Name }):
			return next(ctx, call)
		case call.Tool == nil:
			return tool.Failed(fmt.Errorf("there is no tool %q", call.Name)), nil
		}
		call.Arguments = schema.MendArguments(call.Tool.Schema, call.Arguments)
		if call.Tool.ValidateArguments(call.Arguments) != nil {
			return call.Tool.Call(ctx, call.Arguments)
		}
		// Middleware that makes the call again must ask again.
		defer func(before approvals) { call.approvals = before }(call.approvals)
		call.rules = slices.Concat(call.rules, rules)
		notice, rejected, err := confirm(ctx, call)
		if rejected {
			call.Metadata[keyRejected] = "true"
		}
		if err != nil || rejected {
			return tool.Result{Content: notice, IsError: true}, err
		}
		reviews, err := call.unasked(ctx, StageReview, call.reviewedBy)
		if err != nil {
			return tool.Result{}, err
		}
		for _, r := range reviews {
			call.reviewedBy = append(slices.Clip(call.reviewedBy), r.Role)
			if r.Role != "" {
				engine.Withhold(ctx)
			}
		}
		result, err := next(ctx, call)
		for i := 0; i < len(reviews) && err == nil; i++ {
			result, err = reviewResult(ctx, call, result, reviews[i])
		}
		if !result.EndTurn {
			result.Content = notice + result.Content
		}
		return result, err
	}
	return m
}

// approvals is what the Approvals that a call has passed through know of it.
type approvals struct {
	// rules are theirs. An edit further in must satisfy them too.
	rules []Rule
	// confirmedBy and reviewedBy hold the roles that are asked about the call, so
	// that rules in several places do not ask the same people twice.
	confirmedBy, reviewedBy []string
}

// unasked returns the rules that apply to the call as it now is, one for each
// role that is not among those asked. A rule without a role gives way to any
// other.
func (call *ToolRequest) unasked(ctx context.Context, stage Stage, asked []string) (due []Rule, err error) {
	for _, r := range call.rules {
		applies := r.Tool == call.Name && (stage == StageConfirm && r.Confirm || stage == StageReview && r.Review) &&
			!slices.Contains(asked, r.Role) && !slices.ContainsFunc(due, func(d Rule) bool { return d.Role == r.Role })
		if applies && r.When != nil {
			applies, err = r.When(ctx, argumentsOf(call))
			if err != nil {
				return nil, fmt.Errorf("agent: deciding whether %s needs approval: %w", call.Name, err)
			}
		}
		if applies {
			due = append(due, r)
		}
	}
	if len(asked)+len(due) > 1 {
		due = slices.DeleteFunc(due, func(r Rule) bool { return r.Role == "" })
	}
	return due, nil
}

// standingRequests returns an Approval for each request that has been made about
// this call. They matter if its rule has been removed or has changed its mind:
// nothing else would read the decision, and a rejected call would run.
func standingRequests(ctx context.Context, call llm.ToolCall) (standing []Middleware) {
	for _, i := range engine.Asked(ctx) {
		var req ApprovalRequest
		if json.Unmarshal(i.Value, &req) != nil || req.ToolCallID != call.ID || len(req.Actions) != 1 || req.Actions[0].Name != call.Name {
			continue
		}
		rule := Rule{Tool: call.Name, Confirm: req.Stage == StageConfirm, Review: req.Stage == StageReview, Role: req.Role}
		if !req.ExpiresAt.IsZero() {
			rule.Expires = time.Nanosecond // any will do, as the deadline is recorded
		}
		standing = append(standing, Approval(rule))
	}
	return standing
}

func argumentsOf(call *ToolRequest) json.RawMessage {
	if blank(call.Arguments) {
		return json.RawMessage("{}")
	}
	return json.RawMessage(call.Arguments)
}

// confirm asks until all whom the rules name have let the call run with the
// arguments that it has in the end. The notice is for the model.
func confirm(ctx context.Context, call *ToolRequest) (notice string, rejected bool, err error) {
	for {
		due, err := call.unasked(ctx, StageConfirm, call.confirmedBy)
		if err != nil || len(due) == 0 {
			return notice, false, err
		}
		action := Action{Name: call.Name, Args: argumentsOf(call), Description: "The agent wants to run " + call.Name + "."}
		d, err := decide(ctx, newRequest(StageConfirm, action, call.ID), due[0], func(args json.RawMessage) error {
			return call.Tool.ValidateArguments(string(args))
		})
		call.noteDecider(d)
		switch {
		case err != nil:
			return "", false, err
		case d.Type == expired:
			return "The request to approve this call expired, so it did not run.", true, nil
		case d.Type == DecisionReject:
			return "A person rejected this call, so it did not run. Do not try it again unless they ask." + d.reason(), true, nil
		case d.Type == DecisionEdit:
			call.Arguments, call.confirmedBy = string(d.EditedAction.Args), nil
			call.Metadata[llm.KeyEditedArguments] = call.Arguments
			notice = "[A person changed this call's arguments to " + call.Arguments + ". That is what they want; do not redo the original.]\n"
		}
		call.confirmedBy = append(slices.Clip(call.confirmedBy), due[0].Role)
		once := *call.Tool
		once.AtMostOnce, call.Tool = true, &once
	}
}

// noteDecider adds who made a decision to those that the call's result names.
func (call *ToolRequest) noteDecider(d Decision) {
	if names := call.Metadata[llm.KeyDecidedBy]; d.By != "" && !slices.Contains(strings.Split(names, ", "), d.By) {
		call.Metadata[llm.KeyDecidedBy] = strings.TrimPrefix(names+", "+d.By, ", ")
	}
}

// reviewed is the Args of a request to review a result, and of an edit to it.
type reviewed struct {
	Result *string `json:"result"`
}

// reviewResult asks whether the model may see a result. What the person does
// not pass as it is leaves no artifact, no file and no write behind.
func reviewResult(ctx context.Context, call *ToolRequest, result tool.Result, rule Rule) (tool.Result, error) {
	args, err := jsonx.Marshal(reviewed{&result.Content})
	if err != nil {
		return tool.Result{}, err
	}
	read := func(args json.RawMessage) (string, error) {
		var edit reviewed
		if jsonx.UnmarshalStrict(args, &edit) != nil || edit.Result == nil {
			return "", errors.New(`an edited result is {"result": "the text"}`)
		}
		return *edit.Result, nil
	}
	action := Action{Name: call.Name, Args: args, Description: "The result of " + call.Name + " " + call.Arguments + ", before the model sees it."}
	d, err := decide(ctx, newRequest(StageReview, action, call.ID), rule, func(args json.RawMessage) error {
		_, err := read(args)
		return err
	})
	if err == nil && d.Type != DecisionApprove {
		engine.UndoFiles(ctx)
	}
	call.noteDecider(d)
	switch {
	case err != nil:
		return tool.Result{}, err
	case d.Type == expired:
		return tool.Result{Content: "The tool ran, but the request to review its result expired, so it is withheld.", IsError: true}, nil
	case d.Type == DecisionReject:
		call.Metadata[keyRejected] = "true"
		return tool.Result{Content: "The tool ran, but a person withheld its result." + d.reason(), IsError: true}, nil
	case d.Type == DecisionEdit:
		text, err := read(d.EditedAction.Args)
		return tool.Result{Content: text, EndTurn: result.EndTurn}, err
	}
	return result, nil
}

// showEdits shows the model each edited call with the arguments that it ran with.
func showEdits(ctx context.Context, call *ModelRequest, next ModelHandler) (*llm.Response, error) {
	var caller *llm.Message
	for i := range call.Messages {
		m := &call.Messages[i]
		if len(m.ToolCalls) > 0 {
			caller = m
		}
		if edited, ok := m.Metadata[llm.KeyEditedArguments]; ok && caller != nil {
			caller.ToolCalls = slices.Clone(caller.ToolCalls)
			for n := range caller.ToolCalls {
				if caller.ToolCalls[n].ID == m.ToolCallID {
					caller.ToolCalls[n].Arguments = edited
				}
			}
		}
	}
	return next(ctx, call)
}
