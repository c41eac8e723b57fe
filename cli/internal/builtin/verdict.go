package builtin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/lang"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/python"
)

// Verdict returns middleware that ends each turn's answer with a line on whether
// the code ran. The line comes from the results of run_python, whatever the model
// claims. The answer is a new message, so the model's own stays as it was written.
func Verdict() agent.Middleware {
	return agent.Middleware{Name: "verdict", AfterTurn: appendVerdict, Model: coderRequest}
}

// keyVerdict marks, in its Metadata, an answer that repeats the model's reply.
const keyVerdict = "verdict"

func appendVerdict(ctx context.Context, messages []llm.Message) (*weft.Command, error) {
	reply, ok := agent.Reply(messages)
	if !ok {
		return nil, nil
	}
	request, turn := "", messages
	for i, m := range slices.Backward(messages) {
		if m.Role == llm.RoleUser {
			request, turn = m.Content, messages[i+1:]
			break
		}
	}
	answer := llm.Assistant(closeFence(reply.Content) + "\n\n" + verdict(lang.Of(ctx, request), turn))
	answer.Name, answer.Limit, answer.Metadata = reply.Name, reply.Limit, map[string]string{keyVerdict: "true"}
	return weft.Update(agent.Messages.Append(answer)), nil
}

// coderRequest hides the verdicts, which keeps later turns from paying for a reply
// twice, and the model from learning to write the line itself. It has a turn begin
// by running code, as a small model would rather guess what its code prints, and has
// a first failure fixed, as it would rather explain that.
func coderRequest(ctx context.Context, call *agent.ModelRequest, next agent.ModelHandler) (*llm.Response, error) {
	call.Messages = slices.DeleteFunc(call.Messages, func(m llm.Message) bool { return m.Metadata[keyVerdict] != "" })
	mustRun, results := false, 0
	for i, m := range call.Messages {
		failed := m.Name == "run_python" && m.IsError && m.Artifact != nil
		switch m.Role {
		case llm.RoleUser:
			results = 0
		case llm.RoleTool:
			results++
		}
		if failed {
			call.Messages[i].Content += "\nFix the code, or use a faster method if it was too slow, and run it again."
		}
		mustRun = m.Role == llm.RoleUser || failed && results == 1
	}
	if mustRun && slices.ContainsFunc(call.Tools, isPython) {
		call.ToolChoice = llm.ToolsRequired
	}
	return next(ctx, call)
}

func isPython(t *tool.Tool) bool { return t.Name == "run_python" }

// closeFence ends a code block that a reply left open, which would swallow the verdict.
func closeFence(text string) string {
	open := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			open = !open
		}
	}
	if open {
		return text + "\n```"
	}
	return text
}

func verdict(l lang.Language, turn []llm.Message) string {
	var last *llm.Message
	var exit *python.Execution // of the last call, if its code ran
	ran := false
	for i := range turn {
		if m := &turn[i]; m.Role == llm.RoleTool && m.Name == "run_python" {
			last, exit = m, nil
			if jsonx.Unmarshal(m.Artifact, &exit) != nil {
				exit = nil
			}
			ran = ran || exit != nil
		}
	}
	switch {
	case last == nil:
		return l.Pick("Code check: the code never ran, as the model did not call run_python.", "代码检查: 代码未运行，模型没有调用 run_python。")
	case exit == nil && (!last.IsError || strings.HasPrefix(last.Content, "The tool ran")):
		// A review that edits or withholds a result drops its artifact.
		return l.Pick("Code check: the outcome is unknown, as a person changed or withheld the result.", "代码检查: 结果未知，运行结果被人工修改或拦下。")
	case exit == nil && ran:
		return l.Pick("Code check: earlier code ran, but the last never ran: ", "代码检查: 之前的代码运行过，但最后一版未运行: ") + oneLine(last.Content)
	case exit == nil:
		return l.Pick("Code check: the code never ran: ", "代码检查: 代码未运行: ") + oneLine(last.Content)
	case exit.Limit != "":
		return fmt.Sprintf(l.Pick("Code check: the code ran and failed, stopped at its %s limit.", "代码检查: 代码运行失败，因超出限制（%s）被终止。"), exit.Limit)
	case exit.ExitCode != 0:
		return fmt.Sprintf(l.Pick("Code check: the code ran and failed (exit code %d).", "代码检查: 代码运行失败（退出码 %d）。"), exit.ExitCode)
	}
	return l.Pick("Code check: the code ran successfully (exit code 0).", "代码检查: 代码已运行成功（退出码 0）。")
}

func oneLine(text string) string {
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(text), " "))
}
