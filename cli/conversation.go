package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool/docs"
)

// conversation is an agent on a thread, ready to run: what run, resume and chat share.
type conversation struct {
	*program
	flags   *turnFlags
	id      string
	file    *config.File
	runtime *config.Runtime
	agent   *config.Agent
	options options
	// withdrew means that the turn was given up, and so has no answer to print.
	withdrew bool
	// stored is the thread's row as last read. It is zero for a new thread.
	stored store.Thread
	// observe, if set, gets a run's events in place of the display.
	observe func(weft.Event[weft.Map])
	// attached goes with the next run, and made is what the last one wrote.
	attached attachments
	made     []weft.File
}

// converse readies a thread, or a new one if id is empty. It stores nothing.
func (p *program) converse(ctx context.Context, id string, flags *turnFlags) (*conversation, error) {
	c := &conversation{program: p, flags: flags, id: id}
	if _, err := p.databaseName(); err != nil {
		return nil, err
	}
	if id == "" {
		c.id = uuid.NewString()
	} else if _, stored, err := p.existingThread(ctx, id); err == nil {
		c.stored = stored
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	remembered, err := optionsOf(c.stored)
	if err != nil {
		return nil, err
	}
	c.options = flags.over(remembered)
	if err := c.loadAgent(ctx, cmp.Or(flags.agent, agentOf(c.stored))); err != nil {
		if _, unknown := errors.AsType[unknownAgent](err); unknown && flags.agent != "" {
			err = usageError{err}
		}
		return nil, err
	}
	for _, name := range slices.Concat(flags.confirm, flags.review) {
		if !slices.Contains(c.agent.Tools, name) && !transcript.IsFileTool(name) {
			return nil, usagef("the agent %s has no tool %q to ask about; its tools are: %s", c.agent.Name, name,
				cmp.Or(strings.Join(c.agent.Tools, ", "), "none (a program lists its own in cli.Config.Tools)"))
		}
	}
	if was := agentOf(c.stored); was != "" && was != c.agent.Name {
		p.notef("The thread passes from the agent %s to %s.", was, c.agent.Name)
	}
	return c, nil
}

// takesText reports why the agent cannot be sent a message.
func (c *conversation) takesText() error {
	if c.agent.App.Untyped().Shape().Fields[agent.Messages.Name()] == reflect.TypeFor[[]llm.Message]() {
		return nil
	}
	return usagef("the agent %s has no conversation, so it takes no text; use `%s run --input JSON`", c.agent.Name, c.name)
}

func (c *conversation) thread(ctx context.Context) (*weft.Thread[weft.Map], error) {
	db, err := c.store(ctx)
	if err == nil {
		db, err = c.runtime.WrapStore(db)
	}
	if err != nil {
		return nil, err
	}
	return c.agent.App.Untyped().Thread(db, c.key(c.id)), nil
}

// state returns where the thread stands.
func (c *conversation) state(ctx context.Context) (*weft.Snapshot[weft.Map], error) {
	thread, err := c.thread(ctx)
	if err != nil {
		return nil, err
	}
	return thread.State(ctx)
}

// run runs the agent until it ends or waits. It writes the answer to out, unless
// that is nil, and the progress to stderr. from is a checkpoint to branch from.
func (c *conversation) run(ctx context.Context, input *weft.Command, from string, out answerWriter) (*weft.Result[weft.Map], error) {
	thread, err := c.thread(ctx)
	if err != nil {
		return nil, err
	}
	db, err := c.store(ctx)
	if err != nil {
		return nil, err
	}
	release, err := takeThread(ctx, db, thread.Key())
	if err != nil {
		return nil, err
	}
	defer release()
	var middleware []agent.Middleware
	if rules := c.options.rules(); len(rules) > 0 {
		middleware = append(middleware, agent.Approval(rules...))
	}
	ctx = agent.WithMiddleware(ctx, middleware...)
	defer c.signals.outliveReaders()()
	_, onScreen := terminal(c.stdout)
	show := &display{program: c.program, out: out, quiet: c.flags.quiet, holds: !onScreen, called: map[string]bool{}}
	ctx = engine.WithStalls(ctx, show.stall)
	observe := c.observe
	if observe == nil {
		observe = show.event
	}
	result, err := c.invoke(ctx, thread, input, &weft.RunOptions{
		RecursionLimit: cmp.Or(c.options.RecursionLimit, c.agent.RecursionLimit),
		Budget:         c.options.budget(), Context: c.cfg.Context, Settings: c.options.Settings, From: from,
		Files: c.attached.open, ReadText: docs.Text,
		Metadata: map[string]any{keyAgent: c.agent.Name, keyOptions: c.options},
		Events:   weft.EventMessage | weft.EventRecord | weft.EventUpdate | weft.EventCustom, Observe: observe,
	})
	show.close()
	c.attached.close()
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	if out != nil && result.Status == weft.Done {
		if answer := c.replyOf(result).Answer; answer != "" {
			show.complete(answer)
		} else if !c.withdrew {
			show.err = cmp.Or(show.err, c.printJSON(langchain.Values(result.Values())))
		}
	}
	if show.err != nil {
		return nil, fmt.Errorf("%w\nThe thread is stored; read it with: %s", show.err, c.hint("threads show", c.id))
	}
	c.made, err = c.deliverFiles(ctx, result)
	return result, err
}

// replyOf describes the end of a run, as --json prints it.
func (c *conversation) replyOf(r *weft.Result[weft.Map]) transcript.Reply {
	reply := transcript.NewReply(c.id, r, r.Values())
	reply.Values, reply.Files = langchain.Values(reply.Values), c.made
	return reply
}

// runError is a failed run, with what to do next.
type runError struct {
	cause error
	// advice is for any command. resumable means that the run can be continued,
	// which each command offers in its own way.
	advice    string
	resumable bool
}

func (e *runError) Error() string { return strings.TrimSpace(e.cause.Error() + "\n" + e.advice) }
func (e *runError) Unwrap() error { return e.cause }

func (c *conversation) explain(ctx context.Context, err error) error {
	e := &runError{cause: err}
	if ctx.Err() != nil {
		e.cause = context.Cause(ctx)
	}
	// A store that cannot be read now is no reason to hide the first error.
	after, _ := c.db.Thread(context.WithoutCancel(ctx), c.key(c.id))
	_, inNode := errors.AsType[*weft.NodeError](err)
	switch {
	case errors.Is(err, weft.ErrBadAnswer):
		e.advice = "The thread still waits for an answer."
	case errors.Is(err, store.ErrStale):
	case errors.Is(err, weft.ErrBadWrite) && !inNode:
		return usageError{err}
	case after.Version == c.stored.Version || after.Version == store.Version{}:
		e.advice = "Nothing was changed."
	case errors.Is(err, weft.ErrRecursionLimit):
		e.advice, e.resumable = "To allow more steps, give a higher --recursion-limit.", true
	case errors.Is(err, weft.ErrBudget):
		e.advice, e.resumable = "To go on, give a higher --max-calls, --max-tokens, --max-cost or --max-time.", true
	case errors.Is(err, llm.ErrRefusal), errors.Is(err, llm.ErrContextOverflow), errors.Is(err, llm.ErrRequest):
		e.advice, e.resumable = "If the message itself was refused, send another: the thread goes on without it.", true
	default:
		e.resumable = true
	}
	return e
}

func (c *conversation) withResumeHint(err error) error {
	if failed, ok := errors.AsType[*runError](err); ok && failed.resumable {
		return fmt.Errorf("%w\nNothing that was stored is lost. Go on with: %s", err, c.hint("resume", c.id))
	}
	return err
}

// finish runs the agent once, as run and resume do, and reports how it ended.
func (c *conversation) finish(ctx context.Context, input *weft.Command, from string) error {
	var out answerWriter
	if !c.flags.json {
		out = plainAnswer{c.program}
	}
	// The id comes first, for whoever has to resume after a kill.
	c.notef("thread: %s", c.id)
	result, err := c.run(ctx, input, from, out)
	if err != nil {
		return c.withResumeHint(err)
	}
	c.noteUsage(result.Usage)
	c.noteRememberedLimit(result)
	if c.flags.json {
		if err := c.printJSON(c.replyOf(result)); err != nil {
			return err
		}
	}
	switch {
	case result.Status == weft.Interrupted:
		c.noteWaits(c.id, result)
		return exit(exitWaiting)
	case len(result.Next) > 0:
		c.notef("Go on with: %s", c.hint("resume", c.id))
	case c.stored.Key.ID != "" || c.flags.quiet:
	case c.takesText() == nil:
		c.notef("Continue with: %s TEXT", c.hint("run", "", "--thread", c.id))
	default:
		c.notef("Continue with: %s", c.hint("run", "", "--thread", c.id, "--input", "JSON"))
	}
	return nil
}

// noteRememberedLimit explains a turn that ended at a limit which the command
// line does not show.
func (c *conversation) noteRememberedLimit(result *weft.Result[weft.Map]) {
	messages, _ := result.Values()[agent.Messages.Name()].([]llm.Message)
	answer, _ := agent.Reply(messages)
	o, f := c.options, c.flags
	remembered := map[llm.Limit]bool{ // each limit's flag is --max- and its name
		llm.LimitCalls:    o.MaxCalls > 0 && !f.calls.given,
		llm.LimitTokens:   o.MaxTokens > 0 && !f.tokens.given,
		llm.LimitCost:     o.MaxCost > 0 && !f.cost.given,
		llm.LimitTime:     o.MaxTime > 0 && !f.time.given,
		llm.LimitHandoffs: o.MaxHandoffs > 0 && !f.handoffs.given,
	}
	if result.Status == weft.Done && remembered[answer.Limit] {
		c.notef(`The thread remembers --max-%s from an earlier run; give it again with a higher value, or "none".`, answer.Limit)
	}
}

func (c *conversation) noteUsage(u store.Usage) {
	if u.Calls == 0 || c.flags.quiet {
		return
	}
	cost := dollars(transcript.UsageOf(u).Cost)
	c.notef("usage: %s, %d input tokens, %d output tokens, %s", counted(u.Calls, "model call"), u.InputTokens, u.OutputTokens, cost)
}

// dollars writes a cost, which is nil if it is unknown.
func dollars(cost *float64) string {
	if cost == nil {
		return "cost unknown"
	}
	return "$" + strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.6f", *cost), "0"), ".")
}

func counted[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// failJSON gives a failed command its one object too, if --json was given.
func (p *program) failJSON(flags *turnFlags, threadID string, err error) error {
	_, said := errors.AsType[exit](err)
	_, usage := errors.AsType[usageError](err)
	if err != nil && flags.json && !said && !usage {
		// The first error matters more than one in reporting it.
		_ = p.printJSON(map[string]any{"thread_id": threadID, "status": store.Failed, "error": message(err)})
	}
	return err
}
