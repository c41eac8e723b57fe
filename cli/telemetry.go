package cli

import (
	"context"
	"log/slog"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/telemetry"
)

// tracing is a command's tracer, which its first run opens. It may be nil.
type tracing struct {
	tracer *telemetry.Tracer
	opened bool
}

// invoke runs the thread, as a trace if the environment or .env asks for one.
func (c *conversation) invoke(ctx context.Context, thread *weft.Thread[weft.Map], input *weft.Command, opts *weft.RunOptions) (*weft.Result[weft.Map], error) {
	if !c.tracing.opened {
		c.tracing = tracing{c.openTracer(c.file.Getenv), true}
	}
	ctx, end := c.tracing.tracer.Start(ctx, telemetry.Run{
		Agent: c.agent.Name, Key: c.key(c.id), Input: input,
		TraceParent: c.getenv("TRACEPARENT"), TraceState: c.getenv("TRACESTATE"),
	}, opts)
	result, err := thread.Invoke(ctx, input, opts)
	end(err)
	return result, err
}

// openTracer returns a tracer that is flushed when the command ends, or nil. A
// bad setting is only a warning: it may be meant for another program.
func (p *program) openTracer(getenv func(string) string) *telemetry.Tracer {
	// The log is held until the end, so as not to break into a streaming answer.
	var log strings.Builder
	handler := slog.NewTextHandler(&log, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}})
	tracer, err := telemetry.FromEnv(getenv, &telemetry.Options{Logger: slog.New(handler)})
	if err != nil {
		p.notef("%s: no traces are sent: %v", p.name, err)
	}
	p.onClose(func() error {
		tracer.Shutdown(context.Background())
		if log.Len() > 0 {
			p.notef("%s", strings.TrimSpace(log.String()))
		}
		return nil
	})
	return tracer
}
