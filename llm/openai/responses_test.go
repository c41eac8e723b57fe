package openai_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver/drivertest"
)

func openResponses(t testing.TB, wire *drivertest.Wire) llm.Model {
	return open(t, wire, "gpt-5-mini", options{API: llm.APIResponses})
}

const (
	completed = `{"type":"response.completed","response":{"usage":{"input_tokens":9,"output_tokens":2}}}`
	textDelta = `{"type":"response.output_text.delta","output_index":1,"delta":"Looking."}`
)

var reasonedCalls = events(
	`{"type":"response.output_item.added","output_index":0,"item":{"type":"reasoning","id":"rs_1","encrypted_content":"EARLY"}}`,
	`{"type":"response.reasoning_summary_text.delta","output_index":0,"delta":"ponder"}`,
	`{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"rs_1","encrypted_content":"SECRET","summary":[{"text":"ponder"}]}}`,
	textDelta,
	`{"type":"response.output_item.done","output_index":1,"item":{"type":"message","phase":"commentary","content":[{"text":"Looking."}]}}`,
	`{"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","call_id":"a","name":"f"}}`,
	`{"type":"response.function_call_arguments.delta","output_index":2,"delta":"{\"q\":\"original\"}"}`,
	`{"type":"response.output_item.done","output_index":3,"item":{"type":"function_call","call_id":"b","name":"g","arguments":""}}`,
	completed)

var responsesCases = []drivertest.Case{
	{Name: "reasoning, text and calls", Reply: reasonedCalls, Text: "Looking.", Reasoning: "ponder", Opaque: true, Calls: calls("a", "f", `{"q":"original"}`, "b", "g", "{}"), Usage: nineTwo},
	{Name: "plain JSON", Reply: `{"status":"completed","error":null,"output":[{"type":"web_search_call"},{"type":"message","content":[{"text":"hi"}]}]}`, Text: "hi"},
	{Name: "renumbered at the end", Reply: events(textDelta, `{"type":"response.completed","response":{"output":[{"type":"message","content":[{"text":"Looking."}]}]}}`), Text: "Looking."},
	{Name: "output limit", Reply: events(textDelta, `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`), Text: "Looking.", Truncated: true},
	{Name: "content filter", Reply: events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`), Err: llm.ErrRefusal},
	{Name: "refusal", Reply: events(`{"type":"response.output_item.done","item":{"type":"message","content":[{"refusal":"No."}]}}`, completed), Err: llm.ErrRefusal, Says: "No.", Usage: nineTwo},
	{Name: "failed", Reply: events(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"boom"}}}`), Err: llm.ErrUnavailable, Says: "boom"},
	{Name: "error event", Reply: events(`{"type":"error","code":"context_length_exceeded","message":"long"}`), Err: llm.ErrContextOverflow},
	{Name: "broken off", Reply: events(textDelta), Err: llm.ErrUnavailable, Says: "broke off"},
	{Name: "openai_responses_tool_call.sse", Opaque: true, Calls: calls("call_E9m0fralKLjUmND1MuTXjnqm", "weather", `{"latitude":"52.5200","longitude":"13.4050"}`),
		Usage: llm.Usage{InputTokens: 87, OutputTokens: 339, ReasoningTokens: 256}},
}

func TestResponsesReplies(t *testing.T) { drivertest.Run(t, responsesCases, openResponses) }
func FuzzResponses(f *testing.F)        { drivertest.Fuzz(f, responsesCases, openResponses) }

func TestEncryptedReasoningGoesBackToItsModel(t *testing.T) {
	wire := &drivertest.Wire{Reply: reasonedCalls}
	model := openResponses(t, wire)
	message := drivertest.Stored(t, model)
	if regexp.MustCompile("ponder|original|Looking").Match(message.Opaque) {
		t.Errorf("Opaque repeats the message: %s", message.Opaque)
	}
	message.ToolCalls[0].Arguments = `{"q":2}`
	send(t, model, drivertest.Answered(message))
	wire.Expect(t, "store", "false", "include", `["reasoning.encrypted_content"]`, "input", `[
		{"type":"message","role":"user","content":"hi"},
		{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"SECRET"},
		{"type":"message","role":"assistant","content":"Looking.","phase":"commentary"},
		{"type":"function_call","call_id":"a","name":"f","arguments":"{\"q\":2}"},
		{"type":"function_call","call_id":"b","name":"g","arguments":"{}"},
		{"type":"function_call_output","call_id":"a","output":"ok"},
		{"type":"function_call_output","call_id":"b","output":"ok"}]`)

	send(t, open(t, wire, "gpt-4o-mini", options{API: llm.APIResponses}), drivertest.Answered(message))
	wire.Expect(t, "include", "", "input.1.type", `"message"`)
}

func TestResponsesSettings(t *testing.T) {
	wire := &drivertest.Wire{Reply: events(completed)}
	model := open(t, wire, "gpt-5.6-luna", options{BaseURL: ownAddress, Reasoning: "low", Temperature: new(0.0)})
	send(t, model, &llm.Request{Tools: twoTools, ToolChoice: "f", MaxTokens: 3, Format: &llm.Format{Mode: llm.FormatSchema, Name: "n", Schema: json.RawMessage(closedSchema)}})
	wire.Expect(t, "temperature", "", "max_output_tokens", "16", "reasoning.effort", `"low"`, "tool_choice", `{"type":"function","name":"f"}`,
		"tools.0", `{"type":"function","name":"f","description":"Finds.","strict":false,"parameters":`+closedSchema+`}`,
		"text.format", `{"type":"json_schema","name":"n","strict":true,"schema":`+closedSchema+`}`)
}
