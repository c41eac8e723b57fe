package importer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"
)

// Source is a database of LangGraph's, as of one instant.
type Source struct {
	// name holds no password.
	name     string
	postgres bool
	db       *sql.DB
	tx       *sql.Tx
	// columns holds "table" and "table.column" for those that exist.
	columns map[string]bool
	// unlocked is the file as it was when opened, if it is read without locks.
	unlocked fs.FileInfo
}

// Open opens a SQLite file or a postgres:// URL for reading only. The Source
// lasts until it is closed or ctx ends.
func Open(ctx context.Context, name string) (*Source, error) {
	s := &Source{name: name, columns: map[string]bool{}}
	var err error
	if scheme, rest, isURL := strings.Cut(name, "://"); isURL {
		err = s.openPostgres(scheme, rest)
	} else {
		err = s.openSQLite()
	}
	if err != nil {
		return nil, s.failed(err)
	}
	if err := s.begin(ctx); err != nil {
		return nil, errors.Join(s.failed(err), s.Close())
	}
	return s, nil
}

// Close ends the reading.
func (s *Source) Close() error {
	if s.tx != nil {
		_ = s.tx.Rollback() // nothing was written
	}
	return s.db.Close()
}

func (s *Source) failed(err error) error { return fmt.Errorf("langgraph: reading %s: %w", s.name, err) }

func (s *Source) openPostgres(scheme, rest string) error {
	s.name, s.postgres = "the source", true
	scheme, _, _ = strings.Cut(scheme, "+")
	if scheme != "postgres" && scheme != "postgresql" {
		return errors.New("it is neither the path of a SQLite file nor a postgres:// URL")
	}
	// Where a password's end is in doubt, a part of it could be shown as the host.
	user, after, _ := strings.Cut(rest, "@")
	doubtful := strings.Contains(after, "@") || after != "" && strings.ContainsAny(user, "/?#")
	config, err := pgx.ParseConfig("postgres://" + rest)
	if err != nil || doubtful { // the error may quote the password
		return errors.New("its URL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 15 * time.Second
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // a pooler may keep no prepared statements
	s.name, s.db = fmt.Sprintf("the Postgres database %q", config.Database), stdlib.OpenDB(*config)
	return nil
}

func (s *Source) openSQLite() error {
	path, err := filepath.EvalSymlinks(s.name)
	if err != nil && (strings.Contains(s.name, "password") || strings.Contains(s.name, "@")) {
		s.name, err = "the source", fs.ErrNotExist
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no such file; name a SQLite file or a postgres:// URL")
	}
	if err != nil {
		return err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return err
	}
	info, usesWAL, err := inspect(path)
	if err != nil {
		return err
	}
	// Even a reader makes the -wal and -shm files, and writes to the second.
	query := "mode=ro&_pragma=busy_timeout(10000)"
	if _, err := os.Stat(path + "-wal"); err != nil && usesWAL {
		query, s.unlocked = query+"&immutable=1", info
	} else if _, err := os.Stat(path + "-shm"); err == nil {
		query += "&readonly_shm=1"
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query}
	connector, err := sqlite.NewConnector(uri.String())
	if err != nil {
		return err
	}
	s.db = sql.OpenDB(connector)
	return nil
}

// inspect reads the header of a SQLite file.
func inspect(path string) (info fs.FileInfo, usesWAL bool, err error) {
	notSQLite := errors.New("it is not a SQLite database; name the file that SqliteSaver or SqliteStore was given")
	info, err = os.Stat(path)
	if err != nil {
		return nil, false, err
	}
	if !info.Mode().IsRegular() {
		return nil, false, notSQLite
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	var header [20]byte
	if _, err := io.ReadFull(f, header[:]); err != nil || string(header[:16]) != "SQLite format 3\x00" {
		return nil, false, notSQLite
	}
	return info, header[19] == 2, nil
}

// steady fails if what has been read may be of two states of the file.
func (s *Source) steady() error {
	if s.unlocked == nil {
		return nil
	}
	if now, err := os.Stat(s.name); err == nil && now.ModTime().Equal(s.unlocked.ModTime()) && now.Size() == s.unlocked.Size() {
		return nil
	}
	return s.failed(errors.New("another program changed it meanwhile; run the import again, which goes on where it stopped"))
}

func (s *Source) begin(ctx context.Context) (err error) {
	opts, query := &sql.TxOptions{ReadOnly: true}, `SELECT name FROM pragma_table_info($1)`
	if s.postgres {
		opts.Isolation = sql.LevelRepeatableRead
		query = `SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped`
	}
	s.tx, err = s.db.BeginTx(ctx, opts)
	if err != nil {
		return err
	}
	for _, table := range []string{"checkpoints", "checkpoint_blobs", s.writesTable(), "store", "store_vectors"} {
		columns, err := all(ctx, s, func(column *string) []any { return []any{column} }, query, table)
		if err != nil {
			return err
		}
		for _, column := range columns {
			s.columns[table], s.columns[table+"."+column] = true, true
		}
	}
	switch {
	case s.columns["checkpoints.thread_ts"]:
		return errors.New("its table checkpoints is from before LangGraph 0.2, which Weft cannot read")
	case s.hasThreads() || s.hasItems():
		return nil
	case s.postgres:
		return errors.New("it has neither LangGraph's table checkpoints nor its table store; if they are in another schema, add search_path=SCHEMA to the URL")
	}
	return errors.New("it has neither LangGraph's table checkpoints nor its table store; name the file that SqliteSaver or SqliteStore was given")
}
