package wire_test

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
)

func encode(t *testing.T, v any, parts ...string) []byte {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if !strings.Contains(string(data), part) {
			t.Errorf("no %s in %s", part, data)
		}
	}
	return data
}

func TestAClientCanSendBackTheMessagesThatItGot(t *testing.T) {
	call := llm.ToolCall{ID: "c", Name: "f", Arguments: `{"a":1}`}
	failed := llm.ToolResult(call, "no")
	failed.IsError, failed.Artifact = true, json.RawMessage(`[1]`)
	sent := []llm.Message{llm.System("s"), llm.User("看", llm.Image{URL: "https://example.com/a.png"}), llm.Assistant("", call), failed}
	var back []llm.Message
	data := encode(t, wire.Values(weft.Map{"messages": sent})["messages"], `"type":"human"`, `"args":{"a":1}`, `"status":"error"`)
	if err := json.Unmarshal(data, &back); err != nil || !reflect.DeepEqual(back, sent) {
		t.Errorf("got %+v, %v", back, err)
	}
}

func TestBrokenCallsAreSetApartAndOpaqueDataStaysBehind(t *testing.T) {
	m := llm.Assistant("", llm.ToolCall{ID: "c", Name: "f", Arguments: `{"a`})
	m.Opaque = json.RawMessage(`"signature"`)
	if data := encode(t, wire.Message(m), `"tool_calls":[]`, `"type":"invalid_tool_call"`); strings.Contains(string(data), "signature") {
		t.Errorf("got %s", data)
	}
}

func TestATurnShowsALimitAndAnUnknownCost(t *testing.T) {
	for want, info := range map[string]llm.Info{
		`"status":"done","answer":"A long answer." "interrupts":[] "cost_usd":null`: {},
		`"status":"limited" "cost_usd":0`:                                           {MaxTokens: 1, Price: &llm.Price{}},
	} {
		app, err := agent.New(agent.Config{Model: llmtest.Script(llmtest.Say("A long answer.")).SetInfo(info)})
		if err != nil {
			t.Fatal(err)
		}
		result, err := app.Untyped().Invoke(t.Context(), agent.Say("hi"), nil)
		if err != nil {
			t.Fatal(err)
		}
		encode(t, wire.TurnOf("t", result), strings.Fields(want)...)
	}
}

func TestWorkThatOnlyRunsOnRequestIsNoBreakpoint(t *testing.T) {
	for optional, want := range map[bool]string{true: `"next":[]`, false: `"next":["more"]`} {
		g := weft.New[weft.Map]()
		g.Node("more", func(context.Context, weft.Map) (*weft.Command, error) { return nil, nil }).With(weft.NodeOptions{Optional: optional})
		g.Edge(weft.Start, "more")
		thread := expect.Must(g.Compile()).Thread(store.NewMemory(), weft.Key{ID: "t"})
		expect.Must(thread.Invoke(t.Context(), weft.Update(), &weft.RunOptions{BreakBefore: []string{"more"}}))
		encode(t, wire.Place{}.State(expect.Must(thread.State(t.Context())), false), want)
		encode(t, wire.Place{}.State(expect.Must(thread.History(t.Context(), nil))[0], false), want)
	}
}
