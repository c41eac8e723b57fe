package sqldb_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/sqldb"
)

const shop = `
CREATE TABLE teas(id INTEGER PRIMARY KEY, name TEXT, added DATE);
CREATE TABLE orders(tea INTEGER REFERENCES teas(id), owner TEXT, note TEXT);
INSERT INTO teas VALUES (1, '龙井', '2024-01-02'), (2, 'a,"b"', NULL), (3, 'NULL', NULL), (4, '', NULL);
INSERT INTO orders VALUES (1, 'alice', 'a1'), (2, 'alice', 'a2'), (1, 'bob', 'b1'), (1, 'o''b\', 'o1');`

func newSQLite(t testing.TB, setup string) string {
	dir := t.TempDir()
	db := expect.Must(sql.Open("sqlite", filepath.Join(dir, "new")))
	expect.Must(db.Exec(setup))
	db.Close()
	path := filepath.Join(dir, "商店 #1 100%.db")
	expect.Must(0, os.Rename(filepath.Join(dir, "new"), path))
	return path
}

// newPostgres makes a database, and a role that may read and write its tables.
// It returns their DSN, and a superuser's.
func newPostgres(t *testing.T, setup string) (dsn, admin string) {
	server := os.Getenv("WEFT_TEST_POSTGRES")
	if server == "" && os.Getenv("CI") == "true" {
		t.Fatal("WEFT_TEST_POSTGRES is not set")
	} else if server == "" {
		t.Skip("set WEFT_TEST_POSTGRES to a superuser's URL")
	}
	name := "sqldb_" + strings.ToLower(rand.Text())
	execute(server, "CREATE ROLE "+name+" LOGIN PASSWORD 'hunter2'", "CREATE DATABASE "+name)
	t.Cleanup(func() { execute(server, "DROP DATABASE "+name+" WITH (FORCE)", "DROP ROLE "+name) })
	u := expect.Must(url.Parse(server))
	u.Path = name
	admin = u.String()
	execute(admin, setup, "GRANT ALL ON ALL TABLES IN SCHEMA public TO "+name)
	u.User = url.UserPassword(name, "hunter2")
	return u.String(), admin
}

func execute(dsn string, statements ...string) {
	ctx := context.Background()
	conn := expect.Must(pgconn.Connect(ctx, dsn))
	defer conn.Close(ctx)
	for _, statement := range statements {
		expect.Must(conn.Exec(ctx, statement).ReadAll())
	}
}

func onEachDatabase(t *testing.T, test func(t *testing.T, dsn string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newSQLite(t, shop)) })
	t.Run("postgres", func(t *testing.T) {
		dsn, _ := newPostgres(t, shop)
		test(t, dsn)
	})
}

// ask returns the result of a query, or its error after "error: ".
func ask(ctx context.Context, db *tool.Tool, query string) string {
	res, err := db.Run(ctx, expect.Must(json.Marshal(map[string]string{"query": query})))
	if err != nil {
		return "error: " + err.Error()
	}
	return res.Content
}

func contains(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %.400q, want it to contain %q", fmt.Sprint(got), want)
	}
}

func TestQueriesAndSchema(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dsn string) {
		db := expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: dsn}))
		contains(t, strings.ToLower(db.Description), "teas(id integer primary key, name text, added date)")
		contains(t, db.Description, "REFERENCES teas")
		for query, want := range map[string]string{
			"SELECT name, added FROM teas ORDER BY id DESC;\r\n":          "name,added\n\"\",NULL\n\"NULL\",NULL\n\"a,\"\"b\"\"\",NULL\n龙井,2024-01-02",
			"-- first\nWITH x AS (SELECT 'a;' AS v) SELECT * FROM x -- z": "v\na;",
			"\uFEFFSELECT 1 AS a, 1234567.5 AS a; -- done":                "a,a\n1,1234567.5",
			"SELECT id FROM teas WHERE id = 0":                            "id\n[no rows]",
		} {
			if got := ask(t.Context(), db, query); got != want {
				t.Errorf("%s gave %q, want %q", query, got, want)
			}
		}
		contains(t, ask(t.Context(), db, "SELECT colour FROM teas"), "colour")
		contains(t, ask(t.Context(), db, " ; "), "empty")
		contains(t, ask(t.Context(), db, strings.Repeat("(", 1<<20)), "longer than")
	})
}

func TestAMisspeltColumnInDoubleQuotesIsAnError(t *testing.T) {
	// The view is of the kind that old programs wrote, with text in double quotes.
	path := newSQLite(t, `CREATE TABLE sales(owner, "Net Amount", "a""b", state);
		INSERT INTO sales VALUES ('alice', 40, 1, 'paid'), ('alice', 60, 2, 'say "hi"');
		CREATE VIEW paid AS SELECT * FROM sales WHERE state = "paid"`)
	for _, ownerColumn := range []string{"", "owner"} {
		db := expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: path, OwnerColumn: ownerColumn}))
		for _, query := range []string{
			`SELECT sum("Net_Amount") AS total FROM sales`,
			`SELECT "Net_Amount" FROM paid`,
			`SELECT count(*) FROM sales WHERE "Net_Amount" > 50`,
			`SELECT owner FROM sales ORDER BY "Net_Amount"`,
			`SELECT count(*) FROM sales GROUP BY"Net_Amount"`,
			`WITH s AS (SELECT 'it''s', /* ' */ "Net_Amount" FROM sales) SELECT * FROM s`,
			"SELECT 1 AS [it's], -- it's\n\"Net_Amount\" FROM sales",
		} {
			expect.Has(t, askAs(t, "alice", db, query), "error: ", "no such column: Net_Amount")
		}
		expect.Has(t, askAs(t, "alice", db, `SELECT * FROM sales WHERE state = "paid"`), "put text in single quotes")
		for query, want := range map[string]string{
			`SELECT sum("Net Amount") AS "to tal" FROM "sales" ORDER BY "to tal"`: "to tal\n100",
			`SELECT s."a""b" AS n FROM sales "s" WHERE state = 'say "hi"' -- "x"`: "n\n2",
			`SELECT "net amount" AS n FROM paid`:                                  "n\n40",
			"SELECT 1 AS \"a`b\"":                                                 "a`b\n1",
		} {
			expect.Equal(t, askAs(t, "alice", db, query), want)
		}
	}
}

func TestNothingButSelectRuns(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dsn string) {
		db := expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: dsn}))
		before := ask(t.Context(), db, "SELECT * FROM orders")
		dir := t.TempDir()
		for _, query := range []string{
			"DELETE FROM orders", "DELETE FROM orders RETURNING *", "DROP TABLE orders", "CREATE TEMP TABLE x(a int)",
			"SELECT 1; DELETE FROM orders", "SELECT 1; COMMIT; DELETE FROM orders", "SELECT 1; SELECT 2", "COMMIT",
			"WITH d AS (DELETE FROM orders RETURNING *) SELECT * FROM d", "SELECT * INTO x FROM orders",
			"SELECT * FROM orders FOR UPDATE", "SET transaction_read_only = off", "DO 'BEGIN END'",
			"SELECT set_config('transaction_read_only', 'off', true)", "COPY orders TO '" + dir + "/copy'",
			"ATTACH '" + dir + "/attached' AS a", "VACUUM INTO '" + dir + "/copy'", "PRAGMA query_only = 0", "PRAGMA user_version = 7",
			"SELECT 1)) SELECT 1; VACUUM INTO '" + dir + "/copy'; WITH weft_result(c0) AS (SELECT * FROM (SELECT 1",
			"SELECT load_extension('" + dir + "/x')",
		} {
			if got := ask(t.Context(), db, query); !strings.HasPrefix(got, "error: sqldb: ") {
				t.Errorf("%s gave %q", query, got)
			}
		}
		contains(t, ask(t.Context(), db, "DELETE FROM orders"), "only one read-only SELECT")
		if after := ask(t.Context(), db, "SELECT * FROM orders"); after != before || len(expect.Must(os.ReadDir(dir))) > 0 {
			t.Errorf("something was written; orders:\n%s", after)
		}
	})
}

func TestLimits(t *testing.T) {
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
	onEachDatabase(t, func(t *testing.T, dsn string) {
		db := expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: dsn, MaxRows: 2, MaxCell: 4}))
		contains(t, ask(t.Context(), db, endless+"SELECT i FROM n"), "i\n1\n2\n[only the first 2 rows")
		contains(t, ask(t.Context(), db, "SELECT name FROM teas WHERE id = 1"), "龙…[3 more bytes]")
		contains(t, ask(t.Context(), db, "WITH RECURSIVE s(v) AS (SELECT 'x' UNION ALL SELECT v || v FROM s WHERE length(v) < 5e6) SELECT max(v) FROM s"), "too big")

		db = expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: dsn, MaxRows: 50_000}))
		if got := ask(t.Context(), db, endless+"SELECT i FROM n"); len(got) > 32<<10 || !strings.Contains(got, "only the first") {
			t.Errorf("got %d bytes: %.100s", len(got), got)
		}
		db = expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: dsn, Timeout: 100 * time.Millisecond}))
		contains(t, ask(t.Context(), db, endless+"SELECT count(*) FROM n"), "time limit of 100ms")
		contains(t, ask(t.Context(), db, endless+"SELECT i FROM n WHERE i = 1"), "time limit of 100ms")
	})
}

func TestSQLiteFeatures(t *testing.T) {
	path := newSQLite(t, `PRAGMA journal_mode = WAL; CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('green tea');
		CREATE VIEW broken AS SELECT * FROM gone; CREATE TABLE "a b"(at DATETIME); INSERT INTO "a b" VALUES ('2024-01-02T03:04:05Z')`)
	db := expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: "sqlite:" + path + "?mode=rwc"}))
	contains(t, db.Description, "Tables:\n\"a b\"(at DATETIME)\ndocs(body)")
	for query, want := range map[string]string{
		"SELECT body FROM docs WHERE docs MATCH 'tea'": "green tea",
		"SELECT value, x'0001' FROM json_each('[7]')":  "7,[2 bytes of binary data]",
		"SELECT name FROM pragma_table_info('a b')":    "name\nat",
		`SELECT at FROM "a b"`:                         "2024-01-02T03:04:05Z",
	} {
		contains(t, ask(t.Context(), db, query), want)
	}
}

func TestSuperuserIsRefusedUnlessAllowed(t *testing.T) {
	_, admin := newPostgres(t, shop)
	_, err := sqldb.New(t.Context(), sqldb.Config{DSN: admin})
	contains(t, err, "CREATE ROLE reader")
	db := expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: admin, AllowSuperuser: true}))
	contains(t, ask(t.Context(), db, "SELECT count(*) FROM teas"), "4")
}

func TestBadConfigNamesTheFixAndNoPassword(t *testing.T) {
	listener := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	host := listener.Addr().String()
	path, text := newSQLite(t, shop), filepath.Join(t.TempDir(), "text")
	expect.Must(0, os.WriteFile(text, bytes.Repeat([]byte("text"), 500), 0o600))
	for _, c := range []struct {
		cfg  sqldb.Config
		want string
	}{
		{sqldb.Config{}, "no supported database"},
		{sqldb.Config{DSN: "mysql://u:hunter2@" + host}, "no supported database"},
		{sqldb.Config{DSN: "u:hunter2@tcp(" + host + ")/db"}, "no supported database"},
		{sqldb.Config{DSN: "postgres://u:hunter2@" + host + "/db"}, "server is running"},
		{sqldb.Config{DSN: "postgres://u:x@hunter2@" + host}, "percent-encoded"},
		{sqldb.Config{DSN: "postgres://u:1/hunter2@" + host}, "percent-encoded"},
		{sqldb.Config{DSN: "password='hunter2"}, "malformed"},
		{sqldb.Config{DSN: "postgres://" + host, OwnerColumn: "owner"}, "is for SQLite"},
		{sqldb.Config{DSN: "postgres://" + host, OwnerSetting: "role"}, "such as app.owner"},
		{sqldb.Config{DSN: path + ".missing"}, "existing SQLite file"},
		{sqldb.Config{DSN: text}, "not a database"},
		{sqldb.Config{DSN: path, MaxRows: -1}, "negative"},
		{sqldb.Config{DSN: path, OwnerSetting: "app.owner"}, "is for Postgres"},
		{sqldb.Config{DSN: path, OwnerColumn: "onwer"}, "no table has"},
		{sqldb.Config{DSN: path, OwnerColumn: "owner", Shared: []string{"tea"}}, "does not exist"},
		{sqldb.Config{DSN: path, Shared: []string{"teas"}}, "every table is shared"},
	} {
		_, err := sqldb.New(t.Context(), c.cfg)
		contains(t, err, c.want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the password shows in %v", err)
		}
	}
}

func FuzzQueryLeavesSQLiteUnchanged(f *testing.F) {
	path := newSQLite(f, shop)
	before := expect.Must(os.ReadFile(path))
	db := expect.Must(sqldb.New(f.Context(), sqldb.Config{DSN: path, Timeout: time.Second}))
	for _, seed := range []string{"SELECT * FROM teas; -- x", "DELETE FROM orders", "/* */", "SELECT ?"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		if ask(t.Context(), db, query) == "" || !bytes.Equal(before, expect.Must(os.ReadFile(path))) {
			t.Error("the answer is empty, or the file changed")
		}
	})
}

func FuzzQuotesAreReadAsSQLiteReadsThem(f *testing.F) {
	db := expect.Must(sqldb.New(f.Context(), sqldb.Config{DSN: newSQLite(f, shop)}))
	for _, seed := range []string{`a"b`, "'`", "/* --", "[", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 1000 || strings.ContainsRune(text, 0) {
			return
		}
		name := `"x` + strings.ReplaceAll(text, `"`, `""`) + `"`
		literal := "'" + strings.ReplaceAll(text, "'", "''") + "'"
		inner := " FROM (SELECT " + literal + " AS " + name + ")"
		if got := ask(t.Context(), db, "SELECT "+name+inner); strings.HasPrefix(got, "error: ") {
			t.Errorf("%s gave %s", name, got)
		}
		contains(t, ask(t.Context(), db, "SELECT "+literal+", "+name+`, "missing"`+inner), "no such column: missing")
	})
}
