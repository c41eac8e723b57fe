package main

import (
	"testing"

	"github.com/weft/weft/examples/internal/oneshot"
	"github.com/weft/weft/llm/llmtest"
)

func TestBillingTakesTheConversationOver(t *testing.T) {
	model := llmtest.Script(llmtest.Call("transfer_to_billing", `{"task":"a double charge"}`), llmtest.Say("Which order?"))
	answer, err := oneshot.Ask(t.Context(), desk, model, "I was charged twice.")
	if err != nil || answer.Name != "billing" || answer.Content != "Which order?" {
		t.Fatal(answer, err)
	}
}
