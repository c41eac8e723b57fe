// Package langchain writes messages in LangChain's shape, which is the one that
// leaves Weft wherever a state does: in the LangGraph API, and in the JSON of the
// command line. It never has a provider's opaque data.
package langchain

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
)

// Object is a JSON object.
type Object = map[string]any

var types = map[llm.Role]string{llm.RoleUser: "human", llm.RoleAssistant: "ai", llm.RoleSystem: "system", llm.RoleTool: "tool"}

// Message returns m in LangChain's flat shape, without the provider's opaque data.
func Message(m llm.Message) Object {
	extra, about := Object{}, Object{}
	out := Object{"type": types[m.Role], "id": m.ID, "content": content(m), "additional_kwargs": extra, "response_metadata": about}
	setIf(out, "name", m.Name)
	setIf(extra, "reasoning_content", m.Reasoning)
	setIf(about, "model_name", m.Model)
	setIf(about, "limit", string(m.Limit))
	switch m.Role {
	case llm.RoleAssistant:
		valid, invalid := []Object{}, []Object{}
		for _, c := range m.ToolCalls {
			if args, ok := Arguments(c); ok {
				valid = append(valid, Object{"type": "tool_call", "id": c.ID, "name": c.Name, "args": args})
			} else {
				invalid = append(invalid, Object{
					"type": "invalid_tool_call", "id": c.ID, "name": c.Name, "args": c.Arguments, "error": "the arguments are not a JSON object",
				})
			}
		}
		out["tool_calls"], out["invalid_tool_calls"] = valid, invalid
	case llm.RoleTool:
		out["tool_call_id"], out["name"], out["status"] = m.ToolCallID, m.Name, "success"
		if m.IsError {
			out["status"] = "error"
		}
		setIf(about, llm.KeyDecidedBy, m.Metadata[llm.KeyDecidedBy])
		if edited := m.Metadata[llm.KeyEditedArguments]; json.Valid([]byte(edited)) {
			about[llm.KeyEditedArguments] = json.RawMessage(edited)
		}
		if m.Artifact != nil {
			out["artifact"] = m.Artifact
		}
	}
	return out
}

// Arguments returns a call's arguments, and whether they are a JSON object.
func Arguments(c llm.ToolCall) (json.RawMessage, bool) {
	args := json.RawMessage(cmp.Or(strings.TrimSpace(c.Arguments), "{}"))
	return args, args[0] == '{' && json.Valid(args)
}

func content(m llm.Message) any {
	if len(m.Images) == 0 && (len(m.Files) == 0 || m.Role == llm.RoleTool) {
		return m.Content
	}
	blocks := []Object{{"type": "text", "text": m.Content}}
	for _, image := range m.Images {
		blocks = append(blocks, Object{"type": "image_url", "image_url": Object{"url": image.URL}})
	}
	for _, name := range m.Files {
		blocks = append(blocks, Object{"type": "file", "file_id": name, "filename": name})
	}
	return blocks
}

func setIf(o Object, key, value string) {
	if value != "" {
		o[key] = value
	}
}

// Messages returns a conversation in LangChain's shape.
func Messages(messages []llm.Message) []Object {
	out := make([]Object, len(messages))
	for i, m := range messages {
		out[i] = Message(m)
	}
	return out
}

// Values returns a state with its messages in LangChain's shape, at any depth.
func Values(state weft.Map) Object {
	out := make(Object, len(state))
	for name, value := range state {
		out[name] = Value(value)
	}
	return out
}

// Value is Values for one field, or a part of one.
func Value(value any) any {
	switch value := value.(type) {
	case llm.Message:
		return Message(value)
	case []llm.Message:
		return Messages(value)
	case json.RawMessage:
		return JSON(value)
	case nil, string:
		return value
	}
	raw, err := jsonx.Marshal(value)
	if err != nil {
		return value // Whoever encodes the result reports that.
	}
	return JSON(raw)
}

// JSON is Value for what has lost its types, such as an update or a stored event.
func JSON(raw json.RawMessage) any {
	if !transcript.MayHoldMessages(raw) {
		return raw
	}
	if m, ok := transcript.Message(raw); ok {
		return Message(m)
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) == nil {
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = JSON(item)
		}
		return list
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(raw, &members) != nil {
		return raw
	}
	object := make(Object, len(members))
	for name, member := range members {
		object[name] = JSON(member)
	}
	return object
}
