package agent

import (
	"context"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
)

// briefing is a call of a team's: a route, a plan or a worker's task. Its prompt
// retells the earlier conversation, so it needs a screen as a loop's calls do.
type briefing struct {
	// model is the team's own, which takes the probes. It may be nil.
	model      llm.Model
	transcript []llm.Message
	screen     *screen
	// tokens bounds the context in the prompt.
	tokens int
	ask    func(ctx context.Context, transcript []llm.Message, tokens int) error
}

// briefed calls ask with a team's transcript, without what the provider refuses,
// and with fewer tokens of context if that is too long. If it had to leave out
// more, it returns the user's request with that noted, for the node to write.
func briefed(
	ctx context.Context, model llm.Model, transcript []llm.Message, tokens int,
	ask func(ctx context.Context, transcript []llm.Message, tokens int) error,
) ([]llm.Message, error) {
	b := &briefing{model: model, transcript: transcript, screen: newScreen(model, transcript), tokens: tokens, ask: ask}
	err := b.screen.deliver(ctx, b)
	if len(b.screen.fresh) == 0 {
		return nil, err
	}
	asked := request(transcript)
	keepOmissions(&asked, b.screen.fresh)
	return []llm.Message{asked}, err
}

// noting returns the write of what briefed has returned.
func noting(noted []llm.Message) *weft.Command {
	if len(noted) == 0 {
		return weft.Update()
	}
	return weft.Update(Messages.Append(noted...))
}

// withRequest returns a transcript with what briefed has returned in its place.
func withRequest(transcript, noted []llm.Message) []llm.Message {
	if len(noted) == 0 {
		return transcript
	}
	out := slices.Clone(transcript)
	out[len(out)-len(thisTurn(out))-1] = noted[0]
	return out
}

func (b *briefing) send(ctx context.Context) error {
	return b.ask(ctx, b.screen.apply(b.transcript), b.tokens)
}

func (b *briefing) shown() []llm.Message {
	return append(earlier(b.screen.apply(b.transcript), b.tokens*bytesPerToken), request(b.transcript))
}

func (b *briefing) probe(ctx context.Context, messages []llm.Message) error {
	if b.model == nil {
		return nil
	}
	return probe(ctx, b.model, &llm.Request{Messages: messages})
}

// leastContext is the size, in tokens, below which the context is not cut.
const leastContext = 400

func (b *briefing) shrink(context.Context) error {
	if b.tokens <= leastContext {
		return errCannotShrink
	}
	b.tokens /= 3
	return nil
}

// afterEffects is the failure of a worker that may have done something already,
// and so is not run again with another brief.
type afterEffects struct{ error }

func (e afterEffects) Unwrap() error { return e.error }
