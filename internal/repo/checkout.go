package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Checkout is the user's repository, as it was when ralph started.
type Checkout struct {
	// Root is the top of the work tree, and GitDir the git directory that linked worktrees share.
	Root, GitDir string
	// Head is zero in a repository with no commit, and Branch is empty on a detached HEAD.
	Head   Hash
	Branch string

	git git
	// drivers is what filterDrivers has found.
	drivers     []string
	driversOnce sync.Once
}

// Find returns the checkout that holds dir.
func Find(ctx context.Context, dir string) (*Checkout, error) {
	g := newGit(dir)
	if err := g.checkVersion(ctx); err != nil {
		return nil, err
	}
	places, placesErr := g.run(ctx, "rev-parse", "--path-format=absolute", "--show-object-format", "--show-toplevel", "--git-common-dir")
	head, headErr := g.resolve(ctx, "HEAD")
	branch, branchErr := g.run(ctx, "branch", "--show-current")
	lines := strings.Split(places, "\n")
	switch err := cmp.Or(headErr, branchErr); {
	case placesErr != nil && strings.Contains(placesErr.Error(), "not a git repository"):
		return nil, fmt.Errorf("%s is not in a git repository: change to your project, or run `git init`", dir)
	case placesErr != nil:
		return nil, fmt.Errorf("%s is not a usable checkout: %w", dir, placesErr)
	case err != nil:
		return nil, err
	case lines[0] != "sha1":
		return nil, fmt.Errorf("the repository names its objects with %s: ralph works only with sha1, git's default", lines[0])
	case len(lines) != 3:
		return nil, fmt.Errorf("the path %q holds a line break: move the repository", dir)
	}
	return &Checkout{Root: lines[1], GitDir: lines[2], Head: head[0], Branch: branch, git: newGit(lines[1])}, nil
}

// Identity is who a commit is from.
type Identity struct{ Name, Email string }

// DefaultIdentity stands in where git has none.
var DefaultIdentity = Identity{"ralph", "ralph@localhost"}

// Settings are the user's git settings that bear on commits.
type Settings struct {
	Author Identity
	// Signs is set if the user has commits signed.
	Signs bool
}

// Settings reads them from git's configuration and environment.
func (c *Checkout) Settings(ctx context.Context) Settings {
	settings := Settings{Author: DefaultIdentity}
	// With useConfigOnly, git fails instead of guessing a name from the machine's.
	if ident, err := c.git.run(ctx, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"); err == nil {
		name, rest, _ := strings.Cut(ident, " <")
		email, _, _ := strings.Cut(rest, ">")
		settings.Author = Identity{name, email}
	}
	signs, _ := c.git.run(ctx, "config", "--type=bool", "commit.gpgsign")
	settings.Signs = signs == "true"
	return settings
}

// Uncommitted lists the changed and the untracked paths. A new folder is one path, ending in "/".
func (c *Checkout) Uncommitted(ctx context.Context) ([]string, error) {
	out, err := c.status(ctx, "--untracked-files=normal", "--ignore-submodules=dirty")
	var paths []string
	for entry := range strings.SplitSeq(out, "\x00") {
		if len(entry) > 3 {
			paths = append(paths, entry[3:])
		}
	}
	return paths, err
}

// File is a file as git sees it.
type File struct {
	// Path is from the top of the checkout, with slashes. It is empty for a file outside.
	Path    string
	Tracked bool
	// Converted is set if git stores with LF what the checkout has with CRLF.
	Converted bool
	// Filter names the clean filter through which git stores it, if there is one.
	Filter string
}

// Locate finds the file that path leads to.
func (c *Checkout) Locate(ctx context.Context, path string) (File, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return File{}, err
	}
	relative, err := filepath.Rel(c.Root, resolved)
	if err != nil || !filepath.IsLocal(relative) {
		return File{}, err
	}
	out, err := c.git.run(ctx, "ls-files", "--eol", "--", relative)
	fields := strings.Fields(out)
	file := File{Path: filepath.ToSlash(relative), Tracked: len(fields) > 0}
	file.Converted = len(fields) > 1 && fields[0] == "i/lf" && fields[1] == "w/crlf"
	if err != nil || !file.Tracked {
		return file, err
	}
	filtered, err := filtersOf(ctx, c.git, []string{file.Path})
	if len(filtered) > 0 {
		file.Filter = filtered[0].Filter
	}
	return file, err
}

// Ignores reports whether git ignores the file at an absolute path.
func (c *Checkout) Ignores(ctx context.Context, path string) bool {
	_, err := c.git.with("GIT_LITERAL_PATHSPECS=0").run(ctx, "check-ignore", "--quiet", path)
	return err == nil
}

// DefaultBranches guesses the names of the branch that work is merged into.
func (c *Checkout) DefaultBranches(ctx context.Context) []string {
	names := []string{"main", "master"}
	if target, err := c.git.run(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"); err == nil {
		names = append(names, strings.TrimPrefix(target, "refs/remotes/origin/"))
	}
	return names
}

// CheckBranchName refuses a name that git would not let a new branch have.
func (c *Checkout) CheckBranchName(ctx context.Context, name string) error {
	if same, err := c.git.run(ctx, "check-ref-format", "--branch", name); err != nil || same != name || name == "@" {
		return fmt.Errorf("%q is not a valid branch name: choose another with --branch", name)
	}
	out, err := c.git.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	for other := range strings.SplitSeq(out, "\n") {
		if strings.HasPrefix(name, other+"/") || strings.HasPrefix(other, name+"/") {
			return fmt.Errorf("git cannot have a branch %s beside the branch %s: choose another name with --branch", name, other)
		}
	}
	return err
}

// Hide adds a pattern to .git/info/exclude, unless it is there.
func (c *Checkout) Hide(pattern string) error {
	path := filepath.Join(c.GitDir, "info", "exclude")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.Contains(strings.Fields(string(data)), pattern) {
		return nil
	}
	if len(data) > 0 && data[len(data)-1] != '\n' {
		pattern = "\n" + pattern
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, pattern)
	return errors.Join(err, file.Close())
}
