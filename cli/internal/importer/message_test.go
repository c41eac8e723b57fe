package importer

import (
	"encoding/json"
	"testing"

	"github.com/weft/weft/cli/internal/importer/serde"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
)

var messageShapes = map[string]string{
	`["ai", "hi"]`: `{"role": "assistant", "content": "hi"}`,
	`{"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]}`:                                          `{"role": "assistant", "content": "", "tool_calls": [{"id": "c", "name": "f", "arguments": "{}"}]}`,
	`{"type": "AIMessageChunk", "content": [{"type": "reasoning", "summary": [{"text": "hm"}]}], "invalid_tool_calls": [{"id": "c", "name": "f", "args": "{"}]}`: `{"role": "assistant", "content": "", "reasoning": "hm", "tool_calls": [{"id": "c", "name": "f", "arguments": "{"}]}`,
	`{"type": "chat", "role": "critic", "content": [{"type": "image_url", "image_url": {"url": "https://x.example/a"}}]}`:                                        `{"role": "user", "name": "critic", "content": "", "images": [{"url": "https://x.example/a"}]}`,
	`{"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", "HumanMessage"], "kwargs": {"content": "old", "id": "1"}}`:                       `{"id": "1", "role": "user", "content": "old"}`,
	`7`: `{"role": "system", "content": "", "metadata": {"langgraph": "7"}}`,
}

func TestOtherShapesOfMessage(t *testing.T) {
	for source, want := range messageShapes {
		m, _ := readMessage(expect.Must(serde.Decode("json", []byte(source), nil)), func(string) {})
		equalJSON(t, encode(m), want)
	}
}

func FuzzReadMessage(f *testing.F) {
	for source := range messageShapes {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		source, err := serde.Decode("json", data, func(string) {})
		if err != nil {
			return
		}
		m, _ := readMessage(source, func(string) {})
		if err := json.Unmarshal(encode(m), new(llm.Message)); err != nil {
			t.Fatalf("%s cannot be read back: %v", encode(m), err)
		}
	})
}
