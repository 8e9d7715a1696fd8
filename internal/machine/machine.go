// Package machine knows the host's size, and keeps it awake.
package machine

import (
	"os/exec"
	"runtime"
	"syscall"
)

// CPUs returns the number of processors.
func CPUs() float64 { return float64(runtime.NumCPU()) }

// KeepAwake keeps the machine from going to sleep, where the system offers
// that, until release is called or the process dies.
func KeepAwake() (release func()) {
	// Both programs prevent sleep while their child runs. The child is cat, which exits when this process closes its input or dies.
	cmd := exec.Command("systemd-inhibit", "--what=sleep:idle", "--who=ralph", "--why=A run is under way", "cat")
	if runtime.GOOS == "darwin" {
		cmd = exec.Command("caffeinate", "-i", "cat")
	}
	// With a session of its own it has no terminal at which to ask for a password.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return func() {}
	}
	go cmd.Wait() //nolint:errcheck // a system that refuses may sleep, which harms no run
	return func() { _ = input.Close() }
}
