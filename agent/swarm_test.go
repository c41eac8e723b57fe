package agent_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/tool"
)

func swarmOf(workers ...agent.Worker) *weft.Thread[agent.State] {
	return threadOf(expect.Must(agent.NewSwarm(agent.SwarmConfig{Workers: workers})))
}

func TestAHandoffKeepsItsSiblingsResultAndTheNextTurn(t *testing.T) {
	add := tool.New("add", "", func(_ context.Context, n struct{ A, B int }) (int, error) { return n.A + n.B, nil })
	a, b := llmtest.Script(call("add", `{"A":3,"B":4}`).Call("transfer_to_b", `{"task":"price of X"}`)), llmtest.Script(say("one"), say("two"))
	second := workerOf("billing", overHTTP(t, b))
	second.Name = "b"
	thread := swarmOf(workerOf("a", a, add, agent.Handoff("b", "")), second)
	r := run(t, thread, agent.Say("go"))
	expect.Has(t, show(messagesOf(r)), "tool: 7\ntool: The conversation is now with b.")
	expect.Has(t, sent(b, 0), "tool: 7", "The task for b: price of X")
	expect.Equal(t, answerOf(t, run(t, thread, agent.Say("more"))).Content, "two")
}

func TestAgentsThatPassTheBuckAreStopped(t *testing.T) {
	thread := swarmOf(workerOf("a", always(call("transfer_to_b", `{}`)), agent.Handoff("b", "")),
		workerOf("b", always(call("transfer_to_a", `{}`)), agent.Handoff("a", "")))
	r := run(t, thread, agent.Say("go"))
	expect.Equal(t, answerOf(t, r).Limit, llm.LimitRepeat)
	expect.Equal(t, r.Usage.Calls, 6)
}

func TestASwarmNeedsNamedAgents(t *testing.T) {
	_, err := agent.NewSwarm(agent.SwarmConfig{Workers: []agent.Worker{{Name: "a", Agent: loopOf(drafts())}}})
	expect.Has(t, err, "worker a needs a Name")
}

func TestTwoDelegationsInOneTurnOverlapAndBothComeBack(t *testing.T) {
	pair := func() (a, b agent.Worker) {
		meet := meeting(2)
		model := llmtest.Func(func(ctx context.Context, req *llm.Request) llmtest.Reply { meet(ctx); return say("from " + req.Agent) })
		return workerOf("a", model), workerOf("b", model)
	}
	check := func(t *testing.T, app *weft.App[agent.State], boss *llmtest.Model) {
		r := run(t, threadOf(app), agent.Say("go"))
		expect.Has(t, sent(boss, 1), "from a", "from b")
		expect.Equal(t, r.Usage.Calls, 4)
	}
	synctest.Test(t, func(t *testing.T) {
		a, b := pair()
		boss := llmtest.Script(call("a", `{"task":"x"}`).Call("b", `{"task":"y"}`), say("both"))
		check(t, loopOf(boss, expect.Must(a.Tool()), expect.Must(b.Tool())), boss)

		a, b = pair()
		boss = llmtest.Script(call("transfer_to_a", `{}`).Call("transfer_to_b", `{}`), say("both"))
		g := weft.New(agent.Messages)
		g.Subgraph("boss", loopOf(boss, agent.Handoff("a", ""), agent.Handoff("b", ""))).With(weft.NodeOptions{Destinations: []string{"a", "b"}})
		g.Edge(weft.Start, "boss")
		g.Edge("boss", weft.End)
		for _, w := range []agent.Worker{a, b} {
			g.Subgraph(w.Name, w.Agent)
			g.Edge(w.Name, "boss")
		}
		check(t, expect.Must(g.Compile()), boss)
	})
}
