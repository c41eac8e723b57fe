package llmtest_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

const (
	hi        = `"model":"m","messages":[{"role":"user","content":"Hi"}]`
	streamed  = hi + `,"stream":true`
	withUsage = streamed + `,"stream_options":{"include_usage":true}`
	schema    = hi + `,"response_format":{"type":"json_schema","json_schema":{"name":"r","schema":{}}}`
)

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func serve(t testing.TB, m llm.Model, opts *llmtest.ServerOptions) *llmtest.Server {
	s := llmtest.NewServer(m, opts)
	t.Cleanup(s.Close)
	return s
}

func send(method, url, body string) answer {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return answer{err: err}
	}
	req.Header.Set("Authorization", "Bearer right")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(data), err}
}

func post(s *llmtest.Server, fields string) answer {
	return send("POST", s.URL+"/chat/completions", "{"+fields+"}")
}

// expect checks the status, and that the body has the parts in order.
func (a answer) expect(t *testing.T, status int, parts ...string) {
	t.Helper()
	rest, found := a.body, true
	for _, part := range parts {
		_, rest, found = strings.Cut(rest, part)
		if !found {
			break
		}
	}
	if a.status != status || !found {
		t.Errorf("got %d %s (%v), want %d with %q", a.status, a.body, a.err, status, parts)
	}
}

func TestServerPassesTheRequestOn(t *testing.T) {
	m := llmtest.Script(llmtest.Say("ok"))
	s := serve(t, m, &llmtest.ServerOptions{APIKey: "right"})
	const fields = `"model":"m","temperature":0,"max_completion_tokens":7,"extra":1,"messages":[
		{"role":"developer","content":"Use JSON."},
		{"role":"user","content":[{"type":"text","text":"Look"},{"type":"image_url","image_url":{"url":"data:a"}}]},
		{"role":"assistant","content":null,"reasoning_content":"hm",
			"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"1"}],
		"tools":[{"type":"function","function":{"name":"f","description":"d","parameters":{}}}],
		"tool_choice":{"type":"function","function":{"name":"f"}},"response_format":{"type":"json_object"}`
	post(s, fields).expect(t, 200, `"finish_reason":"stop"`, `"content":"ok"`, `"completion_tokens":1`)

	call := llm.ToolCall{ID: "a", Name: "f", Arguments: "{}"}
	want := chat(llm.System("Use JSON."), llm.User("Look", llm.Image{URL: "data:a"}), llm.Assistant("", call), llm.ToolResult(call, "1"))
	want.Messages[2].Reasoning = "hm"
	want.Tools, want.ToolChoice = []llm.ToolSpec{{Name: "f", Description: "d", Schema: []byte("{}")}}, "f"
	want.Temperature, want.MaxTokens, want.Format = new(0.0), 7, &llm.Format{Mode: llm.FormatJSON}
	if got := m.Requests(); !reflect.DeepEqual(got, []*llm.Request{want}) {
		t.Errorf("the model got %+v, want %+v", got, want)
	}
	if got := s.Bodies(); len(got) != 1 || string(got[0]) != "{"+fields+"}" {
		t.Errorf("the bodies are %q", got)
	}
	send("GET", s.URL+"/models", "").expect(t, 200, `"id":"model"`)
	send("POST", s.URL+"/responses", "{}").expect(t, 404, "Invalid URL")
}

// mute returns its reply without emitting it.
type mute struct{ llm.Model }

func (m mute) Generate(ctx context.Context, req *llm.Request, _ func(llm.Delta)) (*llm.Response, error) {
	return m.Model.Generate(ctx, req, discard)
}

func TestServerReplies(t *testing.T) {
	m := llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply {
		return llmtest.Reply{Reasoning: "hm", Text: "One two"}.Call("f", "{}").Call("g", "{}")
	})
	s := serve(t, m, nil)
	post(s, withUsage).expect(t, 200, `"role":"assistant"`, `"reasoning_content":"hm"`, `"One "`, `"two"`,
		`{"function":{"arguments":"{","name":"f"},"id":"call_1","index":0,"type":"function"}`,
		`{"function":{"arguments":"}"},"index":0}`, `"id":"call_2","index":1`,
		`"finish_reason":"tool_calls"`, `"choices":[]`, `"total_tokens":5`, "}\n\ndata: [DONE]\n\n")
	post(s, hi).expect(t, 200, `"finish_reason":"tool_calls"`, `"One two"`, `"hm"`, `"name":"f"`, `"name":"g"`)
	post(s, hi+`,"max_tokens":1`).expect(t, 200, `"finish_reason":"length"`, `"content":"On"`)
	if a := post(s, streamed); strings.Contains(a.body, "usage") || a.header.Get("Content-Type") != "text/event-stream" {
		t.Errorf("without include_usage: %+v", a)
	}
	post(serve(t, mute{m}, nil), streamed).expect(t, 200, `"hm"`, `"One two"`, `"name":"f"`, `"name":"g"`, "[DONE]")
}

// refused maps the fields of a request to part of the reason for refusing it.
var refused = map[string]string{
	hi + `,`:                    "could not parse",
	`"messages":[]`:             "model parameter",
	`"model":"m"`:               "conversation is empty",
	hi + `,"max_tokens":0`:      "at least 1",
	hi + `,"temperature":3`:     "temperature",
	hi + `,"stream_options":{}`: "only allowed when 'stream'",

	hi + `,"tool_choice":"none"`:                       "only allowed when 'tools'",
	hi + `,"tools":[{"name":"f"}]`:                     "must be 'function'",
	hi + `,"response_format":{"type":"json_object"}`:   "the word 'json'",
	hi + `,"response_format":{"type":"json_schema"}`:   "must be an object",
	strings.Replace(schema, `"r"`, `"Page[T]"`, 1):     "does not match",
	strings.Replace(hi, "user", "human", 1):            "unknown role",
	strings.Replace(hi, "user", "tool", 1):             "follows no such call",
	strings.Replace(hi, `"Hi"`, "null", 1):             "not null",
	strings.Replace(hi, `"Hi"`, `[{"type":"x"}]`, 1):   "invalid part",
	strings.Replace(hi, `"Hi"`, `"Hi","name":"研究"`, 1): "does not match",

	hi + `,"tools":[{"type":"function","function":{"name":"f"}}],"tool_choice":"f"`: "'tool_choice' must be",
}

func TestServerRefusesWhatProvidersRefuse(t *testing.T) {
	m := llmtest.Script()
	s := serve(t, m, nil)
	for fields, why := range refused {
		post(s, fields).expect(t, 400, `{"error":`, why, "invalid_request_error")
	}
	post(serve(t, m, &llmtest.ServerOptions{APIKey: "other"}), hi).expect(t, 401, "invalid_api_key")
	for _, status := range []int{400, 422} {
		post(serve(t, m, &llmtest.ServerOptions{RefuseSchema: status}), schema).expect(t, status, "response_format", "unavailable")
	}
	if n := len(m.Requests()); n != 0 {
		t.Errorf("%d refused requests reached the model", n)
	}
}

func TestServerReportsTheModelsErrors(t *testing.T) {
	for _, c := range []struct {
		err    error
		status int
		body   string
	}{
		{llm.ErrAuth, 401, "invalid_api_key"},
		{llm.ErrQuota, 429, "insufficient_quota"},
		{llm.ErrRateLimit, 429, "rate_limit_exceeded"},
		{llm.ErrContextOverflow, 400, "context_length_exceeded"},
		{llm.ErrRefusal, 200, `"refusal":"`},
		{llm.ErrFormat, 400, "response_format"},
		{llm.ErrUnavailable, 503, "server_error"},
		{&llm.Error{Kind: llm.ErrUnavailable, Status: 529, Message: "busy"}, 529, "busy"},
		{errors.New("own"), 500, "own"},
	} {
		s := serve(t, llmtest.Script(llmtest.Fail(c.err), llmtest.Fail(c.err)), nil)
		post(s, hi).expect(t, c.status, c.body)
		post(s, streamed).expect(t, c.status, c.body)
	}
	err := &llm.Error{Kind: llm.ErrRateLimit, RetryAfter: 1500 * time.Millisecond, Final: true}
	h := post(serve(t, llmtest.Script(llmtest.Fail(err)), nil), hi).header
	if h.Get("Retry-After") != "2" || h.Get("Retry-After-Ms") != "1500" || h.Get("X-Should-Retry") != "false" {
		t.Errorf("the headers are %v", h)
	}
}

func TestServerFailsInTheMiddleOfAStream(t *testing.T) {
	s := serve(t, llmtest.Script(llmtest.Reply{Text: "Half", BreakOff: true}, llmtest.Reply{Text: "Half", Err: llm.ErrRateLimit}), nil)
	dropped, reported := post(s, streamed), post(s, streamed)
	dropped.expect(t, 200, "Half")
	reported.expect(t, 200, "Half", `data: {"error":`)
	if !errors.Is(dropped.err, io.ErrUnexpectedEOF) || reported.err != nil || strings.Contains(dropped.body+reported.body, "[DONE]") {
		t.Errorf("got %+v and %+v", dropped, reported)
	}
}

func TestCloseEndsACallThatWaits(t *testing.T) {
	called, done := make(chan struct{}), make(chan answer)
	s := serve(t, llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply {
		close(called)
		return llmtest.Reply{Wait: make(chan struct{})}
	}), nil)
	go func() { done <- post(s, hi) }()
	<-called
	s.Close()
	if a := <-done; a.err == nil {
		t.Errorf("got %+v, want a dropped connection", a)
	}
}

func FuzzServer(f *testing.F) {
	f.Add(withUsage)
	f.Add(schema)
	for fields := range refused {
		f.Add(fields)
	}
	s := serve(f, llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply { return llmtest.Say("ok") }), nil)
	f.Fuzz(func(t *testing.T, fields string) {
		if a := post(s, fields); a.err != nil || a.status != 200 && a.status != 400 {
			t.Errorf("got %+v", a)
		}
	})
}
