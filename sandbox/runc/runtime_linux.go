package runc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ralph/sandbox/oci"
)

// runtime is the program runc or crun.
type runtime struct {
	path, version string
	stateDir      string
	flags         []string
	// canKeep says whether `run --keep` exists.
	canKeep bool
}

func findRuntime(ctx context.Context, wanted, stateDir string, cgroups oci.Cgroups) (runtime, error) {
	if wanted != "" && wanted != "runc" && wanted != "crun" {
		return runtime{}, fmt.Errorf("sandbox.runtime is %q, but the runc engine can use only runc or crun: use --engine docker or containerd",
			wanted)
	}
	r := runtime{stateDir: stateDir, flags: []string{"--root", stateDir}}
	// Debian installs runc in a folder that is only on root's PATH.
	for _, candidate := range []string{"runc", "/usr/sbin/runc", "/usr/local/sbin/runc", "crun"} {
		if path, err := exec.LookPath(candidate); err == nil && strings.HasSuffix(candidate, wanted) {
			r.path = path
			break
		}
	}
	if r.path == "" && wanted != "" {
		return runtime{}, fmt.Errorf("sandbox.runtime is %s, which is not installed: install it, or drop the key", wanted)
	} else if r.path == "" {
		return runtime{}, errors.New("neither runc nor crun is installed: install one, such as with `sudo apt-get install runc`")
	}
	if cgroups.Systemd {
		r.flags = append(r.flags, "--systemd-cgroup")
	}
	output, err := r.command(ctx, "--version").CombinedOutput()
	if err != nil {
		return runtime{}, fmt.Errorf("%s does not work, so install it again: %w: %s", r.path, err, bytes.TrimSpace(output))
	}
	r.version, _, _ = strings.Cut(strings.Replace(string(output), " version ", " ", 1), "\n")
	if cgroups.Enforces.Memory {
		help, _ := r.command(ctx, "run", "--help").Output()
		r.canKeep = bytes.Contains(help, []byte("--keep"))
	}
	return r, nil
}

func (r runtime) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.path, slices.Concat(r.flags, args)...)
	// Variables such as NOTIFY_SOCKET would make the runtime hand host resources to the container.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	for _, name := range []string{"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		if value := os.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Dir = "/"
	// A session of its own keeps the terminal, and its Ctrl-C, away from the container.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// delete kills and forgets a container, unless the runtime has already done so.
func (r runtime) delete(ctx context.Context, name string) error {
	if !r.knows(name) {
		return nil
	}
	output, err := r.command(ctx, "delete", "--force", name).CombinedOutput()
	if err != nil && r.knows(name) {
		return fmt.Errorf("remove container %s: %w: %s", name, err, bytes.TrimSpace(output))
	}
	return nil
}

func (r runtime) knows(name string) bool {
	_, err := os.Stat(filepath.Join(r.stateDir, name))
	return !errors.Is(err, fs.ErrNotExist)
}
