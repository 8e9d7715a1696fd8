package repo

import (
	"context"
	"os"
	"path"
	"path/filepath"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Module is a submodule, with its path from the top of the checkout.
type Module struct {
	Path   string
	Commit Hash
}

// ImportModules copies the commits of a tree's submodules, outer ones first.
// It also lists the paths of those that the checkout cannot supply.
func (s *Store) ImportModules(ctx context.Context, tree Hash) (modules []Module, missing []string, err error) {
	queue, err := s.modulesOf(tree, "")
	for ; err == nil && len(queue) > 0; queue = queue[1:] {
		module := queue[0]
		gitDir, found := s.checkout.moduleGitDir(ctx, module)
		if !found {
			missing = append(missing, module.Path)
			continue
		}
		if err := s.importFrom(ctx, gitDir, ref("modules", module.Commit.String()), module.Commit); err != nil {
			return nil, nil, err
		}
		commit, err := s.Commit(module.Commit)
		if err != nil {
			return nil, nil, err
		}
		inner, err := s.modulesOf(commit.Tree, module.Path)
		if err != nil {
			return nil, nil, err
		}
		modules, queue = append(modules, module), append(queue, inner...)
	}
	return modules, missing, err
}

func (s *Store) modulesOf(tree Hash, prefix string) ([]Module, error) {
	file, err := s.Lookup(tree, ".gitmodules")
	if err != nil || !file.Mode.IsRegular() {
		return nil, err
	}
	content, err := s.Read(file.Hash, maxFileRead)
	if err != nil {
		return nil, err
	}
	listed := config.NewModules()
	if err := listed.Unmarshal(content); err != nil {
		return nil, err
	}
	var modules []Module
	for _, submodule := range listed.Submodules {
		entry, err := s.Lookup(tree, path.Clean(submodule.Path))
		if err != nil {
			return nil, err
		}
		if entry.Mode == filemode.Submodule {
			modules = append(modules, Module{path.Join(prefix, submodule.Path), entry.Hash})
		}
	}
	return modules, nil
}

// moduleGitDir finds the git directory of an initialised submodule that has the wanted commit.
func (c *Checkout) moduleGitDir(ctx context.Context, module Module) (string, bool) {
	dir := filepath.Join(c.Root, module.Path)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return "", false
	}
	g := newGit(dir)
	if found, err := g.resolve(ctx, module.Commit.String()+"^{commit}"); err != nil || found[0].IsZero() {
		return "", false
	}
	gitDir, err := g.run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	return gitDir, err == nil
}
