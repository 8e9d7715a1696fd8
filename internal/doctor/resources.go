package doctor

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/docker/go-units"

	"ralph/internal/config"
	"ralph/policy"
)

// Reaching the real limits would take gigabytes and thousands of processes, so these small ones are tested instead.
const (
	trialMemory = 128 << 20
	trialDisk   = 8 << 20
	trialPids   = 64
	trialCPUs   = 0.5
)

// Lower returns the settings with a small limit in place of each that the policy has.
func Lower(safety config.Safety, p policy.Policy) config.Safety {
	safety.Memory, safety.Disk = min(p.Limits.Memory, trialMemory), min(p.Disk, trialDisk)
	safety.Pids, safety.CPUs = min(p.Limits.Pids, trialPids), min(p.Limits.CPUs, trialCPUs)
	return safety
}

const noCgroups = "the engine needs control of cgroups, as Docker and runc have as root, or with cgroup v2 and systemd"

func size(bytes int64) string { return units.BytesSize(float64(bytes)) }

func (c Checker) clock(ctx context.Context) (Finding, error) {
	got, err := c.try(ctx, "trap '' TERM INT HUP; sleep 30", 50*time.Millisecond)
	return finding("Time", got.Killed != "" && got.Code != 0, "a command was ended when its time was up", "a command outlived its time"), err
}

func (c Checker) disk(ctx context.Context) (Finding, error) {
	if c.Policy.Disk == 0 {
		return off("Disk"), nil
	}
	got, err := c.try(ctx, fmt.Sprintf(`
		fill() { head -c "$1" /dev/zero >"$2"; }
		fill 1 large && fill 1 /tmp/a || { echo nothing can be written; exit; }
		! fill %d large || echo a file passed the limit
		! { fill %[2]d /tmp/a && fill %[2]d /tmp/b; } || echo /tmp passed the limit
		rm -f large /tmp/a /tmp/b`, trialDisk+1, trialDisk*3/4), 0)
	worktree := "a bind mount, which has no quota"
	if c.Engine.Remote {
		worktree = "a volume, on which ralph sets no quota"
	}
	return finding("Disk", got.OK() && got.last == "", fmt.Sprintf("%s for each file, for /tmp and for home (tried at %s). "+
		"The worktree is %s: its growth is only watched", size(c.Policy.Disk), size(trialDisk), worktree), got.last), err
}

// cpu asks the kernel whether it held a busy loop back. Timing one would show only how busy the machine is.
func (c Checker) cpu(ctx context.Context) (Finding, error) {
	cpus := c.Policy.Limits.CPUs
	if cpus == 0 {
		return off("CPU"), nil
	}
	got, err := c.try(ctx, `grep -qs '^[0-9]' /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu*/cpu.cfs_quota_us`, 0)
	if err != nil || !got.OK() || !c.Engine.Enforces.CPUs {
		return Finding{"CPU", NotInForce, noCgroups}, err
	}
	got, err = c.try(ctx, `
		while :; do :; done &
		until grep -qs '^nr_throttled [1-9]' /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu*/cpu.stat; do :; done`, 2*time.Second)
	if !got.OK() {
		return Finding{"CPU", InForce,
			fmt.Sprintf("%g CPUs (the kernel has a quota, but the machine is too busy for a loop to reach it)", cpus)}, err
	}
	return Finding{"CPU", InForce, fmt.Sprintf("%g CPUs (a busy loop was held back at %g)", cpus, trialCPUs)}, err
}

func (c Checker) processes(ctx context.Context) (Finding, error) {
	// A shell that cannot fork gives up, though bash first tries again for half a minute.
	got, err := c.try(ctx, fmt.Sprintf(`n=0; while [ $n -lt %d ]; do sleep 60 & n=$((n + 1)); echo $n; done`, trialPids), 0)
	started, _ := strconv.Atoi(got.last)
	held := started > 0 && started < trialPids && got.Killed == ""
	return finding("Processes", held,
		fmt.Sprintf("%d with threads (a fork was refused at %d)", c.Policy.Limits.Pids, trialPids), noCgroups), err
}

func (c Checker) memory(ctx context.Context) (Finding, error) {
	if c.Policy.Limits.Memory == 0 {
		return off("Memory"), nil
	}
	// tail keeps a whole line in memory.
	got, err := c.try(ctx, fmt.Sprintf("head -c %d /dev/zero | tail -n 1 >/dev/null", 2*trialMemory), 0)
	return finding("Memory", got.OutOfMemory,
		fmt.Sprintf("%s (a process was killed at %s)", size(c.Policy.Limits.Memory), size(trialMemory)), noCgroups), err
}
