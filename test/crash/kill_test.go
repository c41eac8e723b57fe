package crash

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/sqlite"
)

const (
	kills = 200
	// lanes is how many threads the victim works on at once.
	lanes = 3
	// victimEnv makes the test binary the victim. It holds the database's
	// path, and the number of the first thread of each lane.
	victimEnv = "WEFT_CRASHTEST_VICTIM"
)

func TestMain(m *testing.M) {
	if orders := os.Getenv(victimEnv); orders != "" {
		victim(strings.Split(orders, "\n"))
	}
	os.Exit(m.Run())
}

// threadKey names thread number n, which runs the random graph of that seed.
func threadKey(n int) weft.Key { return weft.Key{Owner: "alice", ID: strconv.Itoa(n)} }

// converse takes thread n to the end of its second turn, from wherever it is.
// It says "call" before a recorded call is made, "saved" once the engine has
// reported its result, "checkpoint" for each that is reported, and "done".
func converse(ctx context.Context, db store.Store, n int, say func(what, id string)) (weft.Map, error) {
	w := &world{onCall: func(_ context.Context, call string) { say("call", call) }}
	thread := randomApp(w, uint64(n), ofOuter, ofInner).Untyped().Thread(db, threadKey(n))
	opts := &weft.RunOptions{Events: weft.EventRecord | weft.EventCheckpoint, Observe: func(e weft.Event[weft.Map]) {
		if e.Kind == weft.EventCheckpoint {
			say("checkpoint", e.Checkpoint.ID)
		} else if e.Err == nil {
			say("saved", e.Call.Output.(receipt).Key)
		}
	}}
	for {
		s, err := thread.State(ctx)
		if err != nil {
			return nil, err
		}
		input, more := nextInput(s, 2)
		if !more {
			say("done", "")
			return s.Values, nil
		}
		if _, err := thread.Invoke(ctx, input, opts); rejected(err) {
			say("done", "")
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// victim works through threads until it is killed, or its parent is gone.
func victim(orders []string) {
	db := expect.Must(sqlite.Open(context.Background(), orders[0], nil))
	for _, first := range orders[1:] {
		go func() {
			for n := expect.Must(strconv.Atoi(first)); ; n += lanes {
				expect.Must(converse(context.Background(), db, n, func(what, id string) { fmt.Printf("%d %s %s\n", n, what, id) }))
			}
		}()
	}
	expect.Must(io.Copy(io.Discard, os.Stdin))
	os.Exit(1)
}

// report is one line of the victim's.
type report struct {
	thread   int
	what, id string
}

// killVictim starts a victim, kills it a random while after its first few
// reports, and returns all that it said.
func killVictim(t *testing.T, r *rand.Rand, path string, next [lanes]int) []report {
	t.Helper()
	orders := path
	for _, n := range next {
		orders += "\n" + strconv.Itoa(n)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), expect.Must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), victimEnv+"="+orders), &stderr
	expect.Must(cmd.StdinPipe())
	lines := bufio.NewScanner(expect.Must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var (
		reports []report
		killer  sync.WaitGroup
	)
	for count, delay := 1+r.IntN(40), time.Duration(r.IntN(2000))*time.Microsecond; lines.Scan(); {
		words := strings.Split(lines.Text(), " ")
		reports = append(reports, report{expect.Must(strconv.Atoi(words[0])), words[1], words[2]})
		if len(reports) == count {
			killer.Go(func() {
				time.Sleep(delay) // so that the moment is not tied to a report
				_ = cmd.Process.Kill()
			})
		}
	}
	killer.Wait()
	if err := cmd.Wait(); err == nil || stderr.Len() > 0 {
		t.Fatalf("the victim ended by itself (%v): %s", err, &stderr)
	}
	return reports
}

// ledger is what has been learned of the victims so far.
type ledger struct {
	// stored holds the calls whose results were acknowledged or seen in the
	// log, and started all that were begun.
	stored, started map[string]bool
	repeats         int
	// acknowledged holds what was reported as saved, by thread.
	acknowledged map[int][]report
}

// hear takes a report of a call or a result.
func (l *ledger) hear(t *testing.T, r report) {
	switch r.what {
	case "call":
		if l.stored[r.id] {
			t.Errorf("thread %d made the call %s again, though it was not in flight", r.thread, r.id)
		}
		if l.started[r.id] {
			l.repeats++
		}
		l.started[r.id] = true
	case "saved", "checkpoint":
		l.stored[r.id] = true
		l.acknowledged[r.thread] = append(l.acknowledged[r.thread], r)
	}
}

// audit checks that the log of thread n has all that was acknowledged.
func (l *ledger) audit(t *testing.T, db store.Store, n int) {
	j, err := journal.Read(t.Context(), db, threadKey(n))
	if err != nil {
		t.Fatalf("thread %d: %v", n, err)
	}
	logged := map[string]bool{}
	for _, e := range j.Entries {
		if e.Record != nil && e.Record.Value != nil {
			call := decode[receipt](e.Record.Value).Key
			if logged[call] {
				t.Errorf("thread %d has two results of the call %s", n, call)
			}
			logged[call], l.stored[call] = true, true
		}
	}
	for _, r := range l.acknowledged[n] {
		if !logged[r.id] && j.Find(r.id) == nil {
			t.Errorf("thread %d has lost what was acknowledged: %s %s", n, r.what, r.id)
		}
	}
}

func TestKilledProcessLosesNothingAndRepeatsOnlyCallsInFlight(t *testing.T) {
	path, r := filepath.Join(t.TempDir(), "weft.db"), rand.New(rand.NewPCG(9, 9))
	l := &ledger{stored: map[string]bool{}, started: map[string]bool{}, acknowledged: map[int][]report{}}
	// The database is closed again each time, so that a victim recovers it alone.
	withDB := func(fn func(db store.Store)) {
		db := expect.Must(sqlite.Open(t.Context(), path, nil))
		fn(db)
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
	}
	next := [lanes]int{0, 1, 2}
	for kill := 0; kill < kills && !t.Failed(); kill++ {
		touched := map[int]bool{}
		for _, n := range next {
			touched[n] = true
		}
		for _, said := range killVictim(t, r, path, next) {
			l.hear(t, said)
			touched[said.thread] = true
			if said.what == "done" {
				next[said.thread%lanes] = said.thread + lanes
			}
		}
		// After every other kill it is the next victim that finds the wreck.
		if kill%2 == 0 {
			continue
		}
		withDB(func(db store.Store) {
			for n := range touched {
				l.audit(t, db, n)
			}
		})
	}

	threads := 0
	withDB(func(db store.Store) {
		var mu sync.Mutex
		for _, last := range next {
			for n := last; n >= 0; n -= lanes {
				l.audit(t, db, n)
				got, err := converse(t.Context(), db, n, func(what, id string) {
					mu.Lock()
					defer mu.Unlock()
					l.hear(t, report{n, what, id})
				})
				if want := expect.Must(converse(t.Context(), store.NewMemory(), n, func(_, _ string) {})); err != nil || text(got) != text(want) {
					t.Errorf("thread %d ended in %s (%v), and unbroken in %s", n, text(got), err, text(want))
				}
				threads++
			}
		}
	})
	t.Logf("%d kills, %d threads, %d calls, %d repeats of a call in flight", kills, threads, len(l.started), l.repeats)
	if l.repeats == 0 {
		t.Error("no kill hit a call in flight, so the test proves little")
	}
}
