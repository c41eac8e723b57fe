// Package markup reads what a model writes around its answer when no server has
// parsed it: thinking between tags, and tool calls as text.
package markup

import (
	"regexp"
	"strings"
)

type tagPair struct{ open, close string }

var thinkTags = []tagPair{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"<mm:think>", "</mm:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|channel>thought", "<channel|>"},
	{"<|channel|>analysis<|message|>", "<|end|>"},
}

// finalChannel stands between the thinking and the answer of gpt-oss.
const finalChannel = "<|start|>assistant<|channel|>final<|message|>"

const blanks = " \t\r\n"

// Parts is a reply, with its thinking set apart.
type Parts struct {
	Thinking, Text string
	// Unopened means that only a closing tag showed where the thinking was. Some
	// chat templates put the opening tag into the prompt.
	Unopened bool
}

// Split sets apart the thinking that a reply begins with. With unopened set, a
// closing tag alone ends thinking too, unless the reply only mentions it.
func Split(reply string, unopened bool) Parts {
	p := Parts{Text: reply}
	if _, _, opens := cutOpening(reply); !opens && unopened {
		if start, end := loneClosing(reply); end > 0 {
			p = Parts{Thinking: reply[:start], Text: strings.TrimLeft(reply[end:], blanks), Unopened: true}
		}
	}
	var thinking strings.Builder
	thinking.WriteString(p.Thinking)
	for {
		tags, rest, opens := cutOpening(p.Text)
		if !opens {
			p.Thinking = thinking.String()
			return p
		}
		thought, text, _ := strings.Cut(rest, tags.close)
		thinking.WriteString(thought)
		p.Text = strings.TrimLeft(strings.TrimPrefix(text, finalChannel), blanks)
	}
}

func cutOpening(text string) (tags tagPair, rest string, found bool) {
	text = strings.TrimLeft(text, blanks)
	for _, tags := range thinkTags {
		if rest, ok := strings.CutPrefix(text, tags.open); ok {
			return tags, rest, true
		}
	}
	return tagPair{}, "", false
}

var (
	thinkTag = regexp.MustCompile(`<(/?)(?:think|thinking|seed:think|mm:think)>|\[(/?)THINK\]|◁(/?)think▷`)
	// endOfThought is how thinking ends, and a sentence about a tag does not.
	endOfThought = regexp.MustCompile(`(?:^|[\n.!?。！？…]) *$|[0-9A-Za-z]$`)
)

// loneClosing finds a closing tag that nothing opened. end is 0 if there is none.
func loneClosing(reply string) (start, end int) {
	code := codeFinder{text: reply}
	for _, at := range thinkTag.FindAllStringIndex(reply, -1) {
		before, tag, after := reply[:at[0]], reply[at[0]:at[1]], reply[at[1]:]
		ownLine := strings.HasSuffix(before, "\n") && strings.HasPrefix(after, "\n\n")
		switch {
		case !strings.Contains(tag, "/"):
			if code.at(at[0]) == prose {
				return 0, 0
			}
		case code.at(at[0]) == inFence, code.at(at[0]) == inSpan && !ownLine:
		case strings.HasPrefix(after, "\n"), endOfThought.MatchString(before[max(0, len(before)-16):]):
			return at[0], at[1]
		}
	}
	return 0, 0
}

// setting is what kind of Markdown a place in a text is.
type setting int

const (
	prose setting = iota
	inSpan
	inFence
)

// codeFinder tells code from prose. The places that it is asked about must not
// go backwards.
type codeFinder struct {
	text string
	pos  int
	now  setting
	// fence is where the latest code block began.
	fence int
}

func (c *codeFinder) at(place int) setting {
	for ; c.pos < place; c.pos++ {
		switch {
		case strings.HasPrefix(c.text[c.pos:], "```"):
			if c.now == inFence {
				c.now = prose
			} else {
				c.now, c.fence = inFence, c.pos
			}
			c.pos += 2
		case c.now == inSpan && (c.text[c.pos] == '`' || c.text[c.pos] == '\n'):
			c.now = prose
		case c.now == prose && c.text[c.pos] == '`':
			c.now = inSpan
		}
	}
	return c.now
}
