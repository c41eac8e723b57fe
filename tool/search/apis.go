package search

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/PuerkitoBio/goquery"
)

// hit is a result under any of the names that services give its fields.
type hit struct {
	Title, Name                            string
	URL, Link                              string
	Summary, Content, Snippet, Description string
}

func resultsOf(hits []hit) []Result {
	results := make([]Result, len(hits))
	for i, h := range hits {
		results[i] = Result{cmp.Or(h.Title, h.Name), cmp.Or(h.URL, h.Link), cmp.Or(h.Summary, h.Content, h.Snippet, h.Description)}
	}
	return results
}

// Tavily searches with tavily.com. It requires c.APIKey.
func Tavily(c Config) Backend {
	return &service{
		Config: c, name: "tavily", home: "https://api.tavily.com", refused: "check the key (TAVILY_API_KEY)",
		spent: []int{432, 433},
		request: func(query string) request {
			return request{
				path:   "/search",
				header: map[string]string{"Authorization": "Bearer " + c.APIKey},
				body:   map[string]any{"query": query, "max_results": maxResults, "search_depth": "basic"},
			}
		},
		parse: func(body []byte) ([]Result, error) {
			var reply struct{ Results []hit }
			if json.Unmarshal(body, &reply) != nil || reply.Results == nil {
				return nil, unexpected(body)
			}
			return resultsOf(reply.Results), nil
		},
	}
}

// SearXNG searches with the instance at c.BaseURL, which may hold a user name
// and password. The instance must have its JSON format turned on.
func SearXNG(c Config) Backend {
	return &service{
		Config: c, name: "searxng", refused: "list json under search.formats in its settings.yml, and check any password in SEARXNG_URL",
		request: func(query string) request {
			return request{path: "/search", query: url.Values{"q": {withoutBangs(query)}, "format": {"json"}}}
		},
		parse: parseSearXNG,
	}
}

func parseSearXNG(body []byte) ([]Result, error) {
	var reply struct {
		Results      []hit
		Unresponsive []any `json:"unresponsive_engines"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Results == nil {
		return nil, unexpected(body)
	}
	if len(reply.Results) > 0 || len(reply.Unresponsive) == 0 {
		return resultsOf(reply.Results), nil
	}
	engines := fmt.Sprint(reply.Unresponsive...)
	if lower := strings.ToLower(engines); strings.Contains(lower, "too many") || strings.Contains(lower, "captcha") {
		return nil, rateLimited(engines)
	}
	return nil, fmt.Errorf("its engines did not answer (%s); try again later, or enable others", engines)
}

// SerpAPI searches Google through serpapi.com. It requires c.APIKey.
func SerpAPI(c Config) Backend {
	return &service{
		Config: c, name: "serpapi", home: "https://serpapi.com", refused: "check the key (SERPAPI_API_KEY)",
		request: func(query string) request {
			return request{path: "/search", query: url.Values{"engine": {"google"}, "q": {query}, "api_key": {c.APIKey}}}
		},
		parse: func(body []byte) ([]Result, error) {
			// A search that found nothing has an error too, but this status.
			var reply struct {
				Metadata struct{ Status string } `json:"search_metadata"`
				Results  []hit                   `json:"organic_results"`
			}
			if json.Unmarshal(body, &reply) != nil || reply.Results == nil && reply.Metadata.Status != "Success" {
				return nil, unexpected(body)
			}
			return resultsOf(reply.Results), nil
		},
	}
}

// Brave searches with the Brave Search API. It requires c.APIKey.
func Brave(c Config) Backend {
	return &service{
		Config: c, name: "brave", home: "https://api.search.brave.com", refused: "check the key (BRAVE_API_KEY), and that the query has at most 50 words",
		spent:     []int{402},
		retryWait: time.Second, // parallel calls pass the smallest plan's one request a second
		request: func(query string) request {
			return request{
				path:   "/res/v1/web/search",
				header: map[string]string{"X-Subscription-Token": c.APIKey, "Accept": "application/json"},
				query:  url.Values{"q": {query}, "count": {strconv.Itoa(maxResults)}, "text_decorations": {"false"}},
			}
		},
		parse: func(body []byte) ([]Result, error) {
			var reply struct {
				Type string
				Web  struct{ Results []hit }
			}
			if json.Unmarshal(body, &reply) != nil || reply.Web.Results == nil && reply.Type != "search" {
				return nil, unexpected(body)
			}
			results := resultsOf(reply.Web.Results)
			for i, r := range results {
				results[i].Title, results[i].Snippet = html.UnescapeString(r.Title), html.UnescapeString(r.Snippet)
			}
			return results, nil
		},
	}
}

// Bocha searches with bocha.cn, which is reachable in mainland China. It
// requires c.APIKey.
func Bocha(c Config) Backend {
	return &service{
		Config: c, name: "bocha", home: "https://api.bocha.cn", refused: "check the key (BOCHA_API_KEY)",
		spent: []int{403}, // the balance is used up
		request: func(query string) request {
			return request{
				path:   "/v1/web-search",
				header: map[string]string{"Authorization": "Bearer " + c.APIKey},
				body:   map[string]any{"query": query, "count": maxResults, "summary": true},
			}
		},
		parse: func(body []byte) ([]Result, error) {
			var reply struct {
				Code json.Number
				Data *struct{ WebPages struct{ Value []hit } }
			}
			switch err := json.Unmarshal(body, &reply); {
			case reply.Code == "429", reply.Code == "403":
				return nil, rateLimited("code " + reply.Code.String())
			case err != nil || reply.Data == nil || reply.Code != "" && reply.Code != "200":
				return nil, unexpected(body)
			}
			return resultsOf(reply.Data.WebPages.Value), nil
		},
	}
}

// Wikipedia searches the English Wikipedia, or the one at c.BaseURL.
func Wikipedia(c Config) Backend {
	c.BaseURL = cmp.Or(c.BaseURL, "https://en.wikipedia.org")
	return &service{
		Config: c, name: "wikipedia", refused: "set a user agent that holds your contact address",
		request: func(query string) request {
			return request{path: "/w/api.php", query: url.Values{
				"action": {"query"}, "list": {"search"}, "format": {"json"}, "srsearch": {query}, "srlimit": {strconv.Itoa(maxResults)},
			}}
		},
		parse: func(body []byte) ([]Result, error) { return parseWikipedia(c.BaseURL, body) },
	}
}

func parseWikipedia(baseURL string, body []byte) ([]Result, error) {
	var reply struct {
		Error struct{ Code string }
		Query struct{ Search []hit }
	}
	switch err := json.Unmarshal(body, &reply); {
	case reply.Error.Code == "ratelimited":
		return nil, rateLimited(reply.Error.Code)
	case err != nil || reply.Query.Search == nil:
		return nil, unexpected(body)
	}
	base, err := url.Parse(baseURL)
	if err != nil {
		return nil, err
	}
	results := resultsOf(reply.Query.Search)
	for i, r := range results {
		article := url.URL{Scheme: base.Scheme, Host: base.Host, Path: "/wiki/" + strings.ReplaceAll(r.Title, " ", "_")}
		snippet, err := goquery.NewDocumentFromReader(strings.NewReader(r.Snippet))
		if err != nil {
			return nil, unexpected(body)
		}
		results[i].URL, results[i].Snippet = article.String(), snippet.Text()
	}
	return results, nil
}
