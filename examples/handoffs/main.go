// Command handoffs has agents pass one conversation to each other with tools:
//
//	WEFT_MODEL=deepseek:deepseek-flash go run ./examples/handoffs "I was charged twice."
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/provider"
	"github.com/weft/weft/tool"
)

func ask(ctx context.Context, model llm.Model, text string) (answer llm.Message, err error) {
	reception, err := agent.New(agent.Config{
		Name: "reception", Model: model, Instructions: "Greet the customer, and answer general questions.",
		Tools: []*tool.Tool{agent.Handoff("billing", "For charges and refunds.")},
	})
	if err != nil {
		return answer, err
	}
	billing, err := agent.New(agent.Config{
		Name: "billing", Model: model, Instructions: "You handle charges. A refund needs the order's number, and takes five days.",
		Tools: []*tool.Tool{agent.Handoff("reception", "For anything but charges and refunds.")},
	})
	if err != nil {
		return answer, err
	}
	// On a thread, whoever answered last would take the next turn.
	app, err := agent.NewSwarm(agent.SwarmConfig{Workers: []agent.Worker{
		{Name: "reception", Agent: reception},
		{Name: "billing", Agent: billing},
	}})
	if err != nil {
		return answer, err
	}
	result, err := app.Invoke(ctx, agent.Say(text), nil)
	if err != nil {
		return answer, err
	}
	answer, _ = agent.Reply(result.Values().Messages)
	return answer, nil
}

func main() {
	if len(os.Args) != 2 || os.Getenv("WEFT_MODEL") == "" {
		log.Fatal("usage: WEFT_MODEL=provider:name handoffs TEXT")
	}
	model, err := provider.FromEnv(os.Getenv("WEFT_MODEL"), os.Getenv, nil)
	if err != nil {
		log.Fatal(err)
	}
	answer, err := ask(context.Background(), model, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", answer.Name, answer.Content)
}
