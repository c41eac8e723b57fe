package server

import (
	"bufio"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/sqlite"
)

func TestASecondMessageFollowsItsStrategy(t *testing.T) {
	for strategy, want := range map[string]struct{ thread, first string }{
		"enqueue":   {"0|re: 0|hold A|Hel|B|re: B", "success"},
		"reject":    {"0|re: 0|hold A|Hel", "success"},
		"interrupt": {"0|re: 0|hold A|Hel|B|re: B", "interrupted"},
		"rollback":  {"0|re: 0|B|re: B", "<nil>"},
	} {
		t.Run(strategy, func(t *testing.T) {
			s := newSite(t)
			alice := s.as("alice")
			alice.chat("t", "0").is(200)
			first := alice.begin("t", "hold A", `"stream_mode": "messages-tuple"`)
			alice.watchFor(first, "Hel")
			alice.get("/threads/t").has("status", "busy")
			second := alice.post("/threads/t/runs", saying("B", `"multitask_strategy": "`+strategy+`"`))
			switch strategy {
			case "reject":
				second.is(409, "busy")
				alice.get("/threads/t/runs").has("#", "2")
				s.release()
			case "enqueue":
				alice.get(second.header.Get("Content-Location")).has("status", "pending")
				s.release()
			}
			alice.settled("t")
			alice.reads("t", want.thread)
			alice.get(first).has("status", want.first)
			alice.get("/threads/t").has("status", "idle")
		})
	}
}

// watchFor follows a run's stream until it shows text.
func (v visitor) watchFor(run, text string) {
	v.t.Helper()
	resp := must(v.open(v.t.Context(), "GET "+run+"/stream", "")) //nolint:bodyclose // it is closed below, which must hides
	defer resp.Body.Close()
	for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return
		}
	}
	v.t.Fatalf("the stream ended without %q", text)
}

func TestCancelKeepsWhatWasStreamedMarkedAsStopped(t *testing.T) {
	alice := newSite(t).as("alice")
	run := alice.begin("t", "hold", `"stream_mode": "messages-tuple"`)
	queued := alice.begin("t", "never")
	alice.watchFor(run, "Hel")
	alice.do("DELETE "+run, "").is(409, "cancel it first")
	alice.post(queued+"/cancel", "").is(202)
	alice.post(run+"/cancel?wait=1", "").is(204)
	alice.get("/threads/t/runs").has("*.status", "interrupted|interrupted")
	alice.get("/threads/t/state").has("values.messages.*.content", "hold|Hel", "values.messages.1.response_metadata.limit", "stopped", "next", "[]")
	alice.chat("t", "go on").has("answer", "re: go on")
}

func TestAClientThatGoesCancelsOnlyIfItSaidSo(t *testing.T) {
	s := newSite(t)
	alice := s.as("alice")
	leave := func(thread, onDisconnect string) string {
		resp := must(alice.open(t.Context(), "POST /threads/"+thread+"/runs/stream", saying("hold", `"on_disconnect": "`+onDisconnect+`"`))) //nolint:bodyclose // it is closed below, which must hides
		defer resp.Body.Close()
		<-s.held
		return resp.Header.Get("Content-Location")
	}
	kept := leave("a", "continue")
	alice.ended(leave("b", "cancel")).has("status", "interrupted")
	s.release()
	alice.ended(kept).has("status", "success")
}

func TestDeletingAThreadEndsItsRuns(t *testing.T) {
	s := newSite(t)
	alice := s.as("alice")
	run := alice.begin("t", "hold")
	alice.begin("t", "never")
	<-s.held
	alice.do("DELETE /threads/t", "").is(204)
	alice.get(run).is(404)
	alice.chat("t", "new").is(200)
	alice.reads("t", "new|re: new")
}

func TestADelayedRunWaitsAndHoldsNothingUp(t *testing.T) {
	s := newSite(t)
	alice := s.as("alice")
	far := alice.begin("t", "next year", `"after_seconds": 31000000`)
	alice.chat("t", "now").is(200)
	soon := alice.begin("t", "soon", `"after_seconds": 0.3`)
	s.stop()
	s.start()
	alice.ended(soon).has("status", "success")
	alice.reads("t", "now|re: now|soon|re: soon")
	alice.get(far).has("status", "pending")
	alice.post("/runs/cancel", `{"status": "pending"}`).is(204)
	alice.get("/threads/t").has("status", "idle")
	alice.post("/threads/t/runs", saying("x", `"after_seconds": 1e9`)).is(422, "after_seconds")
}

func TestStatelessRunsLeaveNoThreadInSight(t *testing.T) {
	alice := newSite(t).as("alice")
	alice.post("/runs/wait", `{"assistant_id": "counter", "input": {"to": 3}}`).has("count", "3")
	alice.post("/runs/stream", saying("hi")).is(200, "re: hi")
	alice.post("/runs/batch", "["+saying("a", `"on_completion": "keep"`)+`, {"assistant_id": "nobody"}]`).is(404)
	alice.post("/runs/batch", "["+strings.Repeat(saying("a")+",", 100)+saying("a")+"]").is(422, "100")
	alice.post("/threads/count", "").has("", "0")
	alice.post("/runs/wait", saying("kept", `"on_completion": "keep"`)).is(200)
	alice.post("/threads/search", "").has("*.values.messages.1.content", "re: kept")
}

func TestANodeThatPanicsFailsOnlyItsRun(t *testing.T) {
	alice := newSite(t).as("alice")
	alice.post("/runs/wait", `{"assistant_id": "counter", "input": {"to": -1}}`).is(200, "__error__", "counting backwards").lacks("goroutine ")
	alice.chat("t", "hi").is(200)
}

func TestAReaderThatNeverReadsBlocksNoRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes more data than the sockets hold")
	}
	alice := newSite(t).as("alice")
	resp := must(alice.open(t.Context(), "POST /threads/t/runs/stream", saying("flood", `"stream_mode": "messages-tuple"`))) //nolint:bodyclose // it is closed below, which must hides
	defer resp.Body.Close()
	alice.eventually("the run ended", func() bool { return alice.get(resp.Header.Get("Content-Location")).at("status") == "success" })
}

func TestCloseLetsAStepEndAndTheNextStartGoesOn(t *testing.T) {
	s := newSite(t)
	alice := s.as("alice")
	alice.begin("t", "hold")
	queued := alice.begin("t", "next")
	<-s.held
	closed := make(chan error)
	go func() { closed <- s.api.Close(context.Background()) }()
	<-s.api.service.Runs.Draining()
	s.anonymous().get("/ready").is(503, "shutting down")
	s.anonymous().get("/ok").is(200)
	alice.chat("u", "late").is(503, "has not accepted")
	s.release()
	if err := <-closed; err != nil {
		t.Fatal(err)
	}
	alice.reads("t", "hold|Hel")
	alice.get(queued).has("status", "pending")

	s.stop()
	s.start()
	alice.ended(queued)
	alice.reads("t", "hold|Hel|next|re: next")
	alice.get("/threads/u").is(404)
	if calls := len(s.model.Requests()); calls != 2 {
		t.Errorf("%d model calls, want 2", calls)
	}
}

func TestARunOutlastsManyShutdowns(t *testing.T) {
	s := newSite(t)
	alice := s.as("alice")
	run := alice.begin("t", "hold")
	for range 7 { // more than the crashes that a run is allowed
		<-s.held
		s.stop()
		s.start()
	}
	s.release()
	alice.ended(run).has("status", "success")
	alice.reads("t", "hold|Hel")
}

func TestASecondServerOnTheFileIsRefused(t *testing.T) {
	s := newSite(t)
	db := must(sqlite.Open(t.Context(), s.path, nil))
	defer db.Close()
	cfg := s.cfg
	cfg.Store = db
	if _, err := New(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("got %v", err)
	}
	s.as("alice").chat("t", "hi").is(200)
}

func TestRetentionRemovesWhatIsOldAndUnused(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Retention = Retention{Events: time.Millisecond, Checkpoints: 2} })
	alice := s.as("alice")
	alice.chat("kept", "one").is(200)
	run := alice.begin("kept", "two")
	alice.ended(run)
	alice.begin("waiting", "later", `"after_seconds": 9999`)
	alice.post("/threads/kept/runs/crons", saying("x", `"schedule": "@yearly"`)).is(200)
	stateless := "/threads/" + alice.post("/runs", saying("hi")).at("thread_id")
	brief := "/threads/" + alice.post("/threads", `{"ttl": {"ttl": 0.005}}`).is(200).at("thread_id")
	plain := "/threads/" + alice.post("/threads", "").at("thread_id")
	s.eventually("they expired", func() bool {
		return alice.get(stateless).status == 404 && alice.get(brief).status == 404 && !strings.Contains(alice.get(run+"/stream").body, "re: two")
	})
	alice.get(plain).is(200)
	alice.get("/threads/kept/history").has("#", "2")

	s.stop()
	s.cfg.Retention.Threads = time.Millisecond
	s.start()
	s.eventually("the unused thread expired", func() bool { return alice.get(plain).status == 404 })
	alice.reads("kept", "one|re: one|two|re: two")
	alice.get("/threads/waiting").is(200)
	alice.get("/usage").has("*.calls", "3")
}

func TestASubmittersStreamIsTheOneThatOthersReplay(t *testing.T) {
	alice := newSite(t).as("alice")
	live := alice.post("/threads/t/runs/stream", saying("whoami", `"stream_mode": ["values", "updates", "messages-tuple", "debug"]`)).is(200, "tool: alice")
	if replayed := alice.get(live.header.Get("Content-Location") + "/stream"); replayed.body != live.body {
		replayed.failf("the submitter got %s", live.body)
	}
}

func TestAWaitEndsWhenAnotherProgramDeletesTheThread(t *testing.T) {
	s := newSite(t)
	waited := make(chan answer)
	go func() { waited <- s.as("alice").direct("POST /threads/t/runs/wait", saying("hold"), true) }()
	<-s.held
	must(0, s.cfg.Store.Delete(t.Context(), store.Key{Owner: "alice", ID: "t"}))
	s.release()
	(<-waited).is(200, "its thread deleted")
}

func TestAPatchOfAThreadCanDoWithoutAnAnswer(t *testing.T) {
	alice := newSite(t).as("alice")
	alice.chat("t", "hi").is(200)
	alice.with("Prefer", "return=minimal").do("PATCH /threads/t", `{"metadata": {"n": 1}}`).is(204)
	alice.get("/threads/t").has("metadata.n", "1")
}
