package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"ralph/internal/repo"
	"ralph/sandbox/guest"
)

// ErrVanished means that a remote worktree is no longer the one in which the work was done.
var ErrVanished = errors.New("its worktree has vanished from the engine")

// Snapshot is what an agent left in a workspace.
type Snapshot struct {
	Tree repo.Hash
	// Modules has the submodules whose files were edited, outer ones first. Tree shows none of that.
	Modules []EditedModule
	// Missing counts the tracked files that were lost and had to be put back. Restored names some of them.
	Missing  int
	Restored []string
}

// EditedModule is a submodule, with the tree of its commit and the tree that its folder now holds.
type EditedModule struct {
	Path          string
	Before, After repo.Hash
}

// Snapshot puts the workspace, last brought to from, into the store. An error
// that is a *repo.RejectedError is the fault of what is in the workspace, and
// ErrVanished means that the work which SetUnsaved announced is not there.
func (c *Container) Snapshot(ctx context.Context, from View) (s Snapshot, err error) {
	w := c.w
	someLost, err := w.storage.checkFiles()
	if err != nil {
		return s, err
	}
	// A missing file normally counts as deleted by the agent. It is put back instead if a cache cleaner has removed files, or
	// may have done so since a crash.
	restore := w.state.Unsaved != nil && (someLost || w.recovered)
	if err := c.provideObjects(ctx, from); err != nil {
		return s, err
	}
	upload := c.pool.Store.NewUpload(cmp.Or(c.pool.Policy.Disk, maxUpload))
	defer upload.Close()
	c.requirements = c.pool.requirementsOf(from.Tree)
	var reply guest.Snapshot
	err = c.call(ctx, func(ctx context.Context) (err error) {
		reply, err = c.client.Snapshot(ctx, c.describe(from), restore, upload.Pack, upload.LFS)
		return err
	})
	if content, ok := errors.AsType[guest.ContentError](err); ok {
		return s, &repo.RejectedError{Reason: content.Error()}
	} else if err != nil {
		return s, err
	}
	defer c.saveCarried(ctx)
	// Whatever removed tracked files has probably removed dependencies too.
	if s.Missing, s.Restored = reply.Missing, reply.Restored; s.Missing > 0 {
		w.state.Reusable = false
	}
	w.tree = repo.Hash{}
	if s.Tree, err = upload.Accept(ctx, reply.Tree); err != nil {
		return s, err
	}
	w.tree = s.Tree
	for _, module := range reply.Modules {
		edited := EditedModule{Path: module.Path, Before: c.pool.moduleTree(module.Path)}
		if !filepath.IsLocal(module.Path) || path.Clean(module.Path) != module.Path {
			return s, &repo.RejectedError{Reason: fmt.Sprintf("the snapshot names a submodule at %.200q", module.Path)}
		} else if edited.After, err = c.pool.Store.CheckTree(module.Tree); err != nil {
			return s, err
		}
		s.Modules = append(s.Modules, edited)
	}
	return s, nil
}

// moduleTree is the tree that a submodule's folder was filled from.
func (p *Pool) moduleTree(dir string) repo.Hash {
	for _, module := range p.Checkout.Modules {
		if commit, err := p.Store.Commit(repo.ParseHash(module.Commit)); module.Path == dir && err == nil {
			return commit.Tree
		}
	}
	return repo.EmptyTree
}
