package gateway

import (
	"net/http"
	"net/url"

	"ralph/internal/gateway/registries"
)

// goModuleStorage is where the public Go proxy keeps large modules.
const goModuleStorage = "storage.googleapis.com"

// transportTo returns what carries a plain HTTP request to an approved destination.
func (s *Session) transportTo(d destination) http.RoundTripper {
	if d.host == registries.PublicGoProxy && d.port == 80 {
		return goProxy{s.gateway.models}
	}
	return s.web
}

// goProxy fetches from the public Go proxy over TLS, and follows its redirect to
// the module storage. Only the path comes from the sandbox, so nothing can be uploaded.
type goProxy struct{ transport http.RoundTripper }

func (p goProxy) RoundTrip(r *http.Request) (*http.Response, error) {
	target := url.URL{Scheme: "https", Host: registries.PublicGoProxy, Path: r.URL.Path, RawPath: r.URL.RawPath}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: p.transport, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if len(before) > 1 || next.URL.Scheme != "https" || next.URL.Host != goModuleStorage {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return client.Do(request)
}
