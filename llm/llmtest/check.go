package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

var validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// Check returns an error if a real provider would refuse req. Its rules are:
//
//   - There is a message beside the instructions, and every role is known.
//   - No message is blank, except a tool's result.
//   - Only an assistant calls tools. Each call has an id that is unique in the
//     conversation, and arguments that are a JSON object.
//   - Each call has exactly one result, and nothing else comes between a
//     message's calls and their results.
//   - Tools' names are 1 to 64 ASCII letters, digits, '_' or '-'. Those on
//     offer are distinct, and their schemas are JSON objects.
//   - A tool choice that demands a call can be met by the tools on offer.
//   - The output limit is not negative.
func Check(req *llm.Request) error {
	if err := check(req); err != nil {
		return fmt.Errorf("llmtest: %w", err)
	}
	return nil
}

func check(req *llm.Request) error {
	if req.MaxTokens < 0 {
		return fmt.Errorf("the output limit is %d, but must be positive", req.MaxTokens)
	}
	if err := checkMessages(req.Messages); err != nil {
		return err
	}
	return checkTools(req.Tools, req.ToolChoice)
}

func checkMessages(messages []llm.Message) error {
	if !slices.ContainsFunc(messages, func(m llm.Message) bool { return m.Role != llm.RoleSystem }) {
		return errors.New("the conversation is empty; it needs a message beside the instructions")
	}
	answered := map[string]bool{} // has a key for each call so far
	caller := 0                   // the latest message that is not a result
	checkAnswered := func() error {
		for _, c := range messages[caller].ToolCalls {
			if !answered[c.ID] {
				return fmt.Errorf("messages[%d]: tool call %q has no result; an assistant message with "+
					"'tool_calls' must be followed by tool messages responding to each 'tool_call_id'", caller, c.ID)
			}
		}
		return nil
	}
	for i := range messages {
		m := &messages[i]
		if err := checkMessage(m); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
		if m.Role == llm.RoleTool {
			switch done, called := answered[m.ToolCallID]; {
			case !called:
				return fmt.Errorf("messages[%d]: the result for %q follows no such call; a message with role "+
					"'tool' must be a response to a preceding message with 'tool_calls'", i, m.ToolCallID)
			case done:
				return fmt.Errorf("messages[%d]: tool call %q has a second result; send only one", i, m.ToolCallID)
			}
			answered[m.ToolCallID] = true
			continue
		}
		if i > 0 {
			if err := checkAnswered(); err != nil {
				return err
			}
		}
		caller = i
		for _, c := range m.ToolCalls {
			if _, used := answered[c.ID]; used {
				return fmt.Errorf("messages[%d]: tool call id %q is used twice; ids must be unique", i, c.ID)
			}
			answered[c.ID] = false
		}
	}
	return checkAnswered()
}

func checkMessage(m *llm.Message) error {
	switch m.Role {
	case llm.RoleSystem, llm.RoleUser, llm.RoleAssistant:
		if strings.TrimSpace(m.Content) == "" && len(m.Images) == 0 && len(m.ToolCalls) == 0 {
			return fmt.Errorf("the %s message is empty; give it content or leave it out", m.Role)
		}
	case llm.RoleTool:
	default:
		return fmt.Errorf("unknown role %q; use system, user, assistant or tool", m.Role)
	}
	if len(m.ToolCalls) > 0 && m.Role != llm.RoleAssistant {
		return fmt.Errorf("a %s message has tool calls; only an assistant's may", m.Role)
	}
	for _, c := range m.ToolCalls {
		if err := checkName("tool name", c.Name); err != nil {
			return err
		}
		if c.ID == "" {
			return fmt.Errorf("the call to %s has no id; its result needs one to refer to", c.Name)
		}
		if !isObject([]byte(c.Arguments)) {
			return fmt.Errorf("the arguments of tool call %q must be a JSON object, not %.80q", c.ID, c.Arguments)
		}
	}
	return nil
}

func checkTools(tools []llm.ToolSpec, choice llm.ToolChoice) error {
	offered := map[string]bool{}
	for i, t := range tools {
		if err := checkName("tool name", t.Name); err != nil {
			return fmt.Errorf("tools[%d]: %w", i, err)
		}
		if offered[t.Name] {
			return fmt.Errorf("tools[%d]: two tools are named %q; names must be unique", i, t.Name)
		}
		if len(t.Schema) > 0 && !isObject(t.Schema) {
			return fmt.Errorf("tools[%d]: the schema of %s must be a JSON object", i, t.Name)
		}
		offered[t.Name] = true
	}
	switch {
	case choice == "" || choice == llm.ToolsNone:
	case len(tools) == 0:
		return fmt.Errorf("tool choice %q needs tools, but none is offered", choice)
	case choice != llm.ToolsRequired && !offered[string(choice)]:
		return fmt.Errorf("tool choice %q names none of the tools offered", choice)
	}
	return nil
}

func checkName(what, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%s %.80q does not match the pattern '%s'", what, name, validName)
	}
	return nil
}

func isObject(data []byte) bool { return jsonx.First(data) == '{' && json.Valid(data) }
