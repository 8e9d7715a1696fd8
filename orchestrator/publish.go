package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"ralph/internal/journal"
	"ralph/internal/repo"
)

// publish brings what has landed to the user's task list, and then to their branch. The order matters: once the user
// has merged a commit, only the list says that its task is done. A failure is kept in r.unpublished.
func (r *Run) publish(ctx context.Context) repo.Published {
	// The tip is read first, as a task's mark is set before its commit becomes the tip.
	store, branch, tip := r.Plan.Store, r.Plan.Branch.Name, r.queue.lastLanded()
	if err := r.markList(ctx); err != nil {
		r.unpublished = fmt.Errorf("%s could not be marked, so the branch has not been moved: %w", r.Plan.Source.Name(), err)
		return repo.Published{}
	}
	var published repo.Published
	if len(r.busy) > 0 {
		published, r.unpublished = store.PublishUpTo(ctx, branch, tip)
	} else {
		published, r.unpublished = store.Publish(ctx, branch)
	}
	if published.Kept != "" {
		r.warn(fmt.Sprintf("%s was reset, and that stands. The commits that ralph had made for it are under %s", branch, published.Kept))
	}
	return published
}

// publishLanding is publish during a run, which a failure does not end. A reset does: the workers build on commits that are gone.
func (r *Run) publishLanding(ctx context.Context) error {
	published := r.publish(context.WithoutCancel(ctx))
	if r.unpublished != nil {
		r.warn(r.unpublished.Error())
	}
	if published.Kept == "" {
		return nil
	}
	r.wasReset = true
	return stopf(journal.Incomplete, "%s was reset during the run", r.Plan.Branch.Name)
}

// publishAll is publish for the end of a run, with the unfinished work too.
func (r *Run) publishAll(ctx context.Context) (pending bool, err error) {
	published := r.publish(ctx)
	if err = r.unpublished; r.wasReset || published.Kept != "" {
		err = cmp.Or(err, r.reread(ctx))
	}
	finished := map[string]bool{}
	r.Journal.View(func(s *journal.State) {
		for i, task := range r.Plan.List.Tasks {
			if s.Records[r.Plan.List.Keys[i]].State == journal.Done {
				name := workName(task)
				finished[name], finished[name+testsSuffix] = true, true
			}
		}
	})
	if err = cmp.Or(err, r.Plan.Store.PublishWork(ctx, r.Plan.Branch.Name, finished)); err != nil {
		err = fmt.Errorf("the work is safe, but not yet in your repository. Mend this and run the same command again: %w", err)
	}
	return published.Pending, err
}

// reread takes the tasks' states from the branch again, and corrects the list and the journal.
func (r *Run) reread(ctx context.Context) error {
	var memory journal.Memory
	r.Journal.View(func(s *journal.State) { memory.Records = maps.Clone(s.Records) })
	if err := cmp.Or(r.refresh(ctx), r.Plan.ReadBranch(ctx, memory), r.markList(ctx)); err != nil {
		return err
	}
	r.adopt(r.Plan.List)
	return r.refresh(ctx)
}
