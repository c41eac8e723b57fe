package crash

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/store"
)

// pausedLog returns the rows of a thread that has been through a few runs of
// the random graph of a seed, one to a line.
func pausedLog(ctx context.Context, seed uint64) []byte {
	db := store.NewMemory()
	thread := randomApp(new(world), seed, ofOuter, ofInner).Untyped().Thread(db, key)
	for run := range 1 + seed%3 {
		input, _ := nextInput(expect.Must(thread.State(ctx)), 0)
		_, _ = thread.Invoke(ctx, input, &weft.RunOptions{RecursionLimit: 2 + int(run)}) // a failure makes a good log too
	}
	_, rows, _ := db.Read(ctx, key, store.Version{})
	return bytes.Join(rows, []byte("\n"))
}

// useLog does all that can be done with a thread. Anything may fail, but
// nothing may panic, not even inside a node, where it would be caught.
func useLog(t *testing.T, seed uint64, log []byte) {
	ctx, db := t.Context(), store.NewMemory()
	if _, err := db.Append(ctx, key, store.Append{Rows: bytes.Split(log, []byte("\n"))}); err != nil {
		return
	}
	app := randomApp(new(world), seed, ofOuter, ofInner).Untyped()
	check := func(_ any, err error) {
		if panicked := new(weft.PanicError); errors.As(err, &panicked) {
			t.Fatalf("%v\n%s\nthe log of seed %d:\n%s", err, panicked.Stack, seed, log)
		}
	}
	twin := func(id string) *weft.Thread[weft.Map] {
		check(nil, weft.Copy(ctx, db, key, id))
		return app.Thread(db, weft.Key{Owner: key.Owner, ID: id})
	}
	thread, opts := app.Thread(db, key), &weft.RunOptions{RecursionLimit: 3}
	if s, err := thread.State(ctx); err == nil {
		input, _ := nextInput(s, 0)
		check(twin("answer").Invoke(ctx, input, opts))
		check(twin("again").Invoke(ctx, nil, &weft.RunOptions{RecursionLimit: 3, RunID: s.RunID}))
		for _, task := range s.Tasks {
			check(twin("inside").UpdateState(ctx, turnInput(1), &weft.UpdateOptions{Inside: []string{task.Node}}))
		}
	}
	if history, _ := thread.History(ctx, &weft.HistoryOptions{Limit: 3}); len(history) > 0 {
		oldest := history[len(history)-1].ID
		check(thread.StateAt(ctx, oldest))
		check(twin("fork").Invoke(ctx, nil, &weft.RunOptions{RecursionLimit: 3, From: oldest}))
	}
	check(twin("input").Invoke(ctx, turnInput(1), opts))
	check(twin("amend").Invoke(ctx, turnInput(1).Goto("a"), opts))
	check(twin("update").UpdateState(ctx, turnInput(1), &weft.UpdateOptions{AsNode: "a"}))
	check(weft.Prune(ctx, db, key, weft.PruneOptions{Keep: 1}))
	check(thread.Invoke(ctx, nil, &weft.RunOptions{RecursionLimit: 3, Durability: weft.Exit, Keep: 1}))
}

// member matches a key of a JSON object, with its value if that is a scalar.
var member = regexp.MustCompile(`"\w+":(-?\d+|"[^"\\]*"|true|[\[{])`)

// damage changes a log so that it mostly stays JSON, as random bytes would not.
func damage(r *rand.Rand, log []byte) []byte {
	members := member.FindAllSubmatchIndex(log, -1)
	m, other := members[r.IntN(len(members))], members[r.IntN(len(members))]
	splice := func(from, to int, with string) []byte { return slices.Concat(log[:from], []byte(with), log[to:]) }
	scalar := log[m[2]] != '[' && log[m[2]] != '{'
	switch kind := r.IntN(4); {
	case kind == 0:
		return splice(m[0]+1, m[0]+1, "lost_")
	case kind == 1 || !scalar:
		extras := []string{
			`"hide":true,`, `"reset":true,`, `"src":"input",`, `"src":"update",`, `"s":-2,`, `"defer":["*"],`, `"defer":["__start__"],`, `"arg":1,`,
			`"parent":true,`, `"result":{},`, `"result":{"parent":true},`, `"pause":{},`, `"error":"x",`, `"shared":true,`, `"in":[{"f":"log"}],`, `"v":1,`,
		}
		return splice(m[0], m[0], extras[r.IntN(len(extras))])
	case kind == 2 && log[other[2]] != '[' && log[other[2]] != '{':
		return splice(m[2], m[3], string(log[other[2]:other[3]]))
	case log[m[2]] == '"':
		return splice(m[2], m[3], []string{`"__start__"`, `"worker"`, `"a"`, `""`, `"reduce"`, `"remove"`, `"clear"`, `null`}[r.IntN(8)])
	}
	return splice(m[2], m[3], []string{"0", "1", "2", "3", "-1", "4294967295"}[r.IntN(6)])
}

func TestDamagedLogNeverPanics(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, seed uint64, _ maker) {
		r, whole := rand.New(rand.NewPCG(seed, 2)), pausedLog(t.Context(), seed)
		for range 20 {
			log := whole
			for range 1 + r.IntN(3) {
				log = damage(r, log)
			}
			useLog(t, seed, log)
		}
	})
}

func FuzzThreadWithDamagedLog(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(seed, pausedLog(f.Context(), seed))
	}
	f.Fuzz(useLog)
}
