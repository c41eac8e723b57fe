package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/tool"
)

const writtenCall = `<tool_call>{"name": "search", "arguments": {"q": "tea"}}</tool_call>`

func confirming(model llm.Model, t *tool.Tool) *weft.App[agent.State] {
	return expect.Must(agent.New(agent.Config{
		Name: "w", Model: model, Tools: []*tool.Tool{t}, Middleware: []agent.Middleware{agent.Approval(agent.Rule{Tool: t.Name, Confirm: true})},
	}))
}

func TestACallWrittenAsTextIsMadeThroughTheUsualApproval(t *testing.T) {
	search, runs := echo("search")
	thread := threadOf(confirming(overHTTP(t, llmtest.Script(say("Let me look. "+writtenCall), say("found"))), search))
	var stream string
	r := runWith(t, thread, agent.Say("tea?"), streamed(&stream))
	expect.Equal(t, stream, "w:Let |w:me |w:look. |")
	expect.Has(t, string(r.Interrupts[0].Value), `"q":"tea"`)
	expect.Equal(t, runs.Load(), 0)
	expect.Has(t, show(messagesOf(run(t, thread, weft.Resume(agent.Approve())))), "search got tea", "found", "!tool_call")
}

func TestACallThatCannotBeUsedGoesBackToTheModel(t *testing.T) {
	for name, bad := range map[string]llmtest.Reply{
		"as text":         say("Looking.\n" + writtenCall + "\nIt is green."),
		"by the provider": {Text: "Looking.\n", Err: &llm.Error{Kind: llm.ErrToolCall, Message: "tool call validation failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			model := llmtest.Script(bad, say("I cannot tell."))
			var stream string
			r := runWith(t, threadOf(loopOf(overHTTP(t, model), searchTool())), agent.Say("tea?"), streamed(&stream))
			expect.Equal(t, answerOf(t, r).Content, "Looking.\nI cannot tell.")
			expect.Equal(t, strings.NewReplacer(":", "", "|", "").Replace(stream), "Looking.\nI cannot tell.")
			expect.Has(t, sent(model, 1), "did not run")

			_, err := threadOf(loopOf(always(bad), searchTool())).Invoke(t.Context(), agent.Say("tea?"), nil)
			expect.Equal(t, errors.Is(err, llm.ErrToolCall), true)
		})
	}
}

func TestMarkupIsNoAnswerWhereNoToolMayRun(t *testing.T) {
	expect.Has(t, answerOf(t, run(t, threadOf(loopOf(always(say(writtenCall)))), agent.Say("tea?"))).Content, "Stopped early", "!tool_call")
	last := runWith(t, threadOf(loopOf(always(say(writtenCall)), searchTool())), agent.Say("tea?"), weft.RunOptions{Budget: weft.Budget{Calls: 1}})
	expect.Has(t, answerOf(t, last).Content, "Stopped early", "!tool_call")
}

func TestAnExplanationOfMarkupIsStreamedWholeAndRunsNothing(t *testing.T) {
	text := "Qwen writes `" + writtenCall + "` for that."
	var stream string
	r := runWith(t, threadOf(loopOf(llmtest.Script(say(text)), searchTool())), agent.Say("how?"), streamed(&stream))
	expect.Equal(t, answerOf(t, r).Content, text)
	expect.Equal(t, strings.ReplaceAll(strings.TrimPrefix(stream, ":"), "|:", ""), text+"|")
}

func TestThinkingWithOnlyAClosingTagIsNotTheAnswer(t *testing.T) {
	thread := threadOf(loopOf(always(say("The user wants a sum. Maybe 5. No.\n</think>\n\nfour"))))
	var last llm.Chunk
	answer := answerOf(t, runWith(t, thread, agent.Say("2+2?"), weft.RunOptions{Observe: func(e weft.Event[weft.Map]) {
		if chunk, ok := e.Data.(llm.Chunk); ok {
			last = chunk
		}
	}}))
	expect.Equal(t, answer.Content, "four")
	expect.Has(t, answer.Reasoning, "Maybe 5")
	expect.Equal(t, last.Text == "four" && last.Replaces != "" && last.MessageID == answer.ID, true)

	var stream string // Now the model is known for it.
	runWith(t, thread, agent.Say("2+2?"), streamed(&stream))
	expect.Equal(t, stream, ":four|")
}

func TestArgumentsWithOneReadingAreMendedBeforeTheApproval(t *testing.T) {
	var got []string
	orders := &tool.Tool{
		Name: "orders",
		Schema: json.RawMessage(`{"type":"object","required":["order"],"$defs":{"when":{"type":"object","properties":{"days":{"type":"integer"}}}},
			"properties":{"order":{"type":"string"},"limit":{"anyOf":[{"type":"integer"},{"type":"null"}]},"open":{"type":"boolean"},
			"tags":{"type":"array","items":{"type":"string"}},"when":{"$ref":"#/$defs/when"}}}`),
		Run: func(_ context.Context, args json.RawMessage) (tool.Result, error) {
			got = append(got, string(args))
			return tool.Result{Content: "ok"}, nil
		},
	}
	for written, want := range map[string]string{
		`{"order":"a","limit":"5"}`:                 `{"limit":5,"order":"a"}`,
		`{"order":"a","tags":"[\"a\",\"b\"]"}`:      `{"order":"a","tags":["a","b"]}`,
		`{"order":70}`:                              `{"order":"70"}`,
		`{"order":12345678901234567891}`:            `{"order":"12345678901234567891"}`,
		`{"order":"a","open":"True","tags":null}`:   `{"open":true,"order":"a"}`,
		`{"order":"a","when":"{\"days\":\"3\"}"}`:   `{"order":"a","when":{"days":3}}`,
		`"{\"order\":\"a\"}"`:                       `{"order":"a"}`,
		`{"order":"007","tags":[1],"limit":"null"}`: `{"limit":null,"order":"007","tags":["1"]}`,
	} {
		got = nil
		thread := threadOf(confirming(llmtest.Script(call("orders", written), say("done")), orders))
		expect.Has(t, string(run(t, thread, agent.Say("hi")).Interrupts[0].Value), `"args":`+want)
		run(t, thread, weft.Resume(agent.Approve()))
		expect.Equal(t, strings.Join(got, " "), want)
	}
	for _, doubtful := range []string{`{"order":"a","limit":"5.5"}`, `{"order":"a","limit":"1,000"}`, `{"order":"a","tags":"a, b"}`, `{"order":null}`} {
		expect.Equal(t, expect.Must(orders.Call(t.Context(), doubtful)).IsError, true)
	}
}

// stubborn returns a model that makes the same call until it has so many results.
func stubborn(name, arguments string, times int) *llmtest.Model {
	return llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		text := show(req.Messages)
		if strings.Count(text[strings.LastIndex(text, "user: "):], "\ntool: ") >= times {
			return say("I give up.")
		}
		return call(name, arguments)
	})
}

func TestARejectedCallIsNotPutToAPersonAgainInThatTurn(t *testing.T) {
	refund, runs := echo("refund")
	worker := agent.Worker{Name: "w", Agent: confirming(stubborn("refund", `{"q":"1"}`, 2), refund)}
	routes := func(_ context.Context, s agent.SupervisorState) (agent.Route, error) {
		return []agent.Route{{Next: "w", Task: "refund"}, {Next: "w", Task: "try again"}, {Next: agent.Finish}}[len(s.Assignments)], nil
	}
	for name, app := range map[string]weft.Compiled{
		"a loop":           worker.Agent,
		"a worker as tool": loopOf(stubborn("w", `{"task":"refund"}`, 2), expect.Must(worker.Tool())),
		"a supervisor":     expect.Must(agent.NewSupervisor(agent.SupervisorConfig{Router: routes, Workers: []agent.Worker{worker}})),
		"a planner":        expect.Must(agent.NewPlanner(agent.PlannerConfig{Model: always(plan("a w", "b w a")), Workers: []agent.Worker{worker}})),
	} {
		t.Run(name, func(t *testing.T) {
			thread := threadOf(app.Untyped())
			for range 2 { // A new turn asks again.
				expect.Equal(t, len(run(t, thread, agent.Say("refund me")).Interrupts), 1)
				expect.Has(t, answerOf(t, run(t, thread, weft.Resume(agent.Reject("no")))).Content, "I give up.")
			}
			expect.Equal(t, runs.Load(), 0)
		})
	}
}
