// Command tools is one agent with tools, which is all that most jobs need:
//
//	WEFT_MODEL=deepseek:deepseek-flash go run ./examples/tools "What do three teapots cost?"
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
	"github.com/weft/weft/tool/calc"
)

type article struct {
	Name string `json:"name" jsonschema:"the article, in English, in the singular"`
}

func price(_ context.Context, a article) (float64, error) {
	dollars, ok := map[string]float64{"teapot": 24.5, "cup": 6}[a.Name]
	if !ok {
		return 0, fmt.Errorf("the shop has no %q, only teapot and cup", a.Name) // the model reads this
	}
	return dollars, nil
}

func ask(ctx context.Context, model llm.Model, text string) (answer llm.Message, err error) {
	app, err := agent.New(agent.Config{
		Name:         "shop",
		Model:        model,
		Instructions: "You sell tea ware. Look prices up, and use the calculator for sums.",
		Tools:        []*tool.Tool{tool.New("price", "The price of an article, in dollars.", price), calc.New()},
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
		log.Fatal("usage: WEFT_MODEL=provider:name tools TEXT")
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
