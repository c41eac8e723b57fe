// Package storetest checks an implementation of [store.Store] against every
// promise of that interface.
package storetest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/store"
)

// Run runs the suite as subtests of t. Each calls open for an empty store,
// which open should close with t.Cleanup. Those of [store.ContentStore] and of
// [store.SignalStore] are skipped for a store that is none.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	tests := slices.Concat(logTests(), ownerTests(), concurrencyTests(), itemTests(), searchTests(), refusalTests(),
		contentTests(), signalTests())
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) { test.run(&fixture{t, t.Context(), open(t)}) })
	}
}

type test struct {
	name string
	run  func(*fixture)
}

// fixture is one test's store. Its methods fail the test if the store fails.
type fixture struct {
	*testing.T
	ctx context.Context
	db  store.Store
}

const alice, day = "alice", "2026-12-25"

func chat() store.Key { return store.Key{Owner: alice, ID: "chat"} }

func rows(texts ...string) [][]byte {
	var rows [][]byte
	for _, text := range texts {
		rows = append(rows, []byte(text))
	}
	return rows
}

func oneCall() []store.Charge {
	return []store.Charge{{Day: day, Agent: "a", Model: "m", Usage: store.Usage{Calls: 1}}}
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) fails(what string, err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Errorf("%s: got error %v, want %q", what, err, want)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (f *fixture) list(what string, got []string, want ...string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Errorf("%s: got %.80q, want %.80q", what, got, want)
	}
}

// stamped checks that the store set a time, to the millisecond, after from.
func (f *fixture) stamped(what string, got, from time.Time) {
	f.Helper()
	if got.Nanosecond()%1e6 != 0 || got.Before(from.Truncate(time.Millisecond)) || got.After(time.Now().Add(time.Second)) {
		f.Errorf("%s is %v, want a whole millisecond from %v to now", what, got, from)
	}
}

// waitUntil returns once the clock is past t. A store reads the real clock.
func waitUntil(t time.Time) time.Time {
	for !time.Now().After(t) {
		time.Sleep(time.Millisecond)
	}
	return time.Now()
}

func (f *fixture) apply(key store.Key, a store.Append) store.Version {
	f.Helper()
	v, err := f.db.Append(f.ctx, key, a)
	f.ok(err)
	return v
}

func (f *fixture) add(key store.Key, expect store.Version, texts ...string) store.Version {
	f.Helper()
	return f.apply(key, store.Append{Expect: expect, Rows: rows(texts...)})
}

func (f *fixture) read(key store.Key, since store.Version) []string {
	f.Helper()
	thread, rows, err := f.db.Read(f.ctx, key, since)
	f.ok(err)
	f.equal("Read's thread against Thread's", thread, f.thread(key))
	var texts []string
	for _, row := range rows {
		texts = append(texts, string(row))
	}
	return texts
}

func (f *fixture) thread(key store.Key) store.Thread {
	f.Helper()
	thread, err := f.db.Thread(f.ctx, key)
	f.ok(err)
	return thread
}

func (f *fixture) threadIDs(owner string, q store.ThreadQuery) []string {
	f.Helper()
	threads, err := f.db.Threads(f.ctx, owner, q)
	f.ok(err)
	var ids []string
	for _, thread := range threads {
		f.equal("a listed thread", thread, f.thread(store.Key{Owner: owner, ID: thread.Key.ID}))
		ids = append(ids, thread.Key.ID)
	}
	return ids
}

func (f *fixture) usage(owner string, q store.UsageQuery) []store.Charge {
	f.Helper()
	charges, err := f.db.Usage(f.ctx, owner, q)
	f.ok(err)
	return charges
}
