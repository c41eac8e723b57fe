package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/llm"
)

// roles translates LangChain's types and OpenAI's roles.
var roles = map[string]llm.Role{
	"human": llm.RoleUser, "user": llm.RoleUser, "ai": llm.RoleAssistant, "assistant": llm.RoleAssistant,
	"system": llm.RoleSystem, "developer": llm.RoleSystem, "tool": llm.RoleTool, "function": llm.RoleTool,
}

// restKey is the key of a message's Metadata that holds, as a JSON object, all
// of the original that the message has no field for.
const restKey = "langgraph"

// object is a JSON object from which what has been understood is taken out.
type object map[string]json.RawMessage

func (o object) take(key string) json.RawMessage {
	value := o[key]
	delete(o, key)
	if string(value) == "null" {
		return nil
	}
	return value
}

// text takes a key only if it holds a string.
func (o object) text(key string) string {
	text := serde.Text(o[key])
	if text != "" {
		delete(o, key)
	}
	return text
}

// rest returns what is left and says anything, or nil.
func (o object) rest() json.RawMessage {
	maps.DeleteFunc(o, func(_ string, value json.RawMessage) bool {
		return len(value) <= len("false") && slices.Contains([]string{"", "null", "{}", "[]", `""`, "false"}, string(value))
	})
	if len(o) == 0 {
		return nil
	}
	return encode(o)
}

// readMessage converts a LangChain message, or one of the shapes that stand for
// one. Anything else is kept in a blank message, which no model is sent.
func readMessage(source json.RawMessage, lose func(string)) (m llm.Message, ok bool) {
	in := object(serde.Fields(source))
	if pair := serde.Items(source); len(pair) == 2 {
		in = object{"role": pair[0], "content": pair[1]}
	} else if source[0] == '"' {
		return llm.User(serde.Text(source)), true
	}
	kind := strings.ToLower(strings.TrimSuffix(in.text("type"), "MessageChunk"))
	role := in.text("role")
	m = llm.Message{ID: scalar(in.take("id")), Role: cmp.Or(roles[kind], roles[role]), Name: in.text("name")}
	switch {
	case m.Role == "" && kind == "chat":
		lose(fmt.Sprintf("messages with the role %.40q became the user's, under that name", role))
		m.Role, m.Name = llm.RoleUser, cmp.Or(m.Name, role)
	case m.Role == "":
		lose("an item among its messages is no message; it is kept in the metadata of a blank one")
		return llm.Message{ID: m.ID, Role: llm.RoleSystem, Metadata: map[string]string{restKey: string(source)}}, false
	case kind == "function" || role == "function":
		lose("function messages became tool results that answer no call, so no model is sent them")
	}
	extra := object(serde.Fields(in["additional_kwargs"]))
	m.Reasoning = cmp.Or(extra.text("reasoning_content"), in.text("reasoning_content"))
	m.ToolCallID, m.Artifact = scalar(in.take("tool_call_id")), bytes.Clone(in.take("artifact"))
	m.IsError = in.text("status") == "error"
	calls := append(serde.Items(in.take("tool_calls")), serde.Items(in.take("invalid_tool_calls"))...)
	if raw := serde.Items(extra.take("tool_calls")); len(calls) == 0 {
		calls = raw // otherwise they are the same calls
	}
	for _, call := range calls {
		m.ToolCalls = append(m.ToolCalls, readCall(serde.Fields(call)))
	}
	in["content"] = readContent(&m, in.take("content"), lose)
	delete(in, "tool_call_chunks")
	if extra != nil {
		in["additional_kwargs"] = extra.rest()
	}
	if rest := in.rest(); rest != nil {
		m.Metadata = map[string]string{restKey: string(rest)}
	}
	return m, true
}

// readCall reads a call in LangChain's, OpenAI's or Anthropic's shape.
func readCall(call object) llm.ToolCall {
	id := cmp.Or(scalar(call["call_id"]), scalar(call["id"]))
	if function := serde.Fields(call["function"]); function != nil {
		call = function
	}
	args := "{}"
	for _, key := range []string{"args", "arguments", "input"} {
		if raw := call.take(key); raw != nil && raw[0] == '"' {
			args = serde.Text(raw)
		} else if raw != nil {
			args = string(raw)
		}
	}
	return llm.ToolCall{ID: id, Name: call.text("name"), Arguments: args}
}

// readContent puts content into m, and returns the blocks, or their parts, that
// have no place there.
func readContent(m *llm.Message, content json.RawMessage, lose func(string)) json.RawMessage {
	blocks := serde.Items(content)
	if blocks == nil && content != nil {
		blocks = []json.RawMessage{content}
	}
	var text strings.Builder
	var left []json.RawMessage
	for _, raw := range blocks {
		if raw[0] == '"' {
			text.WriteString(serde.Text(raw))
			continue
		}
		block := object(serde.Fields(raw))
		kind := block.text("type")
		if !readBlock(m, &text, kind, block) {
			lose(fmt.Sprintf("content blocks of the type %.40q are kept in their messages' metadata, and no model is sent them", kind))
			left = append(left, raw)
			continue
		}
		delete(block, "index")
		if block.rest() != nil {
			block["type"] = encode(kind)
			left = append(left, encode(block))
		}
	}
	m.Content = text.String()
	if len(m.Images) > 0 && m.Role != llm.RoleUser {
		lose("images outside the user's messages are kept, but no model is sent them")
	}
	if left == nil {
		return nil
	}
	return encode(left)
}

// readBlock takes what m can hold out of a block, and reports whether it could.
func readBlock(m *llm.Message, text *strings.Builder, kind string, block object) bool {
	switch kind {
	case "text", "input_text", "output_text", "refusal":
		text.WriteString(cmp.Or(block.text("text"), block.text("refusal")))
	case "thinking", "reasoning":
		parts := []string{m.Reasoning, block.text("thinking"), block.text("reasoning")}
		for _, summary := range serde.Items(block.take("summary")) {
			parts = append(parts, serde.Text(serde.Fields(summary)["text"]))
		}
		m.Reasoning = strings.Join(slices.Compact(slices.DeleteFunc(parts, func(part string) bool { return part == "" })), "\n\n")
	case "tool_use", "tool_call", "function_call", "invalid_tool_call", "tool_call_chunk":
		call := readCall(block)
		if !slices.ContainsFunc(m.ToolCalls, func(c llm.ToolCall) bool { return c.ID == call.ID }) {
			m.ToolCalls = append(m.ToolCalls, call)
		}
		clear(block)
	case "image", "image_url", "input_image":
		url := imageURL(block)
		if url == "" {
			return false
		}
		m.Images = append(m.Images, llm.Image{URL: url})
		clear(block)
	default:
		return false
	}
	return true
}

func imageURL(block object) string {
	for _, key := range []string{"image_url", "source"} {
		if inner := serde.Fields(block[key]); inner != nil {
			block = inner
		}
	}
	if data := cmp.Or(block.text("base64"), block.text("data")); data != "" {
		return "data:" + cmp.Or(block.text("mime_type"), block.text("media_type"), "image/png") + ";base64," + data
	}
	return cmp.Or(block.text("url"), block.text("image_url"))
}
