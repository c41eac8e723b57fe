package server

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/frames"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/llm"
)

// chatBody is a message, or the answer to an interrupt.
type chatBody struct {
	SessionID   string          `json:"session_id" jsonschema:"the thread's id, which the caller picks"`
	UserMessage string          `json:"user_message,omitempty"`
	Agent       string          `json:"agent,omitempty" jsonschema:"by default the thread's, or else the server's default"`
	Answer      json.RawMessage `json:"answer,omitempty" jsonschema:"in place of a message: the answer to an interrupt"`
	Resume      json.RawMessage `json:"resume,omitempty" jsonschema:"LangGraph's name for answer"`
	InterruptID string          `json:"interrupt_id,omitempty" jsonschema:"which interrupt, if several are open"`
}

// chatReply has the keys of `weft run --json`.
type chatReply struct {
	SessionID string `json:"session_id"`
	wire.Turn
}

func (q *request) chat() (any, error) {
	run, err := q.startChat()
	if err != nil {
		return nil, err
	}
	if strings.Contains(q.r.Header.Get("Accept"), "text/event-stream") {
		return q.streamChat(run)
	}
	if run, err = q.runs.Wait(q.ctx, run); runs.IsNotFound(err) {
		return nil, errCancelled
	} else if err != nil {
		return nil, err
	}
	return q.chatReply(run)
}

// startChat accepts the run that the body asks for.
func (q *request) startChat() (*runs.Run, error) {
	var b chatBody
	if err := q.decode(&b); err != nil {
		return nil, err
	}
	body, err := q.chatRun(&b)
	if err != nil {
		return nil, err
	}
	sub, err := q.submission(b.SessionID, body)
	if err != nil {
		return nil, err
	}
	return q.submit(sub)
}

var errCancelled = runs.Refuse(http.StatusConflict, "the run was cancelled by another request")

// chatRun returns the run that a chat's body stands for.
func (q *request) chatRun(b *chatBody) (*runBody, error) {
	if absent(b.Answer) {
		b.Answer = b.Resume
	}
	switch says := strings.TrimSpace(b.UserMessage) != ""; {
	case strings.TrimSpace(b.SessionID) == "":
		return nil, invalid("session_id is missing; pick an id for the conversation, and send it with each message")
	case b.SessionID == "." || b.SessionID == "..":
		return nil, invalid("session_id cannot be %q, as it goes into paths", b.SessionID)
	case !says && absent(b.Answer):
		return nil, invalid("user_message is missing; send one, or an answer to an interrupt")
	case says && !absent(b.Answer):
		return nil, invalid("send a user_message or an answer, not both")
	}
	if err := q.key(b.SessionID).Validate(); err != nil {
		return nil, invalid("session_id: %v", err)
	}
	t, err := q.runs.Thread(q.ctx, q.key(b.SessionID))
	if err == nil && b.Agent == "" {
		b.Agent = assistantOf(t)
		if _, _, err := q.assistantGraph(b.Agent); runs.IsNotFound(err) { // the conversation outlives its assistant
			b.Agent = placeOf(t).GraphID
		}
	} else if err != nil && !runs.IsNotFound(err) {
		return nil, err
	}
	body := &runBody{AssistantID: cmp.Or(b.Agent, q.cfg.Default), StreamMode: names{"messages-tuple", "updates"}}
	if body.AssistantID == "" {
		return nil, invalid("agent is missing, and this server has no default; name one of its graphs")
	}
	if !absent(b.Answer) {
		if b.InterruptID != "" {
			if !interruptID.MatchString(b.InterruptID) {
				return nil, invalid("an interrupt_id has 32 hex digits")
			}
			b.Answer, _ = jsonx.Marshal(wire.Object{b.InterruptID: b.Answer}) // it is JSON already
		}
		body.Command = &commandInput{Resume: b.Answer}
		return body, nil
	}
	if _, g, err := q.assistantGraph(body.AssistantID); err != nil {
		return nil, err
	} else if !g.IsChat(runs.ChatField) {
		return nil, invalid("the graph %s has no messages to chat in; start it with POST /threads/{thread_id}/runs", g.ID)
	}
	body.IfNotExists = "create"
	body.Input, err = jsonx.Marshal(wire.Object{runs.ChatField: []llm.Message{llm.User(b.UserMessage)}})
	return body, err
}

// chatReply describes a run that has ended.
func (q *request) chatReply(run *runs.Run) (*chatReply, error) {
	out := run.Outcome
	if out.Failure != nil {
		return nil, runs.Refuse(out.Failure.Status, "%s", out.Failure.Message)
	}
	if run.Status == runs.Cancelled {
		return nil, errCancelled
	}
	values, err := q.runs.Output(q.ctx, run)
	turn := wire.Turn{ThreadID: run.Key.ID, Status: weft.Done, Interrupts: wire.Interrupts(out.Interrupts), Usage: wire.UsageOf(out.Usage)}
	if out.Paused {
		turn.Status = weft.Interrupted
	}
	return &chatReply{run.Key.ID, turn.With(values)}, err
}

// streamChat sends "token" events with the text that is meant for the user, and
// "tool" events with the calls, and ends with "done" or "error".
func (q *request) streamChat(run *runs.Run) (any, error) {
	out := q.events()
	seen := map[string]bool{}
	return q.follow(out, run, 0, func(e runs.Event) error {
		switch e.Kind {
		case runs.Chunked:
			if c := e.Chunk; c.Text != "" && !c.Aside {
				return out.event("token", 0, wire.Object{"text": c.Text, "message_id": c.ID})
			}
		case runs.Updated:
			for _, call := range frames.CallsIn(e.Data) {
				if key := call.MessageID + call.ID; !seen[key] {
					if seen[key] = true; out.event("tool", 0, call) != nil {
						return out.err
					}
				}
			}
		case runs.Ended:
			run.Status, run.Outcome = e.Status, *e.Outcome
			reply, err := q.chatReply(run)
			if err != nil {
				return out.event("error", 0, wire.Object{"detail": refusalOf(err).Text})
			}
			return out.event("done", 0, reply)
		}
		return nil
	})
}
