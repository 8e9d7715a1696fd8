package pid1

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"ralph/sandbox/guest"
)

const (
	ownRepo  = guest.GitDir + "/repo"
	ownIndex = guest.GitDir + "/index"
	ownLFS   = guest.GitDir + "/lfs"
	// smallIndex has only the entries that git is to work on. Like all of ownRepo, it lasts for one call.
	smallIndex = ownRepo + "/index"
)

// These settings depend on the call. A low bigFileThreshold makes git stream large files during a checkout, which saves memory.
// In a snapshot git would put such files in a pack, and only loose objects are sent, so there the threshold is out of reach.
const (
	forCheckout = "[core]\n\tbigFileThreshold = 1m\n"
	forSnapshot = "[core]\n\tbigFileThreshold = 1024g\n"
)

const ownConfig = `[core]
	safecrlf = false
	fsync = none
	looseCompression = 1
[checkout]
	workers = 0
[lfs]
	storage = ` + ownLFS + "\n"

const lfsConfig = `[filter "lfs"]
	process = git-lfs filter-process
	required = true
[lfs]
	skipdownloaderrors = true
`

// git runs the git program on the guest's own repository.
type git struct{ workTree, index string }

// openGit builds the guest's repository afresh. Only the index is carried over.
func openGit(c guest.Checkout, purpose string) (git, error) {
	if c.LFS && lookPath("git-lfs", os.Getenv("PATH")) == "" {
		return git{}, guest.UnfitError("the repository uses Git LFS, and the image has no git-lfs: install it there")
	}
	restoreDirModes()
	if info, err := os.Lstat(ownIndex); err == nil && !info.Mode().IsRegular() {
		_ = removeAll(ownIndex)
	}
	_ = removeAll(ownIndex + ".lock")
	return git{guest.Workspace, ownIndex}, writeGitDir(ownRepo, c, ownConfig+purpose)
}

// writeGitDir replaces dir by a repository that borrows the store's objects.
func writeGitDir(dir string, c guest.Checkout, config string) error {
	if err := removeAll(dir); err != nil {
		return err
	}
	if c.LFS {
		config += lfsConfig
	}
	files := []guest.File{
		{Path: "HEAD", Data: []byte("ref: refs/heads/" + c.Branch + "\n")},
		{Path: "refs/heads/" + c.Branch, Data: []byte(c.Head + "\n")},
		{Path: "config", Data: []byte("[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n" + config)},
		{Path: "objects/info/alternates", Data: []byte(guest.StoreDir + "/objects\n")},
		{Path: "info/exclude", Data: []byte(strings.Join(c.Exclude, "\n") + "\n")},
	}
	if len(c.Shallow) > 0 {
		files = append(files, guest.File{Path: "shallow", Data: c.Shallow})
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return writeFiles(dir, files)
}

// gitError is a failure of git, or a warning from it.
type gitError struct {
	command, stderr string
	code            int
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s (exit %d): %s", e.command, e.code, strings.TrimSpace(e.stderr))
}

// run returns a gitError for a warning too: git only warns when it passes over a folder.
func (g git) run(stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir = g.workTree
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent", "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=1",
		"GIT_DIR=" + ownRepo, "GIT_WORK_TREE=" + g.workTree, "GIT_INDEX_FILE=" + g.index,
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return guest.UnfitError("the image has no git program: ralph needs git and a shell in it")
	} else if err != nil {
		return err
	}
	// Git blocks for ever on a FIFO named .gitignore. Searching for FIFOs is slow, so it happens only once git takes long.
	defer time.AfterFunc(2*time.Second, func() { makeAccessible(g.workTree) }).Stop()
	if cmd.Wait() != nil || stderr.Len() > 0 {
		return &gitError{args[0], stderr.String(), cmd.ProcessState.ExitCode()}
	}
	return nil
}

// output runs git and returns what it printed. Warnings are ignored.
func (g git) output(args ...string) (string, error) {
	var stdout strings.Builder
	err := ignoreExitUpTo(g.run(nil, &stdout, args...), 0)
	return stdout.String(), err
}

// ignoreExitUpTo returns nil for a gitError whose exit code is at most highest. With zero, it ignores only warnings.
func ignoreExitUpTo(err error, highest int) error {
	if failure, ok := errors.AsType[*gitError](err); ok && failure.code >= 0 && failure.code <= highest {
		return nil
	}
	return err
}

// list runs git with -z, and returns the items. A warning is an error.
func (g git) list(args ...string) ([]string, error) {
	var stdout strings.Builder
	err := g.run(nil, &stdout, args...)
	return strings.FieldsFunc(stdout.String(), func(r rune) bool { return r == 0 }), err
}

// untracked lists the files that git neither tracks nor ignores, at or below
// some paths or else everywhere. A nested repository ends in "/".
func (g git) untracked(paths ...string) ([]string, error) {
	return g.list(append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, paths...)...)
}

// repair removes what can make git fail: special files, missing permissions and a damaged index.
func (g git) repair() error {
	makeAccessible(g.workTree)
	return errors.Join(removeAll(g.index), removeAll(g.index+".lock"))
}

// nulSeparated is a list of paths as git's -z --stdin takes it.
func nulSeparated(paths []string) io.Reader { return strings.NewReader(strings.Join(paths, "\x00")) }
