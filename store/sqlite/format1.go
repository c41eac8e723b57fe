package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store/internal/tables"
)

// Format 1 kept the rows of logs in two tables, mostly in packs. A pack in the
// table log had rows of one thread, at the position of the last. A pack in the
// table tail had the latest rows of any threads, which their lengths might not
// count yet.

// moveFormat1Logs empties both tables into today's, a pack at a time.
func moveFormat1Logs(pool *sql.DB) error {
	c, err := connect(pool, "")
	if err != nil {
		return err
	}
	defer c.close()
	if err := moveOldLog(c); err != nil {
		return err
	}
	if err := moveTail(c); err != nil {
		return err
	}
	return c.exec(`DROP TABLE old_log; DROP TABLE tail`)
}

func moveOldLog(c *conn) error {
	const query = `
		SELECT owner, position, packed, data FROM old_log CROSS JOIN threads ON number = position >> 28 ORDER BY position`
	return c.each(context.Background(), query, nil, func(r database.Row) error {
		var (
			owner    string
			position int64
			packed   bool
			data     []byte
		)
		if err := r.Scan(&owner, &position, &packed, &data); err != nil {
			return err
		}
		// The new rows take this one's pages, so the file does not double.
		if err := c.exec(`DELETE FROM old_log WHERE position = ?`, position); err != nil {
			return err
		}
		if !packed {
			return insertRow(c, owner, position, data)
		}
		rows, whole := unpack(data)
		if !whole || !endsAt(rows, position) {
			// No row has this checksum. The thread reads as damaged, and keeps the bytes.
			return c.exec(`INSERT INTO log (position, checksum, data) VALUES (?, -1, ifnull(?, x''))`, position, data)
		}
		for _, row := range rows {
			if err := insertUnpacked(c, owner, row); err != nil {
				return err
			}
		}
		return nil
	})
}

// endsAt reports whether rows are consecutive rows of one thread, up to last.
func endsAt(rows []packedRow, last int64) bool {
	for i, row := range rows {
		if row.position != last-int64(len(rows)-1-i) {
			return false
		}
	}
	_, place := tables.Split(last)
	return len(rows) > 0 && int64(len(rows)) <= place+1
}

func moveTail(c *conn) error {
	return c.each(context.Background(), `SELECT pack FROM tail ORDER BY number`, nil, func(r database.Row) error {
		var pack []byte
		if err := r.Scan(&pack); err != nil {
			return err
		}
		rows, _ := unpack(pack)
		for _, row := range rows {
			number, place := tables.Split(row.position)
			var owner string
			found, err := c.get(`UPDATE OR IGNORE threads SET length = max(length, ?) WHERE number = ? RETURNING owner`,
				[]any{place + 1, number}, &owner)
			// A row that is cut off counts all the same, so that it reads as missing.
			if found && err == nil && !row.cut {
				err = insertUnpacked(c, owner, row)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// insertUnpacked leaves out a row whose position is taken, which only damage causes.
func insertUnpacked(c *conn, owner string, row packedRow) error {
	taken, err := c.get(`SELECT 1 FROM log WHERE position = ?`, []any{row.position}, new(int))
	if err != nil || taken {
		return err
	}
	return insertRow(c, owner, row.position, row.data)
}

type packedRow struct {
	position int64
	data     []byte
	// cut means that the pack ends inside the row.
	cut bool
}

// unpack returns a pack's rows, as far as it can be read. Each is its position
// and its length, as varints, and then its bytes.
func unpack(pack []byte) (rows []packedRow, whole bool) {
	for len(pack) > 0 {
		position, n := binary.Uvarint(pack)
		if n <= 0 {
			return rows, false
		}
		length, m := binary.Uvarint(pack[n:])
		if m <= 0 || length > uint64(len(pack)-n-m) {
			return append(rows, packedRow{position: int64(position), cut: true}), false
		}
		pack = pack[n+m:]
		rows = append(rows, packedRow{position: int64(position), data: pack[:length]})
		pack = pack[length:]
	}
	return rows, true
}
