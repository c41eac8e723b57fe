package telemetry

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/weft/weft/telemetry/internal/otlp"
)

// contentBatch is how many spans with content make a request, so that it stays
// under the 20 MiB that a collector takes by default.
const contentBatch = 32

// FromEnv returns a tracer that sends spans, in the background, to each of these
// that the environment sets up, or nil if there is none:
//
//   - a collector, by OTEL_EXPORTER_OTLP_ENDPOINT and its standard companions;
//   - LangSmith, by LANGSMITH_TRACING=true and LANGSMITH_API_KEY;
//   - Langfuse, by LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY.
//
// OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true sets [Options.Content].
// FromEnv makes no request. Call [Tracer.Shutdown] before the program exits.
func FromEnv(getenv func(string) string, opts *Options) (*Tracer, error) {
	env := &environment{getenv: getenv}
	if env.is("OTEL_SDK_DISABLED", "true") {
		return nil, nil
	}
	targets := slices.DeleteFunc([]*otlp.Target{env.collector(), env.langSmith(), env.langfuse()}, func(t *otlp.Target) bool { return t == nil })
	if len(targets) == 0 {
		return nil, env.err
	}
	o := *cmp.Or(opts, new(Options))
	o.Content = o.Content || env.is("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true", "span_only", "span_and_event")
	settings := []sdk.TracerProviderOption{sdk.WithResource(env.resource()), sdk.WithSampler(env.sampler())}
	batching := env.batching(o.Content)
	if env.err != nil {
		return nil, env.err
	}
	var pipes []*otlp.Pipe
	for _, target := range targets {
		pipe := otlp.Open(*target, cmp.Or(o.Logger, slog.Default()), batching...)
		pipes, settings = append(pipes, pipe), append(settings, sdk.WithSpanProcessor(pipe))
	}
	t := New(sdk.NewTracerProvider(settings...), &o)
	t.pipes = pipes
	return t, nil
}

// environment reads variables, and collects what is wrong with them. It never
// quotes one that may hold a secret.
type environment struct {
	getenv func(string) string
	err    error
}

func (e *environment) failf(format string, args ...any) {
	e.err = errors.Join(e.err, fmt.Errorf("telemetry: "+format, args...))
}

func (e *environment) get(name string) string { return strings.TrimSpace(e.getenv(name)) }

func (e *environment) is(name string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(e.get(name)))
}

// first returns the first name that is set, or else the last.
func (e *environment) first(names ...string) string {
	for _, name := range names {
		if e.get(name) != "" {
			return name
		}
	}
	return names[len(names)-1]
}

func (e *environment) number(name string, otherwise int) int {
	if e.get(name) == "" {
		return otherwise
	}
	n, err := strconv.Atoi(e.get(name))
	if err != nil || n < 1 || n > 1e7 {
		e.failf("%s is %q; use a whole number from 1 to 10000000", name, e.get(name))
	}
	return n
}

func (e *environment) milliseconds(name string, otherwise int) time.Duration {
	return time.Duration(e.number(name, otherwise)) * time.Millisecond
}

// pairs reads a list such as a=1,b=two%20words.
func (e *environment) pairs(name string) map[string]string {
	pairs := map[string]string{}
	for i, pair := range strings.Split(e.get(name), ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, encoded, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		key = strings.TrimSpace(key)
		if !found || key == "" || err != nil {
			e.failf("item %d of %s is malformed; write key=value,key=value, with %%2C for a comma and %%25 for a percent sign", i+1, name)
			return nil
		}
		pairs[key] = value
	}
	return pairs
}

func (e *environment) resource() *resource.Resource {
	pairs := e.pairs("OTEL_RESOURCE_ATTRIBUTES")
	var attrs []attribute.KeyValue
	for key, value := range pairs {
		attrs = append(attrs, text(valid(key), value))
	}
	return resource.NewSchemaless(append(attrs,
		text("service.name", cmp.Or(e.get("OTEL_SERVICE_NAME"), pairs["service.name"], "weft")),
		text("telemetry.sdk.name", "opentelemetry"), text("telemetry.sdk.language", "go"))...)
}

func (e *environment) sampler() sdk.Sampler {
	name := cmp.Or(strings.ToLower(e.get("OTEL_TRACES_SAMPLER")), "parentbased_always_on")
	rule, followsParent := strings.CutPrefix(name, "parentbased_")
	sampler := sdk.AlwaysSample()
	switch rule {
	case "always_on":
	case "always_off":
		sampler = sdk.NeverSample()
	case "traceidratio":
		arg := cmp.Or(e.get("OTEL_TRACES_SAMPLER_ARG"), "1")
		if ratio, err := strconv.ParseFloat(arg, 64); err == nil && ratio >= 0 && ratio <= 1 {
			sampler = sdk.TraceIDRatioBased(ratio)
		} else {
			e.failf("OTEL_TRACES_SAMPLER_ARG is %q; use a number from 0 to 1", arg)
		}
	default:
		e.failf("OTEL_TRACES_SAMPLER is %q; use always_on, always_off or traceidratio, with or without parentbased_ before it", name)
	}
	if followsParent {
		return sdk.ParentBased(sampler)
	}
	return sampler
}

func (e *environment) batching(content bool) []sdk.BatchSpanProcessorOption {
	batch := sdk.DefaultMaxExportBatchSize
	if content {
		batch = contentBatch
	}
	queue := e.number("OTEL_BSP_MAX_QUEUE_SIZE", sdk.DefaultMaxQueueSize)
	return []sdk.BatchSpanProcessorOption{
		sdk.WithMaxQueueSize(queue),
		sdk.WithMaxExportBatchSize(min(queue, e.number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", batch))),
		sdk.WithBatchTimeout(e.milliseconds("OTEL_BSP_SCHEDULE_DELAY", sdk.DefaultScheduleDelay)),
		sdk.WithExportTimeout(e.milliseconds("OTEL_BSP_EXPORT_TIMEOUT", sdk.DefaultExportTimeout)),
	}
}
