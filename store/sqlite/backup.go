package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Backup writes a consistent, compact copy of the database to a new file, for
// this user alone. Writers, in any process, go on meanwhile.
func (db *DB) Backup(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return fmt.Errorf("sqlite: %w", err)
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("sqlite: %s exists already; back up to a new file", path)
	}
	// Under its own name the copy is either whole or absent.
	temp, err := os.CreateTemp(filepath.Dir(path), ".weft-backup-*")
	if err != nil {
		return fmt.Errorf("sqlite: cannot write the backup: %w", err)
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	pool, err := openPool(db.path, "ro")
	if err != nil {
		return db.explain(err)
	}
	defer pool.Close()
	if _, err := pool.ExecContext(ctx, "PRAGMA busy_timeout = 30000; VACUUM INTO ?", temp.Name()); err != nil {
		return db.explain(err)
	}
	if err := errors.Join(temp.Sync(), temp.Close()); err != nil {
		return fmt.Errorf("sqlite: cannot write the backup: %w", err)
	}
	return os.Rename(temp.Name(), path)
}

// BackupFile is [DB.Backup] for the database at source, which it does not upgrade
// as [Open] would. So the copy is a way back to the version that wrote it.
func BackupFile(ctx context.Context, source, path string) error {
	source, err := filepath.Abs(source)
	if err == nil {
		_, err = os.Stat(source) // or ensureFile would create it
	}
	if err != nil {
		return fmt.Errorf("sqlite: %w", err)
	}
	db := &DB{path: source, opts: Options{BusyTimeout: defaultBusyTimeout}}
	file, err := ensureFile(source)
	if err != nil {
		return db.explain(err)
	}
	if err := inspectReadOnly(ctx, file, defaultBusyTimeout); err != nil {
		return db.explain(err)
	}
	// Only a connection that may write removes the write-ahead log when it closes.
	pool, err := openPool(file, "rw")
	if err != nil {
		return db.explain(err)
	}
	defer pool.Close()
	if _, err := inspect(ctx, pool, defaultBusyTimeout); err != nil {
		return db.explain(err)
	}
	return db.Backup(ctx, path)
}
