package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/weft/weft/internal/database"
)

const (
	// applicationID is "Weft" in ASCII.
	applicationID = 0x57656674
	// formatVersion is the number of the last migration. A file keeps its own
	// as user_version, so that opening an up-to-date one needs no migrator.
	formatVersion = 2
)

//go:embed migrations/*.sql
var migrations embed.FS

// inspect returns a database's format version, which is 0 if it is empty, or
// the reason to leave it alone.
func inspect(ctx context.Context, pool *sql.DB, patience time.Duration) (version int, err error) {
	var application, objects int
	err = whileBusy(ctx, time.Now().Add(patience), func() error {
		return pool.QueryRow(`
			SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
			FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &objects)
	})
	switch {
	case err != nil:
		return 0, err
	case application == 0 && version == 0 && objects == 0:
		return 0, nil
	case application != applicationID:
		return 0, errors.New("it is not a Weft database but another program's SQLite file, " +
			"and was left as it is; name another file")
	case version > formatVersion:
		return 0, fmt.Errorf("a newer Weft wrote it, in format %d, and this one reads up to format %d; upgrade Weft",
			version, formatVersion)
	}
	return version, nil
}

// inspectReadOnly vets a file that has a write-ahead log. Closing a writable
// connection would fold that log in, and so change a file that was refused.
func inspectReadOnly(ctx context.Context, file string, patience time.Duration) error {
	if _, err := os.Stat(file + "-wal"); err != nil {
		return nil
	}
	pool, err := openPool(file, "ro")
	if err != nil {
		return err
	}
	defer pool.Close()
	_, err = inspect(ctx, pool, patience)
	return err
}

// upgrade brings the file to WAL mode and the current format. It writes
// nothing to a file that has both. The pool must have one connection, and be
// closed if upgrade fails, which rolls back what was begun.
func upgrade(ctx context.Context, pool *sql.DB, file string, opts Options) error {
	patience := opts.BusyTimeout
	version, err := inspect(ctx, pool, patience)
	if err != nil {
		return err
	}
	behind := database.CheckFormat(version, formatVersion)
	if behind != nil && opts.NoUpgrade {
		return behind
	}
	if errors.Is(behind, database.ErrOlderFormat) && hasServer(file) {
		version, err = inspect(ctx, pool, patience) // That server may have just upgraded it.
		if err != nil {
			return err
		}
		if version < formatVersion {
			return database.ErrOlderServer
		}
	}
	var mode string
	err = whileBusy(ctx, time.Now().Add(patience), func() error {
		return pool.QueryRow("PRAGMA journal_mode = WAL").Scan(&mode)
	})
	switch {
	case err != nil:
		return err
	case mode != "wal":
		return errors.New("its file system cannot hold a write-ahead log; use a local disk")
	case version == formatVersion:
		return nil
	}

	exec := func(statement string) error {
		return whileBusy(ctx, time.Now().Add(patience), func() error {
			_, err := pool.Exec(statement)
			return err
		})
	}
	if version == 1 {
		// Format 1 left copies of text in free space, where no deletion would reach
		// them. If there is no room to rewrite the file, it is upgraded all the same.
		_ = exec("VACUUM")
	}
	// Goose has no lock for SQLite. One transaction around all that it does
	// makes processes take turns, and makes an upgrade all or nothing.
	if err := exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	version, err = inspect(ctx, pool, patience)
	if err != nil {
		return err
	}
	if version < formatVersion {
		if err := migrate(context.WithoutCancel(ctx), pool, version); err != nil {
			return fmt.Errorf("upgrade from format %d: %w", version, err)
		}
	}
	if err := exec("COMMIT"); err != nil {
		return err
	}
	// The write-ahead log is as large as all that was rewritten.
	_ = exec("PRAGMA wal_checkpoint(TRUNCATE)")
	return nil
}

func migrate(ctx context.Context, pool *sql.DB, from int) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool, files,
		goose.WithTableName("migrations"),
		goose.WithDisableGlobalRegistry(true),
		goose.WithIsolateDDL(true), // begins no transaction of its own
	)
	if err != nil {
		return err
	}
	if from < 2 {
		if _, err := provider.UpTo(ctx, 2); err != nil {
			return err
		}
		if err := moveFormat1Logs(pool); err != nil {
			return err
		}
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	_, err = pool.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, formatVersion))
	return err
}
