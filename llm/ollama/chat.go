package ollama

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

type chatRequest struct {
	Model    string          `json:"model"`
	Messages []message       `json:"messages"`
	Tools    []toolSpec      `json:"tools,omitempty"`
	Format   json.RawMessage `json:"format,omitempty"`
	Think    any             `json:"think,omitempty"`
	Stream   bool            `json:"stream"`
	// Truncate and Shift are always false. Either would drop a prompt's start.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
	Options  struct {
		NumCtx      int      `json:"num_ctx"`
		NumPredict  int      `json:"num_predict,omitempty"`
		Temperature *float64 `json:"temperature,omitempty"`
	} `json:"options"`
}

type message struct {
	Role       llm.Role   `json:"role"`
	Content    string     `json:"content"`
	Thinking   string     `json:"thinking,omitempty"`
	Images     []string   `json:"images,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolName   string     `json:"tool_name,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id,omitempty"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

type toolSpec struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// rules suit any chat template.
var rules = driver.Rules{SystemFirst: true, UserFirst: true, UserLast: true, CallID: regexp.MustCompile(`.`)}

func (m *Model) chatRequest(card *card, req *llm.Request) (*chatRequest, *llm.Error) {
	r := &chatRequest{Model: m.info.Name, Stream: true, Think: m.think(card)}
	r.Options.NumPredict = cmp.Or(req.MaxTokens, m.info.MaxTokens)
	r.Options.Temperature = cmp.Or(req.Temperature, m.temperature)
	switch {
	case req.Format == nil:
	case req.Format.Mode == llm.FormatSchema:
		r.Format = req.Format.Schema
	case req.Format.Mode == llm.FormatJSON:
		r.Format = json.RawMessage(`"json"`)
	}
	// Ollama has no tool choice.
	messages, choice := req.Messages, req.ToolChoice
	if driver.Forced(choice) {
		messages = driver.AskForCall(messages, choice)
	}
	for _, t := range req.Tools {
		if choice == llm.ToolsNone || driver.Forced(choice) && choice != llm.ToolsRequired && string(choice) != t.Name {
			continue
		}
		spec := toolSpec{Type: "function"}
		spec.Function.Name, spec.Function.Description, spec.Function.Parameters = t.Name, t.Description, driver.Parameters(t)
		r.Tools = append(r.Tools, spec)
	}
	for _, m := range rules.Shape(messages) {
		out, failure := messageOf(card, m)
		if failure != nil {
			return nil, failure
		}
		r.Messages = append(r.Messages, out)
	}
	return r, nil
}

// think returns the nearest that the model has to the configured effort.
func (m *Model) think(card *card) any {
	switch {
	case m.reasoning == "" || card.lacks("thinking"):
		return nil
	case !strings.Contains(m.info.Name, "gpt-oss"):
		return m.reasoning != llm.EffortNone
	case m.reasoning == llm.EffortNone || m.reasoning == llm.EffortMinimal:
		return llm.EffortLow
	case m.reasoning == llm.EffortXHigh || m.reasoning == llm.EffortMax:
		return llm.EffortHigh
	}
	return m.reasoning
}

func messageOf(card *card, m llm.Message) (message, *llm.Error) {
	out := message{Role: m.Role, Content: m.Content, Thinking: m.Reasoning, ToolCallID: m.ToolCallID}
	if m.Role == llm.RoleTool {
		out.ToolName = m.Name
	}
	for _, c := range m.ToolCalls {
		call := toolCall{ID: c.ID}
		call.Function.Name, call.Function.Arguments = c.Name, json.RawMessage(cmp.Or(c.Arguments, "{}"))
		out.ToolCalls = append(out.ToolCalls, call)
	}
	for _, image := range m.Images {
		head, data, encoded := strings.Cut(image.URL, ";base64,")
		switch {
		case card.lacks("vision"): // Ollama would drop it in silence.
			return out, &llm.Error{Kind: llm.ErrRequest, Message: "the model takes no images", Hint: "use one that can see"}
		case !encoded || !strings.HasPrefix(head, "data:"):
			return out, &llm.Error{Kind: llm.ErrRequest, Message: "Ollama fetches no images", Hint: "send the image as a data: URL"}
		}
		out.Images = append(out.Images, data)
	}
	return out, nil
}

// decoder reads a reply, which is a JSON object on each line.
type decoder struct {
	driver.Reply
	done bool
}

func (d *decoder) Finished() bool { return d.done }

func (d *decoder) Whole(data []byte) error {
	_, err := d.Event(data)
	return err
}

func (d *decoder) Event(data []byte) (last bool, err error) {
	var line struct {
		Error   json.RawMessage
		Message message
		Done    bool
		Reason  string `json:"done_reason"`
		Input   int    `json:"prompt_eval_count"`
		Output  int    `json:"eval_count"`
	}
	if err := jsonx.UnmarshalOwn(data, &line); err != nil {
		return false, err
	}
	if driver.Present(line.Error) {
		return false, driver.Classify(0, data)
	}
	d.Reasoning(line.Message.Thinking)
	d.Text(line.Message.Content)
	for _, c := range line.Message.ToolCalls {
		call := d.StartCall(c.ID, c.Function.Name)
		if driver.Present(c.Function.Arguments) {
			d.Arguments(call, strings.ToValidUTF8(string(c.Function.Arguments), "\uFFFD"))
		}
	}
	if line.Done {
		d.done, d.Truncated = true, line.Reason == "length"
		d.Usage = llm.Usage{InputTokens: max(line.Input, 0), OutputTokens: max(line.Output, 0)}
	}
	return d.done, nil
}
