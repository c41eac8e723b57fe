package llm

import (
	"encoding/json"

	"github.com/weft/weft"
)

// Messages returns the handle of a conversation in the state S: a list keyed
// by message id.
func Messages[S any](at func(*S) *[]Message) weft.KeyedField[S, Message] {
	return weft.Keyed(at, func(m *Message) *string { return &m.ID })
}

// Role says who a message is from.
type Role string

// The roles of a message.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	// ID is unique in a thread. One is assigned when a message without it is
	// written to the state.
	ID string `json:"id,omitempty"`
	// Role is one of the four Role constants.
	Role Role `json:"role"`
	// Content is the text. It may be empty, as when an assistant only calls tools.
	Content string `json:"content"`
	// Images follow the text of a user's message.
	Images []Image `json:"images,omitempty"`
	// Files names the thread's files that come with a user's message or a tool's
	// result. [Call] gives the model an image as such, and a document's text.
	Files []string `json:"files,omitempty"`
	// Name is the agent that wrote an assistant's message, or the tool that a
	// result is from. It is not sent to providers as a field of the message.
	Name string `json:"name,omitempty"`

	// ToolCalls are the tools that an assistant's message asks to run.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Reasoning is the readable thinking behind an assistant's message.
	Reasoning string `json:"reasoning,omitempty"`
	// Model is the "provider:name" that produced an assistant's message.
	Model string `json:"model,omitempty"`
	// Opaque is what the provider wants back with the message, such as
	// signatures. It and Reasoning are only ever sent to that provider.
	Opaque json.RawMessage `json:"opaque,omitempty"`
	// Limit, on an agent's last message, says which limit ended its turn early.
	Limit Limit `json:"limit,omitempty"`

	// ToolCallID is the call that a tool's message answers.
	ToolCallID string `json:"tool_call_id,omitempty"`
	// IsError marks a tool's message that reports a failure.
	IsError bool `json:"is_error,omitempty"`
	// Artifact is data from a tool for the application. No model sees it.
	Artifact json.RawMessage `json:"artifact,omitempty"`

	// Metadata holds notes of the application and its middleware. No model
	// sees it.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// Keys of the Metadata of a tool's message, for a call that a person was asked about.
const (
	// KeyDecidedBy names who decided, as far as that is known.
	KeyDecidedBy = "decided_by"
	// KeyEditedArguments holds the arguments that the call ran with, if they changed them.
	KeyEditedArguments = "edited_arguments"
)

// Image is a picture given to a model.
type Image struct {
	// URL is an https: address, or a data: URL that holds the picture in base64.
	URL string `json:"url"`
	// File is set by [ShowFiles] in place of URL, and names one of the thread's files.
	// By the time that a driver sees the image, it has a URL instead.
	File string `json:"file,omitempty"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is what the result's [Message.ToolCallID] repeats.
	ID string `json:"id"`
	// Name is the tool that the model asked for, which may not exist.
	Name string `json:"name"`
	// Arguments is the text that the model wrote. It should be a JSON object,
	// but may be broken.
	Arguments string `json:"arguments"`
}

// System returns a message of instructions.
func System(text string) Message { return Message{Role: RoleSystem, Content: text} }

// User returns a message from a person.
func User(text string, images ...Image) Message {
	return Message{Role: RoleUser, Content: text, Images: images}
}

// Assistant returns a message from a model or an agent.
func Assistant(text string, calls ...ToolCall) Message {
	return Message{Role: RoleAssistant, Content: text, ToolCalls: calls}
}

// ToolResult returns the message that answers call.
func ToolResult(call ToolCall, content string) Message {
	return Message{Role: RoleTool, Content: content, Name: call.Name, ToolCallID: call.ID}
}
