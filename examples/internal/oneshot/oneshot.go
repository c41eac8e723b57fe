// Package oneshot is the command line of the examples that answer one request.
package oneshot

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/provider"
)

// Main builds an agent on the model in WEFT_MODEL, and prints its reply to the
// command's argument.
func Main[S any](build func(llm.Model) (*weft.App[S], error)) {
	if len(os.Args) != 2 || os.Getenv("WEFT_MODEL") == "" {
		log.Fatalf("usage: WEFT_MODEL=provider:name %s TEXT", os.Args[0])
	}
	model, err := provider.FromEnv(os.Getenv("WEFT_MODEL"), os.Getenv, nil)
	if err != nil {
		log.Fatal(err)
	}
	reply, err := Ask(context.Background(), build, model, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", reply.Name, reply.Content)
}

// Ask builds an agent and runs one turn, without a thread.
func Ask[S any](ctx context.Context, build func(llm.Model) (*weft.App[S], error), model llm.Model, text string) (llm.Message, error) {
	app, err := build(model)
	if err != nil {
		return llm.Message{}, err
	}
	result, err := app.Untyped().Invoke(ctx, agent.Say(text), nil)
	if err != nil {
		return llm.Message{}, err
	}
	messages, _ := result.Values()[agent.Messages.Name()].([]llm.Message)
	reply, _ := agent.Reply(messages)
	return reply, nil
}
