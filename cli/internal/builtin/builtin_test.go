package builtin

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/python"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// coder returns a thread whose run_python has the outcome that its code names.
func coder(t *testing.T, model llm.Model, middleware ...agent.Middleware) *weft.Thread[agent.State] {
	run := tool.New("run_python", "Run.", func(_ context.Context, a struct {
		Code string `json:"code"`
	}) (tool.Result, error) {
		exit, ok := map[string]python.Execution{"pass": {}, "raise": {ExitCode: 1}, "spin": {ExitCode: 137, Limit: "time"}}[a.Code]
		if !ok {
			return tool.Result{}, errors.New("no sandbox\nhere")
		}
		return tool.Result{Content: "output", IsError: exit.ExitCode != 0, Artifact: exit}, nil
	})
	app, err := agent.New(agent.Config{Model: model, Tools: []*tool.Tool{run}, Middleware: append(middleware, Verdict())})
	must(t, err)
	return app.Thread(store.NewMemory(), weft.Key{Owner: "ann", ID: "t"})
}

func TestVerdictComesFromToolResults(t *testing.T) {
	const claim = "All tests pass."
	for _, c := range []struct{ task, runs, want string }{
		{"fib", "", "never ran, as the model did not call run_python."},
		{"fib", "raise pass", "ran successfully (exit code 0)."},
		{"fib", "pass raise", "ran and failed (exit code 1)."},
		{"fib", "spin", "stopped at its time limit."},
		{"fib", "refused", "no sandbox here"},
		{"fib", "pass refused", "earlier code ran, but the last never ran"},
		{"写一个函数", "pass", "代码检查: 代码已运行成功"},
	} {
		var replies []llmtest.Reply
		for code := range strings.FieldsSeq(c.runs) {
			replies = append(replies, llmtest.Call("run_python", `{"code":"`+code+`"}`))
		}
		result, err := coder(t, llmtest.Script(append(replies, llmtest.Say(claim))...)).Invoke(t.Context(), agent.Say(c.task), nil)
		must(t, err)
		messages := result.Values().Messages
		own, answer := messages[len(messages)-2], messages[len(messages)-1]
		line, ok := strings.CutPrefix(answer.Content, claim+"\n\n")
		if own.Content != claim || !ok || !strings.Contains(line, c.want) || strings.Contains(line, "\n") {
			t.Errorf("runs %q: %q, then %q", c.runs, own.Content, answer.Content)
		}
	}
}

func TestVerdictIsAboutThisTurnAndIsNotResent(t *testing.T) {
	model := llmtest.Script(llmtest.Call("run_python", `{"code":"pass"}`), llmtest.Say("first"), llmtest.Say("```python\nx = 1"))
	th := coder(t, model)
	_, err := th.Invoke(t.Context(), agent.Say("one"), nil)
	must(t, err)
	result, err := th.Invoke(t.Context(), agent.Say("two"), nil)
	must(t, err)
	if answer, _ := agent.Reply(result.Values().Messages); !strings.Contains(answer.Content, "x = 1\n```\n\nCode check: the code never ran") {
		t.Errorf("got %q", answer.Content)
	}
	for _, m := range model.Requests()[2].Messages {
		if strings.Contains(m.Content, "Code check") {
			t.Errorf("the model was sent %q", m.Content)
		}
	}
}

func TestVerdictAfterAPersonSteppedIn(t *testing.T) {
	for _, c := range []struct {
		review   bool
		decision agent.Decisions
		want     string
	}{
		{false, agent.Reject("not now"), "never ran: A person rejected"},
		{true, agent.Reject("private"), "outcome is unknown"},
		{true, agent.Edit([]byte(`{"result":"fine"}`)), "outcome is unknown"},
		{true, agent.Approve(), "ran successfully"},
	} {
		model := llmtest.Script(llmtest.Call("run_python", `{"code":"pass"}`), llmtest.Say("done"))
		th := coder(t, model, agent.Approval(agent.Rule{Tool: "run_python", Confirm: !c.review, Review: c.review}))
		_, err := th.Invoke(t.Context(), agent.Say("go"), nil)
		must(t, err)
		result, err := th.Invoke(t.Context(), weft.Resume(c.decision), nil)
		must(t, err)
		if answer, _ := agent.Reply(result.Values().Messages); !strings.Contains(answer.Content, c.want) {
			t.Errorf("%v: %q", c.decision, answer.Content)
		}
	}
}

func TestResumingOnALaterDayRepeatsNoCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := llmtest.Script(llmtest.Say("once"), llmtest.Say("next turn"))
		failure := errors.New("cut off after the reply")
		app, err := NewSearcher(agent.Config{Model: model, InstructionsFunc: Today, Middleware: []agent.Middleware{{
			Model: func(ctx context.Context, call *agent.ModelRequest, next agent.ModelHandler) (*llm.Response, error) {
				resp, err := next(ctx, call)
				return resp, errors.Join(err, failure)
			},
		}}})
		must(t, err)
		th := app.Thread(store.NewMemory(), weft.Key{Owner: "ann", ID: "t"})
		_, err = th.Invoke(t.Context(), agent.Say("hi"), nil)
		if !errors.Is(err, failure) {
			t.Fatal(err)
		}
		failure = nil
		time.Sleep(72 * time.Hour)
		for _, input := range []*weft.Command{nil, agent.Say("and now?")} {
			_, err = th.Invoke(t.Context(), input, nil)
			must(t, err)
		}
		requests := model.Requests()
		if len(requests) != 2 || !strings.HasPrefix(requests[1].Messages[0].Content, "Today is "+time.Now().Format(time.DateOnly)) {
			t.Errorf("%d calls, the last with %v", len(requests), requests[len(requests)-1].Messages)
		}
	})
}
