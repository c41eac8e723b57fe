package openai

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

type chatRequest struct {
	Model               string          `json:"model"`
	Messages            []chatMessage   `json:"messages"`
	Tools               []chatTool      `json:"tools,omitempty"`
	ToolChoice          any             `json:"tool_choice,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	ResponseFormat      *chatFormat     `json:"response_format,omitempty"`
	Stream              bool            `json:"stream"`
	StreamOptions       map[string]bool `json:"stream_options,omitempty"`

	// Each dialect has its own way to set the effort.
	ReasoningEffort   llm.Effort            `json:"reasoning_effort,omitempty"`
	Reasoning         map[string]llm.Effort `json:"reasoning,omitempty"`
	Thinking          map[string]string     `json:"thinking,omitempty"`
	EnableThinking    *bool                 `json:"enable_thinking,omitempty"`
	TemplateArguments map[string]any        `json:"chat_template_kwargs,omitempty"`
}

type chatMessage struct {
	Role             llm.Role        `json:"role"`
	Content          any             `json:"content"`
	ToolCalls        []chatCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails []detail        `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
}

type chatPart struct {
	Type     string     `json:"type"`
	Text     string     `json:"text,omitempty"`
	ImageURL *llm.Image `json:"image_url,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

type chatFormat struct {
	Type       string       `json:"type"`
	JSONSchema *namedSchema `json:"json_schema,omitempty"`
}

type namedSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
	Strict bool            `json:"strict"`
}

func schemaOf(f *llm.Format) *namedSchema {
	return &namedSchema{Name: driver.FormatName(f), Schema: f.Schema, Strict: driver.Strict(f.Schema)}
}

// foreignSignature is what Gemini takes for a call that it did not make.
const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func (m *Model) chatRequest(req *llm.Request) *chatRequest {
	d := m.dialect
	r := &chatRequest{Model: m.wireName, Temperature: m.temperatureFor(req), Stream: true}
	if !d.noStreamOptions {
		r.StreamOptions = map[string]bool{"include_usage": true}
	}
	if limit := cmp.Or(req.MaxTokens, m.maxTokens); d.completionTokens {
		r.MaxCompletionTokens = limit
	} else {
		r.MaxTokens = limit
	}
	switch formatMode(req) {
	case llm.FormatSchema:
		r.ResponseFormat = &chatFormat{Type: "json_schema", JSONSchema: schemaOf(req.Format)}
	case llm.FormatJSON:
		r.ResponseFormat = &chatFormat{Type: "json_object"}
	}
	messages := messagesOf(req)
	if inWords := r.setTools(req, d); inWords {
		messages = driver.AskForCall(messages, req.ToolChoice)
	}
	if d.toolsStopReasoning && len(r.Tools) > 0 {
		r.ReasoningEffort = llm.EffortNone
	} else if m.reasoning != "" {
		d.effort(r, m.reasoning)
	}
	r.Messages = d.chatMessages(d.rules.Shape(messages))
	return r
}

// setTools reports whether the tool choice is left to be said in words.
func (r *chatRequest) setTools(req *llm.Request, d dialect) (inWords bool) {
	choice := req.ToolChoice
	if len(req.Tools) == 0 || choice == llm.ToolsNone && d.noChoiceOfNone {
		return false
	}
	named := driver.Forced(choice) && choice != llm.ToolsRequired
	alone := named && (d.noForcedChoice || d.noNamedChoice)
	for _, tool := range req.Tools {
		if !alone || tool.Name == string(choice) {
			r.Tools = append(r.Tools, chatTool{"function", function{tool.Name, tool.Description, d.schema.Parameters(tool)}})
		}
	}
	switch {
	case driver.Forced(choice) && d.noForcedChoice:
		return true
	case alone:
		r.ToolChoice = llm.ToolsRequired
	case named:
		r.ToolChoice = chatTool{"function", function{Name: string(choice)}}
	case choice != "":
		r.ToolChoice = choice
	}
	return false
}

func (d dialect) chatMessages(messages []llm.Message) []chatMessage {
	out := make([]chatMessage, len(messages))
	for i, m := range messages {
		out[i] = chatMessage{Role: m.Role, Content: m.Content}
		switch {
		case m.Role == llm.RoleAssistant:
			out[i] = d.assistantMessage(m)
		case m.Role == llm.RoleTool:
			out[i].Content, out[i].ToolCallID = resultText(m), m.ToolCallID
		case m.Role == llm.RoleUser && len(m.Images) > 0:
			var parts []chatPart
			if m.Content != "" {
				parts = append(parts, chatPart{Type: "text", Text: m.Content})
			}
			for _, image := range m.Images {
				parts = append(parts, chatPart{Type: "image_url", ImageURL: &image})
			}
			out[i].Content = parts
		}
	}
	// A server that uses reasoning_content may want it on every reply.
	blank := d.blankReasoning
	if blank == nil && slices.ContainsFunc(out, func(m chatMessage) bool { return m.ReasoningContent != nil }) {
		blank = new("")
	}
	for i := range out {
		if out[i].Role == llm.RoleAssistant {
			out[i].ReasoningContent = cmp.Or(out[i].ReasoningContent, blank)
		}
	}
	return out
}

func (d dialect) assistantMessage(m llm.Message) chatMessage {
	var kept chatOpaque
	if json.Unmarshal(m.Opaque, &kept) != nil {
		kept = chatOpaque{}
	}
	out := chatMessage{Role: m.Role, Content: m.Content, ExtraContent: kept.Extra}
	out.ReasoningDetails = kept.details(m.Reasoning)
	for i, call := range m.ToolCalls {
		c := chatCall{ID: call.ID, Type: "function", ExtraContent: kept.Calls[i]}
		c.Function.Name, c.Function.Arguments = call.Name, cmp.Or(call.Arguments, "{}")
		if i == 0 && d.signedCalls && c.ExtraContent == nil {
			c.ExtraContent = kept.Extra
			if kept.Extra == nil {
				c.ExtraContent = json.RawMessage(foreignSignature)
			}
		}
		out.ToolCalls = append(out.ToolCalls, c)
	}
	switch {
	case m.Reasoning == "" || d.reasoningField == "" || out.ReasoningDetails != nil:
	case cmp.Or(kept.Field, d.reasoningField) == fieldContent:
		out.Content = "<think>\n" + m.Reasoning + "\n</think>\n\n" + m.Content
	case cmp.Or(kept.Field, d.reasoningField) == fieldReasoning:
		out.Reasoning = m.Reasoning
	default:
		out.ReasoningContent = &m.Reasoning
	}
	return out
}
