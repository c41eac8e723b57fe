package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft/cli"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

// asBinary makes the test binary act as the weft command.
const asBinary = "WEFT_TEST_AS_BINARY"

func TestMain(m *testing.M) {
	if os.Getenv(asBinary) != "" {
		cli.Main(cli.Config{})
	}
	os.Exit(m.Run())
}

const mockKey = "sk-machine-0123456789abcdef"

// machine is a user's own: a home folder, a mock provider and a mock SearXNG.
// Its environment holds nothing of the real one.
type machine struct {
	t        *testing.T
	home     string
	env      map[string]string
	cfg      cli.Config
	model    *llmtest.Model
	searches atomic.Int64
}

func newMachine(t *testing.T, model *llmtest.Model) *machine {
	t.Parallel()
	m := &machine{t: t, home: t.TempDir(), model: model}
	provider := llmtest.NewServer(model, &llmtest.ServerOptions{APIKey: mockKey})
	t.Cleanup(provider.Close)
	searxng := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.searches.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"results": [{"title": "新模型发布", "url": "https://news.example/1", "content": %q}]}`, "about "+r.FormValue("q"))
	}))
	t.Cleanup(searxng.Close)
	m.env = map[string]string{
		"HOME": m.home, "WEFT_MODEL": "openai:gpt-4o-mini",
		"OPENAI_BASE_URL": provider.URL, "OPENAI_API_KEY": mockKey, "SEARXNG_URL": searxng.URL,
	}
	return m
}

// forgetProvider leaves the model named, but without a key, so it cannot be built.
func (m *machine) forgetProvider() {
	delete(m.env, "OPENAI_API_KEY")
	delete(m.env, "OPENAI_BASE_URL")
}

// outcome is how a command ended.
type outcome struct {
	t              *testing.T
	args           []string
	status         int
	stdout, stderr string
}

// weft runs a command in this process.
func (m *machine) weft(args ...string) outcome { return m.pipe("", args...) }

func (m *machine) pipe(stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	cfg, env := m.cfg, maps.Clone(m.env)
	cfg.Stdin, cfg.Stdout, cfg.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cfg.Getenv = func(name string) string { return env[name] }
	status := cli.Run(m.t.Context(), args, cfg)
	return outcome{m.t, args, status, stdout.String(), stderr.String()}
}

// command returns a command that runs in a process of its own.
func (m *machine) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(m.t.Context(), 2*time.Minute)
	m.t.Cleanup(cancel)
	self, err := os.Executable()
	if err != nil {
		m.t.Fatal(err)
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.Env = m.home, []string{asBinary + "=1", "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + m.home}
	for name, value := range m.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// start starts a process, and returns what waits for it.
func (m *machine) start(cmd *exec.Cmd) (wait func() outcome) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	return func() outcome {
		if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			m.t.Fatal(err)
		}
		return outcome{m.t, cmd.Args[1:], cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

func (m *machine) process(args ...string) outcome { return m.start(m.command(args...))() }

func (m *machine) write(name, content string) string {
	path := filepath.Join(m.home, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		m.t.Fatal(err)
	}
	return path
}

// lastAsked returns the text of the latest request to the model.
func (m *machine) lastAsked() string {
	requests := m.model.Requests()
	return textOf(requests[len(requests)-1])
}

func (m *machine) wantCalls(calls int, searches int64) {
	m.t.Helper()
	if got := len(m.model.Requests()); got != calls || m.searches.Load() != searches {
		m.t.Fatalf("%d model calls and %d searches, want %d and %d", got, m.searches.Load(), calls, searches)
	}
}

func textOf(req *llm.Request) string {
	var b strings.Builder
	for _, message := range req.Messages {
		b.WriteString(message.Content + "\n")
	}
	return b.String()
}

func (o outcome) failf(format string, args ...any) {
	o.t.Helper()
	o.t.Fatalf("weft %q: %s\nstatus %d\nstdout:\n%.3000s\nstderr:\n%.3000s", o.args, fmt.Sprintf(format, args...), o.status, o.stdout, o.stderr)
}

// exits checks the status, and that stderr holds each of the texts.
func (o outcome) exits(status int, texts ...string) outcome {
	o.t.Helper()
	if o.status != status {
		o.failf("want status %d", status)
	}
	for _, text := range texts {
		if !strings.Contains(o.stderr, text) {
			o.failf("stderr lacks %q", text)
		}
	}
	for _, text := range []string{mockKey, "goroutine ", "\x1b"} {
		if strings.Contains(o.stderr, text) {
			o.failf("stderr holds %q", text)
		}
	}
	return o
}

func (o outcome) prints(stdout string) outcome {
	o.t.Helper()
	if o.stdout != stdout {
		o.failf("want stdout %q", stdout)
	}
	return o
}

// shows checks that stdout holds the texts, in this order.
func (o outcome) shows(texts ...string) outcome {
	o.t.Helper()
	rest := o.stdout
	for _, text := range texts {
		var found bool
		_, rest, found = strings.Cut(rest, text)
		if !found {
			o.failf("stdout lacks %q, or has it too early", text)
		}
	}
	return o
}

// printed decodes stdout, which must be exactly one JSON value.
func printed[T any](o outcome) (value T) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &value); err != nil {
		o.failf("%v", err)
	}
	return value
}

type openInterrupt struct {
	ID    string
	Value json.RawMessage
}

// turnJSON is what run --json prints.
type turnJSON struct {
	ThreadID              string `json:"thread_id"`
	Status, Answer, Error string
	Interrupts            []openInterrupt
	Values                map[string]any
	Usage                 map[string]any
}

// stateJSON is what threads show --json prints.
type stateJSON struct {
	Values     map[string]json.RawMessage
	Next       []string
	Interrupts []openInterrupt
}

// newsreader searches for what the user says, and then answers from the result.
func newsreader() *llmtest.Model {
	return llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		last := req.Messages[len(req.Messages)-1]
		if last.Role == llm.RoleTool {
			return llmtest.Say("Found: " + last.Content[strings.LastIndexByte(last.Content, '\n')+1:])
		}
		return llmtest.Call("web_search", fmt.Sprintf(`{"query": %q}`, last.Content))
	})
}

// parrot repeats what the user says.
func parrot() *llmtest.Model {
	return llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		return llmtest.Say("You said " + req.Messages[len(req.Messages)-1].Content)
	})
}
