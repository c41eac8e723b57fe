// Command supervisor routes a request between a researcher and a writer:
//
//	WEFT_MODEL=deepseek:deepseek-flash go run ./examples/supervisor "Write 200 words on this year's tea harvest."
package main

import (
	"os"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/examples/internal/oneshot"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/search"
)

func newsroom(model llm.Model, backends ...search.Backend) (*weft.App[agent.SupervisorState], error) {
	researcher, err := agent.New(agent.Config{
		Model: model, Instructions: "Search, and list the facts with their sources.", Tools: []*tool.Tool{search.New(backends...)},
	})
	if err != nil {
		return nil, err
	}
	writer, err := agent.New(agent.Config{Model: model, Instructions: "Write plainly, from the facts that you are given."})
	if err != nil {
		return nil, err
	}
	return agent.NewSupervisor(agent.SupervisorConfig{
		Model: model,
		Workers: []agent.Worker{
			{Name: "researcher", Description: "Finds facts on the web.", Agent: researcher},
			{Name: "writer", Description: "Writes the final text.", Agent: writer},
		},
		// Either gate ends the turn with the best answer so far, and a note.
		MaxHandoffs: 3,
		Budget:      weft.Budget{Tokens: 50_000},
	})
}

func main() {
	oneshot.Main(func(model llm.Model) (*weft.App[agent.SupervisorState], error) {
		return newsroom(model, search.FromEnv(os.Getenv)...)
	})
}
