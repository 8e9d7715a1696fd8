// Package downloads decides what a sandbox may ask of a package registry: which requests are downloads, which of those get the
// user's login, and how much a job may ask for in all. It opens no connection. The gateway carries its decisions out.
package downloads

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"ralph/internal/gateway/registries"
)

// Rules says where one job may download from. The zero value allows nothing.
type Rules struct {
	Registries []registries.Registry
	// Common also allows the files outside registries that installs commonly fetch, such as GitHub's release assets.
	Common bool
	// Allowance bounds what the job may ask for in all. Nil means no bound.
	Allowance *Allowance
}

// Download is a request as the gateway sends it on. Nothing else of the sandbox's request leaves the host.
type Download struct {
	Method string
	Origin registries.Origin
	Path   registries.Path
	Query  string
	Header http.Header
	Body   []byte
	// Login is the zero value unless the request asks a registry for a package's metadata or file.
	Login registries.Login

	kind kind
	// parts say which package is asked for.
	parts []string
}

// kind is what a download asks for.
type kind int

const (
	otherPage kind = iota
	packageFile
	commonFile
)

// URL is the address to ask.
func (d Download) URL() *url.URL {
	address := d.Origin.URL()
	address.RawPath, address.RawQuery = d.Path.Escaped(), d.Query
	address.Path, _ = url.PathUnescape(address.RawPath) // ParsePath has unescaped it before.
	return address
}

// on lists the registries that a host and port may be asked for. The one with the longest path is first, as its login is the most
// specific.
func (r Rules) on(host string, port int) (found []registries.Registry) {
	for _, registry := range r.Registries {
		if registry.Origin().Covers(host, port) {
			found = append(found, registry)
		}
	}
	slices.SortStableFunc(found, func(a, b registries.Registry) int { return cmp.Compare(len(b.Address), len(a.Address)) })
	return found
}

// HasRegistry reports whether a host and port belong to one of the registries.
func (r Rules) HasRegistry(host string, port int) bool { return len(r.on(host, port)) > 0 }

// HasLogin reports whether the user has a login for a registry at a host and port.
func (r Rules) HasLogin(host string, port int) bool {
	return slices.ContainsFunc(r.on(host, port), func(registry registries.Registry) bool { return registry.Login.Authorization() != "" })
}

// Covers reports whether anything may be downloaded from a host and port.
func (r Rules) Covers(host string, port int) bool {
	return r.HasRegistry(host, port) || r.Common && hasCommonFiles(host, port)
}

// Check turns a sandbox's request to an origin into a download, and charges it to the allowance. It reads the body of an allowed
// POST, and of no other request. An error is the reason for a refusal.
func (r Rules) Check(asked registries.Origin, request *http.Request) (Download, error) {
	here := r.on(asked.Host, asked.Port)
	d, err := readRequest(request, here)
	if err != nil {
		return Download{}, err
	}
	d.Origin = originFor(asked, here)
	if d.Method != http.MethodPost && d.Query == "" {
		d.identify(here)
		if d.kind == otherPage && r.Common && isCommonFile(d.Origin, d.Path) {
			d.kind = commonFile
		}
	}
	if d.kind == otherPage && len(here) == 0 {
		return Download{}, errors.New("setup may fetch only release assets, source archives and Node's headers from there, with no query")
	}
	if d.Method == http.MethodPost {
		if d.Body, err = readBody(request); err != nil {
			return Download{}, err
		}
	}
	return d, r.Allowance.charge(d)
}

// originFor returns the server to ask. Old lock files have http addresses for registries that use TLS, and those get TLS too.
func originFor(asked registries.Origin, here []registries.Registry) registries.Origin {
	configured := slices.ContainsFunc(here, func(registry registries.Registry) bool { return registry.Origin().Is(asked) })
	if asked.TLS || configured {
		return asked
	}
	asked.TLS = true
	if asked.Port == 80 {
		asked.Port = 443
	}
	return asked
}

// identify notes the package that d asks for, if any, and the login that is due.
func (d *Download) identify(here []registries.Registry) {
	for _, registry := range here {
		parts, isPackage := registry.Package(d.Path)
		if !isPackage {
			continue
		}
		d.kind, d.parts = packageFile, parts
		if registry.Origin().Is(d.Origin) && registry.Login.Authorization() != "" {
			d.Login = registry.Login
			return
		}
	}
}
