// Package registries finds the package registries that the user's own clients
// are set to, so that a sandbox can be allowed to reach them and be pointed at
// them. It asks outside the repository, which therefore has no say, and it
// passes no credential on.
package registries

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ralph/policy"
)

// Set is what a sandbox needs in order to use the user's registries.
type Set struct {
	// Hosts are patterns that policy.ParseHosts accepts.
	Hosts []string `json:"hosts"`
	// LoopbackPorts are the ports of registries on the host's own loopback.
	// Clients bypass the proxy for those, so the ports must be forwarded.
	LoopbackPorts []int `json:"loopback_ports"`
	// Env and Files point the sandbox's clients at the registries.
	Env   []string `json:"env"`
	Files []File   `json:"files"`
	// Warnings name the clients that could not be asked, for which the public
	// registry is assumed.
	Warnings []string `json:"warnings"`
}

// File is a setting that no environment variable can carry.
type File struct {
	// Path is relative to the sandbox's home.
	Path    string `json:"path"`
	Content string `json:"content"`
}

// ecosystem is a family of clients that share registries.
type ecosystem struct {
	// discover adds the ecosystem's part to a set of its own.
	discover func(context.Context, machine, *Set)
	// programs, the variables with these prefixes and files decide what it finds.
	programs []string
	prefixes []string
	files    func(machine) []string
}

var ecosystems = []ecosystem{golang, node, python, rust}

// Discover returns the registries of a user with the given environment. A client
// that is not installed counts as set to its public registry, since an image may
// have it. The answer is kept in cacheDir, unless that is empty, until a client
// or one of its settings changes.
func Discover(ctx context.Context, environ []string, cacheDir string) Set {
	m := machine{environ}
	key := m.fingerprint()
	if set, ok := readCache(cacheDir, key); ok {
		return set
	}

	parts := make([]Set, len(ecosystems))
	var asking sync.WaitGroup
	for i, e := range ecosystems {
		asking.Go(func() { e.discover(ctx, m, &parts[i]) })
	}
	asking.Wait()

	set := merge(parts)
	if ctx.Err() == nil {
		writeCache(cacheDir, key, set)
	}
	return set
}

func merge(parts []Set) Set {
	var set Set
	for _, part := range parts {
		set.Hosts = append(set.Hosts, part.Hosts...)
		set.LoopbackPorts = append(set.LoopbackPorts, part.LoopbackPorts...)
		set.Env = append(set.Env, part.Env...)
		set.Files = append(set.Files, part.Files...)
		set.Warnings = append(set.Warnings, part.Warnings...)
	}
	slices.Sort(set.Hosts)
	slices.Sort(set.LoopbackPorts)
	set.Hosts, set.LoopbackPorts = slices.Compact(set.Hosts), slices.Compact(set.LoopbackPorts)
	return set
}

// companions are the hosts from which a public registry serves its downloads.
var companions = map[string][]string{
	"registry.npmjs.org": {"registry.yarnpkg.com", "repo.yarnpkg.com"},
	"pypi.org":           {"files.pythonhosted.org"},
	"index.crates.io":    {"static.crates.io"},
}

// allow makes the registry at address reachable, and returns its address
// without credentials. It returns "" for anything but an HTTP registry.
func (s *Set) allow(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || !slices.Contains([]string{"http", "https"}, strings.TrimPrefix(u.Scheme, "sparse+")) {
		return ""
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""

	host := strings.ToLower(u.Hostname())
	pattern := host
	if u.Port() != "" {
		pattern = net.JoinHostPort(host, u.Port())
	}
	if _, err := policy.ParseHosts([]string{pattern}); err != nil || strings.Contains(host, "*") {
		return ""
	}
	if host == "localhost" || host == "127.0.0.1" || host == "::1" {
		s.LoopbackPorts = append(s.LoopbackPorts, portOf(u))
	} else {
		s.Hosts = append(append(s.Hosts, pattern), companions[host]...)
	}
	return u.String()
}

// allowAll is allow for a list, and leaves out what allow does not accept.
func (s *Set) allowAll(addresses []string) []string {
	var clean []string
	for _, address := range addresses {
		if address = s.allow(address); address != "" && !slices.Contains(clean, address) {
			clean = append(clean, address)
		}
	}
	return clean
}

func portOf(u *url.URL) int {
	if port, err := strconv.Atoi(u.Port()); err == nil {
		return port
	}
	if strings.HasSuffix(u.Scheme, "https") {
		return 443
	}
	return 80
}

// export gives a variable to the sandbox, unless its value is empty.
func (s *Set) export(name, value string) {
	if value != "" {
		s.Env = append(s.Env, name+"="+value)
	}
}

// warn notes a client's failure, if err is one.
func (s *Set) warn(err error) {
	if err != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%v, so its public registry is assumed; add any other to safety.allow_hosts", err))
	}
}
