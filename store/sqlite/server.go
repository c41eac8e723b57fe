package sqlite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
)

// Database gives package server its own tables. Applications have no use for it.
func (db *DB) Database() database.DB { return serverDB{db} }

type serverDB struct{ db *DB }

// callersOr returns the error of the caller's function as it is, if that is why
// tx failed, and otherwise err.
func callersOr(tx *serverTx, err error) error {
	if tx != nil && tx.refused != nil && !tx.failed {
		return tx.refused
	}
	return err
}

func (s serverDB) Read(ctx context.Context, fn func(database.Conn) error) error {
	var tx *serverTx
	err := s.db.readers.lend(ctx, func(c *conn) error {
		tx = &serverTx{conn: c, ctx: ctx}
		tx.refused = fn(tx)
		return tx.refused
	})
	return callersOr(tx, s.db.explain(err))
}

func (s serverDB) Write(ctx context.Context, fn func(database.Tx) error) error {
	var tx *serverTx
	err := s.db.write(ctx, func(c *conn, _ int64) error {
		tx = &serverTx{conn: c, ctx: context.WithoutCancel(ctx)}
		tx.refused = fn(tx)
		if isRefusal(tx.refused) {
			return errors.New(tx.refused.Error()) // fn may have changed something, which has to be undone
		}
		return tx.refused
	})
	if err != nil {
		return callersOr(tx, err)
	}
	for _, fn := range tx.after {
		fn()
	}
	return nil
}

// lockSuffix names the file that a server locks, in every format.
const lockSuffix = "-server"

// hasServer reports whether a server holds the lock of Join.
func hasServer(file string) bool {
	pool, err := openPool(file+lockSuffix, "ro")
	if err != nil {
		return false
	}
	defer pool.Close()
	_, err = pool.Exec("PRAGMA schema_version")
	return code(err) == sqlite3.SQLITE_BUSY
}

// Join takes a lock that only one process can hold, and that the system drops
// when that process dies. It is SQLite's own, on an empty file beside this one.
func (s serverDB) Join(ctx context.Context, opts database.JoinOptions) (database.Cluster, error) {
	file, err := filepath.EvalSymlinks(s.db.path)
	if err == nil {
		file, err = ensureFile(file + lockSuffix)
	}
	if err != nil {
		return nil, s.db.explain(err)
	}
	pool, err := openPool(file, "rw")
	if err != nil {
		return nil, s.db.explain(err)
	}
	if _, err := pool.ExecContext(ctx, "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"); err != nil {
		_ = pool.Close()
		if code(err) == sqlite3.SQLITE_BUSY {
			return nil, fmt.Errorf("sqlite: another server is already running on %s; "+
				"stop it, name another database, or use Postgres for several servers", s.db.path)
		}
		return nil, s.db.explain(err)
	}
	return database.NewSolo(opts, pool.Close), nil
}

type serverTx struct {
	conn  *conn
	ctx   context.Context
	after []func()
	// refused is what the caller's function returned, and failed says that a
	// statement failed, so that the error is SQLite's.
	refused error
	failed  bool
}

func (tx *serverTx) Each(query string, args []any, visit func(database.Row) error) error {
	err := tx.conn.each(tx.ctx, query, args, visit)
	tx.failed = tx.failed || code(err) != 0
	return err
}

func (tx *serverTx) Exec(query string, args ...any) (int64, error) {
	n, err := tx.conn.change(query, args...)
	tx.failed = tx.failed || err != nil
	return n, err
}

func (tx *serverTx) Queue(changed *int64, query string, args ...any) error {
	n, err := tx.Exec(query, args...)
	if changed != nil {
		*changed = n
	}
	return err
}

// Lock has nothing to do, as SQLite runs one transaction at a time.
func (tx *serverTx) Lock(store.Key) error { return nil }

func (tx *serverTx) TryLock(keys []store.Key) ([]bool, error) {
	return slices.Repeat([]bool{true}, len(keys)), nil
}

func (tx *serverTx) AfterCommit(fn func()) { tx.after = append(tx.after, fn) }
