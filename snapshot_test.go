package weft_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

type ledger struct {
	Orders []string `json:"orders"`
	Draft  string   `json:"draft"`
}

var (
	ledgerOrders = weft.List(func(s *ledger) *[]string { return &s.Orders })
	ledgerDraft  = weft.Value(func(s *ledger) *string { return &s.Draft })
)

// ledgerApp returns a new App, with nothing cached. Each turn leaves much in the log
// and little in the state, and a subgraph asks about an order that starts with "?".
func ledgerApp(paid *int) *weft.App[ledger] {
	inner := weft.New(ledgerOrders, ledgerDraft)
	inner.Node("pay", func(ctx context.Context, s ledger) (*weft.Command, error) {
		_, err := weft.Record(ctx, "pay", nil, func(context.Context) (string, error) {
			*paid++
			return strings.Repeat(fmt.Sprint(*paid, " "), 12_000), nil
		})
		if err == nil && strings.HasPrefix(s.Draft, "?") {
			_, err = weft.Interrupt[bool](ctx, s.Draft)
		}
		return weft.Update(ledgerOrders.Append(s.Draft)), err
	})
	inner.Edge(weft.Start, "pay")
	g := weft.New(ledgerOrders, ledgerDraft)
	g.Subgraph("desk", expect.Must(inner.Compile()))
	g.Node("file", func(context.Context, ledger) (*weft.Command, error) { return nil, nil })
	g.Edge(weft.Start, "desk")
	g.Edge("desk", "file")
	return expect.Must(g.Compile())
}

// counting counts the bytes that are read.
type counting struct {
	store.Store
	bytes int
}

func (c *counting) Read(ctx context.Context, key store.Key, since store.Version) (store.Thread, [][]byte, error) {
	thread, rows, err := c.Store.Read(ctx, key, since)
	for _, row := range rows {
		c.bytes += len(row)
	}
	return thread, rows, err
}

func TestAReaderStartsNearTheHead(t *testing.T) {
	ctx, db, key := t.Context(), &counting{Store: store.NewMemory()}, weft.Key{ID: "t"}
	thread := ledgerApp(new(int)).Thread(db, key)
	for i := range 100 {
		expect.Must(thread.Invoke(ctx, weft.Update(ledgerDraft.Set(fmt.Sprint(i))), &weft.RunOptions{RunID: fmt.Sprint(i)}))
	}
	thread, db.bytes = ledgerApp(new(int)).Thread(db, key), 0
	expect.Equal(t, len(expect.Must(thread.State(ctx)).Values.Orders), 100)
	head := db.bytes
	_, err := thread.Invoke(ctx, weft.Update(), &weft.RunOptions{RunID: "3"})
	expect.Has(t, err, "is over")
	db.bytes = 0
	expect.Equal(t, len(expect.Must(ledgerApp(new(int)).Thread(db, key).History(ctx, nil))), 10)
	page := db.bytes
	db.bytes = 0
	expect.Must(journal.Read(ctx, db, key))
	if head > db.bytes/10 || page > db.bytes/3 {
		t.Errorf("of a log of %d bytes, the newest state took %d, and a page of history %d", db.bytes, head, page)
	}
	expect.Equal(t, len(expect.Must(thread.History(ctx, &weft.HistoryOptions{Limit: 1000}))), 400)
}

func TestAThreadReadsTheSameFromItsSnapshotAsFromItsStart(t *testing.T) {
	for seed := range uint64(4) {
		// With long orders the state grows as the log does, and summaries have only its changes.
		padding := strings.Repeat(".", int(seed%2)*30_000)
		random := rand.New(rand.NewPCG(seed, 0))
		ctx, db, key, paid := t.Context(), store.NewMemory(), weft.Key{ID: "t"}, 0
		open := func() *weft.Thread[ledger] { return ledgerApp(&paid).Thread(db, key) }
		thread, ended := open(), []string{}
		for step := range 40 - 20*int(seed%2) {
			input, opts := weft.Update(ledgerDraft.Set(fmt.Sprint([]string{"", "?"}[random.IntN(2)], step, padding))), new(weft.RunOptions)
			before, due := expect.Must(thread.State(ctx)), paid+1
			switch choice := random.IntN(8); {
			case choice < 4 && len(before.Interrupts) > 0:
				input, due = weft.Resume(true), paid
			case choice == 4 && len(ended) > 0:
				opts.From = ended[random.IntN(len(ended))]
			case choice == 5 && len(before.Next) == 0 && step > 0:
				expect.Must(thread.UpdateState(ctx, weft.Update(ledgerOrders.Append("edit")), nil))
			}
			if random.IntN(2+int(seed)) == 0 {
				thread = open()
			}
			result := expect.Must(thread.Invoke(ctx, input, opts))
			ended = append(ended, result.CheckpointID)
			expect.Equal(t, paid, due)

			whole := open()
			history := expect.Must(whole.History(ctx, &weft.HistoryOptions{Limit: math.MaxInt}))
			from, page := random.IntN(len(history)), &weft.HistoryOptions{Limit: 1 + random.IntN(12)}
			if from > 0 {
				page.Before = history[from-1].ID
			}
			got := expect.Must(open().History(ctx, page))
			if want := history[from:min(from+page.Limit, len(history))]; !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, step %d: the page %+v of the history differs", seed, step, page)
			}
			expect.Equal(t, reflect.DeepEqual(expect.Must(thread.State(ctx)), expect.Must(whole.State(ctx))), true)
			for _, id := range []string{"", ended[random.IntN(len(ended))], result.CheckpointID} {
				if got, want := expect.Must(open().StateAt(ctx, id)), expect.Must(whole.StateAt(ctx, id)); !reflect.DeepEqual(got, want) {
					t.Fatalf("seed %d, step %d, at %q:\n got %+.80v\nwant %+.80v", seed, step, id, got, want)
				}
			}
		}
	}
}

// rotten is a store in which a log cannot be read from its start.
type rotten struct{ store.Store }

type rot struct{}

func (rot) Error() string       { return "row 0 fails its checksum" }
func (rot) SoundRows() [][]byte { return nil }

func (r rotten) Read(ctx context.Context, key store.Key, since store.Version) (store.Thread, [][]byte, error) {
	if since.Rows == 0 {
		return store.Thread{}, nil, rot{}
	}
	return r.Store.Read(ctx, key, since)
}

func TestDamageBeforeASnapshotCostsOnlyHistory(t *testing.T) {
	db, paid := store.NewMemory(), 0
	for i := range 30 {
		expect.Must(ledgerApp(&paid).Thread(db, key).Invoke(t.Context(), weft.Update(ledgerDraft.Set(fmt.Sprint(i))), nil))
	}
	expect.Must(ledgerApp(&paid).Thread(db, key).Invoke(t.Context(), weft.Update(ledgerDraft.Set("?")), nil))
	left := expect.Must(journal.Salvaged(t.Context(), rotten{db}, key))
	expect.Equal(t, left.OnlyHistory, true)
	expect.Must(0, left.Save(t.Context(), db, key, left.Thread.Version))

	expect.Must(journal.Read(t.Context(), db, key))
	result := expect.Must(ledgerApp(&paid).Thread(db, key).Invoke(t.Context(), weft.Resume(true), nil))
	expect.Equal(t, len(result.Values().Orders), 31)
	expect.Equal(t, paid, 31)
}
