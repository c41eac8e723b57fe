// Package netguard makes HTTP clients for URLs that a model or a user chose.
// They reach the open internet, and not this machine or its networks.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
	"unicode"

	"golang.org/x/net/idna"
)

// ErrRefused is wrapped by the error for a destination that is not allowed.
var ErrRefused = errors.New("netguard: refused")

// Options adjusts [Client]. The zero value allows only public addresses.
type Options struct {
	// Allow lists what may be reached although it is not public: names
	// ("wiki.corp", "*.corp") and addresses, each with an optional port, and
	// ranges ("10.0.0.0/8").
	Allow []string
	// Proxy chooses a request's proxy, whose own address may be private. Nil
	// means HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
	Proxy func(*http.Request) (*url.URL, error)
	// TrustProxy hands public-looking names to the proxy without a look-up,
	// for networks where only the proxy can resolve them.
	TrustProxy bool
}

// Client returns a guarded client, without a time-out. It fails only for a
// malformed entry in opts.Allow.
//
// A direct connection is checked as it is dialled, so neither a redirect nor a
// DNS answer gets around the guard. A proxy dials for itself: there the name is
// looked up and checked first, which cannot stop a DNS server that gives the
// proxy a different answer.
func Client(opts *Options) (*http.Client, error) {
	g := &guard{lookup: net.DefaultResolver.LookupNetIP}
	if opts != nil {
		g.Options = *opts
	}
	if g.Proxy == nil {
		g.Proxy = http.ProxyFromEnvironment
	}
	var err error
	g.allowed, err = parseAllowList(g.Allow)
	if err != nil {
		return nil, err
	}
	g.direct = newTransport(g.dial)
	g.proxied = newTransport((&net.Dialer{Timeout: dialTimeout}).DialContext)
	g.proxied.Proxy = func(req *http.Request) (*url.URL, error) { return req.Context().Value(proxyKey{}).(*url.URL), nil }
	return &http.Client{Transport: g}, nil
}

const dialTimeout = 10 * time.Second

// proxyKey pins a request's proxy, so that the unguarded transport never
// dials anything else.
type proxyKey struct{}

type guard struct {
	Options
	allowed         allowList
	direct, proxied *http.Transport
	lookup          func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func newTransport(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:            dial,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           32,
		IdleConnTimeout:        30 * time.Second,
		TLSHandshakeTimeout:    dialTimeout,
		MaxResponseHeaderBytes: 256 << 10,
	}
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	proxy, err := g.proxyFor(req)
	switch {
	case err != nil:
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	case proxy == nil:
		return g.direct.RoundTrip(req)
	}
	return g.proxied.RoundTrip(req.WithContext(context.WithValue(req.Context(), proxyKey{}, proxy)))
}

// proxyFor returns the proxy that req goes through, or nil. A proxy does its own
// dialling, so the target is checked here.
func (g *guard) proxyFor(req *http.Request) (*url.URL, error) {
	proxy, err := g.Proxy(req)
	if err != nil { // it may quote a password
		return nil, errors.New("netguard: the proxy's address is not valid; check HTTPS_PROXY and HTTP_PROXY")
	}
	if proxy == nil {
		return nil, nil
	}
	return proxy, g.checkAhead(req.Context(), req.URL)
}

// CloseIdleConnections serves the method of [http.Client] with this name.
func (g *guard) CloseIdleConnections() {
	g.direct.CloseIdleConnections()
	g.proxied.CloseIdleConnections()
}

func (g *guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	if !g.allowed.hasName(canonical(host), port) {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return fmt.Errorf("%w: %q is no address", ErrRefused, resolved)
			}
			return g.allowed.check(host, target.Addr(), port)
		}
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if op, ok := errors.AsType[*net.OpError](err); ok && errors.Is(err, ErrRefused) {
		return nil, op.Err // without the internal address that op names
	}
	return conn, err
}

// checkAhead checks a destination that a proxy will dial.
func (g *guard) checkAhead(ctx context.Context, target *url.URL) error {
	host, port := target.Hostname(), portOf(target)
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			host = ascii // as the transport will send it
		}
	}
	host = canonical(host)
	if addr, err := netip.ParseAddr(host); err == nil {
		return g.allowed.check(host, addr, port)
	}
	switch {
	case g.allowed.hasName(host, port):
		return nil
	case localName(host):
		return fmt.Errorf("%w: %s is not a public name; to reach it, add it to the allow list", ErrRefused, host)
	case g.TrustProxy:
		return nil
	}
	addrs, err := g.lookup(ctx, "ip", host)
	if err != nil {
		return fmt.Errorf("netguard: cannot look up %s to check it: %w; check the name, or set TrustProxy (trust_proxy in weft.yaml) if only the proxy can resolve names", host, err)
	}
	for _, addr := range addrs {
		if err := g.allowed.check(host, addr, port); err != nil {
			return err
		}
	}
	return nil
}
