package anthropic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

// event is an event of a stream, or a whole message.
type event struct {
	Type    string          `json:"type"`
	Index   int             `json:"index"`
	Error   json.RawMessage `json:"error"`
	Message struct {
		Usage usage `json:"usage"`
	} `json:"message"`
	Block piece `json:"content_block"`
	Delta struct {
		piece
		stop
	} `json:"delta"`
	Usage   usage   `json:"usage"`
	Content []piece `json:"content"`
	stop
}

// piece is a content block, or an addition to one.
type piece struct {
	Type        string          `json:"type"`
	Text        string          `json:"text"`
	Thinking    string          `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON string          `json:"partial_json"`
}

type stop struct {
	Reason  string `json:"stop_reason"`
	Details struct {
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Output     int `json:"output_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

type openBlock struct {
	part      *driver.Part
	call      *driver.Call
	signature strings.Builder
}

// decoder reads a reply from the Messages API.
type decoder struct {
	driver.Reply
	byIndex map[int]*openBlock
	blocks  []*openBlock
	fresh   int // input tokens that the cache had no part in
	stop    stop
}

func newDecoder(emit func(llm.Delta)) *decoder {
	return &decoder{Reply: driver.Reply{Emit: emit}, byIndex: map[int]*openBlock{}}
}

func (d *decoder) Finished() bool { return d.stop.Reason != "" }

func (d *decoder) Whole(data []byte) error {
	_, err := d.Event(data)
	return err
}

func (d *decoder) Event(data []byte) (bool, error) {
	var e event
	if err := jsonx.UnmarshalOwn(data, &e); err != nil {
		return false, err
	}
	if e.Type == "error" || driver.Present(e.Error) {
		return false, driver.Classify(0, data)
	}
	d.count(e.Message.Usage)
	d.count(e.Usage)
	switch e.Type {
	case "content_block_start":
		d.start(e.Index, e.Block)
	case "content_block_delta":
		if b, ok := d.byIndex[e.Index]; ok {
			d.add(b, e.Delta.piece)
		}
	case "message_delta":
		d.stop = cmp.Or(e.Delta.stop, d.stop)
	case "message_stop":
		d.stop.Reason = cmp.Or(d.stop.Reason, "end_turn")
		return true, nil
	case "message":
		for index, block := range e.Content {
			d.start(index, block)
		}
		d.stop = e.stop
		return true, nil
	}
	return false, nil
}

// count takes running totals, of which an event may hold only some.
func (d *decoder) count(u usage) {
	total := &d.Usage
	d.fresh = cmp.Or(max(0, u.Input), d.fresh)
	total.CachedTokens = max(total.CachedTokens, u.CacheRead)
	total.CacheWriteTokens = max(total.CacheWriteTokens, u.CacheWrite)
	total.InputTokens = d.fresh + total.CachedTokens + total.CacheWriteTokens
	total.OutputTokens = max(total.OutputTokens, u.Output)
	total.ReasoningTokens = max(total.ReasoningTokens, u.Details.Thinking)
}

func (d *decoder) start(index int, p piece) {
	b := &openBlock{part: &driver.Part{}}
	switch p.Type {
	case "text":
		b.part.Kind = driver.PartText
	case "thinking":
		b.part.Kind = driver.PartThinking
	case "redacted_thinking":
		b.part.Kind = driver.PartRedacted
		b.signature.WriteString(p.Data)
	case "tool_use":
		b.part.Kind, b.call = driver.PartCall, d.StartCall(p.ID, p.Name)
		// A stream opens with {} and sends the real arguments after it.
		if bytes.Contains(p.Input, []byte(":")) {
			p.PartialJSON = strings.ToValidUTF8(string(p.Input), "\uFFFD")
		}
	default: // Such as a tool that runs at the provider.
		return
	}
	d.byIndex[index], d.blocks = b, append(d.blocks, b)
	d.add(b, p)
}

func (d *decoder) add(b *openBlock, p piece) {
	switch b.part.Kind {
	case driver.PartText:
		b.part.Len += len(p.Text)
		d.Text(p.Text)
	case driver.PartThinking:
		b.part.Len += len(p.Thinking)
		b.signature.WriteString(p.Signature)
		d.Reasoning(p.Thinking)
	case driver.PartCall:
		d.Arguments(b.call, p.PartialJSON)
	}
}

func (d *decoder) result() (*llm.Response, *llm.Error) {
	switch d.stop.Reason {
	case "refusal":
		return nil, &llm.Error{Kind: llm.ErrRefusal, Message: d.stop.Details.Explanation}
	case "schema_enforcement_failed":
		// The request is valid and may succeed next time, but nothing of this reply may be used.
		return nil, &llm.Error{
			Kind:    llm.ErrUnavailable,
			Message: "the reply did not match its schema (schema_enforcement_failed)",
			Hint:    "if it happens again, check that the prompt and the schema ask for the same things",
		}
	case "model_context_window_exceeded":
		if d.Empty() {
			return nil, &llm.Error{Kind: llm.ErrContextOverflow, Message: "the context window left no room for a reply"}
		}
		d.Truncated = true
	case "max_tokens", "pause_turn":
		d.Truncated = true
	}
	parts := make([]*driver.Part, len(d.blocks))
	for i, b := range d.blocks {
		b.part.Signature, parts[i] = b.signature.String(), b.part
	}
	resp := d.Response()
	resp.Message.Opaque = driver.Pack(resp.Message, parts)
	return resp, nil
}
