package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// checkWaiting lists the unfinished threads, of all users, that this program could not
// go on with. It has no line if there is no such thread.
func (p *program) checkWaiting(ctx context.Context, db store.Store, rt *config.Runtime) []*checkup {
	const mostNamed = 50
	sql, ok := database.Of(db)
	if !ok {
		return nil
	}
	c := &checkup{Kind: "database", Name: "waiting"}
	keys, err := database.All(database.Outside(ctx, sql), database.Key, `SELECT owner, id FROM threads WHERE status <> 'idle' ORDER BY owner, id`)
	if err == nil && len(keys) == 0 {
		return nil
	}
	var stuck []string
	for _, key := range keys {
		if why := p.checkThread(ctx, db, rt, key); why != nil {
			stuck = append(stuck, fmt.Sprintf("%q of the user %q: %s", key.ID, key.Owner, message(why)))
		}
	}
	c.Detail = "this program can go on with " + counted(len(keys), "unfinished thread")
	if len(stuck) > 0 {
		err = fmt.Errorf("this program cannot go on with %d of %s:\n%s", len(stuck), counted(len(keys), "unfinished thread"),
			strings.Join(stuck[:min(len(stuck), mostNamed)], "\n"))
	}
	c.record(err, broken)
	return []*checkup{c}
}

// checkThread reports why a thread could not go on.
func (p *program) checkThread(ctx context.Context, db store.Store, rt *config.Runtime, key store.Key) error {
	threads := journal.Reader{Store: db}
	j, err := threads.Open(ctx, key, journal.Head, "")
	if err != nil {
		return err
	}
	if doubts := journal.Doubts(j.Root.Head); len(doubts) > 0 && j.Thread.Status == store.Failed {
		return fmt.Errorf("the call %q may be made only once, and waits for `threads settle`", doubts[0].Call.Name)
	}
	name := agentOf(j.Thread)
	if name == "" && j.Run != nil { // A program of its own has run it, and this one may have its graph.
		name = j.Run.Graph
		if p.cfg.Graphs[name] == nil {
			return nil
		}
	}
	found, err := p.findAgent(rt, name, rt.Outline)
	if err != nil {
		return fmt.Errorf("its agent %q is missing or broken", name)
	}
	for _, call := range waitingCalls(j, j.Root.Head) {
		if err := found.CheckCall(call); err != nil {
			return err
		}
	}
	return found.App.Untyped().Thread(threads, key).Check(ctx)
}

// waitingCalls returns the tool calls that wait at c, which may be nil, at any depth.
func waitingCalls(j *journal.Journal, c *journal.Checkpoint) (calls []llm.ToolCall) {
	if c == nil {
		return nil
	}
	for _, task := range c.Tasks {
		if len(j.Open(task.Progress)) == 0 {
			continue
		}
		var call llm.ToolCall
		if task.Node == "tools" && json.Unmarshal(task.Payload, &call) == nil && call.Name != "" {
			calls = append(calls, call)
		}
		for _, inside := range task.Progress.Scopes {
			calls = append(calls, waitingCalls(j, inside.Head)...)
		}
	}
	return calls
}
