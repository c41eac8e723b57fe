package sqlite

import (
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/store"
)

// bareCommits returns a function that commits n rows with the store's
// durability and nothing else: no fence, no thread, no waiting writers.
func bareCommits(b *testing.B, rowBytes int) func(n int) {
	db := outsider(b, tempPath(b), "PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "CREATE TABLE log (data BLOB)")
	prepare := func(query string, args ...any) func() {
		stmt, err := db.Prepare(query)
		must(b, err)
		return func() {
			if _, err := stmt.Exec(args...); err != nil {
				b.Fatal(err)
			}
		}
	}
	begin, insert, commit := prepare("BEGIN"), prepare("INSERT INTO log VALUES (?)", make([]byte, rowBytes)), prepare("COMMIT")
	return func(n int) {
		if n == 1 {
			insert()
			return
		}
		begin()
		for range n {
			insert()
		}
		commit()
	}
}

// BenchmarkAppend alternates between the store and bare SQLite, so that both
// meet the same disk. Bare groups are always full.
func BenchmarkAppend(b *testing.B) {
	const rounds = 20
	for _, writers := range []int{1, 64} {
		for _, rowBytes := range []int{100, 750} {
			b.Run("writers="+strconv.Itoa(writers)+"/bytes="+strconv.Itoa(rowBytes), func(b *testing.B) {
				db, bare := open(b, tempPath(b), nil), bareCommits(b, rowBytes)
				heads := make([]store.Append, writers)
				for i := range heads {
					heads[i] = row(store.Version{}, rowBytes)
					heads[i].Status = store.Busy
				}
				var ours, theirs time.Duration
				for b.Loop() {
					start := time.Now()
					var wg sync.WaitGroup
					for i := range heads {
						wg.Go(func() {
							key := store.Key{Owner: "alice", ID: strconv.Itoa(i)}
							for range rounds {
								var err error
								heads[i].Expect, err = db.Append(b.Context(), key, heads[i])
								if err != nil {
									b.Error(err)
								}
							}
						})
					}
					wg.Wait()
					ours += time.Since(start)

					start = time.Now()
					for range rounds {
						bare(writers)
					}
					theirs += time.Since(start)
				}
				rows := float64(b.N * rounds * writers)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(ours.Seconds()*1e6/rows, "µs/append")
				b.ReportMetric(theirs.Seconds()*1e6/rows, "µs/bare-row")
				b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-bare")
			})
		}
	}
}

func BenchmarkRead(b *testing.B) {
	db := open(b, tempPath(b), nil)
	head := grow(b, db, chat, store.Version{}, 1000, 750)
	for name, since := range map[string]store.Version{"nothing-new": head, "1000-rows": {}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := db.Read(b.Context(), chat, since); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkOpenAndClose(b *testing.B) {
	path := tempPath(b)
	must(b, open(b, path, nil).Close())
	for b.Loop() {
		db, err := Open(b.Context(), path, nil)
		must(b, err)
		must(b, db.Close())
	}
}

func BenchmarkSearch10000Items(b *testing.B) {
	db := open(b, tempPath(b), nil)
	vector := make([]float32, 768)
	vector[0] = 1
	errs := make([]error, 100)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			for j := 0; j < 100 && errs[i] == nil; j++ {
				n := strconv.Itoa(i*100 + j)
				value := `{"n":` + n + `,"text":"Note ` + n + `: likes green tea, 住在北京，周末喜欢去爬山"}`
				errs[i] = db.PutItem(b.Context(), "", store.Item{Namespace: []string{"n"}, Key: n, Value: []byte(value), Vector: vector})
			}
		})
	}
	wg.Wait()
	must(b, errors.Join(errs...))
	for name, q := range map[string]store.ItemQuery{"newest": {}, "text": {Text: "北京 tea"}, "vector": {Vector: vector}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := db.SearchItems(b.Context(), "", q)
				must(b, err)
			}
		})
	}
}
