// Package llmtest has stand-ins for language models, for tests that are free,
// quick and repeatable. [Script] and [Func] make a model, and [NewServer] puts
// any model behind a mock Chat Completions provider. Both refuse the requests
// that real providers refuse; see [Check].
package llmtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/llm"
)

// Model is an [llm.Model] whose replies a test decides. It cuts a reply off at
// the output limit, as a real one does. It is safe for concurrent use.
type Model struct {
	reply func(context.Context, *llm.Request) Reply

	mu       sync.Mutex
	info     llm.Info
	requests []*llm.Request
	lastID   int
}

// Script returns a model that gives the replies in order, and fails every call
// after the last. A request that [Check] refuses uses up no reply. For calls
// made in parallel, whose order is not fixed, use [Func].
func Script(replies ...Reply) *Model {
	replies = slices.Clone(replies)
	var calls atomic.Int64
	var m *Model
	m = Func(func(_ context.Context, req *llm.Request) Reply {
		n := int(calls.Add(1))
		if n <= len(replies) {
			return replies[n-1]
		}
		last := req.Messages[len(req.Messages)-1]
		return Fail(&llm.Error{
			Kind: llm.ErrRequest, Model: m.Info().String(), Final: true,
			Message: fmt.Sprintf("the script ran out: this is call %d of %d, after the %s message %.80q",
				n, len(replies), last.Role, last.Content),
			Hint: "add a reply to llmtest.Script",
		})
	})
	return m
}

// Func returns a model that asks reply what to do with each request that
// passes [Check]. Calls made in parallel run reply in parallel.
func Func(reply func(ctx context.Context, req *llm.Request) Reply) *Model {
	m := &Model{reply: reply}
	m.SetInfo(llm.Info{Price: &llm.Price{}, Format: llm.FormatSchema})
	return m
}

// Info describes the model. Until [Model.SetInfo] is called it is
// "test:model", which is free and takes [llm.FormatSchema].
func (m *Model) Info() llm.Info {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.info
}

// SetInfo replaces the model's description, and returns m. An empty Provider
// or Name gets its default; a nil Price is an unknown one.
func (m *Model) SetInfo(info llm.Info) *Model {
	info.Provider, info.Name = cmp.Or(info.Provider, "test"), cmp.Or(info.Name, "model")
	m.mu.Lock()
	defer m.mu.Unlock()
	m.info = info
	return m
}

// Requests returns a deep copy of every request so far, oldest first,
// including those that failed or were refused.
func (m *Model) Requests() []*llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests := make([]*llm.Request, len(m.requests))
	for i, req := range m.requests {
		requests[i] = cloneRequest(req)
	}
	return requests
}

// Generate implements [llm.Model].
func (m *Model) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	kept := cloneRequest(req)
	m.mu.Lock()
	m.requests = append(m.requests, kept)
	info := m.info
	m.mu.Unlock()
	if err := check(req); err != nil {
		return nil, &llm.Error{Kind: llm.ErrRequest, Model: info.String(), Status: 400, Message: err.Error()}
	}

	r := m.reply(ctx, req)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.ToolCalls = m.withIDs(r.ToolCalls, req)
	resp := respond(r, req, cmp.Or(req.MaxTokens, info.MaxTokens), emit)
	if r.Wait != nil {
		select {
		case <-r.Wait:
		case <-ctx.Done():
		}
	}
	err := cmp.Or(ctx.Err(), r.failure(info))
	switch {
	case err == nil:
		return resp, nil
	case r.size() > 0:
		return &llm.Response{Usage: resp.Usage}, err
	case r.Usage != llm.Usage{}:
		return &llm.Response{Usage: r.Usage}, err
	}
	return nil, err
}

// respond streams as much of r as fits in limit tokens (0 is no limit), and
// bills it.
func respond(r Reply, req *llm.Request, limit int, emit func(llm.Delta)) *llm.Response {
	resp := &llm.Response{Usage: r.Usage}
	usage, room := &resp.Usage, r.size()
	usage.InputTokens = cmp.Or(usage.InputTokens, inputTokens(req))
	if usage.OutputTokens == 0 {
		usage.OutputTokens, usage.ReasoningTokens = tokens(room), tokens(len(r.Reasoning))
	}
	if limit > 0 && usage.OutputTokens > limit {
		if r.Usage.OutputTokens == 0 {
			room = limit * bytesPerToken
		} else {
			room = room * limit / usage.OutputTokens
		}
		usage.OutputTokens, usage.ReasoningTokens = limit, min(limit, usage.ReasoningTokens)
		resp.Truncated = true
	}
	resp.Message = r.stream(room, emit)
	return resp
}

// failure returns the error that r ends with, or nil.
func (r Reply) failure(info llm.Info) error {
	if r.Err == nil && r.BreakOff {
		return &llm.Error{Kind: llm.ErrUnavailable, Model: info.String(), Message: "the reply broke off"}
	}
	kinds := []error{
		llm.ErrAuth, llm.ErrQuota, llm.ErrRateLimit, llm.ErrContextOverflow,
		llm.ErrRefusal, llm.ErrUnavailable, llm.ErrFormat, llm.ErrToolCall, llm.ErrRequest,
	}
	if slices.Contains(kinds, r.Err) {
		return &llm.Error{Kind: r.Err, Model: info.String()}
	}
	return r.Err
}

// withIDs returns a copy of calls in which each has an id. The conversation
// may hold ids from another Model, as after a restart.
func (m *Model) withIDs(calls []llm.ToolCall, req *llm.Request) []llm.ToolCall {
	if len(calls) == 0 {
		return nil
	}
	taken := map[string]bool{"": true}
	for i := range req.Messages {
		taken[req.Messages[i].ToolCallID] = true
	}
	for _, c := range calls {
		taken[c.ID] = true
	}
	calls = slices.Clone(calls)
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range calls {
		if calls[i].ID != "" {
			continue
		}
		for taken[calls[i].ID] {
			m.lastID++
			calls[i].ID = "call_" + strconv.Itoa(m.lastID)
		}
	}
	return calls
}

func cloneRequest(req *llm.Request) *llm.Request {
	c := *req
	c.Messages = slices.Clone(c.Messages)
	for i := range c.Messages {
		m := &c.Messages[i]
		m.Images, m.ToolCalls = slices.Clone(m.Images), slices.Clone(m.ToolCalls)
		m.Opaque, m.Artifact, m.Metadata = slices.Clone(m.Opaque), slices.Clone(m.Artifact), maps.Clone(m.Metadata)
	}
	c.Tools = slices.Clone(c.Tools)
	for i := range c.Tools {
		c.Tools[i].Schema = slices.Clone(c.Tools[i].Schema)
	}
	if c.Temperature != nil {
		c.Temperature = new(*c.Temperature)
	}
	if c.Format != nil {
		c.Format = new(*c.Format)
		c.Format.Schema = slices.Clone(c.Format.Schema)
	}
	return &c
}
