package llm_test

import (
	"encoding/json"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
)

var shapes = map[string]string{
	`"你好"`:                            `{"role":"user","content":"你好"}`,
	`["ai", "hi"]`:                    `{"role":"assistant","content":"hi"}`,
	`{"type":"human","content":"hi"}`: `{"role":"user","content":"hi"}`,
	`{"role":"developer","content":["a",{"type":"text","text":"b"}]}`:                                               `{"role":"system","content":"a\n\nb"}`,
	`{"role":"user","content":[{"type":"image_url","image_url":{"url":"u"}},{"type":"image_url","image_url":"v"}]}`: `{"role":"user","content":"","images":[{"url":"u"},{"url":"v"}]}`,
	`{"role":"user","content":[{"type":"image","data":"AA==","mimeType":"image/gif"}]}`:                             `{"role":"user","content":"","images":[{"url":"data:image/gif;base64,AA=="}]}`,
	`{"type":"ai","content":"","tool_calls":[{"id":"1","name":"f","args":{"a":1}}]}`:                                `{"role":"assistant","content":"","tool_calls":[{"id":"1","name":"f","arguments":"{\"a\":1}"}]}`,
	`{"role":"assistant","content":null,"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{"}}]}`:         `{"role":"assistant","content":"","tool_calls":[{"id":"1","name":"f","arguments":"{"}]}`,
	`{"type":"tool","content":"x","tool_call_id":"1","status":"error","name":null,"artifact":[1]}`:                  `{"role":"tool","content":"x","tool_call_id":"1","is_error":true,"artifact":[1]}`,
}

var mistakes = map[string]string{
	`7`: "a message is an object", `null`: "a message is an object", `["user"]`: "must be a pair", `{"content":"hi"}`: "use user, assistant",
	`{"role":"user","content":7}`: "a string, or a list", `{"role":"user","content":[{"type":"audio"}]}`: `"audio"`,
	`{"role":"user","content":[{"type":"image"}]}`: "no url or data",
}

func TestAMessageIsReadInEveryShapeThatClientsSend(t *testing.T) {
	for in, want := range shapes {
		var m llm.Message
		expect.Equal(t, json.Unmarshal([]byte(in), &m), nil)
		expect.Equal(t, string(expect.Must(json.Marshal(m))), want)
	}
	for in, want := range mistakes {
		expect.Has(t, json.Unmarshal([]byte(in), new(llm.Message)), want)
	}
}

// What is read must come back from the log as it went in.
func FuzzMessageUnmarshalJSON(f *testing.F) {
	for _, seeds := range []map[string]string{shapes, mistakes} {
		for in := range seeds {
			f.Add([]byte(in))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second llm.Message
		if first.UnmarshalJSON(data) != nil {
			return
		}
		expect.Equal(t, json.Valid(data), true)
		expect.Equal(t, json.Unmarshal(expect.Must(json.Marshal(first)), &second), nil)
		stored := expect.Must(json.Marshal(second))
		expect.Equal(t, json.Unmarshal(stored, &first), nil)
		expect.Equal(t, string(expect.Must(json.Marshal(first))), string(stored))
	})
}
