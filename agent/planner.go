package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/provenance"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/internal/text/lang"
	"github.com/weft/weft/llm"
)

// PlannerState is the state of a planner's graph. The input is a Task, or a
// user's message.
type PlannerState struct {
	// Task is what this turn is to do. A new message from the user replaces it.
	Task string `json:"task"`
	// Plan is this turn's. It is empty until the model has made it.
	Plan []Subtask `json:"plan"`
	// Results are kept by subtask id.
	Results map[string]SubtaskResult `json:"results"`
	// FinalOutput is the report, which is also the last of Messages.
	FinalOutput string `json:"final_output"`
	// Messages are the conversation: the task and the report of each turn.
	Messages []llm.Message `json:"messages"`
}

// SubtaskResult is what became of a subtask.
type SubtaskResult struct {
	// Status is empty while the subtask is being redone.
	Status SubtaskStatus `json:"status"`
	// Output is the worker's answer, or why there is none.
	Output string `json:"output"`
	// Limit is set if a limit cut the worker short.
	Limit llm.Limit `json:"limit,omitempty"`
	// Progress is the conversation of a tool loop that failed, if that is all
	// its state. It goes on from there if nothing else is kept of its work.
	Progress []llm.Message `json:"progress,omitempty"`
	// Rejected and Addresses are as in an [Assignment].
	Rejected  []string `json:"rejected,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
	// Digest identifies the subtask as it was, with those that it depends on. If
	// an edit changes any of them, the result no longer counts.
	Digest string `json:"digest,omitempty"`
}

// SubtaskStatus says how a subtask ended. It is empty while one is being redone.
type SubtaskStatus string

// The statuses of a subtask.
const (
	SubtaskDone   SubtaskStatus = "done"
	SubtaskFailed SubtaskStatus = "failed"
	// SubtaskSkipped means that a subtask that it depends on is not done.
	SubtaskSkipped SubtaskStatus = "skipped"
)

var (
	plannerTask     = weft.Value(func(s *PlannerState) *string { return &s.Task })
	plannerPlan     = weft.Value(func(s *PlannerState) *[]Subtask { return &s.Plan })
	plannerResults  = weft.Merge(func(s *PlannerState) *map[string]SubtaskResult { return &s.Results })
	plannerOutput   = weft.Value(func(s *PlannerState) *string { return &s.FinalOutput })
	plannerMessages = llm.Messages(func(s *PlannerState) *[]llm.Message { return &s.Messages })
)

// The nodes of a planner's graph, beside one for each worker.
const (
	nodeBegin      = "begin"
	nodePlanner    = "planner"
	nodeApprove    = "approve"
	nodeDispatch   = "dispatch"
	nodeAggregator = "aggregator"
)

// PlannerConfig describes a team that plans first.
type PlannerConfig struct {
	// Name defaults to "planner".
	Name string
	// Workers are whom subtasks can be assigned to. At least one is required.
	Workers []Worker
	// Model makes the plan, and Instructions add to its prompt.
	Model        llm.Model
	Instructions string
	// MaxSubtasks is the size of the largest plan; zero means 3.
	MaxSubtasks int
	// ApprovePlan has a person approve, edit or reject the plan before it runs,
	// by an [ApprovalRequest].
	ApprovePlan bool
	// ContextTokens bounds what a worker gets beside its subtask; zero means
	// 12,000.
	ContextTokens int
	// Budget limits each turn of the team, with all that its workers spend.
	Budget weft.Budget
	// AllowImages is as in [Config]. Each worker has its own.
	AllowImages []string
}

// NewPlanner returns a graph that splits a task into subtasks, runs those that
// are ready in parallel, and puts their results together in a report, without a
// model. If a subtask fails, the report says so and has its Limit set; if none
// succeeds, the run fails. A run with a nil input then redoes only what is not
// done.
//
// A plan that is empty, or has an unknown assignee or a cycle, is asked for again,
// and an edited one is checked in the same way. A worker that failed or met a limit
// goes on from that step. When a budget runs out, a subtask that had found
// something counts as done.
func NewPlanner(cfg PlannerConfig) (*weft.App[PlannerState], error) {
	cfg.Name, cfg.Workers = cmp.Or(cfg.Name, "planner"), slices.Clone(cfg.Workers)
	cfg.MaxSubtasks, cfg.ContextTokens = cmp.Or(cfg.MaxSubtasks, 3), cmp.Or(cfg.ContextTokens, defaultContextTokens)
	err := checkWorkers(cfg.Workers, nodeBegin, nodePlanner, nodeApprove, nodeDispatch, nodeAggregator, nodeResume)
	if cfg.Model == nil {
		err = errors.Join(err, errors.New("it has no Model"))
	}
	if cfg.MaxSubtasks < 0 || cfg.ContextTokens < 0 {
		err = errors.Join(err, errors.New("MaxSubtasks and ContextTokens cannot be negative"))
	}
	if err != nil {
		return nil, fmt.Errorf("agent %s: %w", cfg.Name, err)
	}
	p := planner{cfg, workerNames(cfg.Workers)}

	g := weft.New(plannerTask, plannerPlan, plannerResults, plannerOutput, plannerMessages)
	g.FormerFields = teamFields
	g.Name, g.Budget, g.Input = cfg.Name, cfg.Budget, []string{plannerTask.Name(), plannerMessages.Name()}
	g.Node(nodeBegin, takeTask)
	g.Node(nodePlanner, p.plan)
	if cfg.ApprovePlan {
		g.Node(nodeApprove, p.approve)
	}
	g.Node(nodeDispatch, dispatch)
	for _, w := range cfg.Workers {
		weft.AddReceiver(g, w.Name, func(ctx context.Context, sub Subtask) (*weft.Command, error) { return p.execute(ctx, w, sub) })
	}
	// Deferred, it reports once, also if an edit has left several ways to it.
	g.Node(nodeAggregator, p.aggregate).With(weft.NodeOptions{Defer: true})
	g.Node(nodeResume, redo).With(resumeOptions())
	p.route(g)
	return g.Compile()
}

type planner struct {
	PlannerConfig
	names []string
}

// keyTaken marks a user's message that has been a planner's task.
const keyTaken = "planned"

// takeTask starts a turn, from a new message if there is one, else from the Task.
func takeTask(_ context.Context, s PlannerState) (*weft.Command, error) {
	asked := llm.User(s.Task)
	if n := len(s.Messages); n > 0 && s.Messages[n-1].Role == llm.RoleUser && s.Messages[n-1].Metadata[keyTaken] == "" {
		asked = s.Messages[n-1]
	}
	if blank(asked.Content) {
		return nil, errors.New(`agent: the planner has no task; give it "task", or a user's message`)
	}
	annotate(&asked, keyTaken, "true")
	return weft.Update(plannerMessages.Append(asked), plannerTask.Set(asked.Content),
		plannerPlan.Set([]Subtask{}), plannerResults.Overwrite(nil), plannerOutput.Set("")), nil
}

func (p planner) afterPlan() string {
	if p.ApprovePlan {
		return nodeApprove
	}
	return nodeDispatch
}

func (p planner) plan(ctx context.Context, s PlannerState) (*weft.Command, error) {
	if len(s.Plan) > 0 { // an edit has given it
		return nil, nil
	}
	if err := checkImages(ctx, request(s.Messages), p.AllowImages); err != nil {
		return nil, err
	}
	system := fmt.Sprintf("You are a planner. Split the user's task into as few subtasks as it needs, %d at most, for these workers:\n%s"+
		`Reply with JSON {"subtasks":[{"id","description","assignee","depends_on"}]}. `+
		"A description is complete in itself, and in the language of the task. "+
		"depends_on lists the ids of the subtasks whose results it needs; the others run in parallel.\n%s",
		p.MaxSubtasks, roster(p.Workers), p.Instructions)
	var plan Plan
	noted, err := briefed(ctx, p.Model, s.Messages, p.ContextTokens, func(ctx context.Context, shown []llm.Message, tokens int) (err error) {
		// Without the last lines, a small model adds subtasks to check and to document.
		task := "The task:\n" + s.Task + "\n\nMake exactly one subtask for each result that the task asks for. " +
			"If it asks for one result, the plan has only one subtask."
		if talk := earlierTalk(shown, tokens*bytesPerToken/3); talk != "" {
			task = "Earlier conversation:\n" + talk + "\n\n" + task
		}
		messages := []llm.Message{llm.System(strings.TrimSpace(system)), attaching(task, request(shown))}
		plan, err = llm.Extract(ctx, p.Model, messages, &llm.ExtractOptions[Plan]{Schema: planSchema(p.names), Agent: nodePlanner, Check: p.check})
		return err
	})
	if limit, ok := limitOf(err); ok {
		if justResumed(s.Messages) {
			return nil, errNoRoom(limit, err)
		}
		l := lang.Of(ctx, s.Task)
		answer := limited(l, llm.Assistant(l.Pick("No plan was made.", "未能制定计划。")+needed(l, err)), limit)
		return noting(noted).And(p.conclude(answer)), nil
	}
	if err != nil {
		return nil, err
	}
	return noting(noted).Update(plan.write()), nil
}

func (p planner) check(plan Plan) error { return plan.check(p.names, p.MaxSubtasks) }

func (p planner) approve(ctx context.Context, s PlannerState) (*weft.Command, error) {
	args, err := jsonx.Marshal(Plan{s.Plan})
	if err != nil {
		return nil, err
	}
	read := func(args json.RawMessage) (plan Plan, err error) {
		if err := jsonx.UnmarshalStrict(args, &plan); err != nil {
			return plan, fmt.Errorf(`an edited plan is {"subtasks": [...]}: %w`, err)
		}
		return plan, p.check(plan)
	}
	action := Action{Name: string(StagePlan), Args: args, Description: "The plan for: " + s.Task}
	d, err := decide(ctx, newRequest(StagePlan, action, ""), Rule{}, func(args json.RawMessage) error {
		_, err := read(args)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case d.Type == DecisionReject:
		text := lang.Of(ctx, s.Task).Pick("The plan was rejected, so nothing ran. ", "计划已被拒绝，未执行任何子任务。") + d.Message
		answer := llm.Assistant(strings.TrimSpace(text))
		annotate(&answer, keyRejectedPlan, digestAll(s.Plan))
		return p.conclude(answer), nil
	case d.Type == DecisionEdit:
		plan, err := read(d.EditedAction.Args)
		return weft.Update(plan.write(), plannerOutput.Set("")), err
	}
	return weft.Update(plannerOutput.Set("")), nil
}

// dispatch comes before the subtasks that are ready. When there are none, those
// without a result wait for one that is not done, and are skipped.
func dispatch(ctx context.Context, s PlannerState) (*weft.Command, error) {
	s.Results = s.current()
	if len(s.ready()) > 0 {
		return nil, nil
	}
	skipped := map[string]SubtaskResult{}
	for _, sub := range s.Plan {
		if needs := sub.needs(); s.open(sub) {
			why := lang.Of(ctx, s.Task).Pick("it needs the subtask %s, which is not done", "依赖的子任务 %s 未完成")
			output := fmt.Sprintf(why, needs[slices.IndexFunc(needs, s.undone)])
			skipped[sub.ID] = SubtaskResult{Status: SubtaskSkipped, Output: output, Digest: s.digestOf(sub)}
		}
	}
	return weft.Update(plannerResults.Merge(skipped)), nil
}

// execute is a worker's node.
func (p planner) execute(ctx context.Context, w Worker, sub Subtask) (*weft.Command, error) {
	s, err := weft.StateOf[PlannerState](ctx)
	if err != nil {
		return nil, err
	}
	s.Results = s.current()
	l := lang.Of(ctx, s.Task)
	var known []string
	for _, r := range s.Results {
		known = append(known, r.Rejected...)
	}
	ctx, rejected := withRejections(withTeam(ctx, p.Instructions, s.Messages, s.addresses()), known)
	_, again := s.Results[sub.ID]
	engine.Redoable(ctx, sub.ID, again)
	var answer llm.Message
	var progress []llm.Message
	noted, err := briefed(ctx, p.Model, s.Messages, p.ContextTokens, func(ctx context.Context, shown []llm.Message, tokens int) (err error) {
		input := s.Results[sub.ID].Progress
		if input == nil {
			input = []llm.Message{subtaskBrief(l, s, sub, shown, tokens)}
		}
		answer, progress, err = w.doBrief(ctx, l, input...)
		return err
	})
	result := SubtaskResult{Status: SubtaskDone, Output: answer.Content, Limit: answer.Limit, Addresses: provenance.Listed(answer)}
	switch limit, spent := limitOf(err); {
	case spent:
		result = SubtaskResult{Status: SubtaskFailed, Output: limitNote(l, limit), Limit: limit}
	case weft.Halts(ctx, err):
		return nil, err
	case err != nil:
		result = SubtaskResult{Status: SubtaskFailed, Output: causeOf(err)}
	case strings.HasPrefix(answer.Content, bestSoFar(l, nil)) && answer.Limit != "":
		result.Status = SubtaskFailed // the limit came before it had done anything
	}
	// With other fields lost, the conversation would tell of writes that are gone.
	if result.Status == SubtaskFailed && len(progress) > 1 && len(w.Agent.Untyped().Shape().Fields) == 1 {
		result.Progress = progress
	}
	result.Rejected, result.Digest = rejected.added(), s.digestOf(sub)
	return noting(noted).Update(plannerResults.Put(sub.ID, result)), nil
}

// causeOf words a worker's failure for the report. The trace has the node that it was in.
func causeOf(err error) string {
	if inNode, ok := errors.AsType[*weft.NodeError](err); ok {
		err = inNode.Err
	}
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "weft: "), "llm: ")
}

func subtaskBrief(l lang.Language, s PlannerState, sub Subtask, transcript []llm.Message, tokens int) llm.Message {
	context := []section{
		{"Earlier conversation", earlierTalk(transcript, tokens*bytesPerToken/3)},
		{"The whole request, of which your task is a part", s.Task},
	}
	for _, other := range s.Plan {
		if slices.Contains(sub.DependsOn, other.ID) {
			context = append(context, section{"Result from " + other.Assignee, s.Results[other.ID].Output})
		}
	}
	return brief(l, sub.Description, request(transcript), tokens, context...)
}

func (p planner) aggregate(ctx context.Context, s PlannerState) (*weft.Command, error) {
	s.Results = s.current()
	if s.rejected() || slices.ContainsFunc(s.Plan, s.open) { // only after an edit
		return nil, nil
	}
	if failure := totalFailure(s); failure != nil {
		// The run fails here once. When it is resumed, it gets past.
		first := false
		_, err := weft.RecordLogic(ctx, "failure", nil, func(context.Context) (bool, error) { first = true; return true, nil })
		if first || err != nil {
			return nil, cmp.Or(err, failure)
		}
		return redo(ctx, s)
	}
	l := lang.Of(ctx, s.Task)
	answer, limit := tellOmissions(l, s.Messages, llm.Assistant(report(l, s))), llm.Limit("")
	for _, sub := range s.Plan {
		limit = cmp.Or(limit, s.Results[sub.ID].Limit)
	}
	if slices.ContainsFunc(s.Plan, func(sub Subtask) bool { return s.undone(sub.ID) }) {
		limit = cmp.Or(limit, llm.LimitFailed)
	}
	if limit != "" {
		// The last subtask's output may end with the same note.
		answer.Content = strings.TrimSuffix(answer.Content, "\n\n"+limitNote(l, limit))
		answer = limited(l, answer, limit)
	}
	listAddresses(&answer, s.addresses())
	return p.conclude(answer), nil
}

func (p planner) conclude(answer llm.Message) *weft.Command {
	answer.Name = p.Name
	return weft.Update(plannerOutput.Set(answer.Content), plannerMessages.Append(answer))
}

// totalFailure returns an error if no subtask is done, and no limit is why.
func totalFailure(s PlannerState) error {
	var causes []string
	for _, sub := range s.Plan {
		switch r := s.Results[sub.ID]; {
		case r.Status == SubtaskDone || r.Limit != "":
			return nil
		case r.Status == SubtaskFailed:
			causes = append(causes, fmt.Sprintf("subtask %s, by %s: %s", excerpt.Line(sub.ID, 40), sub.Assignee, r.Output))
		}
	}
	return fmt.Errorf("agent: no subtask succeeded; fix the cause, and resume to redo them:\n%s", strings.Join(causes, "\n"))
}

// redo clears the results that are not done, so that dispatch sends them again.
func redo(_ context.Context, s PlannerState) (*weft.Command, error) {
	if len(s.Plan) == 0 {
		return weft.Update(plannerMessages.Append(markResumed(s.Messages)...)), nil
	}
	kept := map[string]SubtaskResult{}
	for id, r := range s.Results {
		if r.Status == SubtaskDone {
			kept[id] = r
		} else if r.Status != SubtaskSkipped {
			kept[id] = SubtaskResult{Progress: r.Progress, Digest: r.Digest}
		}
	}
	return weft.Update(plannerResults.Overwrite(kept)), nil
}
