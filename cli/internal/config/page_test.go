package config

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
)

func TestAllowLiftsOnlyTheGuardOnPrivateAddresses(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Open daily") })
	for more, want := range map[string]string{"": "so it is not opened", ", composed_hosts: [127.0.0.1]": "Open daily"} {
		rt, _ := open(t, "tools: {read_page: {allow: [127.0.0.1]"+more+"}}", Options{},
			llmtest.Call("read_page", `{"url":"`+site+`/hours"}`), llmtest.Say("done"))
		input := agent.Say("When?", llm.Image{URL: site + "/door.png"})
		result, err := thread(t, rt, "assistant", store.NewMemory(), "alice").Invoke(t.Context(), input, nil)
		must(t, err)
		contains(t, result.Values()["messages"].([]llm.Message)[2].Content, want)
	}
}
