package cli_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestABackupBeforeAnUpgradeIsAWayBack(t *testing.T) {
	m := newMachine(t, parrot())
	old := m.write("old.db", format1Sample(".db.gz"))
	copied := filepath.Join(m.home, "copy.db")

	m.weft("backup", copied, "--db", old).exits(0, "in the older format")

	for _, file := range []string{old, copied} {
		db := expect.Must(sql.Open("sqlite", file))
		var format, threads int
		err := db.QueryRow("SELECT user_version, (SELECT count(*) FROM threads) FROM pragma_user_version").Scan(&format, &threads)
		if err != nil || format != 1 || threads == 0 {
			t.Errorf("%s is in format %d, with %d threads: %v", file, format, threads, err)
		}
		expect.Must(0, db.Close())
	}
}
