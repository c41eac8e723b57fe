package conversation

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/runs"
)

// dropEchoes takes out of an ordinary user's input the agent's messages that the thread
// has already. LangGraph's RemoteGraph sends them all again at each turn. As they are
// never written, nothing in them can change what the agent said.
func (c *Client) dropEchoes(ctx context.Context, sub *runs.Submission) error {
	var input journal.Values
	if c.user.Has(auth.Developer) || json.Unmarshal(sub.Input, &input) != nil {
		return nil
	}
	_, g, err := c.Agent(ctx, sub.AssistantID)
	if err != nil {
		return err
	}
	for field, raw := range input {
		var items []json.RawMessage
		if !g.IsConversation(field) || json.Unmarshal(raw, &items) != nil || !slices.ContainsFunc(items, mayBeEcho) {
			continue
		}
		snapshot, err := g.App.Thread(c.Runs.Threads, sub.Key).StateAt(ctx, sub.From)
		if err != nil {
			return err
		}
		messages, _ := snapshot.Values[field].([]llm.Message)
		stored := map[string]llm.Message{}
		for _, m := range messages {
			stored[m.ID] = m
		}
		input[field], err = jsonx.Marshal(slices.DeleteFunc(items, func(item json.RawMessage) bool {
			m, ok := agentsMessage(item)
			return ok && saysTheSame(m, stored[m.ID])
		}))
		if err != nil {
			return err
		}
		sub.Input, err = jsonx.Marshal(input)
		if err != nil {
			return err
		}
	}
	return nil
}

// agentsMessage reads an item of an input, if it is a message with an id that is not a user's.
func agentsMessage(item json.RawMessage) (m llm.Message, ok bool) {
	err := json.Unmarshal(item, &m)
	return m, err == nil && m.ID != "" && m.Role != llm.RoleUser
}

func mayBeEcho(item json.RawMessage) bool {
	_, ok := agentsMessage(item)
	return ok
}

func saysTheSame(a, b llm.Message) bool {
	isNew := func(call llm.ToolCall) bool {
		return !slices.ContainsFunc(b.ToolCalls, func(known llm.ToolCall) bool {
			return known.ID == call.ID && known.Name == call.Name
		})
	}
	return a.Role == b.Role && a.Content == b.Content && !slices.ContainsFunc(a.ToolCalls, isNew)
}
