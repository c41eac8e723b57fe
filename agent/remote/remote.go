// Package remote makes another server's agent a graph of this program, over A2A or
// the LangGraph Server API. Like any graph with a conversation, it can be served, or
// be a node, an [agent.Worker] or a tool.
package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
)

// Protocol is how a remote agent is spoken to.
type Protocol string

// The protocols.
const (
	// A2A is version 1.0, over JSON-RPC.
	A2A Protocol = "a2a"
	// LangGraph is the LangGraph Server API. The graph's state must have "messages".
	LangGraph Protocol = "langgraph"
)

// Config describes a remote agent. Name, Protocol and URL are required.
type Config struct {
	// Name labels the agent's messages and errors.
	Name string
	// Protocol is the one that the server speaks.
	Protocol Protocol
	// URL is, for A2A, the base below which .well-known/agent-card.json lies, and for
	// LangGraph the server's address. No request goes to another host.
	URL string
	// Graph is the id of the graph or assistant on a LangGraph server. The default is Name.
	Graph string
	// Headers go with every request. Their secrets are masked in all that comes back.
	Headers map[string]string
	// OwnerHeader names a header that carries [weft.Owner], with % and every byte
	// outside visible ASCII percent-encoded. A run without an owner then fails.
	OwnerHeader string
	// Timeout is how long the agent may work before it answers or asks. It is then
	// cancelled. The default is an hour.
	Timeout time.Duration
	// HTTPClient is for custom TLS or authentication. The default honours HTTPS_PROXY.
	HTTPClient *http.Client
}

// New returns a graph that sends the remote agent what is new in the conversation, and
// appends its answer. New itself makes no request.
//
// A run that goes on after a crash rejoins the remote task. The agent's questions are
// interrupts, and cancelling the run cancels the task. Each conversation of each owner
// has a remote context of its own.
//
// At most 48 KiB of the conversation is quoted to the agent. A question has at most
// 64 KiB, and any response 16 MiB. While the agent waits on its own server, the
// thread looks again after 5 seconds, doubling up to 15 minutes.
//
// Withdrawing or replacing a question or a wait sends nothing at that moment. A
// served agent's or a node's next turn cancels the open A2A task, or branches the
// LangGraph thread before it. After a first turn, a tool call or an assignment, the
// task stays open. An A2A agent that answers with a bare message has no task to
// rejoin, and after a crash gets the message again, with the same messageId.
func New(cfg Config) (*weft.App[agent.State], error) {
	r, err := newRemote(cfg)
	if err != nil {
		return nil, fmt.Errorf("remote agent %s: %w", cmp.Or(cfg.Name, "(unnamed)"), err)
	}
	g := weft.New(agent.Messages)
	g.Name = cfg.Name
	g.Node("remote", r.turn)
	g.Edge(weft.Start, "remote")
	return g.Compile()
}

// remote is the part of a remote agent that is the same for every protocol.
type remote struct {
	name    string
	timeout time.Duration
	server  *server
	peer    peer
}

func newRemote(cfg Config) (*remote, error) {
	switch {
	case cfg.Name == "":
		return nil, errors.New("it has no Name")
	case cfg.Timeout < 0:
		return nil, errors.New("the timeout is negative; give a positive one, or zero for the default")
	case cfg.Protocol == A2A && cfg.Graph != "":
		return nil, errors.New("graph is for the protocol langgraph; with a2a, the URL names the agent")
	}
	s, err := newServer(cfg)
	if err != nil {
		return nil, err
	}
	r := &remote{name: cfg.Name, timeout: cmp.Or(cfg.Timeout, time.Hour), server: s}
	switch cfg.Protocol {
	case A2A:
		r.peer = &a2aPeer{server: s}
	case LangGraph:
		r.peer = &langGraphPeer{server: s, graph: cmp.Or(cfg.Graph, cfg.Name)}
	default:
		return nil, fmt.Errorf("the protocol %q is unknown; use a2a or langgraph", cfg.Protocol)
	}
	return r, nil
}
