// Package drivertest tests drivers against canned replies, without a network.
package drivertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/llm"
)

// Wire is a transport that answers every request alike, and keeps the last.
type Wire struct {
	Status int
	Header http.Header
	Reply  string
	// Size, if not nil, gives the most bytes that each read returns.
	Size func() int

	Request *http.Request
	Body    string
}

// Client returns a client that reaches only w.
func (w *Wire) Client() *http.Client { return &http.Client{Transport: w} }

// RoundTrip implements [http.RoundTripper].
func (w *Wire) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	w.Request, w.Body = r, string(body)
	reply := io.NopCloser(&splitReader{strings.NewReader(w.Reply), w.Size})
	return &http.Response{StatusCode: cmp.Or(w.Status, http.StatusOK), Header: w.Header, Body: reply, Request: r}, err
}

type splitReader struct {
	io.Reader
	size func() int
}

func (s *splitReader) Read(p []byte) (int, error) {
	if s.size != nil {
		p = p[:min(len(p), s.size())]
	}
	return s.Reader.Read(p)
}

// Expect checks the last request. Each pair is a path such as
// "messages.0.role", and the JSON there or "" for nothing.
func (w *Wire) Expect(t testing.TB, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		var want any
		if pairs[i+1] != "" {
			if err := json.Unmarshal([]byte(pairs[i+1]), &want); err != nil {
				t.Fatalf("%s: %v", pairs[i], err)
			}
		}
		if got := w.At(pairs[i]); !reflect.DeepEqual(got, want) {
			text, _ := json.Marshal(got)
			t.Errorf("%s is %s, want %s", pairs[i], text, cmp.Or(pairs[i+1], "nothing"))
		}
	}
}

// At returns the value at a path in the last request, or nil.
func (w *Wire) At(path string) any {
	var value any
	_ = json.Unmarshal([]byte(w.Body), &value)
	for step := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		}
	}
	return value
}

// Events returns a stream with one event for each payload.
func Events(payloads ...string) string {
	return "data: " + strings.Join(payloads, "\n\ndata: ") + "\n\n"
}

// Sample returns a provider's recorded reply, or skips the test.
func Sample(t testing.TB, name string) string {
	t.Helper()
	dir := cmp.Or(os.Getenv("WEFT_SHARED"), filepath.Join("..", "..", "..", "shared"))
	data, err := os.ReadFile(filepath.Join(dir, "providers", "samples", name))
	if err != nil {
		t.Skipf("the recordings are not part of the repository; set WEFT_SHARED: %v", err)
	}
	if strings.HasSuffix(name, ".jsonl") {
		return Events(strings.Split(strings.TrimSpace(string(data)), "\n")...)
	}
	return string(data)
}

// Generate calls a model, and checks the contract of [llm.Model]: the request
// is unchanged, a failure is an *llm.Error, and the deltas add up to the reply.
func Generate(t testing.TB, model llm.Model, req *llm.Request) (*llm.Response, error) {
	t.Helper()
	if req == nil {
		req = &llm.Request{Messages: []llm.Message{llm.User("hi")}}
	}
	before, _ := json.Marshal(req)
	var text, reasoning strings.Builder
	calls := map[int]llm.ToolCall{}
	resp, err := model.Generate(context.Background(), req, func(d llm.Delta) {
		text.WriteString(d.Text)
		reasoning.WriteString(d.Reasoning)
		if c := d.ToolCall; c != nil {
			sum := calls[d.ToolIndex]
			calls[d.ToolIndex] = llm.ToolCall{ID: sum.ID + c.ID, Name: sum.Name + c.Name, Arguments: sum.Arguments + c.Arguments}
		}
	})
	if after, _ := json.Marshal(req); !bytes.Equal(before, after) {
		t.Errorf("the request changed to %s", after)
	}
	if err != nil {
		if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Kind == nil || failure.Model != model.Info().String() {
			t.Errorf("the error %#v is not a complete *llm.Error", err)
		}
		return resp, err
	}
	m := resp.Message
	if m.Role != llm.RoleAssistant || m.Content != text.String() || m.Reasoning != reasoning.String() {
		t.Errorf("the deltas %q and %q do not add up to %+v", &text, &reasoning, m)
	}
	for i, call := range m.ToolCalls {
		if got := calls[i]; got.Arguments != call.Arguments || !strings.HasPrefix(call.Name, got.Name) || got.ID != "" && got.ID != call.ID {
			t.Errorf("the deltas of call %d add up to %+v, not %+v", i, got, call)
		}
	}
	return resp, nil
}

// Case is a provider's reply and what it means.
type Case struct {
	Name string
	// Reply is the body. If it is empty, Name is a recording's file.
	Reply  string
	Status int

	Text  string
	Calls []llm.ToolCall
	// Reasoning may have one "…" in place of its middle.
	Reasoning string
	Usage     llm.Usage
	Truncated bool
	// Opaque says that there is data to send back.
	Opaque bool
	// Err is the kind of failure, and Says a part of its text.
	Err  error
	Says string
}

// Run checks each case with its bytes split across reads in many ways, and
// with each kind of line end.
func Run(t *testing.T, cases []Case, open func(testing.TB, *Wire) llm.Model) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			if c.Reply == "" {
				c.Reply = Sample(t, c.Name)
			}
			random := rand.New(rand.NewPCG(1, 2))
			sizes := []func() int{nil, func() int { return 1 }, func() int { return 2 }, func() int { return 1 + random.IntN(9) }, func() int { return 1 + random.IntN(700) }}
			for _, reply := range []string{c.Reply, "\uFEFF" + strings.ReplaceAll(c.Reply, "\n", "\r\n"), strings.ReplaceAll(c.Reply, "\n", "\r")} {
				for _, size := range sizes {
					resp, err := Generate(t, open(t, &Wire{Status: c.Status, Reply: reply, Size: size}), nil)
					c.check(t, cmp.Or(resp, &llm.Response{}), err)
				}
			}
		})
	}
}

func (c Case) check(t *testing.T, resp *llm.Response, err error) {
	t.Helper()
	if !errors.Is(err, c.Err) || err != nil && !strings.Contains(err.Error(), c.Says) {
		t.Fatalf("error: %v\nwant %v, saying %q", err, c.Err, c.Says)
	}
	m := resp.Message
	reasoned := m.Reasoning == c.Reasoning
	if head, tail, ok := strings.Cut(c.Reasoning, "…"); ok {
		reasoned = strings.HasPrefix(m.Reasoning, head) && strings.HasSuffix(m.Reasoning, tail)
	}
	if m.Content != c.Text || !reasoned || !reflect.DeepEqual(m.ToolCalls, c.Calls) || resp.Usage != c.Usage || resp.Truncated != c.Truncated || (m.Opaque != nil) != c.Opaque {
		c.Reply = ""
		got, _ := json.Marshal(resp)
		t.Fatalf("got  %s\nwant %+v", got, c)
	}
}

// Fuzz checks that any reply keeps the contract, reads the same byte by byte,
// and can be sent back.
func Fuzz(f *testing.F, seeds []Case, open func(testing.TB, *Wire) llm.Model) {
	for _, c := range seeds {
		f.Add(c.Reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		model := open(t, &Wire{Reply: reply})
		whole, err := Generate(t, model, nil)
		split, splitErr := Generate(t, open(t, &Wire{Reply: reply, Size: func() int { return 1 }}), nil)
		if !reflect.DeepEqual(whole, split) || (err == nil) != (splitErr == nil) {
			t.Fatalf("whole: %+v, %v\nsplit: %+v, %v", whole, err, split, splitErr)
		}
		if err != nil {
			return
		}
		for i := range whole.Message.ToolCalls {
			whole.Message.ToolCalls[i].Arguments = "{}"
		}
		if _, err := Generate(t, model, &llm.Request{Messages: []llm.Message{llm.User("hi"), whole.Message}}); err != nil {
			t.Fatalf("sending the reply back: %v", err)
		}
	})
}

// Stored returns a reply's message as it comes back from a checkpoint.
func Stored(t testing.TB, model llm.Model) llm.Message {
	t.Helper()
	resp, err := Generate(t, model, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp.Message.Model = model.Info().String()
	data, err := json.Marshal(resp.Message)
	var m llm.Message
	if err := errors.Join(err, json.Unmarshal(data, &m)); err != nil {
		t.Fatal(err)
	}
	return m
}

// Answered returns a question, m, and a result for each of m's calls.
func Answered(m llm.Message) *llm.Request {
	messages := []llm.Message{llm.User("hi"), m}
	for _, call := range m.ToolCalls {
		messages = append(messages, llm.ToolResult(call, "ok"))
	}
	return &llm.Request{Messages: messages}
}

// Calls builds tool calls from an id, a name and arguments for each.
func Calls(fields ...string) []llm.ToolCall {
	var calls []llm.ToolCall
	for i := 0; i < len(fields); i += 3 {
		calls = append(calls, llm.ToolCall{ID: fields[i], Name: fields[i+1], Arguments: fields[i+2]})
	}
	return calls
}
