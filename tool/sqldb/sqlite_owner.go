package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// copyRows fills conn's empty database with what owner may see. A filtering view
// would not do: SQLite may evaluate a query's conditions before the view's, and
// an error in them tells of other owners' rows.
func (s *sqliteDB) copyRows(ctx context.Context, conn *sql.Conn, owner, query string) error {
	setup := fmt.Sprintf("PRAGMA encoding = '%s'; ATTACH ? AS source; BEGIN", s.encoding)
	if _, err := conn.ExecContext(ctx, setup, s.uri); err != nil {
		return err
	}
	query = strings.ToLower(query)
	for _, table := range s.tables {
		// One that the query cannot name is only there to be listed.
		statements := fmt.Sprintf("CREATE TABLE main.%[1]s AS SELECT * FROM source.%[1]s WHERE 0", quote(table.name))
		if !plainName.MatchString(table.name) || strings.Contains(query, strings.ToLower(table.name)) {
			shape, err := shapeOf(ctx, conn, table.name)
			if err != nil {
				return err
			}
			statements = shape.copy(s.filter(table))
		}
		if _, err := conn.ExecContext(ctx, statements, owner); err != nil {
			return err
		}
	}
	_, err := conn.ExecContext(ctx, "COMMIT; DETACH source")
	return err
}

// filter returns the clause that keeps the rows of t which the owner ?1 may see.
func (s *sqliteDB) filter(table sqliteTable) string {
	if !table.owned {
		return ""
	}
	// The first test can use an index. The second is exact, whatever the column's
	// type and collation: "07" is not 7, nor "Bob" "bob".
	return fmt.Sprintf("WHERE t.%[1]s IN (?1, CAST(?1 AS INTEGER)) AND CAST(t.%[1]s AS TEXT) = ?1 COLLATE BINARY",
		quote(s.cfg.OwnerColumn))
}

// shape is what a query can tell of a table or view, other than its rows. The
// table's own CREATE statement cannot stand for it, as it may need functions and
// collations that only its application has.
type shape struct {
	name, statement string
	isView          bool
	columns         []column
	// rowid is a name by which the rowid can be read, if there is one.
	rowid string
	// order is that in which the rows are stored, as terms of an ORDER BY.
	order []string
}

type column struct {
	name, declaredType, collation string
	isRowid                       bool
}

func shapeOf(ctx context.Context, conn *sql.Conn, name string) (*shape, error) {
	const (
		describe = `SELECT l.type = 'view', l.wr, l.strict, s.sql
			FROM pragma_table_list l JOIN source.sqlite_schema s ON s.name = l.name AND s.type <> 'trigger'
			WHERE l.schema = 'source' AND l.name = ?`
		listColumns = `SELECT name, type,
				pk AND type = 'INTEGER' AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, 'source') WHERE origin = 'pk')
			FROM pragma_table_xinfo(?1, 'source') WHERE hidden <> 1 ORDER BY cid`
		listKey = `SELECT name, coll, iif("desc", 'DESC', 'ASC') FROM pragma_index_xinfo(?, 'source') WHERE key ORDER BY seqno`
	)
	s := &shape{name: name}
	var withoutRowid, strict bool
	if err := conn.QueryRowContext(ctx, describe, name).Scan(&s.isView, &withoutRowid, &strict, &s.statement); err != nil {
		return nil, fmt.Errorf("reading the table %s: %w", sqlName(name), err)
	}
	columns, err := texts(ctx, conn, listColumns, name)
	if err != nil {
		return nil, err
	}
	rowids := []string{"rowid", "_rowid_", "oid"}
	for _, row := range columns {
		c := column{name: row[0], declaredType: row[1], collation: collationOf(ctx, conn, name, row[0]), isRowid: row[2] == "1"}
		if strict && c.declaredType == "ANY" { // Outside a strict table, ANY would convert to numbers.
			c.declaredType = ""
		}
		s.columns = append(s.columns, c)
		rowids = slices.DeleteFunc(rowids, func(rowid string) bool { return strings.EqualFold(rowid, c.name) })
	}
	if !withoutRowid {
		if !s.isView && len(rowids) > 0 {
			s.rowid = rowids[0]
		}
		return s, nil
	}
	key, err := texts(ctx, conn, listKey, name)
	for _, row := range key {
		s.order = append(s.order, fmt.Sprintf("t.%s COLLATE %s %s", quote(row[0]), quote(row[1]), row[2]))
	}
	return s, err
}

// collationOf returns a column's collation, which no pragma tells. A UNION
// compares by that of its first SELECT, so it is known by what counts as the same.
func collationOf(ctx context.Context, conn *sql.Conn, table, column string) string {
	probe := fmt.Sprintf(`SELECT count(*) FROM (SELECT t.%s FROM source.%s t WHERE 0
		UNION SELECT 'a' UNION SELECT 'A' UNION SELECT 'a ' UNION SELECT 'a  ')`, quote(column), quote(table))
	var distinct int
	if err := conn.QueryRowContext(ctx, probe).Scan(&distinct); err != nil {
		return "BINARY" // It is one of the application's own, and the column can still be read.
	}
	return map[int]string{2: "RTRIM", 3: "NOCASE", 4: "BINARY"}[distinct]
}

var (
	fts5Arguments = regexp.MustCompile(`(?is)^CREATE VIRTUAL TABLE\s.*?\sUSING\s+fts5\s*(\(.*)`)
	// contentOption matches where an FTS5 table keeps its text, if not in itself.
	contentOption = regexp.MustCompile(`(?i),\s*content(_rowid)?\s*=\s*('[^']+'|"[^"]+"|[^,)'"]+)`)
	contentless   = regexp.MustCompile(`(?i),\s*content\s*=\s*(''|"")`)
)

// copy returns the statements that make the table in main, with the rows that pass filter.
func (s *shape) copy(filter string) string {
	var names, definitions, shown []string
	for _, c := range s.columns {
		name := quote(c.name)
		definition, read := name+" "+quote(c.declaredType), name
		if c.declaredType == "" {
			definition = name
		}
		if c.declaredType == "" && s.isView { // An expression has no affinity, and a plus drops the column's.
			read = "+" + name
		}
		if c.isRowid {
			definition += " PRIMARY KEY"
		}
		names = append(names, name)
		definitions = append(definitions, definition+" COLLATE "+c.collation)
		shown = append(shown, read+" AS "+name)
	}
	target, view := quote(s.name), ""
	if s.rowid == "" { // It must not gain a rowid, so it is a view of the copy.
		target = quote("rows of " + s.name)
		view = fmt.Sprintf("CREATE VIEW main.%s AS SELECT %s FROM %s;", quote(s.name), strings.Join(shown, ", "), target)
	} else {
		names = append(names, s.rowid)
	}
	create := fmt.Sprintf("CREATE TABLE main.%s(%s);", target, strings.Join(definitions, ", "))
	// An index cannot be made again without its text, and must not seem empty.
	if match := fts5Arguments.FindStringSubmatch(s.statement); match != nil && !contentless.MatchString(match[1]) {
		create = fmt.Sprintf("CREATE VIRTUAL TABLE main.%s USING fts5%s;", target, contentOption.ReplaceAllString(match[1], ""))
	}
	if len(s.order) > 0 {
		filter += " ORDER BY " + strings.Join(s.order, ", ")
	}
	return create + view + fmt.Sprintf("INSERT INTO main.%s(%s) SELECT t.%s FROM source.%s t %s",
		target, strings.Join(names, ", "), strings.Join(names, ", t."), quote(s.name), filter)
}
