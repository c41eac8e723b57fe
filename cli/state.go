package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/cli/internal/importer"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// readLog returns the log of the --user's thread.
func (p *program) readLog(ctx context.Context, id string) (*journal.Journal, error) {
	db, thread, err := p.existingThread(ctx, id)
	if err != nil {
		return nil, err
	}
	return journal.Load(ctx, db, thread.Key, nil)
}

// readState returns a thread's state at a checkpoint, or its newest. It goes
// through the thread's graph if the program has it, for the fields that were
// never written and for migrations. The fields that the graph lacks come from
// the log alone.
func (p *program) readState(ctx context.Context, db store.Store, thread store.Thread, at string) (*weft.Snapshot[weft.Map], error) {
	logged, err := p.readLoggedState(ctx, db, thread, at)
	if app, graphErr := p.threadGraph(thread); graphErr == nil {
		if state, graphErr := app.Thread(db, thread.Key).StateAt(ctx, at); graphErr == nil {
			if err == nil {
				state.Values = withLogged(state.Values, logged.Values)
			}
			return state, nil
		}
	}
	return logged, err
}

// withLogged returns a graph's state with the fields that only the log has. One
// that an import set aside has its own name, until the graph writes that field.
func withLogged(state, logged weft.Map) weft.Map {
	all := maps.Clone(logged)
	maps.Copy(all, state)
	for name, value := range logged {
		own, setAside := strings.CutPrefix(name, importer.MisfitPrefix)
		_, written := logged[own]
		if _, declared := state[name]; setAside && !written && !declared {
			all[own] = value
			delete(all, name)
		}
	}
	return all
}

func (p *program) readLoggedState(ctx context.Context, db store.Store, thread store.Thread, at string) (*weft.Snapshot[weft.Map], error) {
	j, err := journal.Load(ctx, db, thread.Key, nil)
	if err != nil {
		return nil, err
	}
	c := j.Root.Head
	if at != "" || c == nil {
		if c, err = p.findCheckpoint(j, at); err != nil {
			return nil, err
		}
	}
	return stateFromLog(j, c, at == "")
}

func (p *program) findCheckpoint(j *journal.Journal, id string) (*journal.Checkpoint, error) {
	if c := j.Find(id); c != nil && c.Scope == j.Root {
		return c, nil
	}
	return nil, fmt.Errorf("the thread has no checkpoint %q; `%s` shows those there are", id, p.hint("threads history", j.Thread.Key.ID))
}

// stateFromLog returns the state at c without the graph's code. With progress,
// it includes the writes of the tasks that have finished since.
func stateFromLog(j *journal.Journal, c *journal.Checkpoint, progress bool) (*weft.Snapshot[weft.Map], error) {
	state := &weft.Snapshot[weft.Map]{Values: weft.Map{}, Interrupts: []weft.OpenInterrupt{}}
	shown := cmp.Or(c.Visible(), c)
	state.Checkpoint = weft.Checkpoint{
		ID: j.CheckpointID(shown), Parent: j.CheckpointID(shown.Prev.Visible()), Step: shown.Step,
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
		state.Tasks = append(state.Tasks, weft.Task{Node: task.Node, Error: outcome.Error})
		if outcome.Pause != nil && outcome.Pause.At == shown.N {
			for _, i := range j.Open(task.Progress) {
				state.Interrupts = append(state.Interrupts, weft.OpenInterrupt(i))
			}
		}
	}
	slices.Sort(state.Next)
	values, err := journal.Fold(writes)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", journal.ErrCorrupt, err)
	}
	for name, raw := range values {
		if !strings.HasPrefix(name, journal.Carried) {
			state.Values[name] = guessValue(raw)
		}
	}
	return state, nil
}

// guessValue returns a field as a conversation if it is stored as one, and else
// as it is.
func guessValue(raw json.RawMessage) any {
	type plain llm.Message // without the decoder that takes other shapes too
	var stored []plain
	if jsonx.UnmarshalStrict(raw, &stored) != nil || len(stored) == 0 {
		return raw
	}
	messages := make([]llm.Message, len(stored))
	for i, m := range stored {
		if !slices.Contains([]llm.Role{llm.RoleSystem, llm.RoleUser, llm.RoleAssistant, llm.RoleTool}, m.Role) {
			return raw
		}
		messages[i] = llm.Message(m)
	}
	return messages
}
