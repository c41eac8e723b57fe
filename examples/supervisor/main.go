// Command supervisor routes a request between a researcher and a writer:
//
//	WEFT_MODEL=deepseek:deepseek-flash go run ./examples/supervisor "Write 200 words on this year's tea harvest."
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/provider"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/search"
)

func ask(ctx context.Context, model llm.Model, backends []search.Backend, text string) (answer llm.Message, err error) {
	researcher, err := agent.New(agent.Config{
		Model: model, Instructions: "Search, and list the facts with their sources.", Tools: []*tool.Tool{search.New(backends...)},
	})
	if err != nil {
		return answer, err
	}
	writer, err := agent.New(agent.Config{Model: model, Instructions: "Write plainly, from the facts that you are given."})
	if err != nil {
		return answer, err
	}
	app, err := agent.NewSupervisor(agent.SupervisorConfig{
		Model: model,
		Workers: []agent.Worker{
			{Name: "researcher", Description: "Finds facts on the web.", Agent: researcher},
			{Name: "writer", Description: "Writes the final text.", Agent: writer},
		},
		// Either gate ends the turn with the best answer so far, and a note.
		MaxHandoffs: 3,
		Budget:      weft.Budget{Tokens: 50_000},
	})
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
		log.Fatal("usage: WEFT_MODEL=provider:name supervisor TEXT")
	}
	model, err := provider.FromEnv(os.Getenv("WEFT_MODEL"), os.Getenv, nil)
	if err != nil {
		log.Fatal(err)
	}
	answer, err := ask(context.Background(), model, search.FromEnv(os.Getenv), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", answer.Name, answer.Content)
}
