package transcript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

// StateAt returns the state at c without the graph's code. With progress, it
// includes the writes of the tasks that have finished since. A conversation is a
// []llm.Message, and any other field its JSON.
func StateAt(j *journal.Journal, c *journal.Checkpoint, progress bool) (*weft.Snapshot[weft.Map], error) {
	state := &weft.Snapshot[weft.Map]{Values: weft.Map{}, Interrupts: []weft.OpenInterrupt{}}
	if c == nil {
		return state, nil
	}
	shown := cmp.Or(c.Visible(), c)
	state.Checkpoint = weft.Checkpoint{
		ID: j.CheckpointID(shown), Parent: j.CheckpointID(shown.Prev.Visible()), Step: shown.Step, RunID: shown.Run.ID,
		Source: cmp.Or(weft.Source(shown.Source), weft.SourceLoop), Time: time.UnixMilli(shown.At), Next: []string{},
	}
	_, chain := c.Lineage(nil)
	writes := journal.Net(chain)
	for _, task := range c.Tasks {
		outcome := task.Progress.Outcome
		if progress && outcome != nil && outcome.Result != nil && outcome.Error == "" {
			if !outcome.Result.Parent {
				writes = append(writes, outcome.Result.Writes...)
			}
			continue
		}
		state.Next = append(state.Next, task.Node)
		if outcome == nil || shown != j.Root.Head.Visible() {
			continue
		}
		waiting := weft.Task{ID: journal.TaskID(j.Salt, task.ID), Node: task.Node, Error: outcome.Error}
		if outcome.Pause != nil && outcome.Pause.At == shown.N {
			waiting.Interrupts = Interrupts(j.Open(task.Progress))
		}
		state.Tasks, state.Interrupts = append(state.Tasks, waiting), append(state.Interrupts, waiting.Interrupts...)
	}
	slices.Sort(state.Next)
	if progress {
		state.Waits, state.Held = Waits(j.OpenAt(c)), len(j.Held)
	}
	values, err := journal.Fold(writes)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", journal.ErrCorrupt, err)
	}
	for name, raw := range values {
		if !strings.HasPrefix(name, journal.Carried) {
			state.Values[name] = typed(raw)
		}
	}
	return state, nil
}

// typed returns a field as a conversation if it is stored as one, and else as it is.
func typed(raw json.RawMessage) any {
	var items []json.RawMessage
	_ = json.Unmarshal(raw, &items) // What is no list has no messages.
	messages := make([]llm.Message, len(items))
	for i, item := range items {
		m, ok := stored(item)
		if !ok {
			return raw
		}
		messages[i] = m
	}
	if len(messages) == 0 {
		return raw
	}
	return messages
}

// stored reads a value that is written just as Weft writes a message.
func stored(raw json.RawMessage) (llm.Message, bool) {
	type plain llm.Message // without the decoder that takes other shapes too
	var m plain
	roles := []llm.Role{llm.RoleSystem, llm.RoleUser, llm.RoleAssistant, llm.RoleTool}
	ok := MayHoldMessages(raw) && jsonx.UnmarshalStrict(raw, &m) == nil && slices.Contains(roles, m.Role)
	return llm.Message(m), ok
}

// MayHoldMessages is a quick test that no JSON with a message in it fails.
func MayHoldMessages(raw json.RawMessage) bool { return bytes.Contains(raw, []byte(`"role":`)) }

// Message returns the message that a value of unknown type is, if it is one. An
// object with only a role and a content may be the application's own.
func Message(raw json.RawMessage) (llm.Message, bool) {
	m, ok := stored(raw)
	return m, ok && (m.ID != "" || m.Model != "" || m.Opaque != nil)
}

// Written returns the messages that an update adds to any of the state's lists.
func Written(update json.RawMessage) (found []llm.Message) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(update, &fields) // No update has no messages.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var items []json.RawMessage
		_ = json.Unmarshal(fields[name], &items) // Nor has a field that is no list.
		for _, item := range items {
			if m, ok := stored(item); ok && m.ID != "" {
				found = append(found, m)
			}
		}
	}
	return found
}
