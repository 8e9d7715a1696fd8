// Package repo owns everything that the host does with git: the user's
// checkout, of which it changes only refs, and the store, a private bare
// repository in which work is checked and lands.
//
// The git program runs only in those two, always with hooks off. go-git opens only the store.
package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
)

// Hash names a git object.
type Hash = plumbing.Hash

// ParseHash reads a hash in hexadecimal. Anything else gives the zero hash.
func ParseHash(text string) Hash {
	if !plumbing.IsHash(text) {
		return Hash{}
	}
	return plumbing.NewHash(text)
}

// git runs the git program in one repository.
type git struct {
	dir string
	env []string
	// options go before the command.
	options []string
}

// redirecting are the variables, set in a hook for instance, that would point git elsewhere.
var redirecting = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_SHALLOW_FILE",
}

func newGit(dir string) git {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(redirecting, name) || strings.HasPrefix(name, "GIT_TRACE") || strings.HasSuffix(name, "_PATHSPECS")
	})
	return git{dir: dir, env: append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1")}
}

func (g git) with(env ...string) git { return git{g.dir, slices.Concat(g.env, env), g.options} }

// setting overrides the configuration, with values such as "core.splitIndex=false".
func (g git) setting(values ...string) git {
	for _, value := range values {
		g.options = append(slices.Clip(g.options), "-c", value)
	}
	return g
}

// borrowing lets git read the objects of other repositories too.
func (g git) borrowing(objects ...string) git {
	quoted := make([]string, len(objects))
	for i, dir := range objects {
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir) + `"`
	}
	return g.with("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, ":"))
}

// gitError is a git command that exited with a failure.
type gitError struct {
	command, stderr string
	code            int
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s: %s", e.command, e.stderr) }

// exitedWith reports whether err is git's exit with code.
func exitedWith(err error, code int) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.code == code
}

func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	quiet := []string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
		"-c", "maintenance.auto=false", "-c", "log.showSignature=false",
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", slices.Concat(quiet, g.options, args)...)
	cmd.Dir, cmd.Env = g.dir, g.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	// Git gets its own process group, which Ctrl-C does not reach, and SIGTERM on cancellation, so that it removes its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git is not on PATH: install git 2.38 or later")
	case exited:
		return &gitError{args[0], strings.TrimSpace(stderr.String()), exit.ExitCode()}
	}
	return err
}

// run returns git's output, less the last line end.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

func (g git) feed(ctx context.Context, stdin string, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.stream(ctx, strings.NewReader(stdin), &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// resolve looks up several names at once. One that is missing gives the zero hash.
func (g git) resolve(ctx context.Context, names ...string) ([]Hash, error) {
	out, err := g.feed(ctx, strings.Join(names, "\n")+"\n", "cat-file", "--batch-check=%(objectname)")
	hashes := make([]Hash, len(names))
	for i, line := range strings.SplitN(out, "\n", len(names)) {
		hashes[i] = ParseHash(line)
	}
	return hashes, err
}

// contains reports whether commit is in the history of tip. The zero hash contains only itself.
func (g git) contains(ctx context.Context, tip, commit Hash) (bool, error) {
	if tip.IsZero() || commit.IsZero() || tip == commit {
		return tip == commit, nil
	}
	_, err := g.run(ctx, "merge-base", "--is-ancestor", commit.String(), tip.String())
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// checkVersion refuses a git that cannot merge without a work tree.
func (g git) checkVersion(ctx context.Context) error {
	out, err := g.run(ctx, "version")
	if err != nil {
		return err
	}
	parts := strings.Split(strings.TrimPrefix(out, "git version ")+"..", ".")
	major, _ := strconv.Atoi(parts[0])
	minor, _ := strconv.Atoi(parts[1])
	if major < 2 || major == 2 && minor < 38 {
		return fmt.Errorf("%s is too old: install git 2.38 or later", out)
	}
	return nil
}

// pipe feeds the output of one git command to another.
func pipe(ctx context.Context, from git, stdin string, first []string, to git, stdout io.Writer, second ...string) error {
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	wrote := make(chan error)
	go func() {
		wrote <- errors.Join(from.stream(ctx, strings.NewReader(stdin), write, first...), write.Close())
	}()
	return errors.Join(to.stream(ctx, read, stdout, second...), read.Close(), <-wrote)
}
