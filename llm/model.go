// Package llm talks to language models: messages, a small driver interface,
// and above it [Call] and [Extract], which add recording, budgets, retries and
// streaming. The drivers are in its subpackages.
package llm

import (
	"context"
	"encoding/json"
)

// Model is the interface that a provider's driver implements. Applications
// use [Call] rather than its methods.
type Model interface {
	// Info describes the model. It does no I/O.
	Info() Info
	// Generate makes one attempt, without retrying. It passes each piece of
	// the reply to emit, which is never nil, as it arrives, and never after it
	// has returned. It must not change req. A provider's failure is an *Error;
	// with it Generate may return a Response that holds the Usage billed so far.
	Generate(ctx context.Context, req *Request, emit func(Delta)) (*Response, error)
}

// Info describes a model.
type Info struct {
	// Provider and Name are the two halves of "provider:name".
	Provider, Name string
	// Price is nil if it is unknown. A local model has a zero Price.
	Price *Price
	// MaxTokens is the output limit that the model was configured with, or
	// else the most that it can write, or 0 if neither is known. A budget caps
	// a call's output to at most this.
	MaxTokens int
	// Format is the strongest kind of structured output worth trying.
	Format FormatMode

	// list lets Call find a Fallback or a Policy behind a wrapper.
	list *fallback
}

// String returns "provider:name".
func (i Info) String() string { return i.Provider + ":" + i.Name }

func (i Info) free() bool { return i.Price != nil && *i.Price == Price{} }

// Request is what a model is asked.
type Request struct {
	// Messages are the conversation, instructions first. By the time that a
	// driver sees them, every tool call is directly followed by its result,
	// Arguments are valid JSON objects, and only messages from the driver's
	// own provider still have Reasoning and Opaque.
	Messages []Message `json:"messages"`
	// Tools are those that the model may call.
	Tools []ToolSpec `json:"tools,omitempty"`
	// ToolChoice forbids or demands a call. Empty leaves that to the model.
	ToolChoice ToolChoice `json:"tool_choice,omitempty"`
	// Temperature overrides the model's setting. Nil is unset; 0 is not.
	Temperature *float64 `json:"temperature,omitempty"`
	// MaxTokens overrides the model's output limit, unless it is 0.
	MaxTokens int `json:"-"`
	// Format asks for JSON. [Extract] sets it.
	Format *Format `json:"format,omitempty"`
	// Quiet keeps the reply out of the run's message stream, for calls whose
	// text is not meant for the user.
	Quiet bool `json:"-"`
	// Agent labels the reply and its chunks.
	Agent string `json:"-"`
	// WrapUp, if set, is what to tell the model when the budget has room for
	// this call but not for another. Tools are then forbidden, and the
	// response has a Limit.
	WrapUp string `json:"-"`
}

// ToolChoice is one of the constants below, or the name of the tool that the
// model must call. Empty leaves the choice to the model.
type ToolChoice string

// The choices beside a tool's name.
const (
	// ToolsNone forbids tool calls.
	ToolsNone ToolChoice = "none"
	// ToolsRequired demands at least one tool call.
	ToolsRequired ToolChoice = "required"
)

// ToolSpec is how a tool is described to a model.
type ToolSpec struct {
	// Name is what the model calls the tool by, and Description tells it when to.
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of the arguments, an object.
	Schema json.RawMessage `json:"schema"`
}

// FormatMode is a way to make a model answer in JSON, from weak to strong.
type FormatMode int

// The modes of structured output.
const (
	// FormatPrompt only asks for JSON in the prompt.
	FormatPrompt FormatMode = iota
	// FormatJSON has the provider guarantee some JSON object.
	FormatJSON
	// FormatSchema has the provider follow a schema.
	FormatSchema
)

// Format asks a provider for JSON.
type Format struct {
	// Mode is the strongest to try. [Call] falls back to one that the provider takes.
	Mode FormatMode `json:"mode"`
	// Name and Schema are sent in the mode FormatSchema.
	Name   string          `json:"name,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Delta is a piece of a reply that is still arriving.
type Delta struct {
	// Text and Reasoning are to be appended to the message's Content and Reasoning.
	Text      string
	Reasoning string
	// ToolCall, if not nil, is a piece of the reply's call number ToolIndex,
	// counted from 0. Its ID and Name are set once, and its Arguments are to
	// be appended.
	ToolCall  *ToolCall
	ToolIndex int
}

// Response is a model's whole reply.
type Response struct {
	// Message has the role RoleAssistant. [Call] sets its ID and Model, and
	// gives an id to each tool call that lacks one.
	Message Message `json:"message"`
	// Usage is the provider's count. [Call] estimates it if there is none.
	Usage Usage `json:"usage,omitzero"`
	// Truncated reports that the reply was cut off by the output limit.
	Truncated bool `json:"truncated,omitempty"`
	// Limit is set by [Call] if a budget cut the reply off or made it the
	// last.
	Limit Limit `json:"limit,omitempty"`
	// Format is set by [Call] to the mode that the provider took.
	Format FormatMode `json:"format,omitempty"`
}

// Usage is what a provider counted for one call.
type Usage struct {
	// InputTokens includes CachedTokens and CacheWriteTokens.
	InputTokens int `json:"in,omitempty"`
	// CachedTokens were read from the provider's prompt cache, and
	// CacheWriteTokens written to it.
	CachedTokens     int `json:"cached,omitempty"`
	CacheWriteTokens int `json:"cache_write,omitempty"`
	// OutputTokens includes ReasoningTokens.
	OutputTokens    int `json:"out,omitempty"`
	ReasoningTokens int `json:"reasoning,omitempty"`
	// Cost is what the provider says that it charged, in US dollars, or 0 if it
	// does not say. It takes the place of the model's Price.
	Cost float64 `json:"cost,omitempty"`
}
