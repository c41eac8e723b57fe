package runs

import (
	"encoding/json"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/server/internal/refusal"
)

// A result that a role is to review stands in its interrupt, and only that role's
// Approval may show it. All that is read for the owner passes through this file.

// reviewOf returns an interrupt's request, if that asks a role to review a result.
func reviewOf(value json.RawMessage) (request agent.ApprovalRequest, ok bool) {
	err := json.Unmarshal(value, &request)
	return request, err == nil && request.Stage == agent.StageReview && request.Role != ""
}

// Conceal returns interrupts as their thread's owner may see them.
func Conceal(open []weft.OpenInterrupt) []weft.OpenInterrupt {
	shown := slices.Clone(open)
	for i := range shown {
		request, ok := reviewOf(shown[i].Value)
		if !ok {
			continue
		}
		for n := range request.Actions {
			request.Actions[n].Args = json.RawMessage("{}")
		}
		shown[i].Value = json.RawMessage(database.JSON(request))
	}
	return shown
}

// ConcealIn applies Conceal to a snapshot, which may be nil, at every depth.
func ConcealIn(s *weft.Snapshot[weft.Map]) *weft.Snapshot[weft.Map] {
	if s == nil {
		return nil
	}
	s.Interrupts = Conceal(s.Interrupts)
	for i := range s.Tasks {
		task := &s.Tasks[i]
		task.Interrupts = Conceal(task.Interrupts)
		ConcealIn(task.Subgraph)
	}
	return s
}

// CheckReviewed refuses a whole log to its owner if it holds a result that a role
// has not passed as it was.
func CheckReviewed(j *journal.Journal) error {
	for _, c := range j.Checkpoints {
		if c.Nest != nil && c.Nest.Withheld && !reachedReview(c.Scope.Task) {
			return refusal.Forbidden.Errorf("the thread's log holds work that a role has yet to review; " +
				"the operator can read it with weft trace")
		}
		for _, task := range c.Tasks {
			for _, pause := range task.Progress.Pauses {
				for _, i := range pause.Waits {
					if request, ok := reviewOf(i.Value); ok && !isApproved(j, i.ID) {
						return refusal.Forbidden.Errorf("the thread's log holds a result that the role %q has not approved; "+
							"the operator can read it with weft trace", request.Role)
					}
				}
			}
		}
	}
	return nil
}

func reachedReview(task *journal.Progress) bool {
	for _, pause := range task.Pauses {
		for _, i := range pause.Waits {
			if _, ok := reviewOf(i.Value); ok {
				return true
			}
		}
	}
	return false
}

func isApproved(j *journal.Journal, interrupt string) bool {
	var given agent.Decisions
	if end := j.Answers[interrupt]; end == nil || json.Unmarshal(end.Value, &given) != nil {
		return false
	}
	return len(given.Decisions) == 1 && given.Decisions[0].Type == agent.DecisionApprove
}

// Withheld reports whether a file comes from a result that a role has not passed as it was.
func Withheld(j *journal.Journal, file *journal.File) bool {
	for task := j.Task(file.Task); task != nil; task = task.Scope.Task {
		for _, pause := range task.Pauses {
			for _, i := range pause.Waits {
				// An enclosing task also lists the questions of the others inside it.
				if _, ok := reviewOf(i.Value); ok && !isApproved(j, i.ID) && !task.AskedInside(i.ID) {
					return true
				}
			}
		}
	}
	return false
}
