// Command tools is one agent with tools, which is all that most jobs need:
//
//	WEFT_MODEL=deepseek:deepseek-flash go run ./examples/tools "What do three teapots cost?"
package main

import (
	"context"
	"fmt"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/examples/internal/oneshot"
	"github.com/weft/weft/llm"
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

func shop(model llm.Model) (*weft.App[agent.State], error) {
	return agent.New(agent.Config{
		Name:         "shop",
		Model:        model,
		Instructions: "You sell tea ware. Look prices up, and use the calculator for sums.",
		Tools:        []*tool.Tool{tool.New("price", "The price of an article, in dollars.", price), calc.New()},
	})
}

func main() { oneshot.Main(shop) }
