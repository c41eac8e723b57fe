package config

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/schema"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

// CheckCall reports why the agent, or one below it, could not make a tool call that a
// thread waits in. It says nothing of a tool that only a connection could describe.
func (a *Agent) CheckCall(call llm.ToolCall) error {
	i := slices.IndexFunc(a.known, func(t *tool.Tool) bool { return t.Name == call.Name })
	isFileTool := transcript.IsFileTool(call.Name)
	switch {
	case i >= 0:
	case a.hasUnknown || isFileTool || slices.Contains(a.Tools, call.Name):
		return nil
	default:
		return fmt.Errorf("it waits in a call of %s, which the agent no longer has", call.Name)
	}
	known := a.known[i]
	if err := known.ValidateArguments(schema.MendArguments(known.Schema, call.Arguments)); err != nil {
		return fmt.Errorf("it waits in a call of %s, and %w", call.Name, err)
	}
	return nil
}
