package search

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Config sets up a built-in back end. Only a service's key, or SearXNG's
// BaseURL, is required.
type Config struct {
	// APIKey is for Tavily, SerpAPI, Brave and Bocha. It is masked in errors.
	APIKey string
	// BaseURL replaces the service's address, without the path of its search
	// endpoint: "https://zh.wikipedia.org", say.
	BaseURL string
	// HTTPClient sends the requests. Nil means one that honours HTTPS_PROXY. It
	// follows no redirect to another host, which would be handed the key.
	HTTPClient *http.Client
	// UserAgent names the caller. Wikipedia asks that it hold a contact.
	UserAgent string
	// Timeout bounds one search. Zero means 15 seconds.
	Timeout time.Duration
}

type builtin struct {
	name     string
	variable string // holds what the service cannot work without
	open     func(Config) Backend
}

// builtins lists the services in the order in which FromEnv tries them.
func builtins() []builtin {
	return []builtin{
		{"tavily", "TAVILY_API_KEY", Tavily},
		{"searxng", "SEARXNG_URL", SearXNG},
		{"serpapi", "SERPAPI_API_KEY", SerpAPI},
		{"brave", "BRAVE_API_KEY", Brave},
		{"bocha", "BOCHA_API_KEY", Bocha},
		{"duckduckgo", "", DuckDuckGo},
		{"wikipedia", "", Wikipedia},
	}
}

// fromEnv returns b, with what cfg lacks taken from its variable, or nil if that
// is not set either.
func (b builtin) fromEnv(getenv func(string) string, cfg Config) Backend {
	if b.variable != "" {
		required := &cfg.APIKey
		if b.name == "searxng" {
			required = &cfg.BaseURL
		}
		*required = cmp.Or(*required, strings.TrimSpace(getenv(b.variable)))
		if *required == "" {
			return nil
		}
	}
	return b.open(cfg)
}

// FromEnv returns a back end for each of TAVILY_API_KEY, SEARXNG_URL,
// SERPAPI_API_KEY, BRAVE_API_KEY and BOCHA_API_KEY that is set, in that order.
// Only if none is set does it return DuckDuckGo, so queries never go to a
// service that the user did not choose.
func FromEnv(getenv func(string) string) []Backend {
	var backends []Backend
	for _, b := range builtins() {
		if backend := b.fromEnv(getenv, Config{}); backend != nil && b.variable != "" {
			backends = append(backends, backend)
		}
	}
	if len(backends) == 0 {
		return []Backend{DuckDuckGo(Config{})}
	}
	return backends
}

// BackendFromEnv returns the built-in back end tavily, searxng, serpapi, brave,
// bocha, duckduckgo or wikipedia. A key or address that it requires and cfg
// lacks comes from its variable; see [FromEnv].
func BackendFromEnv(name string, getenv func(string) string, cfg Config) (Backend, error) {
	var names []string
	for _, b := range builtins() {
		names = append(names, b.name)
		if !strings.EqualFold(b.name, name) {
			continue
		}
		if backend := b.fromEnv(getenv, cfg); backend != nil {
			return backend, nil
		}
		return nil, fmt.Errorf("search: %s is not set up; set %s", b.name, b.variable)
	}
	return nil, fmt.Errorf("search: there is no back end %q; use one of %s", name, strings.Join(names, ", "))
}
