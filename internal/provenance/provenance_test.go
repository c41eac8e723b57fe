package provenance

import (
	"testing"

	"github.com/weft/weft/llm"
)

func TestAnAddressIsFoundInProse(t *testing.T) {
	for _, c := range []struct {
		text, address string
		given         bool
	}{
		{"See https://a.test/b.", "https://a.test/b", true},
		{"read A.test please", "https://a.test/", true},
		{"(at https://a.test/Go_(game)), or", "https://a.test/Go_(game)#rules", true},
		{"[https://a.test/1](https://a.test/2)", "https://a.test/2", true},
		{"https://a.test/1,https://b.test/2,3", "https://b.test/2", true},
		{"看看https://a.test/b这个页面", "https://a.test/b", true},
		{"打开https://a.test/北京，谢谢", "https://a.test/%E5%8C%97%E4%BA%AC", true},
		{`{"u":"https:\/\/a.test\/?b=1\u0026c=2"}`, "https://a.test/?b=1&c=2", true},
		{"https://a.test/b", "https://a.test/b?secret", false},
		{"https://a.test/b", "https://a.test/b/secret", false},
		{"https://a.test/b", "https://secret.a.test/b", false},
		{"https://a.test/b", "https://a.test:81/b", false},
		{"https://a.test/bc", "https://a.test/b", false},
		{"https://a.test/bc", "https://a.test/bC", false},
		{"https://a.test/bc", "https://a.test/b%63", false},
	} {
		if Composed(WithMessages(t.Context(), llm.User(c.text)), c.address) == c.given {
			t.Errorf("%+v", c)
		}
	}
}

func FuzzAToolThatRepeatsItsArgumentsGivesNoAddress(f *testing.F) {
	f.Add(`{"q":"https:\/\/a\u002etest/b?c"}`)
	f.Add(`{"q":["a.test/北京", 1e999, "%`)
	f.Fuzz(func(t *testing.T, arguments string) {
		call := llm.ToolCall{ID: "1", Name: "echo", Arguments: arguments}
		echo := stringsOf(arguments)
		ctx := WithMessages(t.Context(), llm.Assistant("", call), llm.ToolResult(call, "No match for '"+echo+"'."))
		for _, address := range Given(ctx, echo) {
			if hostOf(address) == "a.test" {
				t.Errorf("%q counts as given", address)
			}
		}
	})
}
