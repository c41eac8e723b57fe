package netguard

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// fakeIP is where proxies such as Clash put every name in their fake-IP mode.
const fakeIP = "198.18.0.0/15"

var (
	nat64    = netip.MustParsePrefix("64:ff9b::/96")
	globalV6 = netip.MustParsePrefix("2000::/3")
	hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// numeric matches what some resolvers read as an address, such as 0x7f.1.
	numeric = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
)

func within(addr netip.Addr, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(addr) })
}

// plain returns the address that a connection to addr ends at.
func plain(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	if nat64.Contains(addr) {
		b := addr.As16()
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr
}

// kind says what sort of address addr is, or "" if it is on the open internet.
func kind(addr netip.Addr) string {
	addr = plain(addr)
	switch {
	case addr.IsLoopback():
		return "loopback"
	case addr.IsPrivate():
		return "private"
	case addr.IsLinkLocalUnicast():
		return "link-local"
	case within(addr, "100.64.0.0/10"):
		return "carrier-grade NAT"
	case within(addr, "168.63.129.16/32"):
		return "cloud host"
	case !addr.IsGlobalUnicast(), addr.Is6() && !globalV6.Contains(addr),
		within(addr, "0.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", fakeIP, "198.51.100.0/24",
			"203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"):
		return "reserved"
	}
	return ""
}

// localName reports whether host can only name something on a local network.
func localName(host string) bool {
	dot := strings.LastIndexByte(host, '.')
	return dot < 0 || numeric.MatchString(host) || !hostName.MatchString(host) ||
		slices.Contains([]string{"localhost", "localdomain", "local", "internal", "lan", "home", "corp", "svc", "arpa"}, host[dot+1:])
}

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// rule allows a range of addresses or a name, on one port or on all.
type rule struct {
	prefix netip.Prefix
	name   string
	port   string
}

type allowList []rule

func parseAllowList(entries []string) (allowList, error) {
	var list allowList
	for _, entry := range entries {
		r, ok := parseRule(strings.TrimSpace(entry))
		if !ok {
			return nil, fmt.Errorf("netguard: cannot allow %q; write a name, an address or a range, such as wiki.corp, *.corp, 10.0.0.5:8080 or 10.0.0.0/8", entry)
		}
		list = append(list, r)
	}
	return list, nil
}

func parseRule(entry string) (r rule, ok bool) {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return rule{prefix: prefix}, true
	}
	if host, port, err := net.SplitHostPort(entry); err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return r, false
		}
		entry, r.port = host, port
	}
	if addr, err := netip.ParseAddr(entry); err == nil {
		r.prefix = netip.PrefixFrom(plain(addr), plain(addr).BitLen())
		return r, true
	}
	r.name = canonical(entry)
	return r, hostName.MatchString(r.name) && !numeric.MatchString(r.name)
}

func (l allowList) hasName(host, port string) bool {
	return slices.ContainsFunc(l, func(r rule) bool {
		suffix, wild := strings.CutPrefix(r.name, "*")
		return r.name != "" && (r.port == "" || r.port == port) && (host == r.name || wild && strings.HasSuffix(host, suffix))
	})
}

func (l allowList) hasAddress(addr netip.Addr, port string) bool {
	return slices.ContainsFunc(l, func(r rule) bool { return r.prefix.Contains(plain(addr)) && (r.port == "" || r.port == port) })
}

// check refuses addr, to which host led, unless it is public or allowed.
func (l allowList) check(host string, addr netip.Addr, port string) error {
	k := kind(addr)
	if k == "" || l.hasAddress(addr, port) {
		return nil
	}
	switch {
	case host == addr.String():
		return fmt.Errorf("%w: %s is a %s address; to reach it, add it to the allow list", ErrRefused, host, k)
	case within(plain(addr), fakeIP):
		return fmt.Errorf("%w: %s leads to %s, as every name does under a proxy in fake-IP mode; if you use one, add %s to the allow list", ErrRefused, host, addr, fakeIP)
	}
	return fmt.Errorf("%w: %s leads to a %s address; to reach it, add the name to the allow list", ErrRefused, host, k)
}
