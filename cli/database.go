package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/store"
	"github.com/weft/weft/store/postgres"
	"github.com/weft/weft/store/sqlite"
)

// databaseName returns the file or URL that --db, WEFT_DB or the default names.
func (p *program) databaseName() (string, error) {
	if name := cmp.Or(p.flags.db, p.getenv("WEFT_DB")); name != "" {
		return p.locate(name, "")
	}
	env, err := p.environment()
	if err != nil {
		return "", err
	}
	if name := env.Getenv("WEFT_DB"); name != "" {
		return p.locate(name, env.Dir)
	}
	folder := p.dataFolder()
	if folder == "" {
		return "", errors.New("there is no home folder to keep threads in; name a database with --db or WEFT_DB")
	}
	return filepath.Join(folder, p.name, "weft.db"), nil
}

var (
	// keywords is Postgres's other way to name a database: host=… password=….
	keywords = regexp.MustCompile(`^\s*(host|hostaddr|port|dbname|user|password|sslmode|service)\s*=`)
	// scheme is two letters or more, and so no drive on Windows.
	scheme = regexp.MustCompile(`^(sqlite3?:|file:|jdbc:|[\w+.-]{2,}://)`)
)

// locate returns the URL or the file that a name from the user stands for; a
// relative one starts at dir. It refuses what other programs take for a database,
// which would become a file of that name, password included.
func (p *program) locate(name, dir string) (string, error) {
	const fix = "name a SQLite file by its path, or Postgres by a postgres:// URL"
	switch {
	case postgres.IsURL(name):
		_, err := p.environment() // for PGPASSWORD and the like
		return name, err
	case name == ":memory:":
		return "", errors.New("a database in memory would lose every thread; " + fix)
	case keywords.MatchString(name):
		return "", errors.New("the database cannot be named by keywords; " + fix)
	case scheme.MatchString(name) || isURL(name):
		return "", fmt.Errorf("the database cannot be a %s address; %s", cmp.Or(scheme.FindString(name), "web"), fix)
	}
	return config.Resolve(dir, name, p.getenv), nil
}

// dataFolder returns where this system keeps a user's data, or "".
func (p *program) dataFolder() string {
	switch home, xdg := p.getenv("HOME"), p.getenv("XDG_DATA_HOME"); {
	case filepath.IsAbs(xdg):
		return xdg
	case runtime.GOOS == "windows":
		return p.getenv("LOCALAPPDATA")
	case home == "":
		return ""
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support")
	default:
		return filepath.Join(home, ".local", "share")
	}
}

// store opens the database, and creates it if need be. It stays open until the
// command ends.
func (p *program) store(ctx context.Context) (store.Store, error) {
	if p.db != nil {
		return p.db, nil
	}
	name, err := p.databaseName()
	if err != nil {
		return nil, err
	}
	db, err := p.openDatabase(ctx, name, openOptions{})
	if err != nil {
		return nil, err
	}
	p.db = db
	return db, nil
}

// durableStore is a SQLite or Postgres database.
type durableStore interface {
	store.Store
	Database() database.DB
	Close() error
}

// isURL reports that a database's name is no file's, and may hold a password.
func isURL(name string) bool { return strings.Contains(name, "://") }

// openOptions are what a command asks of either kind of database.
type openOptions struct {
	// mustExist refuses a Postgres schema that is missing or empty.
	mustExist bool
	// noUpgrade fails with database.ErrEmpty or ErrOlderFormat rather than change it.
	noUpgrade bool
}

func connect(ctx context.Context, name string, opts openOptions) (durableStore, error) {
	if isURL(name) {
		return postgres.Open(ctx, name, &postgres.Options{MustExist: opts.mustExist, NoUpgrade: opts.noUpgrade})
	}
	return sqlite.Open(ctx, name, &sqlite.Options{NoUpgrade: opts.noUpgrade})
}

// openDatabase opens what locate returned, until the command ends. It tells the
// user of an upgrade.
func (p *program) openDatabase(ctx context.Context, name string, opts openOptions) (durableStore, error) {
	db, err := connect(ctx, name, openOptions{mustExist: opts.mustExist, noUpgrade: true})
	older := errors.Is(err, database.ErrOlderFormat)
	if !opts.noUpgrade && (older || errors.Is(err, database.ErrEmpty)) {
		db, err = connect(ctx, name, opts)
	}
	if err != nil {
		return nil, err
	}
	if older {
		p.notef("Upgraded the database to this version's format, which older versions cannot open.")
	}
	p.onClose(db.Close)
	return db, nil
}

// untouchedStore is store for a command that must neither create nor upgrade the
// database. It fails with database.ErrEmpty or ErrOlderFormat instead.
func (p *program) untouchedStore(ctx context.Context) (store.Store, error) {
	name, err := p.databaseName()
	if err != nil {
		return nil, err
	}
	if isMissing(name) {
		return nil, database.ErrEmpty
	}
	return p.openDatabase(ctx, name, openOptions{noUpgrade: true})
}

// isMissing reports that a database's name is that of a file that does not exist.
func isMissing(name string) bool {
	if isURL(name) {
		return false
	}
	_, err := os.Stat(name)
	return errors.Is(err, fs.ErrNotExist)
}

// existingStore is store for a command that starts no thread: a database that
// does not exist reads as empty, and is not created.
func (p *program) existingStore(ctx context.Context) (store.Store, error) {
	if name, err := p.databaseName(); err == nil && isMissing(name) {
		return store.NewMemory(), nil
	}
	return p.store(ctx)
}

// existingThread returns the database and the --user's thread in it, or an
// error that says how to find the right id.
func (p *program) existingThread(ctx context.Context, id string) (store.Store, store.Thread, error) {
	if err := p.key(id).Validate(); err != nil {
		return nil, store.Thread{}, usageError{err}
	}
	db, err := p.existingStore(ctx)
	if err != nil {
		return nil, store.Thread{}, err
	}
	thread, err := db.Thread(ctx, p.key(id))
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("the thread %q of the user %q was %w; `%s` shows those there are", id, p.flags.user, store.ErrNotFound, p.hint("threads list", ""))
	}
	return db, thread, err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
