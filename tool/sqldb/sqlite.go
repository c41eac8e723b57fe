package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const maxColumns = 256

type sqliteDB struct {
	cfg      Config
	uri      string        // opens the file read-only
	encoding string        // of its text
	tables   []sqliteTable // those that a query may see
}

type sqliteTable struct {
	name  string
	owned bool // each owner sees only its own rows
}

func newSQLite(path string, cfg Config) (database, error) {
	if cfg.OwnerSetting != "" {
		return nil, errors.New("an owner setting is for Postgres; scope SQLite by an owner column")
	}
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; give the path of an existing SQLite file", err)
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro"}
	return &sqliteDB{cfg: cfg, uri: uri.String()}, nil
}

func (*sqliteDB) dialect() (name, catalog string) { return "SQLite", "sqlite_schema" }

func withSQLite(ctx context.Context, uri string, use func(*sql.Conn) error) error {
	db, err := sql.Open("sqlite", uri)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "PRAGMA busy_timeout = 5000"); err != nil {
		return err
	}
	return use(conn)
}

// texts returns the rows of a query whose columns are all text.
func texts(ctx context.Context, conn *sql.Conn, query string, args ...any) (all [][]string, err error) {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row := make([]string, len(names))
		err = rows.Scan(pointers(row)...)
		all = append(all, row)
	}
	return all, errors.Join(err, rows.Err())
}

func pointers[T any](values []T) []any {
	ptrs := make([]any, len(values))
	for i := range values {
		ptrs[i] = &values[i]
	}
	return ptrs
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

func sqlName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return quote(name)
}

func (s *sqliteDB) inspect(ctx context.Context) (schema []string, err error) {
	const (
		listTables = `SELECT name FROM pragma_table_list
			WHERE schema = 'main' AND type <> 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name`
		listColumns = `SELECT name, trim(type || iif(pk, ' PRIMARY KEY', '') || coalesce(
				(SELECT ' REFERENCES ' || "table" || coalesce('(' || "to" || ')', '') FROM pragma_foreign_key_list(?1) WHERE "from" = c.name), ''))
			FROM pragma_table_xinfo(?1) c WHERE hidden <> 1 ORDER BY cid`
	)
	err = withSQLite(ctx, s.uri, func(conn *sql.Conn) error {
		if err := conn.QueryRowContext(ctx, "PRAGMA encoding").Scan(&s.encoding); err != nil {
			return err
		}
		tables, err := texts(ctx, conn, listTables)
		for _, row := range tables {
			columns, err := texts(ctx, conn, listColumns, row[0])
			if err != nil {
				continue // A broken view, or a virtual table without its module, cannot be queried either.
			}
			table, shared := sqliteTable{name: row[0]}, !s.cfg.scoped() || slices.Contains(s.cfg.Shared, row[0])
			var parts []string
			for _, column := range columns {
				table.owned = table.owned || !shared && strings.EqualFold(column[0], s.cfg.OwnerColumn)
				parts = append(parts, strings.TrimSpace(sqlName(column[0])+" "+column[1]))
			}
			if shared || table.owned {
				s.tables = append(s.tables, table)
				schema = append(schema, sqlName(table.name)+"("+strings.Join(parts, ", ")+")")
			}
		}
		return errors.Join(err, ctx.Err())
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w; give a readable SQLite file", s.uri, err)
	}
	for _, name := range s.cfg.Shared {
		if !slices.Contains(s.tables, sqliteTable{name: name}) {
			return nil, fmt.Errorf("the shared table %q does not exist; correct its name", name)
		}
	}
	if s.cfg.scoped() && !slices.ContainsFunc(s.tables, func(t sqliteTable) bool { return t.owned }) {
		return nil, fmt.Errorf("no table has the owner column %q; correct its name", s.cfg.OwnerColumn)
	}
	return schema, nil
}

func (s *sqliteDB) query(ctx context.Context, owner, query string, out *table) error {
	uri := s.uri
	if s.cfg.scoped() {
		uri = "" // a private, temporary database
	}
	err := withSQLite(ctx, uri, func(conn *sql.Conn) error {
		if s.cfg.scoped() {
			if err := s.copyRows(ctx, conn, owner, query); err != nil {
				return fmt.Errorf("selecting the owner's rows: %w", err)
			}
		}
		if err := restrict(ctx, conn); err != nil {
			return err
		}
		return selectInto(ctx, conn, query, out)
	})
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code() == sqlite3.SQLITE_AUTH {
		return errors.New(onlySelect)
	}
	return err
}

// restrict lets conn do nothing but read. Opening the file read-only is not
// enough, as ATTACH and VACUUM INTO reach other files.
func restrict(ctx context.Context, conn *sql.Conn) error {
	// The schema is loaded first, as a wide table in it would break the column limit.
	if _, err := conn.ExecContext(ctx, "PRAGMA query_only = 1; SELECT 1 FROM sqlite_schema LIMIT 1"); err != nil {
		return err
	}
	limits := map[int]int{sqlite3.SQLITE_LIMIT_ATTACHED: 0, sqlite3.SQLITE_LIMIT_LENGTH: maxValue, sqlite3.SQLITE_LIMIT_COLUMN: maxColumns}
	for id, value := range limits {
		if _, err := sqlite.Limit(conn, id, value); err != nil {
			return err
		}
	}
	return conn.Raw(func(c any) error { return c.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(authorize) })
}

func authorize(action sqlite.AuthorizerActionCode, name, _, _, _ string) sqlite.AuthorizerReturnCode {
	switch action {
	case sqlite.AuthSelect, sqlite.AuthRead, sqlite.AuthFunction, sqlite.AuthRecursive:
		return sqlite.AuthorizerOK
	case sqlite.AuthPragma:
		// Full-text search reads data_version.
		if slices.Contains([]string{"data_version", "table_info", "table_xinfo", "foreign_key_list"}, name) {
			return sqlite.AuthorizerOK
		}
	}
	return sqlite.AuthorizerDeny
}

// columnsOf compiles a query, and returns the columns of its result.
func columnsOf(conn *sql.Conn, query string) (columns []sqlite.ColumnInfo, err error) {
	err = conn.Raw(func(c any) (err error) {
		columns, err = c.(interface {
			ColumnInfo(string) ([]sqlite.ColumnInfo, error)
		}).ColumnInfo(query)
		return err
	})
	return columns, err
}

// quotedOrComment matches the tokens in which a double quote can stand.
var quotedOrComment = regexp.MustCompile(`(?s)(?:"[^"]*")+|'[^']*'|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|$)|` + "`[^`]*`")

// withBackticks returns query with backticks for its double quotes. SQLite takes
// an unknown name in double quotes for text, but not one in backticks. Its own
// switch for that would also break the views that rely on it.
func withBackticks(query string) string {
	return quotedOrComment.ReplaceAllStringFunc(query, func(token string) string {
		if token[0] != '"' {
			return token
		}
		name := strings.NewReplacer(`""`, `"`, "`", "``").Replace(token[1 : len(token)-1])
		return " `" + name + "` "
	})
}

func selectInto(ctx context.Context, conn *sql.Conn, query string, out *table) error {
	columns, err := columnsOf(conn, query)
	if err != nil {
		return err
	}
	if _, err := columnsOf(conn, withBackticks(query)); err != nil {
		return fmt.Errorf("%w; correct the name, or put text in single quotes", err)
	}
	// The driver rewrites text in a column declared as a date, but the model needs
	// it as stored. A unary plus drops the declared type and keeps the value.
	var names, aliases []string
	for i, column := range columns {
		names, aliases = append(names, column.Name), append(aliases, fmt.Sprint("c", i))
	}
	// The driver can interrupt a query only until its first row, so MATERIALIZED
	// does all the work before that.
	rows, err := conn.QueryContext(ctx, fmt.Sprintf(
		"WITH weft_result(%s) AS MATERIALIZED (SELECT * FROM (%s\n) LIMIT %d) SELECT +%s FROM weft_result",
		strings.Join(aliases, ","), query, out.maxRows+1, strings.Join(aliases, ",+")))
	if err != nil {
		if strings.Contains(err.Error(), "syntax error") { // The first statement alone did parse.
			return errors.New(onlySelect)
		}
		return err
	}
	defer rows.Close()
	out.header(names)
	values := make([]any, len(names))
	for rows.Next() {
		if err := rows.Scan(pointers(values)...); err != nil || !out.add(values) {
			return err
		}
	}
	return rows.Err()
}
