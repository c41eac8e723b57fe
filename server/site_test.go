package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/store/sqlite"
	"github.com/weft/weft/tool"
)

var siteAuth = auth.Config{JWTSecret: "a-secret-of-thirty-two-bytes-or-more", Claims: []string{"plan"}}

// site is a server on a file and a port of its own. Its graph "shop" is an agent
// whose model does what the user's message says:
//
//	hold …      streams "Hel", signals held, and waits for release
//	ponder      is held likewise, and then calls a tool
//	refund N    calls a tool that needs the role manager; 14 is held in it, and 13 after it
//	mail        calls a tool that the owner confirms
//	whoami      calls a tool that tells the owner, a claim and the settings
//	round A B   calls those tools at once
//	fail        fails
//	flood       streams 16 MiB
//
// and otherwise replies "re: " and the message. Each call costs 1,000 tokens, or $1.
type site struct {
	t     testing.TB
	cfg   Config
	path  string
	api   *Server
	web   *httptest.Server
	model *llmtest.Model

	held     chan string
	released chan struct{}
	release  func()
	// refunded is the sum of the refunds that were made.
	refunded atomic.Int64
}

func newSite(t *testing.T, configure ...func(*Config)) *site {
	t.Parallel()
	return openSite(t, configure...)
}

func openSite(t testing.TB, configure ...func(*Config)) *site {
	s := &site{t: t, path: filepath.Join(t.TempDir(), "weft.db"), held: make(chan string, 100), released: make(chan struct{})}
	s.release = sync.OnceFunc(func() { close(s.released) })
	s.model = llmtest.Func(s.reply).SetInfo(llm.Info{Price: &llm.Price{Input: 1000, Output: 1000}})
	db := must(sqlite.Open(t.Context(), s.path, nil))
	t.Cleanup(func() { _ = db.Close() })
	s.cfg = Config{
		Store: db, Auth: must(auth.New(siteAuth)), Default: "shop", Logger: slog.New(slog.DiscardHandler), Limits: Limits{RequestsPerSecond: -1},
		Graphs: map[string]Graph{"shop": {App: s.shop(weft.Budget{})}, "counter": {App: counter(), RecursionLimit: 20}},
	}
	for _, change := range configure {
		change(&s.cfg)
	}
	s.start()
	t.Cleanup(s.stop)
	return s
}

func withoutAuth(c *Config) { c.Auth = nil }

func (s *site) start() {
	s.api = must(New(context.Background(), s.cfg))
	s.web = httptest.NewServer(s.api)
}

// stop gives runs no time to finish their step.
func (s *site) stop() {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	if err := s.api.Close(over); err != nil {
		s.t.Error(err)
	}
	s.web.CloseClientConnections()
	s.web.Close()
}

func (s *site) reply(_ context.Context, req *llm.Request) (r llmtest.Reply) {
	last := req.Messages[len(req.Messages)-1]
	switch word, rest, _ := strings.Cut(last.Content, " "); {
	case last.Role == llm.RoleTool && strings.HasSuffix(last.Content, "refunded 13"):
		r = llmtest.Reply{Text: "Almost", Wait: s.released}
		s.held <- last.Content
	case last.Role == llm.RoleTool:
		r = llmtest.Say("tool: " + last.Content)
	case word == "hold":
		r = llmtest.Reply{Chunks: []string{"Hel"}, Wait: s.released}
		s.held <- last.Content
	case word == "ponder":
		r = llmtest.Call("whoami", "{}")
		r.Wait = s.released
		s.held <- last.Content
	case word == "refund":
		r = llmtest.Call("refund", `{"amount": `+rest+`}`)
	case word == "mail" || word == "whoami":
		r = llmtest.Call(word, "{}")
	case word == "round":
		for name := range strings.FieldsSeq(rest) {
			r = r.Call(name, cmp.Or(map[string]string{"refund": `{"amount": 1}`}[name], "{}"))
		}
	case word == "fail":
		return llmtest.Fail(llm.ErrAuth)
	case word == "flood":
		for range 256 {
			r.Chunks = append(r.Chunks, strings.Repeat("x", 64<<10))
		}
	default:
		r = llmtest.Say("re: " + last.Content)
	}
	r.Usage = llm.Usage{InputTokens: 990, OutputTokens: 10}
	return r
}

func (s *site) shop(budget weft.Budget) weft.Compiled {
	type sum struct {
		Amount int64 `json:"amount"`
	}
	return must(agent.New(agent.Config{
		Model: s.model, Budget: budget, Instructions: "The shop's secret prompt.",
		Tools: []*tool.Tool{
			tool.New("refund", "Pays back.", func(ctx context.Context, in sum) (string, error) {
				s.refunded.Add(in.Amount)
				if in.Amount == 14 {
					s.held <- "refund"
					<-s.released
				}
				return fmt.Sprintf("%s/%s refunded %d", weft.Owner(ctx), weft.Claims(ctx)["plan"], in.Amount), nil
			}),
			tool.New("mail", "Sends mail.", func(context.Context, struct{}) (string, error) { return "sent", nil }),
			tool.New("whoami", "Tells who asks.", func(ctx context.Context, _ struct{}) (string, error) {
				return fmt.Sprint(weft.Owner(ctx), " ", weft.Claims(ctx)["plan"], " ", SettingsOf(ctx)), nil
			}),
		},
		Middleware: []agent.Middleware{agent.Approval(agent.Rule{Tool: "refund", Confirm: true, Role: "manager"}, agent.Rule{Tool: "mail", Confirm: true})},
	}))
}

// counter is no chat. It counts up to its input's "to", a step at a time.
func counter() weft.Compiled {
	type state struct {
		To    int `json:"to"`
		Count int `json:"count"`
	}
	count := weft.Sum(func(s *state) *int { return &s.Count })
	g := weft.New(weft.Value(func(s *state) *int { return &s.To }), count)
	g.Node("add", func(_ context.Context, s state) (*weft.Command, error) {
		switch {
		case s.To < 0:
			panic("counting backwards")
		case s.Count+1 < s.To:
			return weft.Update(count.Add(1)).Goto("add"), nil
		}
		return weft.Update(count.Add(1)), nil
	})
	g.Edge(weft.Start, "add")
	return must(g.Compile())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// visitor sends requests with some headers.
type visitor struct {
	*site
	header http.Header
}

func (s *site) anonymous() visitor { return visitor{s, http.Header{}} }

func (s *site) as(owner string, roles ...string) visitor {
	id := auth.Identity{Owner: owner, Roles: roles, Claims: map[string]string{"plan": owner + "-plan"}}
	return s.anonymous().with("Authorization", "Bearer "+must(auth.Sign(siteAuth, id, time.Hour)))
}

func (v visitor) with(name, value string) visitor {
	v.header = v.header.Clone()
	v.header.Set(name, value)
	return v
}

// open sends a request, such as "GET /ok", and returns when the headers have come.
func (v visitor) open(ctx context.Context, route, body string) (*http.Response, error) {
	method, path, _ := strings.Cut(route, " ")
	req := must(http.NewRequestWithContext(ctx, method, v.web.URL+path, strings.NewReader(body)))
	req.Header, req.Host = v.header.Clone(), cmp.Or(v.header.Get("Host"), req.Host)
	return v.web.Client().Do(req)
}

func (v visitor) do(route, body string) answer {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.t.Context(), time.Minute)
	defer cancel()
	resp, err := v.open(ctx, route, body)
	if err != nil {
		v.t.Fatal(err)
	}
	defer resp.Body.Close()
	return answer{v.t, route + " " + body, resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
}

func (v visitor) get(path string) answer        { v.t.Helper(); return v.do("GET "+path, "") }
func (v visitor) post(path, body string) answer { v.t.Helper(); return v.do("POST "+path, body) }

func (v visitor) chat(session, text string) answer {
	v.t.Helper()
	return v.post("/chat", fmt.Sprintf(`{"session_id": %q, "user_message": %q}`, session, text))
}

// saying returns the body of a run of the shop, with more keys if there are any.
func saying(text string, more ...string) string {
	return fmt.Sprintf(`{"assistant_id": "shop", "if_not_exists": "create", "input": {"messages": [{"role": "user", "content": %q}]}%s}`,
		text, strings.Join(append([]string{""}, more...), ", "))
}

// begin starts a run in the background, and returns its path.
func (v visitor) begin(thread, text string, more ...string) string {
	v.t.Helper()
	return v.post("/threads/"+thread+"/runs", saying(text, more...)).is(200).header.Get("Content-Location")
}

// ended waits for a run, and returns it.
func (v visitor) ended(run string) answer {
	v.t.Helper()
	v.get(run + "/join").is(200)
	return v.get(run).is(200)
}

// settled waits until a thread has no more runs to do.
func (v visitor) settled(thread string) {
	v.t.Helper()
	v.ended("/threads/" + thread + "/runs/" + v.get("/threads/"+thread+"/runs").at("0.run_id"))
}

// reads checks a thread's messages, which are written with "|" between them.
func (v visitor) reads(thread, want string) {
	v.t.Helper()
	if got := v.get("/threads/" + thread + "/state").is(200).at("values.messages.*.content"); got != want {
		v.t.Fatalf("the thread %s reads %q, want %q", thread, got, want)
	}
}

// eventually waits for what the server does by the clock, and tells nobody of.
func (s *site) eventually(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("it never happened that %s", what)
		}
	}
}

type answer struct {
	t       testing.TB
	request string
	status  int
	header  http.Header
	body    string
}

func (a answer) failf(format string, args ...any) {
	a.t.Helper()
	a.t.Fatalf("%.400s: %s; got %d %.2000s", a.request, fmt.Sprintf(format, args...), a.status, a.body)
}

// is checks the status, and that the body holds each of the texts.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.failf("want status %d", status)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.failf("want %q", text)
		}
	}
	return a
}

func (a answer) lacks(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.body, text) {
			a.failf("it holds %q", text)
		}
	}
	return a
}

// at returns what a path such as "a.0.b" leads to. "*" is each item of a list,
// with "|" between them, and "#" is its length.
func (a answer) at(path string) string {
	a.t.Helper()
	var v any
	if err := json.Unmarshal([]byte(a.body), &v); err != nil {
		a.failf("%v", err)
	}
	return dig(v, path)
}

func dig(v any, path string) string {
	if path == "" {
		return fmt.Sprint(v)
	}
	key, rest, _ := strings.Cut(path, ".")
	list, _ := v.([]any)
	switch i, err := strconv.Atoi(key); {
	case key == "#":
		return strconv.Itoa(len(list))
	case key == "*":
		each := make([]string, len(list))
		for i, item := range list {
			each[i] = dig(item, rest)
		}
		return strings.Join(each, "|")
	case err == nil && i < len(list):
		return dig(list[i], rest)
	}
	object, _ := v.(map[string]any)
	return dig(object[key], rest)
}

// has checks pairs of a path and what it leads to.
func (a answer) has(pairs ...string) answer {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := a.at(pairs[i]); got != pairs[i+1] {
			a.failf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
	return a
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)
