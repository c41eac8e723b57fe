package server

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestTheOpenAPIDocumentIsTheRoutes(t *testing.T) {
	s := newSite(t)
	var doc struct {
		Paths map[string]map[string]struct {
			Summary     string
			Security    *[]any
			Parameters  []struct{ Name, In string }
			RequestBody json.RawMessage
		}
	}
	must(0, json.Unmarshal([]byte(s.anonymous().get("/openapi.json").is(200).body), &doc))
	operations := 0
	for path, methods := range doc.Paths {
		for method, op := range methods {
			operations++
			filled := path
			for _, p := range op.Parameters {
				filled = strings.Replace(filled, "{"+p.Name+"}", "x", 1)
			}
			request := strings.ToUpper(method) + " " + filled
			if got := s.anonymous().do(request, "").lacks("there is no route"); (got.status == 401) != (op.Security == nil) {
				got.failf("the document's security is %v", op.Security)
			}
			if strings.Contains(filled, "{") || op.Summary == "" {
				t.Errorf("%s lacks a parameter or a summary", request)
			}
			if got := s.as("dev", "developer").direct(request, "{", false); op.RequestBody == nil && strings.Contains(got.body, "the body") {
				got.failf("the document says that it has no body")
			}
		}
	}
	if operations != len(new(Server).routes()) {
		t.Errorf("%d operations for %d routes", operations, len(new(Server).routes()))
	}
	s.as("alice").get("/nowhere").is(404, "/openapi.json")
}

func TestMetricsCountAndNameNobody(t *testing.T) {
	s := newSite(t)
	s.as("alice").chat("her-thread", "mail").is(200)
	s.as("alice").post("/chat", `{"session_id": "her-thread", "answer": `+approve+`}`).is(200)
	s.as("ops", "developer").get("/metrics").is(200,
		`weft_http_requests_total{route="POST /chat",status="200"} 2`, `weft_model_calls_total{graph="shop"} 2`,
		`weft_tokens_total{direction="input",graph="shop"} 1980`, `weft_cost_usd_total{graph="shop"} 2`,
		`weft_run_seconds_count{graph="shop",outcome="interrupted"} 1`, "weft_open_streams 0").lacks("alice", "her-thread")
}

func TestReadyNeedsTheDatabase(t *testing.T) {
	s := newSite(t)
	s.anonymous().get("/ready").is(200)
	must(0, s.cfg.Store.(interface{ Close() error }).Close())
	s.anonymous().get("/ready").is(503, "database").lacks(s.path)
	s.anonymous().get("/ok").is(200)
}

func TestAnAssistantHasVersions(t *testing.T) {
	dev := newSite(t).as("dev", "developer")
	id := dev.post("/assistants", `{"graph_id": "shop", "name": "Mine", "context": {"tone": "dry"}}`).has("version", "1").at("assistant_id")
	path := "/assistants/" + id
	tone := func(want string) {
		t.Helper()
		dev.post("/chat", fmt.Sprintf(`{"session_id": "t", "user_message": "whoami", "agent": %q}`, id)).is(200, "tone:"+want)
	}
	dev.post("/assistants", `{"graph_id": "shop", "assistant_id": "`+id+`"}`).is(409)
	dev.do("PATCH "+path, `{"context": {"tone": "warm"}}`).has("version", "2", "name", "Mine")
	tone("warm")
	dev.post(path+"/latest", `{"version": 1}`).has("version", "1")
	tone("dry")
	dev.post(path+"/versions", "").has("*.version", "2|1")
	dev.post("/assistants/search", `{"graph_id": "shop"}`).has("*.name", "Mine|shop")
	dev.do("PATCH /assistants/shop", `{"name": "Ours"}`).is(403)
	dev.post("/runs/crons", `{"assistant_id": "`+id+`", "schedule": "@yearly"}`).is(200)
	dev.do("DELETE "+path, "").is(204)
	dev.post("/runs/crons/count", "").has("", "0")
	dev.chat("t", "still here").has("answer", "re: still here") // by the graph, as its assistant is gone
}

func TestTheStoreKeepsItems(t *testing.T) {
	alice := newSite(t).as("alice")
	const item = `{"namespace": ["notes", "北京"], "key": "k", "value": {"n": 1}}`
	alice.do("PUT /store/items", item).is(204)
	alice.get("/store/items?key=k&namespace=notes.%E5%8C%97%E4%BA%AC").has("value.n", "1")
	alice.post("/store/namespaces", `{"max_depth": 1}`).has("namespaces", "[[notes]]")
	alice.do("DELETE /store/items", item).is(204)
	alice.post("/store/items/search", "").has("items.#", "0")
}
