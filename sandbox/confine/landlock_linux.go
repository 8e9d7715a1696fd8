package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The system calls are made directly, because go-landlock restricts every thread
// of the process and the guest must stay free.

const (
	fileAccess = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
	// Any ruleset forbids moving a file between folders unless it grants REFER.
	dirAccess = fileAccess | unix.LANDLOCK_ACCESS_FS_REFER
)

// Supported asks for the second version of Landlock, the first with REFER.
func Supported() bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= 2
}

func newRuleset(refused refusal, free []string) (*os.File, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: dirAccess}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr.Handled_access_fs), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	ruleset := os.NewFile(fd, "landlock")
	g := granter{ruleset: fd, refused: refused, opened: map[fileID]bool{}}
	for dir := range refused.dirs {
		if info, err := os.Stat(dir); err == nil {
			g.opened[idOf(info)] = true
		}
	}
	for _, dir := range append([]string{"/"}, free...) {
		if err := g.grant(unix.AT_FDCWD, "", dir); err != nil {
			return nil, errors.Join(err, ruleset.Close())
		}
	}
	return ruleset, nil
}

// granter compares files by device and inode, as Landlock does. Granting another mount or hard link of a refused file would grant that file
// too.
type granter struct {
	ruleset uintptr
	refused refusal
	opened  map[fileID]bool
}

func (g granter) grant(parent int, dir, name string) error {
	fd, err := unix.Openat(parent, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return &fs.PathError{Op: "open", Path: filepath.Join(dir, name), Err: err}
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return &fs.PathError{Op: "stat", Path: filepath.Join(dir, name), Err: err}
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: fileAccess, Parent_fd: int32(fd)}
	switch id := (fileID{device: stat.Dev, inode: stat.Ino}); {
	case g.refused.files[id]:
		return nil
	case g.opened[id]:
		return g.grantEntries(fd, filepath.Join(dir, name))
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		rule.Allowed_access = dirAccess
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, g.ruleset, unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return &fs.PathError{Op: "landlock_add_rule", Path: filepath.Join(dir, name), Err: errno}
	}
	return nil
}

func (g granter) grantEntries(fd int, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// A symlink has the rights of its target.
		if entry.Type()&fs.ModeSymlink != 0 || g.refused.paths[dir+"/"+entry.Name()] {
			continue
		}
		if err := g.grant(fd, dir, entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

// startRestricted starts cmd from a thread that it restricts and then throws away.
func startRestricted(ruleset *os.File, cmd *exec.Cmd) error {
	result := make(chan error)
	go func() {
		// The runtime ends the thread of a goroutine that returns while locked.
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The runtime cannot end the main thread. Keeping it locked makes the next goroutine run on another one.
			defer runtime.UnlockOSThread()
			result <- startRestricted(ruleset, cmd)
			return
		}
		err := restrictThread(ruleset)
		if err == nil {
			err = cmd.Start()
		}
		result <- err
	}()
	return <-result
}

func restrictThread(ruleset *os.File) error {
	defer runtime.KeepAlive(ruleset)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("restrict commands: %w", os.NewSyscallError("prctl", err))
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset.Fd(), 0, 0); errno != 0 {
		return fmt.Errorf("restrict commands: %w", os.NewSyscallError("landlock_restrict_self", errno))
	}
	return nil
}
