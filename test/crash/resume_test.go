package crash

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
)

var (
	key      = weft.Key{Owner: "alice", ID: "main"}
	errFault = errors.New("the disk is gone")
)

// faulty is a store whose operation number failAt fails. An append does so
// before its commit, or after it if late is set.
type faulty struct {
	store.Store
	mu          sync.Mutex
	ops, failAt int
	late        bool
}

func (f *faulty) fails() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ops++
	return f.ops == f.failAt
}

func (f *faulty) Read(ctx context.Context, key store.Key, since store.Version) (store.Thread, [][]byte, error) {
	if f.fails() {
		return store.Thread{}, nil, errFault
	}
	return f.Store.Read(ctx, key, since)
}

func (f *faulty) Append(ctx context.Context, key store.Key, a store.Append) (store.Version, error) {
	if !f.fails() {
		return f.Store.Append(ctx, key, a)
	}
	if f.late {
		if _, err := f.Store.Append(ctx, key, a); err != nil {
			return store.Version{}, err
		}
	}
	return store.Version{}, errFault
}

// holds reports whether the log of a thread has this text in it.
func holds(s store.Store, key weft.Key, text string) bool {
	_, rows, _ := s.Read(context.Background(), key, store.Version{})
	return slices.ContainsFunc(rows, func(row []byte) bool { return bytes.Contains(row, []byte(text)) })
}

// rejected reports whether err is one that a random graph may rightly end in.
func rejected(err error) bool {
	return errors.Is(err, weft.ErrConflict) || errors.Is(err, weft.ErrUnknownKey)
}

func turnInput(turn int) *weft.Command {
	return weft.Update(ofMap.turn.Set(turn), ofMap.log.Append(fmt.Sprint("turn ", turn)))
}

// nextInput returns what a person would send a thread in order to get through
// so many turns, and false once it has.
func nextInput(s *weft.Snapshot[weft.Map], turns int) (*weft.Command, bool) {
	var answers *weft.Command
	for _, i := range s.Interrupts {
		n := hash("answer", string(i.Value))
		answers = answers.Answer(i.ID, n)
		if n%2 == 0 {
			break // leave the rest open
		}
	}
	if len(s.Tasks) > 0 {
		return answers, true
	}
	turn := view(s.Values).Turn
	return turnInput(turn + 1), turn < turns
}

// story is how a conversation went.
type story struct {
	// Runs is how each run ended, and Records what the log holds, sorted.
	Runs, Records []string
	Values        weft.Map
}

// conversation takes a thread through two turns, with a new App after each
// failure of the store.
type conversation struct {
	compile    maker
	durability weft.Durability
	// restart starts a stopped run again under its id, as a server does.
	// Otherwise the next input is chosen from the thread's state.
	restart bool
}

func (c conversation) play(t *testing.T, db *faulty) (s story) {
	t.Helper()
	w := &world{onCall: func(_ context.Context, call string) {
		if holds(db.Store, key, call) {
			t.Errorf("the call %s ran again, though its result was stored", call)
		}
	}}
	app := c.compile(w)
	for run := 0; ; run++ {
		snap := expect.Must(app.Thread(db.Store, key).State(t.Context()))
		input, more := nextInput(snap, 2)
		if !more {
			break
		}
		if run > 500 {
			t.Fatalf("the thread does not get past %v", snap.Next)
		}
		opts := &weft.RunOptions{RunID: fmt.Sprint("run", run), Durability: c.durability}
		result, err := app.Thread(db, key).Invoke(t.Context(), input, opts)
		if errors.Is(err, errFault) && errors.Is(err, weft.ErrStore) {
			app = c.compile(w)
			if !c.restart {
				continue
			}
			result, err = app.Thread(db, key).Invoke(t.Context(), input, opts)
		}
		if rejected(err) {
			return story{Runs: []string{"rejected"}}
		} else if err != nil {
			t.Fatal(err)
		}
		if c.restart {
			s.Runs = append(s.Runs, fmt.Sprint(result.Status, result.Next, len(result.Interrupts), hash(view(result.Values()))))
		}
	}
	s.Values = expect.Must(c.compile(w).Thread(db.Store, key).State(t.Context())).Values
	for _, e := range expect.Must(journal.Read(t.Context(), db.Store, key)).Entries {
		if e.Record != nil && e.Record.Value != nil {
			s.Records = append(s.Records, e.Record.Hash)
		}
	}
	slices.Sort(s.Records)
	return s
}

func TestStoppedAtAnyStoreOperationEndsTheSame(t *testing.T) {
	forSeeds(t, 9, func(t *testing.T, seed uint64, compile maker) {
		c := conversation{compile, []weft.Durability{weft.Sync, weft.Sync, weft.Async, weft.Sync, weft.Exit}[seed%5], seed%4 < 2}
		unbroken := &faulty{Store: store.NewMemory()}
		want := c.play(t, unbroken)
		// A long conversation is stopped at an even sample of its operations.
		for op, stride := 1, 1+unbroken.ops/40; op <= unbroken.ops; op += stride {
			for _, late := range []bool{false, true} {
				if got := c.play(t, &faulty{Store: store.NewMemory(), failAt: op, late: late}); text(got) != text(want) || t.Failed() {
					t.Fatalf("stopped at operation %d (committed: %v, %s, restarted: %v)\n got %s\nwant %s", op, late, c.durability, c.restart, text(got), text(want))
				}
			}
		}
	})
}

func TestRunThatIsStartedAgainStaysAtItsBreakpoint(t *testing.T) {
	for name, options := range map[string]weft.GraphOptions{"before": {BreakBefore: []string{"pay"}}, "after": {BreakAfter: []string{"plan"}}} {
		g := ofOuter.graph(false)
		g.GraphOptions = options
		for _, node := range []string{"plan", "pay"} {
			g.Node(node, func(context.Context, outer) (*weft.Command, error) { return weft.Update(ofOuter.log.Append(node)), nil })
		}
		g.Edge(weft.Start, "plan")
		g.Edge("plan", "pay")
		thread := expect.Must(g.Compile()).Thread(store.NewMemory(), key)
		for range 2 {
			if r := expect.Must(thread.Invoke(t.Context(), weft.Update(), &weft.RunOptions{RunID: "first"})); r.Status != weft.Interrupted {
				t.Errorf("%s: the run passed its own breakpoint, and wrote %v", name, r.Values().Log)
			}
		}
		if r := expect.Must(thread.Invoke(t.Context(), nil, &weft.RunOptions{RunID: "second"})); r.Status != weft.Done {
			t.Errorf("%s: the next run stopped before %v", name, r.Next)
		}
	}
}
