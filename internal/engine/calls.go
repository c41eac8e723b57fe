package engine

import "context"

// The names that packages llm and tool give their records. They are stored, so they never change.
const (
	ModelRecord = "model"
	// ToolRecordPrefix comes before the tool's name.
	ToolRecordPrefix = "tool:"
)

// DefaultMaxResult is the MaxResult of a tool that sets none.
const DefaultMaxResult = 32 << 10

type (
	unrecordedKey struct{}
	textCallsKey  struct{}
	guideKey      struct{}
)

// Unrecorded returns a context under which llm.Call counts, limits and retries a request,
// and keeps no record. It is for a request whose result is not a message, such as an embedding.
func Unrecorded(ctx context.Context) context.Context {
	return context.WithValue(ctx, unrecordedKey{}, true)
}

// IsUnrecorded reports whether ctx comes from [Unrecorded].
func IsUnrecorded(ctx context.Context) bool { return ctx.Value(unrecordedKey{}) != nil }

// WithTextCalls returns a context under which llm.Call reads a tool call that is written as
// text even when no tools are on offer, so that it cannot pass for an answer.
func WithTextCalls(ctx context.Context) context.Context {
	return context.WithValue(ctx, textCallsKey{}, true)
}

// ReadsTextCalls reports whether ctx comes from [WithTextCalls].
func ReadsTextCalls(ctx context.Context) bool { return ctx.Value(textCallsKey{}) != nil }

// WithGuide tells a driver that its model has failed to make a valid tool call. One whose
// server can enforce a schema then does.
func WithGuide(ctx context.Context) context.Context { return context.WithValue(ctx, guideKey{}, true) }

// NeedsGuide reports whether ctx comes from [WithGuide].
func NeedsGuide(ctx context.Context) bool { return ctx.Value(guideKey{}) != nil }
