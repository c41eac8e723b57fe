// Package search is the web_search tool and the search services behind it.
package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/internal/prose"
)

const (
	maxResults = 5
	maxQuery   = 400 // characters, as is the next
	maxSnippet = 600
)

// ErrRateLimit is wrapped by the error of a service that refused a search
// because of its rate limit or quota.
var ErrRateLimit = errors.New("rate-limited")

// errNotAccepted is wrapped by the error of a service that works, but refuses this query.
var errNotAccepted = errors.New("the request was not accepted")

// Result is one thing that a search found.
type Result struct {
	// Title is shown on one line. If it is empty, the URL stands in.
	Title string `json:"title"`
	// URL is the page's address. A result without one, or with an earlier one's, is dropped.
	URL string `json:"url"`
	// Snippet is plain text from the page. The model gets only the start of a long one.
	Snippet string `json:"snippet"`
}

// Backend is a search service. It must be safe for concurrent use.
type Backend interface {
	// Name is what errors call the service.
	Name() string
	// Search returns results, the best first. It returns none, without an
	// error, only if the service did search and found nothing. The model reads
	// the error, so it must hold no secret.
	Search(ctx context.Context, query string) ([]Result, error)
}

type arguments struct {
	Query string `json:"query" jsonschema:"a few keywords, in the language of the question"`
}

// New returns the tool web_search, whose one argument is query. It asks the
// back ends in order until one has results, and keeps the first five. The
// tool's content is a numbered list of them, and its artifact the []Result.
//
// The tool says "No results" only if every back end found nothing. If one
// failed instead, the call fails with each back end's reason.
//
// A query has at most 400 characters, or for Brave 50 words, a snippet 600
// characters, and a response 4 MiB. A 429 that asks for a wait of up to two seconds
// is retried three times, as is Brave's without one.
func New(backends ...Backend) *tool.Tool {
	backends = slices.Clone(backends)
	const description = "Search the web, for news and for facts that are recent or that you are unsure of."
	t := tool.New("web_search", description, func(ctx context.Context, args arguments) (tool.Result, error) {
		results, err := ask(ctx, backends, prose.OneLine(args.Query, maxQuery+1))
		if err != nil {
			return tool.Result{}, fmt.Errorf("search: %w", err)
		}
		var list prose.Results
		for _, r := range results {
			list.Add(r.Title, r.URL, r.Snippet)
		}
		return tool.Result{Content: list.String(), Artifact: results}, nil
	})
	t.ReadOnly = true
	t.Source = tool.Retrieved
	return t
}

func ask(ctx context.Context, backends []Backend, query string) ([]Result, error) {
	switch {
	case len(backends) == 0:
		return nil, engine.Outage(ctx, errors.New("no back end is set up; pass search.FromEnv(os.Getenv) to search.New"))
	case query == "":
		return nil, errors.New("the query is empty; give a few keywords")
	case utf8.RuneCountInString(query) > maxQuery:
		return nil, fmt.Errorf("the query is longer than %d characters; give a few keywords", maxQuery)
	}
	var outcomes []error
	failed, down := false, false
	for _, backend := range backends {
		found, err := backend.Search(ctx, query)
		results := tidy(found)
		switch {
		case err == nil && len(results) > 0:
			return results, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			failed, down = true, down || !errors.Is(err, errNotAccepted)
		case len(found) > 0:
			failed, err = true, errors.New("its results have no usable URL")
		default:
			err = errors.New("found nothing")
		}
		outcomes = append(outcomes, fmt.Errorf("%s: %w", backend.Name(), err))
	}
	if down {
		return nil, engine.Outage(ctx, errors.Join(outcomes...))
	}
	if failed {
		return nil, errors.Join(outcomes...)
	}
	return []Result{}, nil
}

// tidy drops repeats and bounds what one search adds to a prompt.
func tidy(found []Result) []Result {
	var results []Result
	for _, r := range found {
		r.URL = strings.ReplaceAll(prose.OneLine(r.URL, prose.MaxURL), " ", "%20")
		if r.URL == "" || len(r.URL) > prose.MaxURL || slices.ContainsFunc(results, func(seen Result) bool { return seen.URL == r.URL }) {
			continue
		}
		r.Title, r.Snippet = prose.OneLine(r.Title, prose.MaxTitle), prose.OneLine(r.Snippet, maxSnippet)
		if r.Title == "" {
			r.Title = r.URL
		}
		results = append(results, r)
		if len(results) == maxResults {
			break
		}
	}
	return results
}
