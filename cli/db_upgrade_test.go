package cli_test

import (
	"compress/gzip"
	"database/sql"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/pgtest"
)

func format1Sample(suffix string) string {
	file := expect.Must(os.Open("../test/release/testdata/format-1" + suffix))
	defer file.Close()
	return string(expect.Must(io.ReadAll(expect.Must(gzip.NewReader(file)))))
}

// olderDatabase is a database in format 1.
type olderDatabase struct {
	name string
	// untouched reports that it is still as it was.
	untouched func() bool
	// serve shows what a server of format 1 shows of itself, until that is killed.
	serve func() (kill func())
}

func olderSQLite(m *machine) olderDatabase {
	sample := format1Sample(".db.gz")
	path := m.write("old.db", sample)
	return olderDatabase{
		name:      path,
		untouched: func() bool { return string(expect.Must(os.ReadFile(path))) == sample },
		serve: func() func() {
			lock := expect.Must(sql.Open("sqlite", path+"-server"))
			expect.Must(lock.Exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"))
			return func() { expect.Must(0, lock.Close()) }
		},
	}
}

func olderPostgres(m *machine) olderDatabase {
	return olderPostgresWith(m, `INSERT INTO river_leader (elected_at, expires_at, leader_id) VALUES ('2000-01-01', now() + '1 hour', 'old')`,
		`UPDATE river_leader SET expires_at = now() + $1::text::interval`)
}

// A server that shuts down leads no more, but has a run.
func drainingPostgres(m *machine) olderDatabase {
	return olderPostgresWith(m, `INSERT INTO river_job (kind, args, max_attempts, state, attempted_at) VALUES ('work', '{}', 1, 'running', now() + '1 hour')`,
		`UPDATE river_job SET attempted_at = now() + $1::text::interval`)
}

func olderPostgresWith(m *machine, start, renew string) olderDatabase {
	url := pgtest.URL(m.t)
	schema := pgtest.Parse(m.t, url).Query().Get("search_path")
	pgtest.Exec(m.t, url, strings.ReplaceAll(format1Sample(".sql.gz"), "weft_sample", schema))
	raw := expect.Must(sql.Open("pgx", url))
	m.t.Cleanup(func() { _ = raw.Close() })
	return olderDatabase{
		name:      url,
		untouched: func() bool { return pgtest.Value[int](m.t, url, "SELECT max(version_id) FROM weft_migrations") == 1 },
		serve: func() func() {
			expect.Must(raw.Exec(start))
			killed := make(chan struct{})
			var renewing sync.WaitGroup
			renewing.Go(func() {
				for {
					select {
					case <-killed:
						_, _ = raw.Exec(renew, "-6.5 s")
						return
					case <-m.t.Context().Done():
						return
					case <-time.After(20 * time.Millisecond):
						_, _ = raw.Exec(renew, "1 hour")
					}
				}
			})
			return func() {
				close(killed)
				renewing.Wait()
			}
		},
	}
}

func eachOlderDatabase(t *testing.T, test func(m *machine, old olderDatabase)) {
	kinds := map[string]func(*machine) olderDatabase{"sqlite": olderSQLite, "postgres": olderPostgres, "draining": drainingPostgres}
	for kind, restore := range kinds {
		t.Run(kind, func(t *testing.T) {
			m := newMachine(t, parrot())
			old := restore(m)
			m.env["WEFT_DB"] = old.name
			test(m, old)
		})
	}
}

func TestDoctorAndCompletionLeaveAnOlderDatabaseAsItIs(t *testing.T) {
	eachOlderDatabase(t, func(m *machine, old olderDatabase) {
		m.weft("doctor", "--offline").exits(0).shows("warn", "older format", "not checked", "unfinished", "`weft db upgrade`")
		m.weft("__complete", "threads", "show", "").exits(0)
		if !old.untouched() {
			m.t.Fatal("the database was changed")
		}
		m.weft("db", "upgrade").exits(0, "Upgraded the database").shows("up to date")
		found := verdicts(m.weft("doctor", "--offline", "--json"))
		if !strings.HasPrefix(found["database threads"], "ok") || found["database waiting"] == "" {
			m.t.Errorf("after the upgrade the doctor says %q", found)
		}
	})
}

func TestNoCommandUpgradesADatabaseUnderItsOlderServer(t *testing.T) {
	eachOlderDatabase(t, func(m *machine, old olderDatabase) {
		kill := old.serve()
		for _, args := range [][]string{
			{"threads", "list"}, {"trace", "会话-1"}, {"usage"}, {"operator", "runs"}, {"run", "hi"}, {"db", "upgrade"},
			{"db", "copy", old.name, filepath.Join(m.home, "copy.db")}, {"serve", "--addr", "127.0.0.1:0"},
		} {
			m.weft(args...).exits(1, "a server of an older Weft is running")
		}
		m.weft("doctor", "--offline").exits(0).shows("older format")
		if !old.untouched() {
			m.t.Fatal("the database was changed")
		}
		kill()
		m.weft("threads", "list").exits(0, "Upgraded the database").shows("会话-1")
	})
}

func TestDoctorSetsUpNoSchema(t *testing.T) {
	m := newMachine(t, parrot())
	url := pgtest.URL(t)
	m.weft("doctor", "--offline", "--db", url).exits(0).shows("has no tables yet")
	if n := pgtest.Value[int](t, url, "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema"); n != 0 {
		t.Errorf("the schema has %d tables", n)
	}
}
