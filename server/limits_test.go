package server

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

func TestABodyIsLimitedInSizeAndNesting(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Limits.BodyBytes = 300_000 })
	alice := s.as("alice")
	sized := func(n int) string { return `{"a": "` + strings.Repeat("x", n-9) + `"}` }
	alice.post("/threads", sized(300_000)).is(200)
	alice.post("/threads", sized(300_001)).is(413, "300000")
	alice.post("/threads", `{"metadata": `+sized(70_000)+`}`).is(422, "65536")
	alice.post("/assistants", sized(270_000)).is(413, "262144")
	alice.post("/runs/crons", sized(270_000)).is(413, "262144")
	alice.post("/threads/search", `{"limit": 1001}`).is(422, "1000")

	unmeasured := must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.web.URL+"/threads", io.MultiReader(strings.NewReader(sized(300_001)))))
	unmeasured.Header = alice.header
	resp := must(s.web.Client().Do(unmeasured)) //nolint:bodyclose // it is closed below, which must hides
	_ = resp.Body.Close()
	if resp.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a chunked body got %d", resp.StatusCode)
	}

	nested := func(n int) string {
		return `{"a": ` + strings.Repeat("[", n-1) + `"[[\"["` + strings.Repeat("]", n-1) + `}`
	}
	alice.post("/threads", nested(64)).is(200)
	alice.post("/threads", nested(65)).is(422, "64 levels")
}

func TestEachOwnerHasARate(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Limits.RequestsPerSecond = 0.001 })
	s.as("alice").get("/me").is(200)
	if got := s.as("alice").get("/me").is(429, "requests a second"); got.header.Get("Retry-After") == "" {
		got.failf("want Retry-After")
	}
	s.as("bob").get("/me").is(200)
	s.as("alice").get("/ok").is(200)
}

func TestTheLocalUserHasNoRate(t *testing.T) {
	local := newSite(t, withoutAuth, func(c *Config) { c.Limits = Limits{} }).anonymous()
	for range 3000 {
		local.direct("GET http://localhost/me", "", true).is(200)
	}
}

func TestQueuedRunsAndOpenStreamsAreLimited(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Limits.QueuedRuns, c.Limits.OpenStreams = 3, 1 })
	alice := s.as("alice")
	run := alice.begin("t", "hold")
	alice.begin("t", "two")
	alice.post("/runs/batch", "["+saying("a")+","+saying("b")+"]").is(429, "3 unfinished runs")
	alice.begin("t", "three")
	alice.chat("u", "four").is(429, "3 unfinished runs")
	alice.get("/threads/u").is(404)

	stream := must(alice.open(t.Context(), "GET "+run+"/stream", "")) //nolint:bodyclose // it is closed below, which must hides
	alice.get(run+"/join").is(429, "open streams")
	alice.post(run+"/cancel?wait=1", "").is(204) // which must stay possible
	s.as("bob").chat("t", "hi").is(200)
	must(io.ReadAll(stream.Body))
	_ = stream.Body.Close()
	alice.settled("t")
	alice.chat("u", "four").is(200)
}

func TestDailySpendIsLimited(t *testing.T) {
	for want, limits := range map[string]Limits{"2000 tokens": {DailyTokens: 2000}, "$2": {DailyCost: 2}} {
		t.Run(want, func(t *testing.T) {
			s := newSite(t, func(c *Config) { c.Limits = limits })
			alice := s.as("alice")
			alice.chat("t", "mail").has("status", "interrupted")
			// What the turn spent before its pause is not counted twice.
			alice.post("/chat", `{"session_id": "t", "answer": `+approve+`}`).has("usage.calls", "2")
			alice.do("DELETE /threads/t", "").is(204)
			if got := alice.chat("t", "more").is(429, want, "midnight"); must(strconv.Atoi(got.header.Get("Retry-After"))) > 86401 {
				got.failf("want to be told of midnight")
			}

			bob := s.as("bob") // runs that were accepted in time are held to it too
			bob.begin("t", "hold")
			bob.begin("t", "second")
			third := bob.begin("t", "third")
			s.release()
			bob.ended(third).has("status", "error", "error.status", "429")
			bob.get("/usage").has("*.calls", "2")
		})
	}
}

func TestOneOwnerCannotTakeEveryWorker(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Limits.Workers, c.Limits.RunningRuns = 3, 2 })
	for i := range 10 {
		s.as("greedy").begin(fmt.Sprint(i), "hold")
	}
	<-s.held
	<-s.held
	s.as("bob").chat("t", "hi").is(200)
	s.as("ops", "developer").get("/metrics").is(200, `weft_runs{status="running"} 2`, `weft_runs{status="pending"} 8`)
}

func TestOwnersTakeTurns(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Limits.Workers = 1 })
	for i := range 6 {
		s.as("greedy").begin(fmt.Sprint(i), "hold greedy")
	}
	s.as("bob").begin("t", "hold bob")
	s.release()
	if order := <-s.held + <-s.held + <-s.held; !strings.Contains(order, "bob") {
		t.Errorf("the first to run were %q", order)
	}
}
