package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/weft/weft/internal/database"
)

const (
	// formatVersion is the number of the last migration.
	formatVersion = 2
	// riverVersion is that of River's tables in this format. To raise it takes a
	// new format.
	riverVersion = 8
)

//go:embed migrations/*.sql
var migrations embed.FS

// inspect returns the schema's format version, which is 0 if it is empty and -1
// if it is missing, or the reason to leave it alone.
func (db *DB) inspect(c *conn) (version int, err error) {
	var (
		schema               = db.opts.Schema
		release, tables      int
		encoding             string
		plain, exists, isOur bool
	)
	_, err = c.get(`
		SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
			quote_ident($1) = $1, count(n.oid) > 0, count(c.oid), coalesce(bool_or(relname = 'weft_migrations'), false)
		FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid WHERE nspname = $1::text`,
		[]any{schema}, &release, &encoding, &plain, &exists, &tables, &isOur)
	switch {
	case err != nil:
		return 0, err
	case release < 13:
		return 0, fmt.Errorf("the server is PostgreSQL %d; upgrade it to 15 or later", release)
	case encoding != "UTF8":
		return 0, fmt.Errorf("the database's encoding is %s; "+
			"create one with createdb --encoding UTF8 --template template0", encoding)
	case !plain:
		return 0, fmt.Errorf("%q is a word of SQL; give the schema another name", schema)
	case !exists:
		return -1, nil
	case tables == 0:
		return 0, nil
	case !isOur:
		return 0, fmt.Errorf("the schema %s has another program's tables, and was left as it is; "+
			"name a new one with ?search_path=NAME in the URL", schema)
	}
	_, err = c.get(`SELECT coalesce(max(version_id), 0) FROM `+schema+`.weft_migrations`, nil, &version)
	if version > formatVersion {
		return 0, fmt.Errorf("a newer Weft wrote the schema %s, in format %d, and this one reads up to format %d; upgrade Weft",
			schema, version, formatVersion)
	}
	return version, err
}

// upgrade brings the schema to the current format, and writes nothing to one
// that has it. Processes take turns through a lock that one transaction holds
// while others do the work. Those that wait for it hold no connection, which a
// pooler could be short of.
func (db *DB) upgrade(ctx context.Context) error {
	var older olderServers
	for {
		done := false
		err := db.connect(ctx, db.pool, func(c *conn) error {
			version, err := db.inspect(c)
			done = version == formatVersion
			if err != nil || done {
				return err
			}
			if version <= 0 && db.opts.MustExist {
				return fmt.Errorf("there is no Weft database in the schema %s; check the URL and its search_path", db.opts.Schema)
			}
			behind := database.CheckFormat(version, formatVersion)
			if db.opts.NoUpgrade {
				return behind
			}
			if errors.Is(behind, database.ErrOlderFormat) {
				if gone, err := older.gone(c, db.opts.Schema); !gone {
					return err
				}
			}
			c.queue(begin)
			c.queue(`SET LOCAL idle_in_transaction_session_timeout = 0`)
			if _, err := c.get(`SELECT pg_try_advisory_xact_lock($1)`, []any{db.lockID("upgrade")}, &done); err != nil || !done {
				return err
			}
			version, err = db.inspect(c)
			if err != nil || version == formatVersion {
				return err
			}
			if err := db.migrate(ctx, version); err != nil {
				return fmt.Errorf("setting up the schema %s: %w", db.opts.Schema, err)
			}
			return nil
		})
		if err != nil || done {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// olderServers watches for the servers of a schema that is in an older format. One of
// those that execute runs is River's leader, and renews its term of 15 s every 5 s. Each
// renews the leases of its runs, also while it shuts down. Within 7 s of the end of
// either, any other server has taken it over.
type olderServers struct {
	// until is when there would be none left, as first seen, in Unix milliseconds.
	until int64
}

// gone reports whether there is none, and fails once one has proved to be alive.
func (o *olderServers) gone(c *conn, schema string) (bool, error) {
	var until int64
	_, err := c.get(`
		SELECT coalesce(extract(epoch FROM max(until)) * 1000, 0)::bigint FROM (
			SELECT expires_at + '7 s' FROM `+schema+`.river_leader
			UNION ALL SELECT attempted_at + '7 s' FROM `+schema+`.river_job WHERE state = 'running'
		) signs (until)
		WHERE until > now() AND (SELECT max(version_id) FROM `+schema+`.weft_migrations) < $1::bigint`,
		[]any{formatVersion}, &until)
	if err != nil || until == 0 {
		return err == nil, err
	}
	o.until = cmp.Or(o.until, until)
	if until > o.until {
		return false, database.ErrOlderServer
	}
	return false, nil
}

// migrate takes steps that are each a transaction, so the next process goes on
// from where one that died had got to.
func (db *DB) migrate(ctx context.Context, from int) error {
	defer db.watchdog.excuse()()
	schema := db.opts.Schema
	pool := stdlib.OpenDBFromPool(db.pool)
	defer pool.Close()
	if from < 0 {
		if _, err := pool.ExecContext(ctx, `CREATE SCHEMA `+schema); err != nil {
			return err
		}
	}
	steps, err := migrationsIn(schema)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, pool, nil,
		goose.WithTableName(schema+".weft_migrations"), goose.WithDisableGlobalRegistry(true), goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	// This makes the table that marks the schema as Weft's, so it goes first.
	if _, err := provider.GetDBVersion(ctx); err != nil {
		return err
	}
	// This waits for a step that is committing although its process has died.
	if _, err := pool.ExecContext(ctx, `BEGIN; LOCK `+schema+`.weft_migrations IN SHARE MODE; COMMIT`); err != nil {
		return err
	}
	if err := db.migrateRiver(ctx); err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func (db *DB) migrateRiver(ctx context.Context) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(db.pool),
		&rivermigrate.Config{Schema: db.opts.Schema, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if applied, err := migrator.ExistingVersions(ctx); err != nil || len(applied) >= riverVersion {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: riverVersion})
	return err
}

// migrationsIn returns the embedded files as steps that run in the schema.
func migrationsIn(schema string) ([]*goose.Migration, error) {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	var steps []*goose.Migration
	for i, name := range names {
		version := int64(i + 1)
		run := func(ctx context.Context, tx *sql.Tx) error {
			script, err := migrations.ReadFile(name)
			if err != nil {
				return err
			}
			// A step may take long, whatever limits the user has.
			_, err = tx.ExecContext(ctx, "SET LOCAL statement_timeout = 0; SET LOCAL search_path = "+schema+";\n"+string(script))
			if err == nil && version == 2 {
				return moveFormat1Logs(ctx, tx)
			}
			return err
		}
		steps = append(steps, goose.NewGoMigration(version, &goose.GoFunc{RunTx: run}, nil))
	}
	return steps, err
}
