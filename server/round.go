package server

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/wire"
)

// LangChain's middleware asks about all the calls of a round in one interrupt of
// one task, where Weft has a task and an interrupt for each. This file suits a
// round to the clients that were written for LangChain's.

// approvalOf returns the request that an interrupt is, if it asks about one action.
func approvalOf(i weft.OpenInterrupt) (request agent.ApprovalRequest, ok bool) {
	ok = json.Unmarshal(i.Value, &request) == nil && len(request.Actions) == 1
	return request, ok
}

// merged returns the open interrupts as the API lists them. With MergeApprovals,
// several that are all the owner's to decide are one, under the id of the first.
func (q *request) merged(open []weft.OpenInterrupt) []weft.OpenInterrupt {
	if !q.cfg.MergeApprovals || len(open) < 2 {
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
	if out.Interrupts = q.merged(state.Interrupts); len(out.Interrupts) < len(state.Interrupts) {
		for i := range asking {
			asking[i].Interrupts = nil
		}
		asking[len(asking)-1].Interrupts = out.Interrupts
	}
	out.Tasks = slices.Concat(others, asking)
	return &out
}

// wireState returns a state as the API shows it.
func (q *request) wireState(place wire.Place, state *weft.Snapshot[weft.Map], subgraphs bool) wire.Object {
	return place.State(q.arranged(state), subgraphs)
}
