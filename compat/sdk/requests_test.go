// Package compat_test checks Weft against official clients. It is a module of
// its own, so that their dependencies stay out of Weft's.
package compat_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go"
	openaisdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver/drivertest"
	"github.com/weft/weft/llm/provider"
)

var (
	chatReply = `{"choices":[{"message":{"content":"Looking.","tool_calls":[
		{"id":"call_a","function":{"name":"weather","arguments":"{\"place\":\"北京\"}"}},
		{"id":"call_b","function":{"name":"weather","arguments":"{\"place\":\"Berlin\"}"}}]}}]}`
	responsesReply = `{"status":"completed","output":[
		{"type":"reasoning","id":"rs_1","encrypted_content":"SEALED","summary":[{"text":"Two places."}]},
		{"type":"message","phase":"commentary","content":[{"text":"Looking."}]},
		{"type":"function_call","call_id":"call_a","name":"weather","arguments":"{\"place\":\"北京\"}"},
		{"type":"function_call","call_id":"call_b","name":"weather","arguments":"{\"place\":\"Berlin\"}"}]}`
	messagesReply = `{"type":"message","stop_reason":"tool_use","content":[
		{"type":"thinking","thinking":"Two places.","signature":"SEALED"},
		{"type":"redacted_thinking","data":"HIDDEN"},
		{"type":"text","text":"Looking."},
		{"type":"tool_use","id":"call_a","name":"weather","input":{"place":"北京"}},
		{"type":"tool_use","id":"call_b","name":"weather","input":{"place":"Berlin"}}]}`
)

const schema = `{"type":"object","properties":{"place":{"type":"string"}},"required":["place"],"additionalProperties":false}`

// conversation continues a reply that has reasoning and parallel calls.
func conversation(reply llm.Message, choice llm.ToolChoice, mode llm.FormatMode) *llm.Request {
	failed := llm.ToolResult(reply.ToolCalls[1], "timed out")
	failed.IsError = true
	return &llm.Request{
		Messages: []llm.Message{
			llm.System("Be brief."),
			llm.User("How is the weather in these places?", llm.Image{URL: "data:image/png;base64,AA=="}, llm.Image{URL: "https://h.invalid/a.png"}),
			reply, llm.ToolResult(reply.ToolCalls[0], "sunny"), failed,
		},
		Tools:       []llm.ToolSpec{{Name: "weather", Description: "Gives the weather.", Schema: json.RawMessage(schema)}},
		ToolChoice:  choice,
		Temperature: new(0.0),
		MaxTokens:   4000,
		Format:      &llm.Format{Mode: mode, Name: "answer", Schema: json.RawMessage(schema)},
	}
}

func TestOfficialTypesAcceptOurRequests(t *testing.T) {
	for _, c := range []struct {
		spec, api, reasoning, reply string
		params                      any
		// holds is a sign that the reasoning, or its setting, was sent.
		holds string
	}{
		{"openai:gpt-4o-mini", "chat", "", chatReply, openaisdk.ChatCompletionNewParams{}, `"temperature"`},
		{"openai:gpt-5-mini", "chat", "low", chatReply, openaisdk.ChatCompletionNewParams{}, `"reasoning_effort"`},
		{"openai:gpt-5.6-luna", "responses", "low", responsesReply, responses.ResponseNewParams{}, "SEALED"},
		{"anthropic:claude-haiku-4-5", "", "low", messagesReply, anthropicsdk.MessageNewParams{}, `"cache_control"`},
		{"anthropic:claude-sonnet-5", "", "high", messagesReply, anthropicsdk.MessageNewParams{}, "SEALED"},
		{"anthropic:claude-sonnet-5-5", "", "none", messagesReply, anthropicsdk.MessageNewParams{}, "between_tools"},
		{"anthropic:claude-fable-5-1", "", "", messagesReply, anthropicsdk.BetaMessageNewParams{}, "drop_block"},
	} {
		t.Run(c.spec, func(t *testing.T) {
			wire := &drivertest.Wire{Reply: c.reply}
			model, err := provider.FromEnv(c.spec, func(string) string { return "" },
				&llm.ModelOptions{BaseURL: "http://model.invalid/v1", API: llm.API(c.api), Reasoning: llm.Effort(c.reasoning), HTTPClient: wire.Client()})
			if err != nil {
				t.Fatal(err)
			}
			reply := drivertest.Stored(t, model)
			for i, choice := range []llm.ToolChoice{"", llm.ToolsNone, llm.ToolsRequired, "weather"} {
				if _, err := drivertest.Generate(t, model, conversation(reply, choice, llm.FormatMode(i%3))); err != nil {
					t.Fatal(err)
				}
				if !strings.Contains(wire.Body, c.holds) {
					t.Errorf("%s is missing from %s", c.holds, wire.Body)
				}
				for _, problem := range differences(wire.Body, c.params) {
					t.Errorf("tool choice %q: %s", choice, problem)
				}
			}
			// The check is worth something only if it notices a wrong field.
			for _, field := range []string{`"model"`, `"role"`, `"description"`, `"name"`} {
				if differences(strings.ReplaceAll(wire.Body, field, `"misspelt"`), c.params) == nil {
					t.Errorf("a misspelt %s goes unnoticed", field)
				}
			}
		})
	}
}

// differences decodes body into the type of params, encodes that again, and
// lists what the type dropped, changed or had to add.
func differences(body string, params any) []string {
	typed := reflect.New(reflect.TypeOf(params)).Interface()
	if err := json.Unmarshal([]byte(body), typed); err != nil {
		return []string{err.Error()}
	}
	// OpenAI's decoder takes a named tool choice for another member of the
	// union, so that member is built the way that the SDK's users build it.
	if strings.Contains(body, `"tool_choice":{`) {
		switch p := typed.(type) {
		case *openaisdk.ChatCompletionNewParams:
			p.ToolChoice = openaisdk.ToolChoiceOptionFunctionToolChoice(openaisdk.ChatCompletionNamedToolChoiceFunctionParam{Name: "weather"})
		case *responses.ResponseNewParams:
			p.ToolChoice = responses.ResponseNewParamsToolChoiceUnion{OfFunctionTool: &responses.ToolChoiceFunctionParam{Name: "weather"}}
		}
	}
	again, err := json.Marshal(typed)
	if err != nil {
		return []string{err.Error()}
	}
	var sent, kept map[string]any
	_ = json.Unmarshal([]byte(body), &sent)
	_ = json.Unmarshal(again, &kept)
	delete(sent, "stream") // The SDKs add it outside their types.
	return compare("", sent, kept)
}

func compare(path string, sent, kept any) (problems []string) {
	sentObject, ok1 := sent.(map[string]any)
	keptObject, ok2 := kept.(map[string]any)
	sentList, _ := sent.([]any)
	keptList, _ := kept.([]any)
	switch {
	case ok1 && ok2:
		for key, value := range sentObject {
			problems = append(problems, compare(path+"."+key, value, keptObject[key])...)
		}
		for key, value := range keptObject {
			if _, ok := sentObject[key]; !ok {
				problems = append(problems, compare(path+"."+key, nil, value)...)
			}
		}
	case len(sentList) > 0 && len(sentList) == len(keptList):
		for i := range sentList {
			problems = append(problems, compare(fmt.Sprint(path, ".", i), sentList[i], keptList[i])...)
		}
	case !reflect.DeepEqual(sent, kept):
		problems = append(problems, fmt.Sprintf("%s: we send %v, the SDK %v", path, sent, kept))
	}
	return problems
}
