package orchestrator

import (
	"bytes"
	"context"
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
	r.mu.Unlock()
	r.graph = graphOf(list)
	listed := r.Plan.Listed()
	var known bool
	r.Journal.View(func(s *journal.State) {
		known = s.Listed != nil && slices.EqualFunc(s.Listed, listed, func(old, now journal.Listed) bool {
			return old.Key == now.Key && old.Blocked == now.Blocked && slices.Equal(old.DependsOn, now.DependsOn) &&
				now.Done == (s.Records[now.Key].State == journal.Done)
		})
	})
	if known {
		return
	}
	planned := journal.Event{Kind: journal.Planned, Tasks: listed}
	if r.Plan.File.Tracked {
		planned.Name = r.Plan.File.Path
	}
	r.Journal.Emit(planned)
}

// markLanded marks what has landed in a list that is not committed.
func (r *Run) markLanded(ctx context.Context) {
	if r.Plan.File.Tracked {
		return
	}
	r.mu.Lock()
	unmarked := r.Plan.Unmarked()
	r.mu.Unlock()
	if len(unmarked) == 0 {
		return
	}
	if err := r.Plan.Source.MarkDone(ctx, unmarked); err != nil {
		r.warn("The task list does not show every task that has landed: " + err.Error())
	}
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

// withTaskFile returns tree with the checkout's copy of a tracked task file, in which the tasks of those keys are done.
func (r *Run) withTaskFile(tree repo.Hash, done func(key string) bool) (repo.Hash, error) {
	if !r.Plan.File.Tracked {
		return tree, nil
	}
	list := r.list()
	var ids []string
	for i, task := range list.Tasks {
		if !task.Done && done(list.Keys[i]) {
			ids = append(ids, task.ID)
		}
	}
	content, err := list.WithDone(ids)
	if err != nil {
		return tree, err
	}
	if r.Plan.File.Converted {
		content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	return r.Plan.Store.WithFile(tree, r.Plan.File.Path, content)
}

// withoutOwnFiles undoes an agent's edits to ralph's files and the task list, and names what it undid.
func (r *Run) withoutOwnFiles(tree, base repo.Hash) (repo.Hash, []string, error) {
	own := []string{".ralph", ".ralph.lock"}
	if r.Plan.File.Path != "" {
		own = append(own, r.Plan.File.Path)
	}
	return r.Plan.Store.Restore(tree, base, own)
}
