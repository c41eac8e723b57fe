package provider_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver/drivertest"
	"github.com/weft/weft/llm/provider"
)

// open returns a model whose requests end at wire.
func open(t *testing.T, spec string, wire *drivertest.Wire, opts llm.ModelOptions) llm.Model {
	t.Helper()
	opts.BaseURL, opts.HTTPClient = "http://h.invalid/v1", wire.Client()
	model, err := provider.FromEnv(spec, env("GOOGLE_CLOUD_PROJECT=p"), &opts)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// sent returns the wire after one request, whatever became of it.
func sent(t *testing.T, spec string, opts llm.ModelOptions, req llm.Request) *drivertest.Wire {
	t.Helper()
	wire := &drivertest.Wire{Status: 500}
	req.Messages = append([]llm.Message{llm.User("hi")}, req.Messages...)
	if _, err := drivertest.Generate(t, open(t, spec, wire, opts), &req); !errors.Is(err, llm.ErrUnavailable) {
		t.Fatal(err)
	}
	return wire
}

func TestAnEffortBecomesTheNearestThatTheModelTakes(t *testing.T) {
	efforts := []llm.Effort{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	// For each effort above: the thinking's type, the level, both, or - for nothing.
	for spec, want := range map[string]string{
		"openai:gpt-6-luna":                  "none low low medium high xhigh xhigh",
		"openai:gpt-6.3-astra":               "low low low medium high xhigh max",
		"openai:gpt-6.1-sol":                 "low low low medium high xhigh max",
		"openai:gpt-5-mini":                  "minimal minimal low medium high high high",
		"openai:o3":                          "low low low medium high high high",
		"openai:gpt-4.1":                     "- - - - - - -",
		"openai:unknown":                     "none minimal low medium high xhigh max",
		"azure:gpt-6-luna":                   "none low low medium high xhigh max",
		"bedrock:global.openai.gpt-6.2-sol":  "low low low medium high xhigh max",
		"anthropic:claude-sonnet-5-5":        "between_tools adaptive/low adaptive/low adaptive/medium adaptive/high adaptive/xhigh adaptive/max",
		"anthropic:claude-sonnet-5-6":        "adaptive/low adaptive/low adaptive/low adaptive/medium adaptive/high adaptive/xhigh adaptive/max",
		"kimi:kimi-k3":                       "low low low high high max max",
		"kimi:kimi-k3.2-flash":               "low low low high high max max",
		"kimi:kimi-k2.7-code":                "- - - - - - -",
		"kimi:kimi-k2.6":                     "disabled enabled enabled enabled enabled enabled enabled",
		"mistral:mistral-small-2603":         "none high high high high high high",
		"mistral:mistral-large-4":            "low low low medium high high high",
		"mistral:codestral-2508":             "- - - - - - -",
		"groq:openai/gpt-oss-120b":           "low low low medium high high high",
		"groq:qwen/qwen3-32b":                "none default default default default default default",
		"groq:llama-3.3-70b-versatile":       "- - - - - - -",
		"gemini:gemini-3.8-flash":            "low low low medium high high high",
		"gemini:gemini-3.5-flash-lite":       "minimal minimal low medium high high high",
		"vertex:gemini-3.7-flash":            "low low low medium high high high",
		"openrouter:google/gemini-3.8-flash": "low low low medium high high high",
		"zhipu:glm-4.7":                      "disabled enabled enabled enabled enabled enabled enabled",
		"zai:glm-5.3":                        "enabled/low enabled/low enabled/low enabled/high enabled/high enabled/max enabled/max",
		"volcengine:doubao-seed-2-0-pro":     "disabled enabled/low enabled/low enabled/medium enabled/high enabled/high enabled/high",
		"volcengine:ep-1":                    "disabled enabled enabled enabled enabled enabled enabled",
		"minimax:MiniMax-M3":                 "disabled adaptive adaptive adaptive adaptive adaptive adaptive",
		"minimax:MiniMax-M4":                 "low low low medium high xhigh max",
		"xai:grok-4.20":                      "- - - - - - -",
		"xai:grok-4.3":                       "none low low medium high high high",
		"xai:grok-4.7":                       "low low low medium high xhigh xhigh",
	} {
		var got []string
		for _, effort := range efforts {
			wire := sent(t, spec, llm.ModelOptions{Reasoning: effort}, llm.Request{})
			var parts []string
			for _, path := range []string{"thinking.type", "reasoning_effort", "reasoning.effort", "output_config.effort"} {
				if text, ok := wire.At(path).(string); ok {
					parts = append(parts, text)
				}
			}
			if parts == nil {
				parts = []string{"-"}
			}
			got = append(got, strings.Join(parts, "/"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gets %v, want %s", spec, got, want)
		}
	}
}

func TestRequestsFollowTheProvider(t *testing.T) {
	const chat, responses = "/chat/completions", "/responses"
	tools := []llm.ToolSpec{{Name: "f"}}
	hot := llm.ModelOptions{Temperature: new(1.5), Reasoning: llm.EffortHigh}
	thought := llm.Message{Role: llm.RoleAssistant, Content: "Yes.", Reasoning: "Hm."}
	for _, c := range []struct {
		spec string
		opts llm.ModelOptions
		req  llm.Request
		path string
		want []string
	}{
		{"openai:gpt-6-luna", llm.ModelOptions{}, llm.Request{Tools: tools}, chat, []string{"reasoning_effort", `"none"`}},
		{"openai:gpt-6-sol", hot, llm.Request{Tools: tools}, chat, []string{"reasoning_effort", `"none"`}},
		{"openai:gpt-6-astra", hot, llm.Request{Tools: tools}, responses, []string{"reasoning.effort", `"high"`, "temperature", ""}},
		{"openai:openai/gpt-6.1-sol", llm.ModelOptions{}, llm.Request{Tools: tools}, responses, []string{"reasoning", ""}},
		{"openai:gpt-6-astra", llm.ModelOptions{API: llm.APIChat}, llm.Request{Tools: tools}, chat, []string{"reasoning_effort", ""}},
		{"azure:prod", llm.ModelOptions{}, llm.Request{}, responses, []string{"model", `"prod"`, "include", ""}},
		{"azure:gpt-6-luna", llm.ModelOptions{Deployment: "prod", Temperature: new(0.0)}, llm.Request{}, responses,
			[]string{"model", `"prod"`, "include.0", `"reasoning.encrypted_content"`, "temperature", ""}},
		{"azure:DeepSeek-V4-Pro", llm.ModelOptions{}, llm.Request{}, chat, nil},
		{"zhipu:glm-5", hot, llm.Request{Tools: tools, ToolChoice: "f"}, chat,
			[]string{"tool_choice", "", "messages.1.content", `"Answer by calling the tool f."`, "temperature", "1"}},
		{"zhipu:glm-5", hot, llm.Request{Tools: tools, ToolChoice: llm.ToolsNone}, chat, []string{"tool_choice", "", "tools", ""}},
		{"volcengine:doubao-seed-2-0-pro-260215", hot, llm.Request{}, chat, []string{"max_completion_tokens", "65536", "temperature", "1"}},
		{"volcengine:ep-1", llm.ModelOptions{}, llm.Request{}, chat, []string{"max_completion_tokens", "32768", "max_tokens", ""}},
		{"volcengine:ep-1", llm.ModelOptions{MaxTokens: 9}, llm.Request{}, chat, []string{"max_completion_tokens", "9"}},
		{"minimax:MiniMax-M3", hot, llm.Request{Messages: []llm.Message{thought}}, chat,
			[]string{"messages.1", `{"role":"assistant","content":"<think>\nHm.\n</think>\n\nYes."}`, "temperature", ""}},
		{"xai:grok-4.3", llm.ModelOptions{}, llm.Request{}, responses, []string{"store", "false"}},
		{"vertex:gemini-3.8-flash", llm.ModelOptions{}, *drivertest.Answered(llm.Assistant("", drivertest.Calls("a", "f", "{}")...)), chat,
			[]string{"model", `"google/gemini-3.8-flash"`,
				"messages.2.tool_calls.0.extra_content.google.thought_signature", `"skip_thought_signature_validator"`}},
		{"vertex:claude-haiku-5-5", llm.ModelOptions{}, llm.Request{}, ":streamRawPredict",
			[]string{"model", "", "anthropic_version", `"vertex-2023-10-16"`}},
		{"bedrock:eu.anthropic.claude-opus-5-6", hot, llm.Request{}, "/v1/messages",
			[]string{"model", `"eu.anthropic.claude-opus-5-6"`, "thinking.type", `"adaptive"`, "max_tokens", "128000"}},
	} {
		t.Run(c.spec, func(t *testing.T) {
			wire := sent(t, c.spec, c.opts, c.req)
			wire.Expect(t, c.want...)
			if path := wire.Request.URL.Path; !strings.HasSuffix(path, c.path) {
				t.Errorf("it posts to %s, want %s", path, c.path)
			}
		})
	}
}

func TestEachDriverRewritesToolSchemas(t *testing.T) {
	tools := []llm.ToolSpec{{Name: "f", Schema: []byte(`{"anyOf":[{"properties":{"a":{"type":"array"}}}]}`)}}
	for spec, path := range map[string]string{
		"anthropic:claude-haiku-5-5": "tools.0.input_schema",
		"xai:grok-4.3":               "tools.0.parameters",
		"gemini:gemini-3.8-flash":    "tools.0.function.parameters",
	} {
		wire := sent(t, spec, llm.ModelOptions{}, llm.Request{Tools: tools})
		if wire.At(path+".anyOf") != nil || wire.At(path+".properties.a.items") == nil {
			t.Errorf("%s is sent %s", spec, wire.Body)
		}
	}
}

func TestAReportedCostIsRead(t *testing.T) {
	const chat = `{"choices":[{"message":{"content":"Hi."}}],"usage":{"prompt_tokens":5,`
	const responses = `{"status":"completed","output":[],"usage":{"input_tokens":5,`
	for _, c := range []struct {
		spec, reply string
		want        float64
	}{
		{"openrouter:a/b", chat + `"cost":0.25}}`, 0.25},
		{"openrouter:a/b", chat + `"cost":0.25,"cost_details":{"upstream_inference_cost":0.25}}}`, 0.25},
		{"openrouter:a/b", chat + `"cost":0.05,"is_byok":true,"cost_details":{"upstream_inference_cost":1}}}`, 1.05},
		{"openrouter:a/b", chat + `"cost":-1}}`, 0},
		{"openai:m", chat + `"cost":{"total":1}}}`, 0},
		{"openai:m", chat + `"cost_in_usd_ticks":5000000000}}`, 0.5},
		{"xai:grok-4.3", responses + `"cost_in_usd_ticks":2500000}}`, 0.00025},
	} {
		resp, err := drivertest.Generate(t, open(t, c.spec, &drivertest.Wire{Reply: c.reply}, llm.ModelOptions{}), nil)
		if err != nil || math.Abs(resp.Usage.Cost-c.want) > 1e-12 {
			t.Errorf("%s: got %+v, %v; want a cost of %v", c.reply, resp, err, c.want)
		}
	}
}

func TestAReplyThatFailedItsSchemaIsDiscarded(t *testing.T) {
	const reply = `{"type":"message","content":[{"type":"text","text":"{\"n\":%}"}],"usage":{"output_tokens":7},"stop_reason":`
	wire := &drivertest.Wire{Reply: strings.Replace(reply, "%", "111", 1) + `"schema_enforcement_failed"}`}
	// The first reply is being read, so this is the second.
	good := strings.Replace(reply, "%", "2", 1) + `"end_turn"}`
	wire.Size = func() int {
		wire.Reply = good
		return 1 << 20
	}
	model := llm.WithPolicy(open(t, "anthropic:claude-sonnet-5-6", wire, llm.ModelOptions{}), llm.Policy{Backoff: 1})
	type count struct {
		N int `json:"n"`
	}
	got, err := llm.Extract[count](t.Context(), model, []llm.Message{llm.User("How many?")}, nil)
	if err != nil || got.N != 2 || strings.Contains(wire.Body, "111") {
		t.Errorf("got %+v, %v after %s", got, err, wire.Body)
	}
}
