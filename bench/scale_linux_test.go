package bench

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	scaleWorkers = flag.Int("scale.workers", 200, "workers of the simulated run")
	scaleTasks   = flag.Int("scale.tasks", 2000, "tasks of the simulated run")
	scaleBreaks  = flag.Int("scale.break", 100, "tasks of the simulated run to each one that fails the gate once")
)

// BenchmarkScale has one ralph drive 200 workers through 2,000 tasks, on a simulated engine in this process. The goal is
// under 300 MB. The ratio is to the time that the simulated agents and gates take, shared evenly among the workers.
func BenchmarkScale(b *testing.B) {
	s := &simulation{
		workers: *scaleWorkers, tasks: *scaleTasks, breakEvery: *scaleBreaks, requestBytes: []int{100_000, 300_000},
		modelTime: 4 * time.Second, gateTime: time.Second, startTime: 200 * time.Millisecond,
	}
	p := projectOf(b, 1000)
	process := p.Command(s.prepare(p)...)
	began := time.Now()
	used := watchFootprint(process.Begin().Process.Pid)
	took := time.Since(began)
	s.check(p, process.End())

	each := time.Duration(len(s.requestBytes))*s.modelTime + s.gateTime
	b.ReportMetric(0, "ns/op")
	for unit, value := range map[string]float64{
		"s": took.Seconds(), "x-ideal": took.Seconds() / each.Seconds() * float64(s.workers) / float64(s.tasks),
		"MB-peak": used.peakMB, "MB-git": used.gitMB, "gits": used.gits, "descriptors": used.descriptors, "threads": used.threads,
		"cpu-ms/task": used.cpuMS / float64(s.tasks), "git-cpu-ms/task": used.gitCPUMS / float64(s.tasks),
		"pack-kB/task": float64(s.packBytes.Load()) / 1000 / float64(s.tasks),
		"containers":   float64(s.docker.most), "containers/task": float64(s.docker.created) / float64(s.tasks),
	} {
		b.ReportMetric(value, unit)
	}
}

// footprint is the most that a process held at once, and the processor time that it and its children took.
type footprint struct {
	// peakMB is the kernel's own high-water mark. The rest is sampled.
	peakMB, descriptors, threads float64
	// gitMB sums the resident memory of the git processes, which counts the pages that they share once for each.
	gits, gitMB     float64
	cpuMS, gitCPUMS float64
}

// watchFootprint returns when the process has ended.
func watchFootprint(pid int) (f footprint) {
	proc := "/proc/" + strconv.Itoa(pid)
	for range time.Tick(50 * time.Millisecond) {
		status, stat := procText(proc+"/status"), procText(proc+"/stat")
		if !strings.Contains(status, "VmHWM:") || stat == "" {
			break
		}
		descriptors, _ := os.ReadDir(proc + "/fd")
		gits, gitMB := gitsBelow(proc)
		const tickMS = 10
		f = footprint{
			peakMB: numberAfter(status, "VmHWM:", 0) * 1024 / 1e6, descriptors: max(f.descriptors, float64(len(descriptors))),
			threads: max(f.threads, numberAfter(status, "Threads:", 0)), gits: max(f.gits, gits), gitMB: max(f.gitMB, gitMB),
			cpuMS:    tickMS * (numberAfter(stat, ")", 11) + numberAfter(stat, ")", 12)),
			gitCPUMS: tickMS * (numberAfter(stat, ")", 13) + numberAfter(stat, ")", 14)),
		}
	}
	return f
}

func gitsBelow(proc string) (count, residentMB float64) {
	lists, _ := filepath.Glob(proc + "/task/*/children")
	for _, list := range lists {
		for pid := range strings.FieldsSeq(procText(list)) {
			if status := procText("/proc/" + pid + "/status"); strings.HasPrefix(status, "Name:\tgit") {
				below, belowMB := gitsBelow("/proc/" + pid)
				count, residentMB = count+1+below, residentMB+belowMB+numberAfter(status, "VmRSS:", 0)*1024/1e6
			}
		}
	}
	return count, residentMB
}

// procText is empty for a process that has gone.
func procText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// numberAfter returns the field with that index after a label, or 0.
func numberAfter(text, label string, index int) (number float64) {
	_, rest, _ := strings.Cut(text, label)
	if fields := strings.Fields(rest); index < len(fields) {
		number, _ = strconv.ParseFloat(fields[index], 64)
	}
	return number
}
