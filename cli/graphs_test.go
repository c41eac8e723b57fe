package cli_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/cli"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/tool"
)

type surveyState struct {
	Messages []llm.Message `json:"messages"`
	Notes    []string      `json:"notes"`
}

type counterState struct {
	Count int `json:"count"`
}

// ownGraphs is a user's program. Its survey asks two questions at once, and its
// counter has no conversation, a breakpoint and a node that nothing leads to.
func ownGraphs(t *testing.T) cli.Config {
	notes := weft.List(func(s *surveyState) *[]string { return &s.Notes })
	survey := weft.New(llm.Messages(func(s *surveyState) *[]llm.Message { return &s.Messages }), notes)
	survey.Node("name", func(ctx context.Context, _ surveyState) (*weft.Command, error) {
		name, err := weft.Interrupt[string](ctx, "Who?")
		return weft.Update(notes.Append(name)), err
	})
	survey.Node("age", func(ctx context.Context, _ surveyState) (*weft.Command, error) {
		age, err := weft.Interrupt[int](ctx, "How old?")
		return weft.Update(notes.Append(fmt.Sprint(age))), err
	})
	survey.Node("tenant", func(ctx context.Context, _ surveyState) (*weft.Command, error) {
		tenant, _ := weft.ContextOf[string](ctx)
		return weft.Update(notes.Append("tenant " + tenant)), nil
	})
	survey.Edge(weft.Start, "name", "age", "tenant")

	count := weft.Sum(func(s *counterState) *int { return &s.Count })
	counter := weft.New(count)
	counter.BreakBefore = []string{"add"}
	add := func(ctx context.Context, _ counterState) (*weft.Command, error) {
		weft.Emit(ctx, "adding one")
		return weft.Update(count.Add(1)), nil
	}
	counter.Node("add", add)
	counter.Node("orphan", add)
	counter.Edge(weft.Start, "add")
	return cli.Config{
		Name: "acme", Default: "counter", Context: "acme",
		Graphs: map[string]weft.Compiled{"survey": compiled(t, survey), "counter": compiled(t, counter)},
	}
}

func compiled[S any](t *testing.T, g *weft.Graph[S]) weft.Compiled {
	app, err := g.Compile()
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func TestAnyGraphRunsOnJSONInput(t *testing.T) {
	m := newMachine(t, parrot())
	m.cfg = ownGraphs(t)
	m.forgetProvider()
	m.weft("run", "hi").exits(2, "takes no text", "acme run --input")
	m.weft("run", "--input", `{"cuont": 1}`).exits(2, "cuont")
	m.weft("run", "--input", `{"count": "one"}`).exits(2, "count")
	m.weft("run", "--input", "{}", "--model", "demo").exits(2, "compiled into this program")
	m.weft("threads", "list", "--json").prints("[]\n")

	m.weft("run", "--thread", "t", "--input", "@"+m.write("in.json", "\ufeff{\"count\": 41}\r\n")).exits(3, "Paused before add", "acme resume t")
	m.weft("resume", "t").exits(0, "add: adding one").prints(`{"count":42}` + "\n")
	if turn := printed[turnJSON](m.weft("resume", "t", "--json").exits(0)); turn.Values["count"] != 42.0 {
		t.Errorf("got %+v", turn)
	}
	m.weft("graph").exits(0, "unreachable: orphan").shows("flowchart", "add")
	m.weft("graph", "--svg").exits(0, "unreachable: orphan").shows("<svg xmlns=", `class="node unreachable" data-path="orphan"`)
}

func TestQuestionsAreAnsweredWithJSON(t *testing.T) {
	m := newMachine(t, parrot())
	m.cfg = ownGraphs(t)
	ask := func(id string) (age, name string) {
		open := printed[turnJSON](m.weft("run", "--agent", "survey", "--thread", id, "hi", "--json").exits(3, "Who?", "--answer JSON")).Interrupts
		return open[0].ID, open[1].ID
	}
	age, name := ask("t")
	m.weft("resume", "t", "--answer", "7").exits(1, "--id", age, name)
	m.weft("resume", "t", "--approve").exits(1, "use --answer")
	m.weft("resume", "t", "--answer", `"seven"`, "--id", age).exits(1, "refused", "still waits")
	m.weft("resume", "t", "--answer", "7", "--id", age).exits(3, "Who?")
	m.weft("resume", "t", "--answer", `"小明"`).exits(0).shows(`"notes":["7","小明","tenant acme"]`)

	age, name = ask("u")
	m.weft("resume", "u", "--answer", fmt.Sprintf(`{%q: 8, %q: "Ann"}`, age, name)).exits(0).shows(`["8","Ann",`)
	m.pipe("hi\n9\nBo\n", "chat", "--agent", "survey").exits(0, "How old?", "Who?").shows(`["9","Bo",`)
}

func TestConfirmGuardsAProgramsOwnTool(t *testing.T) {
	m := newMachine(t, parrot())
	paid := 0
	pay := tool.New("pay", "Pays.", func(context.Context, struct{}) (int, error) { paid++; return paid, nil })
	app, err := agent.New(agent.Config{Model: llmtest.Script(llmtest.Call("pay", "{}"), llmtest.Say("Paid.")), Tools: []*tool.Tool{pay}})
	if err != nil {
		t.Fatal(err)
	}
	m.cfg = cli.Config{Graphs: map[string]weft.Compiled{"cashier": app}}
	m.weft("run", "go", "--confirm", "pay").exits(2, "cli.Config.Tools")
	m.cfg.Tools = []*tool.Tool{pay}
	m.weft("run", "go", "--confirm", "pay", "--thread", "t").exits(3)
	m.weft("resume", "t", "--approve").exits(0).prints("Paid.\n")
	if paid != 1 {
		t.Errorf("paid %d times", paid)
	}
}

func TestParallelRepliesDoNotMix(t *testing.T) {
	m := newMachine(t, parrot())
	firstBegun, secondSaid := make(chan struct{}), make(chan struct{})
	say := func(ctx context.Context, id, text string) {
		engine.EmitMessage(ctx, llm.Chunk{MessageID: id, Delta: llm.Delta{Text: text}})
	}
	g := weft.New(agent.Messages)
	g.Node("a", func(ctx context.Context, _ agent.State) (*weft.Command, error) {
		say(ctx, "a", "one ")
		close(firstBegun)
		<-secondSaid
		say(ctx, "a", "two")
		return weft.Update(agent.Messages.Append(llm.Assistant("one two"))), nil
	})
	g.Node("b", func(ctx context.Context, _ agent.State) (*weft.Command, error) {
		<-firstBegun
		say(ctx, "b", "three")
		close(secondSaid)
		return weft.Update(agent.Messages.Append(llm.Assistant("three"))), nil
	})
	g.Edge(weft.Start, "a", "b")
	m.cfg = cli.Config{Graphs: map[string]weft.Compiled{"duet": compiled(t, g)}}
	m.weft("run", "go").exits(0).prints("one two\n\nthree\n")
}
