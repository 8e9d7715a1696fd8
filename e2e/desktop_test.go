package e2e

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"ralph/sandbox/sandboxtest"
)

// The daemon is real, behind a proxy that calls it Docker Desktop and fails every build, since a real one takes minutes.
func TestTheFirstRunBuildsTheImageWhereTheHostCannotServe(t *testing.T) {
	t.Parallel()
	sandboxtest.Require(t, "docker")
	socket, local := strings.CutPrefix(os.Getenv("DOCKER_HOST"), "unix://")
	if !local {
		socket = "/var/run/docker.sock"
	}
	daemon := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker" },
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }},
		ModifyResponse: func(reply *http.Response) error {
			if !strings.HasSuffix(reply.Request.URL.Path, "/info") {
				return nil
			}
			defer reply.Body.Close()
			info, _ := io.ReadAll(reply.Body)
			info, err := sjson.SetBytes(info, "OperatingSystem", "Docker Desktop")
			reply.Header.Del("Content-Length")
			reply.Body = io.NopCloser(bytes.NewReader(info))
			return err
		},
	}
	var builds atomic.Int32
	desktop := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/build") {
			builds.Add(1)
			_, _ = io.Copy(io.Discard, r.Body)
			http.Error(w, "no builds today", http.StatusInternalServerError)
			return
		}
		daemon.ServeHTTP(w, r)
	}))
	p := newProject(t, writesOwnFile, "a")
	path := p.Base + "/docker.sock"
	listener, err := net.Listen("unix", path)
	require.NoError(t, err)
	desktop.Listener.Close()
	desktop.Listener = listener
	desktop.Start()
	defer desktop.Close()
	p.Setenv("DOCKER_HOST", "unix://"+path)
	// No image that a developer has built can have this version.
	p.Write(".nvmrc", "1.2.3\n")

	result := p.Run(1, "run", "--engine", "docker")
	assert.Contains(t, result.Stdout, "builds its agent image")
	assert.Contains(t, result.Stderr, "no builds today")
	assert.EqualValues(t, 1, builds.Load())
}
