package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/weft/weft/store"
)

func concurrencyTests() []test {
	return []test{
		{"OneOfRivalWritersWins", rivals},
		{"ConcurrentAppendsSucceedOrFailAlone", independentWriters},
		{"ReadIsOfOneInstant", snapshots},
		{"ACancelledAppendIsAppliedOnlyIfItSaysSo", cancelledAppends},
	}
}

// together runs n calls of fn at once.
func (f *fixture) together(n int, fn func(i int) error) {
	f.Helper()
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = fn(i) })
	}
	wg.Wait()
	f.ok(errors.Join(errs...))
}

func (f *fixture) calls() int {
	f.Helper()
	var calls int64
	for _, charge := range f.usage(alice, store.UsageQuery{}) {
		calls += charge.Usage.Calls
	}
	return int(calls)
}

func rivals(f *fixture) {
	var (
		head    store.Version
		winners []string
		mu      sync.Mutex
	)
	for round := range 10 {
		expect := head
		f.together(8, func(i int) error {
			v, err := f.db.Append(f.ctx, chat(), store.Append{Expect: expect, Rows: rows(strconv.Itoa(i)), Charges: oneCall()})
			if errors.Is(err, store.ErrStale) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			head, winners = v, append(winners, strconv.Itoa(i))
			return err
		})
		f.equal("winners so far", len(winners), round+1)
	}
	f.list("log", f.read(chat(), store.Version{}), winners...)
	f.equal("calls charged", f.calls(), len(winners))
}

func independentWriters(f *fixture) {
	const writers = 32
	texts := []string{"a", "b", "c", "d", "e"}
	key := func(i int) store.Key { return store.Key{Owner: alice, ID: strconv.Itoa(i)} }
	f.together(writers, func(i int) error {
		var v store.Version
		for _, text := range texts {
			a := store.Append{Expect: v, Rows: rows(text), Charges: oneCall()}
			var err error
			v, err = f.db.Append(f.ctx, key(i), a)
			if err != nil {
				return err
			}
			if _, err := f.db.Append(f.ctx, key(i), a); !errors.Is(err, store.ErrStale) {
				return errors.Join(errors.New("a repeated append was not stale"), err)
			}
		}
		return f.db.PutItem(f.ctx, alice, store.Item{Namespace: []string{"n"}, Key: key(i).ID, Value: []byte("{}")})
	})
	for i := range writers {
		f.list("log", f.read(key(i), store.Version{}), texts...)
	}
	f.equal("calls charged", f.calls(), writers*len(texts))
	f.equal("items", len(f.keys(alice, store.ItemQuery{Limit: 100})), writers)
}

// snapshots has readers follow a log that grows and is replaced. Its rows count
// up, and the thread's status tells whether the last is odd.
func snapshots(f *fixture) {
	const last = 60
	status := []store.Status{store.Idle, store.Busy}
	head := f.add(chat(), store.Version{}, "0")
	ctx, stop := context.WithCancel(f.ctx)
	defer stop()
	write := func() (err error) {
		defer stop()
		for n := 1; n <= last && err == nil; n++ {
			head, err = f.db.Append(f.ctx, chat(), store.Append{
				Expect: head, Rows: rows(strconv.Itoa(n)), Replace: n%3 == 0, Status: status[n%2],
			})
		}
		return err
	}
	follow := func() error {
		var (
			since store.Version
			log   [][]byte
		)
		for ctx.Err() == nil {
			thread, fresh, err := f.db.Read(f.ctx, chat(), since)
			if err != nil {
				return err
			}
			if thread.Version.Incarnation != since.Incarnation {
				log = nil
			}
			since, log = thread.Version, append(log, fresh...)
			if int64(len(log)) != since.Rows {
				return fmt.Errorf("log %q at version %+v", log, since)
			}
			if n, _ := strconv.Atoi(string(log[len(log)-1])); n%3+1 != len(log) || thread.Status != status[n%2] {
				return fmt.Errorf("log %q with status %s", log, thread.Status)
			}
		}
		return nil
	}
	f.together(2, func(i int) error { return []func() error{write, follow}[i]() })
}

func cancelledAppends(f *fixture) {
	const writers = 16
	var applied []string
	for round := range 10 {
		ctx, cancel := context.WithCancel(f.ctx)
		ids := make([]string, writers)
		f.together(writers, func(i int) error {
			defer cancel() // the first to finish cancels the rest, wherever they are
			id := fmt.Sprint(round, "-", i)
			_, err := f.db.Append(ctx, store.Key{Owner: alice, ID: id}, store.Append{Rows: rows("a"), Charges: oneCall()})
			if errors.Is(err, context.Canceled) {
				return nil
			}
			ids[i] = id
			return err
		})
		cancel()
		applied = append(applied, slices.DeleteFunc(ids, func(id string) bool { return id == "" })...)
	}
	stored := f.threadIDs(alice, store.ThreadQuery{})
	slices.Sort(stored)
	slices.Sort(applied)
	f.list("threads", stored, applied...)
	f.equal("calls charged", f.calls(), len(applied))
}
