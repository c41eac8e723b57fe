package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

var errDisk = errors.New("the disk is gone")

// failing is a store that fails from its operation number at on. If landed is
// set, that one takes effect first, as when a process dies just after a commit.
type failing struct {
	store.Store
	at     int64
	landed bool
	ops    atomic.Int64
}

func (f *failing) Read(ctx context.Context, key store.Key, since store.Version) (store.Thread, [][]byte, error) {
	if f.ops.Add(1) >= f.at {
		return store.Thread{}, nil, errDisk
	}
	return f.Store.Read(ctx, key, since)
}

func (f *failing) Append(ctx context.Context, key store.Key, a store.Append) (store.Version, error) {
	n := f.ops.Add(1)
	if n < f.at {
		return f.Store.Append(ctx, key, a)
	}
	if n == f.at && f.landed {
		expect.Must(f.Store.Append(ctx, key, a))
	}
	return store.Version{}, errDisk
}

// diary notes each request that its models answer.
type diary struct {
	mu    sync.Mutex
	asked map[string]int
}

type noted struct {
	llm.Model
	*diary
}

func (n noted) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	resp, err := n.Model.Generate(ctx, req, emit)
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil {
		n.asked[req.Agent+"\n"+show(req.Messages)]++
	}
	return resp, err
}

func (d *diary) total() (n int64) {
	for _, times := range d.asked {
		n += int64(times)
	}
	return n
}

// crashable builds each kind of agent, on models that answer by the request alone.
var crashable = map[string]func(d *diary) weft.Compiled{
	"loop": func(d *diary) weft.Compiled {
		return loopOf(noted{searcher(5, "found"), d}, searchTool())
	},
	"loop with summaries": func(d *diary) weft.Compiled {
		model := llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
			last := req.Messages[len(req.Messages)-1].Content
			if req.Agent == "summary" {
				return say(fmt.Sprint("up to ", last[len(last)-8:]))
			}
			if n := strings.Count(last, "x"); n < 5 && req.ToolChoice == "" {
				return say(filler(40)).Call("search", `{"q":"`+strings.Repeat("x", n+1)+`"}`)
			}
			return say("found")
		})
		return expect.Must(agent.New(agent.Config{Model: noted{model, d}, Tools: []*tool.Tool{searchTool()},
			Middleware: []agent.Middleware{agent.Summary(&agent.SummaryOptions{Threshold: 100})}}))
	},
	"team": func(d *diary) weft.Compiled {
		router := llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
			switch text := show(req.Messages); {
			case strings.Contains(text, "article"):
				return route(agent.Finish, "")
			case strings.Contains(text, "facts"):
				return route("writer", "write")
			case strings.Contains(text, "cannot be used"):
				return route("researcher", "dig")
			}
			return say("I'll hand this to the researcher.")
		})
		return expect.Must(agent.NewSupervisor(agent.SupervisorConfig{Model: noted{router, d}, Workers: []agent.Worker{
			workerOf("researcher", noted{searcher(2, "facts"), d}, searchTool()), workerOf("writer", noted{always(say("article")), d}),
		}}))
	},
	"planner in a line":   func(d *diary) weft.Compiled { return crashablePlanner(d, "1 a", "2 b 1", "3 a 2") },
	"planner in parallel": func(d *diary) weft.Compiled { return crashablePlanner(d, "1 a", "2 b", "3 a 1 2") },
}

func crashablePlanner(d *diary, subtasks ...string) weft.Compiled {
	return expect.Must(agent.NewPlanner(agent.PlannerConfig{Model: noted{always(plan(subtasks...)), d}, Workers: []agent.Worker{
		workerOf("a", noted{searcher(1, "A"), d}, searchTool()), workerOf("b", noted{searcher(1, "B"), d}, searchTool()),
	}}))
}

func TestAResumeAfterAnyStoreFailureRepeatsNoFinishedModelCall(t *testing.T) {
	for name, build := range crashable {
		for _, budget := range []weft.Budget{{}, {Calls: 5}, {Tokens: 1500}} {
			t.Run(fmt.Sprintf("%s, %d calls, %d tokens", name, budget.Calls, budget.Tokens), func(t *testing.T) {
				parallel := strings.Contains(name, "parallel")
				whole := &diary{asked: map[string]int{}}
				want := expect.Must(threadOf(build(whole).Untyped()).Invoke(t.Context(), agent.Say("go"), &weft.RunOptions{Budget: budget}))
				for _, landed := range []bool{false, true} {
					for at := int64(1); ; at++ {
						db, d := new(store.Memory), &diary{asked: map[string]int{}}
						reported := map[string]bool{}
						opts := &weft.RunOptions{Budget: budget, RunID: "run", Observe: func(e weft.Event[weft.Map]) {
							if e.Kind == weft.EventRecord && e.Call.Name == "model" && e.Err == nil {
								expect.Equal(t, reported[e.Task+e.Call.Key], false)
								reported[e.Task+e.Call.Key] = true
							}
						}}
						_, err := build(d).Untyped().Thread(&failing{Store: db, at: at, landed: landed}, key).Invoke(t.Context(), agent.Say("go"), opts)
						if err == nil {
							expect.Equal(t, at > 3, true)
							break
						}
						expect.Equal(t, errors.Is(err, errDisk), true)
						// Only the reply that was being saved may be lost, and that of a
						// sibling in flight.
						lost := d.total()
						for _, c := range expect.Must(db.Usage(t.Context(), key.Owner, store.UsageQuery{})) {
							lost -= c.Usage.Calls
						}
						most := int64(0)
						if !landed {
							most++
						}
						if parallel {
							most++
						}
						got := expect.Must(build(d).Untyped().Thread(db, key).Invoke(t.Context(), agent.Say("go"), opts))
						if repeated := d.total() - int64(len(d.asked)); repeated > most || lost > most || got.Usage.Calls != d.total()-lost {
							t.Fatalf("failing at %d (landed %v) lost %d calls and repeated %d; %d were made and %d counted",
								at, landed, lost, repeated, d.total(), got.Usage.Calls)
						}
						// Which of two parallel tasks gets the end of a budget is not fixed.
						if parallel && budget != (weft.Budget{}) {
							expect.Equal(t, budget.Calls == 0 || got.Usage.Calls <= budget.Calls, true)
							expect.Equal(t, budget.Tokens == 0 || got.Usage.InputTokens+got.Usage.OutputTokens <= budget.Tokens, true)
						} else if show(messagesOf(got)) != show(messagesOf(want)) || !parallel && got.Usage != want.Usage {
							t.Fatalf("failing at %d (landed %v) gave %+v\n%s\nwant %+v\n%s", at, landed, got.Usage, show(messagesOf(got)), want.Usage, show(messagesOf(want)))
						}
					}
				}
			})
		}
	}
}

func TestAConfirmedToolNeverRunsTwiceWhereverTheStoreFails(t *testing.T) {
	for at := int64(1); ; at++ {
		pay, runs := echo("search")
		db := new(store.Memory)
		build := func() *weft.App[agent.State] {
			return guarded(searcher(1, "paid"), agent.Rule{Tool: "search", Confirm: true}, pay)
		}
		run(t, build().Thread(db, key), agent.Say("pay"))
		opts := &weft.RunOptions{RunID: "approval"}
		if _, err := build().Thread(&failing{Store: db, at: at}, key).Invoke(t.Context(), weft.Resume(agent.Approve()), opts); err == nil {
			return
		}
		r := expect.Must(build().Thread(db, key).Invoke(t.Context(), weft.Resume(agent.Approve()), opts))
		expect.Equal(t, answerOf(t, r).Content, "paid")
		expect.Equal(t, runs.Load(), 1)
	}
}
