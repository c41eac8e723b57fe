// Package anthropic is the driver for Anthropic's Messages API, with prompt
// caching, thinking and structured output.
package anthropic

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/catalog"
	"github.com/weft/weft/llm/internal/driver"
)

// Model is an [llm.Model]. It is safe for concurrent use.
type Model struct {
	info llm.Info
	// A request has the model's wireName, or at Vertex the API's version.
	wireName, version string

	listed      catalog.Entry
	traits      traits
	schema      driver.SchemaForm
	endpoint    *driver.Endpoint
	temperature *float64
	reasoning   llm.Effort
	cache       bool
}

const (
	bindingBeta   = "thinking-binding-controls-2026-08-01"
	vertexVersion = "vertex-2023-10-16"
)

// New returns the model with a name such as "claude-haiku-5-5". opts may be nil,
// and a final /v1 of its BaseURL is optional. With the Provider "vertex", the
// BaseURL ends in the project's location. New does no I/O.
func New(model string, opts *llm.ModelOptions) (*Model, error) {
	c := driver.Config{ModelOptions: *cmp.Or(opts, new(llm.ModelOptions)), Model: model}
	c.Provider, c.BaseURL = cmp.Or(c.Provider, "anthropic"), cmp.Or(c.BaseURL, "https://api.anthropic.com")
	if c.API != "" {
		return nil, fmt.Errorf("anthropic: there is no API %q; leave the API unset", c.API)
	}
	listed, err := c.Listed()
	if err != nil {
		return nil, fmt.Errorf("anthropic: %w", err)
	}
	t := traitsOf(c.Model)
	m := &Model{
		info: llm.Info{
			Provider: c.Provider, Name: c.Model, Price: c.Price,
			MaxTokens: cmp.Or(c.MaxTokens, listed.MaxOutput, t.maxTokens), Format: t.format,
		},
		listed: listed, traits: t, schema: driver.SchemaFormOf(c.Model),
		temperature: c.Temperature, reasoning: c.Reasoning, cache: !c.NoCache,
	}
	if listed.Efforts != nil {
		m.reasoning = driver.Nearest(c.Reasoning, listed.Efforts)
	}
	if c.Provider == "vertex" {
		m.version = vertexVersion
		c.Path = "/publishers/anthropic/models/" + path.Base(c.WireName()) + ":streamRawPredict"
	} else {
		m.wireName = c.WireName()
		c.Path, c.KeyHeader = "/v1/messages", "X-Api-Key"
	}
	c.Headers = withOwnHeaders(c.Headers, t)
	m.endpoint, err = driver.New(c)
	if err != nil {
		return nil, fmt.Errorf("anthropic: %w", err)
	}
	return m, nil
}

func withOwnHeaders(given map[string]string, t traits) map[string]string {
	headers := map[string]string{"Anthropic-Version": "2023-06-01"}
	for name, value := range given {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	if t.bindsThinking {
		headers["Anthropic-Beta"] = strings.TrimPrefix(headers["Anthropic-Beta"]+","+bindingBeta, ",")
	}
	return headers
}

// Info describes the model, with the price of this moment.
func (m *Model) Info() llm.Info {
	info := m.info
	if info.Price == nil {
		info.Price = m.listed.Price(time.Now(), false)
	}
	return info
}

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
