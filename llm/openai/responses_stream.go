package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

type responsesEvent struct {
	Type         string          `json:"type"`
	Index        int             `json:"output_index"`
	SummaryIndex int             `json:"summary_index"`
	Delta        content         `json:"delta"`
	Item         outputItem      `json:"item"`
	Response     responseObject  `json:"response"`
	Error        json.RawMessage `json:"error"`
}

type responseObject struct {
	Status     string          `json:"status"`
	Error      json.RawMessage `json:"error"`
	Output     []outputItem    `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input         int          `json:"input_tokens"`
		Output        int          `json:"output_tokens"`
		InputDetails  tokenDetails `json:"input_tokens_details"`
		OutputDetails tokenDetails `json:"output_tokens_details"`
		charge
	} `json:"usage"`
}

type outputItem struct {
	Type      string       `json:"type"`
	ID        string       `json:"id"`
	Phase     string       `json:"phase"`
	Content   []outputPart `json:"content"`
	Summary   []outputPart `json:"summary"`
	Encrypted string       `json:"encrypted_content"`
	CallID    string       `json:"call_id"`
	Name      string       `json:"name"`
	Arguments arguments    `json:"arguments"`
}

type outputPart struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

// openItem is an output item that is arriving.
type openItem struct {
	itemType string
	part     *driver.Part
	call     *driver.Call
	streamed bool
}

// responsesDecoder reads a reply from the Responses API.
type responsesDecoder struct {
	driver.Reply
	items           map[int]*openItem
	parts           []*driver.Part
	finished        bool
	refusal, reason string
}

func newResponsesDecoder(emit func(llm.Delta)) *responsesDecoder {
	return &responsesDecoder{Reply: driver.Reply{Emit: emit}, items: map[int]*openItem{}}
}

func (d *responsesDecoder) Finished() bool { return d.finished }

func (d *responsesDecoder) Event(data []byte) (bool, error) {
	var e responsesEvent
	if err := jsonx.UnmarshalOwn(data, &e); err != nil {
		return false, err
	}
	if e.Type == "error" || driver.Present(e.Error) {
		return false, driver.Classify(0, data)
	}
	switch e.Type {
	case "response.output_item.added":
		d.open(e.Index, e.Item)
	case "response.output_item.done":
		d.close(e.Index, e.Item)
	case "response.output_text.delta":
		d.add(d.open(e.Index, outputItem{Type: "message"}), e.Delta.text)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.add(d.open(e.Index, outputItem{Type: "reasoning"}), e.Delta.text)
	case "response.reasoning_summary_part.added":
		if e.SummaryIndex > 0 {
			d.Reasoning("\n\n")
		}
	case "response.function_call_arguments.delta":
		d.add(d.open(e.Index, outputItem{Type: "function_call"}), e.Delta.text)
	case "response.completed", "response.incomplete", "response.failed":
		e.Response.Status = strings.TrimPrefix(e.Type, "response.")
		return true, d.end(e.Response)
	}
	return false, nil
}

func (d *responsesDecoder) Whole(data []byte) error {
	var r responseObject
	if err := jsonx.UnmarshalOwn(data, &r); err != nil {
		return err
	}
	return d.end(r)
}

func (d *responsesDecoder) open(index int, item outputItem) *openItem {
	if o, ok := d.items[index]; ok {
		return o
	}
	o := &openItem{itemType: item.Type, part: &driver.Part{}}
	switch item.Type {
	case "message":
		o.part.Kind = driver.PartText
	case "reasoning":
		// The encrypted content stands alone: its summary is not sent back.
		o.part.Kind = driver.PartRedacted
	case "function_call":
		o.part.Kind, o.call = driver.PartCall, d.StartCall(item.CallID, item.Name)
	}
	d.items[index], d.parts = o, append(d.parts, o.part)
	return o
}

func (d *responsesDecoder) add(o *openItem, text string) {
	o.streamed = o.streamed || text != ""
	switch o.part.Kind {
	case driver.PartText:
		o.part.Len += len(text)
		d.Text(text)
	case driver.PartRedacted:
		d.Reasoning(text)
	case driver.PartCall:
		d.Arguments(o.call, text)
	}
}

// close takes from a finished item whatever did not come in pieces.
func (d *responsesDecoder) close(index int, item outputItem) {
	o := d.open(index, item)
	texts, separator := []string{}, ""
	for _, part := range slices.Concat(item.Summary, item.Content) {
		texts, d.refusal = append(texts, part.Text), cmp.Or(part.Refusal, d.refusal)
	}
	switch o.part.Kind {
	case driver.PartText:
		o.part.Phase = cmp.Or(item.Phase, o.part.Phase)
	case driver.PartRedacted:
		separator = "\n\n"
		if item.Encrypted != "" {
			o.part.ID, o.part.Signature = item.ID, item.Encrypted
		}
	case driver.PartCall:
		o.call.ID, o.call.Name = cmp.Or(o.call.ID, item.CallID), cmp.Or(o.call.Name, item.Name)
		texts = []string{string(item.Arguments)}
	}
	if !o.streamed {
		d.add(o, strings.Join(texts, separator))
	}
}

func (d *responsesDecoder) end(r responseObject) error {
	u := r.Usage
	d.Usage = llm.Usage{
		InputTokens:      max(0, u.Input),
		CachedTokens:     max(0, u.InputDetails.Cached),
		CacheWriteTokens: max(0, u.InputDetails.CacheWrite),
		OutputTokens:     max(0, u.Output),
		ReasoningTokens:  max(0, u.OutputDetails.Reasoning),
		Cost:             u.dollars(),
	}
	switch {
	case driver.Present(r.Error):
		return driver.Classify(0, r.Error)
	case r.Status == "failed":
		return &llm.Error{Kind: llm.ErrUnavailable, Message: "the response failed, and no reason was given"}
	}
	// After a stream, the final list only completes the items: a gateway may
	// number it differently, and a call must not appear twice.
	streamed := len(d.items) > 0
	for index, item := range r.Output {
		if o := d.items[index]; !streamed || o != nil && o.itemType == item.Type {
			d.close(index, item)
		}
	}
	d.finished = r.Status == "completed" || r.Status == "incomplete"
	d.Truncated, d.reason = r.Status == "incomplete", r.Incomplete.Reason
	return nil
}

func (d *responsesDecoder) result() (*llm.Response, *llm.Error) {
	if d.refusal != "" || d.reason == "content_filter" {
		return nil, &llm.Error{Kind: llm.ErrRefusal, Message: cmp.Or(d.refusal, "the provider's content filter stopped the reply")}
	}
	resp := d.Response()
	resp.Message.Opaque = driver.Pack(resp.Message, slices.DeleteFunc(d.parts, func(p *driver.Part) bool {
		return p.Kind == "" || p.Kind == driver.PartRedacted && p.Signature == ""
	}))
	return resp, nil
}
