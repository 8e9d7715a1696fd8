package work

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator/stop"
)

// Ending is how an agent's turn ended. It is zero for a turn that a crash cut short.
type Ending struct {
	Tag journal.Tag
	// Unfinished is set if the agent said so of its work, and Finished if it ended normally without saying that.
	Unfinished, Finished bool
}

// Saved is what an agent left.
type Saved struct {
	// Commit has its files, on the commit that it started from.
	Commit repo.Commit
	// Submodules lists those in which it edited files, which Commit cannot hold. SubmodulesRef has those edits.
	Submodules    []string
	SubmodulesRef string
}

// Rescue saves the work that a crash or a lost container has left in a worktree, if there is any.
func (k *Keeper) Rescue(ctx context.Context, tree *worktree.Worktree) error {
	unsaved := tree.Unsaved()
	if unsaved == nil {
		return nil
	}
	// Since the crash, a run on another engine and another branch may have removed this history from the store.
	started := repo.ParseHash(unsaved.Head)
	head, err := k.store.Commit(started)
	if errors.Is(err, repo.ErrMissing) && k.store.Import(ctx, "rescued", started) == nil {
		head, err = k.store.Commit(started)
	}
	if errors.Is(err, repo.ErrMissing) {
		k.journal.WarnOnce("Unfinished work on %s could not be kept: the commit that it started from is gone", unsaved.Work)
		return tree.SetUnsaved(nil)
	} else if _, err := k.store.Lookup(repo.ParseHash(unsaved.Tree), ".ralph"); errors.Is(err, repo.ErrMissing) {
		unsaved.Tree = head.Tree.String()
	}
	_, err = k.Save(ctx, tree, nil, Ending{})
	if refused, ok := errors.AsType[*repo.RejectedError](err); ok {
		k.journal.WarnOnce("Unfinished work could not be kept: %s", refused.Reason)
		return nil
	} else if errors.Is(err, worktree.ErrVanished) {
		return nil
	}
	return err
}

// Save takes an agent's files into the store, less those that it may not change, and keeps them under a ref. It uses
// container if that still works, and closes it. A *repo.RejectedError or worktree.ErrVanished means that nothing could be kept.
func (k *Keeper) Save(ctx context.Context, tree *worktree.Worktree, container *worktree.Container, ending Ending) (saved Saved, err error) {
	ctx, cancel := stop.WithGrace(ctx)
	defer cancel()
	unsaved := tree.Unsaved()
	from := worktree.View{Head: repo.ParseHash(unsaved.Head), Tree: repo.ParseHash(unsaved.Tree)}
	left, err := snapshot(ctx, tree, container, from)
	if _, refused := errors.AsType[*repo.RejectedError](err); refused {
		return saved, cmp.Or(tree.SetUnsaved(nil), err)
	} else if errors.Is(err, worktree.ErrVanished) {
		k.journal.Notice(ending.Tag, "The interrupted turn at %s is lost, as %s. Earlier work is kept", unsaved.Work, err)
		return saved, cmp.Or(tree.SetUnsaved(nil), err)
	} else if err != nil {
		return saved, err
	}
	base, err := k.store.Commit(from.Head)
	if err != nil {
		return saved, err
	}
	files, dropped, err := k.allowedFiles(left.Tree, base.Tree, unsaved)
	if err == nil && len(left.Modules) > 0 {
		saved, err = k.keepSubmodules(unsaved, base, left.Modules)
	}
	if err != nil {
		return saved, err
	}
	if len(dropped) > 0 {
		k.journal.Notice(ending.Tag, "Dropped the agent's edits to %.500s", strings.Join(dropped, ", "))
	}
	if left.Missing > 0 {
		k.journal.Notice(ending.Tag, "The worktree of %s had lost %s, which ralph has put back",
			unsaved.Work, english.Count(left.Missing, "file"))
	}
	earlier, _ := k.store.Work(unsaved.Branch, unsaved.Work)
	info := describe(left, ending, earlier.WorkInfo, files == from.Tree && !unsaved.TestsOnly)
	if saved.Commit, err = k.keep(unsaved, base, files, info, earlier.Commit); err != nil {
		return saved, err
	}
	return saved, tree.SetUnsaved(nil)
}

// snapshot uses container if that still works, or else a new one, and closes it.
func snapshot(ctx context.Context, tree *worktree.Worktree, container *worktree.Container, from worktree.View) (worktree.Snapshot, error) {
	if container == nil || !container.Usable() {
		if container != nil {
			container.Close()
		}
		var err error
		if container, err = tree.Reopen(ctx); err != nil {
			return worktree.Snapshot{}, err
		}
	}
	defer container.Close()
	return container.Snapshot(ctx, from)
}

// describe says what the next attempt must know of some work: above all, whether an agent has offered it as finished.
func describe(left worktree.Snapshot, ending Ending, earlier repo.WorkInfo, unchanged bool) repo.WorkInfo {
	switch {
	case left.Missing > 0 || len(left.Modules) > 0:
		return repo.WorkInfo{Missing: left.Missing, Restored: left.Restored}
	case unchanged && ending.Unfinished:
		earlier.Offered = ""
		return earlier
	case unchanged:
		return earlier // A turn that adds nothing does not finish what an earlier one left.
	case ending.Finished:
		return repo.WorkInfo{Offered: ending.Tag.Key}
	}
	return repo.WorkInfo{}
}

// keep commits an agent's files, and gives the commit the ref that it belongs under. earlier is what has the task's ref now.
func (k *Keeper) keep(
	unsaved *worktree.Unsaved, base repo.Commit, files repo.Hash, info repo.WorkInfo, earlier repo.Commit,
) (repo.Commit, error) {
	name := unsaved.Work
	work, err := k.store.NewWork(name, base.Hash, files, k.author, info)
	switch replaced := unsaved.Kept != "" && earlier.Hash.String() != unsaved.Kept && !earlier.Hash.IsZero(); {
	case err != nil:
		return work.Commit, err
	case unsaved.TestsOnly && info.Offered == "":
		name += TestsSuffix // Tests join the implementer's work only once their own agent has finished them.
	case replaced && earlier.Tree != files:
		name += interruptedSuffix
	case files == base.Tree && info.Missing == 0:
		return work.Commit, k.store.DropWork(unsaved.Branch, name)
	}
	return work.Commit, k.store.KeepWork(unsaved.Branch, name, work.Hash)
}

// keepSubmodules keeps what an agent changed in submodules, which no commit of this repository can hold. The
// submodules become plain folders in two commits, before and after the edits, so that `git show` has just those.
func (k *Keeper) keepSubmodules(unsaved *worktree.Unsaved, base repo.Commit, edited []worktree.EditedModule) (saved Saved, err error) {
	before, after, name := base.Tree, base.Tree, unsaved.Work+submodulesSuffix
	for _, module := range edited {
		if before, err = k.store.WithFolder(before, module.Path, module.Before); err != nil {
			return saved, err
		} else if after, err = k.store.WithFolder(after, module.Path, module.After); err != nil {
			return saved, err
		}
		saved.Submodules = append(saved.Submodules, module.Path)
	}
	parent, err := k.store.NewCommit(base.Hash, before, k.author, "Submodules as plain folders\n")
	if err != nil {
		return saved, err
	}
	work, err := k.store.NewWork(name, parent.Hash, after, k.author, repo.WorkInfo{})
	if err != nil {
		return saved, err
	}
	saved.SubmodulesRef = repo.WorkRef(unsaved.Branch, name)
	return saved, k.store.KeepWork(unsaved.Branch, name, work.Hash)
}
