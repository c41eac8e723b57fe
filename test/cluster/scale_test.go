//go:build unix

package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/pgtest"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/postgres"
)

// BenchmarkScale compares a database of 1,000 threads with one of 100,000. Each
// thread has ten checkpoints, and all are one owner's, the worst case for a
// listing. The two take turns, so other load on the machine meets both alike.
func BenchmarkScale(b *testing.B) {
	url := pgtest.NewServer(b, "fsync=off").URL
	small, large := populate(b, url, 1000), populate(b, url, 100_000)
	for _, op := range []struct {
		name string
		run  func(*population) error
	}{
		{"load", func(p *population) error {
			_, _, err := p.db.Read(b.Context(), store.Key{Owner: auth.LocalOwner, ID: p.any()}, store.Version{})
			return err
		}},
		{"list", func(p *population) error {
			_, err := p.db.Threads(b.Context(), auth.LocalOwner, store.ThreadQuery{Limit: 20})
			return err
		}},
		{"http-state", func(p *population) error { return p.request(http.MethodGet, "/threads/"+p.any()+"/state", "") }},
		{"http-search", func(p *population) error { return p.request(http.MethodPost, "/threads/search", `{"limit": 20}`) }},
	} {
		b.Run(op.name, func(b *testing.B) {
			var took [2][]float64
			for b.Loop() {
				for i, p := range []*population{small, large} {
					began := time.Now()
					if err := op.run(p); err != nil {
						b.Fatal(err)
					}
					took[i] = append(took[i], float64(time.Since(began).Microseconds()))
				}
			}
			median := func(s []float64) float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(took[0]), "small-µs")
			b.ReportMetric(median(took[1]), "large-µs")
			b.ReportMetric(median(took[1])/median(took[0]), "ratio")
			b.ReportMetric(large.bytes/float64(large.threads), "B/thread")
		})
	}
}

type population struct {
	db      *postgres.DB
	api     *server.Server
	threads int
	bytes   float64
}

func (p *population) any() string { return fmt.Sprint(1 + rand.IntN(p.threads)) }

func (p *population) request(method, path, body string) error {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	p.api.ServeHTTP(w, r)
	if w.Code != http.StatusOK {
		return fmt.Errorf("%s: %d %s", path, w.Code, w.Body)
	}
	return nil
}

// populate runs one thread and copies it. Its rows are copied one at a time for
// all threads, so that they lie as far apart as those of slow conversations do.
func populate(b *testing.B, url string, threads int) *population {
	url = pgtest.With(b, url, "search_path", fmt.Sprint("threads", threads))
	p := &population{db: expect.Must(postgres.Open(b.Context(), url, nil)), threads: threads}
	b.Cleanup(func() { _ = p.db.Close() })
	g := weft.New(agent.Messages)
	g.Node("reply", func(context.Context, agent.State) (*weft.Command, error) {
		return weft.Update(agent.Messages.Append(llm.Assistant(strings.Repeat("an answer ", 30)))), nil
	})
	g.Edge(weft.Start, "reply")
	app := expect.Must(g.Compile())
	thread := app.Thread(p.db, store.Key{Owner: auth.LocalOwner, ID: "1"})
	for len(expect.Must(thread.History(b.Context(), nil))) < 10 {
		expect.Must(thread.Invoke(b.Context(), weft.Update(agent.Messages.Append(llm.User("a question"))), nil))
	}
	_, rows, err := p.db.Read(b.Context(), thread.Key(), store.Version{})
	expect.Must(0, err)
	var writers sync.WaitGroup
	for first := range 16 {
		writers.Go(func() {
			for n := 2 + first; n <= threads; n += 16 {
				expect.Must(p.db.Append(b.Context(), store.Key{Owner: auth.LocalOwner, ID: fmt.Sprint(n)}, store.Append{Rows: rows}))
			}
		})
	}
	writers.Wait()
	pgtest.Exec(b, url, `UPDATE threads SET metadata = '{"graph_id": "chat"}'`)
	pgtest.Exec(b, url, "VACUUM FULL ANALYZE threads, log")
	p.bytes = pgtest.Value[float64](b, url, `SELECT (pg_total_relation_size('threads') + pg_total_relation_size('log'))::float8`)
	b.Logf("%d threads of %d checkpoints in %d rows", threads, len(expect.Must(thread.History(b.Context(), nil))), pgtest.Value[int](b, url, "SELECT count(*) FROM log"))
	p.api = expect.Must(server.New(b.Context(), server.Config{
		Store: p.db, Graphs: map[string]server.Graph{"chat": {App: app}}, NoWork: true, Logger: slog.New(slog.DiscardHandler),
	}))
	b.Cleanup(func() { _ = p.api.Close(context.Background()) })
	return p
}
