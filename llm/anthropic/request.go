package anthropic

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

type request struct {
	Model       string      `json:"model,omitempty"`
	Version     string      `json:"anthropic_version,omitempty"`
	MaxTokens   int         `json:"max_tokens"`
	System      []block     `json:"system,omitempty"`
	Messages    []turn      `json:"messages"`
	Tools       []tool      `json:"tools,omitempty"`
	ToolChoice  *toolChoice `json:"tool_choice,omitempty"`
	Temperature *float64    `json:"temperature,omitempty"`
	Thinking    *thinking   `json:"thinking,omitempty"`
	Output      struct {
		Effort llm.Effort    `json:"effort,omitempty"`
		Format *outputFormat `json:"format,omitempty"`
	} `json:"output_config,omitzero"`
	Stream bool `json:"stream"`
}

type turn struct {
	Role    llm.Role `json:"role"`
	Content []block  `json:"content"`
}

type block struct {
	Type   string       `json:"type"`
	Text   string       `json:"text,omitempty"`
	Source *imageSource `json:"source,omitempty"`

	Thinking  *string `json:"thinking,omitempty"`
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string  `json:"tool_use_id,omitempty"`
	Content   []block `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitempty"`

	Cache *cacheControl `json:"cache_control,omitempty"`
}

type cacheControl struct {
	Type string `json:"type"`
}

type imageSource struct {
	Type      string `json:"type"`
	URL       string `json:"url,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Data      string `json:"data,omitempty"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
	Cache       *cacheControl   `json:"cache_control,omitempty"`
}

type toolChoice struct {
	Type string `json:"type"`
	Name string `json:"name,omitempty"`
}

type thinking struct {
	Type    string            `json:"type"`
	Budget  int               `json:"budget_tokens,omitempty"`
	Display string            `json:"display,omitempty"`
	Binding map[string]string `json:"block_binding,omitempty"`
}

type outputFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

var rules = driver.Rules{
	SystemFirst: true, UserFirst: true, UserLast: true,
	CallID: regexp.MustCompile(`^[\w-]{1,64}$`), UniqueIDs: true,
}

func (m *Model) request(req *llm.Request) *request {
	r := &request{Model: m.wireName, Version: m.version, Stream: true}
	r.MaxTokens = cmp.Or(req.MaxTokens, m.info.MaxTokens)
	for _, spec := range req.Tools {
		r.Tools = append(r.Tools, tool{Name: spec.Name, Description: spec.Description, Schema: m.schema.Parameters(spec)})
	}
	messages := req.Messages
	forced := len(r.Tools) > 0 && driver.Forced(req.ToolChoice)
	switch {
	case forced && m.traits.noForcedChoice:
		messages = driver.AskForCall(messages, req.ToolChoice)
	case forced && req.ToolChoice == llm.ToolsRequired:
		r.ToolChoice = &toolChoice{Type: "any"}
	case forced:
		r.ToolChoice = &toolChoice{Type: "tool", Name: string(req.ToolChoice)}
	case len(r.Tools) > 0 && req.ToolChoice == llm.ToolsNone:
		r.ToolChoice = &toolChoice{Type: "none"}
	}
	messages = rules.Shape(messages)

	var thinks bool
	budget := min(budgets[m.reasoning], r.MaxTokens*3/4)
	if m.traits.adaptive {
		thinks = r.thinkAdaptively(m.traits, m.reasoning)
	} else if budget >= minBudget && !forced && !turnBeganUnthinking(messages) {
		r.Thinking, thinks = &thinking{Type: "enabled", Budget: budget}, true
	}
	if t := cmp.Or(req.Temperature, m.temperature); t != nil && !thinks && !m.traits.modern {
		r.Temperature = new(min(*t, 1))
	}
	if req.Format != nil && req.Format.Mode == llm.FormatSchema {
		r.Output.Format = &outputFormat{"json_schema", outputSchema(req.Format.Schema, 0)}
	}
	for _, message := range messages {
		r.add(message, thinks)
	}
	if m.cache {
		r.markCache()
	}
	return r
}

// thinkAdaptively reports whether the model will think.
func (r *request) thinkAdaptively(t traits, reasoning llm.Effort) bool {
	switch {
	case reasoning == llm.EffortNone && t.off != "":
		r.Thinking = &thinking{Type: t.off}
		return false
	case reasoning == "" && !t.thinksByDefault:
		return false
	}
	r.Thinking, r.Output.Effort = &thinking{Type: "adaptive"}, t.effort(reasoning)
	if t.modern {
		r.Thinking.Display = "summarized"
	}
	if t.bindsThinking {
		// A summary, an edit or new instructions change what a block is bound to.
		r.Thinking.Binding = map[string]string{"prefix_mismatch_behavior": "drop_block"}
	}
	return true
}

// turnBeganUnthinking reports whether the tool loop under way began without a
// thinking block, as another provider's does. A budget is refused until it ends.
func turnBeganUnthinking(messages []llm.Message) bool {
	var first *llm.Message
	for i, m := range slices.Backward(messages) {
		if m.Role == llm.RoleAssistant {
			if first == nil && len(m.ToolCalls) == 0 {
				return false
			}
			first = &messages[i]
		} else if m.Role == llm.RoleUser && first != nil {
			break
		}
	}
	return first != nil && driver.Unpack(*first)[0].Signature == ""
}

// add joins neighbours of one side, since the results of parallel calls must
// be in one message.
func (r *request) add(m llm.Message, withThinking bool) {
	role, blocks := llm.RoleUser, []block(nil)
	switch m.Role {
	case llm.RoleSystem:
		r.System = append(r.System, textBlocks(m.Content)...)
		return
	case llm.RoleAssistant:
		role, blocks = llm.RoleAssistant, replyBlocks(m, withThinking)
	case llm.RoleTool:
		blocks = []block{{Type: "tool_result", ToolUseID: m.ToolCallID, Content: textBlocks(m.Content), IsError: m.IsError}}
	default:
		blocks = textBlocks(m.Content)
		for _, image := range m.Images {
			blocks = append(blocks, block{Type: "image", Source: sourceOf(image)})
		}
	}
	if n := len(r.Messages); n > 0 && r.Messages[n-1].Role == role {
		r.Messages[n-1].Content = append(r.Messages[n-1].Content, blocks...)
	} else if len(blocks) > 0 {
		r.Messages = append(r.Messages, turn{role, blocks})
	}
}

// textBlocks returns no block for blank text, which the API refuses.
func textBlocks(text string) []block {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return []block{{Type: "text", Text: text}}
}

func replyBlocks(m llm.Message, withThinking bool) []block {
	var blocks []block
	for _, part := range driver.Unpack(m) {
		switch {
		case part.Kind == driver.PartText:
			blocks = append(blocks, textBlocks(part.Text)...)
		case part.Kind == driver.PartCall:
			input := json.RawMessage(cmp.Or(part.Call.Arguments, "{}"))
			blocks = append(blocks, block{Type: "tool_use", ID: part.Call.ID, Name: part.Call.Name, Input: input})
		case part.Kind == driver.PartThinking && withThinking:
			blocks = append(blocks, block{Type: "thinking", Thinking: &part.Text, Signature: part.Signature})
		case part.Kind == driver.PartRedacted && withThinking:
			blocks = append(blocks, block{Type: "redacted_thinking", Data: part.Signature})
		}
	}
	return blocks
}

func sourceOf(image llm.Image) *imageSource {
	if rest, ok := strings.CutPrefix(image.URL, "data:"); ok {
		head, data, _ := strings.Cut(rest, ",")
		mediaType, _, _ := strings.Cut(strings.ToLower(head), ";")
		if mediaType == "image/jpg" {
			mediaType = "image/jpeg"
		}
		return &imageSource{Type: "base64", MediaType: mediaType, Data: data}
	}
	return &imageSource{Type: "url", URL: image.URL}
}

// markCache marks the instructions and tools, which threads share; the end of
// this request, for the next; and the end of the previous one, which the API
// would not find behind more than 20 blocks of parallel calls.
func (r *request) markCache() {
	mark := &cacheControl{Type: "ephemeral"}
	if n := len(r.System); n > 0 {
		r.System[n-1].Cache = mark
	} else if n := len(r.Tools); n > 0 {
		r.Tools[n-1].Cache = mark
	}
	marked := 0
	for _, t := range slices.Backward(r.Messages) {
		if t.Role == llm.RoleUser && marked < 2 {
			t.Content[len(t.Content)-1].Cache = mark
			marked++
		}
	}
}
