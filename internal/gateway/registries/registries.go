// Package registries finds the package registries that the user's own clients are set to, and their logins, so that a sandbox can be
// pointed at them and the gateway can serve them. It asks outside the repository, which therefore has no say. Nothing that it gives
// to a sandbox or keeps on disk holds a credential.
package registries

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"ralph/policy"
)

// Set is what a sandbox and the gateway need in order to use the user's registries.
type Set struct {
	Registries []Registry `json:"registries"`
	// Env and Files point the sandbox's clients at the registries.
	Env   []string `json:"env"`
	Files []File   `json:"files"`
	// Warnings name the clients that could not be asked, and the logins that could not be read.
	Warnings []string `json:"warnings"`
}

// LoopbackPorts lists the ports of registries on the host's own loopback. Clients bypass the proxy for those, so a sandbox must
// listen on the same ports.
func (s Set) LoopbackPorts() (ports []int) {
	for _, r := range s.Registries {
		if origin := r.Origin(); IsLoopback(origin.Host) {
			ports = append(ports, origin.Port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Registry is one place that a client downloads packages from.
type Registry struct {
	Kind Kind `json:"kind"`
	// Address is an http or https URL with no credentials.
	Address string `json:"address"`
	// Name is what the client's settings call the registry, where they keep its login under that.
	Name  string `json:"name,omitempty"`
	Login Login  `json:"-"`
}

// URL is the parsed Address. It is empty if that is not valid, which Discover rules out.
func (r Registry) URL() *url.URL {
	address, _ := url.Parse(r.Address)
	return cmp.Or(address, &url.URL{})
}

// Origin is the server of Address.
func (r Registry) Origin() Origin { return OriginOf(r.URL()) }

// Path is the path of Address. If that has no normal form, no request's path is below the result.
func (r Registry) Path() Path {
	path, err := ParsePath(r.URL().EscapedPath())
	if err != nil {
		return Path{segments: []string{""}}
	}
	return path
}

// ProxyPort is where a sandbox finds the gateway, on its own loopback. Maven must be told in its settings.
const ProxyPort = 19191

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
	// addLogins reads the logins that are not part of an address. It runs at each start, since they are never cached.
	addLogins func(machine, *Set)
	// programs, the variables with these prefixes and files decide what it finds.
	programs []string
	prefixes []string
	files    func(machine) []string
}

var ecosystems = []ecosystem{golang, node, python, rust, maven}

// Discover returns the registries of a user with the given environment. A client
// that is not installed counts as set to its public registry, since an image may
// have it. The answer is kept in cacheDir, unless that is empty, until a client
// or one of its settings changes.
func Discover(ctx context.Context, environ []string, cacheDir string) Set {
	m := machine{environ}
	set := discoverAddresses(ctx, m, cacheDir)
	for _, e := range ecosystems {
		e.addLogins(m, &set)
	}
	return set
}

func discoverAddresses(ctx context.Context, m machine, cacheDir string) Set {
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
	// A login that was part of an address can only be had by asking the client again.
	if ctx.Err() == nil && !slices.ContainsFunc(set.Registries, func(r Registry) bool { return r.Login.Authorization() != "" }) {
		writeCache(cacheDir, key, set)
	}
	return set
}

func merge(parts []Set) Set {
	var set Set
	for _, part := range parts {
		set.Registries = append(set.Registries, part.Registries...)
		set.Env = append(set.Env, part.Env...)
		set.Files = append(set.Files, part.Files...)
		set.Warnings = append(set.Warnings, part.Warnings...)
	}
	return set
}

// companions are the other places from which a public registry serves its downloads.
var companions = map[string][]Registry{
	publicNpmHost:           {{Kind: Npm, Address: "https://" + yarnMirror}, {Kind: Files, Address: "https://repo.yarnpkg.com"}},
	"pypi.org":              {{Kind: Python, Address: "https://files.pythonhosted.org"}},
	"index.crates.io":       {{Kind: Cargo, Address: "https://static.crates.io"}},
	"repo.maven.apache.org": {{Kind: Maven, Address: "https://repo1.maven.org/maven2"}},
}

// allow makes the registry at address reachable, and returns its address
// without credentials. It returns "" for anything but an HTTP registry.
func (s *Set) allow(kind Kind, address string) string { return s.allowNamed(kind, "", address) }

func (s *Set) allowNamed(kind Kind, name, address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || !slices.Contains([]string{"http", "https"}, strings.TrimPrefix(u.Scheme, "sparse+")) {
		return ""
	}
	login := loginIn(u)
	u.User, u.Host, u.RawQuery, u.Fragment = nil, strings.ToLower(u.Host), "", ""
	if origin := OriginOf(u); policy.AnyPublicHost().Check(origin.Host, origin.Port) == policy.HostDenied {
		return ""
	}
	s.Registries = append(s.Registries, Registry{kind, strings.TrimPrefix(u.String(), "sparse+"), name, login})
	s.Registries = append(s.Registries, companions[u.Hostname()]...)
	return u.String()
}

// addLogins asks find for the login of each registry of a kind that has none yet.
func (s *Set) addLogins(kind Kind, find func(Registry) Login) {
	for i, r := range s.Registries {
		if r.Kind == kind && r.Login.Authorization() == "" {
			s.Registries[i].Login = find(r)
		}
	}
}

// allowAll is allow for a list, and leaves out what allow does not accept.
func (s *Set) allowAll(kind Kind, addresses []string) []string {
	var clean []string
	for _, address := range addresses {
		if address = s.allow(kind, address); address != "" && !slices.Contains(clean, address) {
			clean = append(clean, address)
		}
	}
	return clean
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

// warnOfLogins notes a failure to read a login, if err is one.
func (s *Set) warnOfLogins(err error) {
	if err == nil {
		return
	}
	if warning := fmt.Sprintf("%v, so private packages may fail to install", err); !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}
