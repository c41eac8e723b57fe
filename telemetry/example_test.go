package telemetry_test

import (
	"context"
	"fmt"
	"log"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/telemetry"
)

func Example() {
	app, err := agent.New(agent.Config{Model: llmtest.Script(llmtest.Say("Hello."))})
	if err != nil {
		log.Fatal(err)
	}
	// Or telemetry.FromEnv(os.Getenv, nil), with a deferred Shutdown.
	spans := tracetest.NewSpanRecorder()
	tracer := telemetry.New(sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)), nil)

	var opts weft.RunOptions
	ctx, end := tracer.Start(context.Background(), telemetry.Run{Agent: "greeter"}, &opts)
	_, err = app.Invoke(ctx, agent.Say("Hi"), &opts)
	end(err)

	for _, span := range spans.Started() {
		fmt.Println(span.Name())
	}
	// Output:
	// invoke_agent greeter
	// model
	// chat model
}
