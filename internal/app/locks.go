package app

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"ralph/internal/statefile"
)

const lockName = ".ralph.lock"

// lockPaths are the locks of a run. The one in the checkout is for people and
// scripts, and the other holds even if `git clean` removes the first.
func (p *Project) lockPaths() []string {
	return []string{filepath.Join(p.StateDir, "lock"), filepath.Join(p.Checkout.Root, lockName)}
}

// Running returns the process id of the run in this checkout, if there is one. It is 0 if that is unknown.
func (p *Project) Running() (pid int, found bool) {
	for _, path := range p.lockPaths() {
		if statefile.Held(path) {
			content, _ := os.ReadFile(path)
			first, _, _ := strings.Cut(string(content), "\n")
			pid, _ = strconv.Atoi(first)
			return pid, true
		}
	}
	return 0, false
}

func anotherRun(pid int) error {
	//nolint:staticcheck // scripts match these words
	return fmt.Errorf("Another ralph is running (PID %d): wait for it, or stop it with `ralph cancel`", pid)
}

// WaitUntilFree returns once no run holds the checkout.
func (p *Project) WaitUntilFree() {
	for _, path := range p.lockPaths() {
		statefile.WaitFree(path)
	}
}

// lock makes this process the checkout's only run. With no branch it is for clearing up, which a full disk must not prevent.
func (p *Project) lock(branch string) (release func(), err error) {
	if err := errors.Join(os.MkdirAll(p.StateDir, 0o700), p.Checkout.Hide("/"+lockName)); err != nil {
		return nil, err
	}
	var held []*statefile.Lock
	release = func() {
		for _, lock := range held {
			_ = lock.Release() // A file that stays behind holds no lock.
		}
	}
	for _, path := range p.lockPaths() {
		lock, err := statefile.TryLock(path)
		if err == nil {
			held = append(held, lock)
			err = lock.Set(fmt.Sprintf("%d\n%s\n%s\n", os.Getpid(), time.Now().UTC().Format(time.RFC3339), branch))
			if branch == "" && errors.Is(err, syscall.ENOSPC) {
				err = nil
			}
		}
		if err != nil {
			release()
			if pid, _ := p.Running(); errors.Is(err, statefile.ErrHeld) {
				return nil, anotherRun(pid)
			}
			return nil, err
		}
	}
	return release, nil
}

// lockBranch keeps the repository's other worktrees, each of which has its own store, from running on a branch meanwhile.
func (p *Project) lockBranch(branch string) (release func(), err error) {
	path := filepath.Join(p.Checkout.GitDir, fmt.Sprintf("ralph-%.8x.lock", sha256.Sum256([]byte(branch))))
	lock, err := statefile.TryLock(path)
	if errors.Is(err, statefile.ErrHeld) {
		holder, _ := os.ReadFile(path)
		return nil, fmt.Errorf("a ralph in another worktree, %s, is working on %s: wait for it, or choose another branch with --branch",
			holder, branch)
	} else if err != nil {
		return nil, err
	}
	_ = lock.Set(p.Checkout.Root) // It only makes that message better.
	return func() { _ = lock.Release() }, nil
}

// lockScratch reserves the name of a worktree for a command that may run beside a run, and beside others of its kind.
func (p *Project) lockScratch() (name string, lock *statefile.Lock, err error) {
	if err := os.MkdirAll(p.cacheDir, 0o700); err != nil {
		return "", nil, err
	}
	for number := 1; ; number++ {
		name = "spare-" + strconv.Itoa(number)
		if lock, err = statefile.TryLock(filepath.Join(p.cacheDir, name+".lock")); !errors.Is(err, statefile.ErrHeld) {
			return name, lock, err
		}
	}
}

// scratchInUse reports whether a command other than a run has a worktree here.
func (p *Project) scratchInUse() bool {
	locks, _ := fs.Glob(os.DirFS(p.cacheDir), "spare-*.lock")
	return slices.ContainsFunc(locks, func(name string) bool { return statefile.Held(filepath.Join(p.cacheDir, name)) })
}
