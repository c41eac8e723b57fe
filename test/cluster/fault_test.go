//go:build unix

package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/pgtest"
)

// turn is one run, as its client saw it.
type turn struct {
	user                         *user
	owner, thread, message, path string
	sent, accepted, finished     int64
	out                          outcome
	frames                       []frame
}

// history is all that the clients saw. Times are since it began.
type history struct {
	began time.Time
	mu    sync.Mutex
	turns []*turn
	// operations are by owner and thread. The input of a read is empty.
	operations map[[2]string][]porcupine.Operation
}

func (h *history) now() int64 { return int64(time.Since(h.began)) }

func (h *history) count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.turns)
}

func setting(name string, usual int) int {
	return expect.Must(strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(usual))))
}

func TestEveryRunFinishesOnceThroughFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a while")
	}
	runs, seed := setting("WEFT_FAULT_RUNS", 100), uint64(setting("WEFT_FAULT_SEED", 1))
	database := pgtest.NewServer(t, "fsync=off") // which a crash of Postgres alone does not need
	// A call that is sent on ambush waits for struck, so a fault hits a server at work.
	ambush, struck := make(chan *node), make(chan struct{}, 1)
	f := newFleet(t, database.URL, "running_runs: 3", func(_ context.Context, c call) {
		select {
		case ambush <- c.node:
			<-struck
		default:
			time.Sleep(time.Duration(10+expect.Must(strconv.Atoi(c.answer))%30) * time.Millisecond)
		}
	})
	f.add()
	f.add()
	f.add("--db", pgtest.Bouncer(t, database.URL))
	defer close(struck)

	h := &history{began: time.Now(), operations: map[[2]string][]porcupine.Operation{}}
	var (
		stop    atomic.Bool
		clients sync.WaitGroup
	)
	defer clients.Wait()
	defer stop.Store(true)
	for i := range 32 { // four owners have four threads at a time, under the same ids, with two clients each
		clients.Go(func() { converse(f, h, i, rand.New(rand.NewPCG(seed, uint64(i))), &stop) })
	}

	strike := func(s syscall.Signal) *node {
		n := receive(f, ambush)
		n.signal(s)
		struck <- struct{}{}
		return n
	}
	restart := func(mode string) func() {
		return func() { f.ok(errors.Join(database.Stop(mode), database.Start())) }
	}
	faults := []func(){
		func() { n := strike(syscall.SIGKILL); n.kill(); n.start() },
		func() { n := strike(syscall.SIGTERM); n.wait(); n.start() },
		func() { n := strike(syscall.SIGSTOP); time.Sleep(3 * lease); n.signal(syscall.SIGCONT) },
		restart("fast"),
		restart("immediate"),
	}
	rounds, random := 0, rand.New(rand.NewPCG(seed, 0))
	for ; h.count() < runs && !t.Failed(); rounds++ {
		for _, i := range random.Perm(len(faults)) {
			goal := h.count() + 20
			f.eventually("more runs have finished", func() bool { return h.count() >= goal || t.Failed() })
			if !t.Failed() {
				faults[i]()
			}
		}
	}
	stop.Store(true)
	clients.Wait()
	if t.Failed() {
		return
	}

	takenOver := checkRuns(f, h)
	checkThreads(f, h)
	if takenOver == 0 {
		t.Error("no run was taken over, so the faults showed nothing")
	}
	if n := pgtest.Value[int](t, database.URL, `SELECT count(*) FROM weft.runs`); n != len(h.turns) {
		t.Errorf("%d runs were sent, and there are %d", len(h.turns), n)
	}
	t.Logf("seed %d: %d runs in %d threads, %d faults, %d runs taken over, %d calls in flight made again, %d deadlocks",
		seed, len(h.turns), len(h.operations), rounds*len(faults), takenOver, len(f.witnessed())-callsPerRun*len(h.turns),
		strings.Count(database.Log(), "deadlock detected"))
}

// converse sends runs two at a time, follows them, and reads the thread.
func converse(f *fleet, h *history, client int, random *rand.Rand, stop *atomic.Bool) {
	owner := fmt.Sprint("owner", client%4)
	u := f.user(owner, f.nodes...)
	for round := 0; !stop.Load() && !f.Failed(); round++ {
		thread := fmt.Sprint("thread", client/8, "-", round/8)
		var (
			turns      []*turn
			operations []porcupine.Operation
		)
		read := func() {
			call, entries := h.now(), u.state(thread).Entries
			operations = append(operations, porcupine.Operation{Input: "", Call: call, Output: strings.Join(entries, " "), Return: h.now()})
		}
		for i := range 2 {
			tn := &turn{user: u, owner: owner, thread: thread, message: fmt.Sprint(client, "-", round, "-", i), sent: h.now()}
			tn.path, tn.accepted = u.submit(thread, tn.message, 0), h.now()
			turns = append(turns, tn)
		}
		for _, tn := range turns {
			read()
			tn.frames, tn.finished, tn.out = u.follow(tn.path, random.IntN(5)), h.now(), u.join(tn.path)
			operations = append(operations, porcupine.Operation{
				Input: tn.message, Call: tn.sent, Output: strings.Join(tn.out.Entries, " "), Return: tn.finished,
			})
		}
		read()
		h.mu.Lock()
		key := [2]string{owner, thread}
		h.turns, h.operations[key] = append(h.turns, turns...), append(h.operations[key], operations...)
		h.mu.Unlock()
	}
}

func checkRuns(f *fleet, h *history) (takenOver int) {
	calls := map[string][]call{}
	for _, c := range f.witnessed() {
		calls[c.message] = append(calls[c.message], c)
	}
	for _, tn := range h.turns {
		if status := tn.user.status(tn.path); status != "success" {
			f.Errorf("run %s ended as %s: %+v", tn.message, status, tn.out.Error)
		}
		if whole := tn.user.follow(tn.path, 0); !slices.Equal(tn.frames, whole) {
			f.Errorf("run %s: its client saw\n%v\nand the whole stream is\n%v", tn.message, tn.frames, whole)
		}
		made, tries := calls[tn.message], attempts(tn.frames)
		if tries > 1 {
			takenOver++
		}
		if len(made) < callsPerRun || len(made) > callsPerRun+tries-1 {
			f.Errorf("run %s made %d calls in %d attempts, of which each can lose one", tn.message, len(made), tries)
		}
		// No two answers are alike. If a call that had been recorded were made
		// again, the next would be seen with two different results of it.
		results := map[int]string{}
		for _, c := range made {
			results[c.step] = cmp.Or(results[c.step], c.previous)
			if results[c.step] != c.previous {
				f.Errorf("run %s made call %d again after it was recorded: %+v", tn.message, c.step-1, made)
			}
			if c.user != tn.owner+" of team-"+tn.owner {
				f.Errorf("a run of %s made a call as %s", tn.owner, c.user)
			}
		}
	}
	return takenOver
}

// ledgerModel is a list: a run adds to it, and both a run and a read return it.
var ledgerModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		next := strings.TrimSpace(state.(string) + " " + input.(string))
		return output == next, next
	},
}

func checkThreads(f *fleet, h *history) {
	for key, operations := range h.operations {
		if !porcupine.CheckOperations(ledgerModel, operations) {
			f.Errorf("the history of %q is not linearizable: %+v", key, operations)
		}
		turns := slices.DeleteFunc(slices.Clone(h.turns), func(tn *turn) bool { return [2]string{tn.owner, tn.thread} != key })
		entries := turns[0].user.state(key[1]).Entries
		for _, a := range turns {
			if len(entries) != len(turns) || !slices.Contains(entries, a.message) {
				f.Errorf("%q had %d runs, %s among them, and holds %q", key, len(turns), a.message, entries)
			}
			for _, b := range turns {
				if a.accepted < b.sent && slices.Index(entries, a.message) > slices.Index(entries, b.message) {
					f.Errorf("%s was accepted before %s was sent, and %q holds %q", a.message, b.message, key, entries)
				}
			}
		}
	}
}
