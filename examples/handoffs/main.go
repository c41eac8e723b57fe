// Command handoffs has agents pass one conversation to each other with tools:
//
//	WEFT_MODEL=deepseek:deepseek-flash go run ./examples/handoffs "I was charged twice."
package main

import (
	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/examples/internal/oneshot"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

func desk(model llm.Model) (*weft.App[agent.State], error) {
	reception, err := agent.New(agent.Config{
		Name: "reception", Model: model, Instructions: "Greet the customer, and answer general questions.",
		Tools: []*tool.Tool{agent.Handoff("billing", "For charges and refunds.")},
	})
	if err != nil {
		return nil, err
	}
	billing, err := agent.New(agent.Config{
		Name: "billing", Model: model, Instructions: "You handle charges. A refund needs the order's number, and takes five days.",
		Tools: []*tool.Tool{agent.Handoff("reception", "For anything but charges and refunds.")},
	})
	if err != nil {
		return nil, err
	}
	// On a thread, whoever answered last would take the next turn.
	return agent.NewSwarm(agent.SwarmConfig{Workers: []agent.Worker{
		{Name: "reception", Agent: reception},
		{Name: "billing", Agent: billing},
	}})
}

func main() { oneshot.Main(desk) }
