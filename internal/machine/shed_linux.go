package machine

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ShedCode lets go of the pages of this program that are in memory. Starting
// every library touches most of them, and a run needs few again. Those come
// back from the system's file cache.
func ShedCode() {
	self, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var access string
		_, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access)
		// In a position-independent build the loader has written to the read-only data, which would be lost.
		if err == nil && access == "r-xp" && strings.HasSuffix(line, " "+self+"\n") {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
