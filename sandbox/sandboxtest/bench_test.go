package sandboxtest_test

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/sandboxtest"
)

func eachEngine(b *testing.B, measure func(*testing.B, sandbox.Engine, sandbox.Spec)) {
	for _, name := range engines.Names()[1:] {
		b.Run(name, func(b *testing.B) {
			sandboxtest.Require(b, name)
			engine, err := engines.Open(b.Context(), name, engines.Options{StateDir: b.TempDir(), CacheDir: b.TempDir()})
			require.NoError(b, err)
			defer engine.Close()
			image, err := engine.Prepare(b.Context(), sandbox.ImageRequest{Name: sandbox.HostImage})
			require.NoError(b, err)
			measure(b, engine, sandbox.Spec{
				Owner: "benchmark", Image: image, Command: []string{"cat"},
				Tmpfs:  []sandbox.Tmpfs{{Target: "/tmp"}, {Target: sandbox.Home}},
				Limits: sandbox.Limits{Memory: 1 << 30, CPUs: 2, Pids: 512},
			})
		})
	}
}

func BenchmarkPrepareHost(b *testing.B) {
	eachEngine(b, func(b *testing.B, engine sandbox.Engine, spec sandbox.Spec) {
		for b.Loop() {
			_, err := engine.Prepare(b.Context(), sandbox.ImageRequest{Name: sandbox.HostImage})
			require.NoError(b, err)
		}
		b.ReportMetric(float64(len(spec.Image.Mounts)), "mounts")
	})
}

// BenchmarkContainer counts a start up to the command's first answer.
func BenchmarkContainer(b *testing.B) {
	eachEngine(b, func(b *testing.B, engine sandbox.Engine, spec sandbox.Spec) {
		var starting, closing time.Duration
		for b.Loop() {
			began := time.Now()
			container, err := engine.Start(b.Context(), spec)
			require.NoError(b, err)
			roundTrip(b, container, make([]byte, 1))
			answered := time.Now()
			require.NoError(b, container.Close())
			starting, closing = starting+answered.Sub(began), closing+time.Since(answered)
		}
		b.ReportMetric(starting.Seconds()*1000/float64(b.N), "ms/start")
		b.ReportMetric(closing.Seconds()*1000/float64(b.N), "ms/close")
	})
}

// BenchmarkStream sends data both ways at once.
func BenchmarkStream(b *testing.B) {
	eachEngine(b, func(b *testing.B, engine sandbox.Engine, spec sandbox.Spec) {
		container, err := engine.Start(b.Context(), spec)
		require.NoError(b, err)
		defer container.Close()
		data := make([]byte, 16<<20)
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			roundTrip(b, container, data)
		}
	})
}

func roundTrip(b *testing.B, container sandbox.Container, data []byte) {
	go func() { _, _ = container.Write(data) }()
	_, err := io.CopyN(io.Discard, container, int64(len(data)))
	require.NoError(b, err)
}
