package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store/internal/tables"
)

// conn is a connection, used by one goroutine at a time, that prepares each
// statement once. Statements run without the caller's context: interrupting a
// commit would leave its outcome unknown, and watching a context costs more
// than most reads. Loops over many rows check it themselves.
type conn struct {
	raw      *sql.Conn
	prepared map[string]*sql.Stmt
}

func connect(pool *sql.DB, pragmas string) (*conn, error) {
	raw, err := pool.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	if _, err := raw.ExecContext(context.Background(), pragmas); err != nil {
		return nil, errors.Join(err, raw.Close())
	}
	return &conn{raw, make(map[string]*sql.Stmt)}, nil
}

func (c *conn) close() error {
	var err error
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.raw.Close())
}

func (c *conn) prepare(query string) (*sql.Stmt, error) {
	if stmt := c.prepared[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := c.raw.PrepareContext(context.Background(), query)
	if err == nil {
		c.prepared[query] = stmt
	}
	return stmt, err
}

// change runs a statement and returns how many rows it changed.
func (c *conn) change(query string, args ...any) (int64, error) {
	stmt, err := c.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (c *conn) exec(query string, args ...any) error {
	_, err := c.change(query, args...)
	return err
}

// each calls visit for each row of a query.
func (c *conn) each(ctx context.Context, query string, args []any, visit func(database.Row) error) error {
	stmt, err := c.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(rows); errors.Is(err, database.ErrEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// query returns each, for one context.
func (c *conn) query(ctx context.Context) tables.Query {
	return func(query string, args []any, visit func(database.Row) error) error {
		return c.each(ctx, query, args, visit)
	}
}

// get scans the query's row, if it has one, into dest.
func (c *conn) get(query string, args []any, dest ...any) (found bool, err error) {
	err = c.each(context.Background(), query, args, func(r database.Row) error {
		found = true
		return r.Scan(dest...)
	})
	return found, err
}

// rollback ends the transaction, unless SQLite did so itself after an error.
func (c *conn) rollback() { _ = c.exec("ROLLBACK") }

// whileBusy repeats try until it no longer meets a lock. SQLite's own busy
// handler cannot be cancelled, and backs off so far that a process that writes
// without pause would starve the others.
func whileBusy(ctx context.Context, deadline time.Time, try func() error) error {
	for {
		err := try()
		if code(err) != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
		time.Sleep(100*time.Microsecond + rand.N(2*time.Millisecond))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}
