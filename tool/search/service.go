package search

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/internal/netguard/remote"
	"github.com/weft/weft/tool/internal/prose"
)

const (
	maxBody      = 4 << 20
	maxRetries   = 3
	maxRetryWait = 2 * time.Second
)

// service is the HTTP side of every built-in back end.
type service struct {
	Config
	name    string
	home    string // the default BaseURL
	refused string // what to do about a 401, 403 or 422
	// spent lists the statuses beside 429 that tell of a limit or a quota.
	spent []int
	// retryWait, if set, is the wait after a 429 that names none.
	retryWait time.Duration
	request   func(query string) request
	parse     func(body []byte) ([]Result, error)
}

type request struct {
	path   string
	query  url.Values
	header map[string]string
	body   any // sent as JSON in a POST, unless nil
}

func (s *service) Name() string { return s.name }

func (s *service) Search(ctx context.Context, query string) ([]Result, error) {
	bounded, cancel := context.WithTimeout(ctx, cmp.Or(s.Timeout, 15*time.Second))
	defer cancel()
	body, err := s.fetch(bounded, s.request(query))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var results []Result
	if err == nil {
		results, err = s.parse(body)
	}
	if err != nil {
		return nil, &failure{s.redact(err.Error()), errors.Is(err, ErrRateLimit), errors.Is(err, errNotAccepted)}
	}
	return results, nil
}

// failure keeps no cause, as a cause may hold the key. Nor can a service's
// own time-out then pass for that of the caller's context.
type failure struct {
	text                 string
	limited, notAccepted bool
}

func (f *failure) Error() string { return f.text }
func (f *failure) Is(target error) bool {
	return f.limited && target == ErrRateLimit || f.notAccepted && target == errNotAccepted
}

func (s *service) redact(text string) string {
	var secrets remote.Secrets
	secrets.Add("key", s.APIKey)
	if base, err := url.Parse(s.BaseURL); err == nil {
		secrets.AddURL(base)
	}
	return prose.OneLine(secrets.Mask(text, true), 500)
}

func (s *service) fetch(ctx context.Context, r request) ([]byte, error) {
	for attempt := 0; ; attempt++ {
		req, err := s.build(ctx, r)
		if err != nil {
			return nil, err
		}
		reply, err := remote.Fetch(s.HTTPClient, req, maxBody)
		if err != nil {
			return nil, err
		}
		if reply.Status == http.StatusOK {
			return reply.Body, nil
		}
		wait, retry := s.retryWait, s.retryWait > 0
		if seconds, err := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16); err == nil {
			wait, retry = time.Duration(seconds)*time.Second, true
		}
		if reply.Status != http.StatusTooManyRequests || !retry || wait > maxRetryWait || attempt == maxRetries {
			return nil, s.statusError(reply.Status, reply.Body)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, s.statusError(reply.Status, reply.Body)
		}
	}
}

func (s *service) build(ctx context.Context, r request) (*http.Request, error) {
	u, err := remote.ParseURL(cmp.Or(s.BaseURL, s.home))
	if err != nil {
		return nil, errors.New("its base URL is not valid; write it as http://host:port or https://host")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), strings.TrimRight(r.path, "/")) + r.path
	query := u.Query()
	for key, values := range r.query {
		query[key] = values
	}
	u.RawQuery = query.Encode()
	method, body := http.MethodGet, []byte(nil)
	if r.body != nil {
		method = http.MethodPost
		body, err = json.Marshal(r.body)
		if err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", cmp.Or(s.UserAgent, remote.UserAgent))
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	for key, value := range r.header {
		req.Header.Set(key, value)
	}
	return req, nil
}

func (s *service) statusError(status int, body []byte) error {
	what := fmt.Sprintf("HTTP %d", status)
	if reason := reasonIn(body); reason != "" {
		what += ": " + prose.OneLine(s.redact(reason), 200)
	}
	switch {
	case status == 429, slices.Contains(s.spent, status):
		return rateLimited(what)
	case status == 401, status == 403, status == 422:
		return fmt.Errorf("refused (%s); %s", what, s.refused)
	case status == 400, status == 413, status == 414:
		return fmt.Errorf("%w (%s); check the query and the base URL", errNotAccepted, what)
	case status >= 500:
		return fmt.Errorf("the service failed (%s); try again later", what)
	case status/100 == 3:
		return fmt.Errorf("redirected elsewhere (%s); set the base URL to the final address", what)
	}
	return fmt.Errorf("the request was not accepted (%s); check the base URL", what)
}

func rateLimited(what string) error {
	return fmt.Errorf("%w or out of quota (%s), so nothing was searched; wait, check the plan or its balance, or set up another search service", ErrRateLimit, what)
}

// reasonIn finds the message in a JSON error, however the service nests it.
func reasonIn(body []byte) string {
	var value any
	if json.Unmarshal(body, &value) != nil {
		return ""
	}
	for {
		object, ok := value.(map[string]any)
		if !ok {
			text, _ := value.(string)
			return text
		}
		value = nil
		for _, key := range []string{"detail", "error", "message", "msg", "info"} {
			if value == nil {
				value = object[key]
			}
		}
	}
}

// unexpected is the error for a reply that holds neither results nor the
// service's way to say that there are none.
func unexpected(body []byte) error {
	if reason := reasonIn(body); reason != "" {
		return fmt.Errorf("the service reports: %s", reason)
	}
	return errors.New("the reply is not a list of search results; check the base URL and any proxy")
}
