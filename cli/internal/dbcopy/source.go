package dbcopy

import (
	"context"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
)

// Store is a store that is a database.
type Store interface {
	store.Store
	Database() database.DB
}

// source is the database that is copied.
type source struct {
	store store.Store
	conn  database.Conn
}

// The places of some columns of the threads table.
const (
	threadNumber = 0
	threadOwner  = 1
	threadID     = 2
	threadLength = 4
	threadStatus = 5
)

func keyOf(thread []any) store.Key {
	return store.Key{Owner: thread[threadOwner].(string), ID: thread[threadID].(string)}
}

// rows returns a table's rows as a copy has them: each row of a log is a row of
// the log table, and counts in its thread's length.
func (s source) rows(ctx context.Context, t table) rows {
	threads := tables[0].rows(s.conn)
	switch t.name {
	case "threads":
		return func(visit func([]any) error) error {
			return threads(func(thread []any) error {
				if thread[threadStatus] == string(store.Busy) {
					now, err := s.store.Thread(ctx, keyOf(thread))
					if err != nil {
						return err
					}
					thread[threadLength] = now.Version.Rows
				}
				return visit(thread)
			})
		}
	case "log":
		return func(visit func([]any) error) error {
			return threads(func(thread []any) error {
				_, log, err := s.store.Read(ctx, keyOf(thread), store.Version{})
				for i := 0; i < len(log) && err == nil; i++ {
					err = visit([]any{thread[threadNumber].(int64)<<28 + int64(i), append([]byte{}, log[i]...)})
				}
				return err
			})
		}
	}
	return t.rows(s.conn)
}

func (s source) count(ctx context.Context, t table) (n int64, err error) {
	if t.name != "log" {
		return t.count(s.conn)
	}
	err = s.rows(ctx, tables[0])(func(thread []any) error {
		n += thread[threadLength].(int64)
		return nil
	})
	return n, err
}
