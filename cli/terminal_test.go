//go:build unix

package cli_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

// screen is a process on a real pseudo-terminal.
type screen struct {
	t      *testing.T
	cmd    *exec.Cmd
	tty    *os.File
	unread string
}

func (m *machine) onTerminal(args ...string) *screen {
	m.env["TERM"] = "xterm"
	s := &screen{t: m.t, cmd: m.command(args...)}
	var err error
	s.tty, err = pty.StartWithSize(s.cmd, &pty.Winsize{Cols: 80, Rows: 24})
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { s.tty.Close() })
	return s
}

// await reads until text appears, and returns what came before it.
func (s *screen) await(text string) string {
	s.t.Helper()
	for buffer := make([]byte, 4096); ; {
		if before, after, found := strings.Cut(s.unread, text); found {
			s.unread = after
			return before
		}
		n, err := s.tty.Read(buffer)
		s.unread += string(buffer[:n])
		if err != nil {
			s.t.Fatalf("the terminal closed without %q, after %q", text, s.unread)
		}
	}
}

func (s *screen) press(keys string) {
	if _, err := s.tty.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
}

// atPrompt presses keys once the line editor is reading.
func (s *screen) atPrompt(keys string) {
	s.t.Helper()
	s.await("\x1b[?2004h")
	s.press(keys)
}

func (s *screen) exits(status int) {
	s.t.Helper()
	if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != status {
		s.t.Errorf("ended with %v, want status %d", err, status)
	}
}

// stalling is a parrot that stops halfway through its reply to "stall".
func stalling(t *testing.T) *llmtest.Model {
	return llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		said := req.Messages[len(req.Messages)-1].Content
		if said == "stall" {
			return llmtest.Reply{Text: "Halfway", Wait: t.Context().Done()}
		}
		return llmtest.Say("You said **" + said + "**")
	})
}

func TestChatEditsRendersAndSurvivesCtrlC(t *testing.T) {
	m := newMachine(t, stalling(t))
	s := m.onTerminal("chat", "--thread", "t")
	s.atPrompt("北天x\x7f\x1b[D京\r")
	s.await("You said \x1b[1m北京天\x1b[0m")

	s.atPrompt("stall\r")
	s.await("Halfway")
	s.press("\x03")
	s.await("Stopped.")

	s.atPrompt("given up\x03")
	s.atPrompt("\x1b[A\x1b[A气\r")
	s.await("\x1b[1m北京天气\x1b[0m")
	s.atPrompt("\x1b[200~two\rlines\x1b[201~\r")
	s.atPrompt("\x04")
	s.await("weft chat --thread t")
	s.exits(0)
	m.wantCalls(4, 0)
	if !strings.Contains(m.lastAsked(), "北京天气**\ntwo\nlines") {
		t.Errorf("the model got %q", m.lastAsked())
	}
}

func TestChatEditsARequestInPlaceAndGoesOnAfterARefusal(t *testing.T) {
	m := newMachine(t, newsreader())
	s := m.onTerminal("chat", "--confirm", "web_search")
	s.atPrompt("cats\r")
	s.atPrompt("e {}\r")
	s.await("still waits")
	s.atPrompt("\x03")
	s.atPrompt("/resume\r")
	s.atPrompt("e\r")
	s.atPrompt("\x1b[D\x1b[D and dogs\r")
	s.await("about cats and dogs")
	s.await("\x1b[?2004h")
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.await("\x1b[?2004l") // the terminal is put back
	s.exits(1)
	m.wantCalls(2, 1)
}

func TestRunStreamsToATerminalAndStopsOnCtrlC(t *testing.T) {
	m := newMachine(t, stalling(t))
	s := m.onTerminal("run", "--thread", "t", "stall")
	if before := s.await("Halfway"); strings.Contains(before, "\x1b") {
		t.Errorf("run probed the terminal: %q", before)
	}
	s.press("\x03")
	s.await("weft resume t")
	s.exits(1)

	s = m.onTerminal("run", "--thread", "t", "\x1b]0;title\a")
	s.await(`You said **\x1b]0;title\x07**`)
	s.exits(0)
	s = m.onTerminal("threads", "show", "t")
	s.await(`\x1b]0;title\x07`)
	s.exits(0)
}

// A limit on the size of files stands in for a full disk, which a test cannot
// make without privileges.
func TestADiskThatTakesNoMoreLosesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("a write waits a minute for room")
	}
	m := newMachine(t, parrot())
	m.weft("run", "--thread", "t", "first").exits(0)
	cmd := m.command("run", "--thread", "t")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 256 && exec "$@"`, "sh"}, cmd.Args...)
	cmd.Stdin = strings.NewReader(strings.Repeat("a long message ", 100_000))
	m.start(cmd)().exits(1, "disk", "Nothing was changed.")
	m.weft("run", "--thread", "t", "second").exits(0)
	if asked := m.lastAsked(); !strings.HasSuffix(asked, "first\nYou said first\nsecond\n") {
		t.Errorf("the model got %.300q", asked)
	}
}

func TestARunOutlivesTheReaderOfItsPipe(t *testing.T) {
	m := newMachine(t, parrot())
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	cmd := m.command("run", "--thread", "t", "hi")
	cmd.Stdout = writer
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("it ended with %v", err)
	}
	m.weft("resume", "t").exits(0).prints("You said hi\n")
	m.wantCalls(1, 0)
}
