package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/server"
	"github.com/weft/weft/store/sqlite"
)

// withoutStudio starts a server of the local user, and returns what sends it a
// request, such as "GET /", that must get this status.
func withoutStudio(tb testing.TB) func(route, body string, status int) *httptest.ResponseRecorder {
	tb.Helper()
	db, err := sqlite.Open(tb.Context(), filepath.Join(tb.TempDir(), "weft.db"), nil)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	cfg := serving(tb, agent.Config{Model: parrot()})
	cfg.Store, cfg.NoStudio = db, true
	api, err := server.New(tb.Context(), cfg)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = api.Close(tb.Context()) })
	return func(route, body string, status int) *httptest.ResponseRecorder {
		method, path, _ := strings.Cut(route, " ")
		w := httptest.NewRecorder()
		api.ServeHTTP(w, httptest.NewRequestWithContext(tb.Context(), method, "http://localhost"+path, strings.NewReader(body)))
		if w.Code != status {
			tb.Fatalf("%s: %d %s", route, w.Code, w.Body)
		}
		return w
	}
}

func TestThePageHasAPolicyAndStudioCanBeOff(t *testing.T) {
	do := withoutStudio(t)
	if policy := do("GET /", "", http.StatusOK).Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	do("GET /static/studio/main.js", "", http.StatusForbidden)
	do("GET /static/chat/%2E%2E/studio/main.js", "", http.StatusNotFound)
	do("POST /sign-out", "", http.StatusForbidden)
	if session := do("GET /ui/session", "", http.StatusOK).Body.String(); !strings.Contains(session, `"studio":false`) {
		t.Errorf("the session is %s", session)
	}
}

func BenchmarkPages(b *testing.B) {
	for _, size := range []struct{ messages, threads int }{{40, 40}, {2000, 5000}} {
		do := withoutStudio(b)
		for range size.messages / 2 {
			do("POST /chat", `{"session_id": "long", "user_message": "hello"}`, http.StatusOK)
		}
		for range size.threads {
			do("POST /threads", `{"metadata": {"title": "a topic"}}`, http.StatusOK)
		}
		for _, page := range [][2]string{
			{fmt.Sprint(size.messages, " messages"), "GET /ui/threads/long/turns?limit=20"}, {fmt.Sprint(size.threads, " threads"), "GET /ui/threads?limit=40"},
		} {
			b.Run(page[0], func(b *testing.B) {
				b.ReportAllocs()
				do(page[1], "", http.StatusOK)
				for b.Loop() {
					do(page[1], "", http.StatusOK)
				}
			})
		}
	}
}
