package server

import (
	"context"
	"testing"

	"github.com/weft/weft"
)

// fanSite serves a graph whose first node goes to two others by its command.
func fanSite(t *testing.T) visitor {
	type state struct {
		Topic string `json:"topic"`
		Draft string `json:"draft"`
	}
	topic := weft.Value(func(s *state) *string { return &s.Topic })
	g := weft.New(topic, weft.Value(func(s *state) *string { return &s.Draft }))
	g.Input = []string{"topic"}
	idle := func(context.Context, state) (*weft.Command, error) { return nil, nil }
	g.Node("pick", func(context.Context, state) (*weft.Command, error) { return weft.Goto("left", "right"), nil }).
		With(weft.NodeOptions{Destinations: []string{"left", "right"}})
	g.Node("left", idle)
	g.Node("right", idle)
	g.Edge(weft.Start, "pick")
	return newSite(t, func(c *Config) { c.Graphs["fan"] = Graph{App: must(g.Compile())} }, withoutAuth).as("alice")
}

func TestAnUpdateKeepsWhatACommandHasScheduled(t *testing.T) {
	alice := fanSite(t)
	alice.post("/threads/t/runs/wait",
		`{"assistant_id": "fan", "input": {"topic": "ants"}, "if_not_exists": "create", "interrupt_before": ["left"]}`).is(200)
	alice.post("/threads/t/state", `{"values": {"draft": "x"}}`).is(200)
	alice.get("/threads/t/state").is(200, `"next":["left","right"]`)
	alice.post("/threads/t/state", `{"values": {"draft": "y"}, "command": {"goto": "right"}}`).is(200)
	alice.get("/threads/t/state").is(200, `"next":["right"]`, `"draft":"y"`)
}

func TestARefusedUpdateNamesTheKeysOfTheRequest(t *testing.T) {
	alice := fanSite(t)
	alice.post("/threads/t/runs/wait", `{"assistant_id": "fan", "input": {"topic": "ants"}, "if_not_exists": "create"}`).is(200)
	for asNode, advice := range map[string]string{
		"": "say in as_node", "__start__": "name a node in as_node", "pick": `add command.goto to the update (\"__end__\" to stop)`,
	} {
		alice.post("/threads/t/state", `{"values": {"draft": "x"}, "as_node": "`+asNode+`"}`).is(422, advice)
	}
}
