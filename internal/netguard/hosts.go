package netguard

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
)

// Hosts is a list of names, addresses and ranges, written as in [Options.Allow].
type Hosts struct{ rules allowList }

// ParseHosts fails for a malformed entry.
func ParseHosts(entries []string) (Hosts, error) {
	rules, err := parseAllowList(entries)
	return Hosts{rules}, err
}

// Has reports whether the host of target is listed. It looks no name up.
func (h Hosts) Has(target *url.URL) bool {
	host, port := canonical(target.Hostname()), portOf(target)
	if addr, err := netip.ParseAddr(host); err == nil {
		return h.rules.hasAddress(addr, port)
	}
	return h.rules.hasName(host, port)
}

// Check refuses a private address that someone else is to fetch, as [Client] does
// ahead of a proxy. A public-looking name that does not resolve here passes.
func Check(ctx context.Context, address string, allow []string) error {
	target, err := url.Parse(address)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.User != nil {
		return fmt.Errorf("%w: give an http or https address, without a user name", ErrRefused)
	}
	g := &guard{lookup: func(ctx context.Context, network, host string) ([]netip.Addr, error) {
		addrs, _ := net.DefaultResolver.LookupNetIP(ctx, network, host)
		return addrs, ctx.Err()
	}}
	g.allowed, err = parseAllowList(allow)
	if err != nil {
		return err
	}
	return g.checkAhead(ctx, target)
}

func portOf(target *url.URL) string {
	return cmp.Or(target.Port(), map[string]string{"http": "80", "https": "443"}[target.Scheme])
}
