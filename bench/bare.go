package main

import (
	"database/sql"
	"errors"

	_ "modernc.org/sqlite" // Weft's own driver
)

const bareRowBytes = 100

// bare is the floor of a durable step: SQLite with Weft's durability, one table
// without an index, and a statement that is prepared once.
type bare struct {
	db      *sql.DB
	insert  *sql.Stmt
	written int
}

func openBare(path string) (*bare, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	_, err = db.Exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (data BLOB)")
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	insert, err := db.Prepare("INSERT INTO log VALUES (?)")
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &bare{db: db, insert: insert}, nil
}

// commit makes so many transactions of one row.
func (b *bare) commit(transactions int) error {
	row := make([]byte, bareRowBytes)
	for range transactions {
		if _, err := b.insert.Exec(row); err != nil {
			return err
		}
		b.written++
	}
	return nil
}

func (b *bare) check() error {
	var rows int
	if err := b.db.QueryRow("SELECT count(*) FROM log").Scan(&rows); err != nil {
		return err
	}
	return expect("the number of bare rows", rows, b.written)
}
