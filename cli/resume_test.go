package cli_test

import (
	"strings"
	"testing"

	"github.com/weft/weft/llm/llmtest"
)

func TestAConfirmedToolWaitsInEveryTurn(t *testing.T) {
	m := newMachine(t, newsreader())
	turn := printed[turnJSON](m.weft("run", "--thread", "t", "--confirm", "web_search", "cats", "--json").exits(3, "query: cats", "weft resume t --approve"))
	if turn.Status != "interrupted" || len(turn.Interrupts) != 1 || !strings.Contains(string(turn.Interrupts[0].Value), `"action_requests"`) {
		t.Fatalf("got %+v", turn)
	}
	m.weft("resume", "t").exits(3, turn.Interrupts[0].ID)
	m.weft("resume", "t", "--edit", `{"q": 1}`).exits(1, "refused", "still waits")
	m.weft("resume", "t", "--answer", `"yes"`).exits(1, "still waits")
	m.weft("resume", "t", "--approve", "--user", "bob").exits(1, "not found")
	m.wantCalls(1, 0)
	m.weft("resume", "t", "--approve").exits(0).prints("Found: about cats\n")
	m.weft("resume", "t", "--approve").exits(1, "waits for no answer")
	m.wantCalls(2, 1)

	m.weft("run", "--thread", "t", "dogs", "--confirm", "calculator").exits(3)
	m.weft("resume", "t", "--edit", `{"query": "wolves"}`).exits(0).prints("Found: about wolves\n")
	m.weft("run", "--thread", "t", "mice").exits(3)
	m.weft("resume", "t", "--reject", "太贵了").exits(0).shows("太贵了")
	m.wantCalls(6, 2)
	m.weft("run", "--thread", "t", "owls", "--drop-approvals").exits(0).prints("Found: about owls\n")
}

func TestAReviewedResultCanBeReplaced(t *testing.T) {
	m := newMachine(t, newsreader())
	m.weft("run", "--thread", "t", "--review", "web_search", "cats").exits(3, "https://news.example/1").prints("")
	m.pipe(`{"result": "nothing new"}`, "resume", "t", "--edit", "-").exits(0).prints("Found: nothing new\n")
	m.wantCalls(2, 1)
	if strings.Contains(m.lastAsked(), "news.example") {
		t.Error("the model saw the result that was replaced")
	}
}

func TestSeveralRequestsAreAnsweredByIDOrAllAtOnce(t *testing.T) {
	search := llmtest.Call("web_search", `{"query": "a"}`).Call("web_search", `{"query": "b"}`).Call("web_search", `{"query": "c"}`)
	m := newMachine(t, llmtest.Script(search, llmtest.Say("Done.")))
	open := printed[turnJSON](m.weft("run", "--thread", "t", "--confirm", "web_search", "go", "--json").exits(3, "--id")).Interrupts
	m.weft("resume", "t", "--edit", `{"query": "x"}`).exits(1, "still waits on 3", "--id")
	m.weft("resume", "t", "--approve", "--id", "zz").exits(1, "still waits", open[2].ID)
	if left := printed[turnJSON](m.weft("resume", "t", "--reject", "no", "--id", open[1].ID[:8], "--json").exits(3)).Interrupts; len(left) != 2 {
		t.Fatalf("%d requests are left", len(left))
	}
	m.wantCalls(1, 0)
	m.weft("resume", "t", "--approve").exits(0).prints("Done.\n")
	m.wantCalls(2, 2)
	if strings.Contains(m.lastAsked(), "about b") {
		t.Error("the rejected call ran")
	}
}

func TestAForkAsksAgainBeforeAConfirmedTool(t *testing.T) {
	m := newMachine(t, newsreader())
	m.weft("run", "--thread", "t", "--confirm", "web_search", "cats").exits(3)
	at := checkpointsOf(m, "t")[0].ID
	m.weft("resume", "t", "--approve").exits(0)
	m.weft("threads", "fork", "t", "copy", "--at", at).exits(0).prints("copy\n")
	m.weft("resume", "copy").exits(3)
	m.weft("resume", "t", "--from", at).exits(3)
	m.wantCalls(2, 1)
}

func TestADecisionHoldsAfterItsRuleIsRemoved(t *testing.T) {
	m := newMachine(t, newsreader())
	for want, flags := range map[string][]string{"A person rejected this call": {"--reject", "no"}, "about dogs": {"--edit", `{"query": "dogs"}`}} {
		path := m.write("weft.yaml", "agents:\n  assistant:\n    approvals: [{tool: web_search, confirm: true}]\n")
		m.weft("run", "--thread", "t", "--config", path, "cats").exits(3)
		m.write("weft.yaml", "")
		m.weft(append([]string{"resume", "t"}, flags...)...).exits(0).shows(want)
	}
	m.wantCalls(4, 1)
}
