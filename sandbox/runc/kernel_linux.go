package runc

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func checkUserNamespaces() error {
	for _, setting := range []struct{ name, remedy string }{
		{"user.max_user_namespaces", "15000"},
		{"kernel.unprivileged_userns_clone", "1"},
	} {
		value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(setting.name, ".", "/"))
		if strings.TrimSpace(string(value)) == "0" {
			return fmt.Errorf("rootless containers need user namespaces, which are switched off: run `sudo sysctl %s=%s`",
				setting.name, setting.remedy)
		}
	}
	return nil
}

// countsProcessesPerNamespace reports whether RLIMIT_NPROC counts a rootless
// container's processes alone. Before Linux 5.14 it counts all of the user's.
func countsProcessesPerNamespace() bool {
	var system unix.Utsname
	if unix.Uname(&system) != nil {
		return false
	}
	var major, minor int
	_, err := fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 14)
}
