package openai

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

type responsesRequest struct {
	Model       string                     `json:"model"`
	Input       []inputItem                `json:"input"`
	Tools       []responsesTool            `json:"tools,omitempty"`
	ToolChoice  any                        `json:"tool_choice,omitempty"`
	Temperature *float64                   `json:"temperature,omitempty"`
	MaxTokens   int                        `json:"max_output_tokens,omitempty"`
	Text        map[string]responsesFormat `json:"text,omitempty"`
	Reasoning   map[string]llm.Effort      `json:"reasoning,omitempty"`
	Include     []string                   `json:"include,omitempty"`
	Store       bool                       `json:"store"`
	Stream      bool                       `json:"stream"`
}

type inputItem struct {
	Type string `json:"type,omitempty"`

	Role    llm.Role `json:"role,omitempty"`
	Content any      `json:"content,omitempty"`
	Phase   string   `json:"phase,omitempty"`

	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`

	ID        string      `json:"id,omitempty"`
	Summary   []inputPart `json:"summary,omitzero"`
	Encrypted string      `json:"encrypted_content,omitempty"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

type responsesTool struct {
	Type string `json:"type"`
	function
	// Strict is sent as false: by default this API would make every optional
	// argument required.
	Strict bool `json:"strict"`
}

type responsesFormat struct {
	Type string `json:"type"`
	*namedSchema
}

// minOutputTokens is the lowest limit that the API takes.
const minOutputTokens = 16

var responsesID = regexp.MustCompile(`^[\w-]{1,64}$`)

func (m *Model) responsesRequest(req *llm.Request) *responsesRequest {
	r := &responsesRequest{Model: m.wireName, Temperature: m.temperatureFor(req), Stream: true}
	if limit := cmp.Or(req.MaxTokens, m.maxTokens); limit > 0 {
		r.MaxTokens = max(limit, minOutputTokens)
	}
	if !m.dialect.noSealedReasoning {
		r.Include = []string{"reasoning.encrypted_content"}
	}
	if m.reasoning != "" {
		r.Reasoning = map[string]llm.Effort{"effort": m.reasoning}
	}
	switch formatMode(req) {
	case llm.FormatSchema:
		r.Text = map[string]responsesFormat{"format": {"json_schema", schemaOf(req.Format)}}
	case llm.FormatJSON:
		r.Text = map[string]responsesFormat{"format": {Type: "json_object"}}
	}
	for _, tool := range req.Tools {
		f := function{tool.Name, tool.Description, m.dialect.schema.Parameters(tool)}
		r.Tools = append(r.Tools, responsesTool{Type: "function", function: f})
	}
	if choice := req.ToolChoice; choice != "" && len(r.Tools) > 0 {
		r.ToolChoice = choice
		if driver.Forced(choice) && choice != llm.ToolsRequired {
			r.ToolChoice = map[string]string{"type": "function", "name": string(choice)}
		}
	}
	rules := m.dialect.rules
	rules.CallID, rules.Trusted, rules.UniqueIDs = responsesID, "", true
	for _, message := range rules.Shape(messagesOf(req)) {
		r.Input = m.appendInput(r.Input, message)
	}
	return r
}

func (m *Model) appendInput(input []inputItem, message llm.Message) []inputItem {
	switch {
	case message.Role == llm.RoleAssistant:
		return m.appendReply(input, message)
	case message.Role == llm.RoleTool:
		return append(input, inputItem{Type: "function_call_output", CallID: message.ToolCallID, Output: resultText(message)})
	case message.Role != llm.RoleUser || len(message.Images) == 0:
		return append(input, inputItem{Type: "message", Role: message.Role, Content: message.Content})
	}
	var parts []inputPart
	if message.Content != "" {
		parts = append(parts, inputPart{Type: "input_text", Text: message.Content})
	}
	for _, image := range message.Images {
		parts = append(parts, inputPart{Type: "input_image", ImageURL: image.URL, Detail: "auto"})
	}
	return append(input, inputItem{Type: "message", Role: message.Role, Content: parts})
}

// appendReply sends messages and calls without their item ids, which would
// tie them to reasoning items that may since have been dropped.
func (m *Model) appendReply(input []inputItem, message llm.Message) []inputItem {
	// Only the model that encrypted its reasoning is sure to read it.
	sameModel := message.Model == "" || message.Model == m.info.String()
	for _, part := range driver.Unpack(message) {
		switch {
		case part.Kind == driver.PartText && strings.TrimSpace(part.Text) != "":
			input = append(input, inputItem{Type: "message", Role: message.Role, Content: part.Text, Phase: part.Phase})
		case part.Kind == driver.PartCall:
			input = append(input, inputItem{
				Type: "function_call", CallID: part.Call.ID, Name: part.Call.Name,
				Arguments: cmp.Or(part.Call.Arguments, "{}"),
			})
		case part.Kind == driver.PartRedacted && sameModel:
			input = append(input, inputItem{
				Type: "reasoning", ID: part.ID, Summary: []inputPart{}, Encrypted: part.Signature,
			})
		}
	}
	return input
}
