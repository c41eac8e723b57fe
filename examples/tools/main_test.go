package main

import (
	"testing"

	"github.com/weft/weft/examples/internal/oneshot"
	"github.com/weft/weft/llm/llmtest"
)

func TestItLooksUpAPriceAndComputesWithIt(t *testing.T) {
	model := llmtest.Script(llmtest.Call("price", `{"name":"teapot"}`), llmtest.Call("calculator", `{"expression":"3*24.5"}`), llmtest.Say("$73.50"))
	answer, err := oneshot.Ask(t.Context(), shop, model, "What do three teapots cost?")
	if err != nil || answer.Content != "$73.50" {
		t.Fatal(answer, err)
	}
	if sent := model.Requests()[2].Messages; sent[3].Content != "24.5" || sent[5].Content != "73.5" {
		t.Errorf("the tools gave %q and %q", sent[3].Content, sent[5].Content)
	}
}
