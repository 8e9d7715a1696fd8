// Package bench times ralph beside other ways of doing the same work. Each
// figure is also given as a ratio to a baseline that is measured in the same run.
package bench

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
)

func TestMain(m *testing.M) { testutil.Main(m) }

// forEachSize runs a benchmark on a small project and on a large one.
func forEachSize(b *testing.B, run func(*testing.B, *testutil.Project)) {
	b.Helper()
	for _, files := range []int{1_000, 100_000} {
		b.Run(fmt.Sprintf("files=%d", files), func(b *testing.B) { run(b, projectOf(b, files)) })
	}
}

// projectOf commits that many different small files, a hundred to a folder, and packs them as a clone would have them.
func projectOf(b *testing.B, files int) *testutil.Project {
	b.Helper()
	p := testutil.New(b)
	p.Setenv("XDG_CACHE_HOME", p.Base+"/cache")
	p.Git("config", "gc.auto", "0")
	var commit bytes.Buffer
	commit.WriteString(commitHeader(0))
	for i := range files {
		commit.WriteString(fileChange(i, fmt.Sprintf("This is file %d.\n", i)))
	}
	fastImport(b, p, &commit)
	return p
}

func commitHeader(number int) string {
	return fmt.Sprintf("commit refs/heads/main\ncommitter Test User <user@example.test> %d +0000\ndata 6\nSet up\n", 1_700_000_000+number)
}

func fileChange(file int, content string) string {
	return fmt.Sprintf("M 100644 inline src/%d/%d/%d.txt\ndata %d\n%s\n", file/10_000, file/100%100, file%100, len(content), content)
}

func fastImport(b *testing.B, p *testutil.Project, commits *bytes.Buffer) {
	b.Helper()
	cmd := exec.Command("git", "fast-import", "--quiet")
	cmd.Stdin = commits
	mustRun(b, p, cmd)
	p.Git("reset", "-q", "--hard")
}

// mustRun runs a program in a project.
func mustRun(b *testing.B, p *testutil.Project, cmd *exec.Cmd) {
	b.Helper()
	cmd.Dir, cmd.Env = p.Dir, append(slices.Clone(p.Env), cmd.Env...)
	output, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", output)
}

// report gives a time, and what multiple it is of the baseline with that name.
func report(b *testing.B, took time.Duration, name string, baseline time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds()*1000, "ms")
	b.ReportMetric(float64(took)/float64(baseline), "x-"+name)
}

// medianOf measures several times.
func medianOf(count int, measure func() time.Duration) time.Duration {
	times := make([]time.Duration, count)
	for i := range times {
		times[i] = measure()
	}
	return median(times)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
