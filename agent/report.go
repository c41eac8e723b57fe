package agent

import (
	"fmt"
	"strings"

	"github.com/weft/weft/internal/text/lang"
)

// report puts a plan's results together as Markdown, in plan order.
func report(l lang.Language, s PlannerState) string {
	var b strings.Builder
	fmt.Fprintf(&b, l.Pick("# Task report\n\nOriginal task: %s", "# 任务完成报告\n\n原始任务: %s"), s.Task)
	for _, sub := range s.Plan {
		title := strings.Join(strings.Fields(sub.Description), " ")
		fmt.Fprintf(&b, l.Pick("\n\n### Subtask: %s\n\nAssignee: %s\n\n", "\n\n### 子任务: %s\n\n执行者: %s\n\n"), title, sub.Assignee)
		r := s.Results[sub.ID]
		switch r.Status {
		case SubtaskFailed:
			b.WriteString(l.Pick("Failed: ", "失败: "))
		case SubtaskSkipped:
			b.WriteString(l.Pick("Skipped: ", "已跳过: "))
		}
		b.WriteString(strings.TrimSpace(r.Output))
	}
	return b.String()
}
