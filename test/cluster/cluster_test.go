//go:build unix

package cluster

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/cli"
	"github.com/weft/weft/internal/pgtest"
)

// holdSecond keeps the first second call of all open until its caller goes.
func holdSecond() (during func(context.Context, call), held chan call, gone chan struct{}) {
	held, gone = make(chan call, 1), make(chan struct{})
	var used atomic.Bool
	return func(ctx context.Context, c call) {
		if c.step == 1 && !used.Swap(true) {
			held <- c
			<-ctx.Done()
			close(gone)
		}
	}, held, gone
}

func (f *fleet) want(what string, got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestTwoServersStoreEachMessageOnceAndKeepStreamsApart(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t), "", nil)
	var (
		sent []string
		wg   sync.WaitGroup
	)
	for _, n := range []*node{f.add("--lease", "6s"), f.add("--lease", "6s", "--db", pgtest.Bouncer(t, f.url))} {
		u := f.user("alice", n)
		for i := range 10 {
			message := fmt.Sprint(n.index, "-", i)
			sent = append(sent, message)
			wg.Go(func() {
				frames := slices.DeleteFunc(u.follow(u.submit("t", message, 0), 0), func(fr frame) bool { return fr.event != "custom" })
				if len(frames) != callsPerRun || slices.ContainsFunc(frames, func(fr frame) bool { return fr.data != `"`+message+`"` }) {
					t.Errorf("the stream of %s has %v", message, frames)
				}
			})
		}
	}
	wg.Wait()
	f.want("entries", slices.Sorted(slices.Values(f.user("alice", f.nodes...).state("t").Entries)), sent)
}

// It is not parallel, as a machine that stalls for a lease is not healthy.
func TestACallThatLastsFiveLeasesIsMadeOnce(t *testing.T) {
	f := newFleet(t, pgtest.URL(t), "", func(_ context.Context, c call) {
		if c.step == 0 {
			time.Sleep(5 * lease)
		}
	})
	u := f.user("alice", f.add(), f.add())
	f.want("attempts", attempts(u.follow(u.submit("t", "a", 0), 0)), 1)
	f.want("calls", f.steps(), "[0 1 2]")
}

func TestAKilledWorkersRunGoesOnElsewhereFromItsRecords(t *testing.T) {
	t.Parallel()
	during, held, _ := holdSecond()
	f := newFleet(t, pgtest.URL(t), "", during)
	u := f.user("alice", f.add(), f.add())
	run := u.submit("t", "a", 0)
	receive(f, held).node.kill()
	f.want("entries", u.join(run).Entries, "[a]")
	f.want("calls", f.steps(), "[0 1 1 2]")
}

func TestAWorkerThatLostItsLeaseStopsItself(t *testing.T) {
	t.Parallel()
	during, held, gone := holdSecond()
	f := newFleet(t, pgtest.URL(t), "", during)
	f.add()
	f.add()
	run := f.user("alice", f.nodes...).submit("t", "a", 0)
	frozen := receive(f, held).node
	frozen.signal(syscall.SIGSTOP)
	u := f.user("alice", f.nodes[1-frozen.index])
	want := u.join(run)
	frozen.signal(syscall.SIGCONT)
	receive(f, gone)
	frozen.signal(syscall.SIGTERM)
	frozen.wait()
	f.want("state", u.state("t"), want.ledgerState)
	f.want("status", u.status(run), "success")
	f.want("calls", f.steps(), "[0 1 1 2]")
}

func TestARunThatKeepsKillingItsWorkersFails(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a while")
	}
	t.Parallel()
	calls := make(chan call, 10)
	f := newFleet(t, pgtest.URL(t), "", func(ctx context.Context, c call) {
		if c.message == "poison" {
			calls <- c
			<-ctx.Done()
		}
	})
	u, worker := f.user("alice", f.add("--role", "api")), f.add("--role", "worker")
	poison, next := u.submit("t", "poison", 0), u.submit("t", "next", 0)
	for range 5 {
		receive(f, calls)
		worker.kill()
		worker.start()
	}
	if out := u.join(poison); out.Error == nil || !strings.Contains(out.Error.Message, "died 5 times") {
		t.Errorf("the run ended with %+v", out.Error)
	}
	f.want("entries", u.join(next).Entries, "[next]")
}

func TestAnOutageOfManyLeasesTakesNoRunFromItsWorker(t *testing.T) {
	const lease = 2 * time.Second
	t.Parallel()
	database := pgtest.NewServer(t, "fsync=off")
	held, resume := make(chan call, 2), make(chan struct{})
	f := newFleet(t, database.URL, "", func(ctx context.Context, c call) {
		if c.step == 1 {
			held <- c
			select {
			case <-resume:
			case <-ctx.Done():
			}
		}
	})
	u := f.user("alice", f.add("--lease", lease.String()), f.add("--lease", lease.String()))
	run := u.submit("t", "a", 0)
	receive(f, held)
	f.ok(database.Stop("immediate"))
	if err := u.try(http.MethodGet, "/ready", nil, nil); err == nil {
		t.Error("a server is ready without its database")
	}
	time.Sleep(lease)
	f.ok(database.Start())
	time.Sleep(2 * lease) // for the other server to take the run, if it would
	close(resume)
	f.want("attempts", attempts(u.follow(run, 0)), 1)
	f.want("calls", f.steps(), "[0 1 2]")
}

func TestRolesSplitRequestsFromWorkAndACancelCrossesThem(t *testing.T) {
	t.Parallel()
	during, held, gone := holdSecond()
	f := newFleet(t, pgtest.URL(t), "", during)
	u := f.user("alice", f.add("--role", "api", "--lease", "6s"))
	run := u.submit("t", "a", 0)
	f.want("status without a worker", u.status(run), "pending")
	worker := f.add("--role", "worker", "--lease", "6s", "--db", pgtest.Bouncer(t, f.url))
	f.want("who works", receive(f, held).node.index, worker.index)
	if err := f.user("alice", worker).try(http.MethodGet, run, nil, nil); err == nil || !strings.Contains(err.Error(), "only a worker") {
		t.Errorf("a request to the worker: %v", err)
	}
	u.do(http.MethodPost, run+"/cancel?wait=1", nil, nil)
	receive(f, gone)
	f.want("status", u.status(run), "interrupted")
}

func TestAnOwnersQuotasHoldOverAllServers(t *testing.T) {
	t.Parallel()
	var (
		running  atomic.Int64
		began    = make(chan call, 20)
		finished = make(chan struct{})
	)
	f := newFleet(t, pgtest.URL(t), "running_runs: 2, queued_runs: 8", func(ctx context.Context, c call) {
		switch {
		case c.message == "bob":
		case c.step == 0:
			if n := running.Add(1); n > 2 {
				t.Errorf("%d runs at once", n)
			}
			began <- c
			select {
			case <-finished:
			case <-ctx.Done():
			}
		case c.step == callsPerRun-1:
			running.Add(-1)
		}
	})
	u := f.user("alice", f.add("--lease", "6s"), f.add("--lease", "6s"), f.add("--lease", "6s"))
	var runs []string
	for i := range 8 {
		runs = append(runs, u.submit(fmt.Sprint(i), fmt.Sprint(i), 0))
	}
	receive(f, began)
	receive(f, began)
	if err := u.try(http.MethodPost, "/runs", object{"assistant_id": "ledger", "input": object{}}, nil); err == nil || !strings.Contains(err.Error(), "429") {
		t.Errorf("a ninth run: %v", err)
	}
	bob := f.user("bob", f.nodes...)
	f.want("another owner's entries", bob.join(bob.submit("0", "bob", 0)).Entries, "[bob]")
	close(finished)
	for i, run := range runs {
		f.want("entries", u.join(run).Entries, []int{i})
	}
}

func TestEachTickOfACronFiresOnce(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t), "cron_interval: 1s", nil)
	u := f.user("alice", f.add(), f.add(), f.add())
	u.do(http.MethodPost, "/runs/crons", object{"assistant_id": "ledger", "input": object{}, "schedule": "* * * * * *"}, nil)
	f.eventually("three ticks have run", func() bool { return len(f.witnessed()) >= 3*callsPerRun || t.Failed() })
	f.want("runs beyond one a second", pgtest.Value[int](t, f.url, `SELECT count(*) - count(DISTINCT created / 1000) FROM runs`), 0)
}

func TestADelayedRunStartsAfterACopyFromSQLite(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t), "", nil)
	file := filepath.Join(f.dir, "weft.db")
	laptop := f.add("--db", file)
	run := f.user("alice", laptop).submit("t", "a", 3)
	laptop.kill()
	var said strings.Builder
	if cli.Run(t.Context(), []string{"db", "copy", file, f.url}, cli.Config{Stdout: &said, Stderr: &said, Getenv: func(string) string { return "" }}) != 0 {
		t.Fatal(said.String())
	}
	f.want("entries", f.user("alice", f.add()).join(run).Entries, "[a]")
	f.want("ended before it was due", pgtest.Value[bool](t, f.url, `SELECT updated < due FROM runs`), false)
}
