package pid1

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"ralph/sandbox/guest"
)

// oomKills counts the processes that the kernel has killed for memory here.
func oomKills() int {
	for _, file := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		data, _ := os.ReadFile(file)
		for line := range strings.Lines(string(data)) {
			if count, found := strings.CutPrefix(line, "oom_kill "); found {
				kills, _ := strconv.Atoi(strings.TrimSpace(count))
				return kills
			}
		}
	}
	return 0
}

// cpuUsed adds up the processor time of every command, finished or not.
func cpuUsed() time.Duration {
	const (
		tick = 10 * time.Millisecond
		// Counted from the field after the name: own user and system time, then the children's.
		own, children, end = 11, 13, 15
	)
	var ticks int64
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		data, _ := os.ReadFile(file)
		fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
		if len(fields) < end {
			continue
		}
		first := own
		if file == "/proc/1/stat" {
			first = children
		}
		for _, field := range fields[first:end] {
			count, _ := strconv.ParseInt(field, 10, 64)
			ticks += count
		}
	}
	return time.Duration(ticks) * tick
}

// writtenSince adds up the disk space of the files that outlive the container and changed after start.
func writtenSince(start time.Time) (size int64) {
	// File times come from a coarser clock.
	since := start.Add(-20 * time.Millisecond).UnixNano()
	for _, root := range append([]string{guest.PersistentDir}, worktreeDirs...) {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			var stat syscall.Stat_t
			if !start.IsZero() && syscall.Lstat(path, &stat) == nil && stat.Ctim.Nano() >= since {
				size += stat.Blocks * 512
			}
			return nil
		})
	}
	return size
}
