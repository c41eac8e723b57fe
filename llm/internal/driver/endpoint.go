// Package driver holds what the model drivers share: one HTTP exchange with
// its limits, the classification of failures, and the reshaping of a
// conversation for a provider.
package driver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/llm"
)

// defaultStall is long because a reasoning model, or a local one reading a
// long prompt, sends nothing for minutes.
const defaultStall = 5 * time.Minute

// Config describes where and how to send requests.
type Config struct {
	// The BaseURL may end in Path already, and may have a query.
	llm.ModelOptions
	Model, Path string
	// KeyHeader is where the key goes. If it is empty, the key is a bearer token.
	KeyHeader string
	// KeyNote follows the key's name when the key is refused, and
	// UnreachableHint is shown when no connection can be made.
	KeyNote, UnreachableHint string
}

// Endpoint posts to one address. It is safe for concurrent use.
type Endpoint struct {
	model, url, address string
	keyName, downHint   string
	hasKey              bool
	header              http.Header
	extra               json.RawMessage
	secrets             []*regexp.Regexp
	client              *http.Client
	stall               time.Duration
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// New checks c. Its errors have no package prefix, and never quote a secret.
func New(c Config) (*Endpoint, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	u, err := url.Parse(strings.TrimSpace(c.BaseURL))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the base URL is not an http:// or https:// address; write it like https://host/v1")
	}
	base := strings.TrimRight(u.Path, "/")
	for _, path := range []string{c.Path, "/chat/completions"} {
		base = strings.TrimSuffix(base, path)
	}
	if strings.HasPrefix(c.Path, "/v1/") {
		base = strings.TrimSuffix(base, "/v1")
	}
	u.Path, u.RawPath, u.Fragment = base+c.Path, "", ""
	e := &Endpoint{
		model:    c.Provider + ":" + c.Model,
		url:      u.String(),
		keyName:  cmp.Or(c.KeyVar, "the API key in the model's settings") + c.KeyNote,
		downHint: cmp.Or(c.UnreachableHint, "check the base URL, the network and HTTPS_PROXY"),
		header:   http.Header{"Content-Type": {"application/json"}, "User-Agent": {"weft"}},
		client:   withoutLeakyRedirects(c.HTTPClient),
		stall:    cmp.Or(c.StallTimeout, defaultStall),
	}
	if err := e.setHeaders(c); err != nil {
		return nil, err
	}
	e.secrets = secretsOf(c, u)
	e.address = u.Scheme + "://" + u.Host + base
	if key := strings.TrimSpace(c.APIKey); len(key) >= longSecret {
		e.address = strings.ReplaceAll(e.address, key, redacted)
	}
	if len(c.ExtraBody) > 0 {
		e.extra, err = jsonx.Marshal(c.ExtraBody)
		if err != nil {
			return nil, fmt.Errorf("the extra body cannot be written as JSON: %w", err)
		}
	}
	return e, nil
}

func (e *Endpoint) setHeaders(c Config) error {
	key := strings.TrimSpace(c.APIKey)
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return fmt.Errorf("the API key holds a line break or a character outside ASCII; copy it into %s again", e.keyName)
	}
	e.hasKey = key != ""
	if e.hasKey {
		if c.KeyHeader != "" {
			e.header.Set(c.KeyHeader, key)
		} else {
			e.header.Set("Authorization", "Bearer "+key)
		}
	}
	for name, value := range c.Headers {
		if !headerName.MatchString(name) {
			return errors.New("a header's name is not valid; use letters, digits and hyphens")
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("the header %s holds a line break or a control character; remove it", name)
		}
		e.header.Set(name, value)
	}
	return nil
}

const (
	redacted = "[redacted]"
	// A shorter secret is removed only where it stands as a word, or the
	// placeholder key "x" would make every message unreadable.
	longSecret = 8
)

var secretName = regexp.MustCompile(`(?i)key|auth|token|secret|cookie|sig|pass|code`)

// secretsOf returns patterns for what a provider or a proxy might echo, the
// longest first.
func secretsOf(c Config, u *url.URL) []*regexp.Regexp {
	password, _ := u.User.Password()
	values := []string{c.APIKey, cmp.Or(password, u.User.Username())}
	for name, value := range c.Headers {
		if secretName.MatchString(name) {
			values = append(values, value[strings.LastIndexByte(value, ' ')+1:], value)
		}
	}
	for name, list := range u.Query() {
		if secretName.MatchString(name) {
			values = append(values, list[0], url.QueryEscape(list[0]))
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	var patterns []*regexp.Regexp
	for _, value := range values {
		value = strings.ToValidUTF8(strings.TrimSpace(value), "")
		if len(value) >= longSecret {
			patterns = append(patterns, regexp.MustCompile(regexp.QuoteMeta(value)))
		} else if value != "" {
			patterns = append(patterns, regexp.MustCompile(`\b`+regexp.QuoteMeta(value)+`\b`))
		}
	}
	return patterns
}

// withoutLeakyRedirects follows only a redirect that keeps the method and the
// server: net/http would take x-api-key and the conversation anywhere.
func withoutLeakyRedirects(base *http.Client) *http.Client {
	var client http.Client
	if base != nil {
		client = *base
	}
	if client.CheckRedirect == nil {
		client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
			first := via[0]
			sameServer := next.URL.Host == first.URL.Host && next.URL.Scheme == first.URL.Scheme
			if len(via) > 3 || next.Method != first.Method || !sameServer {
				return http.ErrUseLastResponse
			}
			return nil
		}
	}
	return &client
}

// Host returns the lower-case host name of an address, or "".
func Host(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// merge lays the object patch over base: objects merge key by key, null
// removes a key, and any other value replaces. What patch does not touch keeps
// its bytes, and so a schema the order of its properties.
func merge(base, patch json.RawMessage) (json.RawMessage, error) {
	if jsonx.First(base) != '{' || jsonx.First(patch) != '{' {
		return patch, nil
	}
	var into, from map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(base, &into), json.Unmarshal(patch, &from)); err != nil {
		return nil, err
	}
	for key, value := range from {
		if jsonx.First(value) == 'n' {
			delete(into, key)
			continue
		}
		merged, err := merge(into[key], value)
		if err != nil {
			return nil, err
		}
		into[key] = merged
	}
	return jsonx.Marshal(into)
}
