package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/ui"
	"ralph/orchestrator/publish"
)

// Undo reopens or drops one task while no run is under way.
type Undo struct {
	opts      Options
	publisher *publish.Publisher
	tip       repo.Commit
	task      tasks.Task
	state     journal.TaskState
	mark      repo.Mark
}

// NewUndo finds a task, and how it stands. The store must have the branch's tip.
func NewUndo(ctx context.Context, opts Options, id string) (u *Undo, err error) {
	p := opts.Plan
	at := slices.IndexFunc(p.List().Tasks, func(task tasks.Task) bool { return task.ID == id })
	if at < 0 {
		return nil, fmt.Errorf("%s has no task %q: `ralph status` lists them", p.Source.Name(), id)
	}
	u = &Undo{opts: opts, publisher: publish.New(p, opts.Journal), task: p.List().Tasks[at], mark: p.Mark(p.List().Keys[at])}
	p.Announce(opts.Journal)
	opts.Journal.View(func(s *journal.State) { u.state = s.StateOf(s.Listed[at]) })
	u.tip, err = p.Store.Commit(p.Branch.Tip)
	return u, cmp.Or(u.publisher.Leftovers(ctx), err)
}

// Redo reopens a task that is done, reverted or dropped, with a commit that says so. why goes into its next prompts.
func (u *Undo) Redo(ctx context.Context, why string) error {
	switch id := u.task.ID; {
	case u.state == journal.Cancelled:
		return fmt.Errorf("%s has task %s as cancelled: open it there", u.opts.Plan.Source.Name(), id)
	case u.state.Closed() || u.mark.Kind != 0:
	case u.state == journal.Pending:
		return fmt.Errorf("task %s is not done, so there is nothing to redo. To tell its agent something, use `ralph steer`", id)
	default:
		return fmt.Errorf("task %s is %s, not done: give it another go with `ralph retry`", id, u.state)
	}
	body := fmt.Sprintf("%s: %s\n", repo.TrailerReopened, u.task.Key())
	if why = strings.TrimSpace(why); why != "" {
		body += fmt.Sprintf("%s: %s\n", repo.TrailerReason, inert(u.opts.Journal, why))
	}
	commit, err := u.commit(ctx, repo.Reopened, u.tip.Tree, "Reopen", body)
	if err != nil {
		return err
	}
	return u.land(ctx, commit, journal.Event{Kind: journal.TaskReopened, Message: why})
}

// CheckDrop returns an error if the task cannot be dropped. reverts says that it has commits, so that Drop needs sandboxes.
func (u *Undo) CheckDrop() (reverts bool, err error) {
	switch {
	case u.state == journal.Dropped:
		return false, nil
	case u.task.UntilSignal:
		return false, errors.New("a --prompt loop has many commits and no task to drop: revert the steps that you do not want with git")
	case u.mark.Shared:
		return false, fmt.Errorf("task %s shares a commit with other tasks, so ralph cannot revert it alone: undo its change by hand, "+
			"or have an agent do that with `ralph redo`", u.task.ID)
	}
	return len(u.mark.Standing) > 0, nil
}

// Drop reverts the task's commits, if it has any, and keeps it from running. The commit that does so lands only
// if the branch then passes its verification, or AllowFailing is set.
func (u *Undo) Drop(ctx context.Context, sandboxes Sandboxes) error {
	j, id, reverts := u.opts.Journal, u.task.ID, len(u.mark.Standing) > 0
	if u.state == journal.Dropped {
		j.Notice(journal.Tag{}, "Task %s is dropped already", id)
		return nil
	} else if u.state == journal.Done && !reverts {
		j.Warn("No commit of task %s is known, so nothing is reverted", id)
	}
	u.sayDependents()
	tree, body, err := u.reverted(ctx)
	if err != nil {
		return err
	}
	body = strings.TrimLeft(fmt.Sprintf("%s\n%s: %s\n", body, repo.TrailerDropped, u.task.Key()), "\n")
	commit, err := u.commit(ctx, repo.Dropped, tree, "Drop", body)
	if err != nil {
		return err
	} else if !reverts {
		return u.land(ctx, commit, journal.Event{Kind: journal.TaskDropped})
	}
	s, err := newSession(ctx, u.opts, sandboxes)
	if err != nil {
		return err
	}
	w := s.newWorker(1)
	v, err := w.verifyBranch(ctx, commit, slices.DeleteFunc(u.opts.Plan.Wanted(), func(task tasks.Task) bool { return task.ID == id }))
	if err != nil {
		return err
	} else if v.decided() && !u.opts.AllowFailing {
		return fmt.Errorf("nothing was changed: without task %s, %s. Drop or mend what needs it first, or pass --allow-failing. It printed:\n%s",
			id, v.reason, v.output)
	} else if err := u.land(ctx, commit, journal.Event{Kind: journal.TaskDropped}); err != nil {
		return err
	}
	w.recordVerification(commit, v)
	return nil
}

// reverted returns the tip's tree without the task's changes, and the lines with which git would say so.
func (u *Undo) reverted(ctx context.Context) (tree repo.Hash, body string, err error) {
	store, tip := u.opts.Plan.Store, u.tip
	for _, hash := range slices.Backward(u.mark.Standing) {
		commit, err := store.Commit(hash)
		if err != nil {
			return tree, "", err
		}
		tree, conflicts, err := store.Revert(ctx, commit, tip, u.opts.Plan.CommittedFile())
		if err != nil {
			return tree, "", err
		} else if len(conflicts) > 0 {
			return tree, "", fmt.Errorf("nothing was changed: later commits build on task %s, in %s. Drop their tasks first, "+
				"or run `git revert %s` on the branch, resolve that, and drop it again", u.task.ID, strings.Join(conflicts, ", "), hash)
		}
		if tip, err = store.NewCommit(tip.Hash, tree, u.opts.Author, "revert\n"); err != nil {
			return tree, "", err
		}
		body += fmt.Sprintf("This reverts commit %s.\n", hash)
	}
	return tip.Tree, body, nil
}

// commit makes the commit, on the tip, that gives the task a new mark.
func (u *Undo) commit(ctx context.Context, kind repo.MarkKind, tree repo.Hash, verb, body string) (repo.Commit, error) {
	tree, err := u.opts.Plan.WithTaskFile(ctx, tree, map[string]repo.MarkKind{u.task.Key(): kind})
	if err != nil {
		return repo.Commit{}, err
	}
	subject := shortSubject(fmt.Sprintf("%s %s: %s", verb, inert(u.opts.Journal, u.task.ID), inert(u.opts.Journal, u.task.Title)))
	return u.opts.Plan.Store.NewCommit(u.tip.Hash, tree, u.opts.Author, subject+"\n\n"+body)
}

// land puts such a commit on the branch, and brings the list and the journal up to date.
func (u *Undo) land(ctx context.Context, commit repo.Commit, e journal.Event) error {
	ctx, branch := context.WithoutCancel(ctx), u.opts.Plan.Branch.Name
	if err := u.opts.Plan.Store.Land(branch, commit.Hash); err != nil {
		return err
	}
	e.Tag, e.Title, e.Commit = journal.Tag{Task: u.task.ID, Key: u.task.Key()}, u.task.Title, commit.Hash.String()
	u.opts.Journal.Emit(e)
	if err := u.publisher.Reread(ctx); err != nil {
		return err
	}
	pending, err := u.publisher.All(ctx)
	if pending {
		u.opts.Journal.Warn("ralph does not move a branch that is checked out. On %s, take the commit: %s",
			branch, ui.Command("git", "merge", "--ff-only", repo.PendingRef(branch)))
	}
	return err
}

// sayDependents names the tasks that need this one, directly or through others.
func (u *Undo) sayDependents() {
	j, id := u.opts.Journal, u.task.ID
	var all []journal.Task
	j.View(func(s *journal.State) { all = s.Tasks() })
	var done, waiting []string
	for _, i := range u.opts.Plan.Graph().Dependents(slices.IndexFunc(all, func(task journal.Task) bool { return task.ID == id })) {
		if task := all[i]; task.State == journal.Done {
			done = append(done, task.ID)
		} else if !task.State.Closed() {
			waiting = append(waiting, task.ID)
		}
	}
	if len(done) > 0 {
		j.Notice(journal.Tag{}, "These tasks depend on %s, and stay done: %s", id, strings.Join(done, ", "))
	}
	if len(waiting) > 0 {
		j.Notice(journal.Tag{}, "These tasks depend on %s, and cannot run without it: %s", id, strings.Join(waiting, ", "))
	} else if len(done) == 0 {
		j.Notice(journal.Tag{}, "No task depends on %s", id)
	}
}
