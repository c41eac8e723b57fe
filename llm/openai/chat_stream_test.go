package openai_test

import (
	"cmp"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver/drivertest"
	"github.com/weft/weft/llm/openai"
)

var (
	events = drivertest.Events
	calls  = drivertest.Calls
)

type options = llm.ModelOptions

func open(t testing.TB, wire *drivertest.Wire, name string, o options) *openai.Model {
	t.Helper()
	name, o.BaseURL = cmp.Or(name, "m"), cmp.Or(o.BaseURL, "http://model.invalid/v1")
	o.HTTPClient = wire.Client()
	model, err := openai.New(name, &o)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func openChat(t testing.TB, wire *drivertest.Wire) llm.Model { return open(t, wire, "", options{}) }

func delta(members string) string  { return `{"choices":[{"delta":{` + members + `}}]}` }
func fragments(list string) string { return delta(`"tool_calls":[` + list + `]`) }
func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

var (
	hello    = delta(`"content":"你好"`)
	stop     = finish("stop")
	counted  = `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}`
	nineTwo  = llm.Usage{InputTokens: 9, OutputTokens: 2}
	greeting = events(hello, stop, counted, "[DONE]")
)

var chatQuirks = []drivertest.Case{
	{Name: "usage in a last chunk", Reply: greeting, Text: "你好", Usage: nineTwo},
	{Name: "first chunk without choices", Reply: events(`{"choices":[],"error":null}`, hello, stop), Text: "你好"},
	{Name: "DONE without a finish reason", Reply: events(hello, "[DONE]"), Text: "你好"},
	{Name: "cut off after the finish reason", Reply: events(hello, stop) + `data: {"usa`, Text: "你好"},
	{Name: "text before a call that ends in stop", Reply: events(hello, fragments(`{"id":"a","function":{"name":"f","arguments":"{}"}}`), stop),
		Text: "你好", Calls: calls("a", "f", "{}")},
	{Name: "no index", Reply: events(fragments(`{"id":"a","function":{"name":"f","arguments":"{"}}`), fragments(`{"function":{"arguments":"}"}}`),
		fragments(`{"id":"b","function":{"name":"g","arguments":"{}"}}`), stop), Calls: calls("a", "f", "{}", "b", "g", "{}")},
	{Name: "no ids and one index", Reply: events(fragments(`{"index":0,"id":"","function":{"name":"f","arguments":"{\"q\":\"}\"}"}}`),
		fragments(`{"index":0,"id":"","function":{"name":"f","arguments":"{\"q\":2}"}}`), stop), Calls: calls("", "f", `{"q":"}"}`, "", "f", `{"q":2}`)},
	{Name: "name repeated whole", Reply: events(fragments(`{"index":0,"function":{"name":"find","arguments":"{\"q\":"}}`),
		fragments(`{"index":0,"function":{"name":"find","arguments":"{}}"}}`), fragments(`{"index":0,"function":{"name":"find"}}`), stop), Calls: calls("", "find", `{"q":{}}`)},
	{Name: "name in pieces", Reply: events(fragments(`{"index":0,"id":"a","function":{"name":"web_"}}`),
		fragments(`{"index":0,"function":{"name":"search"}}`), stop), Calls: calls("a", "web_search", "{}")},
	{Name: "one index twice in a chunk", Reply: events(fragments(`{"index":0,"id":"a","function":{"name":"f"}},{"index":0,"function":{"arguments":"{\"q\":1}"}}`), stop),
		Calls: calls("a", "f", `{"q":1}`)},
	{Name: "interleaved calls from index 1", Reply: events(fragments(`{"index":1,"id":"a","function":{"name":"f","arguments":"{\"a\""}}`),
		fragments(`{"index":2,"id":"b","function":{"name":"g","arguments":"{\"b\""}}`), fragments(`{"index":1,"id":"","function":{"name":"","arguments":":1}"}}`),
		fragments(`{"index":2,"function":{"arguments":":2}"}}`), stop), Calls: calls("a", "f", `{"a":1}`, "b", "g", `{"b":2}`)},
	{Name: "one id for two indexes", Reply: events(fragments(`{"index":0,"id":"a","function":{"name":"f"}},{"index":1,"id":"a","function":{"name":"g"}}`), stop),
		Calls: calls("a", "f", "{}", "a", "g", "{}")},
	{Name: "a new id on each fragment", Reply: events(fragments(`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`),
		fragments(`{"index":0,"id":"b","function":{"arguments":"}"}}`), stop), Calls: calls("a", "f", "{}")},
	{Name: "arguments as an object", Reply: events(fragments(`{"id":"a","function":{"name":"f","arguments":{"q":1}}}`), stop), Calls: calls("a", "f", `{"q":1}`)},
	{Name: "broken arguments stay broken", Reply: events(fragments(`{"id":"a","function":{"name":"f","arguments":"{\"q\": \"x"}}`), stop), Calls: calls("a", "f", `{"q": "x`)},
	{Name: "cut off before the arguments", Reply: events(fragments(`{"id":"a","function":{"name":"delete"}}`), finish("length")), Truncated: true},
	{Name: "content as an array", Reply: events(delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"4"}]`), stop), Text: "4", Reasoning: "hm"},
	{Name: "reasoning in both fields", Reply: events(delta(`"reasoning":"hm","reasoning_content":"hm"`), stop), Reasoning: "hm"},
	{Name: "usage on the choice", Reply: events(`{"choices":[{"finish_reason":"stop","usage":{"prompt_tokens":9,"completion_tokens":2,"cached_tokens":4}}]}`),
		Usage: llm.Usage{InputTokens: 9, CachedTokens: 4, OutputTokens: 2}},
	{Name: "usage under x_groq", Reply: events(stop, `{"x_groq":{"usage":{"prompt_tokens":9,"completion_tokens":2}}}`), Usage: nineTwo},
	{Name: "plain JSON", Reply: "\n\n" + `{"choices":[{"message":{"content":"hi","tool_calls":[{"function":{"name":"f"}},{"function":{"name":"f"}}]}}],"usage":{"prompt_tokens":9,"completion_tokens":2}}`,
		Text: "hi", Calls: calls("", "f", "{}", "", "f", "{}"), Usage: nineTwo},

	{Name: "no finish reason", Reply: events(hello, counted), Err: llm.ErrUnavailable, Says: "broke off", Usage: nineTwo},
	{Name: "half an event", Reply: events(hello) + `data: {"choi`, Err: llm.ErrUnavailable, Says: "broke off"},
	{Name: "only DONE", Reply: events("[DONE]"), Err: llm.ErrUnavailable, Says: "broke off"},
	{Name: "blank body", Reply: "\n", Err: llm.ErrUnavailable, Says: "empty"},
	{Name: "HTML", Reply: "<!doctype html><title>Sign in &amp; go</title>", Err: llm.ErrUnavailable, Says: "HTML page, not an API's answer (Sign in & go); check the base URL"},
	{Name: "plain text", Reply: "Ollama is running", Err: llm.ErrUnavailable, Says: "neither JSON nor an event stream: Ollama is running"},
	{Name: "JSON of another kind", Reply: `{"status":"ok"}`, Err: llm.ErrUnavailable, Says: "no answer"},
	{Name: "error with status 200", Reply: `{"error":{"code":"insufficient_quota","message":"pay"}}`, Err: llm.ErrQuota, Says: "pay"},
	{Name: "error event", Reply: events(hello) + "event: error\ndata: {\"error\":{\"message\":\"boom\"}}\n\n", Err: llm.ErrUnavailable, Says: "boom"},
	{Name: "error in a chunk", Reply: ": wait\n\n" + events(hello, `{"error":{"code":429,"message":"slow down"}}`, "[DONE]"), Err: llm.ErrRateLimit, Says: "slow down"},
	{Name: "out of resources", Reply: events(hello, finish("insufficient_system_resource")), Err: llm.ErrUnavailable, Says: "insufficient_system_resource"},
	{Name: "content filter", Reply: events(hello, finish("content_filter"), counted), Err: llm.ErrRefusal, Usage: nineTwo},
	{Name: "refusal", Reply: events(delta(`"refusal":"I cannot"`), delta(`"refusal":" help"`), stop), Err: llm.ErrRefusal, Says: "I cannot help"},
}

func TestChatQuirks(t *testing.T) { drivertest.Run(t, chatQuirks, openChat) }

func FuzzChat(f *testing.F) {
	f.Add(signedByOpenRouter)
	f.Add(signedByGemini)
	drivertest.Fuzz(f, chatQuirks, openChat)
}

func TestChatRecordings(t *testing.T) {
	const city, berlin = `{"location": "San Francisco"}`, `{"latitude":"52.5200","longitude":"13.4050"}`
	drivertest.Run(t, []drivertest.Case{
		{Name: "openai_chat_tool_call.sse", Calls: calls("call_ZR5UUuTt3pf61kjwAJIYdVMj", "get_capital", `{"country":"UK"}`), Usage: llm.Usage{InputTokens: 53, OutputTokens: 15}},
		{Name: "deepseek_tool_call.sse", Calls: calls("call_00_MRi7F2sfOet5LgvlZL3W5236", "weather", `{"latitude": "52.5200", "longitude": "13.4050"}`), Usage: llm.Usage{InputTokens: 348, OutputTokens: 65}},
		{Name: "deepseek_reasoning_tool_call.jsonl", Reasoning: "The user is asking for the weather…\"San Francisco\".", Calls: calls("call_00_ioIn7yN9p1ZOMNpDLwd4MgAF", "weather", city),
			Usage: llm.Usage{InputTokens: 339, CachedTokens: 320, OutputTokens: 83, ReasoningTokens: 39}},
		{Name: "qwen_tool_call.jsonl", Calls: calls("call_eee11723464a4b9eb8cee71d", "weather", city), Usage: llm.Usage{InputTokens: 295, OutputTokens: 22}},
		{Name: "ollama_reasoning_tool_call.sse", Reasoning: "Okay,….\n", Opaque: true, Calls: calls("call_blqyt530", "weather", berlin), Usage: llm.Usage{InputTokens: 195, OutputTokens: 140}},
		{Name: "gemini_compat_empty_id.json", Opaque: true, Calls: calls("", "get_current_time", "{}"), Usage: llm.Usage{InputTokens: 35, OutputTokens: 74, ReasoningTokens: 62}},
		{Name: "groq_error_in_stream.sse", Err: llm.ErrToolCall, Says: "Tool call validation failed"},
		{Name: "openrouter_error_in_stream.sse", Err: llm.ErrRequest, Says: "Token limit reached", Usage: llm.Usage{InputTokens: 43, OutputTokens: 10, ReasoningTokens: 10}},
		{Name: "openai_context_400.json", Status: 400, Err: llm.ErrContextOverflow, Says: "exceeds the context window"},
		{Name: "deepseek_context_400.json", Status: 400, Err: llm.ErrContextOverflow, Says: "1048565 tokens"},
		{Name: "openai_insufficient_quota.json", Status: 429, Err: llm.ErrQuota, Says: "billing details"},
	}, openChat)
}
