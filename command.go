package weft

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/jsonx"
)

// Command is what a node or a router returns, and what starts a run: writes to
// the state, places to go, and answers to interrupts. A nil *Command does
// nothing. Methods that return a *Command add to their receiver and return
// it, so that they chain.
type Command struct {
	writes  []Write
	targets []target
	answers []answer
	parent  bool
	// withdraws is set by [Withdraw].
	withdraws bool
}

// target is a node to go to. With a payload it is a Send.
type target struct {
	node    string
	payload *payload
}

// payload is the argument of a Send, as a value of type typ, as JSON, or both.
type payload struct {
	arg any
	typ reflect.Type
	raw json.RawMessage
}

// answer answers the interrupt id, or else the only open one.
type answer struct {
	id    string
	only  bool
	value any
}

// Update returns a command that makes these writes, in order. As a run's input
// it starts a new turn at the graph's entry, even with no writes.
func Update(writes ...Write) *Command { return new(Command).Update(writes...) }

// Goto returns a command that schedules these nodes for the next step.
func Goto(nodes ...string) *Command { return new(Command).Goto(nodes...) }

// Send returns a command that schedules a task of node, which gets arg in
// place of the state. [Receiver.Send] has the compiler check the type.
func Send(node string, arg any) *Command { return new(Command).Send(node, arg) }

// Resume returns the input that answers a thread's only open interrupt.
func Resume(value any) *Command { return &Command{answers: []answer{{only: true, value: value}}} }

// Answer returns the input that answers the interrupt with this id.
func Answer(id string, value any) *Command { return new(Command).Answer(id, value) }

// orNew lets methods be called on a nil command.
func (c *Command) orNew() *Command {
	if c == nil {
		return new(Command)
	}
	return c
}

// Update adds writes. Beside an answer, they apply before the node restarts.
func (c *Command) Update(writes ...Write) *Command {
	c = c.orNew()
	for _, w := range writes {
		if w.form == nil { // the zero Write, which names no field
			w.form = new(form)
		}
		c.writes = append(c.writes, w)
	}
	return c
}

// Goto adds nodes to go to. They run beside those that edges lead to, not in
// their place. [End] schedules nothing. In a run's input, the nodes join the
// step that the thread is at.
func (c *Command) Goto(nodes ...string) *Command {
	c = c.orNew()
	for _, node := range nodes {
		c.targets = append(c.targets, target{node: node})
	}
	return c
}

// Send adds a task of node with its own argument.
func (c *Command) Send(node string, arg any) *Command {
	c = c.orNew()
	c.targets = append(c.targets, target{node, &payload{arg: arg, typ: reflect.TypeOf(arg)}})
	return c
}

// Answer adds the answer to one more interrupt.
func (c *Command) Answer(id string, value any) *Command {
	c = c.orNew()
	c.answers = append(c.answers, answer{id: id, value: value})
	return c
}

// Parent addresses the command to the enclosing graph, and ends the subgraph
// after this step. What the subgraph wrote before is kept.
func (c *Command) Parent() *Command {
	c = c.orNew()
	c.parent = true
	return c
}

// And adds all that other holds. If either is for the enclosing graph, the
// whole is.
func (c *Command) And(other *Command) *Command {
	c = c.orNew()
	if other != nil {
		c.writes = append(c.writes, other.writes...)
		c.targets = append(c.targets, other.targets...)
		c.answers = append(c.answers, other.answers...)
		c.parent = c.parent || other.parent
		c.withdraws = c.withdraws || other.withdraws
	}
	return c
}

// Targets returns the nodes that the command goes or sends to, in order.
func (c *Command) Targets() []string {
	var nodes []string
	for _, t := range c.orNew().targets {
		nodes = append(nodes, t.node)
	}
	return nodes
}

func (c *Command) allWrites() []Write {
	if c == nil {
		return nil
	}
	return c.writes
}

// ParseUpdate returns the command that a JSON object spells. Each key names a
// field, and its value goes through that field's reducer. In place of a value,
// {"__overwrite__": value} bypasses the reducer. In a keyed list,
// {"type": "remove", "id": key} removes an item, and the id "__remove_all__"
// removes all. Fields and types are checked when the command is used.
func ParseUpdate(data []byte) (*Command, error) {
	var values journal.Values
	if err := json.Unmarshal(data, &values); err != nil || values == nil {
		var syntax *json.SyntaxError
		if errors.As(err, &syntax) {
			return nil, fail(ErrBadWrite, "the update is not valid JSON: %w at byte %d", err, syntax.Offset)
		}
		return nil, fail(ErrBadWrite, `an update is a JSON object, such as {"field": value}`)
	}
	c := new(Command)
	for _, w := range values.Writes() {
		w.Op = ""
		c.writes = append(c.writes, writeOf(w))
	}
	return c, nil
}

// Values returns the command's writes as JSON by field, in the spelling of
// [ParseUpdate]. Several writes to one field are composed into one.
func (c *Command) Values() (map[string]json.RawMessage, error) {
	r, err := c.orNew().result()
	if err != nil {
		return nil, err
	}
	return journal.Compose(r.Writes)
}

// MarshalJSON writes the command in the form that the log keeps, so that it
// can be the result of a [Record]. Only UnmarshalJSON should read that form; to
// show a command, use [Command.Values]. Answers cannot be written.
func (c *Command) MarshalJSON() ([]byte, error) {
	if len(c.answers) > 0 {
		return nil, errors.New("weft: a command with answers cannot be stored")
	}
	r, err := c.result()
	if err != nil {
		return nil, err
	}
	return jsonx.Marshal(r)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Command) UnmarshalJSON(data []byte) error {
	var r journal.Result
	if err := jsonx.UnmarshalStrict(data, &r); err != nil {
		return fmt.Errorf("weft: not a stored command (ParseUpdate reads an update): %w", err)
	}
	*c = *commandOf(&r)
	return nil
}

// result returns the command as the log keeps it.
func (c *Command) result() (*journal.Result, error) {
	r := &journal.Result{Parent: c.parent}
	for _, w := range c.writes {
		if err := w.encode(); err != nil {
			return nil, err
		}
		r.Writes = append(r.Writes, w.stored())
	}
	for _, t := range c.targets {
		raw, err := t.payload.json()
		if err != nil {
			return nil, fail(ErrBadRoute, "the Send to %q cannot be stored as JSON: %w", t.node, err)
		}
		r.Goto = append(r.Goto, journal.Target{Node: t.node, Payload: raw})
	}
	return r, nil
}

func commandOf(r *journal.Result) *Command {
	c := &Command{parent: r.Parent}
	for _, w := range r.Writes {
		c.writes = append(c.writes, writeOf(w))
	}
	for _, t := range r.Goto {
		c.targets = append(c.targets, target{t.Node, payloadOf(t.Payload)})
	}
	return c
}

func payloadOf(raw json.RawMessage) *payload {
	if raw == nil {
		return nil
	}
	return &payload{raw: raw}
}

// json returns the payload's JSON, or nil if there is no payload.
func (p *payload) json() (json.RawMessage, error) {
	switch {
	case p == nil:
		return nil, nil
	case p.raw != nil:
		return journal.Encode(p.raw)
	}
	return journal.Encode(p.arg)
}
