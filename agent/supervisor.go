package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/provenance"
	"github.com/weft/weft/internal/text/lang"
	"github.com/weft/weft/llm"
)

// Finish is the Next of a [Route] that ends the turn.
const Finish = "FINISH"

// nodeSupervisor is the node of a supervisor's graph that routes. Each worker's
// node has the worker's name.
const nodeSupervisor = "supervisor"

// Route is a supervisor's decision.
type Route struct {
	// Next is a worker's name, or Finish.
	Next string `json:"next"`
	// Reason says why. A team with no Model answers with it if no worker has run.
	Reason string `json:"reason"`
	// Task is what the worker is to do. If it is empty, the user's request is.
	Task string `json:"task"`
}

// Assignment is a piece of work that a supervisor handed to a worker.
type Assignment struct {
	// Worker names who did the work, and Task is that of the [Route] that led there.
	Worker string `json:"worker"`
	Task   string `json:"task"`
	// Result is the text of the worker's answer.
	Result string `json:"result"`
	// Limit is set if the worker was cut short.
	Limit llm.Limit `json:"limit,omitempty"`
	// Rejected identifies the calls that a person rejected, so that a later worker
	// of the turn does not ask about them again.
	Rejected []string `json:"rejected,omitempty"`
	// Addresses are the web addresses in Result that the worker was given or found,
	// and that a later one may therefore open.
	Addresses []string `json:"addresses,omitempty"`
}

// SupervisorState is the state of a supervisor's graph.
type SupervisorState struct {
	// Messages holds the user's messages and the team's answers, nothing else.
	Messages []llm.Message `json:"messages"`
	// Route is the latest decision.
	Route Route `json:"route"`
	// Assignments are those that the workers have finished in this turn.
	Assignments []Assignment `json:"assignments"`
}

var (
	teamMessages = llm.Messages(func(s *SupervisorState) *[]llm.Message { return &s.Messages })
	teamRoute    = weft.Value(func(s *SupervisorState) *Route { return &s.Route })
	assignments  = weft.List(func(s *SupervisorState) *[]Assignment { return &s.Assignments })
)

// Router decides who works next.
type Router func(ctx context.Context, s SupervisorState) (Route, error)

// SupervisorConfig describes a team with explicit routing.
type SupervisorConfig struct {
	// Name defaults to "team".
	Name string
	// Workers are whom a [Route] can name. At least one is required.
	Workers []Worker
	// Model routes, unless Router is set. It also answers the user when the
	// turn finishes before any worker has run.
	Model llm.Model
	// Instructions add to the prompt that Model routes by.
	Instructions string
	// Router replaces routing by Model.
	Router Router
	// MaxHandoffs is the most assignments in a turn, until it is resumed; zero means 3.
	MaxHandoffs int
	// ContextTokens bounds what a worker gets beside its task: the request, the
	// end of the conversation and the results so far. Zero means 12,000.
	ContextTokens int
	// Budget limits each turn of the team, with all that its workers spend.
	Budget weft.Budget
	// AllowImages is as in [Config]. Each worker has its own.
	AllowImages []string
}

// NewSupervisor returns a graph in which a supervisor only routes, and workers
// always return to it. When it picks [Finish], the last worker's result is the
// answer. The cap on handoffs, the budget, and a repeat that makes no progress
// end the turn with that same answer, a note, and its Limit set. A run with a
// nil input goes on: after the cap with as many handoffs again, and after the
// budget if that is higher.
//
// A routing reply that is prose, or names no worker, is asked for again, and the
// third is an error.
func NewSupervisor(cfg SupervisorConfig) (*weft.App[SupervisorState], error) {
	cfg.Name, cfg.Workers = cmp.Or(cfg.Name, "team"), slices.Clone(cfg.Workers)
	cfg.MaxHandoffs, cfg.ContextTokens = cmp.Or(cfg.MaxHandoffs, 3), cmp.Or(cfg.ContextTokens, defaultContextTokens)
	err := checkWorkers(cfg.Workers, nodeSupervisor, nodeBegin, nodeResume, Finish)
	if cfg.Model == nil && cfg.Router == nil {
		err = errors.Join(err, errors.New("it needs a Model or a Router"))
	}
	if cfg.MaxHandoffs < 0 || cfg.ContextTokens < 0 {
		err = errors.Join(err, errors.New("MaxHandoffs and ContextTokens cannot be negative"))
	}
	if err != nil {
		return nil, fmt.Errorf("agent %s: %w", cfg.Name, err)
	}
	if cfg.Router == nil {
		cfg.Router = modelRouter(cfg.Model, cfg.Instructions, cfg.Workers)
	}
	t := team{cfg}

	g := weft.New(teamMessages, teamRoute, assignments)
	g.FormerFields = teamFields
	g.Name, g.Budget, g.Input = cfg.Name, cfg.Budget, []string{teamMessages.Name()}
	g.Node(nodeBegin, func(context.Context, SupervisorState) (*weft.Command, error) {
		return weft.Update(assignments.Overwrite(nil), teamRoute.Set(Route{})), nil
	})
	g.Node(nodeSupervisor, t.supervise).With(weft.NodeOptions{Destinations: append(workerNames(cfg.Workers), nodeResume, weft.End)})
	for _, w := range cfg.Workers {
		g.Node(w.Name, func(ctx context.Context, s SupervisorState) (*weft.Command, error) { return t.assign(ctx, w, s) })
	}
	g.Node(nodeResume, func(_ context.Context, s SupervisorState) (*weft.Command, error) {
		return weft.Update(teamMessages.Append(markResumed(s.Messages)...)), nil
	}).With(resumeOptions())
	t.connect(g)
	return g.Compile()
}

type team struct{ SupervisorConfig }

func (t team) supervise(ctx context.Context, s SupervisorState) (*weft.Command, error) {
	if asked := request(s.Messages); blank(asked.Content) && len(asked.Images)+len(asked.Files) == 0 {
		return nil, errors.New("agent: the team has no request; add a user's message")
	}
	if err := checkImages(ctx, request(s.Messages), t.AllowImages); err != nil {
		return nil, err
	}
	if s.toldToAssign() {
		return nil, nil
	}
	if s.toldToFinish() {
		return t.finish(ctx, s, "", nil)
	}
	// Work that came back just as it had before shows a circle.
	if goesInCircles(s.Assignments) {
		return t.finish(ctx, s, llm.LimitRepeat, nil)
	}
	var route Route
	noted, err := briefed(ctx, t.Model, s.Messages, t.ContextTokens, func(ctx context.Context, shown []llm.Message, _ int) (err error) {
		route, err = t.route(ctx, SupervisorState{Messages: shown, Route: s.Route, Assignments: s.Assignments})
		return err
	})
	s.Messages = withRequest(s.Messages, noted)
	cmd, err := t.follow(ctx, s, route, err)
	return noting(noted).And(cmd), err
}

func goesInCircles(done []Assignment) bool {
	work := make([][4]string, len(done))
	for i, a := range done {
		work[i] = [4]string{a.Worker, a.Task, a.Result, string(a.Limit)}
	}
	return timesLast(work) > 1
}

func (t team) route(ctx context.Context, s SupervisorState) (Route, error) {
	return weft.RecordLogic(ctx, "route", nil, func(ctx context.Context) (Route, error) {
		route, err := t.Router(ctx, s)
		if err != nil {
			return route, err
		}
		return route, t.checkRoute(route)
	})
}

// follow goes where the router has said, or ends the turn if a limit forbids that.
func (t team) follow(ctx context.Context, s SupervisorState, route Route, err error) (*weft.Command, error) {
	if limit, ok := limitOf(err); ok {
		return t.finish(ctx, s, limit, err)
	}
	if err != nil {
		return nil, err
	}
	if route.Next != Finish && blank(route.Task) {
		route.Task = request(s.Messages).Content
	}

	var limit llm.Limit
	switch n := len(s.Assignments); {
	case route.Next == Finish:
	case n > 0 && s.Assignments[n-1].Worker == route.Next && sameWords(s.Assignments[n-1].Task, route.Task) &&
		(s.Assignments[n-1].Limit == "" || !justResumed(s.Messages)): // what was cut short may be given again
		limit = llm.LimitRepeat
	case n > 0 && n%t.MaxHandoffs == 0 && !s.resumedAtCap():
		limit = llm.LimitHandoffs
	default:
		return weft.Update(teamRoute.Set(route)).Goto(route.Next), nil // as does the router, but traces show this
	}
	if limit == "" {
		s.Route = route
	}
	return t.finish(ctx, s, limit, nil)
}

// resumedAtCap reports whether the turn has just gone on from the cap on handoffs.
func (s SupervisorState) resumedAtCap() bool {
	reply, _ := Reply(s.Messages)
	return resumed(reply) && reply.Limit == llm.LimitHandoffs && s.Route.Next == Finish
}

func sameWords(a, b string) bool {
	return slices.EqualFunc(strings.Fields(a), strings.Fields(b), strings.EqualFold)
}

// finish ends the turn with the best answer that there is. cause is the error, if
// any, that told of the limit.
func (t team) finish(ctx context.Context, s SupervisorState, limit llm.Limit, cause error) (*weft.Command, error) {
	l, next := languageOf(ctx, s.Messages), weft.End
	// Only the team's own gates can be raised, and a circle stays one.
	if limit != "" && limit != llm.LimitRepeat {
		if justResumed(s.Messages) && s.Route.Next == Finish {
			return nil, errNoRoom(limit, cause)
		}
		next = nodeResume
	}
	if limit != "" {
		s.Route = Route{Next: Finish, Reason: limitNote(l, limit)}
	}
	answer := llm.Message{Role: llm.RoleAssistant}
	// A worker that a limit stopped before it found anything has no answer to give.
	for _, a := range slices.Backward(s.Assignments) {
		limit = cmp.Or(limit, a.Limit)
		if text := strings.TrimSpace(strings.TrimSuffix(a.Result, limitNote(l, a.Limit))); text != bestSoFar(l, nil) {
			answer.Content = text
			break
		}
	}
	var noted []llm.Message
	if answer.Content == "" && limit == "" {
		var err error
		noted, err = briefed(ctx, t.Model, s.Messages, t.ContextTokens, func(ctx context.Context, shown []llm.Message, tokens int) (err error) {
			answer, limit, err = t.answerAlone(ctx, s.Route, shown, tokens)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	answer.Name, answer.Content = t.Name, cmp.Or(answer.Content, bestSoFar(l, nil)+needed(l, cause))
	listAddresses(&answer, s.addresses())
	answer = tellOmissions(l, withRequest(s.Messages, noted), answer)
	if limit != "" {
		answer = limited(l, answer, limit)
	}
	return noting(noted).Update(teamMessages.Append(answer), teamRoute.Set(s.Route)).Goto(next), nil
}

// answerAlone answers a request that needed no worker, such as a greeting.
func (t team) answerAlone(
	ctx context.Context, route Route, transcript []llm.Message, tokens int,
) (answer llm.Message, limit llm.Limit, err error) {
	answer = llm.Assistant("")
	if t.Model == nil {
		answer.Content = route.Reason
		if blank(answer.Content) {
			err = errors.New("agent: the router finished before any worker had run; give the answer as its Reason, or give the team a Model")
		}
		return answer, "", err
	}
	asked := request(transcript)
	ctx = engine.WithTextCalls(weft.Scope(ctx, "answer"))
	resp, err := llm.Call(ctx, t.Model, &llm.Request{Agent: t.Name, Messages: []llm.Message{
		llm.System("Answer the user yourself, now, in their language. Nobody will act after you, so promise nothing."),
		llm.User(earlierTalk(transcript, tokens*bytesPerToken)),
		attaching(asked.Content, asked),
	}})
	if limit, ok := limitOf(err); ok {
		return answer, limit, nil
	}
	if err != nil {
		return answer, "", err
	}
	if resp.Truncated {
		return resp.Message, cmp.Or(resp.Limit, llm.LimitOutput), nil
	}
	if blank(resp.Message.Content) {
		weft.Forget(ctx)
		return answer, "", fmt.Errorf("agent: %s gave no answer in words; try again, or try another model", resp.Message.Model)
	}
	resp.Message.ToolCalls = nil
	return resp.Message, "", nil
}

// assign is a worker's node.
func (t team) assign(ctx context.Context, w Worker, s SupervisorState) (*weft.Command, error) {
	s.Route.Task = s.task()
	ctx, err := scopeOfTask(ctx, s)
	if err != nil {
		return nil, err
	}
	l := languageOf(ctx, s.Messages)
	var known []string
	for _, a := range s.Assignments {
		known = append(known, a.Rejected...)
	}
	ctx, rejected := withRejections(withTeam(ctx, t.Instructions, s.Messages, s.addresses()), known)
	var answer llm.Message
	noted, err := briefed(ctx, t.Model, s.Messages, t.ContextTokens, func(ctx context.Context, shown []llm.Message, tokens int) (err error) {
		answer, _, err = w.doBrief(ctx, l, assignmentBrief(l, s, shown, tokens))
		return err
	})
	if limit, ok := limitOf(err); ok {
		answer, err = llm.Message{Content: bestSoFar(l, nil), Limit: limit}, nil
	}
	if err != nil {
		return nil, err
	}
	done := Assignment{Worker: w.Name, Task: s.Route.Task, Result: answer.Content, Limit: answer.Limit, Rejected: rejected.added()}
	done.Addresses = provenance.Listed(answer)
	return noting(noted).Update(assignments.Append(done)), nil
}

func assignmentBrief(l lang.Language, s SupervisorState, transcript []llm.Message, tokens int) llm.Message {
	asked := request(transcript)
	context := []section{{"Earlier conversation", earlierTalk(transcript, tokens*bytesPerToken/3)}}
	if asked.Content != s.Route.Task {
		context = append(context, section{"The user's request", asked.Content})
	}
	for _, a := range s.Assignments {
		context = append(context, section{"Result from " + a.Worker, a.Result})
	}
	return brief(l, s.Route.Task, asked, tokens, context...)
}
