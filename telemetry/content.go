package telemetry

import (
	"encoding/json"
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm"
)

// LangSmith and Langfuse both read a span's input and output from these.
const (
	inputValue  = "input.value"
	outputValue = "output.value"
)

// Bounds on content, in bytes. Without them a trace would grow with the square
// of its conversation.
const (
	// maxText bounds one text of a message.
	maxText = 16 << 10
	// maxValue bounds a conversation, and any other value.
	maxValue = 64 << 10
	// perMessage is about what a message's JSON takes beside its texts.
	perMessage = 64
)

func cut(s string, limit int) string { return excerpt.Ends(s, limit) }

// setJSON sets an attribute to the JSON of v. Unlike what follows, it may be cut
// in the middle, and then is no longer JSON.
func (s *span) setJSON(key string, v any) bool {
	raw, err := jsonx.Marshal(v)
	if err == nil {
		s.set(text(key, cut(string(raw), maxValue)))
	}
	return err == nil
}

// setWrites sets an attribute to the command's writes, and reports whether it had any.
func (s *span) setWrites(key string, c *weft.Command) bool {
	values, err := c.Values()
	return err == nil && len(values) > 0 && s.setJSON(key, values)
}

// setPrompt shows the instructions, and as much of the conversation's end as fits.
func (s *span) setPrompt(instructions []llm.Message, conversation []any) {
	var messages []llm.Message
	room := maxValue
	for _, item := range slices.Backward(conversation) {
		m, _ := item.(llm.Message)
		m, size := shorten(m)
		room -= size
		if room < 0 && len(messages) > 0 {
			s.set(attribute.Int("weft.input.omitted_messages", len(conversation)-len(messages)))
			break
		}
		messages = append(messages, m)
	}
	slices.Reverse(messages)

	var system []part
	var standard []partsMessage
	var chat []chatMessage
	for _, m := range instructions {
		m, _ = shorten(m)
		system, chat = append(system, partsOf(m)...), append(chat, chatOf(m))
	}
	for _, m := range messages {
		standard, chat = append(standard, partsMessage{Role: m.Role, Parts: partsOf(m)}), append(chat, chatOf(m))
	}
	if len(system) > 0 {
		s.set(whole("gen_ai.system_instructions", system))
	}
	s.set(whole("gen_ai.input.messages", standard), whole(inputValue, chatMessages{chat}))
}

func (s *span) setReply(m llm.Message, reason string) {
	m, _ = shorten(m)
	s.set(whole("gen_ai.output.messages", []partsMessage{{m.Role, partsOf(m), reason}}), whole(outputValue, chatMessages{[]chatMessage{chatOf(m)}}))
}

// whole returns an attribute with the JSON of one of this file's types.
func whole(key string, v any) attribute.KeyValue {
	raw, _ := jsonx.Marshal(v) // they hold only strings and valid JSON
	return text(key, string(raw))
}

// shorten returns m with its texts cut and its pictures reduced to a mark, and
// about how many bytes are left.
func shorten(m llm.Message) (_ llm.Message, size int) {
	m.Content, m.Reasoning, m.ToolCalls = cut(m.Content, maxText), cut(m.Reasoning, maxText), slices.Clone(m.ToolCalls)
	if len(m.Images) > 0 {
		m.Content += "\n[images left out]"
	}
	for i := range m.ToolCalls {
		c := &m.ToolCalls[i]
		c.Arguments = cut(c.Arguments, maxText)
		size += perMessage + len(c.Arguments)
	}
	return m, size + perMessage + len(m.Content) + len(m.Reasoning)
}

// partsMessage is a message as the GenAI conventions write it.
type partsMessage struct {
	Role         llm.Role `json:"role"`
	Parts        []part   `json:"parts"`
	FinishReason string   `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Content   string `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments any    `json:"arguments,omitempty"`
	Response  any    `json:"response,omitempty"`
}

func partsOf(m llm.Message) []part {
	if m.Role == llm.RoleTool {
		return []part{{Type: "tool_call_response", ID: m.ToolCallID, Response: m.Content}}
	}
	parts := []part{}
	if m.Reasoning != "" {
		parts = append(parts, part{Type: "reasoning", Content: m.Reasoning})
	}
	if m.Content != "" {
		parts = append(parts, part{Type: "text", Content: m.Content})
	}
	for _, c := range m.ToolCalls {
		p := part{Type: "tool_call", ID: c.ID, Name: c.Name, Arguments: c.Arguments}
		if raw := json.RawMessage(c.Arguments); json.Valid(raw) {
			p.Arguments = raw
		}
		parts = append(parts, p)
	}
	return parts
}

// chatMessages is a conversation as Chat Completions writes it, which LangSmith
// and Langfuse draw as one.
type chatMessages struct {
	Messages []chatMessage `json:"messages"`
}

type chatMessage struct {
	Role       llm.Role   `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []chatCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func chatOf(m llm.Message) chatMessage {
	out := chatMessage{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
	for _, c := range m.ToolCalls {
		call := chatCall{ID: c.ID, Type: "function"}
		call.Function.Name, call.Function.Arguments = c.Name, c.Arguments
		out.ToolCalls = append(out.ToolCalls, call)
	}
	return out
}
