package anthropic_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/anthropic"
	"github.com/weft/weft/llm/internal/driver/drivertest"
)

var (
	events = drivertest.Events
	calls  = drivertest.Calls
)

type options = llm.ModelOptions

func open(t testing.TB, wire *drivertest.Wire, name string, o options) llm.Model {
	t.Helper()
	name, o.BaseURL, o.HTTPClient = cmp.Or(name, "claude-haiku-4-5"), "http://model.invalid/v1/", wire.Client()
	model, err := anthropic.New(name, &o)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func openThinking(t testing.TB, wire *drivertest.Wire) llm.Model {
	return open(t, wire, "", options{Reasoning: "low", NoCache: true})
}

func send(t *testing.T, model llm.Model, req *llm.Request) {
	t.Helper()
	if req.Messages == nil {
		req.Messages = []llm.Message{llm.User("hi")}
	}
	if _, err := drivertest.Generate(t, model, req); err != nil {
		t.Fatal(err)
	}
}

func start(index, block string) string {
	return `{"type":"content_block_start","index":` + index + `,"content_block":{` + block + `}}`
}

func delta(index, piece string) string {
	return `{"type":"content_block_delta","index":` + index + `,"delta":{` + piece + `}}`
}

func stop(reason string) string {
	return `{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":7}}`
}

var (
	begin = `{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":100,"cache_creation_input_tokens":20,"output_tokens":1}}}`
	hello = start("0", `"type":"text","text":"你好"`)
	begun = llm.Usage{InputTokens: 125, CachedTokens: 100, CacheWriteTokens: 20, OutputTokens: 1}
	ended = llm.Usage{InputTokens: 125, CachedTokens: 100, CacheWriteTokens: 20, OutputTokens: 7}

	interleaved = events(begin,
		start("0", `"type":"thinking"`), delta("0", `"thinking":"ponder"`), delta("0", `"signature":"SIG1"`),
		start("1", `"type":"redacted_thinking","data":"DATA"`),
		start("2", `"type":"text"`), delta("2", `"text":"Looking."`),
		start("3", `"type":"tool_use","id":"a","name":"f","input":{}`), delta("3", `"partial_json":"{\"q\":\"original\"}"`),
		start("4", `"type":"thinking"`), delta("4", `"signature":"SIG2"`),
		start("5", `"type":"tool_use","id":"b","name":"g","input":{}`),
		stop("tool_use"), `{"type":"message_stop"}`)
)

var replies = []drivertest.Case{
	{Name: "interleaved blocks", Reply: interleaved, Text: "Looking.", Reasoning: "ponder", Calls: calls("a", "f", `{"q":"original"}`, "b", "g", "{}"), Opaque: true, Usage: ended},
	{Name: "unknown blocks", Reply: events(begin, start("1", `"type":"server_tool_use"`), delta("1", `"partial_json":"{}"`), hello, stop("end_turn")), Text: "你好", Usage: ended},
	{Name: "plain JSON", Reply: `{"type":"message","content":[{"type":"tool_use","id":"a","name":"f","input":{"q":1}}],"stop_reason":"tool_use"}`, Calls: calls("a", "f", `{"q":1}`)},
	{Name: "output limit", Reply: events(begin, hello, start("1", `"type":"tool_use","id":"a","name":"f","input":{}`), stop("max_tokens")), Text: "你好", Truncated: true, Usage: ended},
	{Name: "window filled", Reply: events(begin, hello, stop("model_context_window_exceeded")), Text: "你好", Truncated: true, Usage: ended},
	{Name: "window full", Reply: events(begin, stop("model_context_window_exceeded")), Err: llm.ErrContextOverflow, Usage: ended},
	{Name: "refusal", Reply: events(begin, `{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"explanation":"policy"}}}`), Err: llm.ErrRefusal, Says: "policy", Usage: begun},
	{Name: "overloaded midway", Reply: events(begin, hello, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), Err: llm.ErrUnavailable, Says: "Overloaded", Usage: begun},
	{Name: "broken off", Reply: events(begin, hello), Err: llm.ErrUnavailable, Says: "broke off", Usage: begun},
	{Name: "wrong key", Status: 401, Reply: `{"error":{"type":"authentication_error"}}`, Err: llm.ErrAuth, Says: "set the API key"},
	{Name: "no credit", Status: 400, Reply: `{"error":{"message":"Your credit balance is too low"}}`, Err: llm.ErrQuota},

	{Name: "anthropic_tool_call.sse", Calls: calls("toolu_01MKSN7NHsBVKr7Jvw5pqCQq", "weather", `{"latitude": "52.5200", "longitude": "13.4050"}`), Usage: llm.Usage{InputTokens: 633, OutputTokens: 75}},
	{Name: "anthropic_no_args.jsonl", Text: "I'll update the issue list for you.", Calls: calls("toolu_01QE1WLsSVp5hy5Q3GmGTmjP", "updateIssueList", "{}"), Usage: llm.Usage{InputTokens: 565, OutputTokens: 48}},
	{Name: "anthropic_thinking.jsonl", Text: "925 ÷ 5 = 185", Reasoning: "The previous result…= 185", Opaque: true, Usage: llm.Usage{InputTokens: 69, OutputTokens: 53}},
	{Name: "anthropic_context_400.json", Status: 400, Err: llm.ErrContextOverflow, Says: "3333404 tokens"},
}

func TestReplies(t *testing.T) { drivertest.Run(t, replies, openThinking) }
func FuzzStream(f *testing.F)  { drivertest.Fuzz(f, replies, openThinking) }

func TestThinkingGoesBackInOrder(t *testing.T) {
	wire := &drivertest.Wire{Reply: interleaved}
	model := openThinking(t, wire)
	message := drivertest.Stored(t, model)
	if regexp.MustCompile("ponder|original|Looking").Match(message.Opaque) {
		t.Errorf("Opaque repeats the message: %s", message.Opaque)
	}
	message.Content, message.ToolCalls[0].Arguments = "看一下，稍等", `{"q":2}`
	send(t, model, drivertest.Answered(message))
	wire.Expect(t, "thinking", `{"type":"enabled","budget_tokens":2048}`, "messages.1.content", `[
		{"type":"thinking","thinking":"ponder","signature":"SIG1"},
		{"type":"redacted_thinking","data":"DATA"},
		{"type":"text","text":"看一下，稍等"},
		{"type":"tool_use","id":"a","name":"f","input":{"q":2}},
		{"type":"thinking","thinking":"","signature":"SIG2"},
		{"type":"tool_use","id":"b","name":"g","input":{}}]`,
		"messages.2.content.0.tool_use_id", `"a"`, "messages.2.content.1.tool_use_id", `"b"`)

	message.Reasoning = "edited"
	send(t, model, drivertest.Answered(message))
	if strings.Contains(wire.Body, "SIG") {
		t.Errorf("edited reasoning is sent with its signature: %s", wire.Body)
	}
}

func TestRequests(t *testing.T) {
	tools := []llm.ToolSpec{{Name: "f"}}
	const mark = `{"type":"ephemeral"}`
	chat := []llm.Message{llm.System("s"), llm.User("1"), llm.Assistant("a"), llm.User("2"), llm.Assistant("b"), llm.User("3")}
	for name, c := range map[string]struct {
		model string
		opts  options
		req   llm.Request
		want  []string
	}{
		"defaults": {"", options{Temperature: new(0.0)}, llm.Request{}, []string{"max_tokens", "64000", "temperature", "0", "thinking", "", "output_config", ""}},
		"caching": {"", options{}, llm.Request{Messages: chat}, []string{"system.0.cache_control", mark,
			"messages.0.content.0.cache_control", "", "messages.2.content.0.cache_control", mark, "messages.4.content.0.cache_control", mark}},
		"awkward history": {"", options{NoCache: true}, llm.Request{Messages: []llm.Message{llm.Assistant("hello"), llm.User(" "), llm.System("s"), llm.Assistant(""), llm.User("q"), llm.Assistant("a")}},
			[]string{"system", "", "messages.0.role", `"user"`, "messages.2.content", `[{"type":"text","text":"<system>\ns\n</system>"},{"type":"text","text":"q"}]`, "messages.4.role", `"user"`}},
		"only instructions": {"", options{}, llm.Request{Messages: chat[:1]}, []string{"messages.0.role", `"user"`}},
		"images": {"", options{}, llm.Request{Messages: []llm.Message{llm.User("", llm.Image{URL: "data:image/jpg;base64,AA=="}, llm.Image{URL: "https://h.invalid/a.png"})}},
			[]string{"messages.0.content.0.source", `{"type":"base64","media_type":"image/jpeg","data":"AA=="}`, "messages.0.content.1.source.type", `"url"`}},
		"budget fits the limit":    {"", options{Reasoning: "high", Temperature: new(0.0)}, llm.Request{MaxTokens: 2000}, []string{"thinking.budget_tokens", "1500", "temperature", ""}},
		"no room for a budget":     {"", options{Reasoning: "high"}, llm.Request{MaxTokens: 900}, []string{"thinking", ""}},
		"forcing stops a budget":   {"", options{Reasoning: "high"}, llm.Request{Tools: tools, ToolChoice: "f"}, []string{"thinking", "", "tool_choice", `{"type":"tool","name":"f"}`}},
		"a foreign loop stops one": {"", options{Reasoning: "high"}, *drivertest.Answered(llm.Assistant("", calls("a", "f", "{}")...)), []string{"thinking", ""}},
		"a finished one does not":  {"", options{Reasoning: "high"}, llm.Request{Messages: chat}, []string{"thinking.type", `"enabled"`}},
		"no temperature from 4.7":  {"claude-opus-4-7", options{Temperature: new(0.0)}, llm.Request{}, []string{"temperature", "", "thinking", ""}},
		"a date is not a version":  {"claude-opus-4-20250514", options{Temperature: new(1.5)}, llm.Request{}, []string{"temperature", "1", "max_tokens", "8192"}},
		"adaptive": {"claude-sonnet-5", options{Reasoning: "high"}, llm.Request{Tools: tools, ToolChoice: llm.ToolsRequired},
			[]string{"thinking", `{"type":"adaptive","display":"summarized"}`, "output_config.effort", `"high"`, "tool_choice.type", `"any"`}},
		"thinking off": {"claude-sonnet-5-5", options{Reasoning: "none"}, llm.Request{}, []string{"thinking", `{"type":"between_tools"}`}},
		"bound thinking": {"claude-fable-5-1", options{Reasoning: "none"}, llm.Request{Tools: tools, ToolChoice: "f"},
			[]string{"thinking.block_binding.prefix_mismatch_behavior", `"drop_block"`, "output_config.effort", `"low"`, "tool_choice", "", "messages.0.content.1.text", `"Answer by calling the tool f."`}},
	} {
		t.Run(name, func(t *testing.T) {
			wire := &drivertest.Wire{Reply: interleaved}
			send(t, open(t, wire, c.model, c.opts), &c.req)
			wire.Expect(t, c.want...)
		})
	}
}

func TestHeaders(t *testing.T) {
	wire := &drivertest.Wire{Reply: interleaved}
	send(t, open(t, wire, "claude-fable-5-1", options{APIKey: "key", Headers: map[string]string{"anthropic-beta": "mine"}}), &llm.Request{})
	r := wire.Request
	if r.URL.Path != "/v1/messages" || r.Header.Get("X-Api-Key") != "key" || r.Header.Get("Anthropic-Version") != "2023-06-01" ||
		r.Header.Get("Anthropic-Beta") != "mine,thinking-binding-controls-2026-08-01" {
		t.Errorf("%s with %v", r.URL, r.Header)
	}
}

func TestASchemaLosesItsBoundsAndKeepsItsOrder(t *testing.T) {
	wire := &drivertest.Wire{Reply: interleaved}
	schema := `{"properties":{"why":{"anyOf":[{"maxLength":9}]},"minimum":{"items":{"type":"integer","minimum":0}}}}`
	send(t, openThinking(t, wire), &llm.Request{Format: &llm.Format{Mode: llm.FormatSchema, Schema: json.RawMessage(schema)}})
	want := `"format":{"type":"json_schema","schema":{"properties":{"why":{"anyOf":[{}]},"minimum":{"items":{"type":"integer"}}},"additionalProperties":false}}`
	if !strings.Contains(wire.Body, want) {
		t.Error(wire.Body)
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"properties":{"a":{"items":[{"minimum":1}],"anyOf":[true]}},"$defs":{"":{"properties":null}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if json.Valid([]byte(schema)) {
			send(t, openThinking(t, &drivertest.Wire{Reply: events(stop("end_turn"))}), &llm.Request{Format: &llm.Format{Mode: llm.FormatSchema, Schema: json.RawMessage(schema)}})
		}
	})
}
