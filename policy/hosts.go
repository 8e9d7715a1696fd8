package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// HostVerdict says whether a sandbox may connect to a host, and to which of its addresses.
type HostVerdict int

// The verdicts, from the least to the most that is allowed.
const (
	// HostDenied forbids the connection, and even resolving the name.
	HostDenied HostVerdict = iota
	// HostPublicOnly allows the addresses for which PublicAddr is true.
	HostPublicOnly
	// HostNamed allows private addresses too, since the user named this very host.
	HostNamed
)

// Hosts is an immutable list of reachable hosts. The zero value denies all.
type Hosts struct {
	anyPublic bool
	patterns  []hostPattern
}

type hostPattern struct {
	name string
	// wildcard matches the names below name, and not name itself.
	wildcard bool
	// port is zero for the web's two ports.
	port int
}

// ParseHosts reads patterns of the forms host, *.domain and either with :port.
// A pattern without a port allows 80 and 443.
func ParseHosts(patterns []string) (Hosts, error) {
	var hosts Hosts
	for _, text := range patterns {
		pattern, err := parseHostPattern(text)
		if err != nil {
			return Hosts{}, fmt.Errorf("%q %w: write host, *.domain or host:port", text, err)
		}
		hosts.patterns = append(hosts.patterns, pattern)
	}
	return hosts, nil
}

// AnyPublicHost allows every port of every public address.
func AnyPublicHost() Hosts { return Hosts{anyPublic: true} }

// Join allows what either list allows.
func (h Hosts) Join(other Hosts) Hosts {
	return Hosts{
		anyPublic: h.anyPublic || other.anyPublic,
		patterns:  slices.Concat(h.patterns, other.patterns),
	}
}

// Check judges a connection to a name or an IP literal. A malformed name is denied at every level.
func (h Hosts) Check(host string, port int) HostVerdict {
	name, ok := canonicalHost(host)
	if !ok || !validPort(port) {
		return HostDenied
	}
	verdict := HostDenied
	if h.anyPublic {
		verdict = HostPublicOnly
	}
	for _, pattern := range h.patterns {
		verdict = max(verdict, pattern.check(name, port))
	}
	return verdict
}

// Lists reports whether one of the patterns matches a host, which is more than that every public host is allowed.
func (h Hosts) Lists(host string, port int) bool {
	return Hosts{patterns: h.patterns}.Check(host, port) != HostDenied
}

func (p hostPattern) check(name string, port int) HostVerdict {
	web := port == 80 || port == 443
	switch {
	case port != p.port && (p.port != 0 || !web):
		return HostDenied
	case p.wildcard && strings.HasSuffix(name, "."+p.name):
		return HostPublicOnly
	case !p.wildcard && name == p.name:
		return HostNamed
	}
	return HostDenied
}

func parseHostPattern(text string) (hostPattern, error) {
	if strings.Contains(text, "/") {
		return hostPattern{}, errors.New("has a scheme or a path")
	}
	var pattern hostPattern
	if host, port, err := net.SplitHostPort(text); err == nil {
		text = host
		if pattern.port, err = strconv.Atoi(port); err != nil || !validPort(pattern.port) {
			return hostPattern{}, errors.New("has no port between 1 and 65535")
		}
	}
	text, pattern.wildcard = strings.CutPrefix(text, "*.")
	var ok bool
	if pattern.name, ok = canonicalHost(text); !ok {
		return hostPattern{}, errors.New("is not a host name in ASCII")
	}
	if _, err := netip.ParseAddr(pattern.name); err == nil && pattern.wildcard {
		return hostPattern{}, errors.New("puts a wildcard before an address")
	}
	return pattern, nil
}

func validPort(port int) bool { return port >= 1 && port <= 65535 }

// canonicalHost gives every spelling of a name or an address one form.
func canonicalHost(host string) (string, bool) {
	literal := host
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		literal = host[1 : len(host)-1]
	}
	if addr, err := netip.ParseAddr(literal); err == nil {
		return addr.Unmap().String(), addr.Zone() == ""
	}
	const maxName, maxLabel = 253, 63
	host = strings.TrimSuffix(host, ".")
	if len(host) > maxName {
		return "", false
	}
	labels := strings.Split(host, ".")
	for _, label := range labels {
		if label == "" || len(label) > maxLabel || strings.ContainsFunc(label, foreignToHostNames) {
			return "", false
		}
	}
	// Some resolvers read "127.1" or "2130706433" as an address.
	if strings.Trim(labels[len(labels)-1], "0123456789") == "" {
		return "", false
	}
	return strings.ToLower(host), true
}

func foreignToHostNames(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_", r)
}
