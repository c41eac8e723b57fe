package weft_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

func questions(open []weft.OpenInterrupt) []string {
	asked := list()
	for _, i := range open {
		var q string
		_ = json.Unmarshal(i.Value, &q)
		asked = append(asked, q)
	}
	return asked
}

func TestARefusedAnswerLeavesTheThreadWaiting(t *testing.T) {
	g := chain(func(ctx Ctx, _ State) (Cmd, error) {
		n, err := weft.InterruptChecked(ctx, "q", func(n Note) error {
			if n.Text == "" {
				return errors.New("say something")
			}
			return nil
		})
		return weft.Update(text.Set(n.Text)), err
	})
	db := store.NewMemory()
	waiting := run(t, open(t, g, db), weft.Update(), nil).Interrupts
	for word, answer := range map[string]any{
		"number": 7, "null": nil, "txet": map[string]string{"txet": "x"}, "say something": Note{}, "JSON": make(chan int),
	} {
		runFails(t, open(t, g, db), weft.Resume(answer), nil, weft.ErrBadAnswer, word)
		equal(t, stateOf(t, open(t, g, db)).Interrupts, waiting)
		equal(t, rowOf(t, db).Status, store.Interrupted)
	}
	equal(t, run(t, open(t, g, db), weft.Resume(Note{Text: "好"}), nil).Values().Text, "好")
	runFails(t, open(t, g, db), weft.Resume("again"), nil, weft.ErrNotWaiting)
}

func TestSeveralInterruptsInANodeAreAnsweredInOrder(t *testing.T) {
	g := chain(func(ctx Ctx, _ State) (Cmd, error) {
		n, err := weft.Interrupt[int](ctx, "how many")
		if err != nil {
			return nil, err
		}
		sure, err := weft.Interrupt[bool](ctx, "sure")
		return weft.Update(count.Add(n), data.Set(sure)), err
	})
	db := store.NewMemory()
	equal(t, questions(run(t, open(t, g, db), weft.Update(), nil).Interrupts), list("how many"))
	equal(t, questions(run(t, open(t, g, db), weft.Resume(3), nil).Interrupts), list("sure"))
	got := run(t, open(t, g, db), weft.Resume(false), nil).Values()
	equal(t, []any{got.Count, got.Data}, []any{3, false})
}

func TestAnAnsweredParallelNodeDoesNotAskAgain(t *testing.T) {
	var runs atomic.Int64
	g, db := fan(counted(&runs, ask("x")), ask("y")), store.NewMemory()
	both := run(t, open(t, g, db), weft.Update(), nil).Interrupts
	runFails(t, open(t, g, db), weft.Resume("?"), nil, weft.ErrAmbiguous, both[0].ID, both[1].ID)
	equal(t, run(t, open(t, g, db), weft.Answer(both[0].ID, "X"), nil).Interrupts, both[1:])
	runFails(t, open(t, g, db), weft.Answer(both[0].ID, "X"), nil, weft.ErrNotWaiting)
	equal(t, run(t, open(t, g, db), weft.Resume("Y"), nil).Values().Log, list("x=X", "y=Y"))
	equal(t, runs.Load(), 2)
}

func TestScopedGoroutinesKeepTheirOwnIDsAndAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		g := chain(func(ctx Ctx, _ State) (Cmd, error) {
			var wg sync.WaitGroup
			answers, errs := make([]string, 3), make([]error, 3)
			for i, name := range list("a", "b", "c") {
				ctx, delay := weft.Scope(ctx, name), time.Duration(random.IntN(1000))
				wg.Go(func() {
					time.Sleep(delay)
					answers[i], errs[i] = weft.Interrupt[string](ctx, name)
				})
			}
			wg.Wait()
			return weft.Update(logs.Append(answers...)), errors.Join(errs...)
		})
		hex, seen := regexp.MustCompile(`^[0-9a-f]{32}$`), map[string]bool{}
		for range 100 {
			db := store.NewMemory()
			asked := run(t, open(t, g, db), weft.Update(), nil).Interrupts
			equal(t, questions(asked), list("a", "b", "c"))
			for _, i := range asked {
				if seen[i.ID] || !hex.MatchString(i.ID) {
					t.Fatalf("the id %q is malformed or used twice", i.ID)
				}
				seen[i.ID] = true
			}
			equal(t, run(t, open(t, g, db), nil, nil).Interrupts, asked)
			input := weft.Answer(asked[2].ID, "C").Answer(asked[0].ID, "A").Answer(asked[1].ID, "B")
			equal(t, run(t, open(t, g, db), input, nil).Values().Log, list("A", "B", "C"))
		}
	})
}

func TestAnAnswerIsNotReusedForASubgraphsNextInterrupt(t *testing.T) {
	g, db := around("outer", compile(t, around("inner", compile(t, chain(ask("n1"), ask("n2")))))), store.NewMemory()
	run(t, open(t, g, db), weft.Update(), nil)
	equal(t, questions(run(t, open(t, g, db), weft.Resume("one"), nil).Interrupts), list("n2"))
	equal(t, run(t, open(t, g, db), weft.Resume("two"), nil).Values().Log, list("n1=one", "n2=two"))
}

func TestWritesBesideAnAnswerApplyBeforeTheNodeRestarts(t *testing.T) {
	thread := open(t, chain(func(ctx Ctx, s State) (Cmd, error) { return ask(s.Text)(ctx, s) }), store.NewMemory())
	run(t, thread, weft.Update(text.Set("old")), nil)
	equal(t, run(t, thread, weft.Resume("yes").Update(text.Set("new")), nil).Values().Log, list("new=yes"))
}

func TestANewInputAbandonsTheQuestion(t *testing.T) {
	thread := open(t, chain(ask("q")), store.NewMemory())
	old := run(t, thread, weft.Update(), nil).Interrupts[0]
	run(t, thread, weft.Update(), nil)
	runFails(t, thread, weft.Answer(old.ID, "late"), nil, weft.ErrNotWaiting)
}

func TestANodeThatSwallowsTheInterruptStillPauses(t *testing.T) {
	result := run(t, compile(t, chain(func(ctx Ctx, _ State) (Cmd, error) {
		_, _ = weft.Interrupt[bool](ctx, "q")
		return weft.Update(logs.Append("went on")), nil
	})), weft.Update(), nil)
	equal(t, []any{result.Status, result.Values().Log}, []any{weft.Interrupted, list()})
}

func TestInterruptNeedsALiveNode(t *testing.T) {
	_, err := weft.Interrupt[bool](t.Context(), "q")
	wantErr(t, err, nil, "outside a node")
	var leaked Ctx
	run(t, open(t, chain(func(ctx Ctx, _ State) (Cmd, error) {
		leaked = ctx
		return nil, nil
	}), store.NewMemory()), weft.Update(), nil)
	_, err = weft.Interrupt[bool](leaked, "q")
	wantErr(t, err, nil, "has returned")
}

func TestBreakpointsPauseBeforeAndAfter(t *testing.T) {
	g := chain(say("a"), say("b"), say("c"))
	g.BreakAfter = list("b")
	thread := open(t, g, store.NewMemory())
	first := run(t, thread, weft.Update(), &weft.RunOptions{BreakBefore: list("b")})
	equal(t, []any{first.Status, first.Next, len(first.Interrupts)}, []any{weft.Interrupted, list("b"), 0})
	equal(t, run(t, thread, nil, nil).Next, list("c"))
	equal(t, run(t, thread, nil, nil).Values().Log, list("a", "b", "c"))
}

func TestAnAnswerWithAnEmptyIDAnswersNothing(t *testing.T) {
	thread := open(t, chain(ask("q")), store.NewMemory())
	run(t, thread, weft.Update(), nil)
	runFails(t, thread, weft.Answer("", "yes"), nil, weft.ErrNotWaiting)
}
