package sandboxtest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each check also covers the engine that lacks the limit: there it must have no effect.

func limitsMemory(t *testing.T, s suite) {
	enforced := s.engine.Info().Enforces.Memory
	modest := s.spec(`dd if=/dev/zero of=/dev/null bs=8M count=1 &&
		cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; :`)
	modest.Limits.Memory = 64 << 20
	assert.Equal(t, enforced, s.output(t, modest) == "67108864\n", "the container's own cgroup")

	greedy := s.spec("exec dd if=/dev/zero of=/dev/null bs=128M count=1")
	greedy.Limits = modest.Limits
	_, exit := s.run(t, greedy)
	assert.Equal(t, enforced, exit.Code != 0)
	assert.Equal(t, enforced, exit.OutOfMemory)
}

func limitsCPU(t *testing.T, s suite) {
	// A busy machine slows a container too, so the test reads the quota and not the clock.
	spec := s.spec("cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us; :")
	spec.Limits.CPUs = 0.5
	assert.Equal(t, s.engine.Info().Enforces.CPUs, strings.HasPrefix(s.output(t, spec), "50000"))

	spec.Limits.CPUs = 1000
	assert.False(t, strings.HasPrefix(s.output(t, spec), "50000"), "more CPUs than the machine has")
}

func limitsProcesses(t *testing.T, s suite) {
	const limit, tried = 24, 40
	spec := s.spec("for i in $(seq " + strconv.Itoa(tried) + "); do sleep 600 >/dev/null 2>&1 & echo $i; done")
	require.Len(t, strings.Fields(s.output(t, spec)), tried)

	spec.Limits.Pids = limit
	output, _ := s.run(t, spec)
	if started := len(strings.Fields(output)); s.engine.Info().Enforces.Pids {
		assert.InDelta(t, limit-2, started, 1, "the shell is a process too")
	} else {
		assert.Equal(t, tried, started)
	}
}

func limitsFileSize(t *testing.T, s suite) {
	spec := s.spec("")
	spec.Limits.FileSize = 1 << 20
	s.expect(t, spec,
		"yes dd if=/dev/zero of=/tmp/file bs=1k count=1024",
		"no dd if=/dev/zero of=/tmp/file bs=1k count=1025",
	)
}
