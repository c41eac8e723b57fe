package runs

import (
	"slices"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

// storedEvent is an Event in its row, where the many chunks have short keys.
type storedEvent struct {
	Event
	Chunk *storedChunk `json:"chunk,omitempty"`
	// Then has the tokens of the events that follow, and go on with the chunk's text or
	// else its reasoning. They share its time.
	Then []string `json:"then,omitempty"`
}

type storedChunk struct {
	ID        string        `json:"id"`
	Text      string        `json:"text,omitempty"`
	Reasoning string        `json:"reasoning,omitempty"`
	Call      *llm.ToolCall `json:"call,omitempty"`
	CallIndex int           `json:"index,omitempty"`
	Agent     string        `json:"agent,omitempty"`
	Aside     bool          `json:"aside,omitempty"`
	Replaces  string        `json:"replaces,omitempty"`
}

// nextToken returns the chunk that follows c with a token.
func nextToken(c *llm.Chunk, token string) llm.Chunk {
	next := llm.Chunk{MessageID: c.MessageID, Agent: c.Agent, Aside: c.Aside}
	if c.Text != "" {
		next.Text = token
	} else {
		next.Reasoning = token
	}
	return next
}

// take adds e to Then, if that says all of it.
func (s *storedEvent) take(e *Event) bool {
	if s.Chunk == nil || e.Chunk == nil || e.Seq != s.Seq+int64(len(s.Then))+1 {
		return false
	}
	token := e.Chunk.Text + e.Chunk.Reasoning
	samePlace := e.Task == s.Task && e.Node == s.Node && e.Step == s.Step && slices.Equal(e.Path, s.Path)
	if !samePlace || *e.Chunk != nextToken(s.Event.Chunk, token) {
		return false
	}
	s.Then = append(s.Then, token)
	return true
}

// encodeEvents returns the text of a row.
func encodeEvents(events []*Event) string {
	var row []storedEvent
	for _, e := range events {
		if len(row) > 0 && row[len(row)-1].take(e) {
			continue
		}
		s := storedEvent{Event: *e}
		if c := e.Chunk; c != nil {
			s.Chunk = &storedChunk{c.MessageID, c.Text, c.Reasoning, c.ToolCall, c.ToolIndex, c.Agent, c.Aside, c.Replaces}
		}
		row = append(row, s)
	}
	return database.JSON(row)
}

// decodeEvents returns the events of a run's row, as its owner may see them.
func decodeEvents(text, run string) (events []Event, err error) {
	var row []storedEvent
	if err := jsonx.UnmarshalOwn([]byte(text), &row); err != nil {
		return nil, err
	}
	for _, s := range row {
		e := s.Event
		e.RunID, e.Interrupts = run, Conceal(e.Interrupts)
		if e.Outcome != nil {
			e.Outcome.Interrupts = Conceal(e.Outcome.Interrupts)
		}
		c := s.Chunk
		if c == nil {
			events = append(events, e)
			continue
		}
		delta := llm.Delta{Text: c.Text, Reasoning: c.Reasoning, ToolCall: c.Call, ToolIndex: c.CallIndex}
		first := &llm.Chunk{Delta: delta, MessageID: c.ID, Agent: c.Agent, Aside: c.Aside, Replaces: c.Replaces}
		e.Chunk = first
		events = append(slices.Grow(events, 1+len(s.Then)), e)
		for _, token := range s.Then {
			e.Seq++
			e.Chunk = new(nextToken(first, token))
			events = append(events, e)
		}
	}
	return events, nil
}
