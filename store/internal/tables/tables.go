// Package tables is what SQLite and Postgres share: how their tables hold threads,
// logs, usage and items, and the reads that are the same in both. Those check
// their arguments, and run one query.
package tables

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
)

// Query runs a query, as [database.Conn] does.
type Query func(query string, args []any, visit func(database.Row) error) error

// Collect returns the rows of a query.
func Collect[T any](run Query, scan func(database.Row) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	err := run(query, args, func(r database.Row) error {
		v, err := scan(r)
		all = append(all, v)
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// Scan reads a row of one column.
func Scan[T any](r database.Row) (v T, err error) {
	err = r.Scan(&v)
	return v, err
}

// Thread is a row of the table threads.
type Thread struct {
	Number           int64
	ID, Status       string
	Version          store.Version
	Created, Updated int64
	Metadata         []byte
}

const selectThreads = `
	SELECT number, id, incarnation, length, status, created, updated, metadata FROM threads WHERE owner = $1 `

func scanThread(r database.Row) (t Thread, err error) {
	err = r.Scan(&t.Number, &t.ID, &t.Version.Incarnation, &t.Version.Rows, &t.Status, &t.Created, &t.Updated, &t.Metadata)
	return t, err
}

// Decode returns the rest of a thread whose metadata is damaged, with the error.
func (t Thread) Decode(key store.Key) (store.Thread, error) {
	metadata, err := backend.Metadata(t.Metadata)
	if err != nil {
		err = BadMetadata(key)
	}
	return store.Thread{
		Key: key, Version: t.Version, Status: store.Status(t.Status),
		Created: backend.Time(t.Created), Updated: backend.Time(t.Updated), Metadata: metadata,
	}, err
}

// NoThread is the error for a thread that does not exist.
func NoThread(key store.Key) error { return fmt.Errorf("thread %q: %w", key.ID, store.ErrNotFound) }

// FindThread returns a thread and its number.
func FindThread(run Query, key store.Key) (t store.Thread, number int64, err error) {
	if err := key.Validate(); err != nil {
		return t, 0, err
	}
	found, err := Collect(run, scanThread, selectThreads+`AND id = $2`, key.Owner, key.ID)
	if len(found) == 0 {
		return t, 0, cmp.Or(err, NoThread(key))
	}
	t, err = found[0].Decode(key)
	return t, found[0].Number, err
}

// Threads is [store.Store.Threads]. It lists damaged ones too.
func Threads(run Query, owner string, q store.ThreadQuery) ([]store.Thread, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	const page = `AND ($2 = '' OR status = $2) ORDER BY updated DESC, number DESC LIMIT $3 OFFSET $4`
	limit := cmp.Or(int64(q.Limit), math.MaxInt64)
	found, err := Collect(run, scanThread, selectThreads+page, owner, string(q.Status), limit, q.Offset)
	var threads []store.Thread
	for _, row := range found {
		t, _ := row.Decode(store.Key{Owner: owner, ID: row.ID})
		threads = append(threads, t)
	}
	return threads, err
}

// Usage is [store.Store.Usage].
func Usage(run Query, owner string, q store.UsageQuery) ([]store.Charge, error) {
	if err := cmp.Or(store.ValidateOwner(owner), q.Validate()); err != nil {
		return nil, err
	}
	scan := func(r database.Row) (c store.Charge, err error) {
		u := &c.Usage
		err = r.Scan(&c.Day, &c.Agent, &c.Model, &u.Calls, &u.InputTokens, &u.OutputTokens, &u.Cost, &u.Unpriced)
		return c, err
	}
	return Collect(run, scan, `
		SELECT day, agent, model, calls, input_tokens, output_tokens, cost, unpriced FROM usage
		WHERE owner = $1 AND day BETWEEN $2 AND $3 ORDER BY day, agent, model`,
		owner, q.From, cmp.Or(q.To, "9999-12-31"))
}
