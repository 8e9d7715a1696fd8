package bench

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/ralphtest"
	"ralph/sandbox/sandboxtest"
)

const (
	iterations = 10
	// standIn works for a second. Its one change to the project is a record of when it started and ended.
	standIn = `date +%s%N >> times; sleep 1; date +%s%N >> times`
)

// BenchmarkHandOver gives the median time from one agent's exit to the next one's start, with no gates.
func BenchmarkHandOver(b *testing.B) {
	var others []contender
	for _, engine := range []string{"docker", "containerd", "runc"} {
		for _, level := range []string{"moderate", "strict"} {
			others = append(others, ralphOn(engine, level))
		}
	}
	compare(b, contender{"loop", bareLoop}, others...)
}

func ralphOn(engine, level string) contender {
	return contender{"ralph-" + engine + "-" + level, func(b *testing.B, p *ralphtest.Project) time.Duration {
		sandboxtest.Require(b, engine)
		var ids []string
		for i := range iterations {
			ids = append(ids, strconv.Itoa(i))
		}
		p.Tasks(ids...)
		p.Agent(standIn)
		p.Config("gates: []\n")
		p.Commit()
		p.Run(0, "run", "--engine", engine, "--safety-level", level)
		return medianGap(b, p.Show("times"))
	}}
}

// bareLoop is the least that does the job: `docker run` on the user's checkout, and a commit. As ralph's host
// image does, it uses this machine's programs. It has no network, which would take Docker longer to set up.
func bareLoop(b *testing.B, p *ralphtest.Project) time.Duration {
	sandboxtest.Require(b, "docker")
	ralphtest.Need(b, "docker")
	const image, emptyArchive = "ralph-bench-empty", 1024
	docker(b, make([]byte, emptyArchive), "import", "-", image)
	defer docker(b, nil, "rmi", image)
	args := []string{"run", "--rm", "--network=none", "--volume", p.Dir + ":/workspace", "--workdir=/workspace"}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(dir); err == nil {
			args = append(args, "--volume", dir+":"+dir+":ro")
		}
	}
	for range iterations {
		docker(b, nil, append(args, image, "sh", "-c", standIn)...)
		p.Commit()
	}
	return medianGap(b, p.Read("times"))
}

func docker(b *testing.B, stdin []byte, args ...string) {
	b.Helper()
	cmd := exec.Command("docker", args...)
	cmd.Stdin = bytes.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", output)
}

// medianGap reads the stand-in's record.
func medianGap(b *testing.B, record string) time.Duration {
	b.Helper()
	var times, gaps []time.Duration
	for field := range strings.FieldsSeq(record) {
		nanoseconds, err := strconv.ParseInt(field, 10, 64)
		require.NoError(b, err)
		times = append(times, time.Duration(nanoseconds))
	}
	require.Len(b, times, 2*iterations)
	for start := 2; start < len(times); start += 2 {
		gaps = append(gaps, times[start]-times[start-1])
	}
	return median(gaps)
}
