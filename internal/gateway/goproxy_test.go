package gateway

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheGoProxysRedirectIsFollowedOnTheHost(t *testing.T) {
	n := newNetwork(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.served.add(r.Host + r.RequestURI)
		switch r.URL.Path {
		case "/large.zip":
			http.Redirect(w, r, "https://"+goModuleStorage+"/bucket/large.zip?signed", http.StatusFound)
		case "/astray.zip":
			http.Redirect(w, r, "https://other.test/", http.StatusFound)
		default:
			_, _ = io.WriteString(w, "module")
		}
	}))
	defer server.Close()
	n.secure = server.Listener.Addr().String()
	s := n.sandbox(t, hosts(t, "proxy.golang.org"))
	s.gateway.models.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}

	assert.Equal(t, "module", get(s.dial(), "http://proxy.golang.org/large.zip?dropped", "proxy"))
	assert.NotEqual(t, "module", get(s.dial(), "http://proxy.golang.org/astray.zip", "proxy"))
	assert.Equal(t, "Forbidden", s.getHTTPS(goModuleStorage+":443", goModuleStorage))
	assert.Equal(t, []string{"proxy.golang.org/large.zip", goModuleStorage + "/bucket/large.zip?signed", "proxy.golang.org/astray.zip"}, n.served.all())
}
