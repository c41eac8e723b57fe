// Package conversation is the one service behind every protocol. It sends a
// message, answers a request, follows a run and reads turns, in typed values, and
// it holds the rules about owners and roles. An adapter decodes, calls it, and
// encodes.
package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/lru"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/registry"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

// Config describes a Service. Its fields are those of the server's.
type Config struct {
	Default      string
	UserSettings []string
	Context      any
	NoStudio     bool
	// NoAuth means that the server has only one user.
	NoAuth bool
}

// Service serves the conversations of all owners.
type Service struct {
	Runs     *runs.Service
	Registry *registry.Registry
	cfg      Config
	// titles holds those that had to be read from a log.
	titles *lru.Cache[titleOwner, string]
}

// New returns the service on these runs.
func New(r *runs.Service, agents *registry.Registry, cfg Config) *Service {
	return &Service{Runs: r, Registry: agents, cfg: cfg, titles: lru.New[titleOwner, string](50_000)}
}

// DefaultAgent is the agent of a message that names none. It may be empty.
func (s *Service) DefaultAgent() string { return s.cfg.Default }

// Client is the Service as one verified user has it. All that it names is that
// user's.
type Client struct {
	*Service
	user auth.Identity
}

// For returns a user's client.
func (s *Service) For(user auth.Identity) *Client { return &Client{s, user} }

// Key returns the key of one of the user's threads.
func (c *Client) Key(thread string) store.Key { return store.Key{Owner: c.user.Owner, ID: thread} }

// Thread returns one of the user's threads.
func (c *Client) Thread(ctx context.Context, id string) (*runs.Thread, error) {
	return c.Runs.Thread(ctx, c.Key(id))
}

// Need refuses what only a developer may do.
func (c *Client) Need(what string) error {
	if c.user.Has(auth.Developer) {
		return nil
	}
	return refusal.Forbidden.Errorf("%s needs the role developer", what)
}

// MayInspect refuses who may not see an agent's insides. Ask it after the thread
// or the assistant has been found, so that another owner's is missing for everyone.
func (c *Client) MayInspect() error {
	if c.cfg.NoStudio {
		return refusal.Forbidden.Codef("no_studio", "the operator has turned traces and Studio off")
	}
	return c.Need("Studio")
}

// Agent returns one of the user's assistants, or a graph's, and its graph. It
// refuses a graph that the user may not run.
func (c *Client) Agent(ctx context.Context, id string) (*registry.Assistant, *registry.Graph, error) {
	a, err := c.Registry.Assistant(ctx, c.user.Owner, id)
	if err != nil {
		return nil, nil, err
	}
	g := c.Registry.Graphs[a.GraphID]
	if g == nil {
		return nil, nil, refusal.Missing("assistant's graph")
	}
	if err := g.Admit(c.user); err != nil {
		return nil, nil, err
	}
	return a, g, nil
}

// Address says where a message or an answer goes.
type Address struct {
	Thread string
	// Agent is by default the thread's, or else the server's.
	Agent string
	// IdempotencyKey and Traceparent are those of a [runs.Submission].
	IdempotencyKey, Traceparent string
	// Label is that of a [runs.Spec].
	Label string
	// Files come with a message, which names them.
	Files InlineFiles
}

// Send adds a user's message to a thread, which it makes if need be.
func (c *Client) Send(ctx context.Context, to Address, m llm.Message) (*runs.Run, error) {
	sub, err := c.submissionTo(ctx, to)
	if err != nil {
		return nil, err
	}
	_, g, err := c.Agent(ctx, sub.AssistantID)
	if err != nil {
		return nil, err
	}
	if !g.IsChat() {
		return nil, refusal.Invalid.Errorf("the graph %s has no messages to chat in; start it with POST /threads/{thread_id}/runs", g.ID)
	}
	if err := c.checkFiles(ctx, to, m.Files); err != nil {
		return nil, err
	}
	sub.Create = true
	sub.Input, err = jsonx.Marshal(map[string][]llm.Message{agent.Messages.Name(): {m}})
	if err != nil {
		return nil, err
	}
	return c.Start(ctx, sub)
}

// Answer answers an interrupt. Without its id, it is as for [Answers].
func (c *Client) Answer(ctx context.Context, to Address, interrupt string, answer json.RawMessage) (*runs.Run, error) {
	sub, err := c.submissionTo(ctx, to)
	if err != nil {
		return nil, err
	}
	sub.Command = &runs.Command{Answers: Answers(answer)}
	if interrupt != "" {
		if err := CheckInterruptID(interrupt); err != nil {
			return nil, err
		}
		sub.Command.Answers = map[string]json.RawMessage{interrupt: answer}
	}
	return c.Start(ctx, sub)
}

func (c *Client) submissionTo(ctx context.Context, to Address) (runs.Submission, error) {
	sub := runs.Submission{Key: c.Key(to.Thread), IdempotencyKey: to.IdempotencyKey}
	sub.Label, sub.Files = to.Label, to.Files
	if to.Agent == "" {
		t, err := c.Thread(ctx, to.Thread)
		if err != nil && !refusal.IsMissing(err) {
			return sub, err
		}
		if err == nil {
			to.Agent = t.Assistant()
			if _, _, err := c.Agent(ctx, to.Agent); refusal.IsMissing(err) { // The conversation outlives its assistant.
				to.Agent = t.Graph()
				if to.Agent != "" && c.Registry.Graphs[to.Agent] == nil {
					return sub, refusal.NotFound.Errorf("the thread's agent %.80s is no longer served; name another in agent", to.Agent)
				}
			}
		}
	}
	sub.AssistantID, sub.Traceparent = cmp.Or(to.Agent, c.cfg.Default), to.Traceparent
	if sub.AssistantID == "" {
		return sub, refusal.Invalid.Errorf("agent is missing, and this server has no default; name one of its graphs")
	}
	return sub, nil
}

var interruptID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// CheckInterruptID refuses what cannot be the id of an interrupt.
func CheckInterruptID(id string) error {
	if !interruptID.MatchString(id) {
		return refusal.Invalid.Errorf("an interrupt_id has 32 hex digits")
	}
	return nil
}

// Answers reads an object of answers by interrupt id. Any other value is the
// answer to the only open interrupt.
func Answers(raw json.RawMessage) map[string]json.RawMessage {
	var byID map[string]json.RawMessage
	_ = json.Unmarshal(raw, &byID) // What is no object has no ids.
	isOther := func(id string) bool { return !interruptID.MatchString(id) }
	if len(byID) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(byID)), isOther) {
		return map[string]json.RawMessage{"": raw}
	}
	return byID
}

var errCancelled = refusal.Conflict.Errorf("the run was cancelled by another request")

// Await returns how a run's turn ended, once it has.
func (c *Client) Await(ctx context.Context, run *runs.Run) (transcript.Reply, error) {
	ended, err := c.Runs.Wait(ctx, run)
	if refusal.IsMissing(err) {
		err = errCancelled
	}
	if err != nil {
		return transcript.Reply{}, err
	}
	return c.Reply(ctx, ended)
}

// Reply describes the turn of a run that has ended. A failed run's is its error.
func (c *Client) Reply(ctx context.Context, run *runs.Run) (transcript.Reply, error) {
	out := run.Outcome
	if out.Failure != nil {
		return transcript.Reply{}, out.Failure.Kind.Errorf("%s", strings.TrimSpace(out.Failure.Message))
	}
	if run.Status == runs.Cancelled {
		return transcript.Reply{}, errCancelled
	}
	values, err := c.Runs.Output(ctx, run)
	result := &weft.Result[weft.Map]{Status: weft.Done, Interrupts: out.Interrupts, Waits: out.Waits, Held: out.Held, Usage: out.Usage}
	if out.Paused {
		result.Status = weft.Interrupted
		c.lookInside(ctx, run, values)
	}
	reply := transcript.NewReply(run.Key.ID, result, values)
	if err == nil {
		reply.Files, err = c.madeBy(ctx, run)
	}
	return reply, err
}

// lookInside puts in a paused run's output the conversation of the subgraph that waits.
func (c *Client) lookInside(ctx context.Context, run *runs.Run, output weft.Map) {
	name := agent.Messages.Name()
	state, err := c.Runs.State(ctx, run.Key, run.GraphID, "")
	if err != nil || output[name] == nil || state.ID != run.Outcome.Checkpoint { // The reply stands without it.
		return
	}
	if inner := transcript.Innermost(state.Tasks); inner != nil {
		output[name] = inner
	}
}
