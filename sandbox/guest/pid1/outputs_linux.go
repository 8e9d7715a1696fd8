package pid1

import (
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"ralph/sandbox/guest"
)

// dropOutputs removes the ignored files and folders of the workspace that came into being after setup had ended.
func dropOutputs(c guest.Checkout, installed time.Time) error {
	g, err := openGit(c, forCheckout)
	if err != nil {
		return err
	}
	names, err := g.list("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if ignoreExitUpTo(err, 0) != nil {
		return err
	}
	for _, name := range names {
		path := filepath.Join(guest.Workspace, name)
		var stat unix.Statx_t
		known := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat) == nil && stat.Mask&unix.STATX_BTIME != 0
		if known && time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).After(installed) {
			if err := removeAll(path); err != nil {
				return err
			}
		}
	}
	return writeFiles(guest.Workspace, c.Files)
}
