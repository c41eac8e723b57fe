package postgres

import (
	"context"
	"math/rand/v2"
	"sync"
)

// A receipt tells whether a transaction committed, when the answer to its
// COMMIT was lost. The transaction writes it as its last statement, into a slot
// that it has to itself and that later ones reuse.
//
// pg_xact_status cannot do this: after a crash, the id of a transaction that
// never reached the disk is given to another.
type receipt struct{ slot, serial int64 }

// receipts holds the slots that are not in use.
type receipts struct {
	mu   sync.Mutex
	free []receipt
}

func (rs *receipts) take() receipt {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if len(rs.free) == 0 {
		return receipt{slot: rand.Int64(), serial: 1}
	}
	r := rs.free[len(rs.free)-1]
	rs.free = rs.free[:len(rs.free)-1]
	return receipt{r.slot, r.serial + 1}
}

func (rs *receipts) give(r receipt) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.free = append(rs.free, r)
}

// write queues the receipt, unless the transaction changed nothing. If
// didCommit has been there first, it fails the transaction with a NULL.
func (r receipt) write(c *conn) {
	c.queue(`
		INSERT INTO receipts (slot, serial, committed, format)
		SELECT $1, $2, true, $3 WHERE pg_current_xact_id_if_assigned() IS NOT NULL
		ON CONFLICT (slot) DO UPDATE SET serial = excluded.serial, written = now(),
			committed = CASE WHEN receipts.serial < excluded.serial THEN true END`, r.slot, r.serial, formatVersion)
}

// didCommit reports whether r's transaction committed. It waits for one that is
// committing, and one that has not got that far can no longer do so.
func (db *DB) didCommit(ctx context.Context, r receipt) (committed bool, err error) {
	err = db.persist(ctx, func() error {
		return db.once(ctx, func(c *conn) error {
			_, err := c.get(`
				INSERT INTO receipts (slot, serial, committed, format) VALUES ($1, $2, false, $3)
				ON CONFLICT (slot) DO UPDATE SET serial = excluded.serial, written = now(),
					committed = receipts.serial = excluded.serial AND receipts.committed
				RETURNING committed`, []any{r.slot, r.serial, formatVersion}, &committed)
			return err
		})
	})
	return committed, err
}
