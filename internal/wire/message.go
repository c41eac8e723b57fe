// Package wire writes messages, states and results in the JSON shapes that the
// CLI and the server share. Those of messages are LangGraph's.
package wire

import (
	"encoding/json"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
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
			args := json.RawMessage(c.Arguments)
			if jsonx.First(args) == 0 {
				args = json.RawMessage("{}")
			}
			if jsonx.First(args) == '{' && json.Valid(args) {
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
		if m.Artifact != nil {
			out["artifact"] = m.Artifact
		}
	}
	return out
}

func content(m llm.Message) any {
	if len(m.Images) == 0 {
		return m.Content
	}
	blocks := []Object{{"type": "text", "text": m.Content}}
	for _, image := range m.Images {
		blocks = append(blocks, Object{"type": "image_url", "image_url": Object{"url": image.URL}})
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

// Values returns a state with its conversations in LangChain's shape.
func Values(state weft.Map) Object {
	out := make(Object, len(state))
	for name, value := range state {
		if messages, ok := value.([]llm.Message); ok {
			value = Messages(messages)
		}
		out[name] = value
	}
	return out
}
