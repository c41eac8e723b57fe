package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm/internal/markup"
	"github.com/weft/weft/store"
)

// generate sends one request, streams the reply and pays for it.
func (c *call) generate(ctx context.Context, m Model, req *Request, a *allotment) (*Response, error) {
	info, limited := m.Info(), ctx
	if !a.deadline.IsZero() {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, a.deadline)
		defer cancel()
	}
	r := c.newReply(ctx, info, req)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var written atomic.Bool
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { written.Store(true) }}
	watched, quiet := watchSilence(httptrace.WithClientTrace(limited, trace), info, c.spare && !c.streamed)
	defer quiet.end()
	resp, err := m.Generate(watched, req, func(d Delta) {
		r.add(d)
		quiet.heard(c.streamed)
	})
	if err == nil && resp == nil {
		err = fmt.Errorf("llm: the driver of %s returned neither a response nor an error", info)
	}
	var usage Usage
	if resp != nil {
		usage = resp.Usage
	}
	// A reply that broke off, or came without a count, is billed all the same.
	cutOff := err != nil && (limited.Err() != nil || unanswered(err) && (written.Load() || r.received > 0))
	if cutOff || usage == (Usage{}) && (err == nil || r.received > 0) {
		usage = r.estimate(usage, a.hold, cutOff && !info.free())
	}
	if usage != (Usage{}) {
		weft.Charge(ctx, info.String(), billed(info, usage))
	}
	if err == nil {
		resp, err = r.finish(resp)
	}
	if errors.Is(err, ErrToolCall) && r.shown.Len() > 0 {
		c.announced = Message{ID: r.chunk.MessageID, Content: r.shown.String()}
	}
	switch {
	case err != nil && ctx.Err() == nil && limited.Err() != nil:
		return nil, &BudgetError{Limit: LimitTime}
	case err != nil:
		return nil, err
	}
	resp.Usage = usage
	return resp, nil
}

// unanswered reports whether a request failed without the provider turning it down:
// it stalled, broke off, or timed out at a gateway.
func unanswered(err error) bool {
	const cloudflareTimeout = 524
	e, ok := errors.AsType[*Error](err)
	return ok && errors.Is(e, ErrUnavailable) && slices.Contains([]int{0, http.StatusGatewayTimeout, cloudflareTimeout}, e.Status)
}

// estimate completes the counts that a provider has given so far. unseen means that
// the model may have written more than has come: since the last piece, and for a
// second more, until it learnt that nobody listens.
func (r *reply) estimate(given Usage, most store.Usage, unseen bool) Usage {
	output := r.received
	if unseen {
		output += int(engine.OutputRate * (time.Since(r.latest) + time.Second).Seconds())
	}
	engine.Note(r.ctx, "usage_estimated", true)
	given.InputTokens = cmp.Or(given.InputTokens, int(most.InputTokens))
	given.OutputTokens = max(given.OutputTokens, min(output, int(most.OutputTokens)))
	return given
}

// reply is one try's reply, on its way from the driver to the run's stream.
type reply struct {
	ctx    context.Context
	call   *call
	model  string
	chunk  Chunk
	stream markup.Stream
	// latest is when the request was sent, and then when the last piece came.
	latest time.Time
	// received is an estimate of the tokens so far.
	received int
	// shown is the text that a listener has, under the chunk's MessageID. thought is
	// how many bytes of thinking between tags have been passed on.
	shown   strings.Builder
	thought int
	// gap is owed before the next text, to part it from an earlier try's.
	gap string
}

// keyUnopened marks, in its Metadata, a reply whose thinking had no opening tag.
const keyUnopened = "unopened_thinking"

// thinksUnopened matches the models whose chat templates open the tag for them.
var thinksUnopened = regexp.MustCompile(`(?i)deepseek-r1|qwq|qwen3.*thinking`)

// unopenedThinker returns the model of the latest reply, if that has keyUnopened.
func unopenedThinker(messages []Message) string {
	for _, m := range slices.Backward(messages) {
		if m.Model != "" && m.Metadata[keyUnopened] != "" {
			return m.Model
		} else if m.Model != "" {
			break
		}
	}
	return ""
}

func (c *call) newReply(ctx context.Context, info Info, req *Request) *reply {
	r := &reply{ctx: ctx, call: c, model: info.String(), latest: time.Now()}
	r.chunk = Chunk{MessageID: cmp.Or(c.announced.ID, rand.Text()), Agent: req.Agent, Aside: engine.IsAside(ctx)}
	r.shown.WriteString(c.announced.Content)
	if text := c.announced.Content; text != "" && !strings.HasSuffix(text, "\n") {
		r.gap = "\n\n"
	}
	if req.Format != nil {
		return r // In JSON, a tag is a part of some string.
	}
	r.stream.Unopened = true
	r.stream.Expected = c.unopened == r.model || thinksUnopened.MatchString(info.Name)
	if len(req.Tools) > 0 || engine.ReadsTextCalls(ctx) {
		r.stream.Calls = callReader(&c.req)
	}
	return r
}

func callReader(req *Request) *markup.Reader {
	var tools, seen []string
	var asked string
	for _, t := range req.Tools {
		tools = append(tools, t.Name)
	}
	for i := range req.Messages {
		m := &req.Messages[i]
		if m.Role == RoleUser {
			asked = m.Content
		}
		if m.Role == RoleUser || m.Role == RoleTool {
			seen = append(seen, m.Content)
		}
	}
	return markup.NewReader(tools, asked, seen)
}

// add takes a piece from the driver.
func (r *reply) add(d Delta) {
	if r.received == 0 {
		engine.Note(r.ctx, "first_token_ms", time.Since(r.latest).Milliseconds())
	}
	r.latest = time.Now()
	size := textTokens(d.Text) + textTokens(d.Reasoning)
	if d.ToolCall != nil {
		size += textTokens(d.ToolCall.Arguments)
	}
	r.received += max(size, 1)
	if d.Reasoning != "" { // The server sets the thinking apart itself.
		r.stream.Expected = false
	}
	text, thinking := r.stream.Add(d.Text)
	r.thought += len(thinking)
	d.Text, d.Reasoning = text, d.Reasoning+thinking
	r.show(d)
}

func (r *reply) show(d Delta) {
	if r.call.req.Quiet || d == (Delta{}) {
		return
	}
	if d.Text != "" {
		d.Text, r.gap = r.gap+d.Text, ""
	}
	r.chunk.Delta = d
	if engine.EmitMessage(r.ctx, r.chunk) && d.Text != "" {
		r.call.streamed = true
		r.shown.WriteString(d.Text)
	}
	r.chunk.Replaces = ""
}

// finish returns a copy of a driver's response, with its thinking set apart, the
// calls that it wrote as text made real, and an id of its own on each.
func (r *reply) finish(resp *Response) (*Response, error) {
	parts := markup.Split(resp.Message.Content, r.stream.Unopened)
	reading := markup.Reading{Text: parts.Text}
	if r.stream.Calls != nil {
		reading = r.stream.Calls.Read(parts.Text)
	}
	out := *resp
	m := &out.Message
	if reading.Unclear && len(m.ToolCalls) == 0 && !out.Truncated {
		return nil, &Error{
			Kind: ErrToolCall, Model: r.model, Hint: "use a model that can call tools, and a server that parses its calls",
			Message: fmt.Sprintf("it was written as text, %q", excerpt.Line(parts.Text[len(reading.Text):], 200)),
		}
	}
	m.Role, m.Model, m.Name = RoleAssistant, r.model, r.chunk.Agent
	m.Reasoning += parts.Thinking
	m.Content = r.showRest(reading.Text, parts.Thinking)
	m.ID = r.chunk.MessageID
	if parts.Unopened {
		m.Metadata = map[string]string{keyUnopened: "true"}
		maps.Copy(m.Metadata, resp.Message.Metadata)
	}
	m.ToolCalls = withIDs(m.ToolCalls)
	if len(m.ToolCalls) > 0 { // Markup beside real calls only repeats them.
		return &out, nil
	}
	for i, written := range reading.Calls {
		call := ToolCall{ID: newCallID(), Name: written.Name, Arguments: written.Arguments}
		m.ToolCalls = append(m.ToolCalls, call)
		r.show(Delta{ToolCall: &call, ToolIndex: i})
	}
	return &out, nil
}

// showRest shows what has been held back of a reply, and returns its whole text.
func (r *reply) showRest(text, thinking string) string {
	whole := r.call.announced.Content
	if text != "" && whole != "" && !strings.HasSuffix(whole, "\n") {
		whole += "\n\n"
	}
	whole, r.gap = whole+text, ""
	rest, continues := strings.CutPrefix(whole, r.shown.String())
	if !continues {
		r.chunk.Replaces, r.chunk.MessageID = r.chunk.MessageID, rand.Text()
		whole, rest, r.thought = text, text, 0
	}
	r.show(Delta{Text: rest, Reasoning: thinking[min(r.thought, len(thinking)):]})
	return whole
}

// withIDs returns a copy of calls in which each has an id of its own.
func withIDs(calls []ToolCall) []ToolCall {
	calls = slices.Clone(calls)
	used := map[string]bool{"": true}
	for i := range calls {
		if used[calls[i].ID] {
			calls[i].ID = newCallID()
		}
		used[calls[i].ID] = true
	}
	return calls
}

func newCallID() string { return "call_" + strings.ToLower(rand.Text()[:16]) }
