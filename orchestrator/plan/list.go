package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
)

// Reload takes in the user's edits to the list, and tells the journal of them. A list that is being edited
// may not load just now, which is no reason to end the run.
func (p *Plan) Reload(ctx context.Context, j *journal.Journal) {
	list, err := p.Source.Load(ctx)
	switch last := p.List(); {
	case err != nil:
		j.WarnOnce("Going on with the task list as it was: %s", err)
	case list.Name != last.Name || list.Branch != last.Branch:
		j.WarnOnce("Going on with the task list as it was, since %s now has another name or branch, and so holds another plan", p.Source.Name())
	case list != last:
		p.mu.Lock()
		p.list, p.graph = list, graphOf(list)
		p.mu.Unlock()
		p.Announce(j)
	}
}

// Announce records how every task stands, unless the journal knows that already. The event is as long as the list.
func (p *Plan) Announce(j *journal.Journal) {
	listed, known := p.Listed(), false
	j.View(func(s *journal.State) {
		known = s.Listed != nil && slices.EqualFunc(s.Listed, listed, func(old, now journal.Listed) bool {
			record := s.Records[now.Key]
			sameState := now.Commit == record.Commit && now.Done == (record.State == journal.Done) &&
				now.Dropped == (record.State == journal.Dropped) && (now.Done || old.Undone == now.Undone)
			sameTask := old.Key == now.Key && old.Blocked == now.Blocked && old.Cancelled == now.Cancelled &&
				old.Model == now.Model && slices.Equal(old.DependsOn, now.DependsOn)
			// A task that has just landed is reported when its iteration ends.
			return sameTask && (sameState || s.StateOf(old) == journal.Working)
		})
	})
	if !known {
		j.Emit(journal.Event{Kind: journal.Planned, Name: p.CommittedFile(), Tasks: listed})
	}
}

// CommittedFile is the path of the task file, if that is committed with each task.
func (p *Plan) CommittedFile() string {
	if p.File.Tracked {
		return p.File.Path
	}
	return ""
}

// MarkSource makes the task list's source agree with the branch, by marking tasks there as done or as open.
func (p *Plan) MarkSource(ctx context.Context) (err error) {
	_, done, open := p.differences(nil)
	if len(open) > 0 {
		err = p.Source.MarkOpen(ctx, open)
	}
	if len(done) > 0 {
		err = errors.Join(err, p.Source.MarkDone(ctx, done))
	}
	return err
}

// WithTaskFile returns tree with the checkout's copy of a committed task file, marked to agree with the
// branch as it will be once the tasks with the keys in coming have those marks.
func (p *Plan) WithTaskFile(ctx context.Context, tree repo.Hash, coming map[string]repo.MarkKind) (repo.Hash, error) {
	if !p.File.Tracked {
		return tree, nil
	}
	list, done, open := p.differences(coming)
	content, err := list.WithStates(idsOf(done), idsOf(open))
	if err != nil {
		return tree, err
	}
	return p.Store.WithUserFile(ctx, tree, p.File, content)
}

// differences returns the list, and the tasks that it must show as done, and as open, to agree with the branch.
func (p *Plan) differences(coming map[string]repo.MarkKind) (list *tasks.List, done, open []tasks.Task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, task := range p.list.Tasks {
		switch key := p.list.Keys[i]; cmp.Or(coming[key], p.marks[key].Kind) {
		case 0: // The branch does not mention it.
		case repo.Landed:
			if !task.Done {
				done = append(done, task)
			}
		default:
			if task.Done {
				open = append(open, task)
			}
		}
	}
	return p.list, done, open
}

func idsOf(some []tasks.Task) (ids []string) {
	for _, task := range some {
		ids = append(ids, task.ID)
	}
	return ids
}
