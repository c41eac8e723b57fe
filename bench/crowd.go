package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// crowdConfig serves one agent to two users. Their rate is lifted, so that a load
// reaches the server whole.
const crowdConfig = `default_agent: chat
agents:
  chat: {instructions: Be brief.}
server:
  limits: {requests_per_second: 100000}
  auth:
    api_keys:
      - {owner: greedy, key: greedy` + keySuffix + `}
      - {owner: modest, key: modest` + keySuffix + `}
`

const keySuffix = "-has-this-key-only-in-the-benchmark"

// withCrowd calls measure with a new `weft serve` that has auth on, as each of its users.
func (b *bench) withCrowd(ctx context.Context, measure func(greedy, modest *server) ([]row, error)) ([]row, error) {
	provider := newProvider(func(context.Context, int) error { return nil })
	defer provider.Close()
	dir, err := b.project(provider, crowdConfig)
	if err != nil {
		return nil, err
	}
	s, err := b.serveWeft(ctx, "./cmd/weft", dir)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	return measure(s.as("greedy"), s.as("modest"))
}

// as returns s with a client that has the owner's key.
func (s *server) as(owner string) *server {
	signedIn := *s
	signedIn.client = &http.Client{Transport: bearer{owner + keySuffix, s.client.Transport}}
	return &signedIn
}

type bearer struct {
	key  string
	next http.RoundTripper
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+b.key)
	return b.next.RoundTrip(req)
}

// expectAnswer sends a request such as "GET /ok", and checks the status of its
// answer and how often that holds a text. It keeps little of the answer at a time.
func (s *server) expectAnswer(ctx context.Context, route, body string, status int, text string, times int) error {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	seen := &tally{text: []byte(text)}
	_, err = io.Copy(seen, resp.Body)
	return errors.Join(err,
		expect("the status of "+route, resp.StatusCode, status),
		expect(fmt.Sprintf("the count of %s in the answer to %s", text, route), seen.count, times))
}

// tally counts a text in what is written to it.
type tally struct {
	text, tail []byte
	count      int
}

func (t *tally) Write(data []byte) (int, error) {
	t.tail = append(t.tail, data...)
	t.count += bytes.Count(t.tail, t.text)
	t.tail = append(t.tail[:0], t.tail[max(0, len(t.tail)-len(t.text)+1):]...)
	return len(data), nil
}
