package config

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/cli/internal/builtin"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool/search"
)

func serve(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

// open returns the runtime of a file, with a mock provider that gives the
// replies, and a mock SearXNG.
func open(t *testing.T, text string, opts Options, replies ...llmtest.Reply) (*Runtime, *llmtest.Model) {
	t.Helper()
	model := llmtest.Script(replies...)
	provider := llmtest.NewServer(model, nil)
	t.Cleanup(provider.Close)
	searx := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"results":[{"title":"新闻","url":"https://news.example/1","content":"发布了新模型"}]}`)
	})
	rt := load(t, text, env{"WEFT_MODEL": "openai:mock", "OPENAI_BASE_URL": provider.URL, "OPENAI_API_KEY": secret, "SEARXNG_URL": searx}).Open(opts)
	t.Cleanup(func() { must(t, rt.Close()) })
	return rt, model
}

func thread(t *testing.T, rt *Runtime, name string, db store.Store, owner string) *weft.Thread[weft.Map] {
	t.Helper()
	a, err := rt.Agent(t.Context(), name)
	must(t, err)
	return a.App.Untyped().Thread(db, weft.Key{Owner: owner, ID: "t"})
}

func say(t *testing.T, th *weft.Thread[weft.Map], text string) *weft.Result[weft.Map] {
	t.Helper()
	result, err := th.Invoke(t.Context(), agent.Say(text), nil)
	must(t, err)
	return result
}

func answerOf(result *weft.Result[weft.Map]) llm.Message {
	answer, _ := agent.Reply(result.Values()["messages"].([]llm.Message))
	return answer
}

func ask(t *testing.T, rt *Runtime, name, text string) llm.Message {
	t.Helper()
	return answerOf(say(t, thread(t, rt, name, store.NewMemory(), "ann"), text))
}

func offered(req *llm.Request) string {
	var names []string
	for _, spec := range req.Tools {
		names = append(names, spec.Name)
	}
	return strings.Join(names, " ")
}

func route(next string) llmtest.Reply {
	return llmtest.Say(fmt.Sprintf(`{"next":%q,"reason":"r","task":"work for %[1]s"}`, next))
}

func TestAssistantKeepsSearchResults(t *testing.T) {
	rt, model := open(t, "", Options{}, llmtest.Call("web_search", `{"query":"OpenAI"}`), llmtest.Say("见 https://news.example/1"), llmtest.Say("不客气"))
	db := store.NewMemory()
	say(t, thread(t, rt, "", db, "ann"), "OpenAI 最近有什么新闻？")
	say(t, thread(t, rt, "", db, "ann"), "谢谢")

	outline, err := rt.Outline("")
	must(t, err)
	state, err := outline.App.Untyped().Thread(db, weft.Key{Owner: "ann", ID: "t"}).State(t.Context())
	must(t, err)
	if found := state.Values["search_results"].([]search.Result); len(found) != 1 || found[0].URL != "https://news.example/1" {
		t.Errorf("search_results = %v", found)
	}
	first := model.Requests()[0]
	contains(t, first.Messages[0].Content, "Cite", "Today is 2")
	contains(t, offered(first), "web_search calculator search_docs read_page weather remember recall")
	t.Logf("the first call has about %d tokens", llm.EstimateTokens(first))
}

func TestDemoAnswersFromRealTools(t *testing.T) {
	rt, _ := open(t, "", Options{Model: "demo"})
	contains(t, ask(t, rt, "", "What is 12 * 34?").Content, "408")
	answer := ask(t, rt, "", "How does Weft resume after a crash?").Content
	best, _, _ := strings.Cut(answer, "Source: ")
	if !strings.Contains(best, "crash") || !regexp.MustCompile(`(?i)resum|again`).MatchString(best) {
		t.Errorf("the manual's best passage is off the point:\n%s", answer)
	}
}

func TestAdjustingABuiltinKeepsTheRest(t *testing.T) {
	rt, model := open(t, `
agents:
  assistant:
    extra_instructions: Be brief.
    extra_tools: [writer]
    memory: {facts: false}
    recursion_limit: 40
  planner: {kind: loop}
  team: {hidden: true}
`, Options{}, llmtest.Call("writer", `{"task":"a haiku"}`), llmtest.Say("the haiku"), llmtest.Say("done"), llmtest.Say("plain"))
	ask(t, rt, "", "hi")
	requests := model.Requests()
	contains(t, requests[0].Messages[0].Content, builtin.Assistant+"\n\nBe brief.")
	contains(t, offered(requests[0]), "weather writer")
	contains(t, requests[2].Messages[3].Content, "the haiku")
	contains(t, ask(t, rt, "planner", "hi").Content, "plain")
	a, _ := rt.Agent(t.Context(), "")
	if a.RecursionLimit != 40 || slices.Contains(a.Tools, "recall") || !rt.file.doc.Agents[assistant].Memory.Summary.on() {
		t.Errorf("got %+v", a)
	}
	for _, hidden := range []string{"team", "writer", "asistant"} {
		if _, err := rt.Agent(t.Context(), hidden); !errors.Is(err, ErrUnknownAgent) {
			t.Errorf("%s: %v", hidden, err)
		}
	}
}

func TestTeamResearchesThenWrites(t *testing.T) {
	rt, model := open(t, "", Options{}, route("researcher"), llmtest.Call("web_search", `{"query":"q"}`), llmtest.Say("facts"),
		route("writer"), llmtest.Say("the article"), route(agent.Finish))
	if got := ask(t, rt, "team", "Write about it"); got.Content != "the article" || got.Limit != "" {
		t.Errorf("got %+v", got)
	}
	contains(t, model.Requests()[4].Messages[1].Content, "facts")
	a, _ := rt.Agent(t.Context(), "team")
	contains(t, fmt.Sprint(a.Tools, a.Models), "[read_page search_docs web_search] [openai:mock]")
}

func TestLimitsEndATurnCleanly(t *testing.T) {
	twice := []llmtest.Reply{route("writer"), llmtest.Say("draft"), route("researcher")}
	calls := []llmtest.Reply{llmtest.Call("calculator", `{"expression":"1+1"}`), llmtest.Say("draft")}
	for _, c := range []struct {
		file, agent string
		opts        Options
		replies     []llmtest.Reply
		limit       llm.Limit
	}{
		{"agents: {team: {max_handoffs: 1}}", "team", Options{}, twice, llm.LimitHandoffs},
		{"agents: {team: {max_handoffs: 9}}", "team", Options{MaxHandoffs: 1}, twice, llm.LimitHandoffs},
		{"agents: {assistant: {budget: {calls: 2}}}", "", Options{}, calls, llm.LimitCalls},
	} {
		rt, _ := open(t, c.file, c.opts, c.replies...)
		if got := ask(t, rt, c.agent, "go"); got.Limit != c.limit || !strings.Contains(got.Content, "draft") {
			t.Errorf("%s: %+v", c.file, got)
		}
	}
}

func TestPlannerReportsThatCodeNeverRan(t *testing.T) {
	rt, _ := open(t, "tools: {run_python: {python: ./no-python}}", Options{},
		llmtest.Say(`{"subtasks":[{"id":"1","description":"write it","assignee":"code_agent","depends_on":[]},{"id":"2","description":"文档","assignee":"writing_agent","depends_on":["1"]}]}`),
		llmtest.Call("run_python", `{"code":"print(1)"}`), llmtest.Say("已测试通过"), llmtest.Say("使用说明"))
	contains(t, ask(t, rt, "planner", "开发一个Python函数计算斐波那契数列，并编写使用说明文档").Content,
		"# 任务完成报告", "执行者: code_agent", "已测试通过\n\n代码检查: 代码未运行: ", "no-python", "执行者: writing_agent", "使用说明")
}

func TestHandoffs(t *testing.T) {
	const file = `
agents:
  triage: {handoffs: [billing]}
  billing: {description: Invoices., handoffs: [triage]}
  sales: {}
  shop: {kind: swarm, workers: [sales, billing]}
`
	for _, name := range []string{"triage", "shop"} {
		rt, _ := open(t, file, Options{}, llmtest.Call("transfer_to_billing", `{}`), llmtest.Say("paid"), llmtest.Say("still me"))
		th := thread(t, rt, name, store.NewMemory(), "ann")
		say(t, th, "my invoice")
		if got := answerOf(say(t, th, "thanks")); got.Name != "billing" || got.Content != "still me" {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestApprovalDependsOnArguments(t *testing.T) {
	for args, asks := range map[string]bool{`{"amount":50}`: false, `{"amount":500}`: true, `{}`: true} {
		var refunds atomic.Int32
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			refunds.Add(1)
			fmt.Fprint(w, "refunded to ", r.Header.Get("X-User"))
		})
		rt, model := open(t, `
endpoints:
  refund:
    description: Refund.
    method: post
    url: `+url+`
    owner_header: X-User
    parameters: {type: object, properties: {amount: {type: number}}}
agents:
  support:
    tools: [refund]
    approvals:
      - {tool: refund, confirm: true, when: args.amount > 100 && owner == "ann", expires: 1h, role: manager}
`, Options{}, llmtest.Call("refund", args), llmtest.Say("done"))
		th := thread(t, rt, "support", store.NewMemory(), "ann")
		result := say(t, th, "refund me")
		if asked := len(result.Interrupts) == 1; asked != asks || asked && refunds.Load() > 0 {
			t.Fatalf("%s: interrupts %v after %d refunds", args, result.Interrupts, refunds.Load())
		}
		if asks {
			contains(t, string(result.Interrupts[0].Value), "manager", "expires_at")
			_, err := th.Invoke(t.Context(), weft.Resume(agent.Approve()), nil)
			must(t, err)
		}
		contains(t, fmt.Sprint(model.Requests()[1].Messages), "refunded to ann")
	}
}

func TestWithheldSearchResultsAreNotKept(t *testing.T) {
	for kept, decision := range []agent.Decisions{agent.Reject("no"), agent.Approve()} {
		rt, _ := open(t, "agents: {assistant: {approvals: [{tool: web_search, review: true}]}}", Options{},
			llmtest.Call("web_search", `{"query":"q"}`), llmtest.Say("done"))
		th := thread(t, rt, "", store.NewMemory(), "ann")
		say(t, th, "search")
		result, err := th.Invoke(context.Background(), weft.Resume(decision), nil)
		must(t, err)
		if found := result.Values()["search_results"].([]search.Result); len(found) != kept {
			t.Errorf("%v keeps %v", decision, found)
		}
	}
}
