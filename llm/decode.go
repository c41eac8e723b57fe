package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weft/weft/internal/jsonx"
)

// UnmarshalJSON reads a message as Weft writes it, and in the other shapes that
// clients send: LangChain's, with a "type" of "human" or "ai"; OpenAI's; a pair
// such as ["user", "hi"]; and a bare string, which is a user's message. The
// content may be a list of text and image blocks, and of file blocks whose file_id
// names one of the thread's files.
func (m *Message) UnmarshalJSON(data []byte) error {
	type plain Message
	var in struct {
		plain
		Type      string          `json:"type"`
		Content   json.RawMessage `json:"content"`
		Status    string          `json:"status"`
		ToolCalls []foreignCall   `json:"tool_calls"`
	}
	switch jsonx.First(data) {
	case '"':
		in.Role, in.Content = RoleUser, data
	case '[':
		var pair []json.RawMessage
		if jsonx.UnmarshalOwn(data, &pair) != nil || len(pair) != 2 || jsonx.UnmarshalOwn(pair[0], &in.Role) != nil {
			return errors.New(`a message that is a list must be a pair, such as ["user", "hi"]`)
		}
		in.Content = pair[1]
	case '{':
		if err := jsonx.UnmarshalOwn(data, &in); err != nil {
			return err
		}
	default:
		return errors.New(`a message is an object such as {"role": "user", "content": "hi"}, or a string`)
	}
	out := Message(in.plain)
	switch role := cmp.Or(string(in.Role), in.Type); role {
	case "user", "human":
		out.Role = RoleUser
	case "assistant", "ai", "AIMessageChunk":
		out.Role = RoleAssistant
	case "system", "developer":
		out.Role = RoleSystem
	case "tool":
		out.Role = RoleTool
	default:
		return fmt.Errorf("a message has the role %q; use user, assistant, system or tool", role)
	}
	out.IsError = out.IsError || in.Status == "error"
	for _, c := range in.ToolCalls {
		c.Name = cmp.Or(c.Name, c.Function.Name)
		c.Arguments = cmp.Or(c.Arguments, c.Function.Arguments, string(c.Args))
		out.ToolCalls = append(out.ToolCalls, c.ToolCall)
	}
	if err := out.readContent(in.Content); err != nil {
		return err
	}
	*m = out
	return nil
}

// foreignCall is a tool call in Weft's, LangChain's or OpenAI's shape.
type foreignCall struct {
	ToolCall
	Args     json.RawMessage `json:"args"`
	Function ToolCall        `json:"function"`
}

func (m *Message) readContent(content json.RawMessage) error {
	if content == nil {
		return nil
	}
	if jsonx.First(content) != '[' {
		if jsonx.UnmarshalOwn(content, &m.Content) != nil {
			return errors.New("a message's content is a string, or a list of blocks")
		}
		return nil
	}
	var blocks []json.RawMessage
	if err := jsonx.UnmarshalOwn(content, &blocks); err != nil {
		return err
	}
	var texts []string
	for _, raw := range blocks {
		var b struct {
			Type, Text, URL, Data, Base64 string
			FileID                        string          `json:"file_id"`
			MIME                          string          `json:"mime_type"`
			CamelMIME                     string          `json:"mimeType"`
			ImageURL                      json.RawMessage `json:"image_url"`
		}
		var into any = &b
		if first := jsonx.First(raw); first == '"' || first == 'n' {
			b.Type, into = "text", &b.Text
		}
		if err := jsonx.UnmarshalOwn(raw, into); err != nil {
			return fmt.Errorf("a block of a message's content: %w", err)
		}
		switch b.Type {
		case "text":
			if b.Text != "" {
				texts = append(texts, b.Text)
			}
		case "image", "image_url":
			image := Image{URL: b.URL}
			if data := cmp.Or(b.Data, b.Base64); data != "" {
				image.URL = "data:" + cmp.Or(b.MIME, b.CamelMIME, "image/png") + ";base64," + data
			} else if jsonx.First(b.ImageURL) == '"' {
				_ = jsonx.UnmarshalOwn(b.ImageURL, &image.URL) // it has been read as a string
			} else {
				_ = jsonx.UnmarshalOwn(b.ImageURL, &image) // if it is neither, the URL stays empty
			}
			if image.URL == "" {
				return errors.New("an image block has no url or data")
			}
			m.Images = append(m.Images, image)
		case "file":
			if b.FileID == "" {
				return errors.New("a file block has no file_id; add the file to the thread, and give its name as that")
			}
			m.Files = append(m.Files, b.FileID)
		default:
			return fmt.Errorf("a message has a block of type %q; only text, images and files are supported", b.Type)
		}
	}
	m.Content = strings.Join(texts, "\n\n")
	return nil
}
