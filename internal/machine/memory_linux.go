package machine

import "syscall"

// Memory returns the machine's memory in bytes, or 0 if that is unknown.
func Memory() int64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return 0
	}
	return int64(info.Totalram) * int64(info.Unit)
}
