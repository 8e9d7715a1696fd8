package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"ralph/internal/repo"
	"ralph/sandbox/guest"
)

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
func (b *Container) Snapshot(ctx context.Context, from View) (s Snapshot, err error) {
	w := b.w
	if unsaved := w.state.Unsaved; b.pool.engine.Remote && (w.state.Volume == "" || unsaved != nil && unsaved.Volume != w.state.Volume) {
		return s, ErrVanished
	}
	if err := b.supply(ctx, from); err != nil {
		return s, err
	}
	upload := b.pool.Store.NewUpload(cmp.Or(b.pool.Policy.Disk, maxUpload))
	defer upload.Close()
	b.needs = b.pool.needsOf(from.Tree)
	var reply guest.Snapshot
	err = b.do(ctx, func(ctx context.Context) (err error) {
		reply, err = b.client.Snapshot(ctx, b.describe(from), w.mayHaveLostFiles(), upload.Pack, upload.LFS)
		return err
	})
	if content, ok := errors.AsType[guest.ContentError](err); ok {
		return s, &repo.RejectedError{Reason: content.Error()}
	} else if err != nil {
		return s, err
	}
	defer b.saveCarried(ctx)
	// Whatever removed tracked files has probably removed dependencies too.
	if s.Missing, s.Restored = reply.Missing, reply.Restored; s.Missing > 0 {
		w.state.Sound = false
	}
	w.have = repo.Hash{}
	if s.Tree, err = upload.Accept(ctx, reply.Tree); err != nil {
		return s, err
	}
	w.have = s.Tree
	for _, module := range reply.Modules {
		edited := EditedModule{Path: module.Path, Before: b.pool.moduleTree(module.Path)}
		if !filepath.IsLocal(module.Path) || path.Clean(module.Path) != module.Path {
			return s, &repo.RejectedError{Reason: fmt.Sprintf("the snapshot names a submodule at %.200q", module.Path)}
		} else if edited.After, err = b.pool.Store.CheckTree(module.Tree); err != nil {
			return s, err
		}
		s.Modules = append(s.Modules, edited)
	}
	return s, nil
}

// mayHaveLostFiles reports whether a file that is missing from the workspace could be anything but the agent's
// deletion. A cache cleaner may have been at work since a crash, and one was if the state file has gone.
func (w *Worktree) mayHaveLostFiles() bool {
	_, err := os.Stat(filepath.Join(w.dir, stateName))
	return w.state.Unsaved != nil && (w.recovered || err != nil && !w.pool.engine.Remote)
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
