package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	driver "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weft/weft/store"
)

var (
	errClosed      = errors.New("the database is closed; open it again")
	errNotDatabase = errors.New("it is not a Weft database, nor any SQLite file, and was left as it is; name another file")
)

// code returns SQLite's primary result code for err, or 0.
func code(err error) int {
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func isRefusal(err error) bool {
	return errors.Is(err, store.ErrStale) || errors.Is(err, store.ErrNotFound)
}

// explain adds the file, the cause in plain words and the fix to err. The
// errors of package store are about a thread or an item, so they leave the
// file's name out: a server shows them to its clients.
func (db *DB) explain(err error) error {
	if err == nil || errors.Is(err, store.ErrInvalid) {
		return err
	}
	var advice string
	switch code := code(err); {
	case isRefusal(err), errors.Is(err, store.ErrDamaged):
		return fmt.Errorf("sqlite: %w", err)
	case code == sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("sqlite: %s: %w", db.path, errNotDatabase)
	case code == sqlite3.SQLITE_CORRUPT:
		advice = "the database is damaged; restore it from a backup"
	case code == sqlite3.SQLITE_FULL && db.opts.MaxBytes > 0:
		err = fmt.Errorf("%w: %w", store.ErrFull, err)
		advice = fmt.Sprintf("the disk is full, or the file has reached its limit of %d bytes; "+
			"nothing stored was lost: free some space or raise MaxBytes, and try again", db.opts.MaxBytes)
	case code == sqlite3.SQLITE_FULL, errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("%w: %w", store.ErrFull, err)
		advice = "the disk is full; nothing stored was lost: free some space and try again"
	case code == sqlite3.SQLITE_IOERR: // which is how a quota shows
		err = fmt.Errorf("%w: %w", store.ErrFull, err)
		advice = "the disk refused a read or a write; check whether it is full, over quota or failing"
	case code == sqlite3.SQLITE_BUSY:
		advice = fmt.Sprintf("another process kept the database locked for %v; end its transaction and try again", db.opts.BusyTimeout)
	case code == sqlite3.SQLITE_READONLY, code == sqlite3.SQLITE_CANTOPEN, errors.Is(err, fs.ErrPermission):
		advice = "cannot write there; give this user the right to write the file and its folder, or name another file"
	default:
		return fmt.Errorf("sqlite: %s: %w", db.path, err)
	}
	return fmt.Errorf("sqlite: %s: %s (%w)", db.path, advice, err)
}
