package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

// curlBothWays runs a script of curl commands, each of which prints a time in seconds, on the
// host and in a sandbox. It returns the two medians. curl's own clock leaves out the container's start.
func curlBothWays(b *testing.B, p *testutil.Project, engine, script string) (direct, sandboxed float64) {
	middle := func(output string) float64 {
		var seconds []float64
		for field := range strings.FieldsSeq(output) {
			value, err := strconv.ParseFloat(field, 64)
			require.NoError(b, err)
			seconds = append(seconds, value)
		}
		slices.Sort(seconds)
		return seconds[len(seconds)/2]
	}
	onHost := exec.CommandContext(b.Context(), "sh", "-ec", script)
	onHost.Dir = p.Dir
	onHost.Env = slices.DeleteFunc(slices.Clone(p.Env), func(variable string) bool { return strings.Contains(variable, "_PROXY=") })
	output, err := onHost.Output()
	require.NoError(b, err)
	return middle(string(output)), middle(p.Run(0, "exec", "--trust", "--engine", engine, "--", "sh", "-ec", script).Stdout)
}

func gatewayOnEachEngine(b *testing.B, p *testutil.Project, script string, report func(b *testing.B, direct, sandboxed float64)) {
	testutil.Need(b, "curl")
	for _, engine := range []string{"docker", "containerd", "runc"} {
		b.Run(engine, func(b *testing.B) {
			sandboxtest.Require(b, engine)
			var direct, sandboxed float64
			for b.Loop() {
				direct, sandboxed = curlBothWays(b, p, engine, script)
			}
			b.ReportMetric(0, "ns/op")
			report(b, direct, sandboxed)
		})
	}
}

// BenchmarkGatewayDownload fetches 100 MB over TLS, five times, from a server that sends 100 MB a second.
func BenchmarkGatewayDownload(b *testing.B) {
	const chunks, chunkSize, perChunk = 1000, 100_000, time.Millisecond
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(chunks*chunkSize))
		chunk, began := make([]byte, chunkSize), time.Now()
		for i := range chunks {
			time.Sleep(time.Until(began.Add(time.Duration(i+1) * perChunk)))
			_, _ = w.Write(chunk)
		}
	}))
	defer server.Close()
	p := testutil.New(b)
	p.Config(fmt.Sprintf("safety: {allow_hosts: [%q]}\n", server.Listener.Addr()))
	p.Commit()
	script := strings.Repeat(`curl -fsk --noproxy '' -o /dev/null -w '%{time_total}\n' `+server.URL+"\n", 5)
	gatewayOnEachEngine(b, p, script, func(b *testing.B, direct, sandboxed float64) {
		b.ReportMetric(direct*1000, "direct-ms")
		b.ReportMetric(sandboxed*1000, "gateway-ms")
		b.ReportMetric(sandboxed/direct, "ratio")
	})
}

// BenchmarkGatewayFirstByte makes 200 model requests on one connection. The reply is one short
// event, so the time to its end is the time to its first byte.
func BenchmarkGatewayFirstByte(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "event: message_start\ndata: {\"type\":\"message_start\"}\n\n")
	}))
	defer server.Close()
	turn := `{"role":"user","content":"` + strings.Repeat(`\tif err != nil { return \"no\" }\n`, 28) + `"},`
	for _, kB := range []int{30, 300} {
		b.Run(strconv.Itoa(kB)+"kB", func(b *testing.B) {
			p := testutil.New(b)
			p.Setenv("ANTHROPIC_BASE_URL", server.URL)
			p.Setenv("ANTHROPIC_API_KEY", "dummy-key")
			p.Write("request.json", `{"model":"claude-sonnet-4-6","stream":true,"messages":[`+strings.Repeat(turn, kB)+`{}]}`)
			p.Commit()
			const script = `curl -fs -H "x-api-key: $ANTHROPIC_API_KEY" --data-binary @request.json -o /dev/null -w '%{time_total}\n' "$ANTHROPIC_BASE_URL/v1/messages?n=[1-200]"`
			gatewayOnEachEngine(b, p, script, func(b *testing.B, direct, sandboxed float64) {
				b.ReportMetric(direct*1000, "direct-ms")
				b.ReportMetric((sandboxed-direct)*1000, "added-ms")
			})
		})
	}
}
