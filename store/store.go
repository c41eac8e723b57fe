// Package store defines where threads are kept: an append-only log per
// thread, a usage ledger, and long-term items. It holds the in-memory
// implementation; package sqlite holds the durable one.
//
// A store treats a log's rows as opaque bytes. Every method takes an owner,
// and nothing of one owner is ever visible to another.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Errors that every store reports in the same way.
var (
	// ErrNotFound means that the owner has no such thread or item.
	ErrNotFound = errors.New("not found")
	// ErrStale means that the thread changed since the writer read it.
	ErrStale = errors.New("the thread was changed by another writer")
	// ErrInvalid means that a key, an item or a query was refused.
	ErrInvalid = errors.New("invalid argument")
	// ErrDamaged means that a part of a thread is missing, or is not as it was
	// written. The thread can still be listed and deleted.
	ErrDamaged = errors.New("the thread is damaged")
	// ErrFull means that the disk did not take a write, which changed nothing. A run
	// keeps what it has to store, and tries again for a minute.
	ErrFull = errors.New("no room")
)

// Store is the interface that a back end implements. Its methods are safe for
// concurrent use, and a write that returns nil is durable. Package storetest
// checks an implementation with one call. The interface will not gain methods.
//
// A Store that wraps another should have a method Unwrap() Store, by which the
// server finds the SQL database beneath.
type Store interface {
	// Read returns a thread and its rows, oldest first, as of one instant. If
	// since is of the thread's current incarnation, only the rows after the
	// first since.Rows are read, whether or not an append ended there. The
	// caller must not change the rows. A thread that does not exist is
	// ErrNotFound, and one that has lost or changed such a row is ErrDamaged.
	Read(ctx context.Context, key Key, since Version) (Thread, [][]byte, error)
	// Append applies a in one transaction and returns the new version, or
	// fails with ErrStale and changes nothing. The store may keep a.Rows.
	Append(ctx context.Context, key Key, a Append) (Version, error)
	// Thread returns a thread without its log, or ErrNotFound.
	Thread(ctx context.Context, key Key) (Thread, error)
	// Threads lists an owner's threads, the most recently updated first.
	Threads(ctx context.Context, owner string, q ThreadQuery) ([]Thread, error)
	// Delete removes a thread and its log, or fails with ErrNotFound. The
	// owner's usage totals stay.
	Delete(ctx context.Context, key Key) error
	// DeleteOwner removes all that an owner has: threads, items and usage.
	DeleteOwner(ctx context.Context, owner string) error
	// AddUsage adds to an owner's daily totals what no thread can take, such as
	// the calls of a run whose thread was deleted under it.
	AddUsage(ctx context.Context, owner string, charges []Charge) error
	// Usage returns an owner's daily totals, ordered by day, agent and model.
	Usage(ctx context.Context, owner string, q UsageQuery) ([]Charge, error)

	ItemStore
}

// Key names a thread. Two owners who choose the same ID have two threads.
type Key struct {
	// Owner is whom the thread belongs to. It may be empty in a program with
	// one user.
	Owner string
	// ID is the owner's name for the thread.
	ID string
}

// Version is a position in a thread's log. The zero Version is that of a
// thread that does not exist.
type Version struct {
	// Incarnation is a random number, never 0, that the store draws when the
	// thread is created and whenever its log is replaced.
	Incarnation int64
	// Rows is the number of rows in the log.
	Rows int64
}

// Status is what a thread was doing at its last append.
type Status string

// The statuses of a thread.
const (
	// Idle: the last run finished.
	Idle Status = "idle"
	// Busy: a run is under way, or was when its process died.
	Busy Status = "busy"
	// Interrupted: the thread waits for an answer or at a breakpoint.
	Interrupted Status = "interrupted"
	// Failed: the last run ended in an error.
	Failed Status = "error"
)

// Thread is the one mutable row that stands beside a thread's log.
type Thread struct {
	// Key is the one that the thread was created under.
	Key Key
	// Version is the end of the log, which the next [Append] must expect.
	Version Version
	// Status is the last that an append gave, or else Idle.
	Status Status
	// Created and Updated are set by the store, to the millisecond.
	Created, Updated time.Time
	// Metadata holds the application's own facts about the thread.
	Metadata map[string]json.RawMessage
}

// Append is one atomic change to a thread.
type Append struct {
	// Expect is the version that the thread must have. The zero Version
	// creates the thread.
	Expect Version
	// Rows are added to the log. There is at least one.
	Rows [][]byte
	// Replace discards the log first and starts a new incarnation.
	Replace bool
	// Status replaces the thread's, unless it is empty. A new thread is Idle
	// by default.
	Status Status
	// Metadata is laid over the thread's, key by key.
	Metadata map[string]json.RawMessage
	// Charges are added to the owner's daily totals.
	Charges []Charge
	// Contents are the hashes of the contents that Rows name, which a [ContentStore]
	// then keeps for the thread. One that the owner does not have is ErrNotFound. With
	// Replace they take the place of those that the thread named, and one that is
	// missing is passed over.
	Contents []string
	// Released are the hashes of contents that the thread no longer needs.
	Released []string
}

// ThreadQuery selects a page of threads.
type ThreadQuery struct {
	// Status, if set, keeps the threads that have it.
	Status Status
	// Limit is the most threads to return; 0 means all. Offset skips some first.
	Limit, Offset int
}
