package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/ui"
)

// Redo reopens a task that is done, reverted or dropped, with a commit that says so. why goes into its next prompts.
func (r *Run) Redo(ctx context.Context, id, why string) error {
	task, state, err := r.beginUndo(ctx, id)
	if err != nil {
		return err
	}
	mark := r.Plan.Marks[task.Key()]
	switch {
	case state == journal.Cancelled:
		return fmt.Errorf("%s has task %s as cancelled: open it there", r.Plan.Source.Name(), id)
	case state.Closed() || mark.Kind != 0:
	case state == journal.Pending:
		return fmt.Errorf("task %s is not done, so there is nothing to redo. To tell its agent something, use `ralph steer`", id)
	default:
		return fmt.Errorf("task %s is %s, not done: give it another go with `ralph retry`", id, state)
	}
	trailers := fmt.Sprintf("%s: %s\n", repo.TrailerReopened, task.Key())
	if why = strings.TrimSpace(why); why != "" {
		trailers += fmt.Sprintf("%s: %s\n", repo.TrailerReason, r.inert(why))
	}
	commit, err := r.undoCommit(ctx, task, repo.Reopened, r.queue.tip.Tree, "Reopen", "", trailers)
	if err != nil {
		return err
	}
	return r.landUndo(ctx, task, commit, journal.Event{Kind: journal.TaskReopened, Message: why})
}

// Drop reverts a task's commits, if it has any, and keeps it from running. The commit that does so lands only
// if the branch then passes its verification, or AllowFailing is set.
func (r *Run) Drop(ctx context.Context, id string) error {
	task, state, err := r.beginUndo(ctx, id)
	if err != nil {
		return err
	}
	defer r.closePool()
	mark := r.Plan.Marks[task.Key()]
	switch {
	case state == journal.Dropped:
		r.Journal.Emit(journal.Event{Kind: journal.Notice, Message: "Task " + id + " is dropped already"})
		return nil
	case task.UntilSignal:
		return errors.New("a --prompt loop has many commits and no task to drop: revert the steps that you do not want with git")
	case mark.Shared:
		return fmt.Errorf("task %s shares a commit with other tasks, so ralph cannot revert it alone: undo its change by hand, "+
			"or have an agent do that with `ralph redo`", id)
	case state == journal.Done && len(mark.Standing) == 0:
		r.warn(fmt.Sprintf("No commit of task %s is known, so nothing is reverted", id))
	}
	r.sayDependents(id)
	if len(mark.Standing) > 0 {
		if err := r.open(ctx); err != nil {
			return err
		}
	}
	tree, body, err := r.reverted(ctx, id, mark.Standing)
	if err != nil {
		return err
	}
	commit, err := r.undoCommit(ctx, task, repo.Dropped, tree, "Drop", body, fmt.Sprintf("%s: %s\n", repo.TrailerDropped, task.Key()))
	if err != nil {
		return err
	}
	dropped := journal.Event{Kind: journal.TaskDropped}
	if len(mark.Standing) == 0 {
		return r.landUndo(ctx, task, commit, dropped)
	}
	r.Plan.Marks[task.Key()] = repo.Mark{Kind: repo.Dropped} // Its criteria no longer apply.
	v, ran, err := r.newWorker(1).checkAfresh(ctx, commit)
	if err != nil {
		return err
	} else if v.decided() && !r.AllowFailing {
		return fmt.Errorf("nothing was changed: without task %s, %s. Drop or mend what needs it first, or pass --allow-failing. It printed:\n%s",
			id, v.reason, v.output)
	}
	if err := r.landUndo(ctx, task, commit, dropped); err != nil {
		return err
	}
	r.recordCheck(commit, v, ran)
	return nil
}

// VerifyTip gives the branch, as it is, its final verification, and records the result. It repairs nothing.
func (r *Run) VerifyTip(ctx context.Context) error {
	r.warned = map[string]bool{}
	defer r.closePool()
	if err := r.open(ctx); err != nil {
		return err
	}
	_, err := r.newWorker(1).checkBranch(ctx)
	return err
}

// beginUndo finds a task, and how it stands. The store must have the branch's tip.
func (r *Run) beginUndo(ctx context.Context, id string) (task tasks.Task, state journal.TaskState, err error) {
	at := slices.IndexFunc(r.Plan.List.Tasks, func(task tasks.Task) bool { return task.ID == id })
	if at < 0 {
		return task, state, fmt.Errorf("%s has no task %q: `ralph status` lists them", r.Plan.Source.Name(), id)
	}
	r.begin()
	r.Journal.View(func(s *journal.State) { state = s.StateOf(s.Listed[at]) })
	if r.publish(ctx); r.unpublished != nil {
		return task, state, r.unpublished
	}
	r.queue.tip, err = r.Plan.Store.Commit(r.Plan.Branch.Tip)
	return r.Plan.List.Tasks[at], state, err
}

// reverted returns the tip's tree without the changes of some commits, and the lines with which git would say so.
func (r *Run) reverted(ctx context.Context, id string, commits []repo.Hash) (tree repo.Hash, body string, err error) {
	store, tip := r.Plan.Store, r.queue.tip
	for _, hash := range slices.Backward(commits) {
		commit, err := store.Commit(hash)
		if err != nil {
			return tree, "", err
		}
		tree, conflicts, err := store.Revert(ctx, commit, tip, r.Plan.committedFile())
		if err != nil {
			return tree, "", err
		} else if len(conflicts) > 0 {
			return tree, "", fmt.Errorf("nothing was changed: later commits build on task %s, in %s. Drop their tasks first, "+
				"or run `git revert %s` on the branch, resolve that, and drop it again", id, strings.Join(conflicts, ", "), hash)
		}
		if tip, err = store.NewCommit(tip.Hash, tree, r.Author, "revert\n"); err != nil {
			return tree, "", err
		}
		body += fmt.Sprintf("This reverts commit %s.\n", hash)
	}
	return tip.Tree, body, nil
}

// undoCommit makes the commit, on the tip, that gives a task a new mark.
func (r *Run) undoCommit(
	ctx context.Context, task tasks.Task, kind repo.MarkKind, tree repo.Hash, verb, body, trailers string,
) (repo.Commit, error) {
	tree, err := r.withTaskFile(ctx, tree, map[string]repo.Mark{task.Key(): {Kind: kind}})
	if err != nil {
		return repo.Commit{}, err
	}
	message := shortSubject(fmt.Sprintf("%s %s: %s", verb, r.inert(task.ID), r.inert(task.Title))) + "\n\n"
	if body != "" {
		message += body + "\n"
	}
	return r.Plan.Store.NewCommit(r.queue.tip.Hash, tree, r.Author, message+trailers)
}

// landUndo puts such a commit on the branch, and brings the list and the journal up to date.
func (r *Run) landUndo(ctx context.Context, task tasks.Task, commit repo.Commit, e journal.Event) error {
	ctx = context.WithoutCancel(ctx)
	if err := r.Plan.Store.Land(r.Plan.Branch.Name, commit.Hash); err != nil {
		return err
	}
	e.Tag, e.Title, e.Commit = journal.Tag{Task: task.ID, Key: task.Key()}, task.Title, commit.Hash.String()
	r.Journal.Emit(e)
	if err := r.reread(ctx); err != nil {
		return err
	}
	pending, err := r.publishAll(ctx)
	if name := r.Plan.Branch.Name; pending {
		r.warn(fmt.Sprintf("ralph does not move a branch that is checked out. On %s, take the commit: %s",
			name, ui.Command("git", "merge", "--ff-only", repo.PendingRef(name))))
	}
	return err
}

// sayDependents names the tasks that need one, directly or through others.
func (r *Run) sayDependents(id string) {
	var all []journal.Task
	r.Journal.View(func(s *journal.State) { all = s.Tasks() })
	var done, waiting []string
	for _, i := range r.graph.Dependents(slices.IndexFunc(all, func(task journal.Task) bool { return task.ID == id })) {
		if task := all[i]; task.State == journal.Done {
			done = append(done, task.ID)
		} else if !task.State.Closed() {
			waiting = append(waiting, task.ID)
		}
	}
	say := func(format string, ids []string) {
		if len(ids) > 0 {
			r.Journal.Emit(journal.Event{Kind: journal.Notice, Message: fmt.Sprintf(format, id, strings.Join(ids, ", "))})
		}
	}
	say("These tasks depend on %s, and stay done: %s", done)
	say("These tasks depend on %s, and cannot run without it: %s", waiting)
	if len(done)+len(waiting) == 0 {
		r.Journal.Emit(journal.Event{Kind: journal.Notice, Message: "No task depends on " + id})
	}
}
