package weft_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/store"
)

func TestStorageGrowsLinearly(t *testing.T) {
	short, long := store.NewMemory(), store.NewMemory()
	chat(t, short, 100)
	chat(t, long, 200)
	if a, b := logBytes(t, short), logBytes(t, long); b > a*5/2 {
		t.Fatalf("100 turns take %d bytes, and 200 take %d", a, b)
	}
}

func TestALargeReplyDeepInSubgraphsIsStoredOnce(t *testing.T) {
	reply := strings.Repeat("x", 320<<10)
	inner := chain(func(ctx Ctx, _ State) (Cmd, error) {
		got, err := weft.Record(ctx, "model", nil, func(Ctx) (string, error) { return reply, nil })
		return weft.Update(logs.Append(got)), err
	}, ask("q"))
	g, db := around("outer", compile(t, around("inner", compile(t, inner)))), store.NewMemory()
	run(t, open(t, g, db), weft.Update(), nil)
	equal(t, len(run(t, open(t, g, db), weft.Resume("yes"), nil).Values().Log[0]), len(reply))
	if size := logBytes(t, db); size > len(reply)+8<<10 {
		t.Fatalf("a reply of %d bytes takes %d", len(reply), size)
	}
}

func TestTracedRequestsStoreAConversationOnce(t *testing.T) {
	size := func(turns int) int {
		db := store.NewMemory()
		thread := open(t, chain(func(ctx Ctx, s State) (Cmd, error) {
			request := engine.Traced{Head: "settings", Items: make([]any, s.Count)}
			_, err := weft.Record(ctx, "model", request, func(Ctx) (bool, error) { return true, nil })
			return weft.Update(count.Add(10)), err
		}), db)
		for range turns {
			run(t, thread, weft.Update(), nil)
		}
		return logBytes(t, db)
	}
	if a, b := size(50), size(100); b > a*5/2 {
		t.Fatalf("50 turns take %d bytes, and 100 take %d", a, b)
	}
}

func TestAValueNestedTooDeepIsRefusedAndTheThreadStaysReadable(t *testing.T) {
	deep := json.RawMessage(strings.Repeat("[", 9999) + strings.Repeat("]", 9999))
	record := func(input, value any) Fn {
		return func(ctx Ctx, _ State) (Cmd, error) {
			_, err := weft.Record(ctx, "fetch", input, func(Ctx) (any, error) { return value, nil })
			return nil, err
		}
	}
	for name, fn := range map[string]Fn{
		"write":    writes(data.Set(deep)),
		"result":   record(nil, deep),
		"request":  record(engine.Traced{Items: []any{deep}}, nil),
		"send":     func(Ctx, State) (Cmd, error) { return weft.Send("a", deep), nil },
		"question": func(ctx Ctx, _ State) (Cmd, error) { return weft.Interrupt[Cmd](ctx, deep) },
		"answer":   ask("q"),
	} {
		t.Run(name, func(t *testing.T) {
			db, input := store.NewMemory(), weft.Update()
			if name == "answer" {
				run(t, open(t, chain(fn), db), input, nil)
				input = weft.Resume(deep)
			}
			runFails(t, open(t, chain(fn), db), input, nil, nil, "1000 levels")
			equal(t, stateOf(t, open(t, chain(fn), db)).Next, list("a"))
		})
	}
}
