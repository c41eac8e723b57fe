package cli_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

// verdicts returns the doctor's status and detail for each "kind name".
func verdicts(o outcome) map[string]string {
	o.t.Helper()
	found := map[string]string{}
	for _, c := range printed[[]struct{ Status, Kind, Name, Detail string }](o) {
		found[c.Kind+" "+c.Name] = c.Status + " " + c.Detail
	}
	return found
}

func TestDoctorTriesTheModelAndSearch(t *testing.T) {
	m := newMachine(t, parrot())
	want := func(o outcome, part, status, detail string) {
		t.Helper()
		if got := verdicts(o)[part]; !strings.HasPrefix(got, status) || !strings.Contains(got, detail) || strings.Contains(o.stdout, mockKey) {
			o.failf("%s is %q, want %s with %q", part, got, status, detail)
		}
	}
	const model = "model openai:gpt-4o-mini"
	want(m.weft("doctor", "--json", "--offline").exits(0), model, "set", "")
	m.wantCalls(0, 0)

	o := m.weft("doctor", "--json").exits(0)
	want(o, model, "ok", "")
	want(o, "tool web_search", "ok", "searxng")
	want(o, "tool run_python", "", "sandbox")
	want(o, "provider deepseek", "off", "DEEPSEEK_API_KEY")
	m.wantCalls(1, 1)

	limited := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }))
	defer limited.Close()
	m.env["OPENAI_API_KEY"], m.env["SEARXNG_URL"] = "sk-wrong-wrong-wrong", limited.URL
	o = m.weft("doctor", "--json").exits(1)
	want(o, model, "FAIL", "OPENAI_API_KEY")
	want(o, "tool web_search", "warn", "TAVILY_API_KEY")

	path := m.write("search.yaml", "tools: {web_search: {backends: [{name: searxng, base_url: '"+limited.URL+"'}]}}")
	want(m.weft("doctor", "--json", "--config", path).exits(1), "tool web_search", "warn", "searxng")
	path = m.write("mcp.yaml", "mcp_servers:\n  tickets:\n    command: ./missing\n")
	want(m.weft("doctor", "--json", "--offline", "--config", path).exits(1), "mcp tickets", "FAIL", "missing")
	path = m.write("bad.yaml", "\nagnets: {}\n")
	want(m.weft("doctor", "--json", "--config", path).exits(1), "config "+path, "FAIL", "bad.yaml:2")
}

func TestInitWritesAFileThatWorksAndNeverOverwrites(t *testing.T) {
	m := newMachine(t, parrot())
	m.process("init").exits(0).shows("weft.yaml")
	path := filepath.Join(m.home, "weft.yaml")
	m.weft("run", "hi", "--config", path).exits(0).prints("You said hi\n")
	m.weft("init", "--config", path).exits(1, "exists")
	if schema := printed[map[string]json.RawMessage](m.weft("init", "--schema").exits(0)); schema["properties"] == nil {
		t.Errorf("the schema is %s", schema)
	}
}
