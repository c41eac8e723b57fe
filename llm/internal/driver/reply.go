package driver

import (
	"strings"

	"github.com/weft/weft/llm"
)

// Reply gathers a reply's pieces, and passes each on as it arrives.
type Reply struct {
	Emit      func(llm.Delta)
	Usage     llm.Usage
	Truncated bool
	// Calls are in the order in which they began.
	Calls []*Call

	text, reasoning strings.Builder
}

// Call is a tool call that is still arriving.
type Call struct {
	ID, Name string

	index     int
	args      strings.Builder
	announced bool
	// The state of a scan of args, for Closed.
	depth                    int
	opened, quoted, escaping bool
}

// Text adds to the reply's text.
func (r *Reply) Text(text string) {
	if text != "" {
		r.text.WriteString(text)
		r.Emit(llm.Delta{Text: text})
	}
}

// Reasoning adds to the reply's readable thinking.
func (r *Reply) Reasoning(text string) {
	if text != "" {
		r.reasoning.WriteString(text)
		r.Emit(llm.Delta{Reasoning: text})
	}
}

// Empty reports whether nothing has arrived.
func (r *Reply) Empty() bool { return r.text.Len()+r.reasoning.Len()+len(r.Calls) == 0 }

// StartCall begins a tool call. Its id and name are passed on with its first
// arguments, because until then the name may still grow.
func (r *Reply) StartCall(id, name string) *Call {
	call := &Call{ID: id, Name: name, index: len(r.Calls)}
	r.Calls = append(r.Calls, call)
	return call
}

// Arguments adds to a call's arguments.
func (r *Reply) Arguments(call *Call, text string) {
	if text == "" {
		return
	}
	call.args.WriteString(text)
	call.scan(text)
	switch {
	case call.announced:
		r.Emit(llm.Delta{ToolIndex: call.index, ToolCall: &llm.ToolCall{Arguments: text}})
	case call.Name != "":
		r.announce(call)
	}
}

func (r *Reply) announce(call *Call) {
	call.announced = true
	r.Emit(llm.Delta{ToolIndex: call.index, ToolCall: new(call.soFar())})
}

func (c *Call) soFar() llm.ToolCall {
	return llm.ToolCall{ID: c.ID, Name: c.Name, Arguments: c.args.String()}
}

// HasArguments reports whether any arguments have arrived.
func (c *Call) HasArguments() bool { return c.args.Len() > 0 }

// Closed reports whether the arguments have reached their last brace.
func (c *Call) Closed() bool { return c.opened && c.depth == 0 }

func (c *Call) scan(text string) {
	for _, b := range []byte(text) {
		switch {
		case c.escaping:
			c.escaping = false
		case b == '"':
			c.quoted = !c.quoted
		case c.quoted:
			c.escaping = b == '\\'
		case b == '{':
			c.depth, c.opened = c.depth+1, true
		case b == '}':
			c.depth--
		}
	}
}

// Response ends the reply. Empty arguments read as {}, except in a last call
// that the output limit cut off before them: that one is left out, or its tool
// would run without the arguments that the model meant to give.
func (r *Reply) Response() *llm.Response {
	message := llm.Message{Role: llm.RoleAssistant, Content: r.text.String(), Reasoning: r.reasoning.String()}
	for i, call := range r.Calls {
		if strings.TrimSpace(call.args.String()) == "" {
			if r.Truncated && i == len(r.Calls)-1 {
				break
			}
			r.Arguments(call, "{}")
		}
		if !call.announced {
			r.announce(call)
		}
		message.ToolCalls = append(message.ToolCalls, call.soFar())
	}
	return &llm.Response{Message: message, Usage: r.Usage, Truncated: r.Truncated}
}

// Billed returns what Generate hands back beside an error: the usage so far,
// or nil if the provider has reported none.
func (r *Reply) Billed() *llm.Response {
	if r.Usage == (llm.Usage{}) {
		return nil
	}
	return &llm.Response{Message: llm.Message{Role: llm.RoleAssistant}, Usage: r.Usage}
}
