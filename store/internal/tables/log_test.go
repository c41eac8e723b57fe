package tables_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/pgtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/tables"
	"github.com/weft/weft/store/postgres"
	"github.com/weft/weft/store/sqlite"
)

type sqlStore interface {
	store.Store
	Database() database.DB
	Close() error
}

// fixture is a store, and a way around it to its tables.
type fixture struct {
	*testing.T
	db sqlStore
}

func onBoth(t *testing.T, test func(fixture)) {
	for name, open := range map[string]func(*testing.T) (sqlStore, error){
		"sqlite": func(t *testing.T) (sqlStore, error) {
			return sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "weft.db"), nil)
		},
		"postgres": func(t *testing.T) (sqlStore, error) { return postgres.Open(t.Context(), pgtest.URL(t), nil) },
	} {
		t.Run(name, func(t *testing.T) {
			db := expect.Must(open(t))
			defer db.Close()
			test(fixture{t, db})
		})
	}
}

func (f fixture) exec(query string, args ...any) {
	expect.Must(0, f.db.Database().Write(f.Context(), func(tx database.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	}))
}

func (f fixture) number(query string, args ...any) (n int64) {
	expect.Must(0, f.db.Database().Read(f.Context(), func(c database.Conn) error {
		return c.Each(query, args, func(r database.Row) error { return r.Scan(&n) })
	}))
	return n
}

func (f fixture) position(key store.Key, place int64) int64 {
	return tables.Position(f.number(`SELECT number FROM threads WHERE owner = $1 AND id = $2`, key.Owner, key.ID), place)
}

func (f fixture) add(key store.Key, v store.Version, rows ...[]byte) store.Version {
	return expect.Must(f.db.Append(f.Context(), key, store.Append{Expect: v, Rows: rows}))
}

func (f fixture) wantRows(key store.Key, since store.Version, want ...[]byte) {
	f.Helper()
	_, rows, err := f.db.Read(f.Context(), key, since)
	if err != nil || !slices.EqualFunc(rows, want, bytes.Equal) {
		f.Errorf("%v has %.20q (%v), want %.20q", key, rows, err, want)
	}
}

func (f fixture) wantBlobs(when string, want int64) {
	f.Helper()
	if got := f.number(`SELECT count(*) FROM blobs`); got != want {
		f.Errorf("%s, there are %d blobs, want %d", when, got, want)
	}
}

func large(letter byte) []byte { return bytes.Repeat([]byte{letter}, tables.BlobSize) }

var (
	none       store.Version
	chat, fork = store.Key{Owner: "alice", ID: "chat"}, store.Key{Owner: "alice", ID: "fork"}
	bobs       = store.Key{Owner: "bob", ID: "chat"}
)

// The values were worked out apart from this code. Stored rows depend on them.
func TestTheChecksumAndTheHashNeverChange(t *testing.T) {
	if got := tables.Checksum(tables.Position(3, 5), []byte("北京")); got != 0xd6cf1d98 {
		t.Errorf("the checksum is %#x", got)
	}
	_, hash := tables.Columns("alice", large('a'))
	if got := fmt.Sprintf("%x", hash); got != "ad6e76f8708cf33f29387971634a3960506b26c1c77288a867360a2731c899b9" {
		t.Errorf("the hash is %s", got)
	}
}

func TestDamageStaysInItsThreadAndIsNamed(t *testing.T) {
	const copyOf = `UPDATE log SET (checksum, data) = (SELECT checksum, data FROM log WHERE position = %s) WHERE position = $1`
	onBoth(t, func(f fixture) {
		rows := [][]byte{[]byte("zero"), []byte("one"), large('2'), []byte("three")}
		others := f.add(bobs, none, rows...)
		for _, c := range []struct {
			place       int64
			query, want string
		}{
			{1, `UPDATE log SET data = substr(data, 2) WHERE position = $1`, "row 1 fails its checksum"},
			{3, `UPDATE log SET checksum = checksum + 1 WHERE position = $1`, "row 3 fails its checksum"},
			{1, fmt.Sprintf(copyOf, "$1 - 1"), "row 1 fails its checksum"},
			{1, fmt.Sprintf(copyOf, fmt.Sprint(f.position(bobs, 1))), "row 1 fails its checksum"},
			{0, `DELETE FROM log WHERE position = $1`, "row 0 is missing"},
			{1, `DELETE FROM log WHERE position = $1`, "row 1 is missing"},
			{3, `DELETE FROM log WHERE position = $1`, "row 3 is missing"},
			{2, `DELETE FROM blobs WHERE hash = (SELECT blob FROM log WHERE position = $1)`, "the blob of row 2 is missing"},
			{2, `UPDATE blobs SET data = substr(data, 2) WHERE hash = (SELECT blob FROM log WHERE position = $1)`, "row 2 fails"},
			{2, `UPDATE log SET blob = (SELECT hash FROM blobs WHERE owner = 'bob') WHERE position = $1`, "the blob of row 2"},
		} {
			v := f.add(chat, none, rows...)
			f.exec(c.query, f.position(chat, c.place))
			_, _, err := f.db.Read(f.Context(), chat, none)
			if !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), `"chat"`) || !strings.Contains(err.Error(), c.want) {
				f.Errorf("after %s: got %v, want %q", c.query, err, c.want)
			}
			// What comes before since is not looked at.
			f.wantRows(chat, store.Version{Incarnation: v.Incarnation, Rows: c.place + 1}, rows[c.place+1:]...)
			if listed := expect.Must(f.db.Threads(f.Context(), chat.Owner, store.ThreadQuery{})); len(listed) != 1 {
				f.Errorf("after %s: %d threads are listed", c.query, len(listed))
			}
			expect.Must(0, f.db.Delete(f.Context(), chat))
			f.wantRows(bobs, none, rows...)
		}
		f.add(bobs, others, nil)
		expect.Must(0, f.db.DeleteOwner(f.Context(), chat.Owner))
		f.wantBlobs("without the owner of a blob that lost its row", 1)
	})
}

func TestAThreadWithDamagedMetadataIsListedAndDeleted(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.add(chat, none, nil)
		f.add(fork, none, nil)
		f.exec(`UPDATE threads SET metadata = '{"a' WHERE id = 'chat'`)
		if _, _, err := f.db.Read(f.Context(), chat, none); !errors.Is(err, store.ErrDamaged) {
			f.Errorf("got %v", err)
		}
		if listed, err := f.db.Threads(f.Context(), chat.Owner, store.ThreadQuery{}); len(listed) != 2 {
			f.Errorf("%d threads are listed (%v)", len(listed), err)
		}
		expect.Must(0, f.db.Delete(f.Context(), chat))
	})
}

func TestABlobIsStoredOnceForAnOwnerAndGoesWithItsLastRow(t *testing.T) {
	onBoth(t, func(f fixture) {
		a, b := large('a'), large('b')
		v := f.add(chat, none, a[1:])
		f.wantBlobs("with a row just under the size", 0)
		v = f.add(chat, v, a, b, a)
		f.add(fork, none, a)
		f.wantBlobs("with two rows in two threads", 2)
		f.add(bobs, none, a)
		f.wantBlobs("with another owner's", 3)
		if n := f.number(`SELECT sum(length(data)) FROM log`); n != int64(len(a)-1) {
			f.Errorf("the log holds %d bytes", n)
		}
		_, rows, _ := f.db.Read(f.Context(), chat, none)
		if &rows[1][0] != &rows[3][0] {
			f.Error("a blob was read twice")
		}

		_, err := f.db.Append(f.Context(), chat, store.Append{Rows: [][]byte{large('c')}})
		f.wantBlobs(fmt.Sprint("after ", err), 3)
		expect.Must(f.db.Append(f.Context(), chat, store.Append{Expect: v, Replace: true, Rows: [][]byte{b}}))
		f.wantBlobs("after a replace that left each a row", 3)
		f.wantRows(fork, none, a)
		expect.Must(0, f.db.Delete(f.Context(), fork))
		f.wantBlobs("after Delete", 2)
		v = expect.Must(f.db.Thread(f.Context(), chat)).Version
		expect.Must(f.db.Append(f.Context(), chat, store.Append{Expect: v, Replace: true, Rows: [][]byte{a}}))
		f.wantBlobs("after a replace by another", 2)
		expect.Must(0, f.db.DeleteOwner(f.Context(), chat.Owner))
		f.wantBlobs("after DeleteOwner", 1)
		f.wantRows(bobs, none, a)
	})
}

func TestABlobThatExistsIsWrittenOnlyToMendIt(t *testing.T) {
	onBoth(t, func(f fixture) {
		a := large('a')
		v := f.add(chat, none, a)
		lastWrite := `SELECT xmin::text::bigint FROM blobs`
		if _, ok := f.db.(*sqlite.DB); ok {
			f.exec(`CREATE TABLE writes (n)`)
			for _, event := range []string{"INSERT", "UPDATE"} {
				f.exec(`CREATE TRIGGER count_` + event + ` AFTER ` + event + ` ON blobs BEGIN INSERT INTO writes VALUES (1); END`)
			}
			lastWrite = `SELECT count(*) FROM writes`
		}
		before := f.number(lastWrite)
		v = expect.Must(f.db.Append(f.Context(), chat, store.Append{Expect: v, Replace: true, Rows: [][]byte{a}}))
		f.add(chat, v, a)
		if f.number(lastWrite) != before {
			f.Error("the blob was written again")
		}
		f.exec(`UPDATE blobs SET data = substr(data, 2)`)
		f.add(fork, none, a)
		f.wantRows(fork, none, a)
		f.wantRows(chat, none, a, a)
	})
}

func TestThreadsThatShareBlobsComeAndGoAtOnce(t *testing.T) {
	onBoth(t, func(f fixture) {
		var wg sync.WaitGroup
		for seed := range uint64(6) {
			wg.Go(func() {
				r, key := rand.New(rand.NewPCG(seed, 0)), store.Key{Owner: "alice", ID: fmt.Sprint(seed)}
				for range 30 {
					row := large(byte(r.IntN(3)))
					v, err := f.db.Append(f.Context(), key, store.Append{Rows: [][]byte{row}})
					if err == nil && r.IntN(3) == 0 {
						_, err = f.db.Append(f.Context(), key, store.Append{Expect: v, Replace: true, Rows: [][]byte{row}})
					}
					f.wantRows(key, none, row)
					if err := errors.Join(err, f.db.Delete(f.Context(), key)); err != nil {
						f.Error(err)
					}
				}
			})
		}
		wg.Wait()
		f.wantBlobs("with no thread left", 0)
	})
}
