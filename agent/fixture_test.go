package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/llm/openai"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

var (
	say  = llmtest.Say
	call = llmtest.Call
	key  = weft.Key{Owner: "alice", ID: "t"}
)

// overHTTP puts model behind the strict mock provider and the real driver.
func overHTTP(t testing.TB, model llm.Model) llm.Model {
	server := llmtest.NewServer(model, nil)
	t.Cleanup(server.Close)
	return expect.Must(openai.New("gpt-4o-mini", &llm.ModelOptions{BaseURL: server.URL}))
}

func threadOf[S any](app *weft.App[S]) *weft.Thread[S] { return app.Thread(new(store.Memory), key) }

func loopOf(model llm.Model, tools ...*tool.Tool) *weft.App[agent.State] {
	return expect.Must(agent.New(agent.Config{Model: model, Tools: tools}))
}

func workerOf(name string, model llm.Model, tools ...*tool.Tool) agent.Worker {
	return agent.Worker{Name: name, Description: "The " + name + ".", Agent: expect.Must(agent.New(agent.Config{Name: name, Model: model, Tools: tools}))}
}

// run runs a thread in the check mode, and fails the test on an error.
func run[S any](t testing.TB, thread *weft.Thread[S], input *weft.Command) *weft.Result[S] {
	t.Helper()
	return runWith(t, thread, input, weft.RunOptions{})
}

func runWith[S any](t testing.TB, thread *weft.Thread[S], input *weft.Command, opts weft.RunOptions) *weft.Result[S] {
	t.Helper()
	opts.Check = true
	result, err := thread.Invoke(t.Context(), input, &opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func messagesOf[S any](r *weft.Result[S]) []llm.Message {
	messages, _ := (*weft.Result[weft.Map])(r).Values()["messages"].([]llm.Message)
	return messages
}

func answerOf[S any](t testing.TB, r *weft.Result[S]) llm.Message {
	t.Helper()
	answer, ok := agent.Reply(messagesOf(r))
	if !ok || r.Status != weft.Done {
		t.Fatalf("the run is %s, with no answer after:\n%s", r.Status, show(messagesOf(r)))
	}
	return answer
}

// show writes a conversation, a message to a line.
func show(messages []llm.Message) string {
	lines := make([]string, len(messages))
	for i, m := range messages {
		lines[i] = string(m.Role) + ": " + m.Content
		for _, c := range m.ToolCalls {
			lines[i] += "<" + c.Name + c.Arguments + ">"
		}
	}
	return strings.Join(lines, "\n")
}

// sent shows a model's request number n. A negative n counts from the end.
func sent(model *llmtest.Model, n int) string {
	requests := model.Requests()
	return show(requests[(n+len(requests))%len(requests)].Messages)
}

// streamed returns options that collect each chunk of text as "agent:text|".
func streamed(into *string) weft.RunOptions {
	return weft.RunOptions{Observe: func(e weft.Event[weft.Map]) {
		if chunk, ok := e.Data.(llm.Chunk); ok && chunk.Text != "" {
			*into += chunk.Agent + ":" + chunk.Text + "|"
		}
	}}
}

type query struct {
	Q string `json:"q,omitempty"`
}

// echo returns a tool that answers "NAME got Q", and a count of its runs.
func echo(name string) (*tool.Tool, *atomic.Int64) {
	runs := new(atomic.Int64)
	return tool.New(name, "", func(_ context.Context, a query) (string, error) {
		runs.Add(1)
		return name + " got " + a.Q, nil
	}), runs
}

func searchTool() *tool.Tool {
	search, _ := echo("search")
	return search
}

// always returns a model that gives the same reply to everything.
func always(reply llmtest.Reply) *llmtest.Model {
	return llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply { return reply })
}

// searcher returns a model that searches for something new until it has this
// many results, or may not.
func searcher(rounds int, answer string) *llmtest.Model {
	return llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		done := strings.Count(show(req.Messages), "<search")
		if done >= rounds || req.ToolChoice == llm.ToolsNone {
			return say(answer)
		}
		return call("search", fmt.Sprintf(`{"q":"%d"}`, done))
	})
}

func route(next, task string) llmtest.Reply {
	return say(string(expect.Must(json.Marshal(agent.Route{Next: next, Reason: "because", Task: task}))))
}

// plan returns the reply for subtasks written as "id assignee dependency...".
func plan(subtasks ...string) llmtest.Reply {
	p := agent.Plan{Subtasks: []agent.Subtask{}}
	for _, s := range subtasks {
		f := strings.Fields(s)
		p.Subtasks = append(p.Subtasks, agent.Subtask{ID: f[0], Description: "do " + f[0], Assignee: f[1], DependsOn: f[2:]})
	}
	return say(string(expect.Must(json.Marshal(p))))
}

// meeting returns a function that returns once n callers are inside it, so a
// test ends only if they overlap.
func meeting(n int64) func(context.Context) {
	var arrived atomic.Int64
	all := make(chan struct{})
	return func(ctx context.Context) {
		if arrived.Add(1) == n {
			close(all)
		}
		select {
		case <-all:
		case <-ctx.Done():
		}
	}
}

// filler returns text of this many tokens, as llmtest counts them.
func filler(tokens int) string { return strings.Repeat("abc ", tokens) }
