package openai_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver/drivertest"
	"github.com/weft/weft/llm/openai"
)

const (
	ownAddress   = "https://api.openai.com/v1" // Requests end at a drivertest.Wire.
	closedSchema = `{"type":"object","properties":{"a":{"type":"integer"}},"required":["a"],"additionalProperties":false}`
)

var twoTools = []llm.ToolSpec{{Name: "f", Description: "Finds.", Schema: json.RawMessage(closedSchema)}, {Name: "g"}}

func send(t *testing.T, model llm.Model, req *llm.Request) {
	t.Helper()
	if req.Messages == nil {
		req.Messages = []llm.Message{llm.User("hi")}
	}
	if _, err := drivertest.Generate(t, model, req); err != nil {
		t.Fatal(err)
	}
}

func TestChatRequests(t *testing.T) {
	awkward := []llm.Message{llm.System("a"), llm.System("b"), llm.User("hi"), llm.Assistant(" "), llm.System("c"), llm.Assistant("done")}
	for name, c := range map[string]struct {
		model string
		opts  options
		req   llm.Request
		want  []string
	}{
		"defaults": {want: []string{"stream", "true", "stream_options.include_usage", "true", "temperature", "", "max_tokens", "", "tools", ""}},
		"temperature 0 overrides": {"", options{Temperature: new(1.0), MaxTokens: 50}, llm.Request{Temperature: new(0.0), MaxTokens: 7},
			[]string{"temperature", "0", "max_tokens", "7"}},
		"reasoning model": {"gpt-5.6-luna", options{Temperature: new(0.0), MaxTokens: 50}, llm.Request{Tools: twoTools},
			[]string{"temperature", "", "max_tokens", "", "max_completion_tokens", "50", "reasoning_effort", `"none"`}},
		"extra body": {"", options{ExtraBody: map[string]any{"seed": 1, "stream_options": map[string]any{"x": 1}, "stream": nil}}, llm.Request{},
			[]string{"seed", "1", "stream_options", `{"include_usage":true,"x":1}`, "stream", ""}},
		"named tool": {"", options{}, llm.Request{Tools: twoTools, ToolChoice: "g"},
			[]string{"tool_choice", `{"type":"function","function":{"name":"g"}}`, "tools.1.function.parameters.type", `"object"`}},
		"choice without tools": {"", options{}, llm.Request{ToolChoice: llm.ToolsNone}, []string{"tool_choice", ""}},
		"image": {"", options{}, llm.Request{Messages: []llm.Message{llm.User("", llm.Image{URL: "data:image/png;base64,AA=="})}},
			[]string{"messages.0.content", `[{"type":"image_url","image_url":{"url":"data:image/png;base64,AA=="}}]`}},
		"strict schema": {"", options{}, llm.Request{Format: &llm.Format{Mode: llm.FormatSchema, Name: "Page[int]", Schema: json.RawMessage(closedSchema)}},
			[]string{"response_format", `{"type":"json_schema","json_schema":{"name":"Page_int_","strict":true,"schema":` + closedSchema + `}}`}},
		"optional property": {"", options{}, llm.Request{Format: &llm.Format{Mode: llm.FormatSchema, Schema: json.RawMessage(strings.Replace(closedSchema, `["a"]`, "[]", 1))}},
			[]string{"response_format.json_schema.strict", "false"}},
		"JSON mode names JSON": {"", options{}, llm.Request{Format: &llm.Format{Mode: llm.FormatJSON}},
			[]string{"response_format.type", `"json_object"`, "messages.0.content", `"Answer in JSON."`}},
		"failed tool": {"", options{}, llm.Request{Messages: []llm.Message{{Role: llm.RoleTool, ToolCallID: "a", Name: "f", Content: "timed out", IsError: true, Artifact: []byte("1")}}},
			[]string{"messages.0", `{"role":"tool","tool_call_id":"a","content":"Error: timed out"}`}},
		"awkward history for GPT": {"gpt-4o-mini", options{}, llm.Request{Messages: awkward},
			[]string{"messages", `[{"role":"system","content":"a\n\nb"},{"role":"user","content":"hi"},{"role":"system","content":"c"},{"role":"assistant","content":"done"}]`}},
		"awkward history for a chat template": {"", options{Provider: "llamacpp"}, llm.Request{Messages: awkward},
			[]string{"messages", `[{"role":"system","content":"a\n\nb"},{"role":"user","content":"hi\n\n<system>\nc\n</system>"},{"role":"assistant","content":"done"},{"role":"user","content":"Continue."}]`}},
		"DeepSeek by its address": {"", options{BaseURL: "https://api.deepseek.com"}, llm.Request{Tools: twoTools, ToolChoice: "g", Messages: []llm.Message{llm.User("a"), llm.Assistant("b")}},
			[]string{"messages.1.reasoning_content", `""`, "tool_choice", "", "tools.0.function.name", `"g"`, "messages.2.content", `"Answer by calling the tool g."`}},
		"DeepSeek without thinking": {"", options{Provider: "deepseek", Reasoning: "none"}, llm.Request{Tools: twoTools, ToolChoice: llm.ToolsRequired},
			[]string{"thinking.type", `"disabled"`, "reasoning_effort", "", "tool_choice", `"required"`}},
		"Kimi": {"kimi-k2.6", options{Provider: "kimi-cn", Temperature: new(0.0)}, llm.Request{Tools: twoTools, ToolChoice: llm.ToolsRequired, Messages: []llm.Message{llm.User("a"), llm.Assistant("b")}},
			[]string{"temperature", "", "tool_choice", "", "messages.1.reasoning_content", `" "`}},
		"Qwen":       {"", options{Provider: "qwen", Reasoning: "none"}, llm.Request{}, []string{"enable_thinking", "false"}},
		"vLLM":       {"", options{Provider: "vllm", Reasoning: "none"}, llm.Request{}, []string{"chat_template_kwargs", `{"enable_thinking":false}`}},
		"OpenRouter": {"", options{Provider: "openrouter", Reasoning: "low"}, llm.Request{}, []string{"reasoning.effort", `"low"`}},
		"Ollama":     {"", options{Provider: "ollama", MaxTokens: 5}, llm.Request{Tools: twoTools, ToolChoice: llm.ToolsNone}, []string{"tools", "", "tool_choice", "", "max_tokens", "5"}},
		"llama.cpp":  {"", options{Provider: "llamacpp"}, llm.Request{Tools: twoTools, ToolChoice: "g"}, []string{"tool_choice", `"required"`, "tools.0.function.name", `"g"`, "tools.1", ""}},
		"llama.cpp with tools forbidden": {"", options{Provider: "llamacpp"}, llm.Request{Tools: twoTools, ToolChoice: llm.ToolsNone},
			[]string{"tools", "", "tool_choice", ""}},
		"Gemini and a foreign call": {"gemini-3.7-flash", options{Provider: "gemini"}, *drivertest.Answered(llm.Assistant("", calls("a", "f", "{}")...)),
			[]string{"messages.1.tool_calls.0.extra_content.google.thought_signature", `"skip_thought_signature_validator"`}},
	} {
		t.Run(name, func(t *testing.T) {
			wire := &drivertest.Wire{Reply: greeting}
			send(t, open(t, wire, c.model, c.opts), &c.req)
			wire.Expect(t, c.want...)
		})
	}
}

func TestMistralGetsItsIDsAndOrder(t *testing.T) {
	wire := &drivertest.Wire{Reply: greeting}
	req := drivertest.Answered(llm.Assistant("", calls("toolu_01MKSN7NHs", "f", "{}")...))
	req.Messages = append(req.Messages, llm.User("never mind"))
	send(t, open(t, wire, "", options{Provider: "mistral"}), req)
	id, _ := wire.At("messages.1.tool_calls.0.id").(string)
	if !regexp.MustCompile(`^[a-zA-Z0-9]{9}$`).MatchString(id) {
		t.Errorf("the call's id is %q", id)
	}
	wire.Expect(t, "messages.2.tool_call_id", `"`+id+`"`, "messages.3.role", `"assistant"`, "messages.4.role", `"user"`, "stream_options", "")
}

var (
	oneCall        = fragments(`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"q\":\"original\"}"}}`)
	signedByGemini = events(oneCall, fragments(`{"index":0,"extra_content":{"google":{"thought_signature":"SIG"}}}`), stop)

	signedByOpenRouter = events(
		delta(`"reasoning":"pon","reasoning_details":[{"type":"reasoning.text","text":"pon","format":"x","index":0}]`),
		delta(`"reasoning":"der","reasoning_details":[{"type":"reasoning.text","text":"der","index":0}]`),
		delta(`"reasoning_details":[{"type":"reasoning.text","signature":"SIG","index":0},{"type":"reasoning.encrypted","id":"a","data":"DATA","index":1}]`),
		oneCall, stop)
)

func TestReasoningGoesBackAsItCame(t *testing.T) {
	inField := func(field string) string { return events(delta(`"`+field+`":"ponder"`), oneCall, stop) }
	for name, c := range map[string]struct {
		provider, reply string
		want            []string
	}{
		"reasoning_content": {"openai", inField("reasoning_content"), []string{"messages.1.reasoning_content", `"ponder"`, "messages.1.reasoning", ""}},
		"reasoning":         {"vllm", inField("reasoning"), []string{"messages.1.reasoning", `"ponder"`, "messages.1.reasoning_content", ""}},
		"never to Groq":     {"groq", inField("reasoning"), []string{"messages.1.reasoning", "", "messages.1.reasoning_content", ""}},
		"signed call":       {"gemini", signedByGemini, []string{"messages.1.tool_calls.0.extra_content.google.thought_signature", `"SIG"`}},
		"signed message": {"gemini", events(oneCall, delta(`"extra_content":{"vertex":{"thought_signature":"SIG"}}`), stop),
			[]string{"messages.1.extra_content.vertex.thought_signature", `"SIG"`, "messages.1.tool_calls.0.extra_content.vertex.thought_signature", `"SIG"`}},
		"details": {"openrouter", signedByOpenRouter, []string{"messages.1.reasoning_details",
			`[{"type":"reasoning.text","text":"ponder","signature":"SIG","format":"x","index":0},{"type":"reasoning.encrypted","id":"a","data":"DATA","index":1}]`}},
	} {
		t.Run(name, func(t *testing.T) {
			wire := &drivertest.Wire{Reply: c.reply}
			model := open(t, wire, "", options{Provider: c.provider})
			message := drivertest.Stored(t, model)
			if regexp.MustCompile("ponder|original").Match(message.Opaque) {
				t.Errorf("Opaque repeats the message: %s", message.Opaque)
			}
			message.ToolCalls[0].Arguments = `{"q":"edited"}`
			send(t, model, drivertest.Answered(message))
			wire.Expect(t, append(c.want, "messages.1.tool_calls.0.function.arguments", `"{\"q\":\"edited\"}"`)...)
		})
	}
}

func TestAddresses(t *testing.T) {
	for base, want := range map[string]string{
		ownAddress:                             ownAddress + "/responses",
		"https://eu.api.openai.com/v1/":        "https://eu.api.openai.com/v1/responses",
		"https://api.openai.com.invalid/v1":    "https://api.openai.com.invalid/v1/chat/completions",
		"http://h.invalid/v1/chat/completions": "http://h.invalid/v1/chat/completions",
		"http://h.invalid/d/?api-version=1":    "http://h.invalid/d/chat/completions?api-version=1",
	} {
		wire := &drivertest.Wire{Status: 500}
		_, _ = drivertest.Generate(t, open(t, wire, "", options{BaseURL: base, APIKey: " key\r\n", Headers: map[string]string{"x-team": "a"}}), nil)
		if r := wire.Request; r.URL.String() != want || r.Header.Get("Authorization") != "Bearer key" || r.Header.Get("X-Team") != "a" {
			t.Errorf("%q posts to %s with %v", base, r.URL, r.Header)
		}
	}
}

func TestNewNamesTheMistake(t *testing.T) {
	if _, err := openai.New(" ", nil); err == nil || !strings.Contains(err.Error(), "no model") {
		t.Errorf("without a name: %v", err)
	}
	for want, o := range map[string]options{
		"https://host/v1":  {BaseURL: "user:hunter2@localhost:8080"},
		"unknown API":      {API: "grpc"},
		"from 0 to 2":      {Temperature: new(3.0)},
		"output limit":     {MaxTokens: -1},
		"reasoning effort": {Reasoning: "lots"},
		"outside ASCII":    {APIKey: "hunter2，"},
		"header X":         {Headers: map[string]string{"X": "hunter2\r\nY: b"}},
		"extra body":       {ExtraBody: map[string]any{"f": func() {}}},
	} {
		if _, err := openai.New("m", &o); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}
