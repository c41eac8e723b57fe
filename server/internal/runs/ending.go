package runs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/database/overview"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// ending is what an attempt has learnt for the operator's view. An error's text may
// quote the conversation, so a cause is always a name from this file.
type ending struct {
	// model is the last that was called.
	model string
	// kind is empty unless the run has failed or met a limit.
	kind        overview.Kind
	node, cause string
}

// causes names errors. The first that fits counts.
var causes = []struct {
	err  error
	name string
}{
	{llm.ErrAuth, "provider_key"},
	{llm.ErrQuota, "provider_credit"},
	{llm.ErrRateLimit, "provider_rate_limit"},
	{llm.ErrUnavailable, "provider_unavailable"},
	{llm.ErrContextOverflow, "context_overflow"},
	{llm.ErrRefusal, "model_refusal"},
	{llm.ErrToolCall, "model_output"},
	{llm.ErrExtract, "model_output"},
	{llm.ErrFormat, "provider_request"},
	{llm.ErrRequest, "provider_request"},
	{llm.ErrUnpriced, "unpriced_model"},
	{context.DeadlineExceeded, "timeout"},
	{errGivenUp, "crashes"},
	{weft.ErrOutcomeUnknown, "outcome_unknown"},
	{weft.ErrVersion, "graph_changed"},
	{weft.ErrUnknownNode, "graph_changed"},
	{weft.ErrBadWrite, "bad_write"},
	{weft.ErrConflict, "bad_write"},
	{weft.ErrUnknownKey, "bad_write"},
	{weft.ErrBadRoute, "bad_route"},
	{journal.ErrCorrupt, "storage"},
	{store.ErrDamaged, "storage"},
	{weft.ErrStore, "storage"},
}

func causeOf(err error, f *Failure) (overview.Kind, string) {
	switch {
	case f.Kind == refusal.TooMany:
		return overview.Limited, "daily_limit"
	case f.Kind == refusal.TooLarge:
		return overview.Limited, "storage_limit"
	case errors.Is(err, weft.ErrBudget):
		return overview.Limited, string(llm.LimitBudget)
	case errors.Is(err, weft.ErrRecursionLimit):
		return overview.Limited, "steps"
	}
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			return overview.Failed, cause.name
		}
	}
	if _, panicked := errors.AsType[*weft.PanicError](err); panicked {
		return overview.Failed, "panic"
	}
	if f.Kind != refusal.Internal && f.Kind != refusal.Upstream {
		return overview.Failed, "bad_request"
	}
	return overview.Failed, "error"
}

// fail notes the error that ended the run, which f describes.
func (e *ending) fail(err error, f *Failure) {
	e.kind, e.cause = causeOf(err, f)
	e.node = ""
	if at, ok := errors.AsType[*weft.NodeError](err); ok {
		e.node = strings.Join(at.Path, "/")
	}
	if call, ok := errors.AsType[*llm.Error](err); ok {
		e.model = cmp.Or(call.Model, e.model)
	}
}

// limits are those that an agent's last message may name.
var limits = []llm.Limit{
	llm.LimitCalls, llm.LimitTokens, llm.LimitCost, llm.LimitTime, llm.LimitBudget,
	llm.LimitOutput, llm.LimitRepeat, llm.LimitHandoffs, llm.LimitFailed,
}

// write notes whether what a top-level node wrote ends the conversation at a limit.
func (e *ending) write(node string, writes map[string]json.RawMessage) {
	written := writes[agent.Messages.Name()]
	if written == nil {
		return
	}
	e.kind, e.node, e.cause = "", "", ""
	var messages []llm.Message
	if !bytes.Contains(written, []byte(`"limit":`)) || json.Unmarshal(written, &messages) != nil {
		return
	}
	if reply, ok := agent.Reply(messages); ok && slices.Contains(limits, reply.Limit) {
		e.kind, e.node, e.cause = overview.Limited, node, string(reply.Limit)
	}
	if e.cause == string(llm.LimitFailed) {
		e.cause = "subtasks"
	}
}

// pause notes that the run has left these nodes still to run.
func (e *ending) pause(next []string) {
	e.kind, e.node, e.cause = "", "", ""
	if len(next) > 0 {
		e.node = next[0]
	}
}

// count enters a run that has ended in the operator's view. For one that has come
// to its end it takes one statement.
func count(tx database.Tx, run *Run) error {
	e := run.ending
	if run.Status == Cancelled {
		e.kind = overview.Stopped
	}
	if run.Attempt > 0 && run.Stop != Rollback && (run.Outcome.Paused || run.Status != Success) {
		err := overview.NotePause(tx, overview.Pause{
			Key: run.Key, Run: run.ID, Agent: run.GraphID, Node: e.node, At: run.Updated, Waits: run.Outcome.Waits,
		})
		if err != nil {
			return err
		}
	}
	return overview.Count(tx, overview.Ending{
		Run: run.ID, Owner: run.Key.Owner, Agent: run.GraphID, Model: e.model,
		At: run.Updated, Took: run.Updated.Sub(run.arrival()), Kind: e.kind, Node: e.node, Cause: e.cause,
	})
}
