package cli_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/weft/weft/internal/expect"
)

// alter runs a statement on the machine's database, behind Weft's back.
func (m *machine) alter(statement string) {
	db := expect.Must(sql.Open("sqlite", m.env["WEFT_DB"]))
	defer db.Close()
	expect.Must(db.ExecContext(m.t.Context(), statement))
}

func TestDamageIsFoundAndStopsOneThreadUntilItIsRepaired(t *testing.T) {
	const last = `position = (SELECT max(position) FROM log)`
	for name, damage := range map[string]string{
		"a changed row": `UPDATE log SET data = CAST(replace(CAST(data AS TEXT), '"', '#') AS BLOB) WHERE ` + last,
		"a missing row": `DELETE FROM log WHERE ` + last,
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, parrot())
			m.env["WEFT_DB"] = filepath.Join(m.home, "weft.db")
			m.weft("run", "--thread", "sound", "hello").exits(0)
			m.weft("run", "--thread", "hurt", "first").exits(0)
			m.weft("run", "--thread", "hurt", "second").exits(0)
			m.alter(damage)

			m.weft("run", "--thread", "hurt", "third").exits(1, `"hurt"`, "damaged", "threads repair")
			m.weft("run", "--thread", "sound", "again").exits(0)
			m.weft("doctor", "--offline").exits(1).shows("1 of 2 threads are damaged", `"hurt"`)
			m.weft("backup", filepath.Join(t.TempDir(), "copy.db")).exits(1, "backed up", `"hurt"`)

			m.weft("threads", "repair", "sound").exits(0, "is sound")
			m.weft("threads", "repair", "hurt").exits(1, "its last 1 of", "--yes")
			m.weft("threads", "repair", "hurt", "--yes").exits(0, "its last 1 of")
			m.weft("run", "--thread", "hurt", "third").exits(0)
			m.weft("threads", "show", "hurt").exits(0).shows("first", "second", "third")
			m.weft("backup", filepath.Join(t.TempDir(), "copy.db")).exits(0)
		})
	}
}

func TestATurnDoesNotDisplaceAServersRun(t *testing.T) {
	m := newMachine(t, parrot())
	m.env["WEFT_DB"] = filepath.Join(m.home, "weft.db")
	m.weft("run", "--thread", "t", "hello").exits(0)
	m.alter(`INSERT INTO runs (owner, thread, id, status, due, attempt, stop, created, updated, outcome, doc)
		VALUES ('local', 't', 'r1', 'running', 0, 1, '', 0, 0, '{}', '{}')`)
	m.weft("run", "--thread", "t", "me too").exits(1, "a server has the run r1")
	m.weft("threads", "prune", "t", "--keep", "1").exits(1, "a server has the run r1")
	m.wantCalls(1, 0)
	m.weft("run", "--thread", "other", "hello").exits(0)
}
