package cli_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server/auth"
)

const servingSecret = "a-secret-of-thirty-two-bytes-or-more"

// serving is a process of `weft serve`.
type serving struct {
	cmd    *exec.Cmd
	url    string
	client *http.Client
	// said is what it printed up to its address.
	said string
	// draining is closed when it says so, and gone when its output has ended.
	draining, gone chan struct{}
}

var servingAt = regexp.MustCompile(`^Serving .* at (http://\S+)`)

func (m *machine) serving(args ...string) *serving {
	m.t.Helper()
	s := &serving{
		cmd:      m.command(append([]string{"serve", "--addr", "127.0.0.1:0"}, args...)...),
		client:   &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}},
		draining: make(chan struct{}), gone: make(chan struct{}),
	}
	stderr, err := s.cmd.StderrPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		m.t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	for s.url == "" && lines.Scan() {
		s.said += lines.Text() + "\n"
		if servingAt.MatchString(lines.Text()) {
			s.url = servingAt.FindStringSubmatch(lines.Text())[1]
		}
	}
	go func() {
		defer close(s.gone)
		for lines.Scan() {
			if strings.Contains(lines.Text(), "draining") {
				close(s.draining)
			}
		}
	}()
	m.t.Cleanup(s.kill)
	if s.url == "" {
		m.t.Fatalf("the server did not start:\n%s", s.said)
	}
	return s
}

func (s *serving) kill() {
	_ = s.cmd.Process.Kill() // it may have ended
	<-s.gone
	_ = s.cmd.Wait()
	s.client.CloseIdleConnections()
}

// send makes a request as a user, and decodes a 200's body into out. Its status
// is 0 if no whole answer came.
func (s *serving) send(user, route, body string, out any, headers ...string) (status int, text string) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(context.Background(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	token, err := auth.Sign(auth.Config{JWTSecret: servingSecret}, auth.Identity{Owner: user}, time.Hour)
	if err != nil {
		return 0, err.Error()
	}
	req.Header.Set("Authorization", "Bearer "+token)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err == nil && out != nil && resp.StatusCode == http.StatusOK {
		err = json.Unmarshal(data, out)
	}
	if err != nil {
		return 0, err.Error()
	}
	return resp.StatusCode, string(data)
}

func (s *serving) expect(t *testing.T, user, route, body string, status int, want string) {
	t.Helper()
	if got, text := s.send(user, route, body, nil); got != status || !strings.Contains(text, want) {
		t.Fatalf("%s: got %d %s, want %d and %q", route, got, text, status, want)
	}
}

func chatJSON(session, text string) string {
	return fmt.Sprintf(`{"session_id": %q, "user_message": %q}`, session, text)
}

func runJSON(text string) string {
	return fmt.Sprintf(`{"assistant_id": "assistant", "if_not_exists": "create", "input": {"messages": [{"role": "user", "content": %q}]}}`, text)
}

func TestServeRefusesWhatIsUnsafe(t *testing.T) {
	m := newMachine(t, parrot())
	for _, addr := range []string{"0.0.0.0:0", ":0"} {
		m.weft("serve", "--addr", addr).exits(2, "WEFT_JWT_SECRET", "--allow-remote")
	}
	m.weft("serve", "--addr", "8123").exits(2, "not like 127.0.0.1:8123")
}

func TestServeWarnsOfAnApprovalThatNobodyCanGive(t *testing.T) {
	const warning = `no user has the role "manager"`
	m := newMachine(t, parrot())
	m.write("weft.yaml", "agents: {desk: {tools: [calculator], approvals: [{tool: calculator, confirm: true, role: manager}]}}")
	open := m.serving()
	open.kill()
	if !strings.Contains(open.said, warning) {
		t.Errorf("without auth it said:\n%s", open.said)
	}
	m.env["WEFT_JWT_SECRET"] = servingSecret
	if said := m.serving().said; strings.Contains(said, warning) {
		t.Errorf("with auth it said:\n%s", said)
	}
}

func TestServeNeverPicksTheDemoWithAuth(t *testing.T) {
	m := newMachine(t, parrot())
	m.forgetProvider()
	delete(m.env, "WEFT_MODEL")
	m.env["WEFT_JWT_SECRET"], m.env["PATH"] = servingSecret, "" // on which no Ollama is found
	m.process("serve", "--addr", "127.0.0.1:0").exits(1, "model")
	m.serving("--model", "demo").expect(t, "alice", "POST /chat", chatJSON("s", "hi"), 200, `"status":"done"`)
}

func TestServeKeepsTwoUsersApartAndIsBackedUp(t *testing.T) {
	m := newMachine(t, parrot())
	m.env["WEFT_JWT_SECRET"] = servingSecret
	m.write("weft.yaml", "server:\n  limits:\n    body_bytes: 200\n")
	s := m.serving()
	s.expect(t, "alice", "POST /chat", chatJSON("s", "北京天气如何"), 200, "You said 北京天气如何")
	s.expect(t, "bob", "GET /threads/s", "", 404, "not found")
	s.expect(t, "bob", "POST /chat", chatJSON("s", strings.Repeat("x", 200)), 413, "200 bytes")
	m.process("serve", "--addr", "127.0.0.1:0").exits(1, "another server is already running")

	var chatting sync.WaitGroup
	chatting.Go(func() {
		for range 20 {
			if status, text := s.send("bob", "POST /chat", chatJSON("s", "hi"), nil); status != 200 {
				t.Errorf("during the backup: %d %s", status, text)
			}
		}
	})
	backup := filepath.Join(m.home, "backup.db")
	m.weft("backup", backup).exits(0, "Backed up")
	chatting.Wait()
	m.weft("backup", backup).exits(1, "exists already")
	m.serving("--db", backup).expect(t, "alice", "GET /threads/s", "", 200, "You said 北京天气如何")
}

func TestSIGTERMDrainsTheServer(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	asked, release := make(chan struct{}, 9), make(chan struct{})
	m := newMachine(t, llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		asked <- struct{}{}
		return llmtest.Reply{Text: "You said " + req.Messages[len(req.Messages)-1].Content, Wait: release}
	}))
	s := m.serving()
	s.expect(t, "anyone", "POST /threads/s/runs", runJSON("one"), 200, "pending")
	s.expect(t, "anyone", "POST /threads/s/runs", runJSON("two"), 200, "pending")
	<-asked
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	<-s.draining
	for status := 200; status == 200; {
		status, _ = s.send("anyone", "GET /ready", "", nil)
	}
	close(release)
	<-s.gone
	if err := s.cmd.Wait(); err != nil {
		t.Fatalf("it ended with %v", err)
	}
	m.wantCalls(1, 0)
	m.serving().expect(t, "anyone", "POST /chat", chatJSON("s", "three"), 200, "You said three")
	m.weft("threads", "show", "s").shows("You said one", "You said two", "You said three")
	m.wantCalls(3, 0)
}

// Each window queues two messages and then chats a third. The server is killed
// when the model is asked for the thousandth time, with runs at every stage.
func TestAThousandWindowsChatThroughAKill(t *testing.T) {
	users, windows := 200, 5
	if testing.Short() {
		users = 10
	}
	var calls atomic.Int64
	midway, restarted := make(chan struct{}), make(chan struct{})
	m := newMachine(t, llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		reply, n := llmtest.Say("re "+req.Messages[len(req.Messages)-1].Content), int(calls.Add(1))
		if n == users*windows {
			close(midway)
			reply.Wait = restarted
		}
		return reply
	}))
	m.env["WEFT_JWT_SECRET"] = servingSecret
	first := m.serving()
	var second *serving
	var chatting sync.WaitGroup
	var cut atomic.Int64
	window := func(user, session string) error {
		s, want := first, []string{}
		for i, route := range []string{"/threads/" + session + "/runs", "/threads/" + session + "/runs", "/chat"} {
			text := fmt.Sprint(user, "/", session, "/", i)
			body := runJSON(text)
			want = append(want, text, "re "+text)
			if route == "/chat" {
				body = chatJSON(session, text)
			}
			// Only what was not acknowledged is sent again.
			var turn struct{ Answer string }
			status, answer := s.send(user, "POST "+route, body, &turn, "Idempotency-Key", text)
			if status == 0 && s == first {
				cut.Add(1)
				<-restarted
				if second != nil {
					s = second
					status, answer = s.send(user, "POST "+route, body, &turn, "Idempotency-Key", text)
				}
			}
			if status != 200 || route == "/chat" && turn.Answer != "re "+text {
				return fmt.Errorf("%s got %d %s", text, status, answer)
			}
		}
		<-restarted
		if second == nil {
			return nil
		}
		var thread struct {
			Status string
			Values struct{ Messages []struct{ Content string } }
		}
		_, answer := second.send(user, "GET /threads/"+session, "", &thread)
		if thread.Status != "idle" || !slices.EqualFunc(thread.Values.Messages, want, func(m struct{ Content string }, want string) bool { return m.Content == want }) {
			return fmt.Errorf("the thread %s of %s is %s", session, user, answer)
		}
		return nil
	}
	failures := make(chan error, users*windows)
	for u := range users {
		for w := range windows { // all users pick the same ids
			chatting.Go(func() {
				if err := window(fmt.Sprint("user", u), fmt.Sprint("window", w)); err != nil {
					failures <- err
				}
			})
		}
	}
	func() {
		defer close(restarted)
		select {
		case <-midway:
		case err := <-failures:
			t.Error(err)
		}
		first.kill()
		second = m.serving()
	}()
	chatting.Wait()
	if n := len(failures); n > 0 {
		t.Errorf("%d windows failed, the first with: %v", n, <-failures)
	}
	t.Logf("%d messages, %d requests cut off, %d model calls", 3*users*windows, cut.Load(), calls.Load())
	if most := int64(4 * users * windows); cut.Load() == 0 || calls.Load() > most {
		t.Errorf("the kill must cut requests off, and repeat at most the one call in flight in each window")
	}
}
