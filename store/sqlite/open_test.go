package sqlite

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/tables"
)

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func TestTheFormatVersionIsTheLastMigration(t *testing.T) {
	path := tempPath(t)
	open(t, path, nil)
	if last := count(t, outsider(t, path), "SELECT max(version_id) FROM migrations"); last != formatVersion {
		t.Errorf("the last migration is %d, and formatVersion %d", last, formatVersion)
	}
}

func TestCommitsAreSynced(t *testing.T) {
	var mode string
	err := open(t, tempPath(t), nil).writer.conn.raw.QueryRowContext(t.Context(),
		"SELECT journal_mode || synchronous || fullfsync FROM pragma_journal_mode, pragma_synchronous, pragma_fullfsync").Scan(&mode)
	if err != nil || mode != "wal21" {
		t.Errorf("got %q, %v; want WAL, FULL (2), and fullfsync (1) for macOS", mode, err)
	}
}

func TestNewFilesArePrivateWhateverTheirName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither these modes nor these names")
	}
	for _, name := range []string{"a b", "a?mode=ro", "a#b", "100%", "%41", "数据库", "file:x", "it's"} {
		t.Chdir(t.TempDir())
		path := filepath.Join(name, name, name)
		db := open(t, path, nil)
		grow(t, db, chat, store.Version{}, 1, 1)
		for file, want := range map[string]fs.FileMode{
			name: 0o700, filepath.Dir(path): 0o700, path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600,
		} {
			info, err := os.Stat(file)
			must(t, err)
			if info.Mode().Perm() != want {
				t.Errorf("%s has mode %v, want %v", file, info.Mode(), want)
			}
		}
		wantRows(t, db, chat, 1)
		must(t, db.Close())
		if left, err := os.ReadDir(filepath.Dir(path)); err != nil || len(left) != 1 {
			t.Errorf("Close left %v, %v; want the database alone", left, err)
		}
	}
}

func TestOtherFilesAreRefusedAndLeftUntouched(t *testing.T) {
	text := func(s string) func(*testing.T, string) {
		return func(t *testing.T, path string) { must(t, os.WriteFile(path, []byte(s), 0o600)) }
	}
	foreign := func(statements ...string) func(*testing.T, string) {
		return func(t *testing.T, path string) { must(t, outsider(t, path, statements...).Close()) }
	}
	const wal, table = "PRAGMA journal_mode = WAL", "CREATE TABLE threads (x)"
	for name, c := range map[string]struct {
		create func(*testing.T, string)
		want   string
	}{
		"one byte":       {text("\n"), "not a Weft database"},
		"a line":         {text("notes\n"), "not a Weft database"},
		"a long text":    {text(strings.Repeat("notes\n", 5000)), "not a Weft database"},
		"foreign":        {foreign(table), "another program's"},
		"foreign in WAL": {foreign(wal, table), "another program's"},
		"foreign, empty": {foreign("PRAGMA application_id = 7"), "another program's"},
		"foreign, crashed": {func(t *testing.T, path string) {
			live := tempPath(t)
			outsider(t, live, wal, table)
			for _, suffix := range []string{"", "-wal", "-shm"} {
				must(t, os.WriteFile(path+suffix, contents(t, live+suffix), 0o600))
			}
		}, "another program's"},
		"newer": {func(t *testing.T, path string) {
			must(t, open(t, path, nil).Close())
			foreign(fmt.Sprint("PRAGMA user_version = ", formatVersion+1))(t, path)
		}, "upgrade Weft"},
		"cut short": {func(t *testing.T, path string) {
			must(t, open(t, path, nil).Close())
			must(t, os.Truncate(path, 5000))
		}, "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			c.create(t, path)
			folder := func() string { return fmt.Sprint(filepath.Glob(path + "*")) }
			before, files := contents(t, path), folder()
			_, err := Open(t.Context(), path, nil)
			wantError(t, err, c.want)
			wantError(t, err, path)
			if !bytes.Equal(contents(t, path), before) || folder() != files {
				t.Errorf("the file changed, or its folder from %s to %s", files, folder())
			}
		})
	}
}

func TestBadPathsAreExplained(t *testing.T) {
	for path, want := range map[string]string{"": "empty", ":memory:": "NewMemory", t.TempDir(): "folder"} {
		_, err := Open(t.Context(), path, nil)
		wantError(t, err, want)
	}
}

func TestOpeningAndReadingWriteNothing(t *testing.T) {
	path := tempPath(t)
	db := open(t, path, nil)
	grow(t, db, chat, store.Version{}, 1, 1)
	must(t, db.Close())
	before := contents(t, path)

	rival := outsider(t, path, "BEGIN IMMEDIATE")
	db = open(t, path, &Options{BusyTimeout: time.Millisecond})
	wantRows(t, db, chat, 1)
	must(t, db.Close())
	must(t, rival.Close())
	if !bytes.Equal(contents(t, path), before) {
		t.Error("the file changed")
	}
}

func TestConcurrentFirstOpens(t *testing.T) {
	for range 5 {
		path := filepath.Join(t.TempDir(), "new", "weft.db")
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				db, err := Open(t.Context(), path, nil)
				if err != nil {
					t.Error(err)
					return
				}
				defer db.Close()
				if _, err := db.Append(t.Context(), store.Key{ID: fmt.Sprint(i)}, row(store.Version{}, 1)); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if threads, err := open(t, path, nil).Threads(t.Context(), "", store.ThreadQuery{}); err != nil || len(threads) != 8 {
			t.Fatalf("%d threads, %v; want 8", len(threads), err)
		}
	}
}

func TestAFailedUpgradeChangesNothing(t *testing.T) {
	path := tempPath(t)
	raw := outsider(t, path, fmt.Sprint("PRAGMA application_id = ", applicationID), "CREATE TABLE items (clash)")
	_, err := Open(t.Context(), path, nil)
	wantError(t, err, "upgrade from format 0")
	if n := count(t, raw, "SELECT count(*) FROM sqlite_schema"); n != 1 {
		t.Errorf("the schema has %d objects, want only the one that it had", n)
	}
}

func TestABackupOpensWithItsBlobs(t *testing.T) {
	path, backup := tempPath(t), tempPath(t)
	db := open(t, path, nil)
	v := grow(t, db, chat, store.Version{}, 2, tables.BlobSize)
	must(t, db.Backup(t.Context(), backup))
	db = open(t, backup, nil)
	grow(t, db, chat, v, 1, 1)
	wantRows(t, db, chat, 3)
}
