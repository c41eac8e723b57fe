package sqlite

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"maps"
	"math/rand/v2"
	"slices"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weft/weft/store"
)

// The log table keeps each thread's rows together, so a commit to it writes a
// page for each thread, and more for the threads table. The steps in the middle
// of a run are therefore committed to the tail table instead, as one pack for a
// whole group, and are moved to their threads in bulk: they are settled.
//
// Between transactions this holds:
//   - A thread's rows in the tail follow all that it has in the log table.
//   - Its length in the threads table counts them, unless it is Busy. So a reader
//     looks in the tail if the thread is Busy, or if the log table falls short.
//   - Only threads that exist, at their present incarnation, have rows there.

// Such a reader goes through the whole tail, so it is settled once
// it has this many packs or bytes. A row of over maxTailRow fills pages of its
// own anyway, and goes straight to the log.
const (
	maxTailPacks = 128
	maxTailBytes = 512 << 10
	maxTailRow   = 8 << 10
)

// tail is what the writer knows of the tail table. All the packs there are of
// one writer, as each settles what it finds of another's. Their numbers count up
// from a random one, so the last number tells a writer if the tail is its own.
type tail struct {
	// last is the number of the writer's last pack, or 0.
	last int64
	// checked means that the open transaction has found it to be the last.
	checked bool
	// ends has the threads with rows in the tail.
	ends         map[store.Key]logEnd
	packs, bytes int
	// pack holds the rows of the open transaction, and stamp is the latest's.
	pack  []byte
	stamp int64
}

// logEnd is the version of the thread with this number, with its tail.
type logEnd struct {
	number  int64
	version store.Version
	busy    bool
}

// fitsTail reports whether an append adds one small row.
func fitsTail(a *store.Append) bool {
	return !a.Replace && len(a.Rows) == 1 && len(a.Rows[0]) <= maxTailRow && a.Expect.Rows+1 < 1<<rowBits
}

// midRun reports whether an append would change nothing in a Busy thread's row
// but its length and time.
func midRun(a *store.Append) bool {
	return fitsTail(a) && a.Status == store.Busy && len(a.Metadata) == 0
}

// take applies an append by way of the tail, if it belongs there and is not
// stale. Otherwise it leaves the thread with no rows in the tail.
func (t *tail) take(c *conn, key store.Key, a *store.Append, stamp int64) (taken bool, err error) {
	if a.Expect.Rows == 0 { // a log's first rows never go to the tail, so this one has none there
		return false, nil
	}
	if err := t.check(c); err != nil {
		return false, err
	}
	end, has := t.ends[key]
	switch {
	case has && (!fitsTail(a) || end.version != a.Expect):
		return false, t.settle(c)
	case !has && !midRun(a):
		return false, nil
	case !has:
		end.version = a.Expect
		err := c.each(context.Background(), `
			SELECT number FROM threads
			WHERE owner = ? AND id = ? AND incarnation = ? AND length = ? AND status = 'busy'`,
			[]any{key.Owner, key.ID, a.Expect.Incarnation, a.Expect.Rows}, func(r *sql.Rows) error {
				end.busy = true
				return r.Scan(&end.number)
			})
		if err != nil || !end.busy {
			return false, err
		}
	}
	if !end.busy || !midRun(a) {
		err = c.exec(`UPDATE threads SET length = ?, status = ifnull(nullif(?, ''), status), updated = max(updated, ?) WHERE number = ?`,
			end.version.Rows+1, string(a.Status), stamp, end.number)
		if err == nil {
			err = mergeMetadata(c, key, a.Metadata)
		}
		end.busy = a.Status == store.Busy || a.Status == "" && end.busy
	}
	t.add(key, end, a.Rows[0], stamp)
	return true, err
}

func (t *tail) add(key store.Key, end logEnd, row []byte, stamp int64) {
	t.pack, t.stamp = appendPacked(t.pack, end.number<<rowBits+end.version.Rows, row), stamp
	if end.version.Rows++; t.ends == nil {
		t.ends = map[store.Key]logEnd{}
	}
	t.ends[key] = end
}

// check settles the tail unless it is as this writer left it.
func (t *tail) check(c *conn) error {
	if t.checked {
		return nil
	}
	var last int64
	err := c.each(context.Background(), `SELECT ifnull(max(number), 0) FROM tail`, nil, func(r *sql.Rows) error { return r.Scan(&last) })
	if err == nil && last != t.last {
		err = t.settle(c)
	}
	t.checked = true
	return err
}

func (t *tail) full() bool { return t.packs >= maxTailPacks || t.bytes+len(t.pack) > maxTailBytes }

// next counts the open pack as stored, and returns its row of the tail table.
func (t *tail) next() []any {
	if t.last == 0 {
		t.last = rand.Int64N(1 << 62)
	}
	pack := t.pack
	t.last, t.packs, t.bytes, t.pack = t.last+1, t.packs+1, t.bytes+len(pack), pack[:0]
	return []any{t.last, t.stamp, pack}
}

// flush stores the open transaction's rows. It is the last thing before COMMIT.
func (t *tail) flush(c *conn) (err error) {
	switch {
	case len(t.pack) == 0:
	case t.full():
		err = t.settle(c)
	default:
		err = c.exec(`INSERT INTO tail (number, stamp, pack) VALUES (?, ?, ?)`, t.next()...)
	}
	t.checked = false
	return err
}

// extend does check, take and flush in one statement, outside a transaction, for
// a step of a thread that is in the tail already. If it reports false, nothing is stored.
func (t *tail) extend(c *conn, key store.Key, a *store.Append, stamp int64) (bool, error) {
	end := t.ends[key]
	if !end.busy || end.version != a.Expect || t.full() {
		return false, nil
	}
	t.add(key, end, a.Rows[0], stamp)
	// If the pack before is gone, the stamp is NULL, and the row is ignored.
	n, err := c.change(`
		INSERT OR IGNORE INTO tail (number, stamp, pack)
		VALUES (?1, (SELECT ?2 FROM tail WHERE number = ?1 - 1), ?3)`, t.next()...)
	if n == 0 {
		t.forget()
	}
	if code(err) == sqlite3.SQLITE_BUSY {
		return false, nil
	}
	return n > 0, err
}

// forget is for when a write has failed. The next check then settles the tail.
func (t *tail) forget() { *t = tail{} }

// settle moves each thread's rows from the tail to the log, as one pack, and
// drops those of threads that are gone.
func (t *tail) settle(c *conn) error {
	type loose struct {
		position, stamp int64
		row             []byte
	}
	threads := map[int64][]loose{}
	collect := func(stamp int64, pack []byte) error {
		return unpack(pack, func(position int64, row []byte) {
			threads[position>>rowBits] = append(threads[position>>rowBits], loose{position, stamp, row})
		})
	}
	err := eachTailPack(c, func(stamp int64, pack []byte) error { return collect(stamp, bytes.Clone(pack)) })
	if err == nil && len(threads) > 0 {
		err = c.exec(`DELETE FROM tail`)
	}
	if err := cmp.Or(err, collect(t.stamp, t.pack)); err != nil {
		return err
	}
	*t = tail{checked: true}
	var pack []byte
	for _, number := range slices.Sorted(maps.Keys(threads)) {
		var last loose
		pack = pack[:0]
		for _, last = range threads[number] {
			pack = appendPacked(pack, last.position, last.row)
		}
		n, err := c.change(`UPDATE threads SET length = ?, updated = max(updated, iif(status = 'busy', ?, 0)) WHERE number = ?`,
			last.position-number<<rowBits+1, last.stamp, number)
		if err == nil && n > 0 {
			err = c.exec(`INSERT INTO log (position, data, packed) VALUES (?, ?, 1)`, last.position, pack)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachTailPack visits the tail, oldest first. A pack only lasts for the visit.
func eachTailPack(c *conn, visit func(stamp int64, pack []byte) error) error {
	var (
		stamp int64
		pack  sql.RawBytes
	)
	return c.each(context.Background(), `SELECT stamp, pack FROM tail ORDER BY number`, nil, func(r *sql.Rows) error {
		if err := r.Scan(&stamp, &pack); err != nil {
			return err
		}
		return visit(stamp, pack)
	})
}

// addTails gives threads, which come from c's open snapshot, their rows in the
// tail, and counts those in their versions.
func addTails(c *conn, threads ...*threadRow) error {
	if len(threads) == 0 {
		return nil
	}
	byNumber := map[int64]*threadRow{}
	for _, t := range threads {
		byNumber[t.number] = t
	}
	return eachTailPack(c, func(_ int64, pack []byte) error {
		return unpack(pack, func(position int64, row []byte) {
			if t := byNumber[position>>rowBits]; t != nil {
				t.tail, t.Version.Rows = appendPacked(t.tail, position, row), max(t.Version.Rows, position&(1<<rowBits-1)+1)
			}
		})
	})
}
