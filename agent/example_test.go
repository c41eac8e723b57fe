package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/calc"
)

func ExampleNew() {
	model := llmtest.Script(llmtest.Call("calculator", `{"expression": "6*7"}`), llmtest.Say("It is 42."))
	app, err := agent.New(agent.Config{Model: model, Tools: []*tool.Tool{calc.New()}})
	if err != nil {
		log.Fatal(err)
	}

	result, err := app.Invoke(context.Background(), agent.Say("What is six times seven?"), nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range result.Values().Messages[2:] {
		fmt.Printf("%s: %s\n", m.Role, m.Content)
	}
	// Output:
	// tool: 42
	// assistant: It is 42.
}

func ExampleApproval() {
	type refund struct {
		Dollars int `json:"dollars"`
	}
	pay := tool.New("refund", "Pay money back.", func(_ context.Context, r refund) (string, error) {
		fmt.Println("paying", r.Dollars)
		return "Paid.", nil
	})
	app, err := agent.New(agent.Config{
		Model:      llmtest.Script(llmtest.Call("refund", `{"dollars": 500}`), llmtest.Say("You get $50.")),
		Tools:      []*tool.Tool{pay},
		Middleware: []agent.Middleware{agent.Approval(agent.Rule{Tool: "refund", Confirm: true})},
	})
	if err != nil {
		log.Fatal(err)
	}

	thread := app.Thread(new(store.Memory), weft.Key{Owner: "alice", ID: "order-7"})
	for _, input := range []*weft.Command{agent.Say("Refund me."), weft.Resume(agent.Edit([]byte(`{"dollars": 50}`)))} {
		result, err := thread.Invoke(context.Background(), input, nil)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Status)
	}
	// Output:
	// interrupted
	// paying 50
	// done
}

func ExampleNewSupervisor() {
	writer, err := agent.New(agent.Config{Model: llmtest.Script(llmtest.Say("Draft one."), llmtest.Say("Draft two."))})
	if err != nil {
		log.Fatal(err)
	}
	app, err := agent.NewSupervisor(agent.SupervisorConfig{
		Workers:     []agent.Worker{{Name: "writer", Description: "Writes.", Agent: writer}},
		MaxHandoffs: 2,
		// A router that is never content. With a Model instead, that routes.
		Router: func(_ context.Context, s agent.SupervisorState) (agent.Route, error) {
			return agent.Route{Next: "writer", Task: fmt.Sprint("Write draft ", len(s.Assignments)+1)}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	result, err := app.Invoke(context.Background(), agent.Say("Write about tea."), nil)
	if err != nil {
		log.Fatal(err)
	}
	answer, _ := agent.Reply(result.Values().Messages)
	fmt.Println(answer.Content)
	// Output:
	// Draft two.
	//
	// (Stopped early: the limit on handoffs was reached.)
}
