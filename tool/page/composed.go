package page

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/weft/weft/internal/provenance"
	"github.com/weft/weft/llm"
)

const maxRequests = 10

var errComposed = errors.New("this address is not in a user's message, the instructions or a tool's result, so it is not opened; " +
	"use one from there exactly as it stands, search for the page, or ask the user for its address " +
	"(the operator can list its host in composed_hosts)")

// WithConversation returns a context under which read_page opens only the addresses
// that these messages give the model. It is for a tool loop of your own: those of
// package agent do it themselves.
func WithConversation(ctx context.Context, messages []llm.Message) context.Context {
	return provenance.WithMessages(ctx, messages...)
}

// clientFor returns the client that may fetch target, which the model wrote as address.
func (r *reader) clientFor(ctx context.Context, address string, target *url.URL) (*http.Client, error) {
	if r.anyHost || !provenance.Composed(ctx, address) {
		return r.client, nil
	}
	if !r.composedHosts.Has(target) {
		return nil, errComposed
	}
	// An open redirect would pass the address on to any host.
	confined := *r.client
	confined.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) >= maxRequests {
			return errors.New("too many redirects")
		}
		if !r.composedHosts.Has(next.URL) {
			return errComposed
		}
		return nil
	}
	return &confined, nil
}
