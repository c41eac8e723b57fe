package evaluation

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/internal/text/filename"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

// maxAttachedBytes is how much of a thread's files fits in a case.
const maxAttachedBytes = maxFileBytes / 2

// FromThread returns a case that sends a thread's inputs again, up to a checkpoint and on its
// branch. Its tools' results and its answers are given, and it expects what happened.
func FromThread(ctx context.Context, s store.Store, j *journal.Journal, upTo *journal.Checkpoint) (*Case, error) {
	var branch []*journal.Checkpoint
	for c := upTo; c != nil; c = c.Prev {
		branch = append(branch, c)
	}
	slices.Reverse(branch)
	state, err := transcript.StateAt(j, upTo, false)
	if err != nil {
		return nil, err
	}
	c := &Case{ID: excerpt.Prefix(j.Thread.Key.ID, maxIDBytes)}
	var inputs []any
	if messages := messagesOf(state.Values); len(messages) > 0 {
		inputs, err = c.takeMessages(ctx, s, j, branch, messages)
	} else {
		inputs, err = inputsOf(branch)
	}
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 {
		return nil, errors.New("the thread has no input to make a case of")
	}
	c.Input, err = jsonx.Marshal(inputs)
	c.takeCalls(j, branch)
	return c, err
}

// FromShared is [FromThread] as far as an owner has shared the thread: up to an answer,
// whose turn ends at a checkpoint.
func FromShared(ctx context.Context, s store.Store, j *journal.Journal, answer, checkpoint string) (*Case, error) {
	errPruned := errors.New("the shared turn has been pruned from its thread, so no case can be made of it")
	upTo := j.Find(checkpoint)
	if upTo == nil {
		return nil, errPruned
	}
	state, err := transcript.StateAt(j, upTo, false)
	if err != nil {
		return nil, err
	}
	for _, m := range slices.Backward(messagesOf(state.Values)) {
		if m.ID == answer {
			break
		}
		if m.Role == llm.RoleUser {
			return nil, errPruned
		}
	}
	return FromThread(ctx, s, j, upTo)
}

// takeMessages returns the user's messages, and gives the case their files and the last answer.
func (c *Case) takeMessages(
	ctx context.Context, s store.Store, j *journal.Journal, branch []*journal.Checkpoint, messages []llm.Message,
) (inputs []any, err error) {
	size := int64(0)
	for _, m := range messages {
		if m.Role != llm.RoleUser {
			continue
		}
		inputs = append(inputs, textOf(m))
		for _, name := range m.Files {
			f := attachment(branch, m.ID, name)
			if f == nil {
				return nil, fmt.Errorf("the file %q is no longer in the thread, so the case would lack it", name)
			}
			size += f.Size
			if size > maxAttachedBytes {
				return nil, fmt.Errorf("the thread's files are over the %d MiB that a case can hold; write the case yourself, "+
					"with their paths in files", maxAttachedBytes>>20)
			}
			content, err := readContent(ctx, s, j, f)
			if err != nil {
				return nil, err
			}
			c.Files = append(c.Files, File{Name: name, Content: content, Turn: len(inputs)})
		}
		for _, image := range m.Images {
			head, data, _ := strings.Cut(strings.TrimPrefix(image.URL, "data:"), ";base64,")
			content, err := base64.StdEncoding.DecodeString(data)
			if err != nil || len(content) == 0 {
				return nil, errors.New("a message has an image by its address, which a case cannot hold; " +
					"write the case yourself, with the image in files")
			}
			name := filename.Suggested(fmt.Sprint("image-", len(c.Files)+1), head)
			c.Files = append(c.Files, File{Name: name, Content: content, Turn: len(inputs)})
		}
	}
	if reply, ok := agent.Reply(messages); ok {
		c.Expect.Judge = "The answer agrees in substance with this one:\n" + excerpt.Ends(reply.Content, judgedTextBytes)
	}
	return inputs, nil
}

// textOf returns a message's text, or a word for one that has only files.
func textOf(m llm.Message) string {
	if strings.TrimSpace(m.Content) == "" {
		return "(attached)"
	}
	return m.Content
}

// attachment returns a file as it was when a message came, whatever has become of it since.
func attachment(branch []*journal.Checkpoint, message, name string) *journal.File {
	hasMessage := func(w journal.Write) bool { return bytes.Contains(w.Value, []byte(message)) }
	for _, c := range branch {
		if !slices.ContainsFunc(c.Writes, hasMessage) {
			continue
		}
		for _, f := range c.Files() {
			if f.Name == name {
				return f
			}
		}
	}
	return nil
}

func readContent(ctx context.Context, s store.Store, j *journal.Journal, f *journal.File) ([]byte, error) {
	if f.Text != "" {
		return []byte(f.Text), nil
	}
	contents, err := store.ContentsOf(s)
	if err != nil {
		return nil, err
	}
	content, err := contents.OpenContent(ctx, j.Thread.Key.Owner, f.Hash)
	if err != nil {
		return nil, fmt.Errorf("reading the file %q: %w", f.Name, err)
	}
	return io.ReadAll(content)
}

// inputsOf returns the inputs of a graph without a conversation.
func inputsOf(branch []*journal.Checkpoint) (inputs []any, err error) {
	for _, c := range branch {
		if c.Source != journal.Input || len(c.Tasks) == 0 {
			continue
		}
		update, err := journal.Compose(c.Tasks[0].Input)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, update)
	}
	return inputs, nil
}

// takeCalls gives the case the results and answers of the steps that led along a branch.
func (c *Case) takeCalls(j *journal.Journal, branch []*journal.Checkpoint) {
	onBranch := map[int]bool{}
	for _, checkpoint := range branch[1:] {
		if checkpoint.Source != journal.Loop {
			continue
		}
		for _, task := range checkpoint.Prev.Tasks {
			onBranch[task.ID] = true
		}
	}
	counts := func(id int) bool {
		task := j.Task(id)
		for task != nil && task.Scope.Task != nil {
			task = task.Scope.Task
		}
		return task != nil && onBranch[task.ID]
	}
	asked := map[string]bool{}
	for _, e := range j.Entries {
		switch {
		case e.Outcome != nil && e.Outcome.Pause != nil && counts(e.Outcome.Task):
			for _, w := range e.Outcome.Pause.Waits {
				if end := j.Answers[w.ID]; end != nil && !asked[w.ID] {
					c.takeAnswer(w, end.Value)
				}
				asked[w.ID] = true
			}
		case e.Record != nil && e.Record.Value != nil && counts(e.Record.Task):
			c.takeResult(j, e.Record)
		}
	}
}

func (c *Case) takeAnswer(w journal.Wait, value json.RawMessage) {
	var decided agent.Decisions
	switch {
	case value == nil:
	case w.Signal != "":
		c.Results = append(c.Results, Result{Tool: w.Signal, Result: value})
	case hasKey(value, "decisions") && json.Unmarshal(value, &decided) == nil:
		for i := range decided.Decisions {
			decided.Decisions[i].By = ""
		}
		value, _ = jsonx.Marshal(decided) // It was JSON.
		fallthrough
	default:
		c.Answers = append(c.Answers, value)
	}
}

// ownRecords are Weft's, beside those with a colon in their name.
var ownRecords = []string{engine.ModelRecord, "route", "summary", "expiry", "failure", "today", "subagent_limit"}

func (c *Case) takeResult(j *journal.Journal, r *journal.Record) {
	task := j.Task(r.Task)
	isTool := strings.HasPrefix(r.Name, engine.ToolRecordPrefix)
	if !isTool && (r.Within != "" || strings.Contains(r.Name, ":") || slices.Contains(ownRecords, r.Name)) {
		return
	}
	result, isAll := resultOf(r)
	if !slices.Contains(c.Expect.Tools, result.Tool) {
		c.Expect.Tools = append(c.Expect.Tools, result.Tool)
	}
	// A call that runs an agent or works on the thread is part of what is tried, and must run again.
	for _, scope := range task.Scopes {
		isAll = isAll && scope.Nest.Within != r.Key
	}
	isOwn := result.Tool == "run_python" || result.Tool == "load_skill" || transcript.IsFileTool(result.Tool)
	if isAll && !isOwn {
		c.Results = append(c.Results, result)
	}
}

// resultOf returns what a recorded call gave, and whether that is all that it did to the thread.
func resultOf(r *journal.Record) (_ Result, isAll bool) {
	name, isTool := strings.CutPrefix(r.Name, engine.ToolRecordPrefix)
	var gave tool.Result
	if !isTool || json.Unmarshal(r.Value, &gave) != nil {
		return Result{Tool: name, Result: r.Value}, true
	}
	result := Result{Tool: name, IsError: gave.IsError}
	result.Result, _ = jsonx.Marshal(gave.Content) // A string always encodes.
	if r.Request != nil && json.Valid([]byte(r.Request.Head)) {
		result.Arguments = json.RawMessage(r.Request.Head)
	}
	return result, gave.Update == nil
}
