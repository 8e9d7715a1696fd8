// Package confine has the kernel enforce policy.Commands on a child process.
//
// It uses Landlock, which needs no privileges. Landlock can only grant access,
// so a Jail grants every file except the refused programs: it opens up each
// folder above one of those, and grants the other entries one by one. A refused
// program is unreadable too, or the dynamic loader or a copy would still run it.
//
// Programs are the files in the folders of PATH and in the usual bin folders,
// and what their symlinks lead to. An executable elsewhere, such as git-core's
// or a compiler's back end, is some program's helper and stays usable.
package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ralph/policy"
)

// ErrUnsupported means that this kernel cannot enforce a command list.
var ErrUnsupported = errors.New("the kernel cannot restrict commands: that needs Linux 5.19 or later with Landlock enabled")

// Jail starts processes under one set of rules.
type Jail struct {
	path string
	// ruleset is nil when nothing is refused.
	ruleset *os.File
	stubs   stubs
}

// New prepares the rules for the programs on a PATH. scratch is an empty folder
// that can hold executables. Anything in the free folders may run.
func New(rules policy.Commands, path, scratch string, free []string) (*Jail, error) {
	if !rules.Restricts() {
		return &Jail{path: path}, nil
	}
	if !Supported() {
		return nil, ErrUnsupported
	}
	free = append(slices.Clone(free), scratch)
	refused := refuse(rules, programDirs(path, free), free)
	ruleset, err := newRuleset(refused, free)
	if err != nil {
		return nil, fmt.Errorf("build the command rules: %w", err)
	}
	stubs, err := writeStubs(scratch, refused.names)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("build the command rules: %w", err), ruleset.Close())
	}
	// The stubs must not hide the project's own programs of the same name.
	dirs := filepath.SplitList(path)
	installed := slices.IndexFunc(dirs, func(dir string) bool { return !isFree(dir, free) })
	dirs = slices.Insert(dirs, max(installed, 0), stubs.dir)
	return &Jail{path: strings.Join(dirs, ":"), ruleset: ruleset, stubs: stubs}, nil
}

// Start starts cmd, and restricts it and its descendants but not the caller. It
// does not wait. The thread that starts it ends at once, so cmd must not set Pdeathsig.
func (j *Jail) Start(cmd *exec.Cmd) error {
	if j.ruleset == nil {
		return cmd.Start()
	}
	return startRestricted(j.ruleset, cmd)
}

// Path is the PATH for the child. On it, a refused name leads to a stub that
// explains the refusal, records it and exits 126. The kernel does not rely on that.
func (j *Jail) Path() string { return j.path }

// Denied lists the refused programs that were run by name since the last call, each once.
func (j *Jail) Denied() []string {
	if j.ruleset == nil {
		return nil
	}
	return j.stubs.collect()
}

// isFree also holds for a relative entry of PATH, which lies in the worktree.
func isFree(path string, free []string) bool {
	return !filepath.IsAbs(path) || slices.ContainsFunc(free, func(dir string) bool {
		rest, ok := strings.CutPrefix(path, dir)
		return ok && (rest == "" || rest[0] == '/')
	})
}
