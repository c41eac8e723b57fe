package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

func guarded(model llm.Model, rule agent.Rule, tools ...*tool.Tool) *weft.App[agent.State] {
	return expect.Must(agent.New(agent.Config{Model: model, Tools: tools, Middleware: []agent.Middleware{agent.Approval(rule)}}))
}

func TestARejectedCallDoesNotRunAndItsSiblingDoes(t *testing.T) {
	remove, removed := echo("delete")
	read, reads := echo("read")
	model := llmtest.Script(call("delete", `{"q":"f"}`).Call("read", `{"q":"f"}`), say("ok"))
	thread := threadOf(guarded(overHTTP(t, model), agent.Rule{Tool: "delete", Confirm: true}, remove, read))
	open := run(t, thread, agent.Say("go")).Interrupts
	expect.Equal(t, len(open), 1)
	expect.Has(t, string(open[0].Value), `"action_requests":[{"name":"delete","args":{"q":"f"}`,
		`"review_configs":[{"action_name":"delete","allowed_decisions":["approve","edit","reject"]}]`)
	run(t, thread, weft.Resume(json.RawMessage(`{"decisions":[{"type":"reject","message":"keep it"}]}`)))
	expect.Equal(t, removed.Load(), 0)
	expect.Equal(t, reads.Load(), 1)
	expect.Has(t, sent(model, 1), "A person rejected", "keep it\ntool: read got f")
}

func TestAnEditedCallRunsOnceAndTheModelSeesTheEdit(t *testing.T) {
	send, sends := echo("send")
	model := llmtest.Script(call("send", `{"q":"a"}`), say("ok"))
	thread := threadOf(guarded(overHTTP(t, model), agent.Rule{Tool: "send", Confirm: true}, send))
	run(t, thread, agent.Say("go"))
	r := run(t, thread, weft.Resume(agent.Edit([]byte(`{"q":"b"}`))))
	expect.Equal(t, sends.Load(), 1)
	expect.Has(t, sent(model, 1), `<send{"q":"b"}>`, "A person changed", "send got b", `!"a"`)
	expect.Has(t, show(messagesOf(r)), `<send{"q":"a"}>`)
}

func TestABadDecisionIsRefusedAndTheThreadKeepsWaiting(t *testing.T) {
	read, reads := echo("read_file")
	remove, removed := echo("delete_file")
	thread := threadOf(guarded(llmtest.Script(call("read_file", `{}`), say("ok")), agent.Rule{Tool: "read_file", Confirm: true}, read, remove))
	run(t, thread, agent.Say("go"))
	for answer, want := range map[string]string{
		`{"decisions":[{"type":"edit","edited_action":{"name":"delete_file","args":{}}}]}`: "cannot turn read_file into delete_file",
		`{"decisions":[{"type":"edit","edited_action":{"args":{"q":1}}}]}`:                 "do not fit",
		`{"decisions":[{"type":"edit"}]}`:                                                  "needs an edited_action",
		`{"decisions":[{"type":"expired"}]}`:                                               "use approve, edit or reject",
		`{"decisions":[]}`:                                                                 "one decision",
		`true`:                                                                             "still waits",
	} {
		_, err := thread.Invoke(t.Context(), weft.Resume(json.RawMessage(answer)), nil)
		expect.Equal(t, errors.Is(err, weft.ErrBadAnswer), true)
		expect.Has(t, err, want)
	}
	expect.Equal(t, reads.Load(), 0)
	run(t, thread, weft.Resume(agent.Approve()))
	expect.Equal(t, reads.Load(), 1)
	expect.Equal(t, removed.Load(), 0)
}

func TestAResultIsReviewedBeforeTheModelSeesIt(t *testing.T) {
	for want, decision := range map[string]agent.Decisions{
		"tool: search got 0":     agent.Approve(),
		"tool: cleaned":          agent.Edit([]byte(`{"result":"cleaned"}`)),
		"Their reason: too rude": agent.Reject("too rude"),
	} {
		search, runs := echo("search")
		model := searcher(1, "ok")
		thread := threadOf(guarded(model, agent.Rule{Tool: "search", Confirm: true, Review: true}, search))
		run(t, thread, agent.Say("go"))
		expect.Has(t, string(run(t, thread, weft.Resume(agent.Approve())).Interrupts[0].Value), `"args":{"result":"search got 0"}`, `"stage":"review"`)
		expect.Equal(t, len(model.Requests()), 1)
		run(t, thread, weft.Resume(decision))
		expect.Has(t, sent(model, 1), want)
		expect.Equal(t, strings.Contains(sent(model, 1), "search got"), strings.Contains(want, "search got"))
		expect.Equal(t, runs.Load(), 1)
	}
}

func TestWhetherToAskCanDependOnTheArguments(t *testing.T) {
	search, runs := echo("search")
	rule := agent.Rule{Tool: "search", Confirm: true, When: func(_ context.Context, args json.RawMessage) (bool, error) {
		return strings.Contains(string(args), "2"), nil
	}}
	expect.Has(t, string(run(t, threadOf(guarded(searcher(5, "ok"), rule, search)), agent.Say("go")).Interrupts[0].Value), `{"q":"2"}`)
	expect.Equal(t, runs.Load(), 2)
}

func TestARequestExpiresButADecisionInTimeStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for wait, want := range map[time.Duration]string{time.Minute: "search got 0", 2 * time.Hour: "expired, so it did not run"} {
			model := searcher(1, "ok")
			thread := threadOf(guarded(model, agent.Rule{Tool: "search", Confirm: true, Review: true, Expires: time.Hour}, searchTool()))
			r := run(t, thread, agent.Say("go"))
			expect.Has(t, string(r.Interrupts[0].Value), `"expires_at"`)
			for len(r.Interrupts) > 0 {
				time.Sleep(wait)
				r, wait = run(t, thread, weft.Resume(agent.Approve())), 59*time.Minute+30*time.Second
			}
			expect.Has(t, sent(model, 1), want)
		}
	})
}

func TestAForkOrAnEditOfTheStateNeedsANewApproval(t *testing.T) {
	search, runs := echo("search")
	thread := threadOf(guarded(searcher(1, "ok"), agent.Rule{Tool: "search", Confirm: true}, search))
	paused := run(t, thread, agent.Say("go"))
	run(t, thread, weft.Resume(agent.Approve()))
	forked := runWith(t, thread, nil, weft.RunOptions{From: paused.CheckpointID})
	expect.Equal(t, forked.Status, weft.Interrupted)

	changed := messagesOf(forked)[1]
	changed.ToolCalls = []llm.ToolCall{{ID: changed.ToolCalls[0].ID, Name: "search", Arguments: `{"q":"other"}`}}
	expect.Must(thread.UpdateState(t.Context(), weft.Update(agent.Messages.Append(changed)), nil))
	expect.Has(t, string(run(t, thread, nil).Interrupts[0].Value), "other")
	expect.Equal(t, runs.Load(), 1)
}

func TestAConfirmedCallThatWasCutOffIsNotRunAgain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	runs, model := 0, searcher(1, "ok")
	pay := tool.New("search", "", func(ctx context.Context, _ query) (string, error) { runs++; cancel(); return "", ctx.Err() })
	thread := threadOf(guarded(model, agent.Rule{Tool: "search", Confirm: true}, pay))
	run(t, thread, agent.Say("go"))
	_, err := thread.Invoke(ctx, weft.Resume(agent.Approve()), nil)
	expect.Equal(t, errors.Is(err, context.Canceled), true)
	run(t, thread, nil)
	expect.Equal(t, runs, 1)
	expect.Has(t, sent(model, 1), "outcome is unknown")
}

func TestMendingBrokenArgumentsIsNoWayAroundAnApproval(t *testing.T) {
	search, runs := echo("search")
	mend := agent.Middleware{Tool: func(ctx context.Context, call *agent.ToolRequest, next agent.ToolHandler) (tool.Result, error) {
		call.Arguments += "}"
		return next(ctx, call)
	}}
	app := expect.Must(agent.New(agent.Config{Model: llmtest.Script(call("search", `{`), say("ok")), Tools: []*tool.Tool{search},
		Middleware: []agent.Middleware{agent.Approval(agent.Rule{Tool: "search", Confirm: true}), mend}}))
	expect.Equal(t, run(t, threadOf(app), agent.Say("go")).Status, weft.Done)
	expect.Equal(t, runs.Load(), 0)
}

func TestApprovalFromTheContextReachesAWorkerInsideATool(t *testing.T) {
	search, runs := echo("search")
	inner := searcher(1, "inner")
	outer := llmtest.Script(call("helper", `{"task":"dig"}`), say("ok"))
	thread := threadOf(loopOf(outer, expect.Must(workerOf("helper", inner, search).Tool())))
	ctx := agent.WithMiddleware(t.Context(), agent.Approval(agent.Rule{Tool: "search", Confirm: true}, agent.Rule{Tool: "helper", Confirm: true}))
	expect.Has(t, string(expect.Must(thread.Invoke(ctx, agent.Say("go"), nil)).Interrupts[0].Value), "helper")
	expect.Has(t, string(expect.Must(thread.Invoke(ctx, weft.Resume(agent.Approve()), nil)).Interrupts[0].Value), "search")
	expect.Equal(t, answerOf(t, expect.Must(thread.Invoke(ctx, weft.Resume(agent.Approve()), nil))).Content, "ok")
	expect.Equal(t, runs.Load(), 1)
	expect.Equal(t, len(inner.Requests()), 2)
}

func TestADecisionHoldsAfterItsRuleIsRemoved(t *testing.T) {
	for name, rule := range map[string]agent.Rule{"confirm": {Tool: "send", Confirm: true}, "review": {Tool: "send", Review: true}} {
		t.Run(name, func(t *testing.T) {
			send, sends := echo("send")
			model := llmtest.Script(call("send", `{"q":"secret"}`), say("ok"))
			db, key := store.NewMemory(), weft.Key{ID: "t"}
			run(t, guarded(model, rule, send).Thread(db, key), agent.Say("go"))
			before := sends.Load()
			run(t, expect.Must(agent.New(agent.Config{Model: model, Tools: []*tool.Tool{send}})).Thread(db, key), weft.Resume(agent.Reject("no")))
			expect.Equal(t, sends.Load(), before)
			expect.Has(t, sent(model, 1), "Their reason: no", "!send got secret")
		})
	}
}

func TestTwoRulesForOneToolAskOnce(t *testing.T) {
	send, sends := echo("send")
	rule := agent.Rule{Tool: "send", Confirm: true}
	thread := threadOf(guarded(llmtest.Script(call("send", `{}`), say("ok")), rule, send))
	ctx := agent.WithMiddleware(t.Context(), agent.Approval(rule))
	expect.Equal(t, expect.Must(thread.Invoke(ctx, agent.Say("go"), nil)).Status, weft.Interrupted)
	expect.Equal(t, expect.Must(thread.Invoke(ctx, weft.Resume(agent.Approve()), nil)).Status, weft.Done)
	expect.Equal(t, sends.Load(), 1)
}

// needs returns a rule that has a role decide on the calls that hold a word.
func needs(role, word string) agent.Rule {
	return agent.Rule{Tool: "send", Confirm: true, Role: role, When: func(_ context.Context, args json.RawMessage) (bool, error) {
		return strings.Contains(string(args), word), nil
	}}
}

func TestAnEditIsNoWayAroundARole(t *testing.T) {
	owner, manager, director := agent.Rule{Tool: "send", Confirm: true}, needs("manager", "big"), needs("director", "huge")
	review := manager
	review.Confirm, review.Review = false, true
	edit := func(q string) agent.Decisions { return agent.Edit([]byte(`{"q":"` + q + `"}`)) }
	for name, c := range map[string]struct {
		middleware []agent.Middleware
		first      string
		decisions  []agent.Decisions
		asked      string
	}{
		"in one Approval": {[]agent.Middleware{agent.Approval(owner, manager)}, "small",
			[]agent.Decisions{edit("big"), agent.Approve()}, "confirm:|confirm:manager|"},
		"further in": {[]agent.Middleware{agent.Approval(manager), agent.Approval(owner)}, "small",
			[]agent.Decisions{edit("big"), agent.Approve()}, "confirm:|confirm:manager|"},
		"around a review": {[]agent.Middleware{agent.Approval(review), agent.Approval(owner)}, "small",
			[]agent.Decisions{edit("big"), agent.Approve()}, "confirm:|review:manager|"},
		"by another role": {[]agent.Middleware{agent.Approval(owner, manager, director)}, "big huge",
			[]agent.Decisions{agent.Approve(), edit("big huge 2"), agent.Approve()}, "confirm:manager|confirm:director|confirm:manager|"},
	} {
		t.Run(name, func(t *testing.T) {
			send, sends := echo("send")
			model := llmtest.Script(call("send", `{"q":"`+c.first+`"}`), say("ok"))
			thread := threadOf(expect.Must(agent.New(agent.Config{Model: model, Tools: []*tool.Tool{send}, Middleware: c.middleware})))
			r, asked := run(t, thread, agent.Say("go")), ""
			for i := 0; i < len(c.decisions) && len(r.Interrupts) > 0; i++ {
				var req agent.ApprovalRequest
				expect.Equal(t, json.Unmarshal(r.Interrupts[0].Value, &req), nil)
				asked += string(req.Stage) + ":" + req.Role + "|"
				r = run(t, thread, weft.Resume(c.decisions[i]))
			}
			expect.Equal(t, asked, c.asked)
			expect.Equal(t, r.Status, weft.Done)
			expect.Equal(t, sends.Load(), 1)
		})
	}
}
