package gateway

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"ralph/policy"
)

// destination is where a proxy request wants to go.
type destination struct {
	host string
	port int
	// addrs are the checked addresses, and the only ones that may be dialled.
	// There are none if the name is left for the outbound proxy to resolve.
	addrs []netip.Addr
	// via is the host's own outbound proxy, or nil.
	via *url.URL
}

func (d destination) String() string { return net.JoinHostPort(d.host, strconv.Itoa(d.port)) }

func (d destination) isWebPort() bool { return d.port == 80 || d.port == 443 }

// canonicalHost lower-cases only ASCII letters. Unicode case mapping can turn another letter into an ASCII one.
func canonicalHost(host string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.TrimSuffix(host, "."))
}

// destinationOf gives port 0, which no host list allows, for a port that is not valid.
func destinationOf(target *url.URL) destination {
	d := destination{host: canonicalHost(target.Hostname())}
	switch port, err := strconv.ParseUint(target.Port(), 10, 16); {
	case err == nil:
		d.port = int(port)
	case target.Port() == "" && target.Scheme == "http":
		d.port = 80
	case target.Port() == "" && target.Scheme == "https":
		d.port = 443
	}
	return d
}

// approve checks target against the host list, and only then resolves it, since a
// DNS query is itself a message to the outside. If it returns false, it has
// answered the request.
func (s *Session) approve(ctx context.Context, w http.ResponseWriter, target *url.URL) (destination, bool) {
	d := destinationOf(target)
	verdict := s.access.Hosts.Check(d.host, d.port)
	if verdict == policy.HostDenied {
		http.Error(w, s.refuseHost(d, "it is not an allowed host", d.remedy()), http.StatusForbidden)
		return d, false
	}
	// The user has named a registry's host, if only in a client's settings.
	if s.access.Downloads.HasRegistry(d.host, d.port) {
		verdict = policy.HostNamed
	}
	if err := s.gateway.locate(ctx, &d, target.Scheme, verdict); err != nil {
		s.logRequest(Request{Host: d.host, Port: d.port, Allowed: true, Error: err.Error()})
		s.unreachable(w, d, err)
		return d, false
	}
	if verdict != policy.HostNamed && !s.gateway.allPublic(d.addrs) {
		const reason = "it has a private address or this machine's own, which only a host that is named exactly may have"
		http.Error(w, s.refuseHost(d, reason, d.remedy()), http.StatusForbidden)
		return d, false
	}
	return d, true
}

// allPublic also refuses a public address of the host's own, and its neighbours on an
// IPv6 link. They would be reached from inside, past any firewall in front of them.
func (g *Gateway) allPublic(addrs []netip.Addr) bool {
	own, _ := g.ownAddrs() // A system that lists none is left with the other check.
	return !slices.ContainsFunc(addrs, func(addr netip.Addr) bool {
		return !policy.PublicAddr(addr) || slices.ContainsFunc(own, func(link net.Addr) bool {
			prefix, err := netip.ParsePrefix(link.String())
			return err == nil && (prefix.Addr() == addr || addr.Is6() && prefix.Contains(addr))
		})
	})
}

// locate fills in how d is reached.
func (g *Gateway) locate(ctx context.Context, d *destination, scheme string, verdict policy.HostVerdict) (err error) {
	if scheme != "http" {
		scheme = "https"
	}
	if d.via, err = g.proxyFor(&url.URL{Scheme: scheme, Host: d.String()}); err != nil {
		return err
	}
	// A host that the user named may have any address, so the outbound proxy can resolve it. Such networks often have no DNS.
	if d.via != nil && verdict == policy.HostNamed {
		return nil
	}
	if literal, notLiteral := netip.ParseAddr(d.host); notLiteral == nil {
		d.addrs = []netip.Addr{literal.Unmap()}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// Any other host is judged by the addresses that it has now.
	addrs, err := g.dnsCache.lookUp(ctx, d.host, verdict == policy.HostNamed)
	if err != nil {
		return err
	}
	if len(addrs) == 0 {
		return fmt.Errorf("%s has no address", d.host)
	}
	for _, addr := range addrs {
		d.addrs = append(d.addrs, addr.Unmap())
	}
	return nil
}

func (d destination) remedy() string {
	pattern := d.String()
	if d.isWebPort() && !strings.Contains(d.host, ":") {
		pattern = d.host
	}
	return fmt.Sprintf("add %q to safety.allow_hosts", pattern)
}

// refuseHost logs a refusal, and returns the text that tells the sandbox about it.
func (s *Session) refuseHost(d destination, reason, remedy string) string {
	s.logRequest(Request{Host: d.host, Port: d.port})
	return s.logRefusal(Refusal{Target: d.String(), Reason: reason, Remedy: remedy})
}

func (s *Session) unreachable(w http.ResponseWriter, d destination, err error) {
	http.Error(w, s.gateway.Redact(fmt.Sprintf("ralph cannot reach %s: %v", d, err)), http.StatusBadGateway)
}
