package storetest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/store"
)

func signalTests() []test {
	return []test{
		{"ASignalReadsBackAsItWasSent", signalReadsBack},
		{"SignalsComeByNameInTheOrderOfSending", signalsComeInOrder},
		{"SignalNumbersRiseWithTheClock", signalNumbersRiseWithClock},
		{"ASignalLeavesItsThreadAlone", signalLeavesThreadAlone},
		{"ARepeatedSignalDoesNothing", repeatedSignalDoesNothing},
		{"RivalSignalsAreEachKeptOnce", rivalSignals},
		{"ASignalIsItsOwners", signalIsItsOwners},
		{"SignalsGoWithTheirThread", signalsGoWithThread},
		{"BadSignalsAreInvalid", badSignals},
		{"SignalsObeyACancelledContext", signalsObeyCancelledContext},
	}
}

func (f *fixture) signals() store.SignalStore {
	signals, err := store.SignalsOf(f.db)
	if err != nil {
		f.Skip(err)
	}
	return signals
}

func signal(name, value, idempotencyKey string) store.Signal {
	return store.Signal{Name: name, Value: []byte(value), IdempotencyKey: idempotencyKey, Sent: time.Now()}
}

func (f *fixture) send(key store.Key, signals ...store.Signal) {
	f.Helper()
	for _, s := range signals {
		f.ok(f.signals().PutSignal(f.ctx, key, s))
	}
}

func (f *fixture) firstSignal(key store.Key, name string) store.Signal {
	f.Helper()
	s, err := f.signals().NextSignal(f.ctx, key, name, 0)
	f.ok(err)
	return s
}

// signalValues returns the values of a thread's signals of one name, as its waits
// would take them.
func (f *fixture) signalValues(key store.Key, name string) []string {
	f.Helper()
	var values []string
	var after int64
	for {
		s, err := f.signals().NextSignal(f.ctx, key, name, after)
		if errors.Is(err, store.ErrNotFound) {
			return values
		}
		f.ok(err)
		if s.Number <= after {
			f.Fatalf("the signal after number %d has the number %d", after, s.Number)
		}
		values, after = append(values, string(s.Value)), s.Number
	}
}

func signalReadsBack(f *fixture) {
	const value = `{"z": 1.0,  "a": "顺丰\u0000"}`
	sent := time.Date(2026, 12, 25, 8, 0, 0, 7e6, time.UTC)
	s := signal("已发货", value, "包裹 7")
	s.Sent = sent.Add(time.Microsecond)
	f.send(chat(), s)
	got := f.firstSignal(chat(), s.Name)
	f.list("the signal", []string{got.Name, string(got.Value), got.IdempotencyKey}, s.Name, value, s.IdempotencyKey)
	f.equal("Sent, to the millisecond", got.Sent.UTC(), sent)
	f.equal("a second reading", f.firstSignal(chat(), s.Name), got)
}

func signalsComeInOrder(f *fixture) {
	f.list("before any", f.signalValues(chat(), "x"))
	backdated := signal("x", "2", "")
	backdated.Sent, backdated.Number = time.Now().Add(-time.Hour), 1
	f.send(chat(), signal("x", "3", ""), signal("y", "4", ""), backdated, signal("x", "1", ""))
	f.list("one name", f.signalValues(chat(), "x"), "3", "2", "1")
	f.list("another", f.signalValues(chat(), "y"), "4")
	for _, name := range []string{"X", "%", "x "} {
		f.list("the name "+name, f.signalValues(chat(), name))
	}
}

// A copied log holds the number of the last signal that the original took.
func signalNumbersRiseWithClock(f *fixture) {
	copied := store.Key{Owner: alice, ID: "copy"}
	f.send(chat(), signal("x", "1", ""))
	taken := f.firstSignal(chat(), "x").Number
	waitUntil(time.Now().Add(2 * time.Millisecond))
	f.send(copied, signal("x", "2", ""))
	if later := f.firstSignal(copied, "x").Number; later <= taken {
		f.Errorf("a later signal to another thread has the number %d, want one above %d", later, taken)
	}
}

func signalLeavesThreadAlone(f *fixture) {
	f.send(chat(), signal("x", "1", ""))
	f.fails("a thread that has only a signal", errOf(f.db.Thread(f.ctx, chat())), store.ErrNotFound)
	v := f.add(chat(), store.Version{}, "a")
	before := f.thread(chat())
	f.send(chat(), signal("x", "2", ""))
	f.equal("the thread", f.thread(chat()), before)
	f.apply(chat(), store.Append{Expect: v, Rows: rows("b"), Replace: true})
	f.list("after the log was replaced", f.signalValues(chat(), "x"), "1", "2")
}

func repeatedSignalDoesNothing(f *fixture) {
	s := signal("x", "1", "k")
	f.send(chat(), s)
	first := f.firstSignal(chat(), "x")
	s.Sent = s.Sent.Add(time.Hour)
	f.send(chat(), s)
	f.fails("another value under the key", f.signals().PutSignal(f.ctx, chat(), signal("x", "2", "k")), store.ErrInvalid)
	f.fails("another name under the key", f.signals().PutSignal(f.ctx, chat(), signal("y", "1", "k")), store.ErrInvalid)
	f.equal("the first", f.firstSignal(chat(), "x"), first)
	f.list("under one key", f.signalValues(chat(), "x"), "1")
	f.list("the other name", f.signalValues(chat(), "y"))

	f.send(chat(), signal("x", "1", "K"), signal("x", "1", ""), signal("x", "1", ""))
	f.list("under another key, and none", f.signalValues(chat(), "x"), "1", "1", "1", "1")
	other := store.Key{Owner: alice, ID: "other"}
	f.send(other, signal("x", "2", "k"))
	f.list("the key in another thread", f.signalValues(other, "x"), "2")
}

func rivalSignals(f *fixture) {
	signals := f.signals()
	f.together(8, func(i int) error {
		return errors.Join(
			signals.PutSignal(f.ctx, chat(), signal("repeated", "1", "k")),
			signals.PutSignal(f.ctx, chat(), signal("each", strconv.Itoa(i), "")))
	})
	f.list("under one key", f.signalValues(chat(), "repeated"), "1")
	each := f.signalValues(chat(), "each")
	slices.Sort(each)
	f.list("under none", each, "0", "1", "2", "3", "4", "5", "6", "7")
}

func signalIsItsOwners(f *fixture) {
	f.send(chat(), signal("x", `"secret"`, "k"))
	others := []store.Key{{Owner: "bob", ID: "chat"}, {Owner: "Alice", ID: "chat"}, {ID: "chat"}}
	for _, key := range others {
		f.list("the signals of "+key.Owner, f.signalValues(key, "x"))
		f.send(key, signal("x", "1", "k"))
	}
	f.list("the first owner's", f.signalValues(chat(), "x"), `"secret"`)

	f.ok(f.db.DeleteOwner(f.ctx, alice))
	f.list("a deleted owner's, though it had no thread", f.signalValues(chat(), "x"))
	for _, key := range others {
		f.list("what is left to "+key.Owner, f.signalValues(key, "x"), "1")
	}
}

func signalsGoWithThread(f *fixture) {
	others := []store.Key{{Owner: alice, ID: "other"}, {Owner: "bob", ID: "chat"}}
	for _, key := range append(others, chat()) {
		f.send(key, signal("x", "1", "k"))
		f.add(key, store.Version{}, "a")
	}
	f.ok(f.db.Delete(f.ctx, chat()))
	f.list("a deleted thread's", f.signalValues(chat(), "x"))
	for _, key := range others {
		f.list("another thread's", f.signalValues(key, "x"), "1")
	}
	f.send(chat(), signal("x", "2", "k"))
	f.list("under the key that it had used", f.signalValues(chat(), "x"), "2")
}

func badSignals(f *fixture) {
	signals, longest := f.signals(), strings.Repeat("x", 256)
	for what, s := range map[string]store.Signal{
		"no name":              signal("", "1", ""),
		"a blank name":         signal(" ", "1", ""),
		"a long name":          signal(longest+"x", "1", ""),
		"a name with a NUL":    signal("x\x00", "1", ""),
		"a name not in UTF-8":  signal("\xff", "1", ""),
		"a long key":           signal("x", "1", longest+"x"),
		"a key of two lines":   signal("x", "1", "a\nb"),
		"no value":             signal("x", "", ""),
		"a broken value":       signal("x", "{", ""),
		"a value not in UTF-8": signal("x", "\"\xff\"", ""),
		"a large value":        signal("x", string(sized(1<<20+1)), ""),
	} {
		f.fails(what, signals.PutSignal(f.ctx, chat(), s), store.ErrInvalid)
		f.fails("reading after "+what, errOf(signals.NextSignal(f.ctx, chat(), s.Name, 0)), store.ErrNotFound)
	}
	for _, key := range []store.Key{{Owner: alice}, {Owner: alice, ID: longest + "x"}, {Owner: "alice\x00", ID: "chat"}} {
		f.fails("PutSignal to a bad thread", signals.PutSignal(f.ctx, key, signal("x", "1", "")), store.ErrInvalid)
		f.fails("NextSignal of a bad thread", errOf(signals.NextSignal(f.ctx, key, "x", 0)), store.ErrInvalid)
	}

	largest := string(sized(1 << 20))
	f.send(chat(), signal(longest, largest, longest))
	f.list("a signal at the limits", f.signalValues(chat(), longest), largest)
}

func signalsObeyCancelledContext(f *fixture) {
	f.send(chat(), signal("x", "1", ""))
	ctx, cancel := context.WithCancel(f.ctx)
	cancel()
	f.fails("PutSignal", f.signals().PutSignal(ctx, chat(), signal("x", "2", "")), context.Canceled)
	f.fails("NextSignal", errOf(f.signals().NextSignal(ctx, chat(), "x", 0)), context.Canceled)
	f.list("the signals after that", f.signalValues(chat(), "x"), "1")
}
