package bench

import (
	"crypto/sha512"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

// coldInstall prints how many seconds npm takes with an empty cache. It works in memory on both sides, since a sandbox's /tmp is there.
const coldInstall = `work=$(mktemp -d /dev/shm/install.XXXXXX 2>/dev/null || mktemp -d)
cp package.json "$work"
(cd "$work" && node -e '
	const began = performance.now()
	require("child_process").execSync("npm install --cache cache --no-audit --no-fund --no-update-notifier", {stdio: "ignore"})
	console.log((performance.now() - began) / 1000 + "")')
rm -rf "$work"
`

// BenchmarkColdInstall has npm install 150 packages of 60 kB from a registry that needs a login and takes 20 ms for
// each answer, as one across a network does.
func BenchmarkColdInstall(b *testing.B) {
	const packages, files, fileSize, latency, rounds = 150, 10, 6000, 20 * time.Millisecond, 7
	testutil.Need(b, "npm")
	random := rand.NewChaCha8([32]byte{})
	tarballs, dependencies := map[string][]byte{}, map[string]string{}
	for i := range packages {
		name, content := fmt.Sprintf("package%d", i), map[string]string{}
		for file := range files {
			data := make([]byte, fileSize*3/4)
			_, _ = random.Read(data)
			content[fmt.Sprintf("%d.txt", file)] = base64.StdEncoding.EncodeToString(data)
		}
		tarballs[name], dependencies[name] = testutil.NpmPackage(b, name, content), "1.0.0"
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(latency)
		name, isTarball := strings.CutSuffix(path.Base(r.URL.Path), "-1.0.0.tgz")
		switch {
		case r.Header.Get("Authorization") != "Bearer dummy-token":
			w.WriteHeader(http.StatusUnauthorized)
		case isTarball:
			_, _ = w.Write(tarballs[name])
		default:
			sum := sha512.Sum512(tarballs[name])
			fmt.Fprintf(w, `{"name": %q, "versions": {"1.0.0": {"name": %[1]q, "version": "1.0.0", "dist":
				{"tarball": "https://%s/%[1]s/-/%[1]s-1.0.0.tgz", "integrity": "sha512-%[3]s"}}}}`,
				name, r.Host, base64.StdEncoding.EncodeToString(sum[:]))
		}
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()

	p := testutil.New(b)
	manifest, err := json.Marshal(map[string]any{"dependencies": dependencies})
	require.NoError(b, err)
	p.Write("package.json", string(manifest))
	p.Config("setup: []\n")
	p.Commit()
	p.Write("../home/.npmrc", fmt.Sprintf("registry=%s/\n//%s/:_authToken=dummy-token\n", server.URL, server.Listener.Addr()))
	p.Write("../ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	p.Setenv("HOME", filepath.Join(p.Base, "home"))
	p.Setenv("NODE_EXTRA_CA_CERTS", filepath.Join(p.Base, "ca.pem"))
	p.Setenv("npm_config_cafile", filepath.Join(p.Base, "ca.pem")) // A cafile in the machine's own npmrc would replace the one above.
	for _, engine := range []string{"docker", "containerd", "runc"} {
		b.Run(engine, func(b *testing.B) {
			sandboxtest.Require(b, engine)
			var direct, ratios []float64
			for b.Loop() {
				// The two take turns, so that a change in the machine's load falls on both.
				for range rounds {
					onHost, sandboxed := curlBothWays(b, p, engine, coldInstall)
					direct, ratios = append(direct, onHost), append(ratios, sandboxed/onHost)
				}
			}
			slices.Sort(direct)
			slices.Sort(ratios)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(direct[len(direct)/2]*1000, "direct-ms")
			b.ReportMetric(ratios[len(ratios)/2], "ratio")
			b.Logf("ratios: %.2f", ratios)
		})
	}
}
