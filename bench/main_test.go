// Package bench times ralph beside other ways of doing the same work. Each
// figure is also given as a ratio to a baseline that is measured in the same run.
package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"ralph/internal/ralphtest"
)

func TestMain(m *testing.M) { ralphtest.Main(m) }

// contender is one way of doing the work. It gets a project of its own.
type contender struct {
	name    string
	measure func(*testing.B, *ralphtest.Project) time.Duration
}

// compare measures the baseline and the others in repositories of each size.
// The baseline is measured even if -bench leaves it out.
func compare(b *testing.B, baseline contender, others ...contender) {
	b.Helper()
	for _, files := range []int{1_000, 100_000} {
		b.Run(fmt.Sprintf("files=%d", files), func(b *testing.B) {
			var once sync.Once
			var base time.Duration
			for _, c := range append([]contender{baseline}, others...) {
				b.Run(c.name, func(b *testing.B) {
					once.Do(func() { base = baseline.measure(b, projectOf(b, files)) })
					if base == 0 {
						b.Skip("the baseline could not be measured")
					}
					took := base
					if c.name != baseline.name {
						took = c.measure(b, projectOf(b, files))
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(took.Seconds()*1000, "ms")
					b.ReportMetric(float64(took)/float64(base), "x-"+baseline.name)
				})
			}
		})
	}
}

// projectOf commits that many different small files, a hundred to a folder, and packs them as a clone would have them.
func projectOf(b *testing.B, files int) *ralphtest.Project {
	b.Helper()
	p := ralphtest.New(b)
	p.Setenv("XDG_CACHE_HOME", p.Base+"/cache")
	p.Git("config", "gc.auto", "0")
	for i := range files {
		p.Write(fmt.Sprintf("src/%d/%d/%d.txt", i/10_000, i/100%100, i%100), fmt.Sprintf("This is file %d.\n", i))
	}
	p.Commit()
	p.Git("repack", "-adq")
	return p
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
