package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// server is a child that serves HTTP on a loopback port, with its own children.
type server struct {
	url    string
	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
	client *http.Client
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// startServer starts the command for a free port, and waits until it answers.
func startServer(ctx context.Context, command func(port string) *exec.Cmd) (*server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	var said bytes.Buffer
	cmd := command(port)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &said, &said, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &server{"http://127.0.0.1:" + port, cmd.Dir, cmd, make(chan struct{}), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	go func() {
		_ = cmd.Wait() // it is killed in the end
		close(s.exited)
	}()
	for patience := time.After(2 * time.Minute); ; {
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second) // a server may listen before it answers
		_, err = s.get(attempt, "/ok")
		cancel()
		if err == nil {
			return s, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-s.exited:
		case <-patience:
		case <-ctx.Done():
		}
		s.stop()
		return nil, fmt.Errorf("%s did not start: %w\n%s", cmd, err, &said)
	}
}

// serveWeft starts `serve` of one of Weft's commands in dir, on a new database.
func (b *bench) serveWeft(ctx context.Context, pkg, dir string) (*server, error) {
	program, err := b.binary(ctx, pkg)
	if err != nil {
		return nil, err
	}
	return startServer(ctx, func(port string) *exec.Cmd {
		return isolated(ctx, dir, program, "serve", "--addr", "127.0.0.1:"+port, "--db", "weft.db")
	})
}

func (s *server) stop() {
	_ = syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL) // its process group, which may be gone
	<-s.exited
	s.client.CloseIdleConnections()
}

// send returns the body of a successful answer, which the caller closes.
func (s *server) send(ctx context.Context, method, path, accept, body string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", accept)
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		detail, _ := io.ReadAll(io.LimitReader(resp.Body, 500))
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, detail)
	}
	return resp.Body, nil
}

func (s *server) get(ctx context.Context, path string) ([]byte, error) {
	return readAll(s.send(ctx, http.MethodGet, path, "*/*", ""))
}

func readAll(body io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

// health is what Weft's /metrics and its files say at one moment.
type health struct {
	resident, heap, stacks, goroutines, wal float64
}

func (s *server) health(ctx context.Context) (health, error) {
	page, err := s.get(ctx, "/metrics")
	if err != nil {
		return health{}, err
	}
	metric := func(name string) float64 {
		_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, bad := strconv.ParseFloat(text, 64)
		if bad != nil {
			err = errors.Join(err, fmt.Errorf("/metrics has no %s", name))
		}
		return value
	}
	h := health{
		metric("process_resident_memory_bytes"), metric("go_memstats_heap_alloc_bytes"), metric("go_memstats_stack_inuse_bytes"),
		metric("go_goroutines"), fileSize(filepath.Join(s.dir, "weft.db-wal")),
	}
	return h, err
}

// usage is what the kernel has counted for a server's processes.
type usage struct {
	// cpu is the seconds of all of them together.
	cpu float64
	// resident and peak are the bytes of the largest, so that no launcher counts.
	resident, peak float64
}

func (s *server) usage() (usage, error) {
	const ticksPerSecond, groupField, userField, systemField = 100, 2, 11, 12 // see proc_pid_stat(5)
	var u usage
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	for _, dir := range processes {
		stat, _ := os.ReadFile(dir + "/stat") // empty if the process has ended
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= systemField || fields[groupField] != strconv.Itoa(s.cmd.Process.Pid) {
			continue
		}
		u.cpu += (leadingNumber(fields[userField]) + leadingNumber(fields[systemField])) / ticksPerSecond
		u.resident = max(u.resident, 1024*leadingNumber(procField(dir+"/status", "VmRSS")))
		u.peak = max(u.peak, 1024*leadingNumber(procField(dir+"/status", "VmHWM")))
	}
	if u.resident == 0 {
		return u, fmt.Errorf("%s is not in /proc: it has ended, or this is not Linux", s.cmd)
	}
	return u, nil
}

// procField returns the first value of a key in a file of "key: value" lines.
func procField(path, key string) string {
	text, _ := os.ReadFile(path) // a missing file has no keys
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// leadingNumber is the first word of text as a number, or else zero.
func leadingNumber(text string) float64 {
	word, _, _ := strings.Cut(text, " ")
	n, _ := strconv.ParseFloat(word, 64)
	return n
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
