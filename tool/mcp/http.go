package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/weft/weft/tool/internal/remote"
)

func (c *Client) httpClient() *http.Client {
	client := remote.Client(c.cfg.HTTPClient)
	client.Transport = &transport{next: client.Transport, header: c.header}
	return client
}

// transport adds the configured headers, and notes what the SDK's errors do not tell.
type transport struct {
	next   http.RoundTripper
	header http.Header
}

// status is the outcome of the POSTs made under one context.
type status struct {
	code atomic.Int32 // of the last
	// forgotten is set if the server turned the first away for its session.
	forgotten atomic.Bool
}

type statusKey struct{}

func watchStatus(ctx context.Context) (context.Context, *status) {
	s := new(status)
	return context.WithValue(ctx, statusKey{}, s), s
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, values := range t.header {
		req.Header[name] = values
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	// The SDK bounds each event of a stream, but reads any other body whole.
	if resp.StatusCode/100 != 2 || !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		resp.Body = &boundedBody{resp.Body, sdk.DefaultMaxEventSize}
	}
	if s, ok := req.Context().Value(statusKey{}).(*status); ok && req.Method == http.MethodPost {
		first := s.code.Swap(int32(resp.StatusCode)) == 0
		// The protocol says 404, but many servers answer an unknown session with 400.
		refused := resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusBadRequest
		if first && refused && req.Header.Get("Mcp-Session-Id") != "" {
			s.forgotten.Store(true)
		}
	}
	return resp, nil
}

type boundedBody struct {
	io.ReadCloser
	left int
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.left -= n
	if b.left < 0 {
		return n, fmt.Errorf("the reply is larger than %d MiB; ask for less", sdk.DefaultMaxEventSize>>20)
	}
	return n, err
}
