package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weft/weft/internal/database"
)

// conn is a connection for the length of one transaction. Statements whose
// results nobody needs are queued, and travel with the next that is run. All
// are unnamed, whatever the pool's settings, so none outlives the transaction.
type conn struct {
	ctx    context.Context
	pooled *pgxpool.Conn
	batch  pgconn.Batch
	queued int
	// anyText lets a string hold what Postgres's text cannot, as on SQLite. It is
	// altered, so an id with a NUL is one that is not found, and not an error.
	anyText bool
	// err is the first failure of a statement, which ends the transaction.
	err error
}

// connect calls fn with a connection of pool, and rolls back what fn leaves open.
func (db *DB) connect(ctx context.Context, pool *pgxpool.Pool, fn func(*conn) error) error {
	if db.closed.Load() {
		return errClosed
	}
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return cmp.Or[error](ctx.Err(), cutError{err})
	}
	defer pooled.Release() // which closes one that is still in a transaction
	raw := pooled.Conn().PgConn()
	err = fn(&conn{ctx: ctx, pooled: pooled})
	if code(err) == readOnly { // after a failover, a new connection may find the primary
		_ = raw.Close(ctx)
	} else if raw.TxStatus() != 'I' && !raw.IsClosed() {
		_ = raw.Exec(ctx, "ROLLBACK").Close()
	}
	return err
}

// queue has a statement run before the next that is sent.
func (c *conn) queue(query string, args ...any) {
	values, formats := make([][]byte, len(args)), make([]int16, len(args))
	for i, arg := range args {
		if text, ok := arg.(string); ok && c.anyText {
			arg = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\x01")
		}
		var err error
		values[i], formats[i], err = encode(arg)
		if err != nil && c.err == nil {
			c.err = fmt.Errorf("parameter $%d: %w", i+1, err)
		}
	}
	c.batch.ExecParams(query, values, nil, formats, []int16{pgtype.BinaryFormatCode})
	c.queued++
}

// encode takes what database/sql does, and leaves the type to the server.
func encode(arg any) (value []byte, format int16, err error) {
	arg, err = driver.DefaultParameterConverter.ConvertValue(arg)
	if err != nil {
		return nil, 0, err
	}
	switch v := arg.(type) {
	case nil:
		return nil, pgtype.TextFormatCode, nil
	case []byte:
		return v, pgtype.BinaryFormatCode, nil
	case string:
		return append([]byte{}, v...), pgtype.BinaryFormatCode, nil
	case int64:
		return strconv.AppendInt(nil, v, 10), pgtype.TextFormatCode, nil
	case float64:
		return strconv.AppendFloat(nil, v, 'g', -1, 64), pgtype.TextFormatCode, nil
	case bool: // as a digit, it suits a boolean and an integer
		if v {
			return []byte("1"), pgtype.TextFormatCode, nil
		}
		return []byte("0"), pgtype.TextFormatCode, nil
	}
	return nil, 0, fmt.Errorf("a %T cannot be stored", arg)
}

// run sends what is queued and then query, in one round trip. It calls visit,
// if there is one, for the query's rows, and returns how many it changed.
func (c *conn) run(query string, args []any, visit func(database.Row) error) (int64, error) {
	c.queue(query, args...)
	if c.err != nil {
		return 0, c.err
	}
	raw, left := c.pooled.Conn().PgConn(), c.queued
	results := raw.ExecBatch(c.ctx, &c.batch)
	c.batch, c.queued = pgconn.Batch{}, 0
	var (
		tag     pgconn.CommandTag
		refused error
	)
	for results.NextResult() {
		r := &row{results.ResultReader(), c.pooled.Conn().TypeMap()}
		left--
		for left == 0 && visit != nil && refused == nil && r.NextRow() {
			refused = visit(r)
		}
		tag, _ = r.Close() // results has the error too
	}
	c.fail(results.Close())
	if errors.Is(refused, database.ErrEnough) {
		refused = nil
	}
	return tag.RowsAffected(), cmp.Or(c.err, refused)
}

// fail notes the error, if any, of a statement.
func (c *conn) fail(err error) {
	switch {
	case err == nil:
	case c.ctx.Err() != nil:
		c.err = c.ctx.Err()
	case c.pooled.Conn().IsClosed(), code(err) == "":
		c.err = cutError{err}
	default:
		c.err = err
	}
}

// lend lets fn run statements in the open transaction, in the form that River takes.
func (c *conn) lend(fn func(pgx.Tx) error) error {
	if c.queued > 0 {
		_, _ = c.Exec(`SELECT`) // sends what is queued, and sets c.err
	}
	if c.err != nil {
		return c.err
	}
	// The transaction has begun, and c ends it.
	tx, err := c.pooled.Conn().BeginTx(c.ctx, pgx.TxOptions{BeginQuery: `SELECT`})
	if err == nil {
		err = fn(tx)
	}
	c.fail(err)
	return c.err
}

// Each implements [database.Conn].
func (c *conn) Each(query string, args []any, visit func(database.Row) error) error {
	_, err := c.run(query, args, visit)
	return err
}

// Exec runs a statement, and returns how many rows it changed.
func (c *conn) Exec(query string, args ...any) (int64, error) { return c.run(query, args, nil) }

// get scans the query's row, if it has one, into dest.
func (c *conn) get(query string, args []any, dest ...any) (found bool, err error) {
	err = c.Each(query, args, func(r database.Row) error {
		found = true
		return r.Scan(dest...)
	})
	return found, err
}

type row struct {
	*pgconn.ResultReader
	types *pgtype.Map
}

// Scan converts as database/sql does where SQLite has one type for two of ours.
func (r *row) Scan(dest ...any) error {
	fields, values := r.FieldDescriptions(), r.Values()
	if len(dest) != len(values) {
		return fmt.Errorf("a row of %d columns was scanned into %d", len(values), len(dest))
	}
	for i, field := range fields {
		var (
			oid = field.DataTypeOID
			err error
		)
		switch d := dest[i].(type) {
		case *bool:
			var b sql.NullBool
			err = r.types.Scan(oid, field.Format, values[i], &b)
			*d = b.Bool
		case *string:
			if oid == pgtype.ByteaOID {
				oid = pgtype.TextOID
			}
			err = r.types.Scan(oid, field.Format, values[i], d)
		default:
			err = r.types.Scan(oid, field.Format, values[i], d)
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	return nil
}
