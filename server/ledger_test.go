package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/openai"
	"github.com/weft/weft/store"
)

// biller is a provider that keeps its own bill: the input once a request has come,
// and as much output as it is allowed. A message that says "stall" gets no reply, but
// is billed for some that it wrote unseen.
type biller struct {
	tokens  atomic.Int64
	stalled chan struct{}
}

func (*biller) Info() llm.Info {
	return llm.Info{Provider: "test", Name: "biller", MaxTokens: 300, Price: &llm.Price{Input: 1, Output: 1}}
}

func (b *biller) Generate(ctx context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Response, error) {
	text := req.Messages[len(req.Messages)-1].Content
	usage := llm.Usage{InputTokens: len(text) / 4, OutputTokens: req.MaxTokens}
	b.tokens.Add(int64(usage.InputTokens))
	if strings.HasPrefix(text, "stall") {
		b.tokens.Add(int64(min(usage.OutputTokens, 150)))
		select {
		case b.stalled <- struct{}{}:
			<-ctx.Done()
		case <-ctx.Done():
		}
		return nil, ctx.Err()
	}
	b.tokens.Add(int64(usage.OutputTokens))
	return &llm.Response{Message: llm.Assistant("ok"), Usage: usage}, nil
}

// mortal is the store of a server that can die, and then stores nothing more.
type mortal struct {
	store.Store
	dead atomic.Bool
}

func (m *mortal) Append(ctx context.Context, key store.Key, a store.Append) (store.Version, error) {
	if m.dead.Load() {
		return store.Version{}, errors.New("the server has died")
	}
	return m.Store.Append(ctx, key, a)
}

func (m *mortal) Unwrap() store.Store { return m.Store }

func billedSite(t *testing.T, b *biller, db store.Store, limits Limits) (*site, *mortal) {
	m := new(mortal)
	return openSite(t, func(c *Config) {
		m.Store = c.Store
		if db != nil {
			m.Store = db
		}
		c.Store, c.Limits = m, limits
		c.Graphs["shop"] = Graph{App: must(agent.New(agent.Config{Model: b}))}
	}), m
}

func spentBy(s *site, owner string) (spent store.Usage) {
	for _, c := range must(s.cfg.Store.Usage(s.t.Context(), owner, store.UsageQuery{})) {
		spent = spent.Plus(c.Usage)
	}
	return spent
}

// spendAtOnce has 32 windows spend one day, on whichever site, while others stall
// and are cancelled, and the first site dies under one.
func spendAtOnce(t *testing.T, seed uint64, owner string, b *biller, sites []*site, first *mortal) {
	random := rand.New(rand.NewPCG(seed, 0))
	words := func() string { return strings.Repeat("word ", 20+random.IntN(200)) }
	anyone := func() visitor { return sites[random.IntN(len(sites))].as(owner) }
	for i := range 1 + random.IntN(3) {
		run := anyone().begin(fmt.Sprint("stalled", i), "stall "+words())
		<-b.stalled
		if i == 0 {
			first.dead.Store(true)
		}
		anyone().post(run+"/cancel", "")
		anyone().ended(run)
		first.dead.Store(false)
	}
	var all sync.WaitGroup
	for i := range 32 {
		v, text := anyone(), words()
		all.Go(func() {
			got := v.chat(fmt.Sprint(i), text)
			for n := 0; got.status == 200; n++ {
				got = v.chat(fmt.Sprint(i, "-", n), text)
			}
			if got.status != 429 {
				t.Errorf("got %d %s", got.status, got.body)
			}
		})
	}
	all.Wait()
}

func TestTheDaysLimitHoldsAcrossRunsAndServers(t *testing.T) {
	const tokens = 20_000
	for name, limits := range map[string]Limits{"sqlite": {DailyTokens: tokens}, "postgres": {DailyCost: tokens / 1e6}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			limits.RequestsPerSecond, limits.RunningRuns = -1, 32
			b := &biller{stalled: make(chan struct{})}
			var db store.Store
			if name == "postgres" {
				db = openPostgres(t)
			}
			s, first := billedSite(t, b, db, limits)
			sites := []*site{s}
			if db != nil {
				other, _ := billedSite(t, b, db, limits)
				sites = append(sites, other)
			}
			for seed := range uint64(3) {
				owner := fmt.Sprint("owner", seed)
				b.tokens.Store(0)
				spendAtOnce(t, seed, owner, b, sites, first)
				spent := spentBy(s, owner)
				bill, ledger := b.tokens.Load(), spent.InputTokens+spent.OutputTokens
				t.Logf("seed %d: the bill is %d, and the ledger %d", seed, bill, ledger)
				if bill > ledger || ledger > tokens || bill < tokens*9/10 {
					t.Errorf("seed %d: of %d tokens the bill is %d, and the ledger %d", seed, tokens, bill, ledger)
				}
			}
		})
	}
}

// watcher is a model that notes the context of its call, without keeping it alive.
type watcher struct {
	biller
	scope weak.Pointer[byte]
}

func (w *watcher) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	w.scope = weak.Make((*byte)(reflect.ValueOf(ctx.Value(engine.ScopeKey{})).UnsafePointer()))
	return w.biller.Generate(ctx, req, emit)
}

func TestACallThatHasEndedIsNotKeptInMemory(t *testing.T) {
	w := new(watcher)
	s := openSite(t, func(c *Config) {
		c.Limits.DailyTokens = 20_000
		c.Graphs["shop"] = Graph{App: must(agent.New(agent.Config{Model: w}))}
	})
	if got := s.as("alice").chat("t", "hi"); got.status != 200 {
		t.Fatalf("got %d %s", got.status, got.body)
	}
	for range 200 { // Not for as long as a hold's timer runs.
		runtime.GC()
		if w.scope.Value() == nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the call's scope, which holds its whole request, is still in use")
}

func TestANodeThatIgnoresItsContextIsFenced(t *testing.T) {
	entered, free, returned := make(chan struct{}), make(chan struct{}), make(chan struct{})
	g := weft.New(agent.Messages)
	g.Node("deaf", func(ctx context.Context, s agent.State) (*weft.Command, error) {
		text := s.Messages[len(s.Messages)-1].Content
		if text == "block" {
			defer close(returned)
			close(entered)
			<-free
			_, _ = weft.Record(context.WithoutCancel(ctx), "late", nil, func(context.Context) (int, error) { return 1, nil })
		}
		return weft.Update(agent.Messages.Append(llm.Assistant("re: " + text))), nil
	})
	g.Edge(weft.Start, "deaf")
	s := newSite(t, func(c *Config) { c.Graphs["shop"] = Graph{App: must(g.Compile())} })
	alice, key := s.as("alice"), store.Key{Owner: "alice", ID: "t"}
	run := alice.begin("t", "block")
	<-entered
	alice.post(run+"/cancel", "")
	alice.ended(run).has("status", "interrupted")
	alice.get("/threads/t").has("status", "interrupted")

	before := must(s.cfg.Store.Thread(t.Context(), key)).Version
	close(free)
	<-returned
	if after := must(s.cfg.Store.Thread(t.Context(), key)).Version; after != before {
		t.Errorf("the fenced run took the thread from %v to %v", before, after)
	}
	alice.chat("t", "next").has("answer", "re: next")
}

func TestEmbeddingsForTheStoreRoutesCountTowardsTheDay(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"data": [{"embedding": [1]}], "usage": {"total_tokens": 50}}`)
	}))
	t.Cleanup(provider.Close)
	s := newSite(t, func(c *Config) {
		c.Store = store.WithEmbedder(c.Store, must(openai.NewEmbedder("e", &llm.ModelOptions{BaseURL: provider.URL})))
		c.Limits.DailyTokens = 100
	})
	alice := s.as("alice")
	put := func(text string) answer {
		return alice.do("PUT /store/items", `{"namespace": ["n"], "key": "k", "value": {"text": "`+text+`"}}`)
	}
	put(strings.Repeat("long ", 200)).is(429, "too little")
	put("short").is(204)
	alice.post("/store/items/search", `{"query": "brief"}`).is(200, "short")
	alice.get("/usage").has("0.agent", "store", "0.input_tokens", "100")
	put("more").is(429, "100 tokens")
	alice.post("/store/items/search", `{}`).is(200, "short")
}

func TestParallelStoreRequestsKeepTheDaysLimit(t *testing.T) {
	var bill atomic.Int64
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		bill.Add(50)
		_, _ = io.WriteString(w, `{"data": [{"embedding": [1]}], "usage": {"total_tokens": 50}}`)
	}))
	t.Cleanup(provider.Close)
	s := newSite(t, func(c *Config) {
		c.Store = store.WithEmbedder(c.Store, must(openai.NewEmbedder("e", &llm.ModelOptions{BaseURL: provider.URL})))
		c.Limits = Limits{DailyTokens: 300, RequestsPerSecond: -1}
	})
	var all sync.WaitGroup
	for i := range 32 {
		item := fmt.Sprintf(`{"namespace": ["n"], "key": "%d", "value": {"text": %q}}`, i, strings.Repeat("long ", 40))
		all.Go(func() { s.as("alice").do("PUT /store/items", item) })
	}
	all.Wait()
	if spent := spentBy(s, "alice").InputTokens; spent != bill.Load() || spent < 200 || spent > 300 {
		t.Errorf("of 300 tokens the bill is %d, and the ledger %d", bill.Load(), spent)
	}
}

func TestACallThatDoesNotFitTheDayIsRefusedAsTheDays(t *testing.T) {
	s, _ := billedSite(t, new(biller), nil, Limits{DailyTokens: 500})
	s.as("alice").chat("t", strings.Repeat("word ", 500)).is(429, "too little", "500 tokens", "midnight")
	s.as("alice").chat("u", "hi").has("answer", "ok")
}

func TestALostCallCostsTheTimeItRanAndNotAShareOfTheDay(t *testing.T) {
	for _, limits := range []Limits{{DailyTokens: 1e6}, {}} {
		b := &biller{stalled: make(chan struct{})}
		s, server := billedSite(t, b, nil, limits)
		s.stop()
		s.cfg.Graphs["shop"] = Graph{App: must(agent.New(agent.Config{Model: unbounded{b}}))}
		s.start()
		alice := s.as("alice")
		run := alice.begin("t", "stall")
		<-b.stalled
		server.dead.Store(true)
		alice.post(run+"/cancel", "")
		alice.ended(run)
		alice.get("/usage").has("*.model", "unknown", "*.output_tokens", "1200")
	}
}

// unbounded is a model whose output limit is not known.
type unbounded struct{ llm.Model }

func (unbounded) Info() llm.Info { return llm.Info{Name: "unbounded"} }
