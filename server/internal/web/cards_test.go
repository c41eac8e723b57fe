package web_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server"
	"github.com/weft/weft/server/internal/web/browsertest"
	"github.com/weft/weft/tool"
)

// reporter calls search for each query, and then repeats the results that it was given.
func reporter(rule agent.Rule, queries ...string) agent.Config {
	model := llmtest.Func(func(_ context.Context, req *llm.Request) (reply llmtest.Reply) {
		for _, m := range req.Messages {
			if m.Role == llm.RoleTool {
				reply.Text += m.Content + "\n\n"
			}
		}
		if reply.Text == "" {
			for _, query := range queries {
				reply = reply.Call("search", fmt.Sprintf(`{"query": %q}`, query))
			}
		}
		return reply
	})
	rule.Tool = "search"
	return agent.Config{Model: model, Tools: []*tool.Tool{searching("电话 555-0100")}, Middleware: []agent.Middleware{agent.Approval(rule)}}
}

func TestARejectionTellsTheAgentWhyAndSpoilsNoOtherEdit(t *testing.T) {
	page := browsertest.Start(t, serving(t, reporter(agent.Rule{Confirm: true}, "first", "second"))).Open(browsertest.Visit{Owner: "alice"})
	say(page, "Look both up")
	page.Click(".approval:nth-child(2) button", "Edit")
	page.Fill(".approval textarea", `{"query": 7}`)
	page.Click(".approval:first-child button", "Reject")
	page.Fill(".approval input", "It is private.")
	page.Press(kb.Enter)
	page.Wait(".approval:only-child textarea", `{"query": 7}`)

	page.Click(".approval button", "Approve with changes")
	page.Wait(".tail .danger", "not accepted")
	page.Wait(".approval textarea", `{"query": 7}`)
	page.Screenshots("refused-edit")
	page.Click(".approval button", "Cancel")
	page.Click(".approval button", "Approve")
	answered(page, "It is private.")
	answered(page, "555-0100")
	page.Wait(".tool .badge", "Failed")
}

func TestACallAndThenItsResultAreDecidedInChinese(t *testing.T) {
	site := browsertest.Start(t, serving(t, reporter(agent.Rule{Confirm: true, Review: true}, "张三")))
	page := site.Open(browsertest.Visit{Owner: "alice", Language: "zh-CN"})
	say(page, "查一下张三")
	page.Wait(".approval", "要运行 search 吗？")
	page.WaitGone(".approval", "The agent")
	page.Screenshots("confirm-zh")
	page.Click(".approval button", "批准")
	page.Wait(".approval", "请审核 search 的结果")
	page.Wait(".approval .code", "555-0100")
	page.Wait(".approval p", "张三")
	page.WaitGone(".approval", "model")
	page.Click(".approval button", "编辑")
	page.Fill(".approval textarea", "**注意：**电话已隐去")
	page.Screenshots("review-zh")
	page.Click(".approval button", "修改后批准")
	answered(page, "注意：电话已隐去")
	page.WaitGone(".reply, .tool", "555-0100")
}

func TestAGraphsOwnQuestionsAndPlanAreShown(t *testing.T) {
	type state struct {
		Messages []llm.Message       `json:"messages"`
		Plan     []map[string]string `json:"plan"`
	}
	messages := llm.Messages(func(s *state) *[]llm.Message { return &s.Messages })
	plan := weft.Value(func(s *state) *[]map[string]string { return &s.Plan })
	g := weft.New(messages, plan)
	g.Node("plan", func(context.Context, state) (*weft.Command, error) {
		return weft.Update(plan.Set([]map[string]string{{"description": "Find the order", "status": "under way"}})), nil
	})
	g.Node("ask", func(ctx context.Context, _ state) (*weft.Command, error) {
		order, err := weft.Interrupt[string](ctx, "Which order?")
		if err != nil {
			return nil, err
		}
		count, err := weft.Interrupt[int](ctx, map[string]any{"question": "How many?", "most": 5})
		if err != nil {
			return nil, err
		}
		return weft.Update(messages.Append(llm.Assistant(fmt.Sprintf("Returning %d of order %s.", count, order)))), nil
	})
	g.Edge(weft.Start, "plan")
	g.Edge("plan", "ask")
	site := browsertest.Start(t, server.Config{Graphs: map[string]server.Graph{"returns": {App: expect.Must(g.Compile())}}})
	// A thread that has never run has no agent of its own.
	const blank = "0c6b3a52-55d1-4e0b-9d0e-2f8a1c7b9e10"
	site.Call(site.Token("alice"), "POST", "threads", map[string]string{"thread_id": blank}, nil)
	page := site.Open(browsertest.Visit{Owner: "alice", Route: "#/chat/" + blank})
	page.Wait(".chat h1", "Untitled")
	say(page, "I want to return something")
	page.Wait(".approval", "Which order?")
	page.Click(".plan summary", "")
	page.Wait(".plan .badge", "under way")
	page.Fill(".approval input", "1042")
	page.Screenshots("question")
	page.Press(kb.Enter)
	page.Wait(".approval .code", "How many?")
	page.Fill(".approval input", "two")
	page.Press(kb.Enter)
	page.Wait(".tail .danger", "not accepted")
	page.Fill(".approval input", "2")
	page.Press(kb.Enter)
	answered(page, "Returning 2 of order 1042.")
}
