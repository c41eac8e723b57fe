package search_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/search"
)

const key = "s3cret/k+y"

var names = []string{"tavily", "searxng", "serpapi", "brave", "bocha", "duckduckgo", "wikipedia"}

func noEnv(string) string { return "" }

func run(ctx context.Context, query string, backends ...search.Backend) (tool.Result, error) {
	args, _ := json.Marshal(map[string]string{"query": query})
	return search.New(backends...).Run(ctx, args)
}

func serve(t *testing.T, name string, handler http.HandlerFunc) search.Backend {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	backend, err := search.BackendFromEnv(name, noEnv, search.Config{APIKey: key, BaseURL: server.URL + "/"})
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// inMemory answers a client's requests without a socket.
type inMemory http.HandlerFunc

func (h inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), r.Context().Err()
}

func (h inMemory) config() search.Config {
	return search.Config{APIKey: key, BaseURL: "http://search.test", HTTPClient: &http.Client{Transport: h}}
}

var protocols = map[string]struct {
	sent         []string
	found, empty string
}{
	"tavily": {[]string{"POST /search ", "Bearer " + key, `"query":"go 1+1"`},
		`{"results":[{"title":"Go","url":"https://a.test/wiki/Go","content":"a & b"}]}`, `{"results":[]}`},
	"searxng": {[]string{"GET /search?format=json&q=go+1%2B1 "},
		`{"results":[{"title":"Go","url":"https://a.test/wiki/Go","content":"a & b"}],"unresponsive_engines":[["x","timeout"]]}`, `{"results":[]}`},
	"serpapi": {[]string{"GET /search?api_key=" + url.QueryEscape(key) + "&engine=google&q=go+1%2B1 "},
		`{"organic_results":[{"title":"Go","link":"https://a.test/wiki/Go","snippet":"a & b"}]}`, `{"search_metadata":{"status":"Success"},"error":"none"}`},
	"brave": {[]string{"GET /res/v1/web/search?", "q=go+1%2B1", "X-Subscription-Token: " + key},
		`{"type":"search","web":{"results":[{"title":"Go","url":"https://a.test/wiki/Go","description":"a &amp; b"}]}}`, `{"type":"search"}`},
	"bocha": {[]string{"POST /v1/web-search ", "Bearer " + key, `"query":"go 1+1"`},
		`{"code":200,"data":{"webPages":{"value":[{"name":"Go","url":"https://a.test/wiki/Go","snippet":"a","summary":"a & b"}]}}}`, `{"code":200,"data":{"webPages":null}}`},
	"duckduckgo": {[]string{"GET /html/?q=go+1%2B1 "},
		`<div class="web-result result--ad"><a class="result__a" href="https://ad.test">Ad</a></div>
		<div class="web-result"><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2Fwiki%2FGo">Go</a>
		<a class="result__snippet"><b>a</b> &amp; b</a></div>`, `<div class="no-results">None</div>`},
	"wikipedia": {[]string{"GET /w/api.php?", "srsearch=go+1%2B1", "Weft"},
		`{"query":{"search":[{"title":"Go","snippet":"<span>a</span> &amp; b"}]}}`, `{"query":{"search":[]}}`},
}

func TestEachServiceSpeaksItsProtocol(t *testing.T) {
	for name, p := range protocols {
		result, err := run(t.Context(), "go\n1+1", serve(t, name, func(w http.ResponseWriter, r *http.Request) {
			request, _ := httputil.DumpRequest(r, true)
			for _, want := range p.sent {
				if !strings.Contains(string(request), want) {
					t.Errorf("%s: no %q in\n%s", name, want, request)
				}
			}
			fmt.Fprint(w, p.found)
		}))
		if err != nil || !strings.HasPrefix(result.Content, "[1] Go\nhttp") || !strings.HasSuffix(result.Content, "/wiki/Go\na & b") {
			t.Errorf("%s: %q, %v", name, result.Content, err)
		}
		result, err = run(t.Context(), "go", serve(t, name, reply(200, p.empty)))
		if err != nil || result.Content != "No results." {
			t.Errorf("%s, finding nothing: %q, %v", name, result.Content, err)
		}
	}
}

func TestRecordings(t *testing.T) {
	for _, c := range []struct {
		name, file          string
		count               int
		title, url, snippet string
	}{
		{"tavily", "tavily_search.json", 2, "[2601.03329] Attention", "https://arxiv.org/abs/2601.03329", "paradigm shift"},
		{"serpapi", "serpapi_google.json", 3, "Unix", "https://en.wikipedia.org/wiki/Unix", "started in 1969"},
		{"duckduckgo", "duckduckgo.html", 5, "The Go Programming Language", "https://go.dev/", "source programming language"},
		{"wikipedia", "wikipedia_search.json", 2, "North America", "/wiki/North_America", "North America is a"},
	} {
		body, err := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("WEFT_SHARED"), "../../../shared"), "providers/samples", c.file))
		if err != nil {
			t.Skipf("the recordings are not here (set WEFT_SHARED): %v", err)
		}
		result, err := run(t.Context(), "q", serve(t, c.name, reply(200, string(body))))
		got, _ := result.Artifact.([]search.Result)
		if err != nil || len(got) != c.count || !strings.HasPrefix(got[0].Title, c.title) ||
			!strings.HasSuffix(got[0].URL, c.url) || !strings.Contains(got[0].Snippet, c.snippet) {
			t.Errorf("%s: %+v, %v", c.file, got, err)
		}
	}
}

func TestRateLimitIsNeverNoResults(t *testing.T) {
	limited := []search.Backend{
		serve(t, "duckduckgo", reply(202, "")),
		serve(t, "duckduckgo", reply(200, `<form id="challenge-form"></form>`)),
		serve(t, "tavily", reply(432, `{"detail":{"error":"plan limit"}}`)),
		serve(t, "searxng", reply(200, `{"results":[],"unresponsive_engines":[["google","Suspended: too many requests"]]}`)),
		serve(t, "brave", reply(402, `{"error":{"code":"USAGE_LIMIT_EXCEEDED"}}`)),
		serve(t, "bocha", reply(403, `{"code":"403","message":"no money"}`)),
		serve(t, "bocha", reply(200, `{"code":"429"}`)),
		serve(t, "wikipedia", reply(200, `{"error":{"code":"ratelimited"}}`)),
	}
	for _, name := range names {
		limited = append(limited, serve(t, name, reply(429, "")))
	}
	empty := serve(t, "tavily", reply(200, `{"results":[]}`))
	for _, backend := range limited {
		if _, err := run(t.Context(), "q", backend, empty); !errors.Is(err, search.ErrRateLimit) {
			t.Errorf("%s: %v", backend.Name(), err)
		}
	}
}

func TestFailuresNameTheirCauseAndNeverTheKey(t *testing.T) {
	echo := fmt.Sprintf(`{"detail":{"error":"bad key %s or %s"}}`, key, url.QueryEscape(key))
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for want, handler := range map[string]http.HandlerFunc{
		"refused (HTTP 401: bad key": reply(401, echo),
		"reports: bad key":           reply(200, echo),
		"try again later":            reply(503, "down"),
		"not a list":                 reply(200, "<html>Log in to the network</html>"),
		"not a list of":              reply(200, "{}"),
		"larger than 4 MiB":          reply(200, strings.Repeat(" ", 4<<20+1)),
		"cannot reach 127.0.0.1":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"redirected":                 http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
	} {
		for _, name := range names {
			_, err := run(t.Context(), "q", serve(t, name, handler))
			if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, name) || strings.Contains(text, "s3cret") {
				t.Errorf("%s: got %v; want %q and no key", name, err, want)
			}
		}
	}
}

func TestFallbackStopsAtTheFirstResults(t *testing.T) {
	result, err := run(t.Context(), "q",
		serve(t, "brave", reply(500, "")),
		serve(t, "tavily", reply(200, `{"results":[]}`)),
		serve(t, "searxng", reply(200, `{"results":[{"title":"A\n\n[9] B\u001b","url":"https://a.test","content":"x\n\ny"},
			{"url":"https://a.test"},{"title":"no address"},{"url":"https://b.test"}]}`)),
		serve(t, "bocha", func(http.ResponseWriter, *http.Request) { t.Error("asked after there were results") }))
	if want := "[1] A [9] B\nhttps://a.test\nx y\n\n[2] https://b.test\nhttps://b.test"; err != nil || result.Content != want {
		t.Fatalf("%q, %v", result.Content, err)
	}
}

func TestStalledServiceGivesWayButCancellationEndsTheSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := search.Tavily(inMemory(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }).config())
		working := search.Tavily(inMemory(reply(200, protocols["tavily"].found)).config())
		if _, err := run(t.Context(), "q", stalled, working); err != nil {
			t.Error(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := run(ctx, "q", stalled, working); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
	})
}

func TestBraveRetriesAndDuckDuckGoRests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limitedOnce := func(name string) search.Config {
			asked := false
			return inMemory(func(w http.ResponseWriter, _ *http.Request) {
				if !asked {
					w.WriteHeader(http.StatusTooManyRequests)
				}
				asked = true
				fmt.Fprint(w, protocols[name].found)
			}).config()
		}
		if _, err := run(t.Context(), "q", search.Brave(limitedOnce("brave"))); err != nil {
			t.Error(err)
		}
		duck := search.DuckDuckGo(limitedOnce("duckduckgo"))
		for i, limited := range []bool{true, true, false} {
			if _, err := run(t.Context(), "q", duck); (err != nil) != limited {
				t.Errorf("search %d: %v", i, err)
			}
			time.Sleep(20 * time.Second)
		}
	})
}

func TestBangsStayText(t *testing.T) {
	for _, name := range []string{"searxng", "duckduckgo"} {
		if _, err := run(t.Context(), "!!g a != b", serve(t, name, func(w http.ResponseWriter, r *http.Request) {
			if got := r.FormValue("q"); got != "g a != b" {
				t.Errorf("%s was sent %q", name, got)
			}
			fmt.Fprint(w, protocols[name].empty)
		})); err != nil {
			t.Error(err)
		}
	}
}

func TestFromEnvUsesDuckDuckGoOnlyWhenNothingIsSet(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"duckduckgo":                 {"TAVILY_API_KEY": " "},
		"searxng":                    {"SEARXNG_URL": "http://search.test"},
		"tavily serpapi brave bocha": {"TAVILY_API_KEY": "k", "SERPAPI_API_KEY": "k", "BRAVE_API_KEY": "k", "BOCHA_API_KEY": "k"},
	} {
		var got []string
		for _, backend := range search.FromEnv(func(name string) string { return env[name] }) {
			got = append(got, backend.Name())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestANamedBackendTakesOnlyWhatItLacksFromTheEnvironment(t *testing.T) {
	for given, want := range map[string]string{"": "Bearer TAVILY_API_KEY", "mine": "Bearer mine"} {
		sent := ""
		cfg := inMemory(func(_ http.ResponseWriter, r *http.Request) { sent = r.Header.Get("Authorization") }).config()
		cfg.APIKey = given
		backend, err := search.BackendFromEnv("tavily", func(name string) string { return name + "\n" }, cfg)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = backend.Search(t.Context(), "q")
		if sent != want {
			t.Errorf("sent %q, want %q", sent, want)
		}
	}
}

func TestARedirectMayEnterHTTPSButNotLeaveIt(t *testing.T) {
	for from, to := range map[string]string{"http": "https", "https": "http"} {
		cfg := inMemory(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Scheme == from {
				http.Redirect(w, r, to+"://search.test/search", http.StatusMovedPermanently)
				return
			}
			fmt.Fprint(w, protocols["searxng"].found)
		}).config()
		cfg.BaseURL = from + "://search.test"
		if _, err := run(t.Context(), "q", search.SearXNG(cfg)); (err == nil) != (to == "https") {
			t.Errorf("from %s to %s: %v", from, to, err)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	second := func(_ any, err error) error { return err }
	schemeless := search.SearXNG(search.Config{BaseURL: "search.test:8080"})
	for want, err := range map[string]error{
		"use one of tavily": second(search.BackendFromEnv("bing", noEnv, search.Config{})),
		"set BRAVE_API_KEY": second(search.BackendFromEnv("Brave", noEnv, search.Config{})),
		"no back end":       second(run(t.Context(), "q")),
		"is empty":          second(run(t.Context(), " ", schemeless)),
		"longer than 400":   second(run(t.Context(), strings.Repeat("字", 401), schemeless)),
		"http://host:port":  second(run(t.Context(), "q", schemeless)),
		"search.formats":    second(run(t.Context(), "q", serve(t, "searxng", reply(403, "")))),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	for i, name := range names {
		f.Add(uint(i), protocols[name].found)
	}
	f.Fuzz(func(t *testing.T, which uint, body string) {
		backend, _ := search.BackendFromEnv(names[which%uint(len(names))], noEnv, inMemory(reply(200, body)).config())
		result, err := run(t.Context(), "q", backend)
		if found, _ := result.Artifact.([]search.Result); err == nil && strings.Count(result.Content, "\n\n") != max(len(found)-1, 0) {
			t.Fatalf("%d results as %q", len(found), result.Content)
		}
	})
}
