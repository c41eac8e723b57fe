package builtin

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/search"
)

// SearchState is the state of an agent that searches.
type SearchState struct {
	Messages []llm.Message `json:"messages"`
	// SearchResults has what every search of the thread found, oldest first.
	SearchResults []search.Result `json:"search_results"`
}

var (
	messages      = llm.Messages(func(s *SearchState) *[]llm.Message { return &s.Messages })
	searchResults = weft.List(func(s *SearchState) *[]search.Result { return &s.SearchResults })
)

// IsSearch reports whether the tool of that name gives search results.
func IsSearch(name string) bool { return name == "web_search" || name == "search_docs" }

// NewSearcher returns the tool loop on [SearchState].
func NewSearcher(cfg agent.Config) (*weft.App[SearchState], error) {
	// Outermost, so that a result that a person withholds is not kept either.
	cfg.Middleware = slices.Concat([]agent.Middleware{{Name: "search_results", Tool: keepResults}}, cfg.Middleware)
	g := weft.New(messages, searchResults)
	if err := agent.Build(g, messages, cfg); err != nil {
		return nil, err
	}
	return g.Compile()
}

func keepResults(ctx context.Context, call *agent.ToolRequest, next agent.ToolHandler) (tool.Result, error) {
	result, err := next(ctx, call)
	if err != nil || result.IsError || result.Artifact == nil || !IsSearch(call.Name) {
		return result, err
	}
	// An artifact that comes back from a record has lost its Go type.
	var found []search.Result
	data, err := jsonx.Marshal(result.Artifact)
	if err == nil {
		err = jsonx.Unmarshal(data, &found)
	}
	if err != nil {
		return result, fmt.Errorf("builtin: the artifact of %s is not a list of search results: %w", call.Name, err)
	}
	if len(found) > 0 {
		result.Update = weft.Update(searchResults.Append(found...)).And(result.Update)
	}
	return result, nil
}
