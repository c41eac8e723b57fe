package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

// chatChunk is a chunk of a stream, or a whole completion.
type chatChunk struct {
	Object  string          `json:"object"`
	Error   json.RawMessage `json:"error"`
	Choices []struct {
		Index        int             `json:"index"`
		Delta        *chatDelta      `json:"delta"`
		Message      *chatDelta      `json:"message"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
		Usage        *chatUsage      `json:"usage"` // Kimi
	} `json:"choices"`
	Usage *chatUsage `json:"usage"`
	Groq  struct {
		Usage *chatUsage `json:"usage"`
	} `json:"x_groq"`
}

type chatDelta struct {
	Content          content         `json:"content"`
	Refusal          string          `json:"refusal"`
	ReasoningContent string          `json:"reasoning_content"`
	Reasoning        content         `json:"reasoning"`
	ReasoningDetails []detail        `json:"reasoning_details"`
	ToolCalls        []callFragment  `json:"tool_calls"`
	ExtraContent     json.RawMessage `json:"extra_content"`
}

type callFragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

// content is a string, or Mistral's array of text and thinking.
type content struct{ text, thinking string }

func (c *content) UnmarshalJSON(data []byte) error {
	switch jsonx.First(data) {
	case '"':
		return jsonx.UnmarshalOwn(data, &c.text)
	case '[':
		var parts []struct {
			Text     string `json:"text"`
			Thinking any    `json:"thinking"`
		}
		if err := jsonx.UnmarshalOwn(data, &parts); err != nil {
			return err
		}
		var text, thinking strings.Builder
		for _, part := range parts {
			text.WriteString(part.Text)
			whole, _ := part.Thinking.(string)
			thinking.WriteString(whole)
			pieces, _ := part.Thinking.([]any)
			for _, piece := range pieces {
				object, _ := piece.(map[string]any)
				words, _ := object["text"].(string)
				thinking.WriteString(words)
			}
		}
		c.text, c.thinking = text.String(), thinking.String()
	}
	return nil
}

// arguments is a string of JSON, or from some servers the object itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if first := jsonx.First(data); first == '"' || first == 'n' {
		return jsonx.UnmarshalOwn(data, (*string)(a))
	}
	*a = arguments(bytes.ToValidUTF8(data, []byte("\uFFFD")))
	return nil
}

type chatUsage struct {
	Prompt        int          `json:"prompt_tokens"`
	Completion    int          `json:"completion_tokens"`
	Total         int          `json:"total_tokens"`
	PromptDetails tokenDetails `json:"prompt_tokens_details"`
	OutputDetails tokenDetails `json:"completion_tokens_details"`
	CacheHit      int          `json:"prompt_cache_hit_tokens"` // DeepSeek
	Cached        int          `json:"cached_tokens"`           // Kimi
	charge
}

type tokenDetails struct {
	Cached     int `json:"cached_tokens"`
	CacheWrite int `json:"cache_write_tokens"`
	Reasoning  int `json:"reasoning_tokens"`
}

// chatDecoder reads a reply from Chat Completions.
type chatDecoder struct {
	driver.Reply
	expectedField string
	finish        string
	refusal       strings.Builder
	byIndex       map[int]int // positions in Calls
	byID          map[string]int
	opaque        chatOpaque
	details       detailStream
}

func newChatDecoder(emit func(llm.Delta), d dialect) *chatDecoder {
	return &chatDecoder{
		Reply: driver.Reply{Emit: emit}, expectedField: d.reasoningField,
		byIndex: map[int]int{}, byID: map[string]int{}, opaque: chatOpaque{Calls: map[int]json.RawMessage{}},
	}
}

func (d *chatDecoder) Finished() bool { return d.finish != "" }

func (d *chatDecoder) Event(data []byte) (bool, error) {
	if string(bytes.TrimSpace(data)) != "[DONE]" {
		return false, d.chunk(data, false)
	}
	if !d.Empty() {
		d.finish = cmp.Or(d.finish, "stop")
	}
	return true, nil
}

func (d *chatDecoder) Whole(data []byte) error { return d.chunk(data, true) }

func (d *chatDecoder) chunk(data []byte, whole bool) error {
	if jsonx.First(data) == '[' { // Gemini wraps its errors in an array.
		return driver.Classify(0, data)
	}
	var chunk chatChunk
	if err := jsonx.UnmarshalOwn(data, &chunk); err != nil {
		return err
	}
	d.count(cmp.Or(chunk.Usage, chunk.Groq.Usage))
	if driver.Present(chunk.Error) || chunk.Object == "error" {
		return driver.Classify(0, data)
	}
	for _, choice := range chunk.Choices {
		if choice.Index != 0 {
			continue
		}
		d.count(choice.Usage)
		if driver.Present(choice.Error) {
			return driver.Classify(0, choice.Error)
		}
		if choice.Delta != nil {
			d.delta(choice.Delta, false)
		} else if choice.Message != nil && d.Empty() {
			d.delta(choice.Message, true)
		}
		d.finish = cmp.Or(choice.FinishReason, d.finish)
		if whole && choice.Message != nil {
			d.finish = cmp.Or(d.finish, "stop")
		}
	}
	return nil
}

func (d *chatDecoder) count(u *chatUsage) {
	if u == nil || u.Prompt <= 0 && u.Completion <= 0 {
		return
	}
	input, output := max(0, u.Prompt), max(0, u.Completion)
	// Gemini bills its thinking, but shows it only in the total.
	hidden := max(0, max(0, u.Total)-input-output)
	d.Usage = llm.Usage{
		InputTokens:      input,
		CachedTokens:     max(0, u.PromptDetails.Cached, u.CacheHit, u.Cached),
		CacheWriteTokens: max(0, u.PromptDetails.CacheWrite),
		OutputTokens:     output + hidden,
		ReasoningTokens:  min(max(u.OutputDetails.Reasoning, hidden), output+hidden),
		Cost:             u.dollars(),
	}
}

func (d *chatDecoder) delta(delta *chatDelta, whole bool) {
	field, reasoning := fieldReasoningContent, delta.ReasoningContent
	if reasoning == "" {
		field, reasoning = fieldReasoning, delta.Reasoning.text
	}
	if reasoning != "" && d.expectedField != "" && field != d.expectedField {
		d.opaque.Field = field
	}
	d.Reasoning(reasoning + delta.Content.thinking)
	d.Text(delta.Content.text)
	d.refusal.WriteString(delta.Refusal)
	for _, fragment := range delta.ReasoningDetails {
		d.details.add(fragment)
	}
	if driver.Present(delta.ExtraContent) {
		d.opaque.Extra = delta.ExtraContent
	}
	for _, fragment := range delta.ToolCalls {
		d.callFragment(fragment, whole)
	}
}

func (d *chatDecoder) callFragment(f callFragment, whole bool) {
	name := f.Function.Name
	at, found := d.continued(f)
	if whole || !found {
		if f.ID == "" && name == "" && f.Function.Arguments == "" {
			if driver.Present(f.ExtraContent) {
				d.opaque.Calls[len(d.Calls)] = f.ExtraContent
			}
			return
		}
		at = len(d.Calls)
		d.StartCall(f.ID, "")
	}
	call := d.Calls[at]
	call.ID = cmp.Or(call.ID, f.ID)
	if call.ID != "" {
		d.byID[call.ID] = at
	}
	if f.Index != nil {
		d.byIndex[*f.Index] = at
	}
	if strings.HasPrefix(name, call.Name) { // The name is repeated whole.
		call.Name = name
	} else if len(call.Name) < maxToolName {
		call.Name += name
	}
	if driver.Present(f.ExtraContent) {
		d.opaque.Calls[at] = f.ExtraContent
	}
	d.Arguments(call, string(f.Function.Arguments))
}

const maxToolName = 256

// continued finds the call that a fragment belongs to. Servers omit, repeat
// and reuse both ids and indexes, so neither decides alone.
func (d *chatDecoder) continued(f callFragment) (at int, found bool) {
	name, args := f.Function.Name, string(f.Function.Arguments)
	at, found = len(d.Calls)-1, len(d.Calls) > 0
	if f.Index != nil {
		if indexed, ok := d.byIndex[*f.Index]; ok {
			at = indexed
		} else if name != "" {
			return 0, false
		}
	}
	if !found {
		return 0, false
	}
	call := d.Calls[at]
	if f.ID != "" && f.ID != call.ID {
		if known, ok := d.byID[f.ID]; ok {
			return known, true
		}
		// A new id starts a call, unless it is only late or comes with the
		// nameless rest of some arguments.
		return at, name == "" && (call.ID == "" || args != "" && !call.Closed())
	}
	if f.ID == "" && name != "" && call.Name != "" {
		opens := strings.HasPrefix(strings.TrimSpace(args), "{")
		return at, !call.Closed() || name == call.Name && !opens
	}
	return at, true
}

// windowFull is a finish reason of Zhipu's.
const windowFull = "model_context_window_exceeded"

func (d *chatDecoder) result() (*llm.Response, *llm.Error) {
	finish := strings.ToLower(d.finish)
	switch {
	case d.refusal.Len() > 0:
		return nil, &llm.Error{Kind: llm.ErrRefusal, Message: d.refusal.String()}
	case strings.HasPrefix(finish, "content_filter"), finish == "safety", finish == "sensitive", finish == "refusal":
		return nil, &llm.Error{Kind: llm.ErrRefusal, Message: "the provider's content filter stopped the reply (" + d.finish + ")"}
	case finish == "error", finish == "abort", finish == "network_error", finish == "insufficient_system_resource",
		strings.Contains(finish, "malformed_function_call"):
		return nil, &llm.Error{Kind: llm.ErrUnavailable, Message: "the reply broke off (" + d.finish + ")"}
	case finish == windowFull && d.Empty():
		return nil, &llm.Error{Kind: llm.ErrContextOverflow, Message: "the context window left no room for a reply"}
	}
	d.Truncated = finish == "length" || finish == "model_length" || finish == "max_tokens" || finish == windowFull
	resp := d.Response()
	d.opaque.Details = d.details.keep(resp.Message.Reasoning)
	resp.Message.Opaque = d.opaque.encode()
	return resp, nil
}
