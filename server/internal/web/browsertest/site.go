// Package browsertest drives the web UI in Chromium, against a server of the
// test's own. A test fails on any console error, and on any request to another
// host. Without Chromium it is skipped, or fails if CI is true.
//
//	site := browsertest.Start(t, server.Config{Graphs: graphs})
//	page := site.Open(browsertest.Visit{Owner: "alice", Roles: []string{auth.Developer}, Route: "#/studio"})
//	page.Click("button", "Run")
//	page.Wait(".timeline", "done")
//	page.Screenshots("studio")
package browsertest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/weft/weft/server"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/sqlite"
)

const (
	secret = "a secret that only these tests use, 32+ bytes"
	// prefix is where the server is mounted, so that an absolute URL fails.
	prefix = "/some/prefix"
	// cookie carries the token of a visitor who starts out signed in.
	cookie = "test_token"
	// patience bounds each wait.
	patience = 60 * time.Second
)

// Site is a server and a browser, which last until the test ends.
type Site struct {
	// URL is the page's address. It ends in a slash.
	URL string
	// Client reaches it.
	Client *http.Client

	t       *testing.T
	web     *httptest.Server
	browser context.Context
	cfg     server.Config
	api     atomic.Pointer[server.Server]
}

// Start serves cfg on a free port, and starts Chromium. Its Store is by default a new
// SQLite file, and its Auth one that takes [Site.Token].
func Start(t *testing.T, cfg server.Config) *Site {
	t.Helper()
	return StartAsIs(t, withAuth(t, cfg))
}

// Serve is [Start] without Chromium.
func Serve(t *testing.T, cfg server.Config) *Site {
	t.Helper()
	return newSite(t, withAuth(t, cfg))
}

func withAuth(t *testing.T, cfg server.Config) server.Config {
	t.Helper()
	var err error
	if cfg.Auth == nil {
		cfg.Auth, err = auth.New(auth.Config{JWTSecret: secret, Cookie: cookie})
		must(t, err)
	}
	return cfg
}

// StartAsIs is [Start] without the default Auth.
func StartAsIs(t *testing.T, cfg server.Config) *Site {
	t.Helper()
	program := findProgram(t, "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
	s := newSite(t, cfg)
	s.launch(program)
	return s
}

func newSite(t *testing.T, cfg server.Config) *Site {
	t.Helper()
	s := &Site{t: t}
	if cfg.Store == nil {
		db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "weft.db"), nil)
		must(t, err)
		t.Cleanup(func() { must(t, db.Close()) })
		cfg.Store = db
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	s.cfg = cfg
	s.serve()
	s.web = httptest.NewServer(http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.api.Load().ServeHTTP(w, r)
	})))
	s.URL, s.Client = s.web.URL+prefix+"/", s.web.Client()
	t.Cleanup(func() {
		_ = s.api.Load().Close(t.Context()) // which has ended, so runs that still wait are cancelled
		s.web.CloseClientConnections()
		s.web.Close()
	})
	return s
}

func (s *Site) serve() {
	api, err := server.New(s.t.Context(), s.cfg)
	must(s.t, err)
	s.api.Store(api)
}

// Restart stops the server, and starts another at its address, on the store that reopen returns.
func (s *Site) Restart(reopen func() store.Store) {
	must(s.t, s.api.Load().Close(s.t.Context()))
	s.DropConnections()
	s.cfg.Store = reopen()
	s.serve()
}

// Kill drops the server without a word to its clients, and starts another at its address.
// survivor is a copy of its store, so nothing that it still writes counts.
func (s *Site) Kill(survivor store.Store) {
	killed := s.api.Load()
	s.cfg.Store = survivor
	s.serve()
	s.DropConnections()
	now, cancel := context.WithCancel(s.t.Context())
	cancel()
	_ = killed.Close(now) // which reports the runs that it has cut off
}

// findProgram returns the first of these that is installed. The first is also the name of Debian's package.
func findProgram(t *testing.T, names ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("a browser is slow")
	}
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return program
		}
	}
	lacks(t, names[0]+" is not on the PATH")
	return ""
}

// lacks skips a test that cannot run here. CI must run them all.
func lacks(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// await calls try until it succeeds.
func await(t *testing.T, what string, try func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s: %v", what, err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

func (s *Site) launch(program string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.StartTimeout(patience), chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("ignore-certificate-errors", true), // that of a test's proxy is its own
		// The browser itself reaches nothing but the test's servers.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	browser, closeBrowser := chromedp.NewContext(allocator, chromedp.WithErrorf(s.t.Logf))
	s.t.Cleanup(func() {
		closeBrowser()
		release()
	})
	must(s.t, chromedp.Do(browser))
	s.browser = browser
}

// Token returns a token that the default Auth takes.
func (s *Site) Token(owner string, roles ...string) string {
	token, err := auth.Sign(auth.Config{JWTSecret: secret}, auth.Identity{Owner: owner, Roles: roles}, time.Hour)
	must(s.t, err)
	return token
}

// Call sends JSON to a path such as "threads", and decodes the answer into result
// unless that is nil. The test fails if the server refuses.
func (s *Site) Call(token, method, path string, body, result any) {
	s.t.Helper()
	data, err := json.Marshal(body)
	must(s.t, err)
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, bytes.NewReader(data))
	must(s.t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := s.Client.Do(req)
	must(s.t, err)
	defer resp.Body.Close()
	data, err = io.ReadAll(resp.Body)
	must(s.t, err)
	if resp.StatusCode >= http.StatusBadRequest {
		s.t.Fatalf("%s %s: %s: %s", method, path, resp.Status, data)
	}
	if result != nil {
		must(s.t, json.Unmarshal(data, result))
	}
}

// DropConnections cuts every connection to the server, as a failing network does.
func (s *Site) DropConnections() { s.web.CloseClientConnections() }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
