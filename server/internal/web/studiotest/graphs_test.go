// Package studiotest_test uses Studio in Chromium, as a developer does.
package studiotest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/server"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/web/browsertest"
	"github.com/weft/weft/tool"
)

// markup would set window.owned, if it were ever taken for HTML.
const markup = `<img src=x onerror="window.owned=1"><script>window.owned=1</script>`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compile[S any](t *testing.T, g *weft.Graph[S], name string, line ...string) *weft.App[S] {
	t.Helper()
	g.Name = name
	for i := 1; i < len(line); i++ {
		g.Edge(line[i-1], line[i])
	}
	app, err := g.Compile()
	must(t, err)
	return app
}

func configOf(name string, app weft.Compiled) server.Config {
	return server.Config{Graphs: map[string]server.Graph{name: {App: app}}, Default: name}
}

func developer(route string) browsertest.Visit {
	return browsertest.Visit{Owner: "alice", Roles: []string{auth.Developer}, Route: route}
}

type essay struct {
	Topic  string   `json:"topic"`
	Rounds int      `json:"rounds"`
	Ticket int64    `json:"ticket"`
	Draft  string   `json:"draft"`
	Notes  []string `json:"notes"`
}

// essays researches in a subgraph, writes until it has enough notes, and publishes.
// Writing waits for gate, unless that is nil.
func essays(t *testing.T, gate <-chan struct{}) *weft.App[essay] {
	draft := weft.Value(func(s *essay) *string { return &s.Draft })
	notes := weft.List(func(s *essay) *[]string { return &s.Notes })
	graph := func() *weft.Graph[essay] {
		return weft.New(draft, notes, weft.Value(func(s *essay) *string { return &s.Topic }),
			weft.Value(func(s *essay) *int { return &s.Rounds }), weft.Value(func(s *essay) *int64 { return &s.Ticket }))
	}
	research := graph()
	research.Node("检索资料", func(_ context.Context, s essay) (*weft.Command, error) {
		return weft.Update(notes.Append("3 sources on " + s.Topic)), nil
	})
	g := graph()
	g.Input = []string{"topic", "rounds", "ticket"}
	g.Subgraph("research", compile(t, research, "research", weft.Start, "检索资料", weft.End))
	g.Node("write", func(ctx context.Context, s essay) (*weft.Command, error) {
		weft.Emit(ctx, "writing")
		if gate != nil {
			select {
			case <-gate:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		return weft.Update(draft.Set("All about "+s.Topic), notes.Append(fmt.Sprint("draft ", len(s.Notes)))), nil
	})
	g.Route("write", func(_ context.Context, s essay) (*weft.Command, error) {
		if len(s.Notes) <= s.Rounds {
			return weft.Goto("write"), nil
		}
		return weft.Goto("publish"), nil
	}, "write", "publish")
	g.Node("publish", func(_ context.Context, s essay) (*weft.Command, error) {
		if s.Topic == "" {
			return nil, errors.New("there is no topic")
		}
		return weft.Update(notes.Append(fmt.Sprintf("published %q for %d", s.Draft, s.Ticket))), nil
	})
	g.Node("archive", func(context.Context, essay) (*weft.Command, error) { return weft.Update(), nil })
	g.Edge("archive", "publish")
	return compile(t, g, "essay", weft.Start, "research", "write")
}

// forecaster looks the weather up, with approval, and then answers.
func forecaster(t *testing.T, forecast string) *weft.App[agent.State] {
	type place struct {
		City string `json:"city"`
	}
	model := llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		if last := req.Messages[len(req.Messages)-1]; last.Role == llm.RoleTool {
			return llmtest.Say("The forecast: " + last.Content)
		}
		return llmtest.Call("weather", `{"city": "北京"}`)
	}).SetInfo(llm.Info{Price: &llm.Price{Input: 3, Output: 15}})
	app, err := agent.New(agent.Config{
		Model:      model,
		Tools:      []*tool.Tool{tool.New("weather", "Look up the weather.", func(context.Context, place) (string, error) { return forecast, nil })},
		Middleware: []agent.Middleware{agent.Approval(agent.Rule{Tool: "weather", Confirm: true})},
	})
	must(t, err)
	return app
}

// asker has a node called name, in a subgraph of that name, which asks about the topic.
func asker(t *testing.T, name string) *weft.App[essay] {
	type state struct {
		Topic string `json:"topic"`
	}
	inner := weft.New(weft.Value(func(s *state) *string { return &s.Topic }))
	inner.Node(name, func(ctx context.Context, s state) (*weft.Command, error) {
		answer, err := weft.Interrupt[string](ctx, map[string]string{s.Topic: s.Topic})
		if err == nil {
			err = errors.New("told " + answer)
		}
		return nil, err
	})
	g := weft.New(weft.Value(func(s *essay) *string { return &s.Topic }), weft.Value(func(s *essay) *int { return &s.Rounds }),
		weft.Value(func(s *essay) *int64 { return &s.Ticket }), weft.Value(func(s *essay) *string { return &s.Draft }), weft.List(func(s *essay) *[]string { return &s.Notes }))
	g.Subgraph(name, compile(t, inner, name, weft.Start, name))
	return compile(t, g, name, weft.Start, name)
}
