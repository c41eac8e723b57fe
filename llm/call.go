package llm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/store"
)

// Chunk is the Data of a [weft.EventMessage]: a piece of a reply.
type Chunk struct {
	Delta
	// MessageID is the id that the whole reply will have.
	MessageID string
	// Agent is the request's Agent.
	Agent string
	// Aside means that the reply is for another agent, not for the user.
	Aside bool
	// Replaces, if set, is the MessageID of text that has turned out to be the
	// model's thinking. This reply takes its place.
	Replaces string
}

// Call asks a model, and is the one way that Weft does. Around the driver it
//
//   - shows the model the files that messages name; see [ShowFiles];
//   - repairs the history, so that every tool call is paired with a result;
//   - records the reply, so that a node that restarts does not pay for it again;
//   - keeps to the run's budget, capping the output to what is left, or fails
//     with a [*BudgetError];
//   - retries and falls back, as the model's [Policy] and [Fallback] say;
//   - sets thinking apart, and reads tool calls that the model wrote as text;
//   - streams the reply to the run, as [Chunk] events.
//
// Outside a node there is no record, budget or stream. req is not changed.
//
// Calls in text are read in JSON and in the markup of Qwen, DeepSeek, GLM, Kimi,
// MiniMax, Llama, Mistral and gpt-oss. An explanation of such markup stays text.
//
// In a parallel step, or under a daily limit, the output is capped to a quarter of
// what is left, or to 8,192 tokens if that is more and fits. A call that is
// cancelled, stalls or breaks off is charged its input, the output that came, and
// 200 tokens for each second in which the model may have written unseen, up to that
// cap. One that the provider turns down does not count.
func Call(ctx context.Context, model Model, req *Request) (*Response, error) {
	c, err := newCall(ctx, model, req)
	if err != nil {
		return nil, err
	}
	if engine.IsUnrecorded(ctx) {
		return c.run(ctx)
	}
	return weft.Record(engine.Reading(ctx), engine.ModelRecord, c.traced(), c.run)
}

// run makes the call, and tells an evaluation of an outage.
func (c *call) run(ctx context.Context) (*Response, error) {
	resp, err := c.askEach(ctx)
	if err != nil && isOutage(err) {
		return nil, engine.Outage(ctx, err)
	}
	return resp, err
}

// askEach tries the models in order.
func (c *call) askEach(ctx context.Context) (*Response, error) {
	if err := checkPrices(weft.Remaining(ctx), c.models); err != nil {
		return nil, err
	}
	if err := c.loadImages(ctx); err != nil {
		return nil, err
	}
	var failures []error
	for _, m := range c.models {
		resp, err := c.ask(ctx, m)
		var provider *Error
		if err == nil || !errors.As(err, &provider) || ctx.Err() != nil {
			return resp, err
		}
		failures = append(failures, err)
		if c.streamed {
			break
		}
	}
	return nil, errors.Join(failures...)
}

// traced returns what identifies a request, and stands for it in the log. It
// leaves out all that may differ when the same question is asked again: the
// model, the output cap, and what providers add to their messages.
func (c *call) traced() engine.Traced {
	req, instructions := c.req, 0
	for req.Messages[instructions].Role == RoleSystem {
		instructions++
	}
	items := make([]any, 0, len(req.Messages)-instructions)
	for _, m := range req.Messages[instructions:] {
		m.Model, m.Reasoning, m.Opaque = "", "", nil
		items = append(items, m)
	}
	req.Messages = req.Messages[:instructions]
	return engine.Traced{Head: req, Items: items}
}

// call is one Call, through all its tries.
type call struct {
	models []*paced
	req    Request
	// tries counts requests to any model.
	tries int
	// spare means that another try is left after this one.
	spare bool
	// streamed means that somebody has seen text, which cannot be taken back.
	streamed bool
	// unopened is the model that the conversation shows to think without an
	// opening tag, if any.
	unopened string
	// announced is the reply that led up to a tool call that was not valid. The
	// next try continues it.
	announced Message
}

func newCall(ctx context.Context, model Model, req *Request) (*call, error) {
	c := &call{models: candidates(model), req: *req, unopened: unopenedThinker(req.Messages)}
	if slices.ContainsFunc(c.models, func(m *paced) bool { return m.Model == nil }) {
		return nil, errors.New("llm: the model is nil; make one with provider.FromEnv or a driver's New")
	}
	shown, err := ShowFiles(ctx, req.Messages)
	if err != nil {
		return nil, err
	}
	c.req.Messages = repair(shown)
	for i := range c.req.Messages {
		if c.req.Messages[i].Role != RoleSystem {
			return c, nil
		}
	}
	return nil, errors.New("llm: the conversation is empty; add a user's message")
}

// maxCorrections is how often a model is told that its tool call is not valid.
const maxCorrections = 2

// ask tries one model, as often as its policy allows.
func (c *call) ask(ctx context.Context, m *paced) (*Response, error) {
	info := m.Info()
	engine.Note(ctx, "model", info.String())
	mode := FormatPrompt
	if c.req.Format != nil {
		mode = min(c.req.Format.Mode, info.Format)
	}
	var correction Message
	failed, corrected, uncapped, blind := 0, 0, false, false
	for {
		if err := m.awaitTurn(ctx); err != nil {
			return nil, err
		}
		req := c.request(info, mode)
		req.Messages = liftToolImages(req.Messages, blind)
		if corrected > 0 {
			req.Messages = append(req.Messages, correction)
		}
		c.spare = failed+1 < m.policy.attempts() || m != c.models[len(c.models)-1]
		resp, guessed, err := c.try(ctx, m, req, uncapped)
		switch {
		case err == nil:
			resp.Format = mode
			return resp, nil
		case ctx.Err() != nil:
			return nil, err
		case errors.Is(err, ErrToolCall) && corrected < maxCorrections:
			corrected++
			correction = correctionOf(err, req)
			ctx = engine.WithGuide(ctx)
			continue
		case c.streamed:
			return nil, err
		case guessed && mayBeAboutTheCap(err):
			uncapped = true
			continue
		case !blind && hasToolImages(c.req.Messages) && mayBeAboutImages(err):
			blind = true
			continue
		case errors.Is(err, ErrFormat) && mode > FormatPrompt:
			mode--
			continue
		}
		failed++
		backoff, again := m.policy.retryAfter(failed, err)
		if !again {
			return nil, err
		}
		// With the provider's failure beside it, a fallback still gets its turn.
		if stopped := backOff(ctx, info, err, backoff); stopped != nil {
			return nil, errors.Join(stopped, err)
		}
	}
}

// correctionOf tells a model what was wrong with its tool call.
func correctionOf(err error, req *Request) Message {
	text := "Your last reply held a tool call that did not run"
	if failure, ok := errors.AsType[*Error](err); ok && failure.Message != "" {
		text += ": " + failure.Message
	}
	if len(req.Tools) == 0 || req.ToolChoice == ToolsNone {
		return User(text + ". You cannot use tools now, so answer in words.")
	}
	return User(text + ". Make a real call to one of your tools, with valid arguments, or answer in words.")
}

// mayBeAboutTheCap reports whether a provider may have refused an output cap for
// being above the model's own limit. That limit then keeps the budget.
func mayBeAboutTheCap(err error) bool {
	return errors.Is(err, ErrRequest) || errors.Is(err, ErrFormat) || errors.Is(err, ErrContextOverflow)
}

// pause waits, unless that would outlast the run or its time budget.
func pause(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	if deadline := weft.Remaining(ctx).Deadline; !deadline.IsZero() && time.Until(deadline) < d {
		return &BudgetError{Limit: LimitTime}
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// request returns the request as one model gets it.
func (c *call) request(info Info, mode FormatMode) *Request {
	req := c.req
	req.Messages = forProvider(req.Messages, info.Provider)
	if req.Format == nil {
		return &req
	}
	format := *req.Format
	format.Mode, req.Format = mode, &format
	// A local server enforces a schema without showing it to the model, and
	// there it costs nothing to show.
	if mode < FormatSchema || info.free() {
		text := "Reply with one JSON object and nothing else."
		if format.Schema != nil {
			text += " It must fit this JSON Schema:\n" + string(format.Schema)
		}
		if first := &req.Messages[0]; first.Role == RoleSystem {
			first.Content += "\n\n" + text
		} else {
			req.Messages = slices.Insert(req.Messages, 0, System(text))
		}
	}
	return &req
}

// reserve fits req to the budget, and sets its cost aside until release is called.
func reserve(ctx context.Context, info Info, req *Request) (a *allotment, release func(), err error) {
	plain := len(req.Messages)
	if req.WrapUp != "" { // planned for, in case it is needed
		req.Messages = append(req.Messages, User(req.WrapUp))
	}
	a = new(allotment)
	input := inputBound(info, req)
	release, err = weft.Reserve(ctx, func(left weft.Allowance) (hold store.Usage, err error) {
		*a, err = allot(left, info, req, input)
		return a.hold, err
	})
	if err != nil {
		return nil, nil, err
	}
	req.MaxTokens = a.maxTokens
	if req.WrapUp == "" || len(req.Tools) == 0 {
		a.last = ""
	}
	if a.last == "" {
		req.Messages = req.Messages[:plain]
	} else {
		req.ToolChoice = ToolsNone
	}
	return a, release, nil
}

// try makes one request, within the budget, and pays for it. guessed reports that
// it had an output cap which may be above the model's limit; uncapped leaves
// such a cap out.
func (c *call) try(ctx context.Context, m Model, req *Request, uncapped bool) (resp *Response, guessed bool, err error) {
	a, release, err := reserve(ctx, m.Info(), req)
	if err != nil {
		return nil, false, err
	}
	defer release()
	if a.guessed && uncapped {
		req.MaxTokens = 0
	}
	c.tries++
	if c.tries > 1 {
		engine.Note(ctx, "retries", c.tries-1)
	}

	resp, err = c.generate(ctx, m, req, a)
	if err != nil {
		return nil, a.guessed && !uncapped, err
	}
	resp.Limit = a.last
	if resp.Truncated {
		resp.Limit = cmp.Or(a.capped, a.last)
	}
	return resp, false, nil
}
