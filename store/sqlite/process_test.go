//go:build unix

package sqlite

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/weft/weft/store"
)

// TestMain lets the test binary act as a writer in a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv("WEFT_TEST_WRITER") == "" {
		os.Exit(m.Run())
	}
	if err := writerProcess(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// writerProcess waits for its input to end, then adds n rows to the shared
// thread, and prints each when it is acknowledged.
func writerProcess(path, name, n string) error {
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	if name == "limited" {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 300_000, Max: 300_000}); err != nil {
			return err
		}
	}
	ctx := context.Background()
	db, err := Open(ctx, path, nil)
	if err != nil {
		return err
	}
	defer db.Close()
	left, err := strconv.Atoi(n)
	for left > 0 && err == nil {
		var thread store.Thread
		thread, err = db.Thread(ctx, chat)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		text := fmt.Sprint(name, "-", left)
		_, err = db.Append(ctx, chat, store.Append{
			Expect: thread.Version, Rows: [][]byte{[]byte(text)}, Status: []store.Status{store.Idle, store.Busy}[min(left%7, 1)],
			Charges: []store.Charge{{Day: "2026-01-01", Usage: store.Usage{Calls: 1}}},
		})
		switch {
		case err == nil:
			fmt.Println(text)
			left--
		case errors.Is(err, store.ErrStale):
			err = nil
		}
	}
	return err
}

type process struct {
	*exec.Cmd
	gate   io.Closer
	acks   *bufio.Scanner
	stderr strings.Builder
}

func startWriter(t *testing.T, path, name string, n int) *process {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), self, path, name, strconv.Itoa(n))}
	p.Env, p.Stderr = append(os.Environ(), "WEFT_TEST_WRITER=1"), &p.stderr
	p.gate, err = p.StdinPipe()
	must(t, err)
	out, err := p.StdoutPipe()
	must(t, err)
	p.acks = bufio.NewScanner(out)
	must(t, p.Start())
	return p
}

// wantStored checks that the thread holds each acknowledged row once, at most
// extra others, and a charge for every row.
func wantStored(t *testing.T, path string, acknowledged []string, extra int) {
	t.Helper()
	db := open(t, path, nil)
	_, rows, err := db.Read(t.Context(), chat, store.Version{})
	must(t, err)
	times := make(map[string]int)
	for _, row := range rows {
		times[string(row)]++
	}
	for _, text := range acknowledged {
		if times[text] != 1 {
			t.Errorf("row %s is stored %d times", text, times[text])
		}
	}
	if len(rows) > len(acknowledged)+extra {
		t.Errorf("%d rows for %d acknowledged", len(rows), len(acknowledged))
	}
	charges, err := db.Usage(t.Context(), chat.Owner, store.UsageQuery{})
	if err != nil || len(charges) != 1 || charges[0].Usage.Calls != int64(len(rows)) {
		t.Errorf("charges %+v, %v for %d rows", charges, err, len(rows))
	}
	if n := count(t, outsider(t, path), "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'"); n != 0 {
		t.Errorf("the integrity check found %d faults", n)
	}
}

func TestProcessesCreateAndShareOneFile(t *testing.T) {
	path := tempPath(t)
	var writers []*process
	for i := range 4 {
		writers = append(writers, startWriter(t, path, strconv.Itoa(i), 50))
	}
	for _, p := range writers {
		must(t, p.gate.Close())
	}
	var acknowledged []string
	for _, p := range writers {
		for p.acks.Scan() {
			acknowledged = append(acknowledged, p.acks.Text())
		}
		if err := p.Wait(); err != nil {
			t.Errorf("%v: %s", err, &p.stderr)
		}
	}
	if len(acknowledged) != 200 {
		t.Errorf("%d rows were acknowledged, want 200", len(acknowledged))
	}
	wantStored(t, path, acknowledged, 0)
}

func TestAKilledProcessLosesNothingAcknowledged(t *testing.T) {
	const kills = 10
	path := tempPath(t)
	var acknowledged []string
	for i := range kills {
		p := startWriter(t, path, strconv.Itoa(i), 1e6)
		must(t, p.gate.Close())
		for n := 0; p.acks.Scan(); n++ {
			acknowledged = append(acknowledged, p.acks.Text())
			if n == 3*i {
				must(t, p.Process.Kill())
			}
		}
		if err := p.Wait(); p.ProcessState.Exited() {
			t.Fatalf("the writer ended by itself: %v: %s", err, &p.stderr)
		}
	}
	wantStored(t, path, acknowledged, kills)
}

func TestAWriteThatTheSystemRefusesLosesNothing(t *testing.T) {
	path := tempPath(t)
	p := startWriter(t, path, "limited", 1000)
	must(t, p.gate.Close())
	var acknowledged []string
	for p.acks.Scan() {
		acknowledged = append(acknowledged, p.acks.Text())
	}
	if err := p.Wait(); err == nil || !strings.Contains(p.stderr.String(), "whether it is full") {
		t.Errorf("%v: %s; want a message about the disk", err, &p.stderr)
	}
	wantStored(t, path, acknowledged, 0)
}
