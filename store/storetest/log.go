package storetest

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/store"
)

func logTests() []test {
	return []test{
		{"StepsOfARunAreReadAndFenced", stepsOfARun},
		{"AMissingThreadIsNotFound", missingThread},
		{"RowsComeBackInOrder", rowsInOrder},
		{"RowsAreOpaqueBytes", opaqueRows},
		{"ReadReturnsWhatFollowsSince", readSince},
		{"ReadStartsAtAnyRow", readFromAnyRow},
		{"EqualLargeRowsOutliveEachOther", equalLargeRows},
		{"AStaleAppendChangesNothing", staleAppend},
		{"ReplaceStartsAnIncarnation", replace},
		{"DeleteEndsAnIncarnation", deleteThread},
		{"StatusAndMetadataAreLaidOver", statusAndMetadata},
		{"ThreadsAreTimestamped", threadTimes},
		{"ThreadsAreListedNewestFirst", listThreads},
		{"ChargesAddUpByDayAgentAndModel", charges},
	}
}

func missingThread(f *fixture) {
	for _, since := range []store.Version{{}, {Incarnation: 7, Rows: 1}} {
		_, _, err := f.db.Read(f.ctx, chat(), since)
		f.fails("Read", err, store.ErrNotFound)
	}
	_, err := f.db.Thread(f.ctx, chat())
	f.fails("Thread", err, store.ErrNotFound)
	f.fails("Delete", f.db.Delete(f.ctx, chat()), store.ErrNotFound)
	_, err = f.db.Append(f.ctx, chat(), store.Append{Expect: store.Version{Incarnation: 7, Rows: 1}, Rows: rows("a")})
	f.fails("Append", err, store.ErrStale)
	f.list("threads", f.threadIDs(alice, store.ThreadQuery{}))
}

func rowsInOrder(f *fixture) {
	other := store.Key{Owner: alice, ID: "other"}
	first := f.add(chat(), store.Version{}, "b", "a")
	f.add(other, store.Version{}, "x")
	second := f.add(chat(), first, "c")
	if first.Incarnation == 0 {
		f.Error("the incarnation is 0")
	}
	f.equal("rows of the first version", first.Rows, int64(2))
	f.equal("second version", second, store.Version{Incarnation: first.Incarnation, Rows: 3})
	f.equal("the thread's version", f.thread(chat()).Version, second)
	f.equal("the thread's key", f.thread(chat()).Key, chat())
	f.list("log", f.read(chat(), store.Version{}), "b", "a", "c")
	f.list("the other log", f.read(other, store.Version{}), "x")
}

func opaqueRows(f *fixture) {
	want := []string{"", "", "\x00", "\xff\xfe\x00x", "007", "北京 🌏", strings.Repeat("long", 1<<19)}
	in := rows(want...)
	in[0] = nil
	f.apply(chat(), store.Append{Rows: in})
	f.list("log", f.read(chat(), store.Version{}), want...)
}

func readSince(f *fixture) {
	first := f.add(chat(), store.Version{}, "a")
	last := f.add(chat(), first, "b", "c")
	f.list("since the first", f.read(chat(), first), "b", "c")
	f.list("since the last", f.read(chat(), last))
	f.list("since another incarnation", f.read(chat(), store.Version{Incarnation: ^first.Incarnation, Rows: 3}), "a", "b", "c")
	for _, n := range []int64{-1, 4} {
		_, _, err := f.db.Read(f.ctx, chat(), store.Version{Incarnation: first.Incarnation, Rows: n})
		f.fails("since a row that the log lacks", err, store.ErrInvalid)
	}

	_, held, err := f.db.Read(f.ctx, chat(), store.Version{})
	f.ok(err)
	last = f.add(chat(), last, "d")
	held = append(held, []byte("mine"))
	f.list("log after a reader appended to its result", f.read(chat(), first), "b", "c", "d")
	f.apply(chat(), store.Append{Expect: last, Rows: rows("z"), Replace: true})
	f.equal("rows read before a replace", held, rows("a", "b", "c", "mine"))
}

// readFromAnyRow starts reads where no append ended, as a reader of snapshots does.
func readFromAnyRow(f *fixture) {
	large := strings.Repeat("large", 20_000)
	want := []string{"a", large, "", "b", large, "c"}
	v := f.add(chat(), f.add(chat(), store.Version{}, want[:4]...), want[4:]...)
	for n := range v.Rows + 1 {
		since := store.Version{Incarnation: v.Incarnation, Rows: n}
		f.list("the rows from "+strconv.FormatInt(n, 10), f.read(chat(), since), want[n:]...)
	}
}

// equalLargeRows holds a store that shares such rows to keeping them apart.
func equalLargeRows(f *fixture) {
	large := strings.Repeat("large", 20_000)
	replaced, kept := store.Key{Owner: alice, ID: "replaced"}, store.Key{Owner: alice, ID: "kept"}
	bobs := store.Key{Owner: "bob", ID: "chat"}
	for _, key := range []store.Key{chat(), replaced, kept, bobs} {
		f.add(key, store.Version{}, large, large)
	}
	f.ok(f.db.Delete(f.ctx, chat()))
	f.apply(replaced, store.Append{Expect: f.thread(replaced).Version, Rows: rows("small"), Replace: true})
	f.list("the owner's last thread with it", f.read(kept, store.Version{}), large, large)
	f.apply(kept, store.Append{Expect: f.thread(kept).Version, Rows: rows(large), Replace: true})
	f.list("that thread, replaced", f.read(kept, store.Version{}), large)
	f.ok(f.db.DeleteOwner(f.ctx, alice))
	f.list("another owner's", f.read(bobs, store.Version{}), large, large)
}

func staleAppend(f *fixture) {
	old := f.add(chat(), store.Version{}, "a")
	current := f.add(chat(), old, "b")
	before := f.thread(chat())
	for _, expect := range []store.Version{
		{}, old, {Rows: 2}, {Incarnation: current.Incarnation, Rows: 3}, {Incarnation: ^current.Incarnation, Rows: 2},
	} {
		for _, replace := range []bool{false, true} {
			_, err := f.db.Append(f.ctx, chat(), store.Append{
				Expect: expect, Rows: rows("x"), Replace: replace, Status: store.Failed,
				Metadata: map[string]json.RawMessage{"k": []byte("1")}, Charges: oneCall(),
			})
			f.fails("Append", err, store.ErrStale)
		}
	}
	f.equal("thread", f.thread(chat()), before)
	f.list("log", f.read(chat(), store.Version{}), "a", "b")
	f.equal("lines of usage", len(f.usage(alice, store.UsageQuery{})), 0)
}

func replace(f *fixture) {
	left, right := store.Key{Owner: alice, ID: "left"}, store.Key{Owner: alice, ID: "right"}
	f.apply(left, store.Append{Rows: rows("l"), Replace: true})
	old := f.apply(chat(), store.Append{
		Rows: rows("a", "b"), Status: store.Interrupted, Charges: oneCall(), Metadata: map[string]json.RawMessage{"k": []byte("1")},
	})
	f.add(right, store.Version{}, "r")
	want := f.thread(chat())

	v := f.apply(chat(), store.Append{Expect: old, Rows: rows("x"), Replace: true})
	if v.Rows != 1 || v.Incarnation == 0 || v.Incarnation == old.Incarnation {
		f.Errorf("version %+v after %+v, want one row of a new incarnation", v, old)
	}
	want.Version, want.Updated = f.add(chat(), v, "y"), f.thread(chat()).Updated
	f.equal("thread", f.thread(chat()), want)
	f.list("since the old incarnation", f.read(chat(), old), "x", "y")
	_, err := f.db.Append(f.ctx, chat(), store.Append{Expect: old, Rows: rows("late")})
	f.fails("a writer of the old incarnation, at the same length", err, store.ErrStale)
	f.equal("usage", f.usage(alice, store.UsageQuery{}), oneCall())
	f.list("its neighbours", append(f.read(left, store.Version{}), f.read(right, store.Version{})...), "l", "r")
}

func deleteThread(f *fixture) {
	kept := store.Key{Owner: alice, ID: "kept"}
	f.add(kept, store.Version{}, "k")
	old := f.apply(chat(), store.Append{
		Rows: rows("a"), Status: store.Busy, Charges: oneCall(), Metadata: map[string]json.RawMessage{"k": []byte("1")},
	})
	f.ok(f.db.Delete(f.ctx, chat()))
	_, _, err := f.db.Read(f.ctx, chat(), old)
	f.fails("Read", err, store.ErrNotFound)
	f.fails("a second Delete", f.db.Delete(f.ctx, chat()), store.ErrNotFound)
	f.list("the other thread", f.read(kept, store.Version{}), "k")
	f.equal("usage", f.usage(alice, store.UsageQuery{}), oneCall())

	f.add(chat(), store.Version{}, "new")
	_, err = f.db.Append(f.ctx, chat(), store.Append{Expect: old, Rows: rows("late")})
	f.fails("a writer of the deleted thread", err, store.ErrStale)
	f.list("since the deleted thread", f.read(chat(), old), "new")
	f.equal("status", f.thread(chat()).Status, store.Idle)
	f.equal("keys of metadata", len(f.thread(chat()).Metadata), 0)
}

func statusAndMetadata(f *fixture) {
	type metadata = map[string]json.RawMessage
	v := f.apply(chat(), store.Append{Rows: rows("a"), Metadata: metadata{
		"it's": []byte(`"<北京>"`), "a.b": []byte(`{"x":1}`), "n": []byte("1"),
	}})
	f.equal("default status", f.thread(chat()).Status, store.Idle)
	over := metadata{"a.b": []byte(`{"y":12345678901234567890.50}`), "n": []byte("null")}
	v = f.apply(chat(), store.Append{Expect: v, Rows: rows("b"), Status: store.Busy, Metadata: over})
	f.add(chat(), v, "c")

	clear(over["n"])
	clear(f.thread(chat()).Metadata["it's"])
	f.equal("status", f.thread(chat()).Status, store.Busy)
	f.equal("metadata", f.thread(chat()).Metadata, metadata{
		"it's": []byte(`"<北京>"`), "a.b": []byte(`{"y":12345678901234567890.50}`), "n": []byte("null"),
	})
}

func threadTimes(f *fixture) {
	start := time.Now()
	v := f.add(chat(), store.Version{}, "a")
	first := f.thread(chat())
	f.stamped("Created", first.Created, start)
	f.equal("Updated of a new thread", first.Updated, first.Created)

	later := waitUntil(first.Updated.Add(time.Millisecond))
	f.add(chat(), v, "b")
	f.equal("Created", f.thread(chat()).Created, first.Created)
	f.stamped("Updated", f.thread(chat()).Updated, later)
}

func listThreads(f *fixture) {
	for _, id := range []string{"c", "a", "d", "b"} {
		f.add(store.Key{Owner: alice, ID: id}, store.Version{}, "row")
	}
	for _, id := range []string{"c", "d"} {
		key := store.Key{Owner: alice, ID: id}
		f.apply(key, store.Append{Expect: f.thread(key).Version, Rows: rows("row"), Status: store.Interrupted})
	}
	f.list("all", f.threadIDs(alice, store.ThreadQuery{}), "d", "c", "b", "a")
	f.list("a page", f.threadIDs(alice, store.ThreadQuery{Limit: 2, Offset: 1}), "c", "b")
	f.list("the rest", f.threadIDs(alice, store.ThreadQuery{Offset: 3}), "a")
	f.list("past the end", f.threadIDs(alice, store.ThreadQuery{Offset: 9}))
	f.list("interrupted", f.threadIDs(alice, store.ThreadQuery{Status: store.Interrupted}), "d", "c")
	f.list("a page of the idle", f.threadIDs(alice, store.ThreadQuery{Status: store.Idle, Offset: 1}), "a")
}

func charges(f *fixture) {
	u := store.Usage{Calls: 1, InputTokens: 1 << 54, OutputTokens: 3, Cost: 0.1, Unpriced: 5}
	want := []store.Charge{
		{Day: "2026-01-31", Agent: "z", Model: "z", Usage: u},
		{Day: "2026-02-01", Agent: "", Model: "z", Usage: u},
		{Day: "2026-02-01", Agent: "助手", Model: "M", Usage: u},
		{Day: "2026-02-01", Agent: "助手", Model: "a", Usage: u},
		{Day: "2026-02-02", Agent: "a", Model: "a", Usage: u},
	}
	f.apply(chat(), store.Append{Rows: rows("a"), Charges: []store.Charge{want[4], want[3], want[0], want[3]}})
	f.apply(store.Key{Owner: alice, ID: "other"}, store.Append{Rows: rows("a"), Charges: []store.Charge{want[2]}})
	f.ok(f.db.AddUsage(f.ctx, alice, []store.Charge{want[1], want[3]}))
	f.ok(f.db.AddUsage(f.ctx, "bob", want))
	f.fails("AddUsage on no day", f.db.AddUsage(f.ctx, alice, []store.Charge{want[0], {}}), store.ErrInvalid)
	want[3].Usage = u.Plus(u).Plus(u)
	f.equal("all", f.usage(alice, store.UsageQuery{}), want)
	f.equal("from", f.usage(alice, store.UsageQuery{From: "2026-02-01"}), want[1:])
	f.equal("to", f.usage(alice, store.UsageQuery{To: "2026-02-01"}), want[:4])
	f.equal("one day", f.usage(alice, store.UsageQuery{From: "2026-02-01", To: "2026-02-01"}), want[1:4])
}

// stepsOfARun makes the appends that the engine makes most: one row, on a thread
// that stays Busy.
func stepsOfARun(f *fixture) {
	var want []string
	var before, v store.Version
	for i := range 5 {
		want = append(want, strconv.Itoa(i))
		before, v = v, f.apply(chat(), store.Append{Expect: v, Status: store.Busy, Rows: rows(want[i])})
		f.equal("version", f.thread(chat()).Version, v)
		f.list("rows", f.read(chat(), store.Version{}), want...)
		f.list("new rows", f.read(chat(), before), want[i])
	}
	_, err := f.db.Append(f.ctx, chat(), store.Append{Expect: before, Status: store.Busy, Rows: rows("late")})
	f.fails("an append to the version before", err, store.ErrStale)
	f.apply(chat(), store.Append{Expect: v, Status: store.Idle, Rows: rows("end")})
	f.list("the last rows", f.read(chat(), before), "4", "end")
}
