package agent

import (
	"context"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
)

// TypedReply returns middleware that also gives each turn's answer as a T. It
// makes one more call, with [llm.Extract], on the user's request and the answer,
// and applies the write that set makes of the value, usually a field's Set.
//
// A turn that was cut short writes nil, so the field never holds a partial
// value, or that of an earlier turn.
func TypedReply[T any](model llm.Model, set func(*T) weft.Write, opts *llm.ExtractOptions[T]) Middleware {
	return Middleware{Name: "typed_reply", AfterTurn: func(ctx context.Context, messages []llm.Message) (*weft.Command, error) {
		answer, ok := Reply(messages)
		if !ok || answer.Limit != "" {
			return weft.Update(set(nil)), nil
		}
		value, err := llm.Extract(ctx, model, []llm.Message{
			request(messages), llm.Assistant(answer.Content), llm.User("Give that answer as JSON. Add nothing that it does not say."),
		}, opts)
		if limit, ok := limitOf(err); ok {
			l := ctx.Value(loopKey{}).(*loop)
			return weft.Update(set(nil), l.append(limited(languageOf(ctx, messages), answer, limit))), nil
		}
		if err != nil {
			return nil, err
		}
		return weft.Update(set(&value)), nil
	}}
}
