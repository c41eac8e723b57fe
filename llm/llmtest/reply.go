package llmtest

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm"
)

// Reply is what a [Model] does with one request: it streams Reasoning, Text
// and ToolCalls in that order, waits for Wait, and then returns or fails.
type Reply struct {
	// Text is streamed a word at a time.
	Text string
	// Chunks, if set, replace Text and are streamed exactly as they are.
	Chunks    []string
	Reasoning string
	// ToolCalls are sent as they are, even if they are broken or the request
	// forbids them. Those without an ID get one that is new to the model and
	// to the conversation.
	ToolCalls []llm.ToolCall
	// Usage is what the call is billed. Where its InputTokens or OutputTokens
	// is 0, that side is counted at 4 bytes a token. A call that fails before
	// it has streamed anything is billed only what is given here.
	Usage llm.Usage
	// Wait, if not nil, holds the call open until the channel is closed or the
	// call's context ends.
	Wait <-chan struct{}
	// Err fails the call. A bare kind, such as [llm.ErrRateLimit], is wrapped
	// in an [*llm.Error], as a driver would do.
	Err error
	// BreakOff fails the call as a lost connection does, with
	// [llm.ErrUnavailable].
	BreakOff bool
}

// Say returns a reply of plain text.
func Say(text string) Reply { return Reply{Text: text} }

// Call returns a reply that calls a tool. Chain [Reply.Call] for several.
func Call(name, argsJSON string) Reply { return Reply{}.Call(name, argsJSON) }

// Fail returns a reply that fails with err.
func Fail(err error) Reply { return Reply{Err: err} }

// Call returns r with one more tool call.
func (r Reply) Call(name, argsJSON string) Reply {
	r.ToolCalls = append(slices.Clip(r.ToolCalls), llm.ToolCall{Name: name, Arguments: argsJSON})
	return r
}

// chunks returns the pieces in which the text is streamed.
func (r Reply) chunks() []string {
	if len(r.Chunks) > 0 {
		return r.Chunks
	}
	return strings.SplitAfter(r.Text, " ")
}

// size returns the bytes of the reply's output.
func (r Reply) size() int {
	n := len(r.Reasoning) + callBytes(r.ToolCalls)
	for _, chunk := range r.chunks() {
		n += len(chunk)
	}
	return n
}

// stream emits the reply's first room bytes, and returns them as a message.
func (r Reply) stream(room int, emit func(llm.Delta)) llm.Message {
	take := func(s string) string {
		head := excerpt.Prefix(s, room)
		room -= len(head)
		if len(head) < len(s) {
			room = 0
		}
		return head
	}
	msg := llm.Message{Role: llm.RoleAssistant, Reasoning: take(r.Reasoning)}
	if msg.Reasoning != "" {
		emit(llm.Delta{Reasoning: msg.Reasoning})
	}
	var text strings.Builder
	for _, chunk := range r.chunks() {
		chunk = take(chunk)
		if chunk != "" {
			text.WriteString(chunk)
			emit(llm.Delta{Text: chunk})
		}
	}
	msg.Content = text.String()
	for i, call := range r.ToolCalls {
		if take(call.Name) != call.Name {
			break
		}
		call.Arguments = take(call.Arguments)
		msg.ToolCalls = append(msg.ToolCalls, call)
		// In two pieces, so that a reader that does not join them is found out.
		head := excerpt.Prefix(call.Arguments, len(call.Arguments)/2)
		emit(llm.Delta{ToolIndex: i, ToolCall: &llm.ToolCall{ID: call.ID, Name: call.Name, Arguments: head}})
		if tail := call.Arguments[len(head):]; tail != "" {
			emit(llm.Delta{ToolIndex: i, ToolCall: &llm.ToolCall{Arguments: tail}})
		}
	}
	return msg
}

const bytesPerToken = 4

func tokens(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

func callBytes(calls []llm.ToolCall) int {
	n := 0
	for _, c := range calls {
		n += len(c.Name) + len(c.Arguments)
	}
	return n
}

func inputTokens(req *llm.Request) int {
	n := 0
	for i := range req.Messages {
		m := &req.Messages[i]
		n += len(m.Content) + len(m.Reasoning) + callBytes(m.ToolCalls)
	}
	for _, t := range req.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	if req.Format != nil {
		n += len(req.Format.Schema)
	}
	return tokens(n)
}
