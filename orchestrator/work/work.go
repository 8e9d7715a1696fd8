// Package work keeps what agents make of a task until it lands. It takes their files from a worktree into
// the store, after a turn or after a crash, and brings them back for the task's next attempt.
package work

import (
	"context"
	"fmt"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/ui"
	"ralph/internal/worktree"
	"ralph/orchestrator/plan"
)

// Name names a task's unfinished work. It leaves out the description, so that work outlasts a clearer one.
func Name(task tasks.Task) string {
	return strings.TrimPrefix(fmt.Sprintf("%.16s-%.8s", plan.Slug(task.ID), task.FormerKey()), "-")
}

// These are added to a work's name for what is kept beside it, and never handed to the task's next attempt.
const (
	TestsSuffix      = "-tests"
	submodulesSuffix = "-submodules"
	// interruptedSuffix is for what a crash left, if another run has taken the task further since.
	interruptedSuffix = "-interrupted"
)

// Keeper keeps the work of one plan. It is safe for concurrent use, on different worktrees.
type Keeper struct {
	store    *repo.Store
	journal  *journal.Journal
	author   repo.Identity
	branch   string
	taskFile string
}

// NewKeeper returns a Keeper.
func NewKeeper(p *plan.Plan, j *journal.Journal, author repo.Identity) *Keeper {
	return &Keeper{p.Store, j, author, p.Branch.Name, p.File.Path}
}

// Start is what an agent starts from: the branch's tip, with any earlier work on the task put on top.
type Start struct {
	Base repo.Commit
	Tree repo.Hash
	// Earlier is that work, as it was kept.
	Earlier repo.Work
	// Landed has the subjects of the commits that have landed since, and Conflicts the files in which they collide with it.
	Landed, Conflicts []string
}

// Resume puts a task's unfinished work, if it has any, on tip.
func (k *Keeper) Resume(ctx context.Context, task tasks.Task, tip repo.Commit) (start Start, err error) {
	start = Start{Base: tip, Tree: tip.Tree}
	if start.Earlier, err = k.store.Work(k.branch, Name(task)); err != nil || start.Earlier.Hash.IsZero() {
		return start, err
	}
	start.Tree, start.Conflicts, err = k.store.Rebase(ctx, start.Earlier.Commit, tip)
	if err == nil && start.Earlier.Parent != tip.Hash {
		start.Landed, err = k.store.Subjects(ctx, start.Earlier.Parent, tip.Hash)
	}
	return start, err
}

// Begin records that an agent is about to work on a task in a worktree, so that its work can be rescued after a crash.
// With testsOnly, only its changes to test files will be kept.
func (k *Keeper) Begin(tree *worktree.Worktree, task tasks.Task, start Start, testsOnly bool) error {
	return tree.SetUnsaved(&worktree.Unsaved{
		Branch: k.branch, Work: Name(task), Head: start.Base.Hash.String(), Tree: start.Tree.String(),
		Kept: start.Earlier.Hash.String(), TestsOnly: testsOnly,
	})
}

// Forget drops the work of a task that has landed.
func (k *Keeper) Forget(task tasks.Task) error { return k.store.DropWork(k.branch, Name(task)) }

// Ref is where the user's repository will have a task's unfinished work. It is empty if there is
// none, or if only the store may have it, and then the journal is told how to see it.
func (k *Keeper) Ref(ctx context.Context, tag journal.Tag, task tasks.Task) string {
	work, _ := k.store.Work(k.branch, Name(task))
	if work.Hash.IsZero() {
		return ""
	}
	if withheld, _ := k.store.Withheld(context.WithoutCancel(ctx), work.Commit); withheld {
		command := ui.Command(k.store.ShowCommand(work.Hash)...)
		k.journal.Notice(tag, "The work changes a file that has a git filter, so only ralph's store has it: %s", command)
		return ""
	}
	return repo.WorkRef(k.branch, Name(task))
}
