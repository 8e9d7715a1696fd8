package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/internal/worktree"
)

// rescueTimeout bounds the saving of an agent's work once the run has been told to end.
const rescueTimeout = time.Minute

// rescue saves the work that a crash or a lost container left in a worktree.
func (r *Run) rescue(ctx context.Context, tree *worktree.Worktree) error {
	unsaved := tree.Unsaved()
	if unsaved == nil {
		return nil
	}
	// Since the crash, a run on another engine and another branch may have narrowed the store.
	store, started := r.Plan.Store, repo.ParseHash(unsaved.Head)
	head, err := store.Commit(started)
	if errors.Is(err, repo.ErrMissing) && store.Import(ctx, "rescued", started) == nil {
		head, err = store.Commit(started)
	}
	if errors.Is(err, repo.ErrMissing) {
		r.warn("Unfinished work on " + unsaved.Work + " could not be kept: the commit that it started from is gone")
		return tree.SetUnsaved(nil)
	} else if _, err := store.Lookup(repo.ParseHash(unsaved.Tree), ".ralph"); errors.Is(err, repo.ErrMissing) {
		unsaved.Tree = head.Tree.String()
	}
	_, _, err = r.save(ctx, tree, nil, turnEnding{})
	if refused, ok := errors.AsType[*repo.RejectedError](err); ok {
		r.warn("Unfinished work could not be kept: " + refused.Reason)
		return nil
	} else if errors.Is(err, worktree.ErrVanished) {
		return nil
	}
	return err
}

// turnEnding is how an agent's turn ended. It is zero for one that a crash cut short.
type turnEnding struct {
	tag journal.Tag
	// disowned is set if the agent said that the work is unfinished, and finished if it ended normally without that.
	disowned, finished bool
}

// save snapshots an agent's work, less its edits to ralph's own files, and keeps it under a ref.
// It also lists the submodules that the agent edited. It uses box if that still works, and closes it.
func (r *Run) save(ctx context.Context, tree *worktree.Worktree, box *worktree.Container, ending turnEnding) (
	work repo.Commit, submodules []string, err error,
) {
	ctx, cancel := outliving(ctx, rescueTimeout)
	defer cancel()
	unsaved, store := tree.Unsaved(), r.Plan.Store
	notice := func(format string, args ...any) {
		r.Journal.Emit(journal.Event{Kind: journal.Notice, Tag: ending.tag, Message: fmt.Sprintf(format, args...)})
	}
	from := worktree.View{Head: repo.ParseHash(unsaved.Head), Tree: repo.ParseHash(unsaved.Tree)}
	left, err := snapshot(ctx, tree, box, from)
	if _, refused := errors.AsType[*repo.RejectedError](err); refused {
		return work, nil, cmp.Or(tree.SetUnsaved(nil), err)
	} else if errors.Is(err, worktree.ErrVanished) {
		notice("The interrupted turn at %s is lost, as %s. Earlier work is kept", unsaved.Work, err)
		return work, nil, cmp.Or(tree.SetUnsaved(nil), err)
	} else if err != nil {
		return work, nil, err
	}
	base, err := store.Commit(from.Head)
	if err != nil {
		return work, nil, err
	}
	files, dropped, err := r.withoutOwnFiles(left.Tree, base.Tree)
	if err == nil {
		files, err = r.withoutBuildFolders(files, base.Tree)
	}
	if err == nil && unsaved.TestsOnly {
		files, dropped, err = r.onlyTests(files, from.Tree)
	}
	if err == nil && len(left.Modules) > 0 {
		submodules, err = r.keepSubmoduleEdits(unsaved, base, left.Modules)
	}
	if err != nil {
		return work, nil, err
	} else if len(dropped) > 0 {
		notice("Dropped the agent's edits to %.500s", strings.Join(dropped, ", "))
	}

	info := repo.WorkInfo{Missing: left.Missing, Restored: left.Restored}
	if left.Missing > 0 {
		notice("The worktree of %s had lost %s, which ralph has put back", unsaved.Work, english.Count(left.Missing, "file"))
	}
	switch unchanged := files == from.Tree; {
	case left.Missing > 0 || len(submodules) > 0:
	case unchanged && !unsaved.TestsOnly:
		// A turn that adds nothing does not finish the work, and only the agent's own word takes an offer back.
		earlier, _ := store.Work(unsaved.Branch, unsaved.Work)
		if info = earlier.WorkInfo; ending.disowned {
			info.Offered = ""
		}
	case ending.finished:
		info.Offered = ending.tag.Key
	}
	kept, err := r.keepWork(unsaved, base, files, info)
	if err != nil {
		return work, nil, err
	}
	return kept, submodules, tree.SetUnsaved(nil)
}

// keepWork commits an agent's files, and gives them the ref that they belong under.
func (r *Run) keepWork(unsaved *worktree.Unsaved, base repo.Commit, files repo.Hash, info repo.WorkInfo) (repo.Commit, error) {
	store, name := r.Plan.Store, unsaved.Work
	work, err := store.NewWork(name, base.Hash, files, r.Author, info)
	if err != nil {
		return work.Commit, err
	}
	before, _ := store.Work(unsaved.Branch, name)
	switch overtaken := unsaved.Kept != "" && before.Hash.String() != unsaved.Kept && !before.Hash.IsZero(); {
	// Tests join the implementer's work only once their own agent has finished them.
	case unsaved.TestsOnly && info.Offered == "":
		name += testsSuffix
	// Since a crash, a run on another engine may have taken the task further.
	case overtaken && before.Tree != files:
		name += "-interrupted"
	case files == base.Tree && info.Missing == 0:
		return work.Commit, store.DropWork(unsaved.Branch, name)
	}
	return work.Commit, store.KeepWork(unsaved.Branch, name, work.Hash)
}

// keepSubmoduleEdits keeps what an agent changed in submodules, which no commit of this repository can hold. The
// submodules become plain folders in two commits, before and after the edits, so that `git show` has just those.
func (r *Run) keepSubmoduleEdits(unsaved *worktree.Unsaved, base repo.Commit, edited []worktree.EditedModule) (paths []string, err error) {
	store, before, after := r.Plan.Store, base.Tree, base.Tree
	for _, module := range edited {
		if before, err = store.WithFolder(before, module.Path, module.Before); err != nil {
			return nil, err
		} else if after, err = store.WithFolder(after, module.Path, module.After); err != nil {
			return nil, err
		}
		paths = append(paths, module.Path)
	}
	parent, err := store.NewCommit(base.Hash, before, r.Author, "Submodules as plain folders\n")
	if err != nil {
		return nil, err
	}
	work, err := store.NewWork(unsaved.Work+submodulesSuffix, parent.Hash, after, r.Author, repo.WorkInfo{})
	if err != nil {
		return nil, err
	}
	return paths, store.KeepWork(unsaved.Branch, unsaved.Work+submodulesSuffix, work.Hash)
}

// snapshot uses box if that still works, or else another container, and closes it.
func snapshot(ctx context.Context, tree *worktree.Worktree, box *worktree.Container, from worktree.View) (files worktree.Snapshot, err error) {
	if box != nil && !box.Usable() {
		box.Close()
		box = nil
	}
	if box == nil {
		if box, err = tree.Reopen(ctx); err != nil {
			return files, err
		}
	}
	defer box.Close()
	return box.Snapshot(ctx, from)
}

// withoutBuildFolders drops a new build folder that the sandbox did not know to
// ignore, because the same change first showed what builds it.
func (r *Run) withoutBuildFolders(tree, base repo.Hash) (repo.Hash, error) {
	store := r.Plan.Store
	folders := slices.DeleteFunc(project.BuildFolders(store.FS(tree)), func(folder string) bool {
		tracked, err := store.Lookup(base, folder)
		return err != nil || !tracked.Hash.IsZero() || slices.Contains(project.BuildFolders(store.FS(base)), folder)
	})
	tree, _, err := store.Restore(tree, base, folders)
	return tree, err
}

// outliving returns a context that ends some time after ctx does.
func outliving(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = sleep(later, grace)
		cancel(context.Cause(ctx))
	})
	return later, func() { stop(); cancel(nil) }
}
