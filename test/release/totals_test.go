package release

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/database/overview"
	"github.com/weft/weft/internal/expect"
)

// wantOldRunsCounted adds runs to a database of format 1, and checks that an upgrade
// counts them as a server does its own.
func wantOldRunsCounted(t *testing.T, name string, raw *sql.DB) {
	ended := time.Date(2025, 3, 1, 23, 59, 59, 999e6, time.UTC)
	const doc = `{"assistant_id":"a","graph_id":"shop","input":{"graph_id":"other","text":"\u0000"}}`
	var endings []overview.Ending
	for i, run := range []struct {
		status      string
		kind        overview.Kind
		took, delay int64
	}{
		{"success", "", 250, 0}, {"success", "", 251, 60_000}, {"success", "", 128_000, 0}, {"success", "", 500_000, 0},
		{"error", overview.Failed, 1500, 0}, {"interrupted", overview.Stopped, 900_000, 0}, {"pending", "", 0, 0},
	} {
		began, due := ended.UnixMilli()-run.took, int64(0)
		if run.delay > 0 {
			due = began
		}
		expect.Must(raw.Exec(fmt.Sprintf(`INSERT INTO runs (number, owner, thread, id, status, due, attempt, stop, created, updated, outcome, doc)
			VALUES (%[1]d, 'old', 't', '%[1]d', '%s', %d, 1, '', %d, %d, '{}', '%s')`, 100+i, run.status, due, began-run.delay, ended.UnixMilli(), doc)))
		if run.status != "pending" {
			took := time.Duration(run.took) * time.Millisecond
			endings = append(endings, overview.Ending{Run: fmt.Sprint(i), Owner: "new", Agent: "shop", At: ended, Took: took, Kind: run.kind})
		}
	}
	s := openStore(name)
	defer s.Close()
	db, _ := database.Of(s)
	for _, e := range endings {
		expect.Must(0, db.Write(t.Context(), func(tx database.Tx) error { return overview.Count(tx, e) }))
	}
	var day overview.Query
	day.From, day.To = "2025-03-01", "2025-03-01"
	rows := expect.Must(overview.Sum(t.Context(), s, day, overview.Dimensions()...))
	if len(rows) != 2 || rows[0].Runs.Total != 6 {
		t.Fatalf("the totals are %+v", rows)
	}
	rows[1].Owner = rows[0].Owner
	expect.Equal(t, rows[1], rows[0])
}

func TestAnUpgradeOfSQLiteCountsItsRunsForTheOperator(t *testing.T) {
	path := filepath.Join(t.TempDir(), "weft.db")
	expect.Must(0, os.WriteFile(path, unzip("testdata/format-1.db.gz"), 0o600))
	raw := expect.Must(sql.Open("sqlite", path))
	defer raw.Close()
	raw.SetMaxIdleConns(0)
	wantOldRunsCounted(t, path, raw)
}

func TestAnUpgradeOfPostgresCountsItsRunsForTheOperator(t *testing.T) {
	url, raw := format1Schema(t)
	wantOldRunsCounted(t, url, raw)
}
