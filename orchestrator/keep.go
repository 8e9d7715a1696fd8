package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	_, err = r.save(ctx, tree, nil, journal.Tag{})
	if refused, ok := errors.AsType[*repo.RejectedError](err); ok {
		r.warn("Unfinished work could not be kept: " + refused.Reason)
		return nil
	} else if errors.Is(err, worktree.ErrVanished) {
		return nil
	}
	return err
}

// save snapshots an agent's work, less its edits to ralph's own files, and keeps
// it under a ref. It uses box if that still works, and closes it.
func (r *Run) save(ctx context.Context, tree *worktree.Worktree, box *worktree.Box, tag journal.Tag) (work repo.Commit, err error) {
	ctx, cancel := outliving(ctx, rescueTimeout)
	defer cancel()
	unsaved, store := tree.Unsaved(), r.Plan.Store
	from := worktree.View{Head: repo.ParseHash(unsaved.Head), Tree: repo.ParseHash(unsaved.Tree)}
	files, err := snapshot(ctx, tree, box, from)
	if _, refused := errors.AsType[*repo.RejectedError](err); refused {
		return work, cmp.Or(tree.SetUnsaved(nil), err)
	} else if errors.Is(err, worktree.ErrVanished) {
		r.Journal.Emit(journal.Event{Kind: journal.Notice, Tag: tag, Message: "The interrupted turn at " + unsaved.Work + " is lost, as " + err.Error() + ". Earlier work is kept"})
		return work, cmp.Or(tree.SetUnsaved(nil), err)
	} else if err != nil {
		return work, err
	}
	base, err := store.Commit(from.Head)
	if err != nil {
		return work, err
	}
	files, dropped, err := r.withoutOwnFiles(files, base.Tree)
	if err == nil {
		files, err = r.withoutBuildFolders(files, base.Tree)
	}
	if err == nil && unsaved.TestsOnly {
		files, dropped, err = r.onlyTests(files, from.Tree)
	}
	if err != nil {
		return work, err
	} else if len(dropped) > 0 {
		r.Journal.Emit(journal.Event{Kind: journal.Notice, Tag: tag, Message: fmt.Sprintf("Dropped the agent's edits to %.500s", strings.Join(dropped, ", "))})
	}
	if work, err = store.NewCommit(base.Hash, files, r.Author, "Unfinished work on "+unsaved.Work+"\n"); err != nil {
		return work, err
	}
	kept := work.Hash
	if files == base.Tree {
		kept = repo.Hash{}
	}
	// Since a crash, a run on another engine may have taken the task further.
	name := unsaved.Work
	if since, _ := store.Work(unsaved.Branch, name); unsaved.Kept != "" && since.Hash.String() != unsaved.Kept && !since.Hash.IsZero() && since.Tree != files {
		name += "-interrupted"
	}
	if err := store.KeepWork(unsaved.Branch, name, kept); err != nil {
		return work, err
	}
	return work, tree.SetUnsaved(nil)
}

// snapshot uses box if that still works, or else another container, and closes it.
func snapshot(ctx context.Context, tree *worktree.Worktree, box *worktree.Box, from worktree.View) (files repo.Hash, err error) {
	if box != nil && !box.Usable() {
		box.Close()
		box = nil
	}
	if box == nil {
		if box, err = tree.Reopen(ctx); err != nil {
			return files, err
		}
	}
	defer box.Retire()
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
