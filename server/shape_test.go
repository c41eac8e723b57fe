package server

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/llm"
)

// scribe is a chat that writes its messages as the user's message says. Its
// replies hold a provider's opaque data.
func scribe() weft.Compiled {
	g := weft.New(agent.Messages)
	g.Node("write", func(_ context.Context, s agent.State) (*weft.Command, error) {
		last := s.Messages[len(s.Messages)-1]
		reply := llm.Message{ID: "re-" + last.ID, Role: llm.RoleAssistant, Content: "noted", Opaque: json.RawMessage(`{"signature": "SEALED"}`)}
		switch last.Content {
		case "overwrite":
			return weft.Update(agent.Messages.Overwrite([]llm.Message{last, reply})), nil
		case "forget":
			return weft.Update(agent.Messages.Remove(s.Messages[0].ID), agent.Messages.Append(reply)), nil
		}
		return weft.Update(agent.Messages.Append(reply)), nil
	})
	g.Edge(weft.Start, "write")
	return must(g.Compile())
}

func withScribe(c *Config) { c.Graphs["shop"] = Graph{App: scribe()} }

func TestNoAnswerHoldsAMessageAsItIsStored(t *testing.T) {
	s := newSite(t, withScribe)
	alice := s.as("alice", "developer")
	check := func(a answer) {
		t.Helper()
		a.is(200, `"type":"ai"`).lacks("SEALED", `"role":"assistant"`)
	}
	readAll := func() {
		t.Helper()
		alice := s.as("alice", "developer")
		check(alice.get("/threads/t"))
		check(alice.get("/threads/t/state"))
		check(alice.post("/threads/t/history", "{}"))
		check(alice.post("/threads/search", "{}"))
		alice.get("/ui/threads/t/turns").is(200, "noted").lacks("SEALED")
	}
	for _, text := range []string{"hello", "overwrite"} {
		for _, mode := range []string{"updates", "values", "debug", "tasks"} {
			check(alice.post("/threads/t/runs/stream", saying(text, `"stream_mode": "`+mode+`"`)))
		}
		readAll()
	}

	s.stop()
	s.cfg.Graphs["store"], s.cfg.Default = s.cfg.Graphs["shop"], "store"
	delete(s.cfg.Graphs, "shop")
	s.start()
	readAll()
}

func TestARemovedMessageIsNoTurnOfTheUsers(t *testing.T) {
	alice := newSite(t, withScribe).as("alice", "developer")
	alice.chat("t", "hello").is(200)
	alice.chat("t", "forget").is(200)
	id := alice.get("/threads/t/state").at("values.messages.0.id")
	alice.post("/threads/t/state", `{"values": {"messages": [{"type": "remove", "id": "`+id+`"}]}}`).is(200)
	alice.reads("t", "forget|noted")
	page := alice.get("/ui/threads/t/turns").is(200).lacks("remove")
	if said := strings.Count(page.body, `"kind":"user"`); said != 1 {
		page.failf("the user said %d things, want only the one that is left", said)
	}
}

func TestARunsInputIsStoredOnceAndStillShown(t *testing.T) {
	s := newSite(t, withScribe)
	alice := s.as("alice")
	text := strings.Repeat("a long paste, ", 500)
	run := alice.begin("t", text)
	alice.ended(run).has("kwargs.input.messages.0.content", text)
	db, _ := database.Of(s.cfg.Store)
	var size int64
	err := db.Read(t.Context(), func(c database.Conn) (err error) {
		size, err = database.Number(c, `SELECT (SELECT sum(length(data)) FROM log) + (SELECT sum(length(doc)) FROM runs)`)
		return err
	})
	if err != nil || size > int64(len(text))*3/2 {
		t.Errorf("an input of %d bytes takes %d: %v", len(text), size, err)
	}
}
