package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/llm"
)

// keyRejected holds, in a result's Metadata, the keys of the calls that a person
// rejected: its own, or those of a worker that ran as its tool.
const keyRejected = "rejected"

const rejectedAgain = "A person has already rejected this call in this turn, so they were not asked again and it did not run. " +
	"Do not repeat it; tell the user."

// callKey is equal for calls of one tool with the same arguments.
func callKey(call llm.ToolCall) string {
	sum := sha256.Sum256([]byte(call.Name + canonical(call.Arguments)))
	return hex.EncodeToString(sum[:12])
}

func rejectedIn(turn []llm.Message) []string {
	var keys []string
	for i := range turn {
		keys = append(keys, strings.Fields(turn[i].Metadata[keyRejected])...)
	}
	return keys
}

// rejections are the calls that a person has rejected in a turn. Each worker has
// a conversation of its own, so whoever runs one hands them down in the context,
// and stores those that come back.
type rejections struct {
	known []string
	mu    sync.Mutex
	fresh []string
}

type rejectionsKey struct{}

// withRejections adds known to the rejections that ctx has.
func withRejections(ctx context.Context, known []string) (context.Context, *rejections) {
	r := &rejections{known: slices.Concat(rejectionsOf(ctx).known, known)}
	return context.WithValue(ctx, rejectionsKey{}, r), r
}

func rejectionsOf(ctx context.Context) *rejections {
	if r, ok := ctx.Value(rejectionsKey{}).(*rejections); ok {
		return r
	}
	return new(rejections)
}

func (r *rejections) has(call llm.ToolCall) bool {
	return len(r.known) > 0 && slices.Contains(r.known, callKey(call))
}

func (r *rejections) add(keys ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fresh = append(r.fresh, keys...)
}

func (r *rejections) added() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.fresh)
}
