package server

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
)

// meter counts what is asked of a database on behalf of requests and runs.
type meter struct {
	store.Store
	commits, reads atomic.Int64
}

func (m *meter) Read(ctx context.Context, key store.Key, since store.Version) (store.Thread, [][]byte, error) {
	m.reads.Add(1)
	return m.Store.Read(ctx, key, since)
}

func (m *meter) Append(ctx context.Context, key store.Key, a store.Append) (store.Version, error) {
	m.commits.Add(1)
	return m.Store.Append(ctx, key, a)
}

func (m *meter) Database() database.DB {
	db, _ := database.Of(m.Store)
	return meteredDB{db, m}
}

type meteredDB struct {
	database.DB
	*meter
}

func (m meteredDB) Read(ctx context.Context, fn func(database.Conn) error) error {
	return m.DB.Read(ctx, func(c database.Conn) error { return fn(meteredConn{c, m.meter}) })
}

// Write counts the transactions that change a thread or a run. How many more
// only add events depends on the clock.
func (m meteredDB) Write(ctx context.Context, fn func(database.Tx) error) error {
	tx := new(meteredTx)
	err := m.DB.Write(ctx, func(inner database.Tx) error {
		tx.Tx = inner
		return fn(tx)
	})
	if tx.counts {
		m.commits.Add(1)
	}
	return err
}

type meteredConn struct {
	database.Conn
	*meter
}

// Each leaves out the queries of housekeeping, which are for no one owner.
func (c meteredConn) Each(query string, args []any, visit func(database.Row) error) error {
	if strings.Contains(query, "owner = $1") {
		c.reads.Add(1)
	}
	return c.Conn.Each(query, args, visit)
}

type meteredTx struct {
	database.Tx
	counts bool
}

func (tx *meteredTx) Exec(query string, args ...any) (int64, error) {
	tx.counts = tx.counts || !strings.Contains(query, " events ")
	return tx.Tx.Exec(query, args...)
}

func TestAWaitedRunIsNeitherClaimedApartNorReadBack(t *testing.T) {
	m := new(meter)
	local := newSite(t, withoutAuth, func(c *Config) { m.Store, c.Store = c.Store, m }).anonymous()
	m.commits.Store(0) // the start has one
	thread := local.post("/threads", "{}").is(200).at("thread_id")
	local.post("/threads/"+thread+"/runs/wait", `{"assistant_id": "counter", "input": {"to": 1}}`).has("count", "1")
	local.get("/ok") // on the same connection, so the run's handler has returned
	// The thread, the run, its input, its step and its end.
	if commits, reads := m.commits.Load(), m.reads.Load(); commits > 5 || reads != 0 {
		t.Errorf("a thread and a run of one step took %d commits and %d reads, want 5 and 0", commits, reads)
	}
}

func TestAStreamThatWaitsHasOneGoroutineBesideItsHandler(t *testing.T) {
	const streams = 20
	s := openSite(t, withoutAuth) // not in parallel, as goroutines are counted
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	for i := range streams {
		body := `{"session_id": "` + string(rune('a'+i)) + `", "user_message": "hold"}`
		resp, err := s.anonymous().with("Accept", "text/event-stream").open(ctx, "POST /chat", body)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		<-s.held
	}
	s.eventually("only handlers and workers were left", func() bool {
		stacks := make([]byte, 8<<20)
		ours := 0
		for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
			if strings.Contains(stack, "e62aa07d/weft") && !strings.Contains(stack, "testing.") && !strings.Contains(stack, ".tend(") {
				ours++
			}
		}
		return ours == 2*streams
	})
}
