package pid1

import (
	"os"
	"path/filepath"
	"strconv"

	"ralph/sandbox/guest"
)

// keepTempCaches links the caches that Jest, tsx and Node keep in /tmp, which is new in each container, into the worktree's
// cache. Jest and tsx have no environment variable for that.
func keepTempCaches() {
	if _, err := os.Lstat(guest.Workspace + "/package.json"); err != nil {
		return
	}
	uid := int64(os.Getuid())
	for tool, name := range map[string]string{
		"jest": "jest_" + strconv.FormatInt(uid, 36), "tsx": "tsx-" + strconv.FormatInt(uid, 10), "node": "node-compile-cache",
	} {
		if kept := filepath.Join(guest.Cache, "tmp", tool); os.MkdirAll(kept, 0o755) == nil {
			_ = os.Symlink(kept, filepath.Join(guest.Temp, name)) // An earlier command may have it already.
		}
	}
}
