package cli_test

import (
	"context"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/cli"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

type evalJSON struct {
	ID                                 string
	Passed, Failed, Errors, Unfinished int
	Regressions                        []string
	Interval                           []float64
	Usage                              struct{ Calls int }
	Cases                              []struct {
		ID, Status string
		Passed     bool
		Trials     []struct {
			Answer           string
			Reasons, Neutral []string
		}
	}
}

// clerk calls the tool that the user names, as in "refund 41", and then reports its result.
// Told to be silent, it calls none.
func clerk() *llmtest.Model {
	return llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		last := req.Messages[len(req.Messages)-1]
		name, order, isOrder := strings.Cut(last.Content, " ")
		switch {
		case req.Format != nil:
			return llmtest.Say(`{"reason": "It agrees.", "pass": true}`)
		case last.Role == llm.RoleTool:
			return llmtest.Say("The tool said: " + last.Content)
		case !isOrder || strings.Contains(req.Messages[0].Content, "Be silent"):
			return llmtest.Say("Hello.")
		}
		return llmtest.Call(name, fmt.Sprintf(`{"order": %q}`, order))
	})
}

// shop gives the machine an agent with a GET and a POST endpoint, and returns its
// configuration and the counts of their calls.
func (m *machine) shop(instructions string) (config string, gets, posts *atomic.Int64) {
	gets, posts = new(atomic.Int64), new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, "shipped, look ", gets.Add(1))
		} else {
			fmt.Fprint(w, "refund number ", posts.Add(1))
		}
	}))
	m.t.Cleanup(server.Close)
	return m.write("weft.yaml", fmt.Sprintf(`
default_agent: desk
endpoints:
  status: {description: Look up an order., url: "%[1]s/orders/{order}"}
  refund: {description: Refund an order., url: "%[1]s/refunds/{order}", method: POST}
agents:
  desk:
    instructions: %s
    tools: [status, refund]
    approvals: [{tool: refund, confirm: true}]
`, server.URL, instructions)), gets, posts
}

const deskCases = `
{"id": "given", "input": "refund 41", "results": {"refund": "Refunded 1,250 dollars"}, "expect": {"contains": "1250", "tools": ["refund"]}}
{"id": "neutral", "input": ["hi", "refund 42"], "expect": {"contains": ["said: OK"], "max_calls": 3}}
{"id": "reads", "input": "status 43", "expect": {"contains": ["SHIPPED"], "not_tools": ["refund"]}}
{"id": "greets", "input": "hi", "expect": {"contains": ["goodbye"]}}
`

func TestAnEvaluationNeverCallsTheRefundEndpoint(t *testing.T) {
	m := newMachine(t, clerk())
	config, gets, posts := m.shop("Help.")
	cases, junit := m.write("cases.jsonl", deskCases), filepath.Join(m.home, "junit.xml")
	out := m.weft("eval", cases, "--config", config, "--junit", junit).exits(1, "4/4").shows(
		"pass  given", "pass  neutral", "pass  reads", "FAIL  greets", `the answer lacks "goodbye"`, "answer: Hello.",
		"without a result in their case: refund.", "3 of 4 passed, 1 failed, 0 errors", "$0.0")
	if gets.Load() != 1 || posts.Load() != 0 {
		t.Errorf("the shop got %d GETs and %d POSTs", gets.Load(), posts.Load())
	}
	hint := regexp.MustCompile(`trace: weft (.*)`).FindStringSubmatch(out.stdout)[1]
	m.weft(strings.Fields(hint)...).exits(0).shows("desk", "gpt-4o-mini")
	m.weft("threads", "list", "--json").exits(0).prints("[]\n")
	m.weft("usage", "--user", "local").exits(0, "no model calls")

	var report struct {
		Suite struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Cases    []struct {
				Failure string `xml:"failure"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal(expect.Must(os.ReadFile(junit)), &report); err != nil {
		t.Fatal(err)
	}
	if s := report.Suite; s.Tests != 4 || s.Failures != 1 || !strings.Contains(s.Cases[3].Failure, hint) {
		t.Errorf("the JUnit report is %+v", s)
	}

	rejected := `{"id": "a", "input": "refund 41", "answers": ["reject"], "expect": {"not_tools": "refund"}}`
	m.weft("eval", m.write("rejected.jsonl", rejected), "--config", config).exits(0)

	m.weft("threads", "delete", "--all", "--yes").exits(0)
	m.weft(strings.Fields(hint)...).exits(1, "not found")
}

func TestABaselineCatchesABadPromptAndForgivesOldFailures(t *testing.T) {
	m := newMachine(t, clerk())
	config, _, _ := m.shop("Help.")
	cases := m.write("cases.jsonl", deskCases)
	baseline := m.write("good.json", m.weft("eval", cases, "--config", config, "--json").exits(1).stdout)
	m.weft("eval", cases, "--config", config, "--baseline", baseline, "--repeat", "3").exits(0).
		shows("given  3/3", "greets  0/3  (as in the baseline)", "9 of 12 trials passed: 75%, with a 95% interval of 47% to 91%", "0 regressions")

	m.shop("Be silent.")
	got := printed[evalJSON](m.weft("eval", cases, "--config", config, "--baseline", baseline, "--json").exits(1))
	if fmt.Sprint(got.Regressions) != "[given neutral reads]" {
		t.Errorf("the regressions are %v", got.Regressions)
	}
	m.weft("eval", cases, "--config", config, "--baseline", m.write("empty.json", "")).exits(2, "is no baseline")
	for cases, want := range map[string]string{`"id": "other"`: "has none of the cases", `"id": "given", "status": "error"`: "has no result"} {
		useless := m.write("useless.json", `{"cases": [{"passed": false, `+cases+`}]}`)
		m.weft("eval", filepath.Join(m.home, "cases.jsonl"), "--config", config, "--baseline", useless).exits(2, want)
	}
}

func TestMistakesInCasesAreReportedBeforeAnythingIsSpent(t *testing.T) {
	m := newMachine(t, clerk())
	const good = `{"id": "a", "input": "hi"}` + "\n\n"
	for bad, want := range map[string]string{
		`{"id": "b", "input": "hi", "expect": {"contain": ["x"]}}`: `line 3: expect has the unknown key "contain"`,
		`{"id": "b", "input": "hi", "agent": "nobody"}`:            `line 3: there is no agent "nobody"`,
		`{"id": "b", "input": {"mesages": []}}`:                    "line 3: the input does not fit",
		`{"id": "b", "input": "hi", "files": ["absent.csv"]}`:      "absent.csv: no such file",
	} {
		m.weft("eval", m.write("cases.jsonl", good+bad)).exits(2, want)
	}
	cases := m.write("cases.jsonl", good)
	m.weft("eval", cases, "--junit", cases).exits(2, "that this command reads")
	m.weft("eval", cases, "--model", "openai:no-price", "--max-cost", "1").exits(1, "no price is known")
	m.wantCalls(0, 0)
}

func TestAKilledEvaluationGoesOnWithoutPayingAgain(t *testing.T) {
	reached := make(chan struct{})
	var calls atomic.Int64
	m := newMachine(t, llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		last := req.Messages[len(req.Messages)-1]
		switch {
		case calls.Add(1) == 4:
			close(reached)
			return llmtest.Reply{Wait: make(chan struct{})}
		case last.Role == llm.RoleTool:
			return llmtest.Say(last.Content)
		}
		return llmtest.Call("web_search", fmt.Sprintf(`{"query": %q}`, last.Content))
	}))
	cases := m.write("cases.csv", "id,input,contains\na,ants,about ants\nb,bees,about bees\nc,cats,about cats\n")
	cmd := m.command("eval", cases, "--parallel", "1")
	wait := m.start(cmd)
	<-reached
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wait()

	got := printed[evalJSON](m.process("eval", cases, "--json").exits(0, "Going on with the evaluation"))
	m.wantCalls(7, 3) // Only the call that was in flight is made again.
	if got.Passed != 3 || got.Usage.Calls != 6 {
		t.Errorf("the report is %+v", got)
	}
	if again := printed[evalJSON](m.process("eval", cases, "--json").exits(0)); again.ID == got.ID {
		t.Error("a complete evaluation was not made anew")
	}
	m.wantCalls(13, 6)
}

func TestAnOutageIsAnErrorAndNotAFailure(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	m := newMachine(t, llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		isJudge := req.Format != nil
		switch {
		case down.Load() && (isJudge || strings.HasSuffix(textOf(req), "broke\n")):
			return llmtest.Fail(llm.ErrQuota)
		case isJudge:
			return llmtest.Say(`{"reason": "It is rude.", "pass": false}`)
		}
		return llmtest.Say("Go away.")
	}))
	cases := m.write("cases.jsonl", `{"id": "a", "input": "hi"}
{"id": "b", "input": "broke"}
{"id": "c", "input": "hello", "expect": {"judge": "It is polite."}}`)
	m.weft("eval", cases).exits(3, "goes on").shows("ERROR b", "out of credit", "ERROR c", "the judge failed", "1 of 3 passed, 0 failed, 2 errors")
	m.wantCalls(4, 0)
	down.Store(false)
	m.weft("eval", cases).exits(1).shows("pass  b", "FAIL  c", "the judge says: It is rude.")
	m.wantCalls(6, 0)
}

func TestASearchThatIsDownIsNoFailure(t *testing.T) {
	m := newMachine(t, llmtest.Script(llmtest.Call("web_search", `{"query": "news"}`), llmtest.Say("Here is the news.")))
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	up := m.env["SEARXNG_URL"]
	m.env["SEARXNG_URL"] = down.URL
	cases := m.write("cases.jsonl", `{"id": "a", "input": "News?", "results": {"serch": "x"}, "expect": {"contains": "news"}}`)
	m.weft("eval", cases).exits(3, `line 1 names "serch"`).shows("ERROR a", "404")
	m.env["SEARXNG_URL"] = up
	m.weft("eval", cases).exits(0, "Going on")
	m.wantCalls(2, 1)
}

func TestAnotherModelIsGradedByTheSameJudge(t *testing.T) {
	m := newMachine(t, clerk())
	cases := m.write("cases.jsonl", `{"id": "a", "input": "hi", "expect": {"judge": "It greets."}}`)
	out := m.weft("eval", cases, "--model", "openai:gpt-4o", "--json").exits(0)
	if got := printed[struct{ Model, Judge string }](out); got.Model != "openai:gpt-4o" || got.Judge != "openai:gpt-4o-mini" {
		t.Errorf("the models are %+v", got)
	}
	m.weft("eval", cases, "--judge", "openai:gpt-4o", "--baseline", m.write("good.json", out.stdout)).
		exits(0, `the baseline's was "openai:gpt-4o-mini"`)

	delete(m.env, "WEFT_MODEL")
	config := m.write("weft.yaml", "models: {a: 'openai:gpt-4o', b: 'openai:gpt-4o-mini'}")
	m.weft("eval", cases, "--config", config, "--model", "a").exits(2, "name the judge with --judge")
	m.wantCalls(4, 0)
}

func TestTheModelThatOnlyJudgesIsCalledTheJudge(t *testing.T) {
	m := newMachine(t, clerk())
	own := expect.Must(agent.New(agent.Config{Name: "own", Model: parrot()}))
	m.cfg = cli.Config{Graphs: map[string]weft.Compiled{"own": own}}
	delete(m.env, "WEFT_MODEL")
	cases := m.write("cases.jsonl", `{"id": "a", "input": "hi", "expect": {"judge": "It greets."}}`)
	out := m.weft("eval", cases).exits(0, "The judge is the default model, openai:", "--judge")
	if strings.Contains(out.stderr, "--model") {
		out.failf("it offers a flag that is refused for this graph")
	}
	m.forgetProvider()
	m.weft("eval", cases).exits(2, "name the judge with --judge") // The demo cannot grade.
}

func TestAThreadBecomesACaseThatGetsWhatReallyHappened(t *testing.T) {
	m := newMachine(t, clerk())
	config, gets, posts := m.shop("Help.")
	run := func(args ...string) outcome {
		return m.weft(append([]string{"run", "--config", config, "--thread", "real"}, args...)...)
	}
	run("hi", "--file", m.write("bill.txt", "KETTLE-9")).exits(0)
	run("status 41").exits(0)
	run("status 41").exits(0)
	run("refund 41").exits(3)
	m.weft("resume", "real", "--approve").exits(0)
	line := m.weft("threads", "case", "real").exits(0).shows(`"id":"real"`, `"tools":["status","refund"]`, `"decisions"`).stdout

	got := printed[evalJSON](m.weft("eval", m.write("cases.jsonl", line), "--config", config, "--json").exits(0))
	if answer := got.Cases[0].Trials[0].Answer; answer != "The tool said: refund number 1" || gets.Load() != 2 || posts.Load() != 1 {
		t.Errorf("the answer is %q, after %d GETs and %d POSTs", answer, gets.Load(), posts.Load())
	}
	requests := m.model.Requests()
	asked := textOf(requests[len(requests)-2]) // The last is the judge's.
	if !regexp.MustCompile(`(?s)KETTLE-9.*look 1.*look 2`).MatchString(asked) {
		t.Errorf("the model was asked:\n%s", asked)
	}
}

func TestAUsersThreadBecomesACaseOnlyAsFarAsItIsShared(t *testing.T) {
	m := newMachine(t, parrot())
	m.env["WEFT_JWT_SECRET"] = servingSecret
	s := m.serving()
	s.expect(t, "alice", "POST /chat", chatJSON("s", "first"), 200, "")
	m.weft("threads", "case", "s", "--user", "alice").exits(1, "has not shared")
	s.expect(t, "alice", "POST /threads/s/feedback", `{"score": 0, "share": true}`, 200, "")
	s.expect(t, "alice", "POST /chat", chatJSON("s", "private"), 200, "")
	m.weft("threads", "case", "s", "--user", "alice").exits(0).shows(`"input":["first"]`, "You said first")
}
