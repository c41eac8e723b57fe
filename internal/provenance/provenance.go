// Package provenance tells the web addresses that a model was given from those
// that it composed, which could carry a conversation away. Agents put their
// conversations in a tool's context, and the tool asks about an address.
package provenance

import (
	"context"
	"slices"
	"strings"

	"github.com/weft/weft/llm"
)

// Key in a message's Metadata lists the given addresses in a text that a model
// wrote or could steer. No other address in that message counts.
const Key = "addresses"

// KeyRetrieved in a result's Metadata marks a tool that returns what others have
// published, and keeps nothing.
const KeyRetrieved = "retrieved"

// conversation is where addresses may have been given.
type conversation struct {
	messages func() []llm.Message
	// outer is the conversation whose model started this one.
	outer *conversation
}

type contextKey struct{}

func of(ctx context.Context) *conversation {
	c, _ := ctx.Value(contextKey{}).(*conversation)
	return c
}

// With returns a context for work that a conversation's model asks for. If ctx has a
// conversation already, this one's requests are taken to be written by that one's
// model. messages is called only when an address is asked about.
func With(ctx context.Context, messages func() []llm.Message) context.Context {
	return context.WithValue(ctx, contextKey{}, &conversation{messages, of(ctx)})
}

// WithMessages is [With] for messages that are at hand.
func WithMessages(ctx context.Context, messages ...llm.Message) context.Context {
	return With(ctx, func() []llm.Message { return messages })
}

// Composed reports whether a model made up an address. Outside any conversation,
// the address is the program's own.
func Composed(ctx context.Context, address string) bool {
	c := of(ctx)
	return c != nil && !c.given()[canonical(address)]
}

// Given returns those addresses in a text that the conversations of ctx were given.
func Given(ctx context.Context, text string) []string {
	return among(text, of(ctx).given)
}

// Quoted returns those addresses in the arguments of calls that stand in source.
func Quoted(calls []llm.ToolCall, source string) []string {
	var arguments strings.Builder
	for _, call := range calls {
		arguments.WriteString(stringsOf(call.Arguments) + "\n")
	}
	return among(arguments.String(), func() set {
		given := set{}
		given.add(slices.Concat(mentions(source)...))
		return given
	})
}

// Mentioned reports whether a text has any address.
func Mentioned(text string) bool { return len(mentions(text)) > 0 }

// Listing returns a message that only says that these addresses were given.
func Listing(addresses []string) llm.Message {
	return llm.Message{Metadata: map[string]string{Key: strings.Join(addresses, " ")}}
}

// Listed returns the addresses under a message's [Key].
func Listed(m llm.Message) []string {
	if m.Metadata[Key] == "" {
		return nil
	}
	addresses := strings.Fields(m.Metadata[Key])
	for i, address := range addresses {
		addresses[i] = canonical(address)
	}
	return addresses
}

type set map[string]bool

func (s set) add(addresses []string) {
	for _, address := range addresses {
		s[address] = true
	}
}

func among(text string, given func() set) []string {
	found := slices.Concat(mentions(text)...)
	if len(found) == 0 {
		return nil
	}
	known := given()
	found = slices.DeleteFunc(found, func(address string) bool { return !known[address] })
	slices.Sort(found)
	return slices.Compact(found)
}

// given returns the canonical addresses of c and of the conversations around it.
func (c *conversation) given() set {
	if c == nil {
		return set{}
	}
	given, messages, retrieves := c.outer.given(), c.messages(), set{}
	for _, m := range messages {
		if m.Metadata[KeyRetrieved] != "" {
			retrieves[m.Name] = true
		}
	}
	// written is what the model has handed to tools that could keep or repeat it.
	var written strings.Builder
	arguments := map[string]string{}
	for _, m := range messages {
		for _, call := range m.ToolCalls {
			arguments[call.ID] = fold(stringsOf(call.Arguments))
			if !retrieves[call.Name] {
				written.WriteString(arguments[call.ID])
			}
		}
		_, listed := m.Metadata[Key]
		switch {
		case listed:
			given.add(Listed(m))
		case m.Role == llm.RoleUser || m.Role == llm.RoleSystem:
			if c.outer == nil {
				given.add(slices.Concat(mentions(m.Content)...))
			}
		case m.Role == llm.RoleTool && !m.IsError: // errors quote their arguments
			for _, readings := range mentions(m.Content) {
				echoed := slices.ContainsFunc(readings, func(address string) bool {
					if m.Metadata[KeyRetrieved] != "" {
						return strings.Contains(arguments[m.ToolCallID], fold(address))
					}
					return strings.Contains(written.String(), fold(hostOf(address)))
				})
				if !echoed {
					given.add(readings)
				}
			}
		}
	}
	return given
}
