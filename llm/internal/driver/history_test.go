package driver_test

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

func randomHistory(random *rand.Rand) []llm.Message {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	var messages []llm.Message
	for range random.IntN(12) {
		m := llm.Message{Role: llm.Role(pick("system", "user", "assistant")), Content: pick("", " ", "text", "more")}
		if m.Role == llm.RoleAssistant {
			m.ToolCalls = []llm.ToolCall{{ID: pick("functions.f:0", "abcdefghi", "")}, {ID: pick("call_0", "调用")}}[:random.IntN(3)]
		}
		messages = append(messages, m)
		for _, call := range m.ToolCalls {
			messages = append(messages, llm.ToolResult(call, pick("", "ok")))
		}
	}
	return messages
}

func TestAnyHistoryMeetsTheStrictestRules(t *testing.T) {
	rules := driver.Rules{SystemFirst: true, UserFirst: true, UserLast: true, Alternate: true, AssistantAfterTool: true,
		CallID: regexp.MustCompile(`^[a-z0-9]{9}$`), UniqueIDs: true}
	order := regexp.MustCompile(`^s?u(a(t+a)*u)*(at+)*$`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		history := randomHistory(random)
		shaped := rules.Shape(history)
		roles, seen := "", map[string]bool{}
		for i, m := range shaped {
			roles += string(m.Role[0])
			if strings.TrimSpace(m.Content) == "" && len(m.ToolCalls) == 0 {
				t.Fatalf("message %d is empty in %+v", i, shaped)
			}
			for j, call := range m.ToolCalls {
				if !rules.CallID.MatchString(call.ID) || seen[call.ID] || shaped[i+1+j].ToolCallID != call.ID {
					t.Fatalf("call %q is invalid, repeated or unanswered in %+v", call.ID, shaped)
				}
				seen[call.ID] = true
			}
		}
		if !order.MatchString(roles) {
			t.Fatalf("the roles are %s for %+v", roles, history)
		}
		longer := rules.Shape(append(history, randomHistory(random)...))
		if n := len(shaped) - 2; n > 0 && !reflect.DeepEqual(shaped[:n], longer[:n]) {
			t.Fatalf("the prefix changed from %+v to %+v", shaped, longer)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(`{"parts":[{"k":"thinking","n":99,"sig":"s"},{"k":"text","n":-1},{"k":"call"},{"k":"call"},{"k":"redacted"}]}`, "text")
	f.Add(`{"parts":[null]}`, "")
	f.Fuzz(func(t *testing.T, opaque, content string) {
		m := llm.Assistant(content, llm.ToolCall{ID: "a"})
		m.Opaque = []byte(opaque)
		var text, ids string
		for _, part := range driver.Unpack(m) {
			text, ids = text+part.Text, ids+part.Call.ID
		}
		if len(text) != len(content) || ids != "a" {
			t.Errorf("got the text %q and the calls %q", text, ids)
		}
	})
}
