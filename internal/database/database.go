// Package database is what the server needs of a store beyond [store.Store]:
// SQL on its own tables, and a way to hand out work and news among the
// processes that share them. The server's SQL is written once, in what SQLite
// and Postgres have in common, with parameters as $1.
package database

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/weft/weft/store"
)

// DB is a store's database.
type DB interface {
	// Read runs queries, each on its own snapshot.
	Read(ctx context.Context, fn func(Conn) error) error
	// Write runs fn in a transaction, which is durable when Write returns nil.
	// fn may be run again if the transaction has to be, and must not call the
	// store or the DB.
	Write(ctx context.Context, fn func(Tx) error) error
	// Join makes this process one of the database's servers, or says why it
	// cannot be.
	Join(ctx context.Context, opts JoinOptions) (Cluster, error)
}

// Conn runs queries.
type Conn interface {
	// Each calls visit for each row, until it returns an error. It must not
	// run another statement. ErrEnough ends the rows without an error.
	Each(query string, args []any, visit func(Row) error) error
}

// ErrEnough is for a visit to return when it wants no more rows.
var ErrEnough = errors.New("enough rows")

// Row is one row of a query.
type Row interface{ Scan(dest ...any) error }

// Tx is a transaction that writes.
type Tx interface {
	Conn
	// Exec runs a statement, and returns how many rows it changed.
	Exec(query string, args ...any) (int64, error)
	// Queue is Exec for a statement that nothing waits for: it may be sent with the next,
	// which then has its error. changed, unless it is nil, is set by the commit.
	Queue(changed *int64, query string, args ...any) error
	// Lock keeps out, until this one ends, all other transactions that lock the
	// same key. Its ID is empty for what is an owner's as a whole.
	Lock(key store.Key) error
	// TryLock takes those of the locks that are free, and reports which.
	TryLock(keys []store.Key) ([]bool, error)
	// AddUsage adds to an owner's daily totals.
	AddUsage(owner string, charge store.Charge) error
	// AfterCommit has fn called once the transaction is durable.
	AfterCommit(fn func())
}

// JoinOptions describe a server to its cluster.
type JoinOptions struct {
	// Work starts the thread's next run, if it has one that is due and none that
	// is running, and returns when that has ended. It is nil on a server that
	// takes no work. Except on a [Solo], Work is called again, on any
	// server, if it fails, if its server dies, or if it loses its lease. Then its
	// context ends, and each write made with that fails, with ErrLeaseLost.
	Work func(ctx context.Context, key store.Key) error
	// MaxWork is the most calls of Work at once, and MaxWorkOf the most for one
	// owner on a [Solo], where 0 is no limit.
	MaxWork   int
	MaxWorkOf func(owner string) int
	// Hear gets each topic that any server announces. It must not block. An
	// empty topic means that announcements may have been missed.
	Hear func(topic string)
	// Lease is how long a server may be silent before others take its work.
	// The default is 6 seconds.
	Lease time.Duration
	// Logger, if set, is told of outages and takeovers.
	Logger *slog.Logger
}

// ErrLeaseLost is why a call of Work is to stop: the cluster took its server
// for dead.
var ErrLeaseLost = errors.New("the work is no longer this server's")

// Why a store that may not set up or upgrade its database did not open it.
var (
	ErrEmpty       = errors.New("it is empty, and was left as it is")
	ErrOlderFormat = errors.New("it is in an older format, and was left as it is")
)

// ErrOlderServer is why a store does not upgrade its database: that would cut off
// the server's users, and lose what its runs are paying for.
var ErrOlderServer = errors.New("a server of an older Weft is running on it, so it was left in its older format; " +
	"use that version's commands, or to upgrade, back it up, stop all such servers and try again")

// CheckFormat returns ErrEmpty or ErrOlderFormat for a database that lacks the
// current format.
func CheckFormat(version, current int) error {
	switch {
	case version <= 0:
		return ErrEmpty
	case version < current:
		return ErrOlderFormat
	}
	return nil
}

// ErrNotHere is for Work to return when another server should be asked, soon.
var ErrNotHere = errors.New("the work is for another server")

// ErrUnavailable means that the database could not be reached for too long.
var ErrUnavailable = errors.New("the database has been out of reach")

// Importer is a Tx that has to be told when rows come with their numbers.
type Importer interface {
	// Import calls fill, which may take long, and has new numbers follow those
	// that it inserted.
	Import(fill func() error) error
}

// Cluster is the servers of one database, as one of them sees them.
type Cluster interface {
	// Schedule has Work called for the thread on some server, not before at,
	// once tx has committed.
	Schedule(tx Tx, key store.Key, at time.Time) error
	// Reserve takes a worker's place on this server for an owner, if there is one that
	// nothing waits for, and else returns nil.
	Reserve(ctx context.Context, owner string) *Place
	// Claim gives the thread to the call of Work that ctx is from. If taken says
	// that an earlier call is not done with it, Claim reports false for as long
	// as that one has its lease. tx must hold the thread's lock.
	Claim(ctx context.Context, tx Tx, key store.Key, taken bool) (bool, error)
	// Announce has Hear called on every server, once tx has committed.
	Announce(tx Tx, topic string) error
	// StopWork starts no more calls of Work, and waits for those under way.
	StopWork()
	// Leave ends the membership, after StopWork.
	Leave() error
}

// Place is room for work that needs no Schedule, as it begins where it was accepted.
type Place struct {
	// Lease is the work's context, which is as that of a call of Work.
	Lease context.Context
	// Start must be called once, with the work. It does not wait for it.
	Start func(work func() error)
}

// Of returns the database of a store, if it has one.
func Of(s store.Store) (DB, bool) {
	for {
		switch v := s.(type) {
		case interface{ Database() DB }:
			return v.Database(), true
		case interface{ Unwrap() store.Store }:
			s = v.Unwrap()
		default:
			return nil, false
		}
	}
}
