package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/text/lang"
)

// connect adds the edges of a supervisor's graph. They go by the state alone, so
// that an edit of the Route, in the place of any node, decides what runs.
func (t team) connect(g *weft.Graph[SupervisorState]) {
	workers := workerNames(t.Workers)
	g.Edge(weft.Start, nodeBegin)
	for _, from := range slices.Concat([]string{nodeBegin, nodeResume}, workers) {
		g.Edge(from, nodeSupervisor)
		g.Route(from, func(_ context.Context, s SupervisorState) (*weft.Command, error) {
			if s.Route.Next == "" {
				return nil, nil
			}
			return nil, t.checkRoute(s.Route)
		}, nodeSupervisor)
	}
	g.Route(nodeSupervisor, func(_ context.Context, s SupervisorState) (*weft.Command, error) {
		reply, answered := Reply(s.Messages)
		switch {
		case s.Route.Next == Finish && answered && !resumed(reply):
			return weft.Goto(weft.End), nil
		case s.Route.Next == Finish || s.Route.Next == "":
			return weft.Goto(nodeSupervisor), nil
		}
		return weft.Goto(s.Route.Next), t.checkRoute(s.Route)
	}, append([]string{nodeSupervisor, weft.End}, workers...)...)
}

func (t team) checkRoute(route Route) error {
	if names := workerNames(t.Workers); route.Next != Finish && !slices.Contains(names, route.Next) {
		return fmt.Errorf("agent: %w: the route goes to %q, but the workers are %s",
			weft.ErrBadRoute, route.Next, strings.Join(names, ", "))
	}
	return nil
}

// task returns what the Route asks of its worker.
func (s SupervisorState) task() string {
	if blank(s.Route.Task) {
		return request(s.Messages).Content
	}
	return s.Route.Task
}

// toldToAssign reports whether an edit has made the Route one that is yet to be
// taken. Any other that the supervisor meets is that of the last assignment.
func (s SupervisorState) toldToAssign() bool {
	if s.Route.Next == "" || s.Route.Next == Finish {
		return false
	}
	if len(s.Assignments) == 0 {
		return true
	}
	last := s.Assignments[len(s.Assignments)-1]
	return last.Worker != s.Route.Next || last.Task != "" && last.Task != s.task()
}

// toldToFinish reports whether an edit has made Finish the Route. The only other
// Finish that the supervisor meets is that of a limit, when the turn is resumed.
func (s SupervisorState) toldToFinish() bool {
	reply, _ := Reply(s.Messages)
	notes := []string{limitNote(lang.English, reply.Limit), limitNote(lang.Chinese, reply.Limit)}
	return s.Route.Next == Finish && !slices.Contains(notes, s.Route.Reason)
}

// scopeOfTask returns the context for a worker. A worker that waits goes on where it
// was, unless an edit has given it another task.
func scopeOfTask(ctx context.Context, s SupervisorState) (context.Context, error) {
	before, err := engine.BeforeUpdates(ctx)
	if before[teamRoute.Name()] == nil {
		return ctx, err
	}
	first := SupervisorState{Messages: s.Messages}
	if err := json.Unmarshal(before[teamRoute.Name()], &first.Route); err != nil || first.task() == s.task() {
		return ctx, err
	}
	return weft.Scope(ctx, "task "+digestAll([]Subtask{{Description: s.task()}})), nil
}
