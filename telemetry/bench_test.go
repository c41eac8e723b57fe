package telemetry_test

import (
	"testing"

	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/telemetry"
)

// BenchmarkTurn is a turn of seven spans: a model, a tool, and the model again.
// It leaves out their delivery, which a run does not wait for.
func BenchmarkTurn(b *testing.B) {
	for _, mode := range []string{"off", "on", "content"} {
		b.Run(mode, func(b *testing.B) {
			var tracer *telemetry.Tracer
			if mode != "off" {
				tracer = telemetry.New(sdk.NewTracerProvider(), &telemetry.Options{Content: mode == "content"})
			}
			for b.Loop() {
				b.StopTimer()
				app := newAgent("a", llmtest.Script(llmtest.Call("weather", `{"city":"x"}`), llmtest.Say("Sunny.")), weather("sunny", nil))
				b.StartTimer()
				var opts weft.RunOptions
				ctx, end := tracer.Start(b.Context(), telemetry.Run{Agent: "a", Key: key}, &opts)
				expect.Must(app.Invoke(ctx, agent.Say("hi"), &opts))
				end(nil)
			}
		})
	}
}
