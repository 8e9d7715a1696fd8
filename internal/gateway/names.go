package gateway

import (
	"context"
	"net/netip"
	"sync"
	"time"
)

const (
	// answerLife is how long a name's addresses are used again.
	answerLife = 30 * time.Second
	maxAnswers = 1024
)

// names remembers what a resolver answered. A package manager makes hundreds of requests in a
// few seconds, and a DNS server that is asked for each drops some, at five seconds apiece.
type names struct {
	resolver Resolver

	mu      sync.Mutex
	answers map[string]lookup
}

type lookup struct {
	addrs []netip.Addr
	at    time.Time
}

func (n *names) lookUp(ctx context.Context, host string, reuse bool) ([]netip.Addr, error) {
	n.mu.Lock()
	known, found := n.answers[host]
	n.mu.Unlock()
	if reuse && found && time.Since(known.at) < answerLife {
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
