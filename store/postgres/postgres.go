// Package postgres is the [store.Store] that many machines can share: one
// schema of a PostgreSQL database, version 15 or later.
//
// Behind a pooler it keeps no state in a session, so that may be in transaction
// mode. A call that loses its connection waits for the database and goes on. A
// write is applied at most once: if its commit was cut off, it finds out what
// became of it. A write that returns its context's error has changed nothing.
//
// Versions 13 and 14 are let in, but pgx no longer supports them. Text sorts by its
// bytes, whatever the collation. Times come from the clock of the machine that
// writes, so the order of listings across machines is as good as their clocks.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weft/weft/internal/lru"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/backend"
	"github.com/weft/weft/store/internal/tables"
)

// Options are the options of [Open] and [OpenPool]. A nil pointer means the
// defaults.
type Options struct {
	// Schema holds Weft's tables and nothing else. It is created if it is
	// missing. The default is the URL's search_path, and without one "weft".
	Schema string
	// OutageTimeout is how long a call waits for a database that it cannot
	// reach. The default is one minute, from the first failure.
	OutageTimeout time.Duration
	// AnswerTimeout is how long a connection of [Open] may leave a statement
	// unanswered before it counts as lost. The default is 30 seconds. It does not
	// hold during an upgrade, a copy of the database, or DeleteOwner.
	AnswerTimeout time.Duration
	// MustExist refuses a schema that is missing or empty, instead of setting it up.
	MustExist bool
	// NoUpgrade refuses a schema that is missing, empty or in an older format, and
	// leaves it as it is.
	NoUpgrade bool
}

// DB is an open database.
type DB struct {
	contents tables.Contents

	pool *pgxpool.Pool
	opts Options
	// where names the database in errors, without a password.
	where    string
	receipts receipts
	numbers  *lru.Cache[incarnation, int64]
	watchdog *watchdog
	// nextSweep is when housekeeping is next due, in Unix milliseconds.
	nextSweep atomic.Int64
	closed    atomic.Bool
	ownsPool  bool

	mu    sync.Mutex
	clock backend.Clock
}

var _ store.Store = (*DB)(nil)

// IsURL reports whether name is meant for [Open], rather than a file's name.
func IsURL(name string) bool {
	return strings.HasPrefix(name, "postgres://") || strings.HasPrefix(name, "postgresql://")
}

// Open connects to a URL such as postgres://user:password@host/database. It
// creates or upgrades the schema, which several processes may do at once, and
// refuses one of a newer format, one of an older format whose servers are still
// running, and one with another program's tables.
//
// The URL takes the parameters of [pgxpool.ParseConfig], which as in any
// Postgres client fills in what is left out from the PG* variables and
// ~/.pgpass. The default for pool_max_conns is 16. Statements are prepared, unless
// there is a pooler or default_query_exec_mode names a mode that prepares none.
func Open(ctx context.Context, url string, opts *Options) (*DB, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	var o Options
	if opts != nil {
		o = *opts
	}
	// A pooler refuses search_path as a parameter of the session.
	o.Schema = cmp.Or(o.Schema, config.ConnConfig.RuntimeParams["search_path"], defaultSchema)
	delete(config.ConnConfig.RuntimeParams, "search_path")
	if config.ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.AfterConnect = func(ctx context.Context, c *pgx.Conn) error { return startSession(ctx, c, o.Schema) }
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // River's statements, which suit a pooler too
	}
	dog := &watchdog{limit: cmp.Or(o.AnswerTimeout, 30*time.Second), silenced: func() {}}
	config.ConnConfig.DialFunc = dog.watch(config.ConnConfig.DialFunc)
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	// The idle connections are likely to be silent too, and each would take as long to tell.
	dog.silenced = pool.Reset
	db, err := open(ctx, pool, &o, dog)
	if err != nil {
		pool.Close()
		return nil, err
	}
	db.ownsPool = true
	return db, nil
}

// OpenPool is [Open] on the caller's pool, which it leaves as it finds it and
// does not close. The pool must allow two connections. Behind a pooler that
// has no prepared statements, its DefaultQueryExecMode must not use them. A
// server opens up to three more connections with the pool's settings.
func OpenPool(ctx context.Context, pool *pgxpool.Pool, opts *Options) (*DB, error) {
	if pool == nil {
		return nil, errors.New("postgres: the pool is nil; make one with pgxpool.New, or use Open")
	}
	return open(ctx, pool, opts, new(watchdog))
}

func open(ctx context.Context, pool *pgxpool.Pool, opts *Options, dog *watchdog) (*DB, error) {
	db, config := &DB{pool: pool, watchdog: dog, numbers: lru.New[incarnation, int64](knownNumbers)}, pool.Config()
	if opts != nil {
		db.opts = *opts
	}
	db.opts.Schema = cmp.Or(db.opts.Schema, defaultSchema)
	db.opts.OutageTimeout = cmp.Or(db.opts.OutageTimeout, time.Minute)
	switch {
	case !schemaName.MatchString(db.opts.Schema):
		return nil, fmt.Errorf("postgres: %.60q cannot name the schema; "+
			"use at most 40 of a-z, 0-9 and _, and no digit first", db.opts.Schema)
	case db.opts.OutageTimeout < 0 || db.opts.AnswerTimeout < 0:
		return nil, errors.New("postgres: OutageTimeout and AnswerTimeout may not be negative; use 0 for the default")
	case config.MaxConns < 2:
		return nil, errors.New("postgres: the pool has one connection; raise pool_max_conns to 2 or more")
	}
	c := config.ConnConfig
	db.where = net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) + "/" + cmp.Or(c.Database, c.User)
	if err := db.upgrade(ctx); err != nil {
		return nil, db.explain(err)
	}
	return db, nil
}

const defaultSchema = "weft"

// schemaName leaves room for the channels that River names after the schema.
var schemaName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,39}$`)

// parseURL never quotes the URL, as a malformed one has its password anywhere.
func parseURL(url string) (*pgxpool.Config, error) {
	const form = "write it as postgres://user:password@host:5432/database, with any @ / ? # % or space in a value percent-encoded"
	_, rest, _ := strings.Cut(url, "://")
	// Part of such a password would be taken for the host or the database.
	if at := strings.LastIndex(rest, "@"); !IsURL(url) || strings.ContainsAny(rest[:max(at, 0)], "@/?#") {
		return nil, errors.New("postgres: the database's URL is malformed; " + form)
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errors.New("postgres: the database's URL is malformed, or has a parameter with a bad value or a missing file; " +
			form)
	}
	_, query, _ := strings.Cut(rest, "?")
	if !strings.Contains(query, "pool_max_conns=") {
		config.MaxConns = 16
	}
	c := config.ConnConfig
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 10*time.Second)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "weft")
	return config, nil
}

// Close makes later calls fail. After [Open], it waits for the calls under way
// and closes the connections. Closing twice is harmless.
func (db *DB) Close() error {
	db.closed.Store(true)
	if db.ownsPool {
		db.pool.Close()
	}
	return nil
}

func (db *DB) stamp() int64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.clock.Stamp()
}
