package weft_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

const (
	loopSteps    = 1000
	messageBytes = 500
)

type Counter struct {
	N int `json:"n"`
}

var counter = weft.Sum(func(s *Counter) *int { return &s.N })

// loopApp is one node that goes to itself until it has run loopSteps times.
func loopApp(t testing.TB) *weft.App[Counter] {
	g := weft.New(counter)
	g.Node("add", func(Ctx, Counter) (Cmd, error) { return weft.Update(counter.Add(1)), nil })
	g.Edge(weft.Start, "add")
	g.Route("add", func(_ Ctx, s Counter) (Cmd, error) {
		if s.N < loopSteps {
			return weft.Goto("add"), nil
		}
		return nil, nil
	})
	return compile(t, g)
}

func benchLoop(b *testing.B, on func(*weft.App[Counter]) invoker[Counter]) {
	app := loopApp(b)
	b.ReportAllocs()
	for b.Loop() {
		equal(b, run(b, on(app), weft.Update(), nil).Values().N, loopSteps)
	}
	reportPer(b, loopSteps, "µs/step")
}

func reportPer(b *testing.B, n int, unit string) {
	b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*n), unit)
}

// W1 is a loop of 1,000 steps without a store.
func BenchmarkW1(b *testing.B) {
	benchLoop(b, func(app *weft.App[Counter]) invoker[Counter] { return app })
}

// W2 is W1 with a checkpoint in memory after every step.
func BenchmarkW2(b *testing.B) {
	benchLoop(b, func(app *weft.App[Counter]) invoker[Counter] { return app.Thread(store.NewMemory(), key) })
}

// W2s is W1 with a synced commit to SQLite after every step.
func BenchmarkW2s(b *testing.B) {
	db, _ := openSQLite(b)
	n := 0
	benchLoop(b, func(app *weft.App[Counter]) invoker[Counter] {
		n++
		return app.Thread(db, weft.Key{ID: fmt.Sprint(n)})
	})
}

// sendApp sends to idle tasks, and then runs one node.
func sendApp(t testing.TB, tasks int) *weft.App[Counter] {
	g := weft.New(counter)
	receiver := weft.AddReceiver(g, "work", func(Ctx, int) (Cmd, error) { return nil, nil })
	g.Node("after", func(Ctx, Counter) (Cmd, error) { return weft.Update(counter.Add(1)), nil })
	g.Route(weft.Start, func(Ctx, Counter) (Cmd, error) { return receiver.Send(make([]int, tasks)...), nil })
	g.Edge("work", "after")
	return compile(t, g)
}

// W3 is a Send to 100 tasks without a store.
func BenchmarkW3(b *testing.B) {
	app := sendApp(b, 100)
	for b.Loop() {
		run(b, app, weft.Update(), nil)
	}
}

func BenchmarkSend(b *testing.B) {
	for _, where := range list("none", "memory") {
		for _, tasks := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("store=%s/tasks=%d", where, tasks), func(b *testing.B) {
				app := sendApp(b, tasks)
				for b.Loop() {
					var on invoker[Counter] = app
					if where == "memory" {
						on = app.Thread(store.NewMemory(), key)
					}
					run(b, on, weft.Update(), nil)
				}
				reportPer(b, tasks, "µs/task")
			})
		}
	}
}

type Chat struct {
	Messages []llm.Message `json:"messages"`
}

// chat runs turns that each add a message and a reply of random text to one
// thread, and returns how long each took.
func chat(t testing.TB, db store.Store, turns int) []time.Duration {
	random := rand.NewChaCha8([32]byte{})
	words := func() string {
		raw := make([]byte, messageBytes/2)
		_, _ = random.Read(raw)
		return hex.EncodeToString(raw)
	}
	messages := weft.Keyed(func(s *Chat) *[]llm.Message { return &s.Messages }, func(m *llm.Message) *string { return &m.ID })
	g, seen := weft.New(messages), 0
	g.Node("reply", func(_ Ctx, s Chat) (Cmd, error) {
		seen = len(s.Messages)
		return weft.Update(messages.Append(llm.Assistant(words()))), nil
	})
	g.Edge(weft.Start, "reply")
	thread, took := open(t, g, db), make([]time.Duration, turns)
	for i := range took {
		began := time.Now()
		run(t, thread, weft.Update(messages.Append(llm.User(words()))), nil)
		took[i] = time.Since(began)
	}
	equal(t, seen, 2*turns-1)
	return took
}

// chatOnDisk is chat on SQLite. It also returns the closed file's size over
// that of the messages' text.
func chatOnDisk(t testing.TB, turns int) ([]time.Duration, float64) {
	db, path := openSQLite(t)
	took := chat(t, db, turns)
	ok(t, db.Close())
	file, err := os.Stat(path)
	ok(t, err)
	return took, float64(file.Size()) / float64(2*turns*messageBytes)
}

// W4 is a thread of 1,000 turns on SQLite. last/first compares the median turn
// of the last hundred with that of the first hundred.
func BenchmarkW4(b *testing.B) {
	var first, last []time.Duration
	var size float64
	for b.Loop() {
		var took []time.Duration
		took, size = chatOnDisk(b, 1000)
		first, last = append(first, took[:100]...), append(last, took[900:]...)
	}
	slices.Sort(first)
	slices.Sort(last)
	reportPer(b, 1000, "µs/turn")
	b.ReportMetric(size, "db/messages")
	b.ReportMetric(float64(last[len(last)/2])/float64(first[len(first)/2]), "last/first")
}

// chatResult returns the result of a run whose state has so many messages.
func chatResult(t testing.TB, n int) *weft.Result[Chat] {
	messages := llm.Messages(func(s *Chat) *[]llm.Message { return &s.Messages })
	g := weft.New(messages)
	g.Edge(weft.Start, weft.End)
	return run(t, compile(t, g), weft.Update(messages.Append(slices.Repeat([]llm.Message{llm.User("hi")}, n)...)), nil)
}

// Values copies the state of W4 out of a result.
func BenchmarkValues(b *testing.B) {
	result := chatResult(b, 2000)
	for b.Loop() {
		equal(b, len(result.Values().Messages), 2000)
	}
}

// loadChat reads a chat with an App that has not cached it.
func loadChat(t testing.TB, db store.Store) []llm.Message {
	g := weft.New(llm.Messages(func(s *Chat) *[]llm.Message { return &s.Messages }))
	g.Edge(weft.Start, weft.End)
	state, err := open(t, g, db).State(t.Context())
	ok(t, err)
	return state.Values.Messages
}

// Load is the first read of W4's thread.
func BenchmarkLoad(b *testing.B) {
	db, _ := openSQLite(b)
	chat(b, db, 1000)
	b.ReportAllocs()
	for b.Loop() {
		equal(b, len(loadChat(b, db)), 2000)
	}
}

// The store is in memory, so that no sync hides the engine's own growth.
func BenchmarkTurns(b *testing.B) {
	for _, turns := range []int{1000, 10000} {
		b.Run(fmt.Sprintf("turns=%d", turns), func(b *testing.B) {
			for b.Loop() {
				chat(b, store.NewMemory(), turns)
			}
			reportPer(b, turns, "µs/turn")
		})
	}
}
