package importer

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/weft/weft/cli/internal/importer/serde"
)

// all returns the rows of a query. columns points at the parts of one.
func all[T any](ctx context.Context, s *Source, columns func(*T) []any, query string, args ...any) (list []T, err error) {
	err = scan(ctx, s, columns, query, args, func(row T) error {
		list = append(list, row)
		return nil
	})
	return list, err
}

func scan[T any](ctx context.Context, s *Source, columns func(*T) []any, query string, args []any, visit func(T) error) error {
	rows, err := s.tx.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// each visits the rows of a query of any size. visit may make other queries,
// and its error comes back as it is.
func each[T any](ctx context.Context, s *Source, columns func(*T) []any, query string, visit func(T) error) error {
	var stopped error
	next := func(row T) error {
		stopped = visit(row)
		return stopped
	}
	var err error
	if s.postgres {
		err = fetch(ctx, s, columns, query, next)
	} else {
		err = scan(ctx, s, columns, query, nil, next)
	}
	if stopped != nil || err == nil {
		return stopped
	}
	return s.failed(err)
}

// fetch reads through a cursor, as Postgres runs one query at a time.
func fetch[T any](ctx context.Context, s *Source, columns func(*T) []any, query string, visit func(T) error) error {
	if _, err := s.tx.ExecContext(ctx, "DECLARE pages NO SCROLL CURSOR FOR "+query); err != nil {
		return err
	}
	for {
		page, err := all(ctx, s, columns, "FETCH 100 FROM pages")
		if err != nil {
			return err
		}
		if len(page) == 0 {
			_, err := s.tx.ExecContext(ctx, "CLOSE pages")
			return err
		}
		for _, row := range page {
			if err := visit(row); err != nil {
				return err
			}
		}
	}
}

func (s *Source) hasThreads() bool { return s.columns["checkpoints.checkpoint_ns"] }

func (s *Source) hasItems() bool { return s.columns["store.prefix"] }

func (s *Source) writesTable() string { return s.either("writes", "checkpoint_writes") }

func (s *Source) either(sqlite, postgres string) string {
	if s.postgres {
		return postgres
	}
	return sqlite
}

// column returns a column's name, or the expression that stands in for it in a
// table from an older saver, or from the shallow one.
func (s *Source) column(table, name, otherwise string) string {
	if s.columns[table+"."+name] {
		return name
	}
	return otherwise
}

func (s *Source) checkpointID() string {
	return s.column("checkpoints", "checkpoint_id", "checkpoint->>'id'")
}

func (s *Source) number(ctx context.Context, query string, args ...any) (n int, err error) {
	if err := s.tx.QueryRowContext(ctx, query, args...).Scan(&n); err != nil {
		return 0, s.failed(err)
	}
	return n, nil
}

// encoded is a value as the serializer wrote it.
type encoded struct {
	format string
	size   int64
	// data is nil if size is over the limit.
	data []byte
}

// selectEncoded selects what encoded.columns scans.
func selectEncoded(format, data string) string {
	return fmt.Sprintf(`coalesce(%s, ''), coalesce(octet_length(%s), 0), CASE WHEN octet_length(%[2]s) <= %d THEN %[2]s END`, format, data, serde.MaxSize)
}

func (e *encoded) columns() []any { return []any{&e.format, &e.size, &e.data} }

func (e *encoded) decode(lose func(string)) ([]byte, error) {
	if e.size > serde.MaxSize {
		return nil, serde.ErrTooLarge
	}
	return serde.Decode(e.format, e.data, lose)
}

// threadRow is a thread of the source.
type threadRow struct {
	id string
	// nested counts the checkpoints of its subgraphs.
	nested int
}

// threads visits the threads, the least recently used first.
func (s *Source) threads(ctx context.Context, visit func(threadRow) error) error {
	return each(ctx, s, func(t *threadRow) []any { return []any{&t.id, &t.nested} },
		`SELECT thread_id, count(nullif(checkpoint_ns, '')) FROM checkpoints GROUP BY thread_id ORDER BY max(`+s.checkpointID()+`)`, visit)
}

// checkpointRow is a top-level checkpoint without its values.
type checkpointRow struct {
	id, parent string
	metadata   []byte
}

// checkpoints visits those of a thread, in no order.
func (s *Source) checkpoints(ctx context.Context, thread string, visit func(checkpointRow) error) error {
	query := fmt.Sprintf(`SELECT %s, coalesce(%s, ''), %s FROM checkpoints WHERE thread_id = $1 AND checkpoint_ns = ''`,
		s.checkpointID(), s.column("checkpoints", "parent_checkpoint_id", "''"), s.either("metadata", "metadata::text"))
	if err := scan(ctx, s, func(c *checkpointRow) []any { return []any{&c.id, &c.parent, &c.metadata} }, query, []any{thread}, visit); err != nil {
		return s.failed(err)
	}
	return nil
}

// one returns the value that a query selects, or nil.
func (s *Source) one(ctx context.Context, query string, args ...any) (*encoded, error) {
	found, err := all(ctx, s, (*encoded).columns, query, args...)
	if err != nil {
		return nil, s.failed(err)
	}
	if len(found) == 0 {
		return nil, nil
	}
	return &found[0], nil
}

func (s *Source) checkpoint(ctx context.Context, thread, id string) (*encoded, error) {
	found, err := s.one(ctx, `SELECT `+selectEncoded(s.either("type", "'json'"), s.either("checkpoint", "checkpoint::text"))+
		` FROM checkpoints WHERE thread_id = $1 AND checkpoint_ns = '' AND `+s.checkpointID()+` = $2`, thread, id)
	return cmp.Or(found, new(encoded)), err
}

// blob returns a value that PostgresSaver keeps apart from its checkpoint, or nil.
func (s *Source) blob(ctx context.Context, thread, channel, version string) (*encoded, error) {
	if !s.columns["checkpoint_blobs"] {
		return nil, nil
	}
	return s.one(ctx, `SELECT `+selectEncoded("type", "blob")+` FROM checkpoint_blobs WHERE thread_id = $1 AND checkpoint_ns = ''
		AND channel = $2 AND `+s.column("checkpoint_blobs", "version", "$3::text")+` = $3 AND type <> 'empty'`, thread, channel, version)
}

// writeRow is what a task wrote to a channel in the step after a checkpoint.
type writeRow struct {
	path, task, channel string
	index               int
	encoded
}

// writes returns those that follow a checkpoint, in the order that LangGraph
// applies them.
func (s *Source) writes(ctx context.Context, thread, checkpoint string) ([]writeRow, error) {
	table := s.writesTable()
	if !s.columns[table] {
		return nil, nil
	}
	writes, err := all(ctx, s, func(w *writeRow) []any { return append([]any{&w.path, &w.task, &w.channel, &w.index}, w.columns()...) },
		fmt.Sprintf(`SELECT %s, task_id, channel, idx, %s FROM %s WHERE thread_id = $1 AND checkpoint_ns = '' AND checkpoint_id = $2`,
			s.column(table, "task_path", "''"), selectEncoded("type", s.either("value", "blob")), table), thread, checkpoint)
	if err != nil {
		return nil, s.failed(err)
	}
	slices.SortFunc(writes, func(a, b writeRow) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.task, b.task), a.index-b.index)
	})
	return writes, nil
}

// itemRow is an item of the store. Its times are Unix seconds.
type itemRow struct {
	prefix, key      string
	updated, expires sql.NullFloat64
	encoded
}

// items visits the store's items, the least recently changed first.
func (s *Source) items(ctx context.Context, visit func(itemRow) error) error {
	seconds := s.either("unixepoch(%s, 'subsec')", "extract(epoch FROM %s::timestamptz)::float8")
	return each(ctx, s, func(i *itemRow) []any {
		return append([]any{&i.prefix, &i.key, &i.updated, &i.expires}, i.columns()...)
	},
		fmt.Sprintf(`SELECT prefix, key, `+seconds+`, `+seconds+`, %s FROM store ORDER BY updated_at`,
			"updated_at", s.column("store", "expires_at", "NULL"), selectEncoded("'json'", s.either("value", "value::text"))), visit)
}
