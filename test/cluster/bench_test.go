//go:build unix

package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/internal/pgtest"
)

// BenchmarkRuns sends chat turns through one API server to some workers, on a
// Postgres with its default, durable settings. With 2 slots a worker the model's
// wait is the limit, and with 1,000 the machine is. Give it -benchtime 60x for the first, and 600x for the second.
func BenchmarkRuns(b *testing.B) {
	for _, slots := range []int{2, 1000} {
		for workers := 1; workers <= 3; workers++ {
			b.Run(fmt.Sprintf("slots=%d/workers=%d", slots, workers), func(b *testing.B) {
				if b.N > 1 {
					measureRuns(b, slots, workers)
				}
			})
		}
	}
}

func measureRuns(b *testing.B, slots, workers int) {
	database := pgtest.NewServer(b)
	f := newFleet(b, database.URL, fmt.Sprint("workers: ", slots), nil)
	api := f.add("--role", "api", "--lease", "6s")
	for range workers {
		f.add("--role", "worker", "--lease", "6s")
	}
	value := func(query string) float64 { return pgtest.Value[float64](b, database.URL, query) }
	const (
		writes = `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::float8`
		wal    = `SELECT (pg_current_wal_lsn() - '0/0')::float8`
	)
	writesBefore, walBefore := value(writes), value(wal)
	var (
		sent atomic.Int64
		wg   sync.WaitGroup
	)
	b.ResetTimer()
	for i := range min(2*slots*workers, 300) {
		u := f.user(fmt.Sprint("owner", i), api)
		u.timeout = patience
		wg.Go(func() {
			for sent.Add(1) <= int64(b.N) {
				var out outcome
				u.do(http.MethodPost, "/threads/t/runs/wait", object{
					"assistant_id": "chat", "if_not_exists": "create", "input": object{"messages": []object{{"role": "user", "content": "hello"}}},
				}, &out)
				if out.Error != nil {
					b.Error(out.Error.Message)
				}
			}
		})
	}
	wg.Wait()
	b.StopTimer()
	n := float64(b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(n/b.Elapsed().Seconds(), "runs/s")
	b.ReportMetric((value(writes)-writesBefore)/n, "write-txs/run")
	b.ReportMetric((value(wal)-walBefore)/n, "WAL-B/run")
	b.ReportMetric(cpuOfPostgres(b, database).Seconds()*1000/n, "postgres-CPU-ms/run")
	var cpu time.Duration
	for _, node := range f.nodes { // a connection reports its counts when it closes
		node.signal(syscall.SIGTERM)
		node.wait()
		cpu += node.cmd.ProcessState.UserTime() + node.cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()*1000/n, "weft-CPU-ms/run")
	b.ReportMetric(value(`SELECT sum(xact_commit + xact_rollback)::float8 FROM pg_stat_database`)/n, "txs/run")
}

// cpuOfPostgres is what the server's living processes have used, as Linux tells.
func cpuOfPostgres(b *testing.B, database *pgtest.Server) time.Duration {
	return time.Duration(pgtest.Value[int64](b, database.URL, `
		SELECT coalesce(sum(split_part(pg_read_file('/proc/' || pid || '/schedstat', 0, 100, true), ' ', 1)::bigint), 0)::bigint
		FROM pg_stat_activity`))
}

// BenchmarkTakeover kills a worker under the default lease, and times how long
// another takes to go on with its run. Give it -benchtime 5x.
func BenchmarkTakeover(b *testing.B) {
	held, resumed := make(chan call, 1), make(chan call, 1)
	var seen sync.Map
	f := newFleet(b, pgtest.URL(b), "", func(ctx context.Context, c call) {
		if c.step != 1 {
			return
		}
		if _, again := seen.LoadOrStore(c.message, true); again {
			resumed <- c
			return
		}
		held <- c
		<-ctx.Done()
	})
	u := f.user("alice", f.add("--lease", "6s"), f.add("--lease", "6s"))
	var took []float64
	for i := 0; b.Loop(); i++ {
		run := u.submit("t", fmt.Sprint(i), 0)
		victim := receive(f, held).node
		time.Sleep(time.Duration(i%5) * 400 * time.Millisecond) // to meet each phase of the heartbeat
		killed := time.Now()
		victim.kill()
		receive(f, resumed)
		took = append(took, time.Since(killed).Seconds())
		victim.start()
		u.join(run)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Min(took), "min-s")
	b.ReportMetric(slices.Max(took), "max-s")
}
