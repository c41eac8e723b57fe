package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/weft/weft/llm/llmtest"
)

// refusedSchema reports what makes providers refuse a whole request.
func refusedSchema(value any, isRoot bool) bool {
	node, isObject := value.(map[string]any)
	combined := node["anyOf"] != nil || node["oneOf"] != nil || node["allOf"] != nil
	if !isObject || isRoot && combined || node["type"] == "array" && node["items"] == nil || node["$ref"] != nil {
		return true
	}
	properties, _ := node["properties"].(map[string]any)
	for _, property := range properties {
		if refusedSchema(property, false) {
			return true
		}
	}
	return false
}

// fussyProvider stands before a provider, and refuses awkward tool schemas.
func fussyProvider(t *testing.T, address string) string {
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			Tools []struct{ Function struct{ Parameters any } }
		}
		if err := json.Unmarshal(body, &request); err != nil || len(request.Tools) != 2 {
			t.Errorf("want both tools in %s", body)
		}
		for _, tool := range request.Tools {
			if refusedSchema(tool.Function.Parameters, true) {
				http.Error(w, `{"error":{"message":"invalid schema"}}`, http.StatusBadRequest)
				return
			}
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnAwkwardSchemaStopsNoOtherTool(t *testing.T) {
	for name, schema := range map[string]string{
		"either-or": `"properties":{"url":{"type":"string"}},"anyOf":[{"required":["url"]},{"required":["path"]}]`,
		"oneOf":     `"oneOf":[{"properties":{"url":{"type":"string"}}},{"properties":{"path":{"type":"string"}}}]`,
		"no items":  `"properties":{"rows":{"type":"array"}}`,
		"true":      `"properties":{"value":true}`,
		"recursion": `"properties":{"parent":{"$ref":"#"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, llmtest.Script(llmtest.Call("ping", `{}`), llmtest.Say("It answers.")))
			m.env["OPENAI_BASE_URL"] = fussyProvider(t, m.env["OPENAI_BASE_URL"])
			var calls atomic.Int64
			handle := func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				calls.Add(1)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "pong"}}}, nil
			}
			tools := mcp.NewServer(&mcp.Implementation{Name: "files"}, nil)
			tools.AddTool(&mcp.Tool{Name: "ping", InputSchema: json.RawMessage(`{"type":"object"}`)}, handle)
			tools.AddTool(&mcp.Tool{Name: "attach", InputSchema: json.RawMessage(`{"type":"object",` + schema + `}`)}, handle)
			server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
			defer server.Close()

			config := m.write("weft.yaml", "mcp_servers:\n  files: {url: "+server.URL+"}\nagents:\n  clerk: {tools: [files]}\n")
			m.weft("run", "--config", config, "--agent", "clerk", "--model", "openai:any", "Ping it.").exits(0)
			if calls.Load() != 1 {
				t.Errorf("the server was called %d times, want 1", calls.Load())
			}
		})
	}
}
