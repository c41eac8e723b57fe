package markup

import (
	"slices"
	"strings"
)

// Stream decides, piece by piece, what of a reply can be shown already. It holds
// back text that may turn out to be a tool call, or the end of thinking. What it
// has given is the start of what [Split] and [Reader.Read] give for the whole
// reply, unless thinking ends that nothing had opened.
type Stream struct {
	// Calls is nil if no text is to be read as a call.
	Calls *Reader
	// Unopened allows for thinking without an opening tag, and Expected says that
	// the model is known to write that.
	Unopened, Expected bool

	// held is the text that has not been given out.
	held strings.Builder
	// closing ends the thinking that is under way.
	closing string
	// thought means that thinking has ended, and begun that text has followed.
	thought, begun bool
	// stopped means that the rest must wait for the reply's end.
	stopped bool
	// midLine means that the text given out does not end with a line break.
	midLine bool
}

// lookahead is how many bytes show whether something is the start of a call.
const lookahead = 160

// Add takes the next piece, and returns what can be shown now.
func (s *Stream) Add(piece string) (text, thinking string) {
	s.held.WriteString(piece)
	if s.stopped {
		return "", ""
	}
	rest := s.held.String()
	if !s.begun {
		thinking, rest = s.think(rest)
	}
	if s.begun {
		n := s.safe(rest)
		text, rest = rest[:n], rest[n:]
	}
	if text != "" {
		s.midLine = !strings.HasSuffix(text, "\n")
	}
	if len(rest) < s.held.Len() {
		s.held.Reset()
		s.held.WriteString(rest)
	}
	return text, thinking
}

// think passes over thinking, and sets begun once text has started.
func (s *Stream) think(rest string) (thinking, left string) {
	for {
		if s.closing != "" {
			thought, after, ends := strings.Cut(rest, s.closing)
			if !ends {
				n := len(rest) - overlap(rest, s.closing)
				return thinking + rest[:n], rest[n:]
			}
			thinking += thought
			rest, s.closing, s.thought = after, "", true
		}
		tags, after, opens := cutOpening(rest)
		if opens {
			rest, s.closing = after, tags.close
			continue
		}
		start := strings.TrimLeft(rest, blanks)
		switch {
		case slices.ContainsFunc(thinkTags, func(t tagPair) bool { return strings.HasPrefix(t.open, start) }):
		case s.thought && strings.HasPrefix(finalChannel, rest):
		case s.thought:
			rest = strings.TrimLeft(strings.TrimPrefix(rest, finalChannel), blanks)
			s.begun = rest != ""
		case s.Expected && !strings.Contains(rest[max(0, len(rest)-lookahead):], "</think>\n"):
		case s.Unopened && thinkTag.MatchString(rest):
			parts := Split(rest, true)
			if parts.Unopened && parts.Text != "" {
				thinking, rest = thinking+parts.Thinking, parts.Text
				s.thought, s.begun = true, true
			} else if len(rest) > 64<<10 || !parts.Unopened {
				s.stopped = true
			}
		default:
			s.begun = true
		}
		return thinking, rest
	}
}

// safe returns how much of text can be shown whatever follows it.
func (s *Stream) safe(text string) int {
	for i := range len(text) {
		window := text[i:min(len(text), i+lookahead)]
		midLine := s.midLine && i == 0 || i > 0 && text[i-1] != '\n'
		switch {
		case s.Unopened && !s.thought && mayStart(window, closings):
			s.stopped = slices.ContainsFunc(closings, func(tag string) bool { return strings.HasPrefix(window, tag) })
			return i
		case s.Calls == nil || !s.Calls.mayOpen(window, midLine):
		case len(window) < lookahead:
			return i
		case s.Calls.suspect(window):
			s.stopped = true
			return i
		}
	}
	return len(text)
}

var closings = []string{"</think>", "</thinking>", "</seed:think>", "</mm:think>", "[/THINK]", "◁/think▷"}

// mayStart reports whether text begins with one of starts, or may come to.
func mayStart(text string, starts []string) bool {
	for _, start := range starts {
		if start[0] == text[0] && (strings.HasPrefix(text, start) || strings.HasPrefix(start, text)) {
			return true
		}
	}
	return false
}

// overlap returns the length of the longest end of text that tag begins with.
func overlap(text, tag string) int {
	for n := min(len(text), len(tag)-1); n > 0; n-- {
		if strings.HasSuffix(text, tag[:n]) {
			return n
		}
	}
	return 0
}
