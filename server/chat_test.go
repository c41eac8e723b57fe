package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

const approve = `{"decisions": [{"type": "approve"}]}`

func TestAChatKeepsItsSession(t *testing.T) {
	alice := newSite(t).as("alice")
	alice.chat("session-abc-123", "北京天气如何").is(200).has(
		"session_id", "session-abc-123", "thread_id", "session-abc-123", "status", "done", "answer", "re: 北京天气如何",
		"interrupts", "[]", "usage.calls", "1", "usage.input_tokens", "990", "usage.cost_usd", "1")
	alice.post("/chat", "\ufeff"+`{"session_id": "session-abc-123", "user_message": "上海呢", "agent": "shop"}`+"\r\n").is(200)
	alice.reads("session-abc-123", "北京天气如何|re: 北京天气如何|上海呢|re: 上海呢")
	alice.get("/usage").has("*.calls", "2")

	for _, id := range []string{"会话 1", "a/b?c#d", "search", "100%"} {
		alice.chat(id, "hi").is(200).has("session_id", id)
		alice.reads(url.PathEscape(id), "hi|re: hi")
	}
}

func TestABadChatSaysWhatIsWrong(t *testing.T) {
	alice := newSite(t).as("alice")
	for body, want := range map[string]string{
		`{"user_message": "hi"}`: "session_id is missing",
		``:                       "session_id is missing",
		`{"session_id": 7, "user_message": "hi"}`:                         "session_id must be a string",
		`{"session_id": "..", "user_message": "a"}`:                       "session_id cannot",
		`{"session_id": "a\n", "user_message": "a"}`:                      "session_id",
		`{"session_id": "s", "user_message": " "}`:                        "user_message is missing",
		`{"session_id": "s", "user_message": "a", "answer": 1}`:           "not both",
		`{"session_id": "s", "answer": 1, "interrupt_id": "x"}`:           "32 hex",
		`{"session_id": "s", "user_message": "a", "agent": "counter"}`:    "no messages",
		"{\"session_id\": \"s\", \"user_message\": \"\xb1\xb1\xbe\xa9\"}": "UTF-8",
		`{"session_id": "s"`: "not valid",
	} {
		alice.post("/chat", body).is(422, want)
	}
	alice.post("/chat", `{"session_id": "s", "user_message": "a", "agent": "nobody"}`).is(404)
	alice.post("/threads/count", "").has("", "0")
}

func TestAChatThatFailsNamesTheCause(t *testing.T) {
	alice := newSite(t).as("alice")
	alice.chat("s", "fail").is(502, "test:model")
	alice.with("Accept", "text/event-stream").chat("s", "fail").is(200, "event: error", "test:model").lacks("event: done")
	alice.chat("s", "again").is(200).has("answer", "re: again")
}

func TestAChatStreamsAndIsAnswered(t *testing.T) {
	alice := newSite(t).as("alice")
	live := alice.with("Accept", "text/event-stream")
	var text, last string
	for event := range strings.SplitSeq(strings.TrimSpace(live.chat("s", "one two three").is(200).body), "\n\n") {
		var data string
		last, data, _ = strings.Cut(event, "\ndata: ")
		if last == "event: token" {
			text += answer{t: t, body: data}.at("text")
		}
	}
	if text != "re: one two three" || last != "event: done" {
		t.Errorf("streamed %q, and ended with %q", text, last)
	}

	live.chat("s", "mail").is(200, "event: tool", `"status":"interrupted"`, "action_requests")
	alice.post("/chat", `{"session_id": "s", "answer": "yes"}`).is(422)
	live.post("/chat", `{"session_id": "s", "answer": `+approve+`}`).is(200, `"answer":"tool: sent"`)
	alice.post("/chat", `{"session_id": "s", "answer": `+approve+`}`).is(422, "no open interrupt")

	id := alice.chat("s", "mail").has("status", "interrupted", "answer", "").at("interrupts.0.id")
	alice.post("/chat", fmt.Sprintf(`{"session_id": "s", "interrupt_id": %q, "resume": {"decisions": [{"type": "reject", "message": "later"}]}}`, id)).
		is(200, "Their reason: later")
}

func TestAnIdempotencyKeyPaysOnce(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Limits.DailyTokens = 7000 })
	alice := s.as("alice").with("Idempotency-Key", "k1")
	first := alice.chat("s", "one").is(200)
	s.as("alice").chat("s", "two").is(200)
	if again := alice.chat("s", "one").is(200); again.body != first.body {
		t.Errorf("got %s, and then %s", first.body, again.body)
	}
	alice.chat("s", "other").is(422, "Idempotency-Key")
	alice.reads("s", "one|re: one|two|re: two")

	s.as("alice").chat("s", "mail").is(200)
	for range 2 {
		alice.with("Idempotency-Key", "k2").post("/chat", `{"session_id": "s", "answer": `+approve+`}`).is(200, "tool: sent")
		alice.with("Idempotency-Key", "k3").post("/runs/wait", saying("alone")).is(200, "re: alone")
	}
	for range 2 { // the second time, the day's tokens have been spent
		batch := alice.with("Idempotency-Key", "k4").post("/runs/batch", "["+saying("a")+","+saying("b")+"]").is(200)
		for _, i := range []string{"0", "1"} {
			alice.ended("/threads/"+batch.at(i+".thread_id")+"/runs/"+batch.at(i+".run_id")).has("status", "success")
		}
	}
	if calls := len(s.model.Requests()); calls != 7 {
		t.Errorf("%d model calls, want 7", calls)
	}
	s.as("bob").with("Idempotency-Key", "k1").chat("s", "mine").has("answer", "re: mine")
}

func TestItMountsUnderAPrefix(t *testing.T) {
	s := newSite(t)
	mux := http.NewServeMux()
	mux.Handle("/api/agents/", http.StripPrefix("/api/agents", s.api))
	s.web.Close()
	s.web = httptest.NewServer(mux)
	alice := s.as("alice")
	run := alice.post("/api/agents/threads/a%2Fb/runs/stream", saying("hi")).is(200, "re: hi").header.Get("Content-Location")
	alice.get("/api/agents"+run).is(200).has("thread_id", "a/b")
	alice.get("/api/agents/openapi.json").has("servers.0.url", ".")
	alice.get("/ok").is(404)
}
