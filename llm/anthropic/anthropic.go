// Package anthropic is the driver for Anthropic's Messages API, with prompt
// caching, thinking and structured output.
package anthropic

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/catalog"
	"github.com/weft/weft/llm/internal/driver"
)

// Model is an [llm.Model]. It is safe for concurrent use.
type Model struct {
	info        llm.Info
	traits      traits
	schema      driver.SchemaForm
	endpoint    *driver.Endpoint
	temperature *float64
	reasoning   llm.Effort
	cache       bool
}

const bindingBeta = "thinking-binding-controls-2026-08-01"

// New returns the model with a name such as "claude-haiku-4-5". opts may be nil,
// and a final /v1 of its BaseURL is optional. New does no I/O.
func New(model string, opts *llm.ModelOptions) (*Model, error) {
	c := driver.Config{ModelOptions: *cmp.Or(opts, new(llm.ModelOptions)), Model: model, Path: "/v1/messages", KeyHeader: "X-Api-Key"}
	c.Provider, c.BaseURL = cmp.Or(c.Provider, "anthropic"), cmp.Or(c.BaseURL, "https://api.anthropic.com")
	if c.API != "" {
		return nil, fmt.Errorf("anthropic: there is no API %q; leave the API unset", c.API)
	}
	t := traitsOf(c.Model)
	headers := map[string]string{"Anthropic-Version": "2023-06-01"}
	for name, value := range c.Headers {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	if t.bindsThinking {
		headers["Anthropic-Beta"] = strings.TrimPrefix(headers["Anthropic-Beta"]+","+bindingBeta, ",")
	}
	c.Headers = headers
	endpoint, err := driver.New(c)
	if err != nil {
		return nil, fmt.Errorf("anthropic: %w", err)
	}
	price, most := catalog.Lookup(c.Provider, c.Model, time.Now().Year())
	return &Model{
		info: llm.Info{
			Provider: c.Provider, Name: c.Model, Price: cmp.Or(c.Price, price),
			MaxTokens: cmp.Or(c.MaxTokens, most, t.maxTokens), Format: t.format,
		},
		traits: t, schema: driver.SchemaFormOf(c.Model),
		endpoint: endpoint, temperature: c.Temperature, reasoning: c.Reasoning, cache: !c.NoCache,
	}, nil
}

// Info describes the model.
func (m *Model) Info() llm.Info { return m.info }

// Generate makes one attempt at a reply. Use [llm.Call] rather than this. The
// API has no JSON mode, so [llm.FormatJSON] relies on the prompt alone.
func (m *Model) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	body, dec := m.request(req), newDecoder(emit)
	if err := m.endpoint.Post(ctx, driver.Request{Body: body, HasFormat: body.Output.Format != nil}, dec); err != nil {
		return dec.Billed(), err
	}
	resp, failure := dec.result()
	if failure != nil {
		return dec.Billed(), m.endpoint.Describe(failure)
	}
	return resp, nil
}
