package sqlite

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/storetest"
)

var chat = store.Key{Owner: "alice", ID: "chat"}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one that says %q", err, words)
	}
}

func tempPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "weft.db") }

func open(tb testing.TB, path string, opts *Options) *DB {
	tb.Helper()
	db, err := Open(tb.Context(), path, opts)
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	return db
}

// outsider opens path as another program would, on one connection.
func outsider(tb testing.TB, path string, statements ...string) *sql.DB {
	tb.Helper()
	db, err := sql.Open("sqlite", path)
	must(tb, err)
	db.SetMaxOpenConns(1)
	tb.Cleanup(func() { db.Close() })
	run(tb, db, statements...)
	return db
}

func run(tb testing.TB, db *sql.DB, statements ...string) {
	tb.Helper()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		must(tb, err)
	}
}

func count(t *testing.T, db *sql.DB, query string) (n int) {
	t.Helper()
	must(t, db.QueryRow(query).Scan(&n))
	return n
}

func size(tb testing.TB, path string) int64 {
	tb.Helper()
	info, err := os.Stat(path)
	must(tb, err)
	return info.Size()
}

func row(expect store.Version, bytes int) store.Append {
	return store.Append{Expect: expect, Rows: [][]byte{make([]byte, bytes)}}
}

// grow appends n rows to a thread, one at a time.
func grow(tb testing.TB, db *DB, key store.Key, v store.Version, n, bytes int) store.Version {
	tb.Helper()
	for range n {
		var err error
		v, err = db.Append(tb.Context(), key, row(v, bytes))
		must(tb, err)
	}
	return v
}

func wantRows(t *testing.T, db *DB, key store.Key, want int64) {
	t.Helper()
	_, rows, err := db.Read(t.Context(), key, store.Version{})
	if err != nil || int64(len(rows)) != want {
		t.Fatalf("thread %q has %d rows, %v; want %d", key.ID, len(rows), err, want)
	}
}

func TestStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, tempPath(t), nil) })
}

func TestALongThreadTakesLittleMoreThanItsBytes(t *testing.T) {
	path := tempPath(t)
	must(t, open(t, path, nil).Close())
	empty := size(t, path)
	db := open(t, path, nil)
	grow(t, db, chat, store.Version{}, 1000, 750)
	must(t, db.Close())
	got := size(t, path) - empty
	t.Logf("%d bytes", got)
	if got > 1000*750*120/100 {
		t.Errorf("750,000 bytes of rows take %d", got)
	}
}

func TestDeletingLeavesNoRowInAnyTable(t *testing.T) {
	ctx, path := t.Context(), tempPath(t)
	db, raw := open(t, path, nil), outsider(t, path)
	wantTotal := func(when string, want int) {
		t.Helper()
		var sum string
		must(t, raw.QueryRow(`SELECT group_concat('(SELECT count(*) FROM ' || name || ')', '+') FROM sqlite_schema
			WHERE type = 'table' AND name NOT IN ('migrations', 'sqlite_sequence')`).Scan(&sum))
		if got := count(t, raw, "SELECT "+sum); got != want {
			t.Errorf("%s, the tables hold %d rows, want %d", when, got, want)
		}
	}
	a := row(grow(t, db, chat, store.Version{}, 5, 10), 10)
	a.Replace = true
	_, err := db.Append(ctx, chat, a)
	must(t, err)
	wantTotal("after a replace", 2)
	must(t, db.Delete(ctx, chat))
	wantTotal("after Delete", 0)

	for _, id := range []string{"a", "b"} {
		_, err := db.Append(ctx, store.Key{Owner: "alice", ID: id}, store.Append{Rows: make([][]byte, 3), Charges: []store.Charge{{Day: "2026-01-01"}}})
		must(t, err)
	}
	must(t, store.Items{Store: db, Owner: "alice"}.Put(ctx, []string{"n"}, "k", struct{}{}, nil))
	wantTotal("before DeleteOwner", 10)
	must(t, db.DeleteOwner(ctx, "alice"))
	wantTotal("after DeleteOwner", 0)
}

func TestALaterWriteRemovesExpiredItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempPath(t)
		db := open(t, path, nil)
		for key, ttl := range map[string]time.Duration{"brief": time.Hour, "long": 2 * time.Hour, "lasting": 0} {
			must(t, store.Items{Store: db}.Put(t.Context(), []string{"n"}, key, struct{}{}, &store.PutOptions{TTL: ttl}))
		}
		time.Sleep(time.Hour)
		grow(t, db, chat, store.Version{}, 1, 1)
		if n := count(t, outsider(t, path), "SELECT count(*) FROM items"); n != 2 {
			t.Errorf("%d items are stored, want 2", n)
		}
	})
}

func TestAFullDiskSaysSoAndLosesNothing(t *testing.T) {
	path := tempPath(t)
	db := open(t, path, &Options{MaxBytes: 200_000})
	var v store.Version
	for {
		next, err := db.Append(t.Context(), chat, row(v, 3000))
		if err != nil || v.Rows > 100 {
			wantError(t, err, "the disk is full")
			break
		}
		v = next
	}
	wantRows(t, db, chat, v.Rows)
	must(t, db.Close())

	db = open(t, path, nil)
	wantRows(t, db, chat, grow(t, db, chat, v, 1, 3000).Rows)
}

func TestCallsAfterCloseFail(t *testing.T) {
	db := open(t, tempPath(t), nil)
	must(t, db.Close())
	if _, err := db.Append(t.Context(), chat, row(store.Version{}, 1)); !errors.Is(err, errClosed) {
		t.Errorf("Append: %v", err)
	}
	if _, err := db.Thread(t.Context(), chat); !errors.Is(err, errClosed) {
		t.Errorf("Thread: %v", err)
	}
}
