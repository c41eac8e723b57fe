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
