package cli_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/cli"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

func TestAConfiguredAgentWaitsForASignalFromTheShell(t *testing.T) {
	m := newMachine(t, llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		last := req.Messages[len(req.Messages)-1].Content
		if last == "tell me when it ships" {
			return llmtest.Call("wait", `{"signal": "shipped", "duration": "3d"}`)
		}
		return llmtest.Say("re: " + last)
	}))
	config := m.write("weft.yaml", "tools:\n  wait:\n    signals: {shipped: It has left.}\nagents:\n  desk: {tools: [wait]}\n")
	m.weft("run", "--config", config, "--agent", "desk", "--thread", "t", "tell me when it ships").exits(3, `Waiting for the signal "shipped", until`)
	m.weft("threads", "list").exits(0).shows("WAITS FOR", `the signal "shipped", until`)
	m.weft("run", "--thread", "t", "thanks").exits(3, "Your message is kept")
	m.weft("threads", "show", "t").exits(0).shows(`waits for the signal "shipped"`, "holds 1 message")
	for yaml, want := range map[string]string{
		"agents:\n  desk: {tools: [calculator]}\n":                                               "no longer has",
		"tools:\n  wait:\n    signals: {sent: It has left.}\nagents:\n  desk: {tools: [wait]}\n": "do not fit",
	} {
		m.weft("doctor", "--offline", "--config", m.write("next.yaml", yaml)).exits(1).shows(`"t" of the user`, "call of wait", want)
	}
	m.weft("signal", "t", "shipped", "{").exits(2, "not JSON")
	m.weft("signal", "t", "shipped", "1", "2").exits(2, `"2" is one too many`)
	m.weft("signal", "t", "without-a-value").exits(0, "resume t")
	m.weft("signal", "t", "shipped", `{"by": "courier"}`).exits(0, "resume t")
	m.weft("resume", "t").exits(0).prints("re: thanks\n")
	m.weft("threads", "show", "t").exits(0).shows("courier")

	m.weft("run", "--thread", "t", "tell me when it ships").exits(3)
	m.weft("resume", "t", "--withdraw").exits(0).prints("")
	m.weft("threads", "show", "t").exits(0).shows("withdrawn")
}

func TestTheOperatorSettlesACallWhoseInputHasChanged(t *testing.T) {
	charges, db := 0, filepath.Join(t.TempDir(), "weft.db")
	desk := func(input string, args ...string) string {
		receipt := weft.Value(weft.Entry[string]("receipt"))
		g := weft.New(receipt)
		g.Node("charge", func(ctx context.Context, _ weft.Map) (*weft.Command, error) {
			got, err := weft.Record(ctx, "card", input, func(ctx context.Context) (string, error) {
				err := weft.AtMostOnce(ctx)
				if err == nil {
					charges++
				}
				return "receipt-1", err
			})
			if err == nil {
				_, err = weft.Interrupt[bool](ctx, "Ship?")
			}
			return weft.Update(receipt.Set(got)), err
		})
		g.Edge(weft.Start, "charge")
		var said strings.Builder
		cli.Run(t.Context(), append(args, "--db", db), cli.Config{
			Graphs: map[string]weft.Compiled{"desk": expect.Must(g.Compile())}, Stdout: &said, Stderr: &said,
			Getenv: func(name string) string { return map[string]string{"WEFT_MODEL": "demo"}[name] },
		})
		return said.String()
	}
	desk("old", "run", "--thread", "t", "--input", "{}")
	expect.Has(t, desk("new", "resume", "t", "--answer", "true"), "threads settle")
	expect.Has(t, desk("new", "doctor", "--offline"), `"t" of the user "local"`, "threads settle")
	expect.Has(t, desk("new", "threads", "settle", "t"), "card", "another input", "receipt-1")
	expect.Has(t, desk("new", "threads", "settle", "t", "--keep"), "Settled")
	expect.Has(t, desk("new", "threads", "settle", "t", "--keep"), "no such call")
	expect.Has(t, desk("new", "resume", "t"), "receipt-1")
	expect.Equal(t, charges, 1)
}
