package cli_test

import (
	"context"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

func TestCSVIsSafeInASpreadsheet(t *testing.T) {
	m := newMachine(t, parrot())
	safe := map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		`a;=1,"+2`: `a;'=1,"'+2`, "张三": "张三", "a-b@example.com": "a-b@example.com",
	}
	var want, got []string
	for owner, cell := range safe {
		m.weft("run", "--user="+owner, "hi").exits(0)
		want = append(want, cell)
	}
	text, marked := strings.CutPrefix(m.weft("usage", "--csv", "--by", "owner").exits(0).stdout, "\ufeff")
	expect.Equal(t, marked, true)
	rows := expect.Must(csv.NewReader(strings.NewReader(text)).ReadAll())
	expect.Equal(t, strings.Join(rows[0][:2], " "), "owner calls")
	for _, row := range rows[1:] {
		got = append(got, row[0])
		expect.Equal(t, row[1], "1")
	}
	slices.Sort(want)
	slices.Sort(got)
	expect.Equal(t, strings.Join(got, "\n"), strings.Join(want, "\n"))
	m.weft("usage", "--by", "week").exits(2, "day, owner, agent or model")
	m.weft("usage", "--csv", "--json").exits(2, "not both")
}

func TestTheOperatorsCommandsReachARunningServer(t *testing.T) {
	asked := make(chan struct{})
	m := newMachine(t, llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		switch req.Messages[len(req.Messages)-1].Content {
		case "hold":
			close(asked)
			return llmtest.Reply{Text: "late", Wait: t.Context().Done()}
		case "fail":
			return llmtest.Fail(llm.ErrAuth)
		}
		return llmtest.Say("ok")
	}))
	m.weft("operator", "limits", "local", "--daily-cost", "1").exits(1, "--db")
	s := m.serving()
	s.expect(t, "anyone", "POST /chat", chatJSON("t", "hi"), 200, "ok")
	s.expect(t, "anyone", "POST /threads/t/feedback", `{"score": 0.5}`, 200, "")
	s.expect(t, "anyone", "POST /chat", chatJSON("t", "fail"), 502, "")
	m.weft("usage", "--by", "agent").exits(0).shows("RUNS", "SCORE", "assistant", "0.50 (1)", "total")
	m.weft("operator", "failures").exits(0).shows("local", "assistant", "model", "failed", "provider_key")
	m.weft("operator", "failures", "--csv", "--user", "bob").exits(0).prints("\ufeffat,run_id,owner,agent,model,node,kind,cause\r\n")

	var run struct {
		ID string `json:"run_id"`
	}
	s.send("anyone", "POST /threads/u/runs", runJSON("hold"), &run)
	<-asked
	m.weft("operator", "runs").exits(0).shows(run.ID, "running")
	m.weft("operator", "limits", "local", "--daily-cost", "0", "--running-runs", "none").exits(0).shows("local", "0", "default", "none")
	m.weft("operator", "stop", run.ID).exits(0, "local")
	s.send("anyone", "GET /threads/u/runs/"+run.ID+"/join", "", nil)
	s.expect(t, "anyone", "GET /threads/u/runs/"+run.ID, "", 200, `"interrupted"`)
	s.expect(t, "anyone", "POST /chat", chatJSON("t", "hi"), 429, "operator")
	m.weft("operator", "stop", run.ID).exits(1, "operator runs")

	m.weft("operator", "limits", "local", "--daily-cost", "default", "--json").exits(0).prints(`{"owners":{"local":{"running_runs":-1}}}` + "\n")
	m.weft("operator", "limits", "local", "--queued-runs", "0").exits(2, "cannot be 0")
	m.weft("operator", "limits", "local", "--daily-cost", "NaN").exits(2, "none")
	m.weft("operator", "limits", "--reset").exits(2, "OWNER")
	m.weft("operator", "limits", "local", "--reset").exits(0)
	m.weft("operator", "limits").exits(0, "the server's limits")
}
