package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	einoschema "github.com/cloudwego/eino/schema"
)

// einoPlayer plays threads on eino's agent.
func einoPlayer(ctx context.Context, work script) (func() error, error) {
	runner, err := einoAgent(ctx, work.URL)
	return func() error { return einoThread(ctx, runner, work.Turns) }, err
}

func einoAgent(ctx context.Context, url string) (*adk.Runner, error) {
	model, err := openai.NewChatModel(ctx, &openai.ChatModelConfig{BaseURL: url, APIKey: "unused", Model: "mock"})
	if err != nil {
		return nil, err
	}
	type args struct {
		Expression string `json:"expression"`
	}
	calculator, err := utils.InferTool("calculator", "Multiply two numbers.", func(_ context.Context, a args) (string, error) {
		var x, y int
		_, err := fmt.Sscanf(a.Expression, "%d*%d", &x, &y)
		return strconv.Itoa(x * y), err
	})
	if err != nil {
		return nil, err
	}
	config := &adk.ChatModelAgentConfig{Name: "chat", Description: "Chats.", Instruction: "Be brief.", Model: model}
	config.ToolsConfig.Tools = []tool.BaseTool{calculator}
	agent, err := adk.NewChatModelAgent(ctx, config)
	if err != nil {
		return nil, err
	}
	return adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent, EnableStreaming: true}), nil
}

// einoThread keeps the conversation in a slice, as eino stores none.
func einoThread(ctx context.Context, runner *adk.Runner, turns []exchange) error {
	var messages []*einoschema.Message
	for _, turn := range turns {
		messages = append(messages, einoschema.UserMessage(turn.Question))
		events := runner.Run(ctx, messages)
		for event, more := events.Next(); more; event, more = events.Next() {
			if event.Err != nil {
				return event.Err
			}
			message, err := event.Output.MessageOutput.GetMessage()
			if err != nil {
				return err
			}
			messages = append(messages, message)
		}
		if err := expect("eino's answer", messages[len(messages)-1].Content, turn.Answer); err != nil {
			return err
		}
	}
	return expect("the number of eino's messages", len(messages), 4*len(turns))
}
