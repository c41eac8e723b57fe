package cli_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

const fibonacciTask = "开发一个Python函数计算斐波那契数列，并编写使用说明文档"

func routeTo(next, task string) llmtest.Reply {
	return llmtest.Say(fmt.Sprintf(`{"next": %q, "reason": "it is time for %[1]s", "task": %q}`, next, task))
}

func teamReplies() []llmtest.Reply {
	return []llmtest.Reply{
		routeTo("researcher", "find news"), llmtest.Call("web_search", `{"query": "news"}`), llmtest.Say("Raw notes."),
		routeTo("writer", "write it up"), llmtest.Say("The article."), routeTo("FINISH", ""),
	}
}

func plannerReplies() []llmtest.Reply {
	return []llmtest.Reply{
		llmtest.Say(`{"subtasks": [{"id": "1", "description": "编写函数", "assignee": "code_agent", "depends_on": []},
			{"id": "2", "description": "编写文档", "assignee": "writing_agent", "depends_on": ["1"]}]}`),
		llmtest.Call("run_python", `{"code": "print(55)"}`), llmtest.Say("def fib(n): ..."), llmtest.Say("使用说明：调用 fib。"),
	}
}

func wantReport(o outcome) {
	o.t.Helper()
	o.shows("# 任务完成报告", "原始任务: "+fibonacciTask, "### 子任务: 编写函数", "执行者: code_agent", "def fib(n)",
		"### 子任务: 编写文档", "执行者: writing_agent", "使用说明：调用 fib。")
	if !strings.HasPrefix(o.stdout, "# 任务完成报告") || strings.Count(o.stdout, "def fib(n)") != 1 {
		o.failf("stdout holds more than the report")
	}
}

func TestATeamPrintsItsAnswerOnceAndItsWorkAsProgress(t *testing.T) {
	m := newMachine(t, llmtest.Script(teamReplies()...))
	m.weft("run", "--agent", "team", "news?").
		exits(0, "supervisor → researcher: it is time for researcher", "researcher | Raw notes.", "→ web_search").prints("The article.\n")
}

func TestTheHandoffCapEndsATeamCleanly(t *testing.T) {
	m := newMachine(t, llmtest.Script(teamReplies()...))
	turn := printed[turnJSON](m.weft("run", "--agent", "team", "--max-handoffs", "1", "--json", "news?").exits(0))
	if turn.Status != "limited" || !strings.HasPrefix(turn.Answer, "Raw notes.") || !strings.Contains(turn.Answer, "handoffs") {
		t.Errorf("got %+v", turn)
	}
}

func TestThePlannerReportsInChinese(t *testing.T) {
	m := newMachine(t, llmtest.Script(plannerReplies()...))
	wantReport(m.weft("run", "--agent", "planner", fibonacciTask).exits(0, "subtask 1 → code_agent: 编写函数", "→ run_python", "subtask 2 is done"))
}

func TestResumeRedoesOnlyAFailedSubtask(t *testing.T) {
	replies := plannerReplies()
	m := newMachine(t, llmtest.Script(replies[0], replies[1], replies[2], llmtest.Fail(llm.ErrRequest), replies[3]))
	input := fmt.Sprintf(`{"task": %q}`, fibonacciTask)
	m.weft("run", "--agent", "planner", "--thread", "t", "--input", input).exits(0, "subtask 2 failed", "Go on with: weft resume t")
	wantReport(m.weft("resume", "t").exits(0))
	m.wantCalls(5, 0)
}

func TestAfterAKillOnlyTheCallInFlightIsRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		text     string
		replies  []llmtest.Reply
		searches int64
		check    func(outcome)
	}{
		"team":    {"news?", teamReplies(), 1, func(o outcome) { o.prints("The article.\n") }},
		"planner": {fibonacciTask, plannerReplies(), 0, wantReport},
	} {
		for fatal := range c.replies {
			t.Run(fmt.Sprintf("%s at call %d", name, fatal), func(t *testing.T) {
				var calls atomic.Int64
				reached := make(chan struct{})
				m := newMachine(t, llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply {
					n := int(calls.Add(1)) - 1
					if n == fatal {
						close(reached)
						return llmtest.Reply{Wait: t.Context().Done()}
					} else if n > fatal {
						n--
					}
					return c.replies[min(n, len(c.replies)-1)]
				}))
				cmd := m.command("run", "--agent", name, "--thread", "t", c.text)
				wait := m.start(cmd)
				ended := make(chan outcome)
				go func() { ended <- wait() }()
				select {
				case o := <-ended:
					o.failf("it ended before the call")
				case <-reached:
				}
				if err := cmd.Process.Kill(); err != nil {
					t.Error(err)
				}
				<-ended

				c.check(m.weft("resume", "t").exits(0))
				m.wantCalls(len(c.replies)+1, c.searches)
				if requests := m.model.Requests(); textOf(requests[fatal]) != textOf(requests[fatal+1]) {
					t.Error("the first call after the kill is not the one that was in flight")
				}
			})
		}
	}
}
