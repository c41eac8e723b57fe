//go:build unix

package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/pgtest"
)

const (
	secret = "clustertest-0123456789abcdef0123456789abcdef"
	lease  = time.Second
	// patience bounds each wait, so that a failure is reported and not a hang.
	patience = time.Minute
)

// fleet is some servers, and the outside service that their runs call.
type fleet struct {
	testing.TB
	url, dir string
	nodes    []*node
	witness  *httptest.Server

	mu    sync.Mutex
	calls []call
}

// call is one that the witness got. Its answer is its place among all.
type call struct {
	node                    *node
	message, previous, user string
	step                    int
	answer                  string
}

// newFleet has each call wait for during, whose context ends if the caller goes.
// limits is YAML for the server's.
func newFleet(t testing.TB, url, limits string, during func(context.Context, call)) *fleet {
	f := &fleet{TB: t, url: url, dir: t.TempDir()}
	f.ok(os.WriteFile(filepath.Join(f.dir, "weft.yaml"),
		[]byte("server:\n  auth: {claims: [team]}\n  limits: {requests_per_second: 100000, "+limits+"}\n"), 0o600))
	f.witness = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/call" { // from a client of whatever had this port before
			http.NotFound(w, r)
			return
		}
		f.mu.Lock()
		c := call{
			node: f.nodes[expect.Must(strconv.Atoi(r.FormValue("node")))], step: expect.Must(strconv.Atoi(r.FormValue("step"))),
			message: r.FormValue("message"), previous: r.FormValue("previous"), user: r.FormValue("user"), answer: strconv.Itoa(len(f.calls)),
		}
		f.calls = append(f.calls, c)
		f.mu.Unlock()
		if during != nil {
			during(r.Context(), c)
		}
		fmt.Fprint(w, c.answer)
	}))
	t.Cleanup(f.witness.Close)
	return f
}

func (f *fleet) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) witnessed() []call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// steps returns the step of each call so far.
func (f *fleet) steps() string {
	var steps []int
	for _, c := range f.witnessed() {
		steps = append(steps, c.step)
	}
	return fmt.Sprint(steps)
}

func (f *fleet) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func receive[T any](f *fleet, c <-chan T) (v T) {
	f.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		f.Fatal("gave up waiting")
	}
	return v
}

// node is a server, through all its processes.
type node struct {
	f     *fleet
	index int
	addr  string
	args  []string
	cmd   *exec.Cmd
	// exited is closed when the process has ended.
	exited chan struct{}
}

// add starts a server. Its flags override the fleet's database and lease.
func (f *fleet) add(flags ...string) *node {
	n := &node{f: f, index: len(f.nodes), addr: "127.0.0.1:" + pgtest.FreePort(f)}
	n.args = append([]string{"serve", "--addr", n.addr, "--db", f.url, "--lease", lease.String()}, flags...)
	f.mu.Lock()
	f.nodes = append(f.nodes, n)
	f.mu.Unlock()
	f.Cleanup(func() {
		n.kill()
		if f.Failed() {
			f.Logf("node %d said:\n%s", n.index, expect.Must(os.ReadFile(n.logFile())))
		}
	})
	n.start()
	return n
}

func (n *node) logFile() string { return filepath.Join(n.f.dir, fmt.Sprint(n.index, ".log")) }

func (n *node) start() {
	log := expect.Must(os.OpenFile(n.logFile(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer log.Close()
	n.cmd = exec.Command(expect.Must(os.Executable()), n.args...)
	n.cmd.Dir, n.cmd.Stderr = n.f.dir, log
	n.cmd.Env = []string{
		fmt.Sprint(nodeVariable, "=", n.index), witnessVariable + "=" + n.f.witness.URL + "/call",
		"HOME=" + n.f.dir, "WEFT_JWT_SECRET=" + secret, "GOCOVERDIR=" + n.f.dir, "GORACE=halt_on_error=1",
	}
	n.f.ok(n.cmd.Start())
	n.exited = make(chan struct{})
	go func() {
		defer close(n.exited)
		_ = n.cmd.Wait() // ProcessState tells
	}()
	n.f.eventually("the server is ready", func() bool {
		select {
		case <-n.exited:
			n.f.Fatalf("node %d did not start", n.index)
		default:
		}
		return n.f.user("probe", n).try(http.MethodGet, "/ready", nil, nil) == nil
	})
}

func (n *node) signal(s syscall.Signal) { n.f.ok(n.cmd.Process.Signal(s)) }

// wait is for a process that is to end by itself, and well.
func (n *node) wait() {
	receive(n.f, n.exited)
	if !n.cmd.ProcessState.Success() {
		n.f.Fatalf("node %d ended with %v", n.index, n.cmd.ProcessState)
	}
}

func (n *node) kill() {
	if n.exited != nil {
		_ = n.cmd.Process.Kill()
		<-n.exited
	}
}
