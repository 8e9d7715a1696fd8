// Package gateway is a sandbox's only way out. It relays model requests, swapping a placeholder for the real credential and metering their
// cost. It is also an HTTP proxy that lets other traffic reach only the allowed hosts, and lets it only download from
// package registries.
//
// It runs on the host and trusts nothing that arrives from a sandbox.
package gateway

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"ralph/internal/certificates"
	"ralph/internal/gateway/registries"
)

// Port is where a sandbox finds the gateway, on its own loopback. It lies below
// the ephemeral range and away from the ports that development servers favour.
const Port = registries.ProxyPort

// Resolver looks up host names. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// DialFunc opens a connection from the host.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Options configures a Gateway.
type Options struct {
	// Getenv supplies credentials, base URLs and the host's outbound proxy.
	// Nil means os.Getenv.
	Getenv func(string) string
	// BudgetUSD is the cost at which model requests are refused; zero means no limit.
	BudgetUSD float64
	// Prices adds to and overrides the built-in prices, by model name.
	Prices map[string]Price
	// Secrets are redacted along with the model credentials: forge and registry tokens.
	Secrets []string
	// Resolver and Dial reach the network. Nil means the real one.
	Resolver Resolver
	Dial     DialFunc
}

// Gateway holds what the sandboxes of one run share: credentials, connections
// to the providers and the budget. It is safe for concurrent use.
type Gateway struct {
	getenv    func(string) string
	budgetUSD float64
	prices    map[string]Price
	secrets   []string
	dnsCache  dnsCache
	dial      DialFunc
	ownAddrs  func() ([]net.Addr, error)
	proxyFor  func(*url.URL) (*url.URL, error)
	models    *http.Transport
	spent     usageTotal
	cloud     cloudState
	learned   learnedSecrets
	authority *certificates.Authority
	// hostTrust is what the host's programs trust. Reading it takes a few milliseconds, which a command with no sandbox is spared.
	hostTrust func() certificates.Bundle
	roots     func() *x509.CertPool
}

const (
	dialTimeout      = 30 * time.Second
	handshakeTimeout = 30 * time.Second
	idleTimeout      = 90 * time.Second
	maxHeaderBytes   = 64 << 10
)

// New returns a Gateway. It opens no connection and needs no credential; see Check.
func New(opts Options) (*Gateway, error) {
	if !isAmount(opts.BudgetUSD) {
		return nil, fmt.Errorf("the budget is %v: give an amount in US dollars, or 0 for no limit", opts.BudgetUSD)
	}
	prices, err := checkPrices(opts.Prices)
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		getenv: opts.Getenv, budgetUSD: opts.BudgetUSD, prices: prices, dnsCache: dnsCache{resolver: opts.Resolver},
		dial: opts.Dial, ownAddrs: net.InterfaceAddrs,
	}
	if g.getenv == nil {
		g.getenv = os.Getenv
	}
	if g.dnsCache.resolver == nil {
		g.dnsCache.resolver = net.DefaultResolver
	}
	if g.dial == nil {
		g.dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	if g.authority, err = certificates.NewAuthority(); err != nil {
		return nil, err
	}
	g.hostTrust = sync.OnceValue(func() certificates.Bundle { return certificates.Host(g.getenv) })
	g.roots = sync.OnceValue(func() *x509.CertPool { return g.hostTrust().Pool() })
	g.secrets = collectSecrets(g.getenv, opts.Secrets)
	g.proxyFor = (&httpproxy.Config{
		HTTPProxy:  cmp.Or(g.getenv("HTTP_PROXY"), g.getenv("http_proxy")),
		HTTPSProxy: cmp.Or(g.getenv("HTTPS_PROXY"), g.getenv("https_proxy")),
		NoProxy:    cmp.Or(g.getenv("NO_PROXY"), g.getenv("no_proxy")),
	}).ProxyFunc()
	g.models = &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return g.proxyFor(r.URL) },
		DialContext:         g.dial,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: handshakeTimeout,
		IdleConnTimeout:     idleTimeout,
		MaxIdleConnsPerHost: 16,
		// Pings find a connection that died while the machine slept.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	return g, nil
}

// Check reports whether the environment can serve needs, and returns the hosts
// that model requests would go to. An error names the remedy.
func (g *Gateway) Check(needs Needs) (hosts []string, err error) {
	upstreams, err := g.upstreams(needs)
	for _, u := range upstreams {
		hosts = append(hosts, u.base.Host)
	}
	return hosts, err
}

// Trust returns the certificates that a sandbox must trust: the host's, and the one with which the gateway answers for registries.
func (g *Gateway) Trust() (host, own certificates.Bundle) { return g.hostTrust(), g.authority.PEM() }

// Spent returns the usage of all sessions so far, replies under way included.
func (g *Gateway) Spent() Usage { return g.spent.total() }

// OverBudget reports whether model requests are now refused.
func (g *Gateway) OverBudget() bool {
	return g.budgetUSD > 0 && g.Spent().CostUSD >= g.budgetUSD
}
