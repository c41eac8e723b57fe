package llmtest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

func chat(messages ...llm.Message) *llm.Request { return &llm.Request{Messages: messages} }

func hello() *llm.Request { return chat(llm.User("Hello")) }

func discard(llm.Delta) {}

func generate(t *testing.T, m llm.Model, req *llm.Request) *llm.Response {
	t.Helper()
	resp, err := m.Generate(t.Context(), req, discard)
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

func TestAScriptThatRunsOutSaysSo(t *testing.T) {
	m := llmtest.Script(llmtest.Say("one"))
	if _, err := m.Generate(t.Context(), chat(), discard); !errors.Is(err, llm.ErrRequest) {
		t.Errorf("an empty conversation gave %v", err)
	}
	if got := generate(t, m, hello()).Message.Content; got != "one" {
		t.Errorf("a refused request used up a reply: got %q", got)
	}
	_, err := m.Generate(t.Context(), hello(), discard)
	if err == nil || !strings.Contains(err.Error(), `call 2 of 1, after the user message "Hello"; add a reply`) {
		t.Errorf("got %v", err)
	}
}

func TestRequestsAreDeepCopies(t *testing.T) {
	m := llmtest.Script(llmtest.Say("ok"))
	req := chat(llm.User("Look", llm.Image{URL: "data:a"}))
	req.Temperature, req.Format = new(0.5), &llm.Format{Schema: []byte("{}")}
	generate(t, m, req)
	for _, r := range []*llm.Request{req, m.Requests()[0]} {
		r.Messages[0].Images[0].URL, *r.Temperature, r.Format.Schema[0] = "", 0, 'x'
	}
	if r := m.Requests()[0]; r.Messages[0].Images[0].URL != "data:a" || *r.Temperature != 0.5 || string(r.Format.Schema) != "{}" {
		t.Errorf("the request changed to %+v", r)
	}
}

func TestCallIDsAreUniqueInParallelAndAfterARestart(t *testing.T) {
	old := llm.ToolCall{ID: "call_2", Name: "f", Arguments: "{}"}
	req := chat(llm.User("Go"), llm.Assistant("", old), llm.ToolResult(old, ""))
	reply := llmtest.Call("f", "{}").Call("g", "{}")
	m := llmtest.Script(slices.Repeat([]llmtest.Reply{reply}, 8)...)
	var ids sync.Map
	ids.Store(old.ID, true)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			resp, err := m.Generate(t.Context(), req, discard)
			if err != nil || len(resp.Message.ToolCalls) != 2 {
				t.Errorf("got %+v, %v", resp, err)
				return
			}
			for _, c := range resp.Message.ToolCalls {
				if _, used := ids.LoadOrStore(c.ID, true); used {
					t.Errorf("id %q was used twice", c.ID)
				}
			}
		})
	}
	wg.Wait()
}

func TestUsageAndTheOutputLimit(t *testing.T) {
	for _, c := range []struct {
		name      string
		reply     llmtest.Reply
		limit     int
		output    string
		usage     llm.Usage
		truncated bool
	}{
		{"counted", llmtest.Say("123456789"), 0, "123456789", llm.Usage{InputTokens: 2, OutputTokens: 3}, false},
		{"just fits", llmtest.Say("1234 678"), 2, "1234 678", llm.Usage{InputTokens: 2, OutputTokens: 2}, false},
		{"between characters", llmtest.Say("北京 a"), 1, "北", llm.Usage{InputTokens: 2, OutputTokens: 1}, true},
		{"in arguments", llmtest.Call("f", `{"a":"long"}`).Call("g", "{}"), 2, `f{"a":"l`, llm.Usage{InputTokens: 2, OutputTokens: 2}, true},
		{"in reasoning", llmtest.Reply{Reasoning: "thinking", Text: "x"}, 1, "thin",
			llm.Usage{InputTokens: 2, OutputTokens: 1, ReasoningTokens: 1}, true},
		{"given", llmtest.Reply{Text: "abcd", Usage: llm.Usage{InputTokens: 9, OutputTokens: 100}}, 50, "ab",
			llm.Usage{InputTokens: 9, OutputTokens: 50}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			req, streamed := hello(), ""
			req.MaxTokens = c.limit
			resp, err := llmtest.Script(c.reply).Generate(t.Context(), req, func(d llm.Delta) {
				streamed += d.Reasoning + d.Text
				if d.ToolCall != nil {
					streamed += d.ToolCall.Name + d.ToolCall.Arguments
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			output := resp.Message.Reasoning + resp.Message.Content
			for _, call := range resp.Message.ToolCalls {
				output += call.Name + call.Arguments
			}
			if output != c.output || streamed != c.output || resp.Usage != c.usage || resp.Truncated != c.truncated {
				t.Errorf("streamed %q and returned %+v", streamed, resp)
			}
		})
	}
}

func TestInfoCanBeSet(t *testing.T) {
	m := llmtest.Script(llmtest.Say("too long"))
	if info := m.Info(); info.String() != "test:model" || *info.Price != (llm.Price{}) || info.Format != llm.FormatSchema {
		t.Errorf("the default is %+v", info)
	}
	m.SetInfo(llm.Info{Name: "small", MaxTokens: 1})
	if m.Info().String() != "test:small" || !generate(t, m, hello()).Truncated {
		t.Errorf("%+v is not in force", m.Info())
	}
}

func TestABrokenReplyIsStreamedAndBilled(t *testing.T) {
	var chunks []string
	m := llmtest.Script(llmtest.Reply{Chunks: []string{"a b", "cd"}, BreakOff: true})
	resp, err := m.Generate(t.Context(), hello(), func(d llm.Delta) { chunks = append(chunks, d.Text) })
	if !errors.Is(err, llm.ErrUnavailable) || !slices.Equal(chunks, []string{"a b", "cd"}) || resp.Usage.OutputTokens != 2 {
		t.Errorf("streamed %q, and returned %+v, %v", chunks, resp, err)
	}
}

func TestFailWrapsOnlyABareKind(t *testing.T) {
	own := errors.New("own")
	m := llmtest.Script(llmtest.Fail(llm.ErrQuota), llmtest.Fail(own))
	for _, want := range []error{llm.ErrQuota, own} {
		resp, err := m.Generate(t.Context(), hello(), discard)
		_, wrapped := errors.AsType[*llm.Error](err)
		if resp != nil || !errors.Is(err, want) || wrapped == errors.Is(want, own) {
			t.Errorf("Fail(%v) gave %+v, %#v", want, resp, err)
		}
	}
}

func TestWaitHoldsACallUntilItIsReleasedOrCancelled(t *testing.T) {
	for _, want := range []error{nil, context.Canceled} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			release, done := make(chan struct{}), make(chan error, 1)
			go func() {
				_, err := llmtest.Script(llmtest.Reply{Text: "ok", Wait: release}).Generate(ctx, hello(), discard)
				done <- err
			}()
			synctest.Wait()
			if len(done) > 0 {
				t.Fatal("the call did not wait")
			}
			if want == nil {
				close(release)
			} else {
				cancel()
			}
			if err := <-done; !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}
