package langgraph

import (
	"slices"
	"strconv"

	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/llm"
)

// blocks is a message of the thread protocol, which streams as content blocks.
type blocks struct {
	reply
	path []string
	node string
	open bool
	// kinds has, for each block, "text", "reasoning", or the index of a tool call.
	kinds []string
}

// speaker holds the messages that one task has streamed.
//
// Nothing marks the end of a message, so the start of the next is taken for it.
// If the first then goes on after all, it is sent again from its start, and the
// task's messages stay open together until it ends.
type speaker struct {
	messages []*blocks
	parallel bool
}

// send adds one of the message's events. JavaScript tells the messages of one
// node apart by run_id, and Python by message_id.
func (m *blocks) send(b *batch, event string, data object) {
	data["event"], data["run_id"], data["message_id"] = event, m.id, m.id
	b.lazyOf(m.node, "messages", "messages", m.path, func() (any, error) { return data, nil })
}

func (p *Protocol) chunk(b *batch, chunk *llm.Chunk) {
	e := b.e
	s := p.speakers[e.Task]
	if s == nil {
		s = new(speaker)
		p.speakers[e.Task] = s
	}
	i := slices.IndexFunc(s.messages, func(m *blocks) bool { return m.id == chunk.MessageID })
	if i < 0 {
		if n := len(s.messages); n > 0 && !s.parallel {
			s.messages[n-1].finish(b)
		}
		m := &blocks{reply: reply{id: chunk.MessageID, agent: chunk.Agent}, path: p.inside(e.Path, e.Node, e.Task), node: e.Node}
		p.enter(b, m.path)
		i, s.messages, p.streamed[chunk.MessageID] = len(s.messages), append(s.messages, m), true
		m.start(b, chunk.Aside)
	} else if !s.messages[i].open {
		s.parallel = true
		s.messages[i].start(b, chunk.Aside)
	}
	m := s.messages[i]
	call := m.grow(chunk)
	m.words(b, "reasoning", chunk.Reasoning)
	m.words(b, "text", chunk.Text)
	if call != nil {
		m.arguments(b, call, chunk.ToolCall.Arguments)
	}
}

// whole sends a reply that was not streamed.
func (p *Protocol) whole(b *batch, m llm.Message) {
	p.chunk(b, &llm.Chunk{MessageID: m.ID, Agent: m.Name, Delta: llm.Delta{Text: m.Content, Reasoning: m.Reasoning}})
	for i, c := range m.ToolCalls {
		p.chunk(b, &llm.Chunk{MessageID: m.ID, Delta: llm.Delta{ToolIndex: i, ToolCall: &c}})
	}
	p.silence(b, b.e.Task, "")
}

// silence ends a task's open messages, as broken off if there is a failure.
func (p *Protocol) silence(b *batch, task, failure string) {
	s := p.speakers[task]
	if s == nil {
		return
	}
	delete(p.speakers, task)
	for _, m := range s.messages {
		if m.open && failure != "" {
			m.send(b, "error", object{"message": failure})
		} else if m.open {
			m.finish(b)
		}
	}
}

// start opens the message, with all that it holds so far.
func (m *blocks) start(b *batch, aside bool) {
	m.open, m.kinds = true, nil
	about := object{"langgraph_node": m.node, "langgraph_step": b.e.Step, "agent": m.agent, "aside": aside}
	m.send(b, "message-start", object{"role": "ai", "id": m.id, "metadata": about})
	m.words(b, "reasoning", m.reasoning.String())
	m.words(b, "text", m.text.String())
	for _, c := range m.calls {
		m.arguments(b, c, c.args.String())
	}
}

func (m *blocks) words(b *batch, kind, text string) {
	if text != "" {
		m.delta(b, kind, object{"type": kind, kind: ""}, object{"type": kind + "-delta", kind: text})
	}
}

func (m *blocks) arguments(b *batch, c *call, text string) {
	m.delta(b, strconv.Itoa(c.index), object{"type": "tool_call_chunk", "id": orNull(c.id), "name": orNull(c.name), "args": ""},
		object{"type": "tool-call-delta", "args": text})
}

func (m *blocks) delta(b *batch, kind string, empty, delta object) {
	index := slices.Index(m.kinds, kind)
	if index < 0 {
		index, m.kinds = len(m.kinds), append(m.kinds, kind)
		m.send(b, "content-block-start", object{"index": index, "content": empty})
	}
	m.send(b, "content-block-delta", object{"index": index, "delta": delta})
}

func (m *blocks) finish(b *batch) {
	m.open = false
	for index, kind := range m.kinds {
		content := object{"type": kind, kind: m.text.String()}
		if kind == "reasoning" {
			content[kind] = m.reasoning.String()
		} else if i := slices.IndexFunc(m.calls, func(c *call) bool { return strconv.Itoa(c.index) == kind }); i >= 0 {
			content = m.calls[i].block()
		}
		m.send(b, "content-block-finish", object{"index": index, "content": content})
	}
	m.send(b, "message-finish", object{})
}

func (c *call) block() object {
	if args, ok := langchain.Arguments(llm.ToolCall{Arguments: c.args.String()}); ok {
		return object{"type": "tool_call", "id": orNull(c.id), "name": c.name, "args": args}
	}
	return object{"type": "invalid_tool_call", "id": orNull(c.id), "name": c.name, "args": c.args.String(), "error": "the arguments are not a JSON object"}
}
