package openai_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/llm/openai"
)

func Example() {
	server := llmtest.NewServer(llmtest.Script(llmtest.Say("Paris.")), nil)
	defer server.Close()

	model, err := openai.New("gpt-6-luna", &llm.ModelOptions{BaseURL: server.URL, Temperature: new(0.0)})
	if err != nil {
		log.Panic(err)
	}
	req := &llm.Request{Messages: []llm.Message{llm.User("What is the capital of France?")}}
	resp, err := model.Generate(context.Background(), req, func(llm.Delta) {})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(model.Info(), "says", resp.Message.Content)
	// Output: openai:gpt-6-luna says Paris.
}
