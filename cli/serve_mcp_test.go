package cli_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAnMCPServerThatIsDownStopsOnlyItsOwnAgents(t *testing.T) {
	var up atomic.Bool
	tools := mcp.NewServer(&mcp.Implementation{Name: "tickets"}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil)
	tickets := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer tickets.Close()
	m := newMachine(t, parrot())
	path := m.write("weft.yaml", "mcp_servers:\n  tickets: {url: "+tickets.URL+"}\nagents:\n  assistant: {}\n  desk: {tools: [tickets]}\n")
	m.weft("run", "--config", path, "--agent", "desk", "hi").exits(1, "mcp_servers.tickets", "unavailable")

	s := m.serving("--config", path)
	const toDesk = `{"session_id": "d", "agent": "desk", "user_message": "any tickets?"}`
	s.expect(t, "ann", "POST /chat", chatJSON("a", "2+2?"), http.StatusOK, "2+2?")
	s.expect(t, "ann", "POST /chat", toDesk, http.StatusInternalServerError, "until its MCP server is back")
	up.Store(true)
	s.expect(t, "ann", "POST /chat", toDesk, http.StatusOK, "any tickets?")
}
