package gateway

import (
	"context"
	"net/netip"
	"sync"
	"time"
)

const (
	// dnsCacheTTL is how long a name's addresses are reused.
	dnsCacheTTL = 30 * time.Second
	maxAnswers  = 1024
)

// dnsCache remembers DNS answers. A package manager makes hundreds of requests in a few seconds. A DNS server that is asked each time drops
// some of the queries, and each of those costs a five-second timeout.
type dnsCache struct {
	resolver Resolver

	mu      sync.Mutex
	answers map[string]lookup
}

type lookup struct {
	addrs []netip.Addr
	at    time.Time
}

func (n *dnsCache) lookUp(ctx context.Context, host string, reuse bool) ([]netip.Addr, error) {
	n.mu.Lock()
	known, found := n.answers[host]
	n.mu.Unlock()
	if reuse && found && time.Since(known.at) < dnsCacheTTL {
		return known.addrs, nil
	}
	addrs, err := n.resolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.answers == nil || len(n.answers) >= maxAnswers {
		n.answers = map[string]lookup{}
	}
	n.answers[host] = lookup{addrs, time.Now()}
	return addrs, nil
}
