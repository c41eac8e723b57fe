package openai_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/openai"
)

func TestOnlyASmallModelOnLlamaCppHasItsCallsEnforced(t *testing.T) {
	for _, c := range []struct {
		provider   string
		parameters float64
		enforced   bool
	}{{"llamacpp", 3e9, true}, {"llamacpp", 8e9, false}, {"deepseek", 3e9, false}} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			text := "plain"
			if strings.Contains(string(expect.Must(io.ReadAll(r.Body))), `"response_format"`) {
				text = `{"action": "f", "input": {}}`
			}
			if r.URL.Path == "/models" {
				fmt.Fprintf(w, `{"data": [{"id": "m", "meta": {"n_params": %v}}]}`, c.parameters)
				return
			}
			fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}, "finish_reason": "stop"}]}`, text)
		}))
		t.Cleanup(server.Close)
		model := expect.Must(openai.New("m", &llm.ModelOptions{Provider: c.provider, BaseURL: server.URL}))
		req := &llm.Request{Messages: []llm.Message{llm.User("hi")}, Tools: twoTools}
		reply := expect.Must(llm.Call(t.Context(), model, req)).Message
		if enforced := len(reply.ToolCalls) == 1 && reply.ToolCalls[0].Name == "f"; enforced != c.enforced {
			t.Errorf("%+v: the reply is %+v", c, reply)
		}
	}
}
