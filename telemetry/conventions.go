package telemetry

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
	"github.com/weft/weft/telemetry/internal/otlp"
	"github.com/weft/weft/tool"
)

// valid returns s as UTF-8. One invalid byte would cost a whole batch of spans.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func text(key, value string) attribute.KeyValue { return attribute.String(key, valid(value)) }

// classify says what a span is, in LangSmith's word and in Langfuse's.
func (s *span) classify(langsmith, langfuse string) {
	s.set(text("langsmith.span.kind", langsmith), text("langfuse.observation.type", langfuse))
}

// operation names a span after what it does, and to what.
func (s *span) operation(name, key, subject string) {
	s.name = name
	s.set(text("gen_ai.operation.name", name))
	if subject != "" {
		s.name += " " + subject
		s.set(text(key, subject))
	}
}

func agentSpan(name string, began time.Time) *span {
	s := &span{began: began}
	s.operation("invoke_agent", "gen_ai.agent.name", name)
	s.classify("chain", "agent")
	return s
}

func taskSpan(e weft.Event[weft.Map]) *span {
	s := &span{name: e.Node, began: e.Time}
	s.set(text("weft.node", e.Node), text("weft.task.id", e.Task), attribute.Int("weft.step", e.Step))
	s.classify("chain", "chain")
	return s
}

func (t *tree) describeOutcome(task *span, e weft.Event[weft.Map]) {
	task.failure = t.failureOf(e.Err)
	if len(e.Interrupts) > 0 {
		t.paused = true
		task.set(attribute.Bool("weft.interrupted", true))
	}
	if next := e.Update.Targets(); len(next) > 0 {
		task.set(text("weft.next", strings.Join(slices.Compact(next), ",")))
	}
	wrote := t.content && task.setWrites(outputValue, e.Update)
	if len(e.Path) > 0 && e.Origin.Graph == "" {
		return // the graph has no span
	}
	// A graph fails with any of its tasks, and its output is the last one's.
	graph := task.parent
	graph.failure = cmp.Or(graph.failure, task.failure)
	if wrote {
		graph.attrs = slices.DeleteFunc(graph.attrs, func(a attribute.KeyValue) bool { return a.Key == outputValue })
		graph.set(task.attrs[len(task.attrs)-1])
	}
}

// describeRun gives the totals names of their own, so that a sum of gen_ai.usage
// over a trace counts each token once.
func (t *tree) describeRun(err error) {
	s, u := t.root, t.usage
	s.failure = t.failureOf(err)
	s.set(attribute.Int64(otlp.RunKey, u.Calls), attribute.Int64("weft.usage.input_tokens", u.InputTokens),
		attribute.Int64("weft.usage.output_tokens", u.OutputTokens))
	if u.Unpriced == 0 {
		s.set(attribute.Float64("weft.usage.cost", u.Cost))
	}
	if t.paused {
		s.set(attribute.Bool("weft.interrupted", true))
	}
}

// describeCall fills in the span of a call that was made in graph.
func (t *tree) describeCall(s, graph *span, e weft.Event[weft.Map]) {
	c := e.Call
	s.failure = t.failureOf(e.Err)
	if errors.Is(e.Err, weft.ErrInterrupted) {
		s.set(attribute.Bool("weft.interrupted", true))
	}
	if c.Usage != (store.Usage{}) {
		s.setUsage(c.Usage)
	}
	input, _ := c.Input.(engine.Traced)
	req, isModel := input.Head.(llm.Request)
	switch name, isTool := strings.CutPrefix(c.Name, engine.ToolRecordPrefix); {
	case isModel:
		t.describeModel(s, graph, c, req, input.Items)
	case isTool:
		arguments, _ := input.Head.(json.RawMessage)
		t.describeTool(s, graph, name, string(arguments), c.Output)
	default:
		s.name = c.Name
		// Its input is left out: only a Traced one is promised to hold no secret.
		s.classify("chain", "span")
		if t.content && c.Output != nil {
			s.setJSON(outputValue, c.Output)
		}
	}
}

func (s *span) setUsage(u store.Usage) {
	s.set(attribute.Int64("gen_ai.usage.input_tokens", u.InputTokens), attribute.Int64("gen_ai.usage.output_tokens", u.OutputTokens),
		attribute.Int64("gen_ai.usage.total_tokens", u.InputTokens+u.OutputTokens))
	if u.Unpriced == 0 { // an unknown price is not a price of zero
		s.set(attribute.Float64("gen_ai.usage.cost", u.Cost))
	}
}

// wellKnownProviders holds the conventions' names where they differ from Weft's.
var wellKnownProviders = map[string]string{"gemini": "gcp.gemini", "mistral": "mistral_ai", "kimi": "moonshot_ai", "kimi-cn": "moonshot_ai"}

func (t *tree) describeModel(s, graph *span, c *weft.RecordedCall, req llm.Request, conversation []any) {
	model, _ := c.Notes["model"].(string)
	provider, name, _ := strings.Cut(model, ":")
	s.kind = trace.SpanKindClient
	s.operation("chat", "gen_ai.request.model", name)
	s.classify("llm", "generation")
	provider = cmp.Or(wellKnownProviders[provider], provider)
	s.set(text("gen_ai.provider.name", provider), text("gen_ai.system", provider)) // LangSmith documents the older name
	if req.Agent != "" {
		s.set(text("gen_ai.agent.name", req.Agent))
	}
	if req.Temperature != nil {
		s.set(attribute.Float64("gen_ai.request.temperature", *req.Temperature))
	}
	if req.Format != nil {
		s.set(text("gen_ai.output.type", "json"))
	}
	retries, _ := c.Notes["retries"].(int)
	if retries > 0 {
		s.set(attribute.Int("weft.retries", retries))
	}
	if c.Notes["usage_estimated"] == true {
		s.set(attribute.Bool("weft.usage.estimated", true))
	}
	if ms, ok := c.Notes["first_token_ms"].(int64); ok {
		wait := time.Duration(ms) * time.Millisecond
		s.set(attribute.Float64("gen_ai.response.time_to_first_chunk", wait.Seconds()))
		if retries == 0 { // the wait counts from the last try, whose start is not known
			s.set(text("langfuse.observation.completion_start_time", s.began.Add(wait).UTC().Format(time.RFC3339Nano)))
		}
	}
	if t.content {
		s.setPrompt(req.Messages, conversation)
	}
	if resp, _ := c.Output.(*llm.Response); resp != nil {
		graph.asked = slices.Clone(resp.Message.ToolCalls)
		t.describeReply(s, resp)
	}
}

func (t *tree) describeReply(s *span, resp *llm.Response) {
	reason := "stop"
	if resp.Truncated {
		reason = "length"
	} else if len(resp.Message.ToolCalls) > 0 {
		reason = "tool_call"
	}
	s.set(attribute.StringSlice("gen_ai.response.finish_reasons", []string{reason}))
	for _, part := range []attribute.KeyValue{
		attribute.Int("gen_ai.usage.cache_read.input_tokens", resp.Usage.CachedTokens),
		attribute.Int("gen_ai.usage.cache_write.input_tokens", resp.Usage.CacheWriteTokens),
		attribute.Int("gen_ai.usage.reasoning.output_tokens", resp.Usage.ReasoningTokens),
	} {
		if part.Value.AsInt64() > 0 {
			s.set(part)
		}
	}
	if t.content {
		s.setReply(resp.Message, reason)
	}
}

func (t *tree) describeTool(s, graph *span, name, arguments string, output any) {
	s.operation("execute_tool", "gen_ai.tool.name", name)
	s.classify("tool", "tool")
	s.set(text("gen_ai.tool.type", "function"))
	// A tool is not told the id of its call.
	if i := slices.IndexFunc(graph.asked, func(c llm.ToolCall) bool {
		return c.Name == name && cmp.Or(strings.TrimSpace(c.Arguments), "{}") == arguments
	}); i >= 0 {
		s.set(text("gen_ai.tool.call.id", graph.asked[i].ID))
		graph.asked = slices.Delete(graph.asked, i, i+1)
	}
	result, returned := output.(tool.Result)
	if result.IsError {
		s.failure = t.newFailure("tool_error", "the tool reported an error", result.Content)
	}
	if t.content {
		arguments = cut(arguments, maxValue)
		s.set(text("gen_ai.tool.call.arguments", arguments), text(inputValue, arguments))
	}
	if t.content && returned {
		content := cut(result.Content, maxValue)
		s.set(text("gen_ai.tool.call.result", content), text(outputValue, content))
	}
}
