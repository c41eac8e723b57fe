package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

// wireRequest is the body of a request for a completion.
type wireRequest struct {
	Model    string
	Messages []wireMessage
	Tools    []struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	ToolChoice          any `json:"tool_choice"`
	Temperature         *float64
	MaxTokens           *int `json:"max_tokens"`
	MaxCompletionTokens *int `json:"max_completion_tokens"`
	ResponseFormat      *struct {
		Type       string
		JSONSchema struct {
			Name   string
			Schema json.RawMessage
		} `json:"json_schema"`
	} `json:"response_format"`
	Stream        bool
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type wireMessage struct {
	Role             llm.Role
	Name             *string
	Content          json.RawMessage
	ReasoningContent string `json:"reasoning_content"`
	ToolCallID       string `json:"tool_call_id"`
	ToolCalls        []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// parseRequest returns a body as it was sent and as a model takes it, or why
// a provider would refuse it.
func parseRequest(body []byte) (*wireRequest, *llm.Request, error) {
	w := new(wireRequest)
	if err := json.Unmarshal(body, w); err != nil {
		return nil, nil, fmt.Errorf("we could not parse the JSON body of your request: %w", err)
	}
	switch {
	case w.Model == "":
		return nil, nil, errors.New("you must provide a model parameter")
	case w.StreamOptions != nil && !w.Stream:
		return nil, nil, errors.New("'stream_options' is only allowed when 'stream' is true")
	case w.Temperature != nil && (*w.Temperature < 0 || *w.Temperature > 2):
		return nil, nil, errors.New("'temperature' must be from 0 to 2")
	}
	req := &llm.Request{Temperature: w.Temperature}
	if limit := cmp.Or(w.MaxCompletionTokens, w.MaxTokens); limit != nil {
		req.MaxTokens = *limit
		if *limit < 1 {
			return nil, nil, errors.New("the output limit must be at least 1")
		}
	}
	for _, step := range []func(*llm.Request) error{w.readMessages, w.readTools, w.readFormat, check} {
		if err := step(req); err != nil {
			return nil, nil, err
		}
	}
	return w, req, nil
}

func (w *wireRequest) readMessages(req *llm.Request) error {
	toolNames := map[string]string{}
	for i := range w.Messages {
		m, err := w.Messages[i].message()
		if err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
		for _, c := range m.ToolCalls {
			toolNames[c.ID] = c.Name
		}
		if m.Role == llm.RoleTool {
			m.Name = toolNames[m.ToolCallID]
		}
		req.Messages = append(req.Messages, m)
	}
	return nil
}

func (w *wireMessage) message() (llm.Message, error) {
	m := llm.Message{Role: w.Role, Reasoning: w.ReasoningContent, ToolCallID: w.ToolCallID}
	if m.Role == "developer" {
		m.Role = llm.RoleSystem
	}
	if w.Name != nil {
		m.Name = *w.Name
		if err := checkName("name", m.Name); err != nil {
			return m, err
		}
	}
	if w.ToolCalls != nil && len(w.ToolCalls) == 0 {
		return m, errors.New("'tool_calls' is an empty array; leave it out")
	}
	for _, c := range w.ToolCalls {
		if c.Type != "function" {
			return m, fmt.Errorf("the type of a tool call must be 'function', not %q", c.Type)
		}
		m.ToolCalls = append(m.ToolCalls, llm.ToolCall{ID: c.ID, Name: c.Function.Name, Arguments: c.Function.Arguments})
	}
	err := readContent(w.Content, &m)
	return m, err
}

func readContent(content json.RawMessage, m *llm.Message) error {
	switch jsonx.First(content) {
	case '"':
		return json.Unmarshal(content, &m.Content)
	case 0, 'n':
		if m.Role == llm.RoleAssistant {
			return nil
		}
		return errors.New("'content' must be a string or an array of parts, not null")
	}
	var parts []struct {
		Type, Text string
		ImageURL   llm.Image `json:"image_url"`
	}
	if json.Unmarshal(content, &parts) != nil {
		return errors.New("'content' must be a string or an array of parts")
	}
	var text strings.Builder
	for _, part := range parts {
		switch {
		case part.Type == "text":
			text.WriteString(part.Text)
		case part.Type == "image_url" && part.ImageURL.URL != "" && m.Role == llm.RoleUser:
			m.Images = append(m.Images, part.ImageURL)
		default:
			return fmt.Errorf("invalid part of type %q; use 'text', or in a user's message 'image_url' with a url", part.Type)
		}
	}
	m.Content = text.String()
	return nil
}

func (w *wireRequest) readTools(req *llm.Request) error {
	for i, t := range w.Tools {
		if t.Type != "function" {
			return fmt.Errorf("tools[%d]: the type must be 'function', not %q", i, t.Type)
		}
		f := t.Function
		req.Tools = append(req.Tools, llm.ToolSpec{Name: f.Name, Description: f.Description, Schema: f.Parameters})
	}
	if w.ToolChoice != nil && len(w.Tools) == 0 {
		return errors.New("'tool_choice' is only allowed when 'tools' are specified")
	}
	switch choice := w.ToolChoice.(type) {
	case nil:
		return nil
	case string:
		if choice == "auto" {
			return nil
		}
		if known := llm.ToolChoice(choice); known == llm.ToolsNone || known == llm.ToolsRequired {
			req.ToolChoice = known
		}
	case object:
		if function, ok := choice["function"].(object); ok && choice["type"] == "function" {
			name, _ := function["name"].(string)
			req.ToolChoice = llm.ToolChoice(name)
		}
	}
	if req.ToolChoice == "" {
		return errors.New("'tool_choice' must be 'none', 'auto', 'required' or an object that names a function")
	}
	return nil
}

func (w *wireRequest) readFormat(req *llm.Request) error {
	f := w.ResponseFormat
	if f == nil {
		return nil
	}
	switch f.Type {
	case "text":
	case "json_object":
		saysJSON := func(m llm.Message) bool { return strings.Contains(strings.ToLower(m.Content), "json") }
		if !slices.ContainsFunc(req.Messages, saysJSON) {
			return errors.New("'messages' must contain the word 'json' in some form, to use 'response_format' of type 'json_object'")
		}
		req.Format = &llm.Format{Mode: llm.FormatJSON}
	case "json_schema":
		if !isObject(f.JSONSchema.Schema) {
			return errors.New("'response_format.json_schema.schema' must be an object")
		}
		req.Format = &llm.Format{Mode: llm.FormatSchema, Name: f.JSONSchema.Name, Schema: f.JSONSchema.Schema}
		return checkName("'response_format.json_schema.name'", f.JSONSchema.Name)
	default:
		return fmt.Errorf("the type of 'response_format' must be 'text', 'json_object' or 'json_schema', not %q", f.Type)
	}
	return nil
}
