// Package sqlite is the durable [store.Store]: one SQLite file, which several
// processes on one machine may share.
//
// A write returns after its commit has been synced to disk, and concurrent
// writes share a commit. A write that returns its context's error has changed
// nothing: once it has entered a transaction, it waits for the outcome.
//
// The file is in WAL mode with synchronous=FULL, and on macOS syncs with
// F_FULLFSYNC. The write-ahead log is emptied when it passes 16 MiB, unless a read
// lasts over a second, as a backup does.
//
// Deleting or pruning zeroes the rows and empties that log before the call returns,
// or after a long read at the next write. The copies that SQLite leaves when it
// moves rows between pages are zeroed too, in a file of up to 64 GiB; in a larger
// one, run VACUUM.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/weft/weft/store"
	"github.com/weft/weft/store/internal/tables"
)

const defaultBusyTimeout = 30 * time.Second

// Options are the options of [Open]. A nil pointer means the defaults.
type Options struct {
	// BusyTimeout is how long a call waits while another process holds the
	// database's lock. The default is 30 seconds.
	BusyTimeout time.Duration
	// MaxBytes, if set, is the size past which this process does not grow the
	// file. A write that needs more fails as on a full disk. The write-ahead
	// log is not counted.
	MaxBytes int64
	// NoUpgrade refuses a file that is empty or in an older format, and leaves it as it is.
	NoUpgrade bool
}

// DB is an open database. It starts no goroutine.
type DB struct {
	contents tables.Contents

	path    string
	opts    Options
	pool    *sql.DB
	readers readers
	writer  writer
	close   func() error
}

var _ store.Store = (*DB)(nil)

// Open opens the database at path, which is a file's name and never a URI. It
// creates the file and its folders for this user alone if they are missing,
// and upgrades an older format. It refuses, and leaves as it is, a file of a
// newer format, one of an older format whose server is still running, and one
// that is not a Weft database.
func Open(ctx context.Context, path string, opts *Options) (*DB, error) {
	db := new(DB)
	if opts != nil {
		db.opts = *opts
	}
	switch {
	case path == "":
		return nil, errors.New("sqlite: the database's path is empty; name a file")
	case path == ":memory:":
		return nil, errors.New(`sqlite: ":memory:" is not a file; name one, or use store.NewMemory`)
	case db.opts.BusyTimeout < 0 || db.opts.MaxBytes < 0:
		return nil, errors.New("sqlite: BusyTimeout and MaxBytes may not be negative; use 0 for the default")
	}
	db.opts.BusyTimeout = cmp.Or(db.opts.BusyTimeout, defaultBusyTimeout)
	var err error
	db.path, err = filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("sqlite: %q: %w", path, err)
	}
	if err := db.open(ctx); err != nil {
		return nil, db.explain(err)
	}
	db.close = sync.OnceValue(func() error {
		// Readers go first, as they would hold up the writer's checkpoint.
		return db.explain(errors.Join(db.readers.close(), db.writer.close(), db.pool.Close()))
	})
	return db, nil
}

func (db *DB) open(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	file, err := ensureFile(db.path)
	if err != nil {
		return err
	}
	if err := inspectReadOnly(ctx, file, db.opts.BusyTimeout); err != nil {
		return err
	}
	db.pool, err = openPool(file, "rw")
	if err != nil {
		return err
	}
	db.readers.init(db.pool, db.opts.BusyTimeout)
	err = upgrade(ctx, db.pool, file, db.opts)
	if err == nil {
		db.pool.SetMaxOpenConns(1 + maxReaders)
		err = db.writer.init(ctx, db.pool, file, db.opts)
	}
	if err != nil {
		return errors.Join(err, db.pool.Close())
	}
	return nil
}

// Close waits for the calls under way, and folds the write-ahead log into the
// file. Later calls fail. Closing twice is harmless.
func (db *DB) Close() error { return db.close() }
