package postgres_test

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/goleak"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/pgtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/postgres"
	"github.com/weft/weft/store/sqlite"
	"github.com/weft/weft/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, url string) *postgres.DB {
	t.Helper()
	db, err := postgres.Open(t.Context(), url, nil)
	ok(t, err)
	t.Cleanup(func() { ok(t, db.Close()) })
	return db
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one that says %q", err, want)
	}
}

var chat = store.Key{Owner: "alice", ID: "chat"}

func row(text string) [][]byte { return [][]byte{[]byte(text)} }

// routes are the ways to a server.
var routes = map[string]func(testing.TB, string) string{
	"direct":    func(_ testing.TB, url string) string { return url },
	"pgbouncer": pgtest.Bouncer,
}

func TestStore(t *testing.T) {
	for name, route := range routes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			direct := pgtest.URL(t)
			url := route(t, direct)
			storetest.Run(t, func(t *testing.T) store.Store {
				db := open(t, url)
				pgtest.Exec(t, direct, "DELETE FROM threads; DELETE FROM usage; DELETE FROM items; DELETE FROM signals")
				return db
			})
		})
	}
}

// The values are those that Postgres's own types would refuse, change or sort
// otherwise, in a database whose collation is not by bytes.
func TestAwkwardValuesReadAsOnSQLite(t *testing.T) {
	server := pgtest.URL(t)
	name, u := "test_"+strings.ToLower(rand.Text()), pgtest.Parse(t, server)
	pgtest.Exec(t, server, "CREATE DATABASE "+name+" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
	t.Cleanup(func() { pgtest.Exec(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	u.Path = name
	lite, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "weft.db"), nil)
	ok(t, err)
	defer lite.Close()

	noise := func(n int) (s string) {
		for len(s) < n {
			s += rand.Text()
		}
		return s[:n]
	}
	var deep []string
	for range 16 {
		deep = append(deep, noise(256))
	}
	names := []string{"a", "B", "a ", "é", "e\u0301", `\x41`, `\`, `\\`, "%", "_", "'", "北京", "😀", "\uffff", noise(256)}
	models := append([]string{"", "a\x00b", "\xff", noise(9000)}, names...)
	value := json.RawMessage(`{"z": "\u0000\ud800", "a":1.0e400 , "a": 2, "\u0000": 12345678901234567890123}`)

	observe := func(db store.Store) (seen []any) {
		note := func(v any, err error) { ok(t, err); seen = append(seen, v) }
		ctx := t.Context()
		for _, name := range names {
			a := store.Append{Rows: [][]byte{nil, {0, 255}}, Metadata: map[string]json.RawMessage{"\x00" + name: value}}
			for _, model := range models {
				a.Charges = append(a.Charges, store.Charge{Day: "2026-01-02", Agent: name, Model: model, Usage: store.Usage{Cost: 0.1}})
			}
			key := store.Key{ID: name}
			_, err := db.Append(ctx, key, a)
			ok(t, err)
			thread, rows, err := db.Read(ctx, key, store.Version{})
			note(fmt.Sprintf("%q %q", thread.Metadata, rows), err)
			for _, namespace := range [][]string{{name}, deep} {
				ok(t, db.PutItem(ctx, "", store.Item{Namespace: namespace, Key: name, Value: value}))
				item, err := db.Item(ctx, "", namespace, name)
				note(item.Value, err)
			}
		}
		for _, name := range names {
			for _, q := range []store.ItemQuery{{Prefix: []string{name}}, {Filter: map[string]any{"a": 2}, Offset: 3}, {Filter: map[string]any{"a": 3}, Limit: 1}} {
				items, err := db.SearchItems(ctx, "", q)
				for _, item := range items {
					note(item.Key, nil)
				}
				note(len(items), err)
			}
		}
		note(db.Usage(ctx, "", store.UsageQuery{}))
		note(db.Namespaces(ctx, "", store.NamespaceQuery{}))
		return seen
	}
	got, want := observe(open(t, u.String())), observe(lite)
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("answer %d is %.300v, and on SQLite %.300v", i, got[i], want[i])
		}
	}
}

func TestProcessesThatStartAtOnceShareOneSchema(t *testing.T) {
	for name, route := range routes {
		t.Run(name, func(t *testing.T) {
			url := route(t, pgtest.URL(t))
			errs := make([]error, 12)
			var wg sync.WaitGroup
			for i := range errs {
				wg.Go(func() {
					db, err := postgres.Open(t.Context(), url, nil)
					if err == nil {
						defer db.Close()
						_, err = db.Append(t.Context(), store.Key{ID: fmt.Sprint(i)}, store.Append{Rows: row("a")})
					}
					errs[i] = err
				})
			}
			wg.Wait()
			ok(t, errors.Join(errs...))
			if threads, err := open(t, url).Threads(t.Context(), "", store.ThreadQuery{}); len(threads) != len(errs) {
				t.Errorf("%d threads, %v", len(threads), err)
			}
		})
	}
}

func TestAPoolIsLeftAsItWas(t *testing.T) {
	for _, mode := range []string{"cache_statement", "exec", "simple_protocol"} {
		t.Run(mode, func(t *testing.T) {
			url := pgtest.URL(t)
			schema := pgtest.Parse(t, url).Query().Get("search_path")
			url = pgtest.With(t, pgtest.With(t, url, "search_path", "public"), "default_query_exec_mode", mode)
			pool, err := pgxpool.New(t.Context(), pgtest.With(t, url, "pool_max_conns", "2"))
			ok(t, err)
			defer pool.Close()
			db, err := postgres.OpenPool(t.Context(), pool, &postgres.Options{Schema: schema})
			ok(t, err)
			_, err = db.Append(t.Context(), chat, store.Append{Rows: row("a")})
			ok(t, errors.Join(err, db.Close()))
			_, err = db.Thread(t.Context(), chat)
			says(t, err, "closed")
			for _, conn := range pool.AcquireAllIdle(t.Context()) {
				var got string
				err := conn.QueryRow(t.Context(), "SELECT current_setting('search_path') || count(*) FROM "+schema+".threads").Scan(&got)
				conn.Release()
				if got != "public1" {
					t.Errorf("the search path and the number of threads are %q, %v", got, err)
				}
			}
			ok(t, pool.Ping(t.Context()))
		})
	}
}

func TestStatementsArePreparedOnlyInASessionOfWeftsOwn(t *testing.T) {
	t.Parallel()
	direct := pgtest.URL(t)
	for url, want := range map[string]bool{
		direct:                    true,
		pgtest.Bouncer(t, direct): false,
		pgtest.With(t, direct, "default_query_exec_mode", "cache_describe"): false,
	} {
		conn := database.Outside(t.Context(), open(t, url).Database())
		n, err := database.Number(conn, `SELECT count(*) FROM pg_prepared_statements`)
		if err != nil || n > 0 != want {
			t.Errorf("%s has %d prepared statements (%v)", url, n, err)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	refuses := func(url, want string) {
		t.Helper()
		_, err := postgres.Open(t.Context(), url, nil)
		says(t, err, want)
		if strings.Contains(fmt.Sprintf("%+v", err), "hunter") {
			t.Errorf("the password is in %v", err)
		}
	}
	nowhere := "127.0.0.1:" + pgtest.FreePort(t)
	refuses("postgres://u:hunter2@"+nowhere+"/db", "cannot reach")
	refuses("postgres://u@"+nowhere+"/db?password=hunter2", "cannot reach")
	refuses("postgres://u@"+nowhere+"/db?password=hunter2&sslmode=maybe", "bad value")
	refuses("postgres://u:hunter2@"+nowhere+"/db?search_path=a,b", "cannot name the schema")
	refuses("postgres://u:hunter2@"+nowhere+"/db?pool_max_conns=1", "2 or more")
	for _, password := range []string{"1/hunter2", "a@hunter2", "1?hunter2", "1#hunter2", "%hunter2"} {
		refuses("postgres://u:"+password+"@"+nowhere+"/db", "percent-encoded")
	}

	url := pgtest.URL(t)
	u := pgtest.Parse(t, url)
	schema := u.Query().Get("search_path")
	refuses(strings.Replace(url, u.User.String()+"@", "no_such_user:hunter2@", 1), "login was refused")
	refuses(pgtest.With(t, url, "dbname", "no_such_database"), "createdb")
	refuses(pgtest.With(t, url, "search_path", "user"), "a word of SQL")
	pgtest.Exec(t, url, "CREATE SCHEMA "+schema+"; CREATE TABLE orders ()")
	refuses(url, "another program's tables")
	pgtest.Exec(t, url, "DROP TABLE orders")
	open(t, url)
	pgtest.Exec(t, url, "INSERT INTO weft_migrations (version_id, is_applied) VALUES (99, true)")
	refuses(url, "upgrade Weft")
}
