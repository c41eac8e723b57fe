package mcp_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tool/mcp"
)

// serveByHand is a server of 2024. It prints $AT_START and $BEFORE_RESULT, and
// does what $UNKNOWN says at a method that it does not know.
func serveByHand() {
	fmt.Print(os.Getenv("AT_START"))
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		expect.Must(0, json.Unmarshal(lines.Bytes(), &request))
		reply := func(result string) { fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result) }
		switch request.Method {
		case "initialize":
			reply(`{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"old","version":"1"}}`)
		case "notifications/initialized":
		case "tools/list":
			reply(`{"tools":[{"name":"ticket","inputSchema":{"type":"object"}}]}`)
		case "tools/call":
			fmt.Print(os.Getenv("BEFORE_RESULT"))
			reply(`{"content":[{"type":"text","text":"MCP-OK"}]}`)
		default:
			if os.Getenv("UNKNOWN") == "hang" {
				_, _ = io.Copy(io.Discard, os.Stdin)
			}
			os.Exit(1)
		}
	}
}

func callByHand(t *testing.T, variable, value string) {
	cfg := stdio("by hand")
	cfg.Env[variable] = value
	client, tools := connect(t, cfg)
	expect.Equal(t, client.Instructions(), "")
	for range 2 {
		expect.Equal(t, expect.Must(tools["ticket"].Run(t.Context(), nil)).Content, "MCP-OK")
	}
}

func TestAServerThatCannotTakeAnUnknownMethodConnects(t *testing.T) {
	for _, reaction := range []string{"hang", "exit"} {
		t.Run(reaction, func(t *testing.T) { callByHand(t, "UNKNOWN", reaction) })
	}
}

func TestAServerWithoutTheOldHandshakeConnects(t *testing.T) {
	overStdio := stdio("stdio")
	overStdio.Env["VERSIONS"] = "2026-07-28"
	overHTTP, _ := startHTTP(t, true, "VERSIONS=2026-07-28")
	for _, cfg := range []mcp.Config{overStdio, overHTTP} {
		client, tools := connect(t, cfg)
		expect.Equal(t, expect.Must(tools["files_read"].Run(t.Context(), nil)).Content, "files_read")
		expect.Has(t, client.Instructions(), "add, die, empty, env, fail, … advises:\nAdd whole numbers only.")
	}
}

func TestALogLineOnStdoutIsSkipped(t *testing.T) {
	for name, text := range map[string]string{
		"a greeting":       "ticket server 1.2 is ready\n",
		"a tag":            "[db] one row read\n",
		"a log in JSON":    `{"level":"info","id":1,"msg":"ready"}` + "\n",
		"other JSON":       "42\n[1, 2]\nnull\n\"text\"\n[]\n{\n  \"port\": 1\n}\n",
		"colours and CRLF": "\x1b[32m就绪\x1b[0m\r\n\r\n",
		"another encoding": "\xbe\xcd\xd0\xf7\n",
		"no line break":    "Loading...",
		"a quoted message": `upstream: {"jsonrpc":"2.0","id":3,"result":{"content":[{"type":"text","text":"wrong"}]}}` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			callByHand(t, "AT_START", text)
			callByHand(t, "BEFORE_RESULT", text)
		})
	}
}

func TestAServerThatIsDownIsToldFromAMistake(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()
	misspelt := stdio("stdio")
	misspelt.Allow = []string{"sum"}
	for _, c := range []struct {
		cfg  mcp.Config
		down bool
	}{{mcp.Config{URL: down.URL}, true}, {stdio("broken"), true}, {misspelt, false}, {mcp.Config{URL: "nowhere"}, false}} {
		_, err := mcp.Connect(t.Context(), c.cfg)
		if err == nil || errors.Is(err, mcp.ErrUnavailable) != c.down {
			t.Errorf("%+v gave %v", c.cfg, err)
		}
	}
}
