package driver

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/weft/weft/llm"
)

// Rules say what a provider demands of a conversation. Whatever they are, a
// message is reshaped by what precedes it only, so that a growing conversation
// keeps its prefix, and with it the provider's cache.
type Rules struct {
	// SystemFirst turns instructions after the first message into a user's.
	SystemFirst bool
	// UserFirst and UserLast add a user's message where the conversation would
	// otherwise open or end with the assistant's.
	UserFirst, UserLast bool
	// Alternate joins neighbouring messages of one role.
	Alternate bool
	// AssistantAfterTool puts a reply between a tool's message and a user's.
	AssistantAfterTool bool
	// CallID matches the tool call ids that the provider takes. Others are
	// replaced, unless they are in a message from the provider named Trusted.
	CallID  *regexp.Regexp
	Trusted string
	// UniqueIDs also replaces an id that an earlier call had.
	UniqueIDs bool
}

// Shape returns a copy of messages that follows the rules. It has no empty
// messages, and its opening instructions are one message.
func (r Rules) Shape(messages []llm.Message) []llm.Message {
	out := make([]llm.Message, 0, len(messages)+2)
	ids := callIDs{rules: r, used: map[string]bool{}, renamed: map[string]string{}}
	opening := true
	for _, m := range messages {
		blank := strings.TrimSpace(m.Content) == ""
		switch {
		case m.Role == llm.RoleTool:
			if id, ok := ids.renamed[m.ToolCallID]; ok {
				m.ToolCallID = id
			}
			if blank {
				m.Content = "(no output)"
			}
		case blank && len(m.ToolCalls) == 0 && (m.Role != llm.RoleUser || len(m.Images) == 0):
			continue
		case m.Role == llm.RoleSystem && !opening && r.SystemFirst:
			m = llm.User("<system>\n" + m.Content + "\n</system>")
		case len(m.ToolCalls) > 0:
			m.ToolCalls = ids.rename(m)
		}
		if opening && m.Role == llm.RoleAssistant && r.UserFirst {
			out = append(out, llm.User("Begin."))
		}
		if r.AssistantAfterTool && m.Role == llm.RoleUser && lastRole(out) == llm.RoleTool {
			out = append(out, llm.Assistant("Noted."))
		}
		opening = opening && m.Role == llm.RoleSystem
		out = append(out, m)
	}
	if opening && r.UserFirst || r.UserLast && lastRole(out) == llm.RoleAssistant {
		out = append(out, llm.User("Continue."))
	}
	return r.join(out)
}

func lastRole(messages []llm.Message) llm.Role {
	if len(messages) == 0 {
		return ""
	}
	return messages[len(messages)-1].Role
}

// join merges runs of one role, in place. The last of a run gives its calls
// and its provider's data.
func (r Rules) join(messages []llm.Message) []llm.Message {
	out := messages[:0]
	for start, end := 0, 0; start < len(messages); start = end {
		role := messages[start].Role
		joins := role == llm.RoleSystem && start == 0 || r.Alternate && role != llm.RoleTool
		end = start + 1
		for joins && end < len(messages) && messages[end].Role == role {
			end++
		}
		joined := messages[end-1]
		if end-start > 1 {
			var texts []string
			joined.Images = nil
			for _, m := range messages[start:end] {
				texts, joined.Images = append(texts, m.Content), append(joined.Images, m.Images...)
			}
			joined.Content = strings.TrimSpace(strings.Join(texts, "\n\n"))
		}
		out = append(out, joined)
	}
	return out
}

type callIDs struct {
	rules Rules
	used  map[string]bool
	// renamed maps an id to what its latest call is sent as.
	renamed map[string]string
}

// rename derives each replacement from the id, as nine letters and digits,
// which every provider takes.
func (c *callIDs) rename(m llm.Message) []llm.ToolCall {
	trusted := c.rules.Trusted != "" && strings.HasPrefix(m.Model, c.rules.Trusted+":")
	calls := slices.Clone(m.ToolCalls)
	for i, call := range calls {
		id := call.ID
		valid := trusted || c.rules.CallID.MatchString(id)
		for !valid || c.rules.UniqueIDs && c.used[id] {
			sum := sha256.Sum256([]byte(id + c.renamed[call.ID]))
			id, valid = hex.EncodeToString(sum[:])[:9], true
		}
		c.used[id], c.renamed[call.ID], calls[i].ID = true, id, id
	}
	return calls
}

// Forced reports whether a tool choice demands a call.
func Forced(choice llm.ToolChoice) bool {
	return choice != "" && choice != llm.ToolsNone && choice != "auto"
}

// AskForCall returns messages with a forced tool choice put into words, for a
// model that refuses the parameter.
func AskForCall(messages []llm.Message, choice llm.ToolChoice) []llm.Message {
	text := "Answer by calling the tool " + string(choice) + "."
	if choice == llm.ToolsRequired {
		text = "Answer by calling one of the tools."
	}
	return append(slices.Clip(messages), llm.User(text))
}
