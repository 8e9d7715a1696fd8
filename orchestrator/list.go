package orchestrator

import (
	"context"
	"errors"
	"maps"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
)

// list is the task list as last read.
func (r *Run) list() *tasks.List {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Plan.List
}

// adopt makes list the run's own, and tells the journal unless it knows all of it.
func (r *Run) adopt(list *tasks.List) {
	r.mu.Lock()
	r.Plan.List = list
	listed := r.Plan.Listed()
	r.mu.Unlock()
	r.graph = graphOf(list)
	var known bool
	r.Journal.View(func(s *journal.State) {
		known = s.Listed != nil && slices.EqualFunc(s.Listed, listed, func(old, now journal.Listed) bool {
			record := s.Records[now.Key]
			// A worker that has landed its task reports that itself.
			sameState := r.busy[now.ID] || now.Commit == record.Commit && now.Done == (record.State == journal.Done) &&
				now.Dropped == (record.State == journal.Dropped) && (now.Done || old.Undone == now.Undone)
			return sameState && old.Key == now.Key && old.Blocked == now.Blocked && old.Cancelled == now.Cancelled &&
				slices.Equal(old.DependsOn, now.DependsOn)
		})
	})
	if !known {
		r.Journal.Emit(journal.Event{Kind: journal.Planned, Name: r.Plan.committedFile(), Tasks: listed})
	}
}

// markList makes a list that is not committed agree with the branch.
func (r *Run) markList(ctx context.Context) (err error) {
	if r.Plan.File.Tracked {
		return nil
	}
	r.mu.Lock()
	done, open := r.Plan.differences(r.Plan.Marks)
	r.mu.Unlock()
	if len(open) > 0 {
		err = r.Plan.Source.MarkOpen(ctx, open)
	}
	if len(done) > 0 {
		err = errors.Join(err, r.Plan.Source.MarkDone(ctx, done))
	}
	return err
}

// refresh takes in the user's edits and requests. A list that is being edited
// may not load just now, which is no reason to end the night.
func (r *Run) refresh(ctx context.Context) error {
	if list, err := r.Plan.Source.Load(ctx); err != nil {
		r.warn("Going on with the task list as it was: " + err.Error())
	} else if list.Name != r.Plan.List.Name || list.Branch != r.Plan.List.Branch {
		r.warn("Going on with the task list as it was, since " + r.Plan.Source.Name() + " now has another name or branch, and so holds another plan")
	} else if list != r.Plan.List {
		r.adopt(list)
	}
	return r.Journal.Sync()
}

// withTaskFile returns tree with the checkout's copy of a tracked task file, marked as the branch will
// have it once the tasks with the keys in coming have been given those marks.
func (r *Run) withTaskFile(ctx context.Context, tree repo.Hash, coming map[string]repo.Mark) (repo.Hash, error) {
	if !r.Plan.File.Tracked {
		return tree, nil
	}
	r.mu.Lock()
	marks, list := maps.Clone(r.Plan.Marks), r.Plan.List
	maps.Copy(marks, coming)
	done, open := r.Plan.differences(marks)
	r.mu.Unlock()
	content, err := list.WithStates(idsOf(done), idsOf(open))
	if err != nil {
		return tree, err
	}
	return r.Plan.Store.WithUserFile(ctx, tree, r.Plan.File, content)
}

func idsOf(some []tasks.Task) (ids []string) {
	for _, task := range some {
		ids = append(ids, task.ID)
	}
	return ids
}

// withoutOwnFiles undoes an agent's edits to ralph's files and the task list, and names what it undid.
func (r *Run) withoutOwnFiles(tree, base repo.Hash) (repo.Hash, []string, error) {
	own := []string{".ralph", ".ralph.lock"}
	if r.Plan.File.Path != "" {
		own = append(own, r.Plan.File.Path)
	}
	return r.Plan.Store.Restore(tree, base, own)
}
