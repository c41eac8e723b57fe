// Package ollama is the driver for Ollama's own API. Unlike its OpenAI-compatible
// one, that can size the context, refuses a prompt rather than cut it, and keeps
// the model's own sampling values.
package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
	"github.com/weft/weft/llm/internal/guided"
)

// Model is an [llm.Model]. It is safe for concurrent use.
type Model struct {
	info        llm.Info
	chat, show  *driver.Endpoint
	temperature *float64
	reasoning   llm.Effort
	// card is nil until the server has described the model.
	card atomic.Pointer[card]
	// window is the largest context asked for so far. It never shrinks, as Ollama
	// loads the model anew at each change.
	window atomic.Int64
}

// New returns the model that the server knows by this name. opts may be nil.
// New does no I/O.
func New(model string, opts *llm.ModelOptions) (*Model, error) {
	c := driver.Config{
		ModelOptions: *cmp.Or(opts, new(llm.ModelOptions)), Model: model, Path: "/api/chat",
		UnreachableHint: "start it with `ollama serve`, or set OLLAMA_HOST",
	}
	c.Provider = cmp.Or(c.Provider, "ollama")
	c.BaseURL = strings.TrimRight(cmp.Or(c.BaseURL, "http://127.0.0.1:11434"), "/")
	for _, path := range []string{"/chat/completions", "/v1", "/api/chat", "/api"} {
		c.BaseURL = strings.TrimSuffix(c.BaseURL, path)
	}
	m := &Model{temperature: c.Temperature, reasoning: c.Reasoning}
	m.info = llm.Info{Provider: c.Provider, Name: model, Price: c.Price, MaxTokens: c.MaxTokens, Format: llm.FormatSchema}
	if hosted := strings.HasSuffix(model, "cloud") || driver.Host(c.BaseURL) == "ollama.com"; !hosted {
		m.info.Price = cmp.Or(c.Price, &llm.Price{})
	}
	var err error
	m.chat, err = driver.New(c)
	if err == nil {
		c.Path, c.ExtraBody = "/api/show", nil
		m.show, err = driver.New(c)
	}
	if err != nil {
		return nil, fmt.Errorf("ollama: %w", err)
	}
	return m, nil
}

// Info describes the model.
func (m *Model) Info() llm.Info { return m.info }

// Generate makes one attempt at a reply. Use [llm.Call] rather than this.
func (m *Model) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	card := m.describe(ctx)
	send := func(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
		return m.send(ctx, card, req, emit)
	}
	if guided.Applies(req) && (engine.NeedsGuide(ctx) || card.needsGuiding()) {
		return guided.Generate(ctx, req, emit, guided.Server{Send: send, RawPatterns: true})
	}
	return send(ctx, req, emit)
}

// Sizes of the context, in tokens.
const (
	leastWindow = 8192
	// replyRoom is what is kept free for a reply, unless its limit is lower.
	replyRoom = 6144
	// unknownWindow stands in for the limit of a model that is not described.
	unknownWindow = 1 << 20
)

// send makes a request in a context that is large enough for it.
func (m *Model) send(ctx context.Context, card *card, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	body, failure := m.chatRequest(card, req)
	if failure != nil {
		return nil, m.chat.Describe(failure)
	}
	input, most := llm.EstimateTokens(req), cmp.Or(card.mostWindow, unknownWindow)
	// The estimate is up to a third over. An older server would cut this in silence.
	if input*3/4 > most {
		message := fmt.Sprintf("it has about %d tokens, and the model takes %d", input*3/4, most)
		return nil, m.chat.Describe(&llm.Error{Kind: llm.ErrContextOverflow, Message: message})
	}
	need := input + min(cmp.Or(body.Options.NumPredict, card.ownPredict, replyRoom), replyRoom)
	for {
		body.Options.NumCtx = m.grow(cmp.Or(card.ownWindow, leastWindow), need, most)
		dec := &decoder{Reply: driver.Reply{Emit: emit}}
		err := m.chat.Post(ctx, driver.Request{Body: body, HasFormat: body.Format != nil, Lines: true}, dec)
		if err == nil {
			return dec.Response(), nil
		}
		if !errors.Is(err, llm.ErrContextOverflow) || !dec.Empty() || body.Options.NumCtx == most {
			return dec.Billed(), err
		}
		need = body.Options.NumCtx + 1 // The text is denser than the estimate.
	}
}

// grow returns the context for a request: least, doubled until it holds need.
func (m *Model) grow(least, need, most int) int {
	window := max(least, int(m.window.Load()))
	for window < need {
		window *= 2
	}
	window = min(window, most)
	m.window.Store(int64(window))
	return window
}
