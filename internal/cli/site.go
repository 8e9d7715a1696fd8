package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/statefile"
	"ralph/orchestrator"
	"ralph/sandbox/engines"
)

const lockName = ".ralph.lock"

// site is the checkout that ralph was started in, and where its state is kept. Finding one writes nothing.
type site struct {
	dir      string
	checkout *repo.Checkout
	store    *repo.Store
	runs     journal.Runs
	// id tells this checkout's folders and containers from those of others.
	id string
	// shared are ralph's folders for all checkouts, and stateDir and cacheDir those for this one.
	shared             engines.Options
	stateDir, cacheDir string
}

func sharedDirs() (dirs engines.Options, err error) {
	if dirs.StateDir, err = config.StateDir(os.Getenv); err == nil {
		dirs.CacheDir, err = config.CacheDir(os.Getenv)
	}
	return dirs, err
}

func findSite(ctx context.Context) (s *site, err error) {
	s = &site{}
	if s.dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if s.dir, err = filepath.EvalSymlinks(s.dir); err != nil {
		return nil, err
	}
	if s.checkout, err = repo.Find(ctx, s.dir); err != nil {
		return nil, err
	}
	if s.shared, err = sharedDirs(); err != nil {
		return nil, err
	}
	// A new repository at the same path, as in CI, is the same site: its branches say what is done.
	s.id = fmt.Sprintf("%.6x", sha256.Sum256([]byte(s.checkout.Root+"\x00"+s.shared.StateDir)))
	name := filepath.Join("checkouts", orchestrator.Slug(filepath.Base(s.checkout.Root))+"-"+s.id)
	s.stateDir, s.cacheDir = filepath.Join(s.shared.StateDir, name), filepath.Join(s.shared.CacheDir, name)
	s.store = repo.NewStore(filepath.Join(s.stateDir, "store.git"), s.checkout)
	s.runs = journal.Runs(filepath.Join(s.stateDir, "runs"))
	return s, nil
}

// lockPaths are the locks of a run. The one in the checkout is for people and
// scripts, and the other holds even if `git clean` removes the first.
func (s *site) lockPaths() []string {
	return []string{filepath.Join(s.stateDir, "lock"), filepath.Join(s.checkout.Root, lockName)}
}

// running returns the process id of the run in this checkout, if there is one. It is 0 if that is unknown.
func (s *site) running() (pid int, found bool) {
	for _, path := range s.lockPaths() {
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
	return fmt.Errorf("Another ralph is running (PID %d): wait for it, or stop it with `ralph cancel`", pid) //nolint:staticcheck // scripts match these words
}

// lock makes this process the checkout's only run. With no branch it is for clearing up, which a full disk must not prevent.
func (s *site) lock(branch string) (release func(), err error) {
	if err := errors.Join(os.MkdirAll(s.stateDir, 0o700), s.checkout.Hide("/"+lockName)); err != nil {
		return nil, err
	}
	var held []*statefile.Lock
	release = func() {
		for _, lock := range held {
			_ = lock.Release() // A file that stays behind holds no lock.
		}
	}
	for _, path := range s.lockPaths() {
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
			if pid, _ := s.running(); errors.Is(err, statefile.ErrHeld) {
				return nil, anotherRun(pid)
			}
			return nil, err
		}
	}
	return release, nil
}

// lockBranch keeps the repository's other worktrees, each of which has its own store, from running on a branch meanwhile.
func (s *site) lockBranch(branch string) (release func(), err error) {
	path := filepath.Join(s.checkout.GitDir, fmt.Sprintf("ralph-%.8x.lock", sha256.Sum256([]byte(branch))))
	lock, err := statefile.TryLock(path)
	if errors.Is(err, statefile.ErrHeld) {
		holder, _ := os.ReadFile(path)
		return nil, fmt.Errorf("a ralph in another worktree, %s, is working on %s: wait for it, or choose another branch with --branch", holder, branch)
	} else if err != nil {
		return nil, err
	}
	_ = lock.Set(s.checkout.Root) // It only makes that message better.
	return func() { _ = lock.Release() }, nil
}

// lockSpare reserves the name of a worktree for a command that may run beside a run, and beside others of its kind.
func (s *site) lockSpare() (name string, lock *statefile.Lock, err error) {
	if err := os.MkdirAll(s.cacheDir, 0o700); err != nil {
		return "", nil, err
	}
	for number := 1; ; number++ {
		name = "spare-" + strconv.Itoa(number)
		if lock, err = statefile.TryLock(filepath.Join(s.cacheDir, name+".lock")); !errors.Is(err, statefile.ErrHeld) {
			return name, lock, err
		}
	}
}
