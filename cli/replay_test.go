package cli_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/weft/weft/cli"
	"github.com/weft/weft/cli/internal/demo"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

// studio is a folder with a database, and a provider until it is stopped.
type studio struct {
	*testing.T
	env      map[string]string
	provider *llmtest.Server
}

func newStudio(t *testing.T) *studio {
	t.Chdir(t.TempDir())
	provider := llmtest.NewServer(firstWorkerRouter{demo.New()}, nil)
	t.Cleanup(provider.Close)
	return &studio{t, map[string]string{
		"WEFT_DB": "weft.db", "WEFT_MODEL": "openai:mock", "OPENAI_BASE_URL": provider.URL, "OPENAI_API_KEY": "key",
	}, provider}
}

// firstWorkerRouter is a model that always routes to the first worker.
type firstWorkerRouter struct{ llm.Model }

func (m firstWorkerRouter) Generate(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Response, error) {
	_, roster, routing := strings.Cut(req.Messages[0].Content, "the workers are:\n- ")
	if !routing {
		return m.Model.Generate(ctx, req, emit)
	}
	worker, _, _ := strings.Cut(roster, ":")
	return llmtest.Script(llmtest.Say(`{"next": "`+worker+`"}`)).Generate(ctx, req, emit)
}

// goOffline leaves no provider, no key and no database.
func (d *studio) goOffline() {
	d.provider.Close()
	d.env = map[string]string{"WEFT_DB": "other.db"}
}

// weft runs a command, checks its exit status, and returns stdout and then stderr.
func (d *studio) weft(status int, args ...string) string {
	d.Helper()
	var stdout, stderr strings.Builder
	got := cli.Run(d.Context(), args, cli.Config{
		Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr, Getenv: func(name string) string { return d.env[name] },
	})
	if got != status {
		d.Fatalf("weft %q exits with %d, not %d:\n%s%s", args, got, status, &stdout, &stderr)
	}
	if status == 0 {
		return stdout.String()
	}
	return stdout.String() + stderr.String()
}

func (d *studio) shows(output string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			d.Fatalf("the output lacks %q:\n%s", part, output)
		}
	}
}

func (d *studio) decode(output string, into any) {
	d.Helper()
	if err := json.Unmarshal([]byte(output), into); err != nil {
		d.Fatalf("%v in:\n%s", err, output)
	}
}

func (d *studio) save(name, text string) {
	d.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		d.Fatal(err)
	}
}

const officeTeam = `
agents:
  counter: {description: counts, instructions: You count., tools: [calculator]}
  scribe: {description: writes, instructions: You write.}
  office: {kind: supervisor, workers: [counter, scribe]}
`

func TestReplayOfATeamNeedsNoProviderKeyOrDatabase(t *testing.T) {
	d := newStudio(t)
	d.save("weft.yaml", officeTeam)
	d.weft(0, "run", "--agent", "office", "--thread", "t", "--max-handoffs", "1", "What is 6 * 7?")
	d.save("t.jsonl", d.weft(0, "threads", "export", "t"))
	d.goOffline()
	d.shows(d.weft(0, "replay", "t.jsonl"), "passed: 1 run")
	if made, _ := filepath.Glob("other.db*"); len(made) > 0 {
		t.Fatalf("the replay made %v", made)
	}
	d.save("weft.yaml", strings.Replace(officeTeam, "You count.", "You reckon.", 1))
	d.shows(d.weft(1, "replay", "t.jsonl"), "run 1, step 3, node counter/model", `-  - content: "You count."`, `+  - content: "You reckon."`)
	d.save("weft.yaml", strings.Replace(officeTeam, "[counter, scribe]", "[scribe]", 1))
	var report struct{ Difference struct{ Node string } }
	d.decode(d.weft(1, "replay", "--json", "t.jsonl"), &report)
	if report.Difference.Node != "supervisor" {
		t.Fatalf("the report is %+v", report)
	}
}

func TestReplayFindsTheConfigThatAThreadRemembers(t *testing.T) {
	d := newStudio(t)
	d.save("local.yaml", "agents:\n  researcher: {tools: [search_docs]}\n")
	d.weft(0, "run", "--config", "local.yaml", "--agent", "team", "--thread", "t", "Write about threads")
	d.weft(0, "threads", "export", "t", "--output", "t.jsonl")
	d.goOffline()
	d.shows(d.weft(0, "replay", "t.jsonl"), "passed")
}

func TestReplayGivesEachRunTheOptionsThatItHad(t *testing.T) {
	d := newStudio(t)
	d.weft(0, "run", "--thread", "t", "What is 1 + 1?")
	d.weft(3, "run", "--thread", "t", "--confirm", "calculator", "What is 6 * 7?")
	d.weft(0, "resume", "t", "--approve")
	d.weft(0, "run", "--thread", "t", "--max-calls", "1", "What is 2 + 2?")
	d.save("t.jsonl", d.weft(0, "threads", "export", "t"))
	d.goOffline()
	d.shows(d.weft(0, "replay", "t.jsonl"), "passed: 4 runs")
	d.shows(d.weft(1, "replay", "--agent", "nobody", "t.jsonl"), `no agent "nobody"`)
}

func TestReplayOpensNoDatabaseOfATool(t *testing.T) {
	d := newStudio(t)
	shop, err := sql.Open("sqlite", "shop.db")
	if err == nil {
		defer shop.Close()
		_, err = shop.ExecContext(t.Context(), "CREATE TABLE orders (id INTEGER)")
	}
	if err != nil {
		t.Fatal(err)
	}
	config := "tools:\n  sql_query: {dsn: shop.db}\nagents:\n  clerk: {tools: [calculator, sql_query]}\n"
	d.save("weft.yaml", config)
	d.weft(0, "run", "--agent", "clerk", "--thread", "t", "What is 6 * 7?")
	d.save("t.jsonl", d.weft(0, "threads", "export", "t"))
	d.goOffline()
	d.save("weft.yaml", strings.Replace(config, "shop.db", "gone.db", 1))
	d.shows(d.weft(0, "replay", "t.jsonl"), "passed")
}

func TestReplayConnectsToNoMCPServer(t *testing.T) {
	t.Run("without instructions", func(t *testing.T) { replayWithoutMCPServer(t, "") })
	t.Run("with instructions", func(t *testing.T) { replayWithoutMCPServer(t, "Count in boxes.") })
}

func replayWithoutMCPServer(t *testing.T, instructions string) {
	d := newStudio(t)
	tools := mcp.NewServer(&mcp.Implementation{Name: "shop"}, &mcp.ServerOptions{Instructions: instructions})
	mcp.AddTool(tools, &mcp.Tool{Name: "stock", Description: "Count the stock."},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return nil, nil, nil
		})
	shop := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	defer shop.Close()
	config := "mcp_servers:\n  shop: {url: " + shop.URL + "}\nagents:\n  clerk: {tools: [shop, calculator]}\n"
	d.save("weft.yaml", config)
	d.weft(0, "run", "--agent", "clerk", "--thread", "t", "What is 6 * 7?")
	d.save("t.jsonl", d.weft(0, "threads", "export", "t"))
	d.goOffline()
	shop.Close()
	d.shows(d.weft(0, "replay", "t.jsonl"), "passed")
	d.save("weft.yaml", strings.Replace(config, ", calculator", "", 1))
	d.shows(d.weft(1, "replay", "t.jsonl"), `-    name: "calculator"`)
}
