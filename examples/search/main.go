// Command search is a search assistant built by hand from nodes and edges. It
// keeps its conversations in SQLite, so a second run remembers the first:
//
//	WEFT_MODEL=deepseek:deepseek-flash go run ./examples/search -thread news "OpenAI 最近有什么新闻？"
//
// Package agent has the same loop ready-made, with limits and middleware.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/provider"
	"github.com/weft/weft/store/sqlite"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/search"
)

// State is what a thread keeps.
type State struct {
	Messages      []llm.Message   `json:"messages"`
	SearchResults []search.Result `json:"search_results"`
}

var (
	messages      = llm.Messages(func(s *State) *[]llm.Message { return &s.Messages })
	searchResults = weft.List(func(s *State) *[]search.Result { return &s.SearchResults })
)

const instructions = "Search the web when you need recent facts, and cite the URL of each source. Answer in the user's language."

func assistant(model llm.Model, web *tool.Tool) (*weft.App[State], error) {
	g := weft.New(messages, searchResults)
	g.Budget = weft.Budget{Calls: 8}

	g.Node("model", func(ctx context.Context, s State) (*weft.Command, error) {
		resp, err := llm.Call(ctx, model, &llm.Request{
			Messages: append([]llm.Message{llm.System(instructions)}, s.Messages...),
			Tools:    []llm.ToolSpec{web.Spec()},
			WrapUp:   "Answer now, from what you have found.", // said if this is the budget's last call
		})
		if err != nil {
			return nil, err
		}
		return weft.Update(messages.Append(resp.Message)), nil
	})

	searcher := weft.AddReceiver(g, "search", func(ctx context.Context, call llm.ToolCall) (*weft.Command, error) {
		if call.Name != web.Name {
			return weft.Update(messages.Append(llm.ToolResult(call, "Error: the only tool is "+web.Name))), nil
		}
		result, err := web.Call(ctx, call.Arguments)
		if err != nil {
			return nil, err
		}
		// A recorded result has been through JSON, so the artifact is read from that.
		reply, err := result.Message(call)
		var found []search.Result
		if err == nil && reply.Artifact != nil {
			err = json.Unmarshal(reply.Artifact, &found)
		}
		return weft.Update(messages.Append(reply), searchResults.Append(found...)), err
	})

	g.Edge(weft.Start, "model")
	g.Route("model", func(_ context.Context, s State) (*weft.Command, error) {
		if calls := s.Messages[len(s.Messages)-1].ToolCalls; len(calls) > 0 {
			return searcher.Send(calls...), nil // a task for each, in parallel
		}
		return weft.Goto(weft.End), nil
	}, "search", weft.End)
	g.Edge("search", "model")
	return g.Compile()
}

func run(ctx context.Context, args []string, getenv func(string) string, out io.Writer) error {
	flags := flag.NewFlagSet("search", flag.ExitOnError)
	path := flags.String("db", "search.db", "the SQLite file")
	id := flags.String("thread", "default", "the conversation to continue")
	_ = flags.Parse(args) // it exits on an error
	if flags.NArg() == 0 || getenv("WEFT_MODEL") == "" {
		return errors.New("usage: WEFT_MODEL=provider:name search [-db FILE] [-thread ID] QUESTION")
	}
	model, err := provider.FromEnv(getenv("WEFT_MODEL"), getenv, nil)
	if err != nil {
		return err
	}
	app, err := assistant(model, search.New(search.FromEnv(getenv)...))
	if err != nil {
		return err
	}
	db, err := sqlite.Open(ctx, *path, nil)
	if err != nil {
		return err
	}
	defer db.Close()

	input := weft.Update(messages.Append(llm.User(strings.Join(flags.Args(), " "))), searchResults.Overwrite(nil))
	for event, err := range app.Thread(db, weft.Key{ID: *id}).Stream(ctx, input, nil) {
		if err != nil {
			return err
		}
		if chunk, ok := event.Data.(llm.Chunk); ok {
			fmt.Fprint(out, chunk.Text)
		}
		if event.Kind == weft.EventEnd {
			fmt.Fprintln(out)
			for _, source := range event.Result.Values().SearchResults {
				fmt.Fprintf(out, "- %s <%s>\n", source.Title, source.URL)
			}
		}
	}
	return nil
}

func main() {
	if err := run(context.Background(), os.Args[1:], os.Getenv, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
