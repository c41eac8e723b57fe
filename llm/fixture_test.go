package llm_test

import (
	"context"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/llm/openai"
	"github.com/weft/weft/store"
)

var (
	say  = llmtest.Say
	fail = llmtest.Fail
	hi   = &llm.Request{Messages: []llm.Message{llm.User("hi")}}
)

// overHTTP puts model behind the strict mock provider and the real driver.
func overHTTP(t testing.TB, model llm.Model, opts *llmtest.ServerOptions) (llm.Model, *llmtest.Server) {
	server := llmtest.NewServer(model, opts)
	t.Cleanup(server.Close)
	return expect.Must(openai.New("gpt-4o-mini", &llm.ModelOptions{BaseURL: server.URL})), server
}

// inNode returns a thread whose one node runs fn.
func inNode(fn func(context.Context) error) *weft.Thread[struct{}] {
	g := weft.New[struct{}]()
	g.Node("node", func(ctx context.Context, _ struct{}) (*weft.Command, error) { return nil, fn(ctx) })
	g.Edge(weft.Start, "node")
	return expect.Must(g.Compile()).Thread(new(store.Memory), weft.Key{ID: "t"})
}

// calling returns a thread whose one node makes a call, and keeps its response.
func calling(model llm.Model, req *llm.Request, resp **llm.Response) *weft.Thread[struct{}] {
	return inNode(func(ctx context.Context) (err error) {
		*resp, err = llm.Call(ctx, model, req)
		return err
	})
}

// streamed returns options that collect the text of a run's chunks.
func streamed(into *string) *weft.RunOptions {
	return &weft.RunOptions{Observe: func(e weft.Event[weft.Map]) {
		chunk, _ := e.Data.(llm.Chunk)
		*into += chunk.Text
	}}
}
