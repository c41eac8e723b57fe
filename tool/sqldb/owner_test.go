package sqldb_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/internal/ownertest"
	"github.com/weft/weft/tool/sqldb"
)

func askAs(t *testing.T, owner string, db *tool.Tool, query string) (answer string) {
	ownertest.Run(t, owner, func(ctx context.Context) { answer = ask(ctx, db, query) })
	return answer
}

// checkScope checks that owners see only their orders, and that alice's queries
// in refused all fail.
func checkScope(t *testing.T, db *tool.Tool, refused ...string) {
	for owner, want := range map[string]string{"alice": "a1\na2", "bob": "b1", `o'b\`: "o1", "Alice": "[no rows]", "' OR ''='": "[no rows]"} {
		if got := askAs(t, owner, db, "SELECT note FROM ORDERS JOIN teas ON id = tea ORDER BY 1"); got != "note\n"+want {
			t.Errorf("%s sees %q, want %q", owner, got, want)
		}
	}
	contains(t, ask(t.Context(), db, "SELECT * FROM orders"), "this run has none")
	for _, query := range refused {
		if got := askAs(t, "alice", db, query); !strings.HasPrefix(got, "error: ") {
			t.Errorf("%s gave %q", query, got)
		}
	}
}

func TestSQLiteIsScopedByOwnerColumn(t *testing.T) {
	path := newSQLite(t, shop+`CREATE TABLE salaries(amount); CREATE VIEW notes AS SELECT note FROM orders;
		CREATE TABLE numbered(owner INTEGER); INSERT INTO numbered VALUES (7);
		CREATE TABLE folded(owner TEXT COLLATE NOCASE); INSERT INTO folded VALUES ('Bob')`)
	db := expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: path, OwnerColumn: "owner", Shared: []string{"teas"}}))
	checkScope(t, db, "SELECT * FROM source.orders", "SELECT * FROM salaries", "SELECT * FROM notes", "ATTACH '"+path+"' AS a")
	if strings.Contains(db.Description, "salaries") {
		t.Errorf("a hidden table is in %q", db.Description)
	}
	for owner, want := range map[string]string{"7": "1", "07": "0", "7x": "0", "Bob": "1", "bob": "0"} {
		contains(t, askAs(t, owner, db, "SELECT count(*) AS n FROM (SELECT * FROM numbered UNION ALL SELECT * FROM folded)"), "n\n"+want)
	}
}

func TestPostgresIsScopedOnlyOnceThatIsSafe(t *testing.T) {
	dsn, admin := newPostgres(t, shop+"CREATE VIEW notes AS SELECT note FROM orders")
	cfg := sqldb.Config{DSN: dsn, OwnerSetting: "app.owner", Shared: []string{"teas"}}
	_, err := sqldb.New(t.Context(), cfg)
	contains(t, err, "set_config")
	_, fix, _ := strings.Cut(err.Error(), ", run ")
	fix, _, _ = strings.Cut(fix, ", and grant")
	execute(admin, fix)

	_, err = sqldb.New(t.Context(), cfg)
	contains(t, err, "could read all of notes, orders;")
	execute(admin, `ALTER TABLE orders ENABLE ROW LEVEL SECURITY; ALTER VIEW notes SET (security_invoker = on);
		CREATE POLICY own ON orders USING (owner = current_setting('app.owner'))`)

	db := expect.Must(sqldb.New(t.Context(), cfg))
	checkScope(t, db,
		"SELECT set_config('app.owner', 'bob', true), (SELECT max(note) FROM orders)",
		"SET app.owner = 'bob'", "SELECT 1; SET app.owner = 'bob'; SELECT * FROM orders",
		"SELECT query_to_xml('SET app.owner = bob', true, true, '')",
		"SELECT * FROM ts_stat('SET app.owner = bob')",
		"SELECT query FROM pg_stat_activity WHERE datname = current_database()",
	)
	contains(t, askAs(t, "bob", db, "SELECT count(*) FROM notes"), "count\n1")
}

// sameResults checks that scoped gives alice what alone, which holds only her
// rows, gives anyone. Queries that start with "!" must fail in both.
func sameResults(t *testing.T, scoped, alone *tool.Tool, queries ...string) {
	for _, query := range queries {
		query, fails := strings.CutPrefix(query, "!")
		got, want := askAs(t, "alice", scoped, query), ask(t.Context(), alone, query)
		if got != want || strings.HasPrefix(want, "error: ") != fails {
			t.Errorf("%s\ngave %q\nwant %q", query, got, want)
		}
	}
}

const people = `
CREATE TABLE people(owner TEXT, name TEXT COLLATE NOCASE, code VARCHAR(8) COLLATE RTRIM, zip TEXT, age INT, price REAL,
	born DATE, loose, shout TEXT COLLATE NOCASE AS (upper(name)));
CREATE INDEX by_owner ON people(owner, age DESC);
INSERT INTO people(rowid, owner, name, code, zip, age, price, born, loose) VALUES
	(5, 'bob', 'Ann', 'x', '1', 1, 1, NULL, 1), (10, 'alice', 'ann', 'x ', '007', 7, 2, '2024-01-02', '7'),
	(20, 'alice', 'Bea', 'x', '30', 30, 2.5, 20240103, 7), (30, 'alice', 'ANN', 'y', '9', 9, 3, NULL, x'00');
CREATE TABLE keyed(owner TEXT, k TEXT COLLATE NOCASE, PRIMARY KEY (k DESC)) WITHOUT ROWID;
CREATE INDEX keyed_by_owner ON keyed(owner, k);
INSERT INTO keyed VALUES ('alice', 'a'), ('alice', 'B'), ('bob', 'c'), ('alice', 'd');
CREATE TABLE exact(owner TEXT, v ANY) STRICT;
INSERT INTO exact VALUES ('alice', '007'), ('alice', 7.0), ('bob', 7);
CREATE TABLE "odd ""name"""(owner, rowid TEXT, id INTEGER PRIMARY KEY);
INSERT INTO "odd ""name""" VALUES ('bob', 'b', 1), ('alice', 'a', 8);
CREATE TABLE teas(name TEXT COLLATE NOCASE);
INSERT INTO teas VALUES ('Oolong');
CREATE VIEW shown AS SELECT owner, name, zip COLLATE RTRIM AS zip, age, age + 0 AS sum, loose FROM people;
CREATE VIEW loose_values AS SELECT * FROM exact;
CREATE VIRTUAL TABLE notes USING fts5(owner UNINDEXED, body, tokenize = 'porter');
INSERT INTO notes VALUES ('bob', 'green teas'), ('alice', 'black teas'), ('alice', 'coffee');
CREATE VIRTUAL TABLE found USING fts5(owner, name, content = 'people', content_rowid = rowid);
`

func TestOwnerColumnChangesNoResult(t *testing.T) {
	const index = "INSERT INTO found(found) VALUES ('rebuild');"
	onlyAlice := "DROP INDEX by_owner; DROP INDEX keyed_by_owner;"
	for _, table := range []string{"people", "keyed", "exact", `"odd ""name"""`, "notes"} {
		onlyAlice += "DELETE FROM " + table + " WHERE owner <> 'alice';"
	}
	for _, encoding := range []string{"UTF-8", "UTF-16le"} {
		setup := "PRAGMA encoding = '" + encoding + "';" + people
		cfg := sqldb.Config{DSN: newSQLite(t, setup+index), OwnerColumn: "owner", Shared: []string{"teas"}}
		sameResults(t, expect.Must(sqldb.New(t.Context(), cfg)),
			expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: newSQLite(t, setup+onlyAlice+index)})),
			// Collation
			"SELECT count(*) FROM people WHERE name = 'Ann'",
			"SELECT name FROM people ORDER BY name, age",
			"SELECT count(DISTINCT name), count(DISTINCT code), max(name), sum(shout = 'ann') FROM people",
			"SELECT count(*) FROM people GROUP BY code",
			"SELECT * FROM teas WHERE name IN ('OOLONG')",
			"SELECT * FROM keyed WHERE k = 'b'",
			"SELECT name = 'Ann', zip = '9 ' FROM shown ORDER BY age",
			// Affinity
			"SELECT zip = 30, age = '7', loose = 7, loose = zip, price / 2, typeof(born), born, typeof(loose) FROM people",
			"SELECT v, typeof(v) FROM exact",
			"SELECT v, typeof(v) FROM loose_values",
			"SELECT age = '7', sum = '7', sum = zip, loose = CAST(age AS TEXT) FROM shown ORDER BY age",
			"SELECT name, type FROM pragma_table_info('people') LIMIT 8",
			// Rowids and order
			"SELECT rowid, _rowid_, oid, * FROM people",
			"SELECT group_concat(name) FROM people",
			"SELECT * FROM keyed LIMIT 2",
			`SELECT rowid, oid, * FROM "odd ""name"""`,
			"!SELECT rowid FROM keyed",
			"!SELECT rowid FROM shown",
			// Full-text search
			"SELECT rowid, highlight(notes, 1, '<', '>'), bm25(notes) FROM notes WHERE notes MATCH 'tea'",
			"SELECT rowid, name FROM found('name: ann')",
			`!SELECT sum("Age_") FROM people`,
		)
	}
}

func TestATableThatNeedsItsApplicationCanBeScoped(t *testing.T) {
	path := newSQLite(t, `CREATE TABLE contacts(owner TEXT, name TEXT); INSERT INTO contacts VALUES ('alice', 'Ann');
		CREATE VIRTUAL TABLE words USING fts5(body, content = ''); INSERT INTO words VALUES ('tea');
		PRAGMA writable_schema = 1;
		UPDATE sqlite_schema SET sql = 'CREATE TABLE contacts(owner TEXT, name TEXT COLLATE LOCALIZED CHECK (valid(name)))'
			WHERE name = 'contacts'`)
	db := expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: path, OwnerColumn: "owner", Shared: []string{"words"}}))
	expect.Equal(t, askAs(t, "alice", db, "SELECT name FROM contacts"), "name\nAnn")
	// An index without its text cannot be copied, which must not read as no match.
	contains(t, askAs(t, "alice", db, "SELECT rowid FROM words WHERE words MATCH 'tea'"), "error: ")
}

func TestOwnerSettingChangesNoResult(t *testing.T) {
	const tables = `
		CREATE TABLE people(owner text, name text COLLATE "C", price numeric(6, 2), code char(3));
		CREATE VIEW shown WITH (security_invoker = on) AS SELECT name, rank() OVER (ORDER BY price) FROM people;
		INSERT INTO people VALUES ('alice', 'ann', 2, 'x'), ('alice', 'Bea', 3, 'y');`
	alone, _ := newPostgres(t, tables)
	scoped, _ := newPostgres(t, tables+`INSERT INTO people VALUES ('bob', 'Al', 1, 'x');
		ALTER TABLE people ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON people USING (owner = current_setting('app.owner'));
		REVOKE EXECUTE ON FUNCTION set_config, pg_stat_get_activity, pg_stat_get_backend_activity,
			pg_cancel_backend, pg_terminate_backend FROM PUBLIC`)
	sameResults(t, expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: scoped, OwnerSetting: "app.owner"})),
		expect.Must(sqldb.New(t.Context(), sqldb.Config{DSN: alone})),
		"SELECT * FROM people ORDER BY name", "SELECT sum(price) FROM people WHERE code = 'x '", "SELECT * FROM shown",
		`!SELECT sum("Price") FROM people`)
}
