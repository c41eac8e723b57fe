//go:build unix

package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/cli"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
)

// With these variables the test binary is a server.
const (
	nodeVariable    = "CLUSTERTEST_NODE"
	witnessVariable = "CLUSTERTEST_WITNESS"
)

func TestMain(m *testing.M) {
	if os.Getenv(nodeVariable) != "" {
		cli.Main(cli.Config{Graphs: map[string]weft.Compiled{"ledger": ledger(), "chat": chat()}})
	}
	os.Exit(m.Run())
}

type ledgerState struct {
	Message string `json:"message"`
	// Result is that of the latest call.
	Result string `json:"result"`
	// Entries has the message of each run that has finished.
	Entries []string `json:"entries"`
}

// callsPerRun is how many recorded calls the ledger makes, each with the result
// of the one before.
const callsPerRun = 3

func ledger() weft.Compiled {
	var (
		message = weft.Value(func(s *ledgerState) *string { return &s.Message })
		result  = weft.Value(func(s *ledgerState) *string { return &s.Result })
		entries = weft.List(func(s *ledgerState) *[]string { return &s.Entries })
	)
	g := weft.New(message, result, entries)
	g.Node("think", func(ctx context.Context, s ledgerState) (*weft.Command, error) {
		got, err := callWitness(ctx, s.Message, 0, "")
		if err == nil {
			got, err = callWitness(ctx, s.Message, 1, got)
		}
		return weft.Update(result.Set(got)), err
	})
	g.Node("enter", func(ctx context.Context, s ledgerState) (*weft.Command, error) {
		got, err := callWitness(ctx, s.Message, 2, s.Result)
		return weft.Update(result.Set(got), entries.Append(s.Message)), err
	})
	g.Edge(weft.Start, "think")
	g.Edge("think", "enter")
	g.Edge("enter", weft.End)
	return expect.Must(g.Compile())
}

func callWitness(ctx context.Context, message string, step int, previous string) (string, error) {
	weft.Emit(ctx, message)
	return weft.Record(ctx, "call", step, func(ctx context.Context) (string, error) {
		query := url.Values{
			"node": {os.Getenv(nodeVariable)}, "message": {message}, "step": {fmt.Sprint(step)}, "previous": {previous},
			"user": {weft.Owner(ctx) + " of " + weft.Claims(ctx)["team"]},
		}
		resp, err := http.DefaultClient.Do(expect.Must(http.NewRequestWithContext(ctx, http.MethodGet, os.Getenv(witnessVariable)+"?"+query.Encode(), nil)))
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		return string(body), err
	})
}

// modelWait is how long the chat's model takes.
const modelWait = 500 * time.Millisecond

func chat() weft.Compiled {
	model := llmtest.Func(func(context.Context, *llm.Request) llmtest.Reply {
		time.Sleep(modelWait)
		return llmtest.Say("done")
	})
	g := weft.New(agent.Messages)
	g.Node("model", func(ctx context.Context, s agent.State) (*weft.Command, error) {
		resp, err := llm.Call(ctx, model, &llm.Request{Messages: s.Messages})
		if err != nil {
			return nil, err
		}
		return weft.Update(agent.Messages.Append(resp.Message)), nil
	})
	g.Edge(weft.Start, "model")
	return expect.Must(g.Compile())
}
