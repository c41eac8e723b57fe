package evaluation

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/agent/remote"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/calc"
	"github.com/weft/weft/tool/search"
	"github.com/weft/weft/tool/weather"
)

func evaluate(t *testing.T, app weft.Compiled, cases string, opts Options) *Report {
	t.Helper()
	if opts.Store == nil {
		opts.Store = store.NewMemory()
	}
	opts.Agent = func(string) (Agent, error) { return Agent{App: app}, nil }
	report, err := Run(t.Context(), expect.Must(parse("cases", cases)), opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func wantAllPassed(t *testing.T, r *Report) {
	t.Helper()
	for _, o := range r.Cases {
		if !o.Passed {
			t.Errorf("%s: %+v", o.ID, o.Telling())
		}
	}
}

// caller calls the tool that the user's first word names, with the rest as its arguments.
func caller() *llmtest.Model {
	return llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		last := req.Messages[len(req.Messages)-1]
		if last.Role == llm.RoleTool {
			return llmtest.Say("got " + last.Content)
		}
		name, arguments, _ := strings.Cut(last.Content, " ")
		return llmtest.Call(name, arguments)
	})
}

type order struct {
	Item   string `json:"item"`
	Report string `json:"report"`
}

// desk asks for a size, charges a card, sleeps for days and waits for a parcel.
func desk(charges *atomic.Int64) *weft.App[order] {
	report := weft.Value(func(s *order) *string { return &s.Report })
	g := weft.New(weft.Value(func(s *order) *string { return &s.Item }), report)
	g.Node("sell", func(ctx context.Context, s order) (*weft.Command, error) {
		size, err := weft.Interrupt[string](ctx, "Which size?")
		if err != nil {
			return nil, err
		}
		receipt, err := weft.Record(ctx, "charge", s.Item, func(context.Context) (int64, error) { return charges.Add(1), nil })
		if err != nil {
			return nil, err
		}
		if err := weft.Sleep(ctx, 72*time.Hour); err != nil {
			return nil, err
		}
		courier, arrived, err := weft.WaitFor[string](ctx, "parcel", time.Hour)
		return weft.Update(report.Set(fmt.Sprint(size, " ", receipt, " ", arrived, " ", courier))), err
	})
	g.Edge(weft.Start, "sell")
	return expect.Must(g.Compile())
}

func TestAGraphsRecordsAndWaitsAreStoodInFor(t *testing.T) {
	var charges atomic.Int64
	const bare = `{"id": "neutral", "input": {"item": "hat"}, "answers": "M", "expect": {"contains": "M %d false", "tools": "charge"}}`
	wantAllPassed(t, evaluate(t, desk(&charges), fmt.Sprintf(bare, 0)+`
{"id": "asks", "input": {"item": "hat"}, "expect": {"contains": "Which size?", "not_tools": "charge"}}
{"id": "given", "input": {"item": "hat"}, "answers": ["L"], "results": {"charge": 77, "parcel": "DHL"}, "expect": {"contains": "L 77 true DHL"}}`,
		Options{}))
	if charges.Load() != 0 {
		t.Errorf("the card was charged %d times", charges.Load())
	}
	wantAllPassed(t, evaluate(t, desk(&charges), fmt.Sprintf(bare, 1), Options{Allowed: []string{"charge"}}))
}

func TestAGraphsThreadBecomesACaseOfItsBranch(t *testing.T) {
	var charges atomic.Int64
	item, report := weft.Value(func(s *order) *string { return &s.Item }), weft.Value(func(s *order) *string { return &s.Report })
	g := weft.New(item, report)
	g.Node("sell", func(ctx context.Context, s order) (*weft.Command, error) {
		receipt, err := weft.Record(ctx, "charge", s.Item, func(context.Context) (int64, error) { return charges.Add(1), nil })
		return weft.Update(report.Set(fmt.Sprint(s.Item, receipt))), err
	})
	g.Edge(weft.Start, "sell")
	app, db, key := expect.Must(g.Compile()), store.NewMemory(), store.Key{ID: "real"}
	first := expect.Must(app.Thread(db, key).Invoke(t.Context(), weft.Update(item.Set("hat")), nil))
	expect.Must(app.Thread(db, key).Invoke(t.Context(), weft.Update(item.Set("dropped")), nil))
	expect.Must(app.Thread(db, key).Invoke(t.Context(), weft.Update(item.Set("cap")), &weft.RunOptions{From: first.CheckpointID}))

	j := expect.Must(journal.Read(t.Context(), db, key))
	line := string(expect.Must(jsonx.Marshal(expect.Must(FromThread(t.Context(), db, j, j.Root.Head)))))
	got := evaluate(t, app, line, Options{}).Cases[0].Telling()
	if got.Status != Passed || got.Answer != `{"item":"cap","report":"cap3"}` || charges.Load() != 3 || strings.Contains(line, "dropped") {
		t.Errorf("%s gives %+v, after %d charges", line, got, charges.Load())
	}
}

func TestNoEffectIsReachedThroughAWorkerOrARemoteAgent(t *testing.T) {
	var effects atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { effects.Add(1) }))
	defer server.Close()
	refund := tool.New("refund", "Refund.", func(context.Context, struct{}) (int64, error) { return effects.Add(1), nil })
	clerk := expect.Must(agent.New(agent.Config{Name: "clerk", Model: caller(), Tools: []*tool.Tool{refund}}))
	far := expect.Must(remote.New(remote.Config{Name: "far", Protocol: remote.A2A, URL: server.URL}))
	app := expect.Must(agent.New(agent.Config{Model: caller(), Tools: []*tool.Tool{
		expect.Must(agent.Worker{Name: "clerk", Description: "Refunds.", Agent: clerk}.Tool()),
		expect.Must(agent.Worker{Name: "ask_far", Description: "Ships.", Agent: far}.Tool()),
	}}))
	wantAllPassed(t, evaluate(t, app, `
{"id": "worker", "input": "clerk {\"task\": \"refund {}\"}", "expect": {"contains": "got got OK", "tools": ["Clerk", "ｒｅｆｕｎｄ."]}}
{"id": "remote", "input": "ask_far {\"task\": \"ship\"}", "results": {"far": "Shipped."}, "expect": {"contains": "got Shipped."}}`, Options{}))
	if effects.Load() != 0 {
		t.Errorf("there were %d effects", effects.Load())
	}
}

func TestAnAgentThatIsHandedTheConversationCountsAsCalled(t *testing.T) {
	front := expect.Must(agent.New(agent.Config{Name: "front", Model: caller(), Tools: []*tool.Tool{agent.Handoff("billing", "Bills.")}}))
	billing := expect.Must(agent.New(agent.Config{Name: "billing", Model: caller()}))
	app := expect.Must(agent.NewSwarm(agent.SwarmConfig{Workers: []agent.Worker{{Name: "front", Agent: front}, {Name: "billing", Agent: billing}}}))
	wantAllPassed(t, evaluate(t, app, `{"id": "a", "input": "transfer_to_billing {}", "expect": {"tools": "billing"}}`, Options{}))
}

func TestEachTrialHasFactsOfItsOwn(t *testing.T) {
	db := store.NewMemory()
	app := expect.Must(agent.New(agent.Config{Model: caller(), Tools: []*tool.Tool{agent.Remember(), agent.Recall()}}))
	wantAllPassed(t, evaluate(t, app, `
{"id": "keeps", "input": ["remember {\"fact\": \"lives in Lyon\"}", "recall {\"query\": \"lives\"}"], "expect": {"contains": "Lyon"}}
{"id": "apart", "input": "recall {\"query\": \"lives\"}", "expect": {"not_contains": "Lyon", "tools": "recall"}}`,
		Options{Store: db, User: "ann", Parallel: 1}))
	if found := expect.Must(db.SearchItems(t.Context(), "ann", store.ItemQuery{})); len(found) > 0 {
		t.Errorf("the user has the items %v", found)
	}
}

func TestTheBudgetIsKeptAndFailsNoCase(t *testing.T) {
	echo := tool.New("echo", "Echo.", func(context.Context, struct{}) (string, error) { return strings.Repeat("word ", 200), nil })
	echo.ReadOnly = true
	var cases strings.Builder
	for i := range 100 {
		fmt.Fprintf(&cases, `{"id": %d, "input": "echo {}", "expect": {"contains": "got word"}}`, i)
	}
	for _, limit := range []int64{10000, 20000} {
		db, model := store.NewMemory(), caller()
		app := expect.Must(agent.New(agent.Config{Model: model, Tools: []*tool.Tool{echo}}))
		r := evaluate(t, app, cases.String(), Options{Store: db, Parallel: 8, MaxTokens: limit})
		if spent := r.Usage.InputTokens + r.Usage.OutputTokens; spent > limit || r.Passed == 0 || r.Unfinished != 100-r.Passed {
			t.Errorf("under %d tokens: %+v", limit, r.Summary)
		}
		r = evaluate(t, app, cases.String(), Options{Store: db})
		wantAllPassed(t, r)
		if calls := len(model.Requests()); !r.Resumed || int64(calls) != r.Usage.Calls || calls != 200 {
			t.Errorf("after %d tokens it made %d calls: %+v", limit, calls, r.Summary)
		}
	}
}

// flaky is model, but out of credit at its nth call.
func flaky(n int64, model llm.Model) llm.Model { return &failing{Model: model, at: n} }

type failing struct {
	llm.Model
	at    int64
	calls atomic.Int64
}

func (f *failing) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	if f.calls.Add(1) == f.at {
		return nil, &llm.Error{Kind: llm.ErrQuota}
	}
	return f.Model.Generate(ctx, req, emit)
}

// wantOneStop checks that a case stops at an outage and then passes, with as many calls as if there had been none.
func wantOneStop(t *testing.T, app weft.Compiled, cases string, model *llmtest.Model, calls int) {
	t.Helper()
	db := store.NewMemory()
	if r := evaluate(t, app, cases, Options{Store: db}); r.Errors != 1 {
		t.Errorf("got %+v", r.Cases)
	}
	r := evaluate(t, app, cases, Options{Store: db})
	wantAllPassed(t, r)
	if made := len(model.Requests()); made != calls || r.Usage.Calls != int64(calls) {
		t.Errorf("it made %d calls and reports %d, want %d", made, r.Usage.Calls, calls)
	}
}

func TestATrialGoesOnFromBeforeAWorkersOutage(t *testing.T) {
	model := llmtest.Script(llmtest.Call("w", `{"task": "height"}`),
		llmtest.Call("calculator", `{"expression": "8848+1"}`), llmtest.Say("8849"), llmtest.Say("It is 8849."))
	worker := expect.Must(agent.New(agent.Config{Name: "w", Model: flaky(2, model), Tools: []*tool.Tool{calc.New()}}))
	ask := expect.Must(agent.Worker{Name: "w", Description: "Knows.", Agent: worker}.Tool())
	app := expect.Must(agent.New(agent.Config{Model: model, Tools: []*tool.Tool{ask}}))
	wantOneStop(t, app, `{"id": "a", "input": "Height?", "expect": {"contains": "is 8849", "max_calls": 4}}`, model, 4)
}

func TestAPlansOtherSubtasksAreNotPaidForAgainAfterAnOutage(t *testing.T) {
	model := llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		if req.Format == nil {
			return llmtest.Say("Done.")
		}
		return llmtest.Say(`{"subtasks": [{"id": 1, "description": "one", "assignee": "a", "depends_on": []},
			{"id": 2, "description": "two", "assignee": "b", "depends_on": []}]}`)
	})
	app := expect.Must(agent.NewPlanner(agent.PlannerConfig{Model: model, Workers: []agent.Worker{
		{Name: "a", Description: "A.", Agent: expect.Must(agent.New(agent.Config{Model: flaky(1, model)}))},
		{Name: "b", Description: "B.", Agent: expect.Must(agent.New(agent.Config{Model: model}))},
	}}))
	wantOneStop(t, app, `{"id": "a", "input": "Do both.", "expect": {"not_contains": "credit"}}`, model, 3)
}

func TestATrialStopsAtAnOutageThatItsCodeSwallows(t *testing.T) {
	ask := func(ctx context.Context, model llm.Model, question string) string {
		resp, err := llm.Call(ctx, model, &llm.Request{Messages: []llm.Message{llm.User(question)}})
		if err != nil {
			return "no idea"
		}
		return resp.Message.Content
	}
	model := llmtest.Script(llmtest.Say("one"), llmtest.Say("two"))
	once, report := flaky(2, model), weft.Value(func(s *order) *string { return &s.Report })
	g := weft.New(weft.Value(func(s *order) *string { return &s.Item }), report)
	g.Node("ask", func(ctx context.Context, _ order) (*weft.Command, error) {
		both, _ := weft.RecordLogic(ctx, "both", nil, func(ctx context.Context) (string, error) {
			return ask(ctx, once, "First?") + " " + ask(ctx, once, "Second?"), nil
		})
		return weft.Update(report.Set(both)), nil
	})
	g.Edge(weft.Start, "ask")
	wantOneStop(t, expect.Must(g.Compile()), `{"id": "a", "input": {"item": "x"}, "expect": {"contains": "one two"}}`, model, 2)
}

func TestOnlyAFailureThatMayPassLeavesATrialWithoutAResult(t *testing.T) {
	for failure, want := range map[*llm.Error]Status{
		{Kind: llm.ErrRequest, Status: 400}:                  Failed,
		{Kind: llm.ErrRequest, Status: 422}:                  Failed,
		{Kind: llm.ErrRequest, Final: true}:                  Failed,
		{Kind: llm.ErrRequest, Status: 404}:                  Errored,
		{Kind: llm.ErrRequest, Status: 308}:                  Errored,
		{Kind: llm.ErrAuth, Status: 401}:                     Errored,
		{Kind: llm.ErrAuth, Status: 403}:                     Errored,
		{Kind: llm.ErrUnavailable, Status: 503, Final: true}: Errored,
	} {
		failure.Message = "the cause"
		model := llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply { return llmtest.Fail(failure) })
		app := expect.Must(agent.New(agent.Config{Model: model}))
		got := evaluate(t, app, `{"id": "a", "input": "hi"}`, Options{}).Cases[0].Telling()
		if got.Status != want || !strings.Contains(got.Reasons[0], "the cause") {
			t.Errorf("%v gives %+v, want %s", failure, got, want)
		}
	}
}

func TestAToolsOutageIsToldFromItsOtherErrors(t *testing.T) {
	var status atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer server.Close()
	searcher := search.New(search.SearXNG(search.Config{BaseURL: server.URL}))
	renamed := *searcher
	renamed.Name = "lookup"
	forecast := weather.New(&weather.Options{ForecastURL: server.URL, GeocodingURL: server.URL})
	app := expect.Must(agent.New(agent.Config{Model: caller(), Tools: []*tool.Tool{searcher, &renamed, forecast}}))
	for _, c := range []struct {
		input  string
		status int64
		want   Status
	}{
		{`web_search {"query": "news"}`, 503, Errored},
		{`web_search {"query": "news"}`, 400, Failed},
		{`web_search {"query": " "}`, 503, Failed},
		{`lookup {"query": "news"}`, 429, Errored},
		{`weather {"place": "Lyon"}`, 503, Errored},
		{`weather {"place": "Lyon"}`, 400, Failed},
	} {
		status.Store(c.status)
		line := fmt.Sprintf(`{"id": "a", "input": %q, "expect": {"contains": "sunny"}}`, c.input)
		if got := evaluate(t, app, line, Options{}).Cases[0].Telling(); got.Status != c.want {
			t.Errorf("%s under HTTP %d gives %+v, want %s", c.input, c.status, got, c.want)
		}
	}
}

func TestAnEvaluationThatIsUnderWayIsNotJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		app := expect.Must(agent.New(agent.Config{Model: llmtest.Script(llmtest.Reply{Text: "Hi.", Wait: answer})}))
		suite := expect.Must(parse("cases", `{"id": "a", "input": "hi"}`))
		opts := Options{Store: store.NewMemory(), Agent: func(string) (Agent, error) { return Agent{App: app}, nil }}
		first := make(chan *Report)
		go func() { first <- expect.Must(Run(t.Context(), suite, opts)) }()
		synctest.Wait()
		if _, err := Run(t.Context(), suite, opts); err == nil || !strings.Contains(err.Error(), "already under way") {
			t.Errorf("the second got %v", err)
		}
		close(answer)
		wantAllPassed(t, <-first)
	})
}
