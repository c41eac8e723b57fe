package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
)

// Plan is how a planner splits a task.
type Plan struct {
	// Subtasks number 1 to [PlannerConfig.MaxSubtasks], and may not depend on each other in a cycle.
	Subtasks []Subtask `json:"subtasks"`
}

// Subtask is a part of a [Plan].
type Subtask struct {
	// ID is not blank, and is unique in the plan.
	ID string `json:"id"`
	// Description is the worker's task, and should be complete in itself.
	Description string `json:"description"`
	// Assignee is a worker's name.
	Assignee string `json:"assignee"`
	// DependsOn has the ids of the subtasks whose results this one needs.
	DependsOn []string `json:"depends_on"`
}

// planSchema is written out, as a model writes the properties in this order.
func planSchema(assignees []string) json.RawMessage {
	names, _ := json.Marshal(assignees) // only strings
	return fmt.Appendf(nil, `{"type":"object","required":["subtasks"],"properties":{"subtasks":{"type":"array","items":{`+
		`"type":"object","required":["id","description","assignee"],"properties":{`+
		`"id":{"type":"string"},"description":{"type":"string"},"assignee":{"type":"string","enum":%s},`+
		`"depends_on":{"type":"array","items":{"type":"string"}}}}}}}`, names)
}

// needs returns a new list of the other subtasks that s depends on. Small models
// like to have the first depend on itself, and do so again when told.
func (s Subtask) needs() []string {
	return slices.DeleteFunc(append([]string{}, s.DependsOn...), func(id string) bool { return id == s.ID })
}

// write returns the write that makes p the plan, with a list for each DependsOn.
func (p Plan) write() weft.Write {
	for i, s := range p.Subtasks {
		p.Subtasks[i].DependsOn = s.needs()
	}
	return plannerPlan.Set(p.Subtasks)
}

// check says, in words that a model or a person can act on, why p cannot run.
func (p Plan) check(assignees []string, most int) error {
	if n := len(p.Subtasks); n == 0 || n > most {
		return fmt.Errorf("the plan has %d subtasks, and must have 1 to %d", n, most)
	}
	waiting := map[string]bool{}
	for _, s := range p.Subtasks {
		switch {
		case blank(s.ID) || blank(s.Description):
			return errors.New("every subtask needs an id and a description")
		case waiting[s.ID]:
			return fmt.Errorf("two subtasks have the id %q", s.ID)
		case !slices.Contains(assignees, s.Assignee):
			return fmt.Errorf("the assignee %q is unknown; use one of %s", s.Assignee, strings.Join(assignees, ", "))
		}
		waiting[s.ID] = true
	}
	for _, s := range p.Subtasks {
		if i := slices.IndexFunc(s.DependsOn, func(id string) bool { return !waiting[id] }); i >= 0 {
			return fmt.Errorf("the subtask %q depends on %q, which is not in the plan", s.ID, s.DependsOn[i])
		}
	}
	// Strike out what could start, until nothing or only a cycle is left.
	left := slices.Clone(p.Subtasks)
	for before := 0; len(left) != before; {
		before = len(left)
		left = slices.DeleteFunc(left, func(s Subtask) bool {
			waiting[s.ID] = slices.ContainsFunc(s.needs(), func(id string) bool { return waiting[id] })
			return !waiting[s.ID]
		})
	}
	if len(left) > 0 {
		return fmt.Errorf("the subtask %q can never start, as the dependencies form a cycle", left[0].ID)
	}
	return nil
}
