package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// inherited names the variables that a program needs to start and to reach the network.
const inherited = `PATH HOME USER LOGNAME SHELL LANG LC_ALL TZ TMPDIR
	HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
	SYSTEMROOT SYSTEMDRIVE COMSPEC PATHEXT PROGRAMFILES USERPROFILE APPDATA LOCALAPPDATA TEMP TMP`

// exitGrace is how long a server gets to end, after its stdin closes and again after SIGTERM.
const exitGrace = 2 * time.Second

// process is the transport to a child process. The SDK's own gives up at the first
// line of stdout that is not a message.
type process struct {
	io.WriteCloser // its stdin
	cmd            *exec.Cmd
	terminate      context.CancelFunc
	log            *tail
}

func (c *Client) newProcess(log *tail) *process {
	ctx, terminate := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, c.cfg.Command, c.cfg.Args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = c.cfg.Dir, log, exitGrace
	cmd.Env = []string{} // Nil would inherit everything.
	for name := range strings.FieldsSeq(inherited) {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range c.cfg.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	ownGroup(cmd)
	return &process{cmd: cmd, terminate: terminate, log: log}
}

// Connect starts the process.
func (p *process) Connect(ctx context.Context) (sdk.Connection, error) {
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.WriteCloser, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	transport := &sdk.IOTransport{Reader: io.NopCloser(onlyMessages(stdout, p.log)), Writer: p}
	return transport.Connect(ctx)
}

// Close asks the process to end, by closing its stdin, and waits until it has.
func (p *process) Close() error {
	defer p.terminate()
	timer := time.AfterFunc(exitGrace, p.terminate)
	defer timer.Stop()
	return errors.Join(p.WriteCloser.Close(), p.cmd.Wait())
}

// messageReader reads the messages in a server's stdout, and writes the rest to log.
type messageReader struct {
	lines  *bufio.Scanner
	log    io.Writer
	unread bytes.Buffer
}

func onlyMessages(stdout io.Reader, log io.Writer) io.Reader {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, sdk.DefaultMaxLineLength)
	return &messageReader{lines: lines, log: log}
}

func (r *messageReader) Read(p []byte) (int, error) {
	for r.unread.Len() == 0 && r.lines.Scan() {
		if message := messageIn(r.lines.Bytes()); message != nil {
			r.unread.Write(message)
			r.unread.WriteByte('\n')
		} else {
			fmt.Fprintf(r.log, "%s\n", r.lines.Bytes())
		}
	}
	switch err := r.lines.Err(); {
	case r.unread.Len() > 0 || err == nil:
		return r.unread.Read(p)
	case errors.Is(err, bufio.ErrTooLong):
		return 0, fmt.Errorf("the reply is larger than %d MiB; ask for less", sdk.DefaultMaxLineLength>>20)
	default:
		return 0, err
	}
}

// messageIn returns the message that ends a line, or nil. It may follow text that
// lacked its line break, as in `Loading...{`. One that a log quotes, as in
// `sent: {`, does not count.
func messageIn(line []byte) []byte {
	start := bytes.IndexByte(line, '{')
	if start < 0 {
		return nil
	}
	before, message := line[:start], bytes.TrimSpace(line[start:])
	last, _ := utf8.DecodeLastRune(before)
	runOn := unicode.IsLetter(last) || unicode.IsDigit(last) || strings.ContainsRune(".…。!%\r\uFEFF", last)
	if len(bytes.TrimSpace(before)) > 0 && !runOn || !json.Valid(message) {
		return nil
	}
	if _, err := jsonrpc.DecodeMessage(message); err != nil {
		return nil
	}
	return message
}

// tail keeps the end of what a server logs.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if extra := len(t.text) - 2048; extra > 0 {
		t.text, t.cut = t.text[extra:], true
	}
	return len(p), nil
}

// quote returns the text as the end of an error, or "".
func (t *tail) quote() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	if t.cut { // Half of a secret would escape masking.
		_, text, _ = strings.Cut(text, "\n")
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	return "; its output ends:\n" + strings.ToValidUTF8(text, "\uFFFD")
}
