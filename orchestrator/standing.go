package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
)

// ReadBranch finds out how the branch, and the tasks on it, stand now. memory is what the last run on it left.
func (p *Plan) ReadBranch(ctx context.Context, memory journal.Memory) (err error) {
	if p.Branch, err = p.Store.Resolve(ctx, p.Branch.Name); err != nil {
		return err
	}
	p.memory = journal.Memory{Records: maps.Clone(memory.Records)}
	p.Marks, err = readMarks(ctx, p.Store, p.Branch, p.committedFile(), p.asListed(), memory)
	return err
}

// committedFile is the path of the task file, if that is committed with each task.
func (p *Plan) committedFile() string {
	if p.File.Tracked {
		return p.File.Path
	}
	return ""
}

// asListed gives the tasks as the list alone has them.
func (p *Plan) asListed() []journal.Listed {
	listed := make([]journal.Listed, len(p.List.Tasks))
	for i, task := range p.List.Tasks {
		listed[i] = journal.Listed{
			ID: task.ID, Key: p.List.Keys[i], FormerKey: task.FormerKey(), Title: task.Title, DependsOn: task.DependsOn,
			Done: task.Done, Blocked: task.Blocked, Cancelled: task.Cancelled,
		}
	}
	return listed
}

// Listed joins the list with what the branch says.
func (p *Plan) Listed() []journal.Listed { return withMarks(p.asListed(), p.Marks, p.memory) }

// Unmarked returns the tasks that have landed, and that the list does not show as done.
func (p *Plan) Unmarked() []tasks.Task {
	done, _ := p.differences(p.Marks)
	return done
}

// differences returns the tasks that the list must show as done, and as open, to agree with those marks.
func (p *Plan) differences(marks map[string]repo.Mark) (done, open []tasks.Task) {
	for i, task := range p.List.Tasks {
		switch kind := marks[p.List.Keys[i]].Kind; {
		case kind == repo.Landed && !task.Done:
			done = append(done, task)
		case kind != repo.Landed && kind != 0 && task.Done:
			open = append(open, task)
		}
	}
	return done, open
}

// readMarks asks the branch about tasks that are given as their list has them.
func readMarks(
	ctx context.Context, store *repo.Store, branch repo.Branch, taskFile string, listed []journal.Listed, memory journal.Memory,
) (map[string]repo.Mark, error) {
	query := repo.MarkQuery{TaskFile: taskFile, Renamed: map[string]string{}, Recorded: map[string]repo.Hash{}}
	for _, task := range listed {
		query.Renamed[task.FormerKey] = task.Key
		// Once a task is merged, its list decides. A person who opens it there wants it done again.
		if record, _ := memory.RecordOf(task.Key, task.FormerKey); record.Commit != "" && (task.Done || record.State == journal.Dropped) {
			query.Recorded[task.Key] = repo.ParseHash(record.Commit)
		}
	}
	marks, err := store.Marks(ctx, branch, query)
	for _, task := range listed {
		// A committed file is not marked in the checkout, so what it says there is the word of the user or of a merge.
		if taskFile != "" && task.Done && marks[task.Key].Kind == repo.Removed {
			delete(marks, task.Key)
		}
	}
	return marks, err
}

// withMarks lays what the branch says over tasks that are given as their list has them.
func withMarks(listed []journal.Listed, marks map[string]repo.Mark, memory journal.Memory) []journal.Listed {
	skipped := map[string]journal.TaskState{}
	for i := range listed {
		task := &listed[i]
		record, _ := memory.RecordOf(task.Key, task.FormerKey)
		switch mark := marks[task.Key]; mark.Kind {
		case repo.Landed:
			task.Done, task.Commit, task.Evidence = true, mark.Commit.String(), mark.Evidence
		case repo.Dropped:
			task.Done, task.Dropped, task.Commit = false, true, mark.Commit.String()
		case repo.Reverted, repo.Removed, repo.Reopened:
			if task.Done {
				task.Commit = record.Commit
			}
			task.Done, task.Undone = false, describeUndoing(mark)
		default:
			task.Dropped = !task.Done && record.State == journal.Dropped
		}
		if task.Dropped {
			skipped[task.ID] = journal.Dropped
		} else if task.Cancelled && !task.Done {
			skipped[task.ID] = journal.Cancelled
		}
	}
	for i, task := range listed {
		for _, id := range task.DependsOn {
			if skipped[id] != "" && task.Blocked == "" && !task.Done {
				listed[i].Blocked = fmt.Sprintf("it depends on %s, which is %s", id, skipped[id])
			}
		}
	}
	return listed
}

func describeUndoing(mark repo.Mark) string {
	switch mark.Kind {
	case repo.Reverted:
		return fmt.Sprintf("its commit was reverted by %.10s", mark.Commit)
	case repo.Removed:
		return fmt.Sprintf("its commit %.10s is no longer on the branch", mark.Commit)
	}
	return strings.TrimSuffix("it was reopened: "+mark.Why, ": ")
}

// FollowBranch brings the state of a run that has ended up to date with its branch, whoever has touched that since.
// It reports whether the branch has commits of its own whose newest ralph has not verified.
func FollowBranch(ctx context.Context, checkout *repo.Checkout, store *repo.Store, s *journal.State) (unverified bool, err error) {
	branch, err := store.Resolve(ctx, s.Run.Branch)
	if err != nil {
		return false, err
	}
	listed := lastListed(ctx, checkout, s)
	marks, err := readMarks(ctx, store, branch, s.TaskFile, listed, s.Memory)
	if err != nil {
		return false, err
	}
	s.Apply(journal.Event{Kind: journal.Planned, Time: s.Updated, Name: s.TaskFile, Tasks: withMarks(listed, marks, s.Memory)})
	tip := branch.Tip.String()
	unverified = branch.Continued && (s.Tip != tip || s.Unverified && s.AllClosed())
	if s.Summary == nil {
		return unverified, nil
	}
	summary := *s.Summary
	countTasks(&summary, s.Tasks())
	switch ended := s.State == journal.Complete || s.State == journal.Incomplete; {
	case s.State == journal.Complete && !s.AllClosed():
		summary.State, summary.Reason = journal.Incomplete, "Some tasks have been undone since the run"
	case s.State == journal.Complete && unverified && s.Tip != tip:
		summary.State, summary.Reason = journal.Incomplete, "The branch has changed since ralph verified it"
	case ended && unverified && s.Tip == tip && s.Failure != "":
		summary.State, summary.Reason = journal.Incomplete, "The branch fails its verification, as "+s.Failure
	case s.State != journal.Errored && s.AllClosed() && branch.Continued && !unverified:
		summary.State, summary.Reason = journal.Complete, ""
	}
	s.State, s.Summary = summary.State, &summary
	return unverified, nil
}

// lastListed gives a run's tasks as their list alone has them now. A list that is not committed has what ralph marked there.
func lastListed(ctx context.Context, checkout *repo.Checkout, s *journal.State) []journal.Listed {
	done := map[string]bool{}
	for key, record := range s.Records {
		done[key] = record.State == journal.Done || record.State != journal.Dropped && record.Commit != ""
	}
	if s.TaskFile != "" {
		// The file may be gone or hold another list, and then the journal's word stands.
		if source, err := tasks.Open(ctx, tasks.Request{Dir: checkout.Root, Root: checkout.Root, Path: s.TaskFile}); err == nil {
			list, _ := source.Load(ctx)
			for _, task := range cmp.Or(list, &tasks.List{}).Tasks {
				done[task.Key()], done[task.FormerKey()] = task.Done, task.Done
			}
		}
	}
	listed := make([]journal.Listed, len(s.Listed))
	for i, task := range s.Listed {
		listed[i] = journal.Listed{
			ID: task.ID, Key: task.Key, FormerKey: cmp.Or(task.FormerKey, task.Key), Title: task.Title, DependsOn: task.DependsOn,
			Done: done[task.Key], Blocked: task.Blocked, Cancelled: task.Cancelled,
		}
	}
	return listed
}
