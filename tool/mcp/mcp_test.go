package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/mcp"
)

func stdio(mode string) mcp.Config {
	return mcp.Config{Command: os.Args[0], Env: map[string]string{"SERVE": mode, "API_KEY": token}}
}

// startHTTP starts a server process. restart replaces it at the same address.
func startHTTP(t *testing.T, stateless bool, env ...string) (cfg mcp.Config, restart func()) {
	addr, stop := "127.0.0.1:0", func() {}
	restart = func() {
		stop()
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), "SERVE=http", "ADDR="+addr, fmt.Sprint("STATELESS=", stateless))
		cmd.Env = append(cmd.Env, env...)
		stdin, stdout := expect.Must(cmd.StdinPipe()), expect.Must(cmd.StdoutPipe())
		expect.Must(0, cmd.Start())
		stop = func() { _, _ = stdin.Close(), cmd.Wait() }
		expect.Must(fmt.Fscanln(stdout, &addr))
	}
	restart()
	t.Cleanup(func() { stop() })
	return mcp.Config{
		URL: "http://" + addr + "/mcp", Headers: map[string]string{"Authorization": "Bearer " + token},
		// An idle connection to the old process would race with the restart.
		HTTPClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
	}, restart
}

func connect(t *testing.T, cfg mcp.Config) (*mcp.Client, map[string]*tool.Tool) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client := expect.Must(mcp.Connect(ctx, cfg))
	t.Cleanup(func() { client.Close() })
	tools := map[string]*tool.Tool{}
	for _, each := range client.Tools() {
		tools[each.Name] = each
	}
	return client, tools
}

func onEachTransport(t *testing.T, test func(t *testing.T, cfg mcp.Config, restart func())) {
	t.Run("stdio", func(t *testing.T) { test(t, stdio("stdio"), func() {}) })
	for name, stateless := range map[string]bool{"http": false, "stateless": true} {
		t.Run(name, func(t *testing.T) {
			cfg, restart := startHTTP(t, stateless)
			test(t, cfg, restart)
		})
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) || len(err.Error()) > 3000 {
		t.Errorf("err = %v, want a short one with %q and no secret", err, want)
	}
}

func TestToolsAreListedAndCalled(t *testing.T) {
	onEachTransport(t, func(t *testing.T, cfg mcp.Config, _ func()) {
		_, tools := connect(t, cfg)
		if len(tools) != 15 || tools["add"].AtMostOnce || !tools["die"].AtMostOnce {
			t.Errorf("tools = %v", tools)
		}
		for name, each := range tools {
			if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(name) || !strings.Contains(string(each.Schema), `"properties"`) {
				t.Errorf("%s has the schema %s", name, each.Schema)
			}
			if d := each.Description; d == "天气" || strings.HasPrefix(d, "files") || strings.HasPrefix(d, "long") {
				if got := expect.Must(each.Run(t.Context(), nil)).Content; got != d {
					t.Errorf("%s called %s, want %s", name, got, d)
				}
			}
		}
		if odd := tools["lookahead"]; !strings.Contains(odd.Description, "(?!x)") || strings.Contains(string(odd.Schema), "(?!x)") {
			t.Errorf("lookahead = %+v", odd)
		}
		var calls sync.WaitGroup
		for name, want := range map[string]string{
			"add":        `{"sum":5}`,
			"files_read": "files_read",
			"fail":       "no access for [redacted]",
			"empty":      "[the tool returned nothing]",
			"structured": "Found one.\n{\"id\":9007199254740993}",
			"media":      "[3 bytes of image/png, not shown]\n[a](file:///a)\nfile:///b:\n你好",
		} {
			calls.Go(func() {
				res, err := tools[name].Run(t.Context(), []byte(`{"a":2,"b":3}`))
				if err != nil || res.Content != want || res.IsError != (name == "fail") || (res.Artifact != nil) != strings.HasSuffix(want, "}") {
					t.Errorf("%s gave %+v, %v; want %q", name, res, err, want)
				}
			})
		}
		calls.Wait()
	})
}

func TestConnectionOutlivesFailedCalls(t *testing.T) {
	onEachTransport(t, func(t *testing.T, cfg mcp.Config, restart func()) {
		_, tools := connect(t, cfg)
		pid := func() string { return expect.Must(tools["pid"].Run(t.Context(), nil)).Content }
		first := pid()
		_, err := tools["reject"].Run(t.Context(), nil)
		failsWith(t, err, "rejected")
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := tools["hang"].Run(ctx, nil); !errors.Is(err, context.DeadlineExceeded) || pid() != first {
			t.Errorf("a cancelled call gave %v, or replaced the server", err)
		}
		_, err = tools["die"].Run(t.Context(), nil)
		failsWith(t, err, "may or may not have run")
		restart()
		if pid() == first {
			t.Error("the server was not replaced")
		}
	})
}

func TestForgottenSessionIsRenewedUnnoticed(t *testing.T) {
	cfg, restart := startHTTP(t, false)
	_, tools := connect(t, cfg)
	restart()
	if res, err := tools["files_read"].Run(t.Context(), nil); res.Content != "files_read" {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestChildGetsLittleEnvironmentAndEndsAtClose(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "not-for-servers")
	client, tools := connect(t, stdio("stdio"))
	env := expect.Must(tools["env"].Run(t.Context(), nil)).Content
	if strings.Contains(env, "OPENAI") || !strings.Contains(env, "PATH=") || !strings.Contains(env, "API_KEY=[redacted]") {
		t.Errorf("the environment is\n%s", env)
	}
	child := expect.Must(os.FindProcess(expect.Must(strconv.Atoi(expect.Must(tools["pid"].Run(t.Context(), nil)).Content))))
	var call sync.WaitGroup
	call.Go(func() {
		_, err := tools["hang"].Run(t.Context(), nil)
		failsWith(t, err, "client is closed")
	})
	expect.Must(tools["pid"].Run(t.Context(), nil))
	client.Close()
	call.Wait()
	if child.Signal(syscall.Signal(0)) == nil {
		t.Error("the server is still running")
	}
}

func TestConnectNamesCauseAndFix(t *testing.T) {
	good, _ := startHTTP(t, false)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	redirect := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirect.Close()
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangUp.Close()
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	}))
	defer endless.Close()
	for _, c := range []struct {
		cfg  mcp.Config
		want string
	}{
		{mcp.Config{}, "either a command or a URL"},
		{mcp.Config{Command: "no-such-server --flag"}, "arguments apart"},
		{stdio("usage"), "usage: server --key KEY"},
		{stdio("broken"), "bad key [redacted]"},
		{mcp.Config{Command: os.Args[0], Env: map[string]string{"SERVE": "broken"}, Args: []string{"--token", token}}, "--token [redacted]"},
		{mcp.Config{Command: os.Args[0], Env: stdio("silent").Env, StartTimeout: 50 * time.Millisecond}, "more than 50ms"},
		{mcp.Config{URL: good.URL}, "check the credentials"},
		{mcp.Config{URL: good.URL, Headers: good.Headers, Allow: []string{"sum"}}, `no tool "sum"; allow some of: add,`},
		{mcp.Config{URL: good.URL, Headers: map[string]string{"A": token + "\nB: c"}}, "line break"},
		{mcp.Config{URL: redirect.URL, Headers: good.Headers}, "final URL"},
		{mcp.Config{URL: hangUp.URL + "?k=" + token}, "server is running"},
		{mcp.Config{URL: endless.URL}, "larger than 16 MiB"},
		{mcp.Config{URL: token}, "not valid"},
	} {
		_, err := mcp.Connect(t.Context(), c.cfg)
		failsWith(t, err, c.want)
	}
}
