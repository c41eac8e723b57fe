package sqlite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/store"
)

func step(expect store.Version, row string) store.Append {
	return store.Append{Expect: expect, Status: store.Busy, Rows: [][]byte{[]byte(row)}}
}

// steps appends n rows that leave a thread Busy, and returns its version.
func steps(t *testing.T, db *DB, key store.Key, v store.Version, n int) store.Version {
	t.Helper()
	for range n {
		var err error
		v, err = db.Append(t.Context(), key, step(v, fmt.Sprint(key.ID, v.Rows)))
		must(t, err)
	}
	return v
}

func TestStepsWaitInTheTailUntilItIsFull(t *testing.T) {
	path := tempPath(t)
	db, raw := open(t, path, nil), outsider(t, path)
	want := func(log, tail int) {
		t.Helper()
		if l, n := count(t, raw, "SELECT count(*) FROM log"), count(t, raw, "SELECT count(*) FROM tail"); l != log || n != tail {
			t.Fatalf("log has %d rows and tail %d, want %d and %d", l, n, log, tail)
		}
	}
	v := steps(t, db, chat, store.Version{}, 1+maxTailPacks)
	want(1, maxTailPacks)
	v = steps(t, db, chat, v, 3)
	want(2, 2)
	v, err := db.Append(t.Context(), chat, store.Append{Expect: v, Status: store.Idle, Rows: [][]byte{nil}})
	must(t, err)
	want(2, 3)
	_, err = db.Append(t.Context(), chat, step(v, strings.Repeat("x", maxTailRow+1)))
	must(t, err)
	want(4, 0)
}

func TestADeletedThreadLeavesNothingInTheTail(t *testing.T) {
	for _, remove := range []func(*DB) error{
		func(db *DB) error { return db.Delete(t.Context(), chat) },
		func(db *DB) error { return db.DeleteOwner(t.Context(), chat.Owner) },
	} {
		path, other := tempPath(t), store.Key{Owner: "bob", ID: "other"}
		db, raw := open(t, path, nil), outsider(t, path)
		kept := steps(t, db, other, store.Version{}, 3)
		gone := steps(t, db, chat, store.Version{}, 3)
		must(t, remove(open(t, path, nil)))
		if n := count(t, raw, `SELECT (SELECT count(*) FROM tail) + count(*) FROM log WHERE instr(data, CAST('chat' AS BLOB))`); n != 0 {
			t.Errorf("%d rows are left", n)
		}
		steps(t, db, store.Key{ID: "takes its number"}, store.Version{}, 1)
		if _, err := db.Append(t.Context(), chat, step(gone, "late")); !errors.Is(err, store.ErrStale) {
			t.Errorf("its writer got %v", err)
		}
		steps(t, db, other, kept, 1)
	}
}

// Two handles on one file stand for two processes. Each takes several turns in a
// row, so that it comes to rely on what it knows of the tail.
func TestWritersThatShareAFileAgreeWithAModel(t *testing.T) {
	type thread struct {
		version store.Version
		rows    [][]byte
		status  store.Status
	}
	for seed := range uint64(3) {
		r, ctx, path := rand.New(rand.NewPCG(seed, 0)), t.Context(), tempPath(t)
		dbs, turn := []*DB{open(t, path, nil), open(t, path, nil)}, 0
		model, seen := map[store.Key]thread{}, map[store.Key][]store.Version{}
		for i := range 500 {
			if r.IntN(8) == 0 {
				turn = 1 - turn
			}
			db, key := dbs[turn], store.Key{ID: strconv.Itoa(r.IntN(3))}
			now := model[key]
			a := step(now.version, strconv.Itoa(i))
			switch r.IntN(30) {
			case 0:
				if err := db.Delete(ctx, key); (err == nil) != (now.rows != nil) {
					t.Fatalf("seed %d, turn %d: delete: %v", seed, i, err)
				}
				delete(model, key)
				continue
			case 1, 12, 13, 14:
				a.Status = store.Idle
			case 15, 16:
				a.Status = ""
			case 2:
				a.Replace = true
			case 3:
				a.Metadata = map[string]json.RawMessage{"a": []byte("1")}
			case 4:
				a.Rows[0] = bytes.Repeat(a.Rows[0], maxTailRow)
			case 5:
				a.Rows[0] = []byte{}
			case 6:
				a.Charges = []store.Charge{{Day: "2026-01-02"}}
			case 7:
				a.Expect.Rows++
			case 8, 9, 10:
				if old := seen[key]; len(old) > 0 {
					a.Expect = old[max(0, len(old)-2-r.IntN(3))]
				}
			case 11:
				_ = db.write(ctx, func(c *conn, _ int64) error { return errors.Join(db.writer.tail.settle(c), errDamaged) })
			}
			v, err := db.Append(ctx, key, a)
			if stale := a.Expect != now.version; errors.Is(err, store.ErrStale) != stale || !stale && err != nil {
				t.Fatalf("seed %d, turn %d: at %v, an append to %v gave %v", seed, i, now.version, a.Expect, err)
			} else if stale {
				continue
			}
			if a.Replace {
				now.rows = nil
			}
			now = thread{v, append(now.rows, a.Rows...), cmp.Or(a.Status, now.status, store.Idle)}
			model[key], seen[key] = now, append(seen[key], v)

			reader, since := dbs[r.IntN(2)], store.Version{Incarnation: v.Incarnation, Rows: r.Int64N(v.Rows + 1)}
			read, rows, err := reader.Read(ctx, key, since)
			must(t, err)
			found, err := reader.Thread(ctx, key)
			must(t, err)
			listed, err := reader.Threads(ctx, "", store.ThreadQuery{})
			must(t, err)
			same := func(other store.Thread) bool { return reflect.DeepEqual(read, other) }
			if read.Version != v || read.Status != now.status || !same(found) || !slices.ContainsFunc(listed, same) || !slices.EqualFunc(rows, now.rows[since.Rows:], bytes.Equal) {
				t.Fatalf("seed %d, turn %d: at %v, got %v, %v and %.20q from %d", seed, i, v, read, found, rows, since.Rows)
			}
		}
	}
}

func TestADamagedTailIsAnError(t *testing.T) {
	path := tempPath(t)
	db := open(t, path, nil)
	steps(t, db, chat, store.Version{}, 4)
	outsider(t, path, "DELETE FROM tail WHERE number = (SELECT min(number) FROM tail)")
	_, _, err := db.Read(t.Context(), chat, store.Version{})
	wantError(t, err, `1 of the 4 rows of thread "chat" are missing`)
	outsider(t, path, "UPDATE tail SET pack = substr(pack, 1, 8)")
	_, _, err = db.Read(t.Context(), chat, store.Version{})
	wantError(t, err, "breaks off")
}

func FuzzUnpack(f *testing.F) {
	f.Add(appendPacked(appendPacked(nil, 1<<rowBits, []byte("row")), 7, nil))
	f.Fuzz(func(t *testing.T, pack []byte) {
		var once, twice []byte
		if unpack(pack, func(position int64, row []byte) { once = appendPacked(once, position, row) }) != nil {
			return
		}
		must(t, unpack(once, func(position int64, row []byte) { twice = appendPacked(twice, position, row) }))
		if len(once) > len(pack) || !bytes.Equal(once, twice) {
			t.Errorf("%x was packed again as %x, and then as %x", pack, once, twice)
		}
	})
}
