package crash

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"strconv"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
)

// outer is the state of a top-level graph, with a field of each kind.
type outer struct {
	Log    []string          `json:"log"`
	Cost   float64           `json:"cost"`
	Tags   map[string]string `json:"tags"`
	Notes  []note            `json:"notes"`
	Recent []string          `json:"recent"`
	Last   string            `json:"last"`
	// Laps only rises, which ends every cycle. Turn is set by inputs alone.
	Laps int `json:"laps"`
	Turn int `json:"turn"`
}

// inner is the state of a subgraph, which has a private field.
type inner struct {
	outer
	Memo []string `json:"memo"`
}

type note struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// handles are the fields of the state S. Only a subgraph's has memo.
type handles[S any] struct {
	log, memo weft.ListField[S, string]
	cost      weft.SumField[S, float64]
	tags      weft.MergeField[S, string, string]
	notes     weft.KeyedField[S, note]
	recent    weft.ReducerField[S, []string, string]
	last      weft.ValueField[S, string]
	laps      weft.SumField[S, int]
	turn      weft.ValueField[S, int]
}

func (h *handles[S]) graph(nested bool) *weft.Graph[S] {
	fields := []weft.Field[S]{h.log, h.cost, h.tags, h.notes, h.recent, h.last, h.laps, h.turn}
	if nested {
		fields = append(fields, h.memo)
	}
	return weft.New(fields...)
}

func noteName(n *note) *string { return &n.Name }

// lastThree is a reducer that depends on order, and changes its value in place.
func lastThree(recent []string, s string) []string {
	if len(recent) < 3 {
		return append(recent, s)
	}
	recent[0], recent[1], recent[2] = recent[1], recent[2], s
	return recent
}

func structHandles[S any](of func(*S) *outer) *handles[S] {
	return &handles[S]{
		log:    weft.List(func(s *S) *[]string { return &of(s).Log }),
		cost:   weft.Sum(func(s *S) *float64 { return &of(s).Cost }),
		tags:   weft.Merge(func(s *S) *map[string]string { return &of(s).Tags }),
		notes:  weft.Keyed(func(s *S) *[]note { return &of(s).Notes }, noteName),
		recent: weft.Reducer(func(s *S) *[]string { return &of(s).Recent }, lastThree),
		last:   weft.Value(func(s *S) *string { return &of(s).Last }),
		laps:   weft.Sum(func(s *S) *int { return &of(s).Laps }),
		turn:   weft.Value(func(s *S) *int { return &of(s).Turn }),
	}
}

var (
	ofOuter = structHandles(func(s *outer) *outer { return s })
	ofInner = func() *handles[inner] {
		h := structHandles(func(s *inner) *outer { return &s.outer })
		h.memo = weft.List(func(s *inner) *[]string { return &s.Memo })
		return h
	}()
	ofMap = &handles[weft.Map]{
		log:    weft.List(weft.Entry[[]string]("log")),
		memo:   weft.List(weft.Entry[[]string]("memo")),
		cost:   weft.Sum(weft.Entry[float64]("cost")),
		tags:   weft.Merge(weft.Entry[map[string]string]("tags")),
		notes:  weft.Keyed(weft.Entry[[]note]("notes"), noteName),
		recent: weft.Reducer(weft.Entry[[]string]("recent"), lastThree),
		last:   weft.Value(weft.Entry[string]("last")),
		laps:   weft.Sum(weft.Entry[int]("laps")),
		turn:   weft.Value(weft.Entry[int]("turn")),
	}
)

// A maker compiles the random graph of a seed, anew with each call.
type maker func(w *world) *weft.App[weft.Map]

// forSeeds runs a property for n seeds on each kind of state. WEFT_SEEDS
// replaces n, for a longer search.
func forSeeds(t *testing.T, n int, property func(t *testing.T, seed uint64, compile maker)) {
	if more, err := strconv.Atoi(os.Getenv("WEFT_SEEDS")); err == nil {
		n = more
	}
	for seed := range uint64(2 * n) {
		kind, compile := "struct", func(w *world) *weft.App[weft.Map] { return randomApp(w, seed, ofOuter, ofInner).Untyped() }
		if seed%2 == 1 {
			kind, compile = "map", func(w *world) *weft.App[weft.Map] { return randomApp(w, seed, ofMap, ofMap) }
		}
		t.Run(fmt.Sprint(kind, "/", seed), func(t *testing.T) {
			t.Parallel()
			property(t, seed, compile)
		})
	}
}

// view reads any form of the state.
func view(state any) inner {
	switch state := state.(type) {
	case inner:
		return state
	case outer:
		return inner{outer: state}
	}
	return decode[inner]([]byte(text(state)))
}

func decode[T any](data []byte) (v T) {
	if err := json.Unmarshal(data, &v); err != nil {
		panic(err)
	}
	return v
}

func hash(parts ...any) uint32 {
	h := fnv.New32a()
	fmt.Fprintln(h, parts...)
	return h.Sum32() >> 8
}

func text(v any) string { return string(expect.Must(json.Marshal(v))) }
