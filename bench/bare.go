package main

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	_ "modernc.org/sqlite" // Weft's own driver

	"github.com/weft/weft/store"
)

const bareRowBytes = 100

// bare is the floor of a durable step: SQLite with Weft's durability, one table
// without an index, and statements that are prepared once.
type bare struct {
	db                 *sql.DB
	begin, insert, end *sql.Stmt
	row                []byte
	written            int
}

func openBare(path string) (*bare, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	_, err = db.Exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (data BLOB)")
	prepare := func(query string) (stmt *sql.Stmt) {
		if err == nil {
			stmt, err = db.Prepare(query)
		}
		return stmt
	}
	b := &bare{db, prepare("BEGIN"), prepare("INSERT INTO log VALUES (?)"), prepare("COMMIT"), make([]byte, bareRowBytes), 0}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return b, nil
}

// commit makes so many transactions of so many rows.
func (b *bare) commit(transactions, rows int) (err error) {
	exec := func(stmt *sql.Stmt, args ...any) {
		if err == nil {
			_, err = stmt.Exec(args...)
		}
	}
	for range transactions {
		if rows > 1 {
			exec(b.begin)
		}
		for range rows {
			exec(b.insert, b.row)
		}
		if rows > 1 {
			exec(b.end)
		}
	}
	b.written += transactions * rows
	return err
}

// grouped calls use with a function that adds a row, and waits for it to be
// durable. One goroutine commits all the rows that are waiting in one transaction.
func (b *bare) grouped(use func(add func(done chan error) error) error) error {
	waiting := make(chan chan error, writers)
	var committer sync.WaitGroup
	committer.Go(func() {
		for first := range waiting {
			group := []chan error{first}
			for len(waiting) > 0 {
				group = append(group, <-waiting)
			}
			err := b.commit(1, len(group))
			for _, done := range group {
				done <- err
			}
		}
	})
	defer committer.Wait()
	defer close(waiting)
	return use(func(done chan error) error {
		waiting <- done
		return <-done
	})
}

// groupCommit has each of the writers add rows.
func (b *bare) groupCommit(rowsEach int) error {
	return b.grouped(func(add func(chan error) error) error {
		return inParallel(writers, func(int) (err error) {
			done := make(chan error, 1)
			for i := 0; i < rowsEach && err == nil; i++ {
				err = add(done)
			}
			return err
		})
	})
}

// underEngine is groupCommit with a step of the engine before each row. It shows
// what is left of the bare rate before a store has done anything to fence a
// thread or to read it back.
func (b *bare) underEngine(ctx context.Context, l loop) error {
	return b.grouped(func(add func(chan error) error) error {
		return inParallel(writers, func(int) error {
			done := make(chan error, 1)
			return l.run(ctx, waitingStore{store.NewMemory(), func() error { return add(done) }})
		})
	})
}

// waitingStore calls wait for each append, and keeps nothing.
type waitingStore struct {
	store.Store
	wait func() error
}

func (s waitingStore) Append(_ context.Context, _ store.Key, a store.Append) (store.Version, error) {
	return store.Version{Incarnation: 1, Rows: a.Expect.Rows + 1}, s.wait()
}

func (b *bare) check() error {
	var rows int
	if err := b.db.QueryRow("SELECT count(*) FROM log").Scan(&rows); err != nil {
		return err
	}
	return expect("the number of bare rows", rows, b.written)
}
