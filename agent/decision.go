package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/jsonx"
)

// ApprovalRequest is the value of an interrupt that asks for a decision. It has
// the shape that LangChain's human-in-the-loop middleware gives its own, with
// one action in each request.
type ApprovalRequest struct {
	// Actions has the one action, and Configs the decisions that it allows.
	Actions []Action       `json:"action_requests"`
	Configs []ReviewConfig `json:"review_configs"`
	// Stage says what the action's Args hold.
	Stage Stage `json:"stage"`
	// ToolCallID is the model's call that waits. It is empty for a plan and for [Confirm].
	ToolCallID string `json:"tool_call_id,omitempty"`
	// Role is the [Rule]'s.
	Role string `json:"role,omitempty"`
	// ExpiresAt is zero if the request stays open for good.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Stage is what an [ApprovalRequest] is about, and so what its action's Args hold.
type Stage string

// The stages.
const (
	// StageConfirm: a tool's arguments, before it runs.
	StageConfirm Stage = "confirm"
	// StageReview: a tool's result, as {"result": text}.
	StageReview Stage = "review"
	// StagePlan: a [Plan].
	StagePlan Stage = "plan"
)

// Action is what a person is asked about.
type Action struct {
	// Name is the tool's, the [Rule]'s Tool under [Confirm], or "plan".
	Name string `json:"name"`
	// Args is a JSON object, whose shape depends on the [Stage].
	Args json.RawMessage `json:"args"`
	// Description is a sentence to show the person. It may be empty.
	Description string `json:"description,omitempty"`
}

// ReviewConfig lists the decisions that an action allows.
type ReviewConfig struct {
	// ActionName is the Name of the [Action] that this is about.
	ActionName string `json:"action_name"`
	// Allowed is always approve, edit and reject in the requests of this package.
	Allowed []DecisionType `json:"allowed_decisions"`
}

// Decisions answers an [ApprovalRequest]. Make one with [Approve], [Edit] or
// [Reject], and pass it to [weft.Resume] or [weft.Answer].
type Decisions struct {
	// Decisions must hold exactly one, as a request has one action.
	Decisions []Decision `json:"decisions"`
}

// Decision is a person's verdict on one action.
type Decision struct {
	// Type is required. DecisionEdit also needs an EditedAction.
	Type DecisionType `json:"type"`
	// EditedAction holds an edit's Args. Its Name may be left out, but not changed.
	EditedAction *Action `json:"edited_action,omitempty"`
	// Message is the reason for a rejection.
	Message string `json:"message,omitempty"`
	// By is who decided, for the record. The server sets it.
	By string `json:"decided_by,omitempty"`
}

// DecisionType is the kind of a [Decision].
type DecisionType string

// The kinds of decision.
const (
	DecisionApprove DecisionType = "approve"
	DecisionEdit    DecisionType = "edit"
	DecisionReject  DecisionType = "reject"
	// expired is the Type that decide gives a request that nobody answered in time.
	expired DecisionType = "expired"
)

// Approve lets the action go ahead as it is.
func Approve() Decisions { return Decisions{[]Decision{{Type: DecisionApprove}}} }

// Edit lets the action go ahead with other Args.
func Edit(args json.RawMessage) Decisions {
	return Decisions{[]Decision{{Type: DecisionEdit, EditedAction: &Action{Args: args}}}}
}

// Reject stops the action. The model is told the reason.
func Reject(reason string) Decisions {
	return Decisions{[]Decision{{Type: DecisionReject, Message: reason}}}
}

func (d Decision) reason() string {
	if blank(d.Message) {
		return ""
	}
	return " Their reason: " + d.Message
}

func newRequest(stage Stage, action Action, callID string) ApprovalRequest {
	return ApprovalRequest{
		Actions: []Action{action}, Stage: stage, ToolCallID: callID,
		Configs: []ReviewConfig{{action.Name, []DecisionType{DecisionApprove, DecisionEdit, DecisionReject}}},
	}
}

// decide asks a person, and returns their decision. It is recorded under the
// action, so it never passes to another, and one that came in time stays valid.
func decide(ctx context.Context, req ApprovalRequest, rule Rule, checkEdit func(json.RawMessage) error) (Decision, error) {
	action, expires := req.Actions[0], rule.Expires
	req.Role = rule.Role
	return weft.RecordLogic(ctx, string(req.Stage)+":"+action.Name, action, func(ctx context.Context) (d Decision, err error) {
		if expires > 0 {
			req.ExpiresAt, err = weft.Record(engine.Reading(ctx), "expiry", nil, func(context.Context) (time.Time, error) {
				return weft.Now(ctx).Add(expires).UTC(), nil
			})
			if err != nil {
				return d, err
			}
		}
		// The engine reads the role and the deadline from the request.
		question := weft.Question{Value: req, MayChange: []string{"expires_at"}}
		answer, err := weft.InterruptChecked(ctx, question, func(answer Decisions) error {
			if len(answer.Decisions) != 1 {
				return errors.New(`it must hold one decision, such as {"decisions": [{"type": "approve"}]}`)
			}
			return answer.Decisions[0].check(action.Name, checkEdit)
		})
		if errors.Is(err, weft.ErrExpired) {
			return Decision{Type: expired}, nil
		}
		if err != nil {
			return d, err
		}
		return answer.Decisions[0], nil
	})
}

func (d Decision) check(name string, checkEdit func(json.RawMessage) error) error {
	switch edit := d.EditedAction; {
	case d.Type == DecisionApprove || d.Type == DecisionReject:
		return nil
	case d.Type != DecisionEdit:
		return fmt.Errorf("the decision %q is unknown; use approve, edit or reject", d.Type)
	case edit == nil || jsonx.First(edit.Args) != '{':
		return errors.New("an edit needs an edited_action whose args are a JSON object")
	case edit.Name != "" && edit.Name != name:
		return fmt.Errorf("an edit cannot turn %s into %s; reject it, and say what you want instead", name, edit.Name)
	}
	return checkEdit(d.EditedAction.Args)
}
