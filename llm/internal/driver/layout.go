package driver

import (
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

// The kinds of [Part].
const (
	PartText     = "text"
	PartCall     = "call"
	PartThinking = "thinking"
	PartRedacted = "redacted"
)

// Part is one block of a reply, for the APIs that want their blocks back in
// order. A stored part holds only what the message lacks: text is a length
// into Content or Reasoning, and a call is the next of ToolCalls.
type Part struct {
	Kind      string `json:"k"`
	Len       int    `json:"n,omitempty"`
	ID        string `json:"id,omitempty"`
	Signature string `json:"sig,omitempty"`
	Phase     string `json:"phase,omitempty"`

	// Text and Call are filled in by [Unpack].
	Text string       `json:"-"`
	Call llm.ToolCall `json:"-"`
}

type layout struct {
	Parts []*Part `json:"parts"`
	// Sums of the Content and Reasoning that the lengths refer to.
	Content   uint32 `json:"c,omitempty"`
	Reasoning uint32 `json:"r,omitempty"`
}

func sum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// Pack returns the Opaque of m, or nil if the provider needs nothing back.
func Pack(m llm.Message, parts []*Part) json.RawMessage {
	if !slices.ContainsFunc(parts, func(p *Part) bool { return p.Signature != "" || p.Phase != "" }) {
		return nil
	}
	data, _ := jsonx.Marshal(layout{parts, sum(m.Content), sum(m.Reasoning)}) // Strings and numbers always encode.
	return data
}

// Unpack returns the blocks of an assistant's message as it is now. Edited
// text becomes one block, and edited reasoning loses its thinking blocks, whose
// signatures would be refused. Without a usable Opaque it is text, then calls.
func Unpack(m llm.Message) []Part {
	var stored layout
	if json.Unmarshal(m.Opaque, &stored) != nil || slices.Contains(stored.Parts, nil) {
		stored = layout{}
	}
	content, reasoning, calls := m.Content, m.Reasoning, m.ToolCalls
	sameContent, sameReasoning := stored.Content == sum(content), stored.Reasoning == sum(reasoning)
	var parts []Part
	for _, p := range stored.Parts {
		switch {
		case p.Kind == PartText && content != "":
			if !sameContent {
				p.Len = len(content)
			}
			p.Text, content = cut(content, p.Len)
		case p.Kind == PartCall && len(calls) > 0:
			p.Call, calls = calls[0], calls[1:]
		case p.Kind == PartThinking && sameReasoning:
			p.Text, reasoning = cut(reasoning, p.Len)
			if p.Signature == "" {
				continue
			}
		case p.Kind != PartRedacted:
			continue
		}
		parts = append(parts, *p)
	}
	for _, call := range calls {
		parts = append(parts, Part{Kind: PartCall, Call: call})
	}
	if content != "" {
		at := slices.IndexFunc(parts, func(p Part) bool { return p.Kind == PartCall })
		if at < 0 {
			at = len(parts)
		}
		parts = slices.Insert(parts, at, Part{Kind: PartText, Text: content})
	}
	// Thinking that leads to nothing is refused.
	for len(parts) > 0 && parts[len(parts)-1].Signature != "" {
		parts = parts[:len(parts)-1]
	}
	return parts
}

func cut(text string, n int) (head, rest string) {
	n = min(max(n, 0), len(text))
	return text[:n], text[n:]
}
