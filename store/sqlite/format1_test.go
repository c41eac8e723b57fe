package sqlite

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/tables"
)

// format1 returns an empty database in format 1.
func format1(t *testing.T) (path string, raw *sql.DB) {
	script, err := migrations.ReadFile("migrations/0001_format.sql")
	must(t, err)
	path = tempPath(t)
	return path, outsider(t, path, "PRAGMA journal_mode = WAL", string(script),
		fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = 1", applicationID),
		`CREATE TABLE migrations (id INTEGER PRIMARY KEY, version_id INTEGER, is_applied INTEGER,
			tstamp TIMESTAMP DEFAULT CURRENT_TIMESTAMP)`,
		`INSERT INTO migrations (version_id, is_applied) VALUES (0, 1), (1, 1)`)
}

func appendPacked(pack []byte, position int64, row []byte) []byte {
	pack = binary.AppendUvarint(pack, uint64(position))
	return append(binary.AppendUvarint(pack, uint64(len(row))), row...)
}

func oldRow(thread, place int64) []byte { return fmt.Appendf(nil, "row %d of %d", place, thread) }

func packOf(thread int64, places ...int64) (pack []byte) {
	for _, place := range places {
		pack = appendPacked(pack, tables.Position(thread, place), oldRow(thread, place))
	}
	return pack
}

func TestPacksAreUpgradedAndOneThatIsDamagedStopsNoOtherThread(t *testing.T) {
	path, raw := format1(t)
	insert := func(query string, args ...any) {
		_, err := raw.Exec(query, args...)
		must(t, err)
	}
	cut := func(pack []byte) []byte { return pack[:len(pack)-2] }
	threads := []struct {
		status  store.Status
		length  int64
		pack    []byte // of rows 1 and 2
		rows    int64
		damaged string
	}{
		1: {store.Idle, 3, packOf(1, 1, 2), 3, ""},
		2: {store.Busy, 3, packOf(2, 1, 2), 6, ""},
		3: {store.Interrupted, 4, packOf(3, 1, 2), 4, ""},
		4: {store.Idle, 3, cut(packOf(4, 1, 2)), 3, "row 1 is missing"},
		5: {store.Idle, 3, slices.Concat(packOf(6, 1), packOf(5, 2)), 3, "row 1 is missing"},
		6: {store.Busy, 3, packOf(6, 1, 2), 4, "row 3 is missing"},
		7: {store.Idle, 3, []byte{0}, 3, "row 1 is missing"},
	}
	for n := int64(1); n < int64(len(threads)); n++ {
		insert(`INSERT INTO threads VALUES (?1, 'alice', ?1, ?1 + 100, ?2, ?3, ?1 * 1000000, (50 - ?1) * 1000000, '')`,
			n, threads[n].length, threads[n].status)
		insert(`INSERT INTO log VALUES (?1 << 28, ?2, 0), ((?1 << 28) + 2, ?3, 1)`, n, oldRow(n, 0), threads[n].pack)
	}
	for i, pack := range [][]byte{
		slices.Concat(packOf(2, 3), packOf(3, 3)),
		bytes.Repeat([]byte{0xff}, 20),
		cut(slices.Concat(packOf(2, 4), packOf(6, 3))),
		slices.Concat(packOf(99, 1), appendPacked(nil, tables.Position(1, 0), []byte("stray")), packOf(2, 5)),
	} {
		insert(`INSERT INTO tail VALUES (?, 99000000, ?)`, i+1, pack)
	}

	db := open(t, path, nil)
	listed, err := db.Threads(t.Context(), "alice", store.ThreadQuery{})
	if err != nil || len(listed) != len(threads)-1 {
		t.Fatalf("%d threads, %v", len(listed), err)
	}
	for i, got := range listed {
		n := int64(i + 1)
		want := threads[n]
		if got.Version != (store.Version{Incarnation: n + 100, Rows: want.rows}) || got.Status != want.status ||
			got.Created.UnixMilli() != n || got.Updated.UnixMilli() != 50-n {
			t.Errorf("thread %d is %+v", n, got)
		}
		_, rows, err := db.Read(t.Context(), got.Key, store.Version{})
		if want.damaged != "" {
			if !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), want.damaged) {
				t.Errorf("thread %d: got %v, want %q", n, err, want.damaged)
			}
			must(t, db.Delete(t.Context(), got.Key))
			continue
		}
		must(t, err)
		for place, row := range rows {
			if !bytes.Equal(row, oldRow(n, int64(place))) {
				t.Errorf("row %d of thread %d is %q", place, n, row)
			}
		}
		wantRows(t, db, got.Key, grow(t, db, got.Key, got.Version, 1, 1).Rows)
	}
}

func TestAnUpgradeDropsTheTextThatFormat1LeftInFreeSpace(t *testing.T) {
	path, raw := format1(t)
	run(t, raw, `INSERT INTO tail VALUES (1, 1, CAST(printf('%.500000c', '#') AS BLOB))`, `DELETE FROM tail`)
	must(t, raw.Close())
	text := strings.Repeat("#", 20)
	if onDisk(t, path, text) == 0 {
		t.Fatal("there is nothing to drop")
	}
	open(t, path, nil)
	if onDisk(t, path, text) > 0 {
		t.Error("the text is still there")
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(appendPacked(packOf(1, 0), 7, nil))
	f.Fuzz(func(t *testing.T, pack []byte) {
		repack := func(pack []byte) (again []byte, whole bool) {
			rows, whole := unpack(pack)
			for _, row := range rows {
				if !row.cut {
					again = appendPacked(again, row.position, row.data)
				}
			}
			return again, whole
		}
		once, _ := repack(pack)
		twice, whole := repack(once)
		if !whole || len(once) > len(pack) || !bytes.Equal(once, twice) {
			t.Errorf("%x was packed again as %x, and then as %x", pack, once, twice)
		}
	})
}
