package sqlite

import (
	"errors"
	"testing"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
)

func TestAServersWriteThatFailsOrPanicsChangesNothing(t *testing.T) {
	for words, end := range map[string]func() error{
		"not found": func() error { return store.ErrNotFound },
		"a bug":     func() error { panic("a bug") },
	} {
		path := tempPath(t)
		db := open(t, path, nil)
		v := grow(t, db, chat, store.Version{}, 3, 1)
		wantError(t, db.Database().Write(t.Context(), func(tx database.Tx) error {
			_, err := tx.Exec(`UPDATE threads SET metadata = '{"half":1}'`)
			return errors.Join(err, end())
		}), words)
		v = grow(t, db, chat, v, 2, 1)
		thread, err := open(t, path, nil).Thread(t.Context(), chat)
		if err != nil || thread.Version != v || thread.Metadata != nil {
			t.Errorf("after %q the thread is %+v (%v), want it at %v", words, thread, err, v)
		}
	}
}

func TestDeletingAnOwnerRemovesApprovalsThatOutlivedTheirThread(t *testing.T) {
	path := tempPath(t)
	db := open(t, path, nil)
	raw := outsider(t, path, `INSERT INTO approvals VALUES ('1', 'alice', '', 'boss', 'bob', 0, '{}'), ('2', 'bob', '', 'boss', 'alice', 0, '{}')`)
	must(t, db.DeleteOwner(t.Context(), "alice"))
	if n := count(t, raw, "SELECT sum(id) FROM approvals"); n != 2 {
		t.Errorf("the ids that are left add up to %d", n)
	}
}
