package main

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"path/filepath"
	"time"
)

// threadCrowd is a server with so many threads, numbered from 1, and a way round it to them.
type threadCrowd struct {
	*server
	db      *sql.DB
	threads int
}

// fill adds the threads as rows, since a hundred thousand runs would take the time. Each
// has a ticket in its metadata, an order in its state, and a title in Chinese or English
// with a name of its own.
func (c threadCrowd) fill(ctx context.Context) error {
	tx, err := c.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	addThread, err := tx.PrepareContext(ctx, `
		INSERT INTO threads (owner, id, incarnation, length, status, created, updated, metadata)
		VALUES ('local', $1, 1, 1, 'idle', $2, $2, $3) RETURNING number`)
	if err != nil {
		return err
	}
	defer addThread.Close()
	addRow, err := tx.PrepareContext(ctx, `INSERT INTO log (position, checksum, data) VALUES ($1, $2, $3)`)
	if err != nil {
		return err
	}
	defer addRow.Close()
	for n := 1; n <= c.threads; n++ {
		title := "Refund for " + englishName(n)
		if n%2 == 0 {
			title = "给" + chineseName(n) + "退款"
		}
		metadata := fmt.Sprintf(`{"graph_id":"approve","ticket":%d,"title":%q}`, n, title)
		var number int64
		if err := addThread.QueryRowContext(ctx, fmt.Sprint("thread-", n), time.Now().UnixNano(), metadata).Scan(&number); err != nil {
			return err
		}
		if _, err := addRow.ExecContext(ctx, firstRow(number, fmt.Sprint("order ", n))...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// firstRow returns the position, the checksum and the data of a thread's only row, as
// docs/storage-format.md has them.
func firstRow(thread int64, request string) []any {
	position := thread << 28
	data := fmt.Appendf(nil, `[{"begin":{"format":2,"salt":"1"}},{"run":{"id":"r","graph":"approve"}},`+
		`{"cp":{"n":1,"w":[{"f":"request","op":"set","v":%q}]}}]`, request)
	summed := append(binary.BigEndian.AppendUint64(nil, uint64(position)), data...)
	return []any{position, int64(crc32.Checksum(summed, crc32.MakeTable(crc32.Castagnoli))), data}
}

func englishName(n int) string { return fmt.Sprintf("%07d", n) }

// chineseName has two characters, as most words do.
func chineseName(n int) string {
	return string([]rune{'一' + rune(n/1000), '亡' + 1000 + rune(n%1000)})
}

// way is one to find the thread with a number, which is even.
type way struct {
	name    string
	request func(n int) (route, body string)
}

func ways() []way {
	search := func(filter string) func(int) (string, string) {
		return func(n int) (string, string) {
			return "POST /threads/search", fmt.Sprintf(`{"select":["thread_id"],`+filter+`}`, n)
		}
	}
	return []way{
		{"id", search(`"ids":["thread-%d"]`)},
		{"metadata", search(`"metadata":{"graph_id":"approve","ticket":%d}`)},
		{"`values`", search(`"values":{"request":"order %d"}`)},
		{"English title", func(n int) (string, string) { return "GET /ui/threads?search=refund+" + englishName(n-1), "" }},
		{"Chinese title", func(n int) (string, string) { return "GET /ui/threads?search=" + url.QueryEscape(chineseName(n)), "" }},
	}
}

// finding is a side that looks for one thread after another.
func (b *bench) finding(ctx context.Context, c threadCrowd, by way) side {
	const stride = 7919 // a prime
	turn := 0
	return b.repeated(1, func() error {
		turn++
		route, body := by.request(2 + 2*(turn*stride%(c.threads/2)))
		return c.expectAnswer(ctx, route, body, 200, `"thread-`, 1)
	})
}

// compareFinding measures each way to find a thread, in a crowd and in one ten times as large.
func (b *bench) compareFinding(ctx context.Context, database string, small, large threadCrowd) (rows []row, err error) {
	if err := errors.Join(small.fill(ctx), large.fill(ctx)); err != nil {
		return nil, err
	}
	var first [2]cost
	for i, c := range []threadCrowd{small, large} {
		first[i], err = timed(func() (err error) {
			for _, by := range ways() {
				route, body := by.request(2)
				err = errors.Join(err, c.expectAnswer(ctx, route, body, 200, `"thread-`, 1))
			}
			return err
		})
		if err == nil && database == "Postgres" { // as its autovacuum would within a minute
			_, err = c.db.ExecContext(ctx, `VACUUM ANALYZE threads, log, terms`)
		}
		if err != nil {
			return nil, err
		}
	}
	name, fewer := fmt.Sprintf("%s, %d threads, ", database, large.threads), fmt.Sprint(small.threads, " threads")
	for _, by := range ways() {
		costs, err := interleave(b.rounds, b.finding(ctx, large, by), b.finding(ctx, small, by))
		if err != nil {
			return nil, err
		}
		rows = append(rows, over(name+"finding one by "+by.name, seconds(costs[0].Wall), fewer, seconds(costs[1].Wall)).atMost(2))
	}
	return append(rows, over(name+"the first searches, which index all", seconds(first[1].Wall), fewer, seconds(first[0].Wall))), nil
}

func (b *bench) find(ctx context.Context) ([]row, error) {
	var crowds []threadCrowd
	for _, threads := range []int{b.findAmong / 10, b.findAmong} {
		dir, err := b.folder()
		if err != nil {
			return nil, err
		}
		s, err := b.serveWeft(ctx, "./compat/fixtures", dir)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		db, err := sql.Open("sqlite", "file:"+filepath.Join(dir, "weft.db")+"?_pragma=busy_timeout(10000)")
		if err != nil {
			return nil, err
		}
		defer db.Close()
		crowds = append(crowds, threadCrowd{s, db, threads})
	}
	return b.compareFinding(ctx, "SQLite", crowds[0], crowds[1])
}

func (b *bench) postgresFind(ctx context.Context) (rows []row, err error) {
	program, err := b.binary(ctx, "./compat/fixtures")
	if err != nil {
		return nil, err
	}
	err = b.serveOnPostgres(ctx, program, b.work, false, func(small onPostgres) error {
		return b.serveOnPostgres(ctx, program, b.work, false, func(large onPostgres) (err error) {
			rows, err = b.compareFinding(ctx, "Postgres",
				threadCrowd{small.server, small.db.DB, b.findAmong / 10}, threadCrowd{large.server, large.db.DB, b.findAmong})
			return err
		})
	})
	return rows, err
}
