package gateway

import (
	"compress/gzip"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/certificates"
	"ralph/internal/gateway/downloads"
	"ralph/internal/gateway/registries"
	"ralph/policy"
)

const registryToken = "dummy/registry-token"

var corpRegistry = downloads.Rules{Registries: []registries.Registry{
	{Kind: registries.Npm, Address: "https://corp.test/npm/", Login: registries.Bearer(registryToken)},
	{Kind: registries.Npm, Address: "https://open.test/"},
}}

// registryRig is a sandbox whose every host is one local server, with certificates that the host trusts.
type registryRig struct {
	*sandbox
	network *network
	// seen has "METHOD host/path authorization" of each request that reached the server.
	seen record[string]
	// hostAuthority signs the server's certificates.
	hostAuthority *certificates.Authority
}

// newRegistryRig's server redirects a path that is in redirects, and otherwise calls serve or says "welcome".
func newRegistryRig(t *testing.T, access Access, redirects map[string]string, serve http.HandlerFunc) *registryRig {
	authority, err := certificates.NewAuthority()
	require.NoError(t, err)
	r := &registryRig{network: newNetwork(t), hostAuthority: authority}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.seen.add(strings.TrimSpace(request.Method + " " + request.Host + request.RequestURI + " " + request.Header.Get("Authorization")))
		if target, found := redirects[request.URL.Path]; found {
			http.Redirect(w, request, target, http.StatusFound)
		} else if serve != nil {
			serve(w, request)
		} else {
			_, _ = io.WriteString(w, "welcome")
		}
	}))
	server.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return authority.Issue(strings.TrimPrefix(hello.ServerName, "impostor."))
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	r.network.secure = server.Listener.Addr().String()

	trusted := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(trusted, authority.PEM(), 0o600))
	g := newGateway(t, Options{Getenv: environment("SSL_CERT_FILE=" + trusted), Resolver: r.network, Dial: r.network.dial})
	r.sandbox = openSandbox(t, g, access)
	r.client = &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: r.address}), ForceAttemptHTTP2: true,
			TLSClientConfig: &tls.Config{RootCAs: append(authority.PEM(), g.authority.PEM()...).Pool()},
		},
	}
	return r
}

// send takes headers as a name and then its value. It returns a refused tunnel as a body.
func (r *registryRig) send(method, address, body string, headers ...string) answer {
	request, err := http.NewRequestWithContext(r.t.Context(), method, address, strings.NewReader(body))
	require.NoError(r.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := r.client.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return answer{status: reply.StatusCode, header: reply.Header, body: string(text), err: err}
}

func (r *registryRig) get(address string, headers ...string) answer {
	return r.send(http.MethodGet, address, "", headers...)
}

func TestARegistryTakesNoUpload(t *testing.T) {
	r := newRegistryRig(t, Access{Downloads: corpRegistry}, nil, nil)
	for _, address := range []string{"https://open.test/a", "http://open.test/a"} {
		assert.Contains(t, r.send("PUT", address, "code", "Authorization", "Bearer brought").body, "registries are read-only")
		assert.Contains(t, r.send("GET", address, "code").body, "a download has no body")
	}
	plain, _ := r.connect("open.test:80")
	fmt.Fprint(plain, "GET /a HTTP/1.1\r\nHost: open.test\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n4\r\ncode\r\n0\r\n\r\n")
	reply, _ := io.ReadAll(plain)
	assert.Contains(t, string(reply), "a download has no body")
	assert.Contains(t, r.get("https://open.test/a", "Host", "fronted.test").body, `names another host, "fronted.test"`)
	assert.Empty(t, r.network.lookups.all())
	assert.Equal(t, `add "open.test" to safety.allow_hosts`, r.refusals.all()[0].Remedy)

	assert.Equal(t, "welcome", r.get("https://open.test/a").body, "control")
	assert.Equal(t, "welcome", r.get("http://open.test/b").body, "control")
	assert.Equal(t, "welcome", r.send("POST", "https://open.test/-/npm/v1/security/advisories/bulk", "{}").body, "control")
	assert.Equal(t, []string{"GET open.test/a", "GET open.test/b", "POST open.test/-/npm/v1/security/advisories/bulk"}, r.seen.all())
}

func TestOnlyListedHeadersReachARegistry(t *testing.T) {
	r := newRegistryRig(t, Access{Downloads: corpRegistry}, nil, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Set-Cookie", "session=1")
		_ = request.Header.Write(w)
	})
	reply := r.get("https://open.test/a", "Authorization", "Bearer brought", "Cookie", "a=b", "Private-Token", "brought",
		"X-HTTP-Method-Override", "PUT", "User-Agent", "npm/11.2.0 code", "Accept", "application/json", "Range", "bytes=0-9")
	assert.Equal(t, "Accept: application/json\r\nRange: bytes=0-9\r\nUser-Agent: npm/11.2.0 ralph\r\n", reply.body)
	assert.Empty(t, reply.header.Get("Set-Cookie"))
}

func TestARegistrysCertificateIsChecked(t *testing.T) {
	r := newRegistryRig(t, Access{Downloads: downloads.Rules{Registries: []registries.Registry{
		{Kind: registries.Npm, Address: "https://impostor.corp.test/", Login: registries.Bearer(registryToken)},
		{Kind: registries.Npm, Address: "https://corp.test/"},
	}}}, nil, nil)
	reply := r.get("https://impostor.corp.test/a")
	assert.Equal(t, http.StatusBadGateway, reply.status)
	assert.Contains(t, reply.body, "certificate is valid for corp.test")
	assert.Empty(t, r.seen.all())
	assert.Equal(t, "welcome", r.get("https://corp.test/a").body, "control")

	distrusting := openSandbox(t, newGateway(t, Options{Resolver: r.network, Dial: r.network.dial}), Access{Downloads: corpRegistry})
	assert.Contains(t, distrusting.getHTTP("corp.test"), "SSL_CERT_FILE")
	assert.Len(t, r.seen.all(), 1)
}

func TestTheLoginIsRedactedFromReplies(t *testing.T) {
	r := newRegistryRig(t, Access{Downloads: corpRegistry}, nil, func(w http.ResponseWriter, request *http.Request) {
		login := request.Header.Get("Authorization")
		w.Header().Set("X-Echo", login)
		text := login + " " + url.QueryEscape(login) + " dummy"
		switch request.URL.Path {
		case "/npm/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			_, _ = io.WriteString(packed, text)
			packed.Close()
		case "/npm/split":
			for _, letter := range text {
				_, _ = io.WriteString(w, string(letter))
				_ = http.NewResponseController(w).Flush()
			}
		case "/npm/brotli":
			w.Header().Set("Content-Encoding", "br")
		default:
			http.ServeContent(w, request, "", time.Time{}, strings.NewReader(text))
		}
	})
	for _, reply := range []answer{
		r.get("https://corp.test/npm/plain"), r.get("https://corp.test/npm/gzip"), r.get("https://corp.test/npm/split"),
		r.get("https://corp.test/npm/range", "Range", "bytes=0-14"),
	} {
		require.NoError(t, reply.err)
		assert.Equal(t, "Bearer [redacted] Bearer+[redacted] dummy", reply.body)
		assert.Equal(t, "Bearer [redacted]", reply.header.Get("X-Echo"))
	}
	assert.Equal(t, http.StatusBadGateway, r.get("https://corp.test/npm/brotli", "Accept-Encoding", "br").status)
}

func TestRedirectsOfARegistry(t *testing.T) {
	r := newRegistryRig(t, Access{Downloads: corpRegistry}, map[string]string{
		"/npm/stored": "https://storage.test/bucket?signed", "/npm/moved": "/api/tokens", "/out": "https://storage.test/bucket",
		"/npm/plain": "http://storage.test/bucket", "/npm/inner": "https://inner.test/", "/npm/loop": "https://storage.test/npm/loop",
	}, nil)
	r.network.answers = func(host string) []string {
		return []string{map[bool]string{true: privateAddr, false: publicAddr}[host == "inner.test"]}
	}

	assert.Equal(t, "welcome", r.get("https://corp.test/npm/stored").body)
	assert.Equal(t, "https://corp.test/api/tokens", r.get("https://corp.test/npm/moved").header.Get("Location"))
	assert.Equal(t, "welcome", r.get("https://corp.test/api/tokens").body)
	assert.Equal(t, http.StatusFound, r.get("https://corp.test/out").status, "it is not a package's path")
	assert.Equal(t, http.StatusFound, r.get("https://corp.test/npm/plain").status)
	assert.Contains(t, r.get("https://corp.test/npm/inner").body, "private address")
	assert.Contains(t, r.get("https://storage.test/bucket").body, "Forbidden")
	const login = " Bearer " + registryToken
	assert.Equal(t, []string{
		"GET corp.test/npm/stored" + login, "GET storage.test/bucket?signed", "GET corp.test/npm/moved" + login, "GET corp.test/api/tokens",
		"GET corp.test/out", "GET corp.test/npm/plain" + login, "GET corp.test/npm/inner" + login,
	}, r.seen.all())
	assert.Contains(t, r.get("https://corp.test/npm/loop").body, "redirects more than")
}

func TestCommonFilesAreFetchedThroughTheirRedirects(t *testing.T) {
	const asset, storage = "/o/r/releases/download/v1/a.tgz", "release-assets.githubusercontent.com"
	redirects := map[string]string{asset: "https://" + storage + "/1?signed", "/o/r/archive/astray.zip": "https://other.test/"}
	r := newRegistryRig(t, Access{Downloads: downloads.Rules{Common: true}}, redirects, nil)

	assert.Equal(t, "welcome", r.get("https://github.com"+asset, "Authorization", "token brought").body)
	assert.Equal(t, http.StatusFound, r.get("https://github.com/o/r/archive/astray.zip").status)
	assert.Contains(t, r.get("https://github.com"+asset+"?code").body, "ralph refused")
	assert.Contains(t, r.get("https://github.com/o/r/issues").body, "ralph refused")
	assert.Contains(t, r.get("https://"+storage+"/1").body, "Forbidden")
	assert.Equal(t, []string{"GET github.com" + asset, "GET " + storage + "/1?signed", "GET github.com/o/r/archive/astray.zip"}, r.seen.all())

	assert.Contains(t, newRegistryRig(t, Access{Downloads: corpRegistry}, nil, nil).get("https://github.com"+asset).body, "Forbidden")
}

func TestARegistryInAllowHostsIsAPlainTunnel(t *testing.T) {
	r := newRegistryRig(t, Access{Downloads: corpRegistry, Hosts: hosts(t, "*.test")}, nil, nil)
	r.network.answers = func(string) []string { return []string{privateAddr} }
	r.client.Transport.(*http.Transport).TLSClientConfig.RootCAs = r.hostAuthority.PEM().Pool()

	assert.Equal(t, "welcome", r.send("PUT", "https://corp.test/npm/a", "code", "Authorization", "own").body)
	assert.Equal(t, []string{"PUT corp.test/npm/a own"}, r.seen.all())
}

func TestWhereEveryHostIsOpenARegistryOnlyGainsTheLogin(t *testing.T) {
	r := newRegistryRig(t, Access{Downloads: corpRegistry, Hosts: policy.AnyPublicHost()}, nil, nil)
	r.get("https://corp.test/npm/a")
	r.get("https://corp.test/api/user", "Authorization", "own")
	r.send("PUT", "https://corp.test/npm/a", "code")
	assert.Equal(t, []string{
		"GET corp.test/npm/a Bearer " + registryToken, "GET corp.test/api/user own", "PUT corp.test/npm/a",
	}, r.seen.all())
}

func TestARegistryOnLoopbackIsReadOnlyUnlessAllowed(t *testing.T) {
	const put = "PUT /a HTTP/1.1\r\nHost: localhost:4873\r\nConnection: close\r\n\r\n"
	rules := downloads.Rules{Registries: []registries.Registry{{Kind: registries.Npm, Address: "http://127.0.0.1:4873/"}}}
	for _, c := range []struct {
		access        Access
		request, want string
	}{
		{Access{Downloads: rules}, put, "read-only"},
		{Access{Downloads: rules}, strings.Replace(put, "PUT", "GET", 1), "welcome"},
		{Access{Downloads: rules, Hosts: hosts(t, "127.0.0.1:4873")}, put, "welcome"},
		{Access{}, put, "^$"},
	} {
		client, server := net.Pipe()
		newRegistryRig(t, c.access, nil, nil).ServeLoopback(4873, server)
		go func() { _, _ = io.WriteString(client, c.request) }()
		reply, _ := io.ReadAll(client)
		assert.Regexp(t, c.want, string(reply))
	}
}
