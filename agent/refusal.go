package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm"
)

// screen keeps from a model what its provider refuses, so that one message cannot
// end a thread. Providers word a refusal in too many ways to read, and never say
// which message it is about. So the screen finds out by trial: a part is left out
// only if a request is refused with it, and accepted without it.
type screen struct {
	model string
	// omitted has all omissions by message id, and fresh those not yet stored.
	omitted map[string][]omission
	fresh   []omission
}

func newScreen(model llm.Model, transcript []llm.Message) *screen {
	s := &screen{omitted: map[string][]omission{}}
	if model != nil {
		s.model = model.Info().String()
	}
	for _, o := range omissionsIn(transcript) {
		if o.Model == s.model {
			s.omitted[o.ID] = append(s.omitted[o.ID], o)
		}
	}
	return s
}

func (s *screen) omit(o omission) {
	o.Model = s.model
	s.omitted[o.ID] = append(s.omitted[o.ID], o)
	s.fresh = append(s.fresh, o)
}

// apply returns a copy of messages without what is omitted.
func (s *screen) apply(messages []llm.Message) []llm.Message {
	out := slices.Clone(messages)
	for i := range out {
		m := &out[i]
		m.Content = strings.TrimSuffix(m.Content, m.Metadata[keyOmittedNote])
		for _, o := range s.omitted[m.ID] {
			*m = o.from(*m)
		}
	}
	return out
}

// refused reports whether a provider turned a request down for what may be in it.
// Of several models, the first decides.
func refused(err error) bool {
	failure, ok := errors.AsType[*llm.Error](err)
	if _, acted := errors.AsType[afterEffects](err); acted || !ok {
		return false
	}
	switch {
	case errors.Is(failure, llm.ErrRefusal), errors.Is(failure, llm.ErrContextOverflow):
		return true
	case errors.Is(failure, llm.ErrRequest), errors.Is(failure, llm.ErrFormat):
		return !failure.Final || failure.Status != 0
	}
	// Filters answer 403 too. A bad key does so to every trial.
	return failure.Status == http.StatusForbidden && errors.Is(failure, llm.ErrAuth)
}

// sender is a model call whose conversation can be made acceptable.
type sender interface {
	// send makes the call.
	send(ctx context.Context) error
	// shown returns the conversation as send would show it.
	shown() []llm.Message
	// probe sends messages as cheaply as it can, to see if they are accepted.
	probe(ctx context.Context, messages []llm.Message) error
	// shrink shortens the conversation, or fails with errCannotShrink.
	shrink(ctx context.Context) error
}

var errCannotShrink = errors.New("nothing more can be shortened")

// probeTokens is the output limit of a probe, and the least that all providers take.
const probeTokens = 16

// maxSends bounds the tries of one call. Each but two follows a change.
const maxSends = 12

// deliver makes a call, and while the provider refuses it, leaves out what was
// refused or shortens the conversation. If nothing helps, the error is the
// provider's.
func (s *screen) deliver(ctx context.Context, to sender) error {
	unexplained := 0
	for sends := 1; ; sends++ {
		err := to.send(ctx)
		if !refused(err) || sends == maxSends {
			return err
		}
		t := &trial{screen: s, to: to, messages: to.shown()}
		cause, failed := t.mend(ctx, err)
		switch {
		case failed != nil && !errors.Is(failed, errCannotShrink):
			return fmt.Errorf("%w; while looking for a way around that: %w", err, failed)
		case failed != nil, cause == causeRequest:
			return err
		case cause != causeUnknown:
		case len(t.suspects(0)) == 0:
			return err
		case unexplained == 0: // It may have been passing.
			unexplained++
		default:
			return t.withoutUnanswered(ctx, err)
		}
	}
}

// cause is why a provider refused a conversation.
type cause int

const (
	// causeUnknown: it accepts the same conversation as a probe.
	causeUnknown cause = iota
	// causeRequest: it refuses the user's last message by itself.
	causeRequest
	// causeParts: it refuses some parts, which are now omitted.
	causeParts
	// causeLength: it accepts each part, but not all together.
	causeLength
)

// trial is a search for what is refused in one conversation. It names messages by
// their places in it. The probes that are accepted do not overlap, so together
// they cost about as much as the conversation does once.
type trial struct {
	*screen
	to       sender
	messages []llm.Message
}

// mend finds the cause of a refusal, and removes it if that is parts or length.
func (t *trial) mend(ctx context.Context, refusal error) (cause, error) {
	overflow := errors.Is(refusal, llm.ErrContextOverflow)
	if overflow && t.hasHugeMessage() {
		found, err := t.search(ctx, t.lastReply())
		if err != nil || found == causeRequest || found == causeParts {
			return found, err
		}
	}
	if overflow {
		// A summary is refused in its turn if the conversation has such a part too.
		if err := t.to.shrink(ctx); !refused(err) {
			return causeLength, err
		}
	}
	found, err := t.search(ctx, t.lastReply(), 0)
	if err == nil && found == causeLength {
		err = t.to.shrink(ctx)
	}
	return found, err
}

// hasHugeMessage reports whether one of the user's messages may be too long by
// itself: no model has taken it yet, and it is large beside what one has.
func (t *trial) hasHugeMessage() bool {
	taken := size(t.messages[:t.lastReply()])
	return slices.ContainsFunc(t.messages[t.lastReply():], func(m llm.Message) bool {
		return m.Role == llm.RoleUser && size([]llm.Message{m}) > taken/4
	})
}

// lastReply returns the place of the last reply. A provider has accepted all before it.
func (t *trial) lastReply() int {
	for i, m := range slices.Backward(t.messages) {
		if m.Role == llm.RoleAssistant {
			return i
		}
	}
	return 0
}

// request returns the place of the user's last message, or -1.
func (t *trial) request() int { return len(t.messages) - len(thisTurn(t.messages)) - 1 }

// fixed reports whether a message is never left out, and so is in every probe.
func (t *trial) fixed(i, request int) bool {
	return i == request || t.messages[i].Role == llm.RoleSystem || t.messages[i].ID == ""
}

// suspects returns the places from start on that may be left out.
func (t *trial) suspects(start int) []int {
	var places []int
	request := t.request()
	for i := start; i < len(t.messages); i++ {
		if !t.fixed(i, request) && t.messages[i].Content != leftOut {
			places = append(places, i)
		}
	}
	return places
}

// search looks among the messages from each of starts on, until it finds parts.
// The newest are the likeliest, and the cheapest to try.
func (t *trial) search(ctx context.Context, starts ...int) (cause, error) {
	if len(t.suspects(0)) == 0 || t.request() < 0 {
		return causeUnknown, nil
	}
	bad, err := t.refuses(ctx, nil, "")
	if bad || err != nil {
		return causeRequest, err
	}
	found := causeUnknown
	for _, start := range slices.Compact(starts) {
		found, err = t.bisect(ctx, t.suspects(start))
		if found == causeParts || err != nil {
			break
		}
	}
	return found, err
}

// bisect omits each of these messages that is refused by itself.
func (t *trial) bisect(ctx context.Context, places []int) (cause, error) {
	if len(places) == 0 {
		return causeUnknown, nil
	}
	bad, err := t.refuses(ctx, places, "")
	if !bad || err != nil {
		return causeUnknown, err
	}
	if len(places) == 1 {
		return t.omitLeast(ctx, places[0])
	}
	found := causeLength
	for _, half := range [][]int{places[len(places)/2:], places[:len(places)/2]} {
		within, err := t.bisect(ctx, half)
		if err != nil {
			return found, err
		}
		if within == causeParts {
			found = causeParts
		}
	}
	return found, nil
}

// shortRequest is a length, in bytes, that takes no room worth counting.
const shortRequest = 200

// omitLeast omits as little of a refused message as will do.
func (t *trial) omitLeast(ctx context.Context, place int) (cause, error) {
	// Beside a long request, it may only have been too much.
	short := *t
	short.messages = slices.Clone(t.messages)
	if asked := &short.messages[t.request()]; len(asked.Content) > shortRequest {
		asked.Content = excerpt.Head(asked.Content, shortRequest)
		bad, err := short.refuses(ctx, []int{place}, "")
		if !bad || err != nil {
			return causeLength, err
		}
	}
	m := t.messages[place]
	var parts []part
	if len(m.Images) > 0 {
		parts = append(parts, partImages)
	}
	if m.Reasoning != "" || m.Opaque != nil {
		parts = append(parts, partThinking)
	}
	for _, p := range append(parts, partWhole) {
		bad, err := t.refuses(ctx, []int{place}, p)
		if err != nil {
			return causeUnknown, err
		}
		if !bad {
			t.omit(omission{ID: m.ID, Part: p})
			return causeParts, nil
		}
	}
	// Even its stand-in is refused, so the request leaves no room for it.
	return causeLength, nil
}

// refuses probes the fixed messages, and those at places without a part of each.
func (t *trial) refuses(ctx context.Context, places []int, without part) (bool, error) {
	var probe []llm.Message
	var caller llm.Message
	request := t.request()
	for i, m := range t.messages {
		_, tried := slices.BinarySearch(places, i)
		switch {
		case tried && without != "":
			m = omission{Part: without}.from(m)
		case !tried && !t.fixed(i, request):
			if len(m.ToolCalls) > 0 {
				caller = m
			}
			continue
		}
		// A result needs its call. A call without its result is repaired.
		if m.Role == llm.RoleTool && caller.Role != "" {
			probe = append(probe, omission{Part: partWhole}.from(caller))
		}
		probe, caller = append(probe, m), llm.Message{}
	}
	err := t.to.probe(ctx, probe)
	if refused(err) {
		return true, nil
	}
	if errors.Is(err, llm.ErrToolCall) { // The request was accepted.
		return false, nil
	}
	return false, err
}

// withoutUnanswered is the last try, for a filter that objects to the reply and so
// lets every probe through. It leaves out the user's earlier messages that got no
// reply, and keeps them out only if the call then succeeds.
func (t *trial) withoutUnanswered(ctx context.Context, refusal error) error {
	before := len(t.fresh)
	for _, i := range t.suspects(t.lastReply()) {
		if t.messages[i].Role == llm.RoleUser {
			t.omit(omission{ID: t.messages[i].ID, Part: partWhole})
		}
	}
	if len(t.fresh) == before {
		return refusal
	}
	err := t.to.send(ctx)
	if err != nil {
		t.fresh = t.fresh[:before]
	}
	return err
}
