package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/llm/llmtest"
)

func TestItSearchesAnswersAndRemembers(t *testing.T) {
	model := llmtest.Script(llmtest.Call("web_search", `{"query":"OpenAI"}`), llmtest.Say("有新模型。"), llmtest.Say("昨天。"), llmtest.Say("什么？"))
	provider := llmtest.NewServer(model, nil)
	defer provider.Close()
	searxng := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"results":[{"title":"News","url":"https://example.com/news","content":"A new model."}]}`)
	}))
	defer searxng.Close()
	env := map[string]string{"WEFT_MODEL": "openai:gpt-6-luna", "OPENAI_BASE_URL": provider.URL, "SEARXNG_URL": searxng.URL}
	db := filepath.Join(t.TempDir(), "search.db")

	for i, turn := range []struct {
		thread, question, want string
		sent                   int
	}{
		{"t", "OpenAI 最近有什么新闻？", "有新模型。\n- News <https://example.com/news>\n", 4},
		{"t", "什么时候？", "昨天。\n", 6},
		{"other", "什么时候？", "什么？\n", 2},
	} {
		var out strings.Builder
		if err := run(t.Context(), []string{"-db", db, "-thread", turn.thread, turn.question}, func(name string) string { return env[name] }, &out); err != nil {
			t.Fatal(err)
		}
		if sent := len(model.Requests()[i+1].Messages); out.String() != turn.want || sent != turn.sent {
			t.Errorf("turn %d sent %d messages and printed %q", i, sent, &out)
		}
	}
}
