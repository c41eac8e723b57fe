package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

type checkpointJSON struct {
	ID     string `json:"checkpoint_id"`
	Source string
	Next   []string
	Values struct{ Messages []map[string]any }
}

func checkpointsOf(m *machine, id string, flags ...string) []checkpointJSON {
	m.t.Helper()
	return printed[[]checkpointJSON](m.weft(append([]string{"threads", "history", id, "--json"}, flags...)...).exits(0))
}

func TestCommandsThatStartNoThreadNeedNoKeyAndCreateNoDatabase(t *testing.T) {
	m := newMachine(t, parrot())
	m.forgetProvider()
	m.weft("threads", "list").exits(0, "no threads").prints("")
	for _, line := range []string{"threads show t", "threads history t", "threads fork t", "threads delete t", "threads prune t --keep 1", "resume t"} {
		m.weft(strings.Fields(line)...).exits(1, `"t"`, "not found", "weft threads list")
	}
	for agent, node := range map[string]string{"assistant": "tools", "team": "researcher", "planner": "aggregator"} {
		m.weft("graph", "--agent", agent).exits(0).shows("flowchart", node)
	}
	m.weft("version").exits(0).shows("weft ")
	m.env["WEFT_MODEL"] = "deepseek:deepseek-flash"
	m.weft("doctor", "--offline").exits(1).shows("will be created", "FAIL", "DEEPSEEK_API_KEY")
	if entries, _ := os.ReadDir(m.home); len(entries) > 0 {
		t.Errorf("the home folder holds %v", entries)
	}
}

func TestShowGivesMessagesInTheProtocolsShapeWithoutAKey(t *testing.T) {
	m := newMachine(t, newsreader())
	m.weft("run", "--thread", "t", "cats").exits(0)
	m.forgetProvider()
	o := m.weft("threads", "show", "t", "--json").exits(0).shows(`"next":[]`, `"interrupts":[]`)
	var messages []struct {
		Type      string
		ToolCalls []struct{ Args map[string]string } `json:"tool_calls"`
	}
	if err := json.Unmarshal(printed[stateJSON](o).Values["messages"], &messages); err != nil || len(messages) != 4 ||
		messages[0].Type != "human" || messages[1].ToolCalls[0].Args["query"] != "cats" || messages[2].Type != "tool" || messages[3].Type != "ai" {
		o.failf("wrong messages: %v", err)
	}
}

func TestAThreadReadsTheSameWithoutItsGraph(t *testing.T) {
	m := newMachine(t, parrot())
	m.cfg = ownGraphs(t)
	m.weft("run", "--agent", "survey", "--thread", "t", "--input", `{"messages": ["hello"]}`).exits(3)
	with := printed[stateJSON](m.weft("threads", "show", "t", "--json").exits(0))
	m.cfg.Graphs = nil
	without := printed[stateJSON](m.weft("threads", "show", "t", "--json").exits(0))
	if len(with.Interrupts) != 2 || string(with.Values["notes"]) != `["tenant acme"]` || !reflect.DeepEqual(with, without) {
		t.Errorf("with the graph: %s\nwithout: %s", with, without)
	}
	m.weft("threads", "show", "t").exits(0).shows("agent survey", "[user]\nhello", "next: age, name", "How old?")
	m.weft("resume", "t").exits(1, `no agent "survey"`)
}

func TestListAndDeleteKeepToOneUser(t *testing.T) {
	m := newMachine(t, parrot())
	m.weft("run", "--thread", "旅行", "hi").exits(0)
	m.weft("run", "--thread", "work", "hi").exits(0)
	m.weft("run", "--thread", "work", "--user", "o'neil", "secret").exits(0, `--thread work --user 'o'\''neil'`)
	m.weft("threads", "list").exits(0).shows("THREAD  AGENT", "\nwork    assistant  idle", "\n旅行    assistant")
	m.weft("threads", "list", "--json", "--status", "error").exits(0).prints("[]\n")

	m.weft("threads", "delete", "work", "nope").exits(1, `"nope"`)
	m.weft("threads", "delete", "work").exits(0).prints("Deleted 1 thread.\n")
	m.weft("threads", "delete", "--all").exits(2, "--yes")
	m.weft("threads", "list", "--json").shows(`[{"thread_id":"旅行"`)
	m.weft("threads", "delete", "--all", "--yes", "--json").exits(0).prints(`{"deleted":1}` + "\n")
	m.weft("threads", "list", "--json").prints("[]\n")
	m.weft("threads", "show", "work", "--user", "o'neil").exits(0).shows("secret")
}

func TestHistoryForkAndPrune(t *testing.T) {
	m := newMachine(t, parrot())
	m.env["WEFT_DB"] = filepath.Join(m.home, "mine.db")
	m.weft("run", "--thread", "t", "one").exits(0)
	afterOne := checkpointsOf(m, "t")[0]
	m.weft("run", "--thread", "t", "two").exits(0)

	all := checkpointsOf(m, "t")
	if page := checkpointsOf(m, "t", "--before", all[1].ID, "--limit", "2"); len(all) != 6 || !reflect.DeepEqual(page, all[2:4]) || len(all[0].Values.Messages) != 4 {
		t.Fatalf("history %v, page %v", all, page)
	}
	m.weft("threads", "history", "t", "--limit", "1").exits(0, "--before "+all[0].ID).shows("CHECKPOINT", all[0].ID)
	if o := m.weft("threads", "show", "t", "--at", afterOne.ID).exits(0); strings.Contains(o.stdout, "two") {
		o.failf("it shows a later turn")
	}

	whole := strings.TrimSpace(m.weft("threads", "fork", "t").exits(0).stdout)
	m.weft("threads", "show", whole).shows("one", "two")
	m.weft("threads", "fork", "t", whole).exits(1, "exists already")
	m.weft("threads", "fork", "t", "early", "--at", "nope").exits(1, "no checkpoint", "weft threads history t")
	m.weft("threads", "fork", "t", "early", "--at", afterOne.ID).exits(0)
	m.wantCalls(2, 0)
	for _, flags := range [][]string{{"--thread", "early"}, {"--thread", whole, "--from", afterOne.ID}} {
		m.weft(append([]string{"run", "three"}, flags...)...).exits(0)
		if asked := m.lastAsked(); !strings.Contains(asked, "You said one") || strings.Contains(asked, "You said two") {
			t.Errorf("with %q the model got %q", flags, asked)
		}
	}

	m.weft("threads", "prune", "--all", "--max-age", "30d", "--json").exits(0).prints(`{"dropped":0}` + "\n")
	m.weft("threads", "prune", "t", "--keep", "2").exits(0).prints("Dropped 4 checkpoints.\n")
	m.weft("run", "--thread", "t", "four").exits(0)
	if asked := m.lastAsked(); !strings.Contains(asked, "one\nYou said one\ntwo\nYou said two\nfour") {
		t.Errorf("after pruning the model got %q", asked)
	}
}
