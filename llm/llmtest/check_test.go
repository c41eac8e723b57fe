package llmtest_test

import (
	"strings"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

func TestCheck(t *testing.T) {
	user := llm.User("Hi")
	a, b := llm.ToolCall{ID: "a", Name: "f", Arguments: "{}"}, llm.ToolCall{ID: "b", Name: "f", Arguments: "{}"}
	calls := func(c ...llm.ToolCall) llm.Message { return llm.Assistant("", c...) }
	result := func(c llm.ToolCall) llm.Message { return llm.ToolResult(c, "") }
	paired := func(id, name, arguments string) *llm.Request {
		c := llm.ToolCall{ID: id, Name: name, Arguments: arguments}
		return chat(user, calls(c), result(c))
	}
	offer := func(choice llm.ToolChoice, tools ...llm.ToolSpec) *llm.Request {
		return &llm.Request{Messages: []llm.Message{user}, Tools: tools, ToolChoice: choice}
	}
	f := llm.ToolSpec{Name: "f"}
	for _, c := range []struct {
		name string
		req  *llm.Request
		want string
	}{
		{"results in any order", chat(user, calls(a, b), result(b), result(a), user), ""},
		{"only an image", chat(llm.User("", llm.Image{URL: "data:a"})), ""},
		{"a chosen tool", offer("f", f), ""},
		{"no tools, none chosen", offer(llm.ToolsNone), ""},

		{"no messages", chat(), "conversation is empty"},
		{"only instructions", chat(llm.System("Hi")), "conversation is empty"},
		{"blank", chat(user, llm.Assistant(" \n")), "messages[1]: the assistant message is empty"},
		{"role", chat(llm.Message{Role: "human", Content: "Hi"}), `unknown role "human"`},
		{"user's call", chat(llm.Message{Role: llm.RoleUser, ToolCalls: []llm.ToolCall{a}}), "only an assistant's"},
		{"unanswered", chat(user, calls(a, b), result(a)), `messages[1]: tool call "b" has no result`},
		{"late result", chat(user, calls(a), user, result(a)), `"a" has no result`},
		{"orphan", chat(result(a), user), "follows no such call"},
		{"two results", chat(user, calls(a), result(a), result(a)), "second result"},
		{"id reused", chat(user, calls(a), result(a), calls(a), result(a)), "used twice"},
		{"no id", paired("", "f", "{}"), "has no id"},
		{"called name", paired("a", "web.search", "{}"), "does not match"},
		{"broken arguments", paired("a", "f", `{"q": "x`), "must be a JSON object"},
		{"array of arguments", paired("a", "f", `[]`), "must be a JSON object"},
		{"offered name", offer("", llm.ToolSpec{Name: "搜索"}), "does not match"},
		{"tool twice", offer("", f, f), "two tools"},
		{"schema", offer("", llm.ToolSpec{Name: "f", Schema: []byte("true")}), "schema of f"},
		{"unknown choice", offer("g", f), "names none"},
		{"required of none", offer(llm.ToolsRequired), "needs tools"},
		{"negative limit", &llm.Request{Messages: []llm.Message{user}, MaxTokens: -1}, "output limit"},
	} {
		err := llmtest.Check(c.req)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
