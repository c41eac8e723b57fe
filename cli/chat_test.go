package cli_test

import (
	"strings"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

func TestAPipedChatTakesALineATurn(t *testing.T) {
	m := newMachine(t, parrot())
	m.pipe("one\r\n\n/what\n\xc4\xe3\xba\xc3", "chat", "--thread", "t").exits(0, "/resume", "weft chat --thread t").prints("You said one\nYou said 你好\n")
	if !strings.Contains(m.lastAsked(), "You said one") {
		t.Error("the second turn lacks the first")
	}
	m.pipe("\xff\xfea\x00\r\x00\n\x00\x0a\x4e", "chat").exits(0).prints("You said a\nYou said 上\n")
	m.pipe("/new\n/resume\n/etc/hosts\n/exit\nnever", "chat", "--thread", "t").exits(0, "nothing to resume").prints("You said /etc/hosts\n")
	if strings.Contains(m.lastAsked(), "You said one") {
		t.Error("/new kept the conversation")
	}
}

func TestChatAsksForApprovalInPlace(t *testing.T) {
	m := newMachine(t, newsreader())
	script := "cats\n\nyes but not now\ny\n" + "dogs\ne {\ne {\"query\": \"wolves\"}\n" + "mice\nn too small\n" + "owls\n"
	m.pipe(script, "chat", "--thread", "t", "--confirm", "web_search").
		exits(3, "query: cats", "not JSON", "weft resume t --approve").shows("about cats", "about wolves", "too small")
	m.wantCalls(7, 2)
	m.pipe("y\n", "chat", "--thread", "t").exits(0, "query: owls").prints("Found: about owls\n")
}

func TestAPipedChatStopsAtAFailure(t *testing.T) {
	m := newMachine(t, llmtest.Script(llmtest.Fail(llm.ErrQuota), llmtest.Say("Now it works.")))
	m.pipe("one\ntwo\n", "chat", "--thread", "t").exits(1, "credit", "weft resume t")
	m.pipe("/resume\n", "chat", "--thread", "t").exits(0, "unfinished").prints("Now it works.\n")
}

func TestExitIsNoAnswerToAQuestion(t *testing.T) {
	m := newMachine(t, parrot())
	m.cfg = ownGraphs(t)
	m.pipe("hello\n/exit\n", "chat", "--agent", "survey", "--thread", "t").exits(3)
	if open := printed[stateJSON](m.weft("threads", "show", "t", "--json")).Interrupts; len(open) != 2 {
		t.Errorf("%d questions are open, want both", len(open))
	}
}
