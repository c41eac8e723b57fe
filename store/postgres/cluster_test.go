package postgres_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/pgtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/postgres"
)

func join(t *testing.T, db *postgres.DB, opts database.JoinOptions) database.Cluster {
	if opts.Hear == nil {
		opts.Hear = func(string) {}
	}
	cluster, err := db.Database().Join(t.Context(), opts)
	ok(t, err)
	t.Cleanup(func() {
		cluster.StopWork()
		ok(t, cluster.Leave())
	})
	return cluster
}

func receive[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return v
}

func TestEveryServerHearsWhatWasCommittedAndNothingElse(t *testing.T) {
	t.Parallel()
	const each = 50
	direct := pgtest.URL(t)
	var (
		dbs      []*postgres.DB
		clusters []database.Cluster
		heard    []chan string
	)
	for _, url := range []string{direct, direct, pgtest.Bouncer(t, direct)} {
		db, topics := open(t, url), make(chan string, 1000)
		dbs, heard = append(dbs, db), append(heard, topics)
		clusters = append(clusters, join(t, db, database.JoinOptions{Hear: func(topic string) {
			if topic != "" {
				topics <- topic
			}
		}}))
	}
	var wg sync.WaitGroup
	for i, db := range dbs {
		refused := errors.New("refused")
		if err := db.Database().Write(t.Context(), func(tx database.Tx) error {
			return errors.Join(clusters[i].Announce(tx, "never"), refused)
		}); !errors.Is(err, refused) {
			t.Errorf("got %v", err)
		}
		for j := range each {
			wg.Go(func() {
				if err := db.Database().Write(t.Context(), func(tx database.Tx) error {
					return clusters[i].Announce(tx, fmt.Sprint("北京\n", i, j))
				}); err != nil {
					t.Error(err)
				}
			})
		}
	}
	wg.Wait()
	for _, topics := range heard {
		for seen := map[string]bool{}; len(seen) < each*len(dbs); {
			seen[receive(t, topics)] = true
			if seen["never"] {
				t.Fatal("a transaction that failed was heard")
			}
		}
	}
}

func TestAWorkerThatLostItsLeaseCannotCommit(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	db := open(t, url)
	began, lapsed, appended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	work := func(ctx context.Context, key store.Key) error {
		_, err := db.Append(ctx, key, store.Append{Rows: row("a")})
		appended <- err
		return nil
	}
	silent := join(t, db, database.JoinOptions{Lease: time.Hour, MaxWork: 1, Work: func(ctx context.Context, key store.Key) error {
		close(began)
		<-lapsed
		return work(ctx, key)
	}})
	schedule(t, db, silent, chat)
	receive(t, began)
	join(t, db, database.JoinOptions{Lease: time.Second, Work: work})
	if err := receive(t, appended); err != nil {
		t.Errorf("the worker that took over: %v", err)
	}
	ok(t, db.Delete(t.Context(), chat)) // so that only its lease stands in the first one's way
	close(lapsed)
	if err := receive(t, appended); !errors.Is(err, database.ErrLeaseLost) {
		t.Errorf("the silent worker: %v", err)
	}
}

func TestAJobIsScheduledWithItsTransactionAndNeedsNoLeader(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	db := open(t, pgtest.Bouncer(t, url))
	api, refused := join(t, db, database.JoinOptions{}), errors.New("refused")
	for _, outcome := range []error{refused, nil} {
		err := db.Database().Write(t.Context(), func(tx database.Tx) error {
			return cmp.Or(api.Schedule(tx, chat, time.Now().Add(time.Hour)), outcome)
		})
		if !errors.Is(err, outcome) {
			t.Errorf("got %v, want %v", err, outcome)
		}
	}
	const jobs = `SELECT string_agg(state || ' ' || (scheduled_at > now() + interval '30 minutes'), ', ') FROM river_job`
	if got := pgtest.Value[string](t, url, jobs); got != "available true" {
		t.Errorf("the jobs are: %s", got)
	}
}

func TestAThreadIsClaimedOnlyFromAJobThatHasEnded(t *testing.T) {
	t.Parallel()
	db := open(t, pgtest.URL(t))
	type call struct {
		ctx context.Context
		end chan struct{}
	}
	calls := make(chan call)
	cluster := join(t, db, database.JoinOptions{Lease: time.Hour, Work: func(ctx context.Context, _ store.Key) error {
		c := call{ctx, make(chan struct{})}
		calls <- c
		select {
		case <-c.end:
		case <-t.Context().Done():
		}
		return nil
	}})
	claims := func(c call) (mine bool) {
		ok(t, db.Database().Write(c.ctx, func(tx database.Tx) (err error) {
			mine, err = cluster.Claim(c.ctx, tx, chat, true)
			return err
		}))
		return mine
	}
	schedule(t, db, cluster, chat)
	schedule(t, db, cluster, chat)
	first, second := receive(t, calls), receive(t, calls)
	if !claims(first) || claims(second) || !claims(first) {
		t.Fatal("the thread did not stay with the first job")
	}
	close(first.end)
	for deadline := time.Now().Add(time.Minute); !claims(second); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the thread stays with a job that has ended")
		}
	}
}

func TestNoStatementNamesATableOfRivers(t *testing.T) {
	files, err := filepath.Glob("*.go")
	ok(t, err)
	for _, file := range files {
		if file == "format.go" {
			continue // It reads them as an earlier release left them, before River's client can.
		}
		source, err := os.ReadFile(file)
		ok(t, err)
		if !strings.HasSuffix(file, "_test.go") && strings.Contains(string(source), "river_job") {
			t.Errorf("%s names river_job; use River's client", file)
		}
	}
}

func schedule(t *testing.T, db *postgres.DB, c database.Cluster, key store.Key) {
	t.Helper()
	ok(t, db.Database().Write(t.Context(), func(tx database.Tx) error { return c.Schedule(tx, key, time.Time{}) }))
}

func TestAWorkerKeepsItsLeaseWhileItsPoolIsTaken(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool, err := pgxpool.New(t.Context(), pgtest.With(t, url, "pool_max_conns", "2"))
	ok(t, err)
	t.Cleanup(pool.Close)
	db, err := postgres.OpenPool(t.Context(), pool, &postgres.Options{Schema: pgtest.Parse(t, url).Query().Get("search_path")})
	ok(t, err)
	began := make(chan struct{})
	schedule(t, db, join(t, db, database.JoinOptions{Lease: time.Second, Work: func(context.Context, store.Key) error {
		close(began)
		<-t.Context().Done()
		return nil
	}}), chat)
	receive(t, began)
	for range 2 {
		conn, err := pool.Acquire(t.Context())
		ok(t, err)
		defer conn.Release()
	}
	const renewed = `SELECT coalesce(max(renewed)::text, '') FROM leases`
	deadline := time.Now().Add(time.Minute)
	for seen := map[string]bool{}; len(seen) < 3; time.Sleep(50 * time.Millisecond) {
		seen[pgtest.Value[string](t, url, renewed)] = true
		if time.Now().After(deadline) {
			t.Fatal("the lease is not renewed, so another server would make the run's calls again")
		}
	}
}

func TestNewsFromJustBeforeLeavingIsSent(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	db := open(t, url)
	for i := range 10 {
		cluster, err := db.Database().Join(t.Context(), database.JoinOptions{Hear: func(string) {}})
		ok(t, err)
		last := fmt.Sprint("last ", i)
		for _, topic := range []string{"first", last} {
			ok(t, db.Database().Write(t.Context(), func(tx database.Tx) error { return cluster.Announce(tx, topic) }))
		}
		ok(t, cluster.Leave())
		if pgtest.Value[int](t, url, `SELECT count(*) FROM news WHERE strpos(topics, $1) > 0`, last) != 1 {
			t.Errorf("%q was not sent", last)
		}
	}
}

// lines is a writer that passes on what a logger writes.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestAFailureOfTheQueueIsLoggedOnce(t *testing.T) {
	t.Parallel()
	db, logged, worked := open(t, pgtest.URL(t)), make(lines, 100), make(chan struct{}, 100)
	cluster := join(t, db, database.JoinOptions{Logger: slog.New(slog.NewTextHandler(logged, nil)), Work: func(context.Context, store.Key) error {
		worked <- struct{}{}
		panic("a bug in the work")
	}})
	for range 3 {
		schedule(t, db, cluster, chat)
		receive(t, worked)
	}
	cluster.StopWork()
	var all strings.Builder
	for len(logged) > 0 {
		all.WriteString(<-logged)
	}
	if strings.Count(all.String(), "a bug in the work") != 1 {
		t.Errorf("the log is %q", all.String())
	}
}

func TestTheServersSQLTakesAnyTextAndItsRowsGoWithTheirThread(t *testing.T) {
	db := open(t, pgtest.URL(t))
	count := func(where string, args ...any) (n int) {
		ok(t, db.Database().Read(t.Context(), func(c database.Conn) error {
			return c.Each("SELECT count(*) FROM "+where, args, func(r database.Row) error { return r.Scan(&n) })
		}))
		return n
	}
	keys := []store.Key{chat, {Owner: "alice", ID: "other"}, {Owner: "bob", ID: chat.ID}}
	for _, key := range keys {
		_, err := db.Append(t.Context(), key, store.Append{Rows: row("a")})
		ok(t, errors.Join(err, db.Database().Write(t.Context(), func(tx database.Tx) error {
			_, err := tx.Exec(`INSERT INTO events VALUES ($1, $2, 1, 'run', 0, '{}')`, key.Owner, key.ID)
			return err
		})))
	}
	if n := count("events WHERE run IN ($1, $2)", "run\x00", "run\xff"); n != 0 {
		t.Errorf("%d rows have an id that Postgres cannot hold", n)
	}
	for i, remove := range []func() error{
		func() error { return db.Delete(t.Context(), chat) },
		func() error { return db.DeleteOwner(t.Context(), "alice") },
	} {
		ok(t, remove())
		if count("events") != 2-i || count("log") != 2-i {
			t.Errorf("%d events and %d rows are left, want %d", count("events"), count("log"), 2-i)
		}
	}
}

func TestReservedPlacesAndJobsShareTheLimit(t *testing.T) {
	t.Parallel()
	db := open(t, pgtest.URL(t))
	var running atomic.Int64
	began, end := make(chan struct{}, 3), make(chan struct{})
	work := func() error {
		if running.Add(1) > 2 {
			t.Error("three are at work")
		}
		defer running.Add(-1)
		began <- struct{}{}
		<-end
		return nil
	}
	cluster := join(t, db, database.JoinOptions{MaxWork: 2, Work: func(context.Context, store.Key) error { return work() }})
	defer close(end)
	cluster.Reserve(t.Context(), chat.Owner).Start(work)
	if cluster.Reserve(t.Context(), chat.Owner) != nil {
		t.Fatal("the last place was reserved, though jobs may wait for it")
	}
	schedule(t, db, cluster, chat)
	schedule(t, db, cluster, chat)
	receive(t, began)
	receive(t, began)
	end <- struct{}{}
	receive(t, began)
}

func TestTryLockPassesOverAThreadThatIsTaken(t *testing.T) {
	t.Parallel()
	db, keys := open(t, pgtest.URL(t)).Database(), []store.Key{{ID: "a"}, chat, {ID: "b"}}
	ok(t, database.Locked(t.Context(), db, chat, func(holder database.Tx) error {
		_, err := holder.Exec(`SET LOCAL idle_in_transaction_session_timeout = 0`)
		return errors.Join(err, db.Write(t.Context(), func(tx database.Tx) error {
			locked, err := tx.TryLock(keys)
			if fmt.Sprint(locked) != "[true false true]" {
				t.Errorf("got %v", locked)
			}
			return err
		}))
	}))
}
