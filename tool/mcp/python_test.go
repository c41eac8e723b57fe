package mcp_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tool/mcp"
)

const pythonServer = "testdata/server.py"

// pythonWith returns an interpreter that has the "old" or the "new" Python SDK.
func pythonWith(t *testing.T, release string) string {
	variable := "WEFT_TEST_MCP_" + strings.ToUpper(release)
	python := os.Getenv(variable)
	switch {
	case python == "" && os.Getenv("CI") == "true":
		t.Fatalf("%s is not set", variable)
	case python == "":
		t.Skipf("set %s to the python of a venv that has testdata/requirements-%s.txt", variable, release)
	}
	return python
}

func startPythonHTTP(t *testing.T, python string) mcp.Config {
	cmd := exec.CommandContext(t.Context(), python, pythonServer, "--http")
	stdout := expect.Must(cmd.StdoutPipe())
	expect.Must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var port int
	expect.Must(fmt.Fscanln(stdout, &port))
	return mcp.Config{URL: fmt.Sprintf("http://127.0.0.1:%d/mcp", port)}
}

func TestServersOnThePythonSDK(t *testing.T) {
	for _, release := range []string{"old", "new"} {
		t.Run(release+" on stdio", func(t *testing.T) {
			checkShop(t, mcp.Config{Command: pythonWith(t, release), Args: []string{pythonServer}})
		})
		t.Run(release+" on HTTP", func(t *testing.T) { checkShop(t, startPythonHTTP(t, pythonWith(t, release))) })
	}
}

func checkShop(t *testing.T, cfg mcp.Config) {
	client, tools := connect(t, cfg)
	expect.Has(t, client.Instructions(), "Prices are in yuan.")
	for name, want := range map[string]string{
		"count": "4711", "names": "sencha", "teas": "sencha", "cheapest": "oolong", "cha_xun_tian_qi": "晴",
	} {
		res, err := tools[name].Run(t.Context(), nil)
		if err != nil || strings.Count(res.Content, want) != 1 {
			t.Errorf("%s gave %q, %v; want %q once", name, res.Content, err, want)
		}
	}
	expect.Equal(t, tools["cha_xun_tian_qi"].Description, "查询天气: Gives the weather.")
}
