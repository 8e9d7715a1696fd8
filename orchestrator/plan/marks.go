package plan

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
)

// ReadBranch finds out how the branch, and the tasks on it, stand now. memory is what the last run on the branch left.
// No worker may be running.
func (p *Plan) ReadBranch(ctx context.Context, memory journal.Memory) (err error) {
	if p.Branch, err = p.Store.Resolve(ctx, p.Branch.Name); err != nil {
		return err
	}
	p.memory = journal.Memory{Records: maps.Clone(memory.Records)}
	p.marks, err = readMarks(ctx, p.Store, p.Branch, p.CommittedFile(), asListed(p.list), memory)
	return err
}

// Mark returns what the branch says of the task with a key.
func (p *Plan) Mark(key string) repo.Mark {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.marks[key]
}

// SetMark records what a new commit on the branch says of a task.
func (p *Plan) SetMark(key string, mark repo.Mark) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.marks[key] = mark
}

// Listed joins the list with what the branch says.
func (p *Plan) Listed() []journal.Listed {
	p.mu.Lock()
	defer p.mu.Unlock()
	return withMarks(asListed(p.list), p.marks, p.memory)
}

// asListed gives the tasks as the list alone has them.
func asListed(list *tasks.List) []journal.Listed {
	listed := make([]journal.Listed, len(list.Tasks))
	for i, task := range list.Tasks {
		listed[i] = journal.Listed{
			ID: task.ID, Key: list.Keys[i], FormerKey: task.FormerKey(), Title: task.Title, DependsOn: task.DependsOn,
			Done: task.Done, Blocked: task.Blocked, Cancelled: task.Cancelled, Model: task.Model,
		}
	}
	return listed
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
			task.Done, task.Commit, task.Evidence, task.Proof = true, mark.Commit.String(), mark.Evidence, mark.Proof
		case repo.Dropped:
			task.Done, task.Dropped, task.Commit = false, true, mark.Commit.String()
		case repo.Reverted, repo.Removed, repo.Reopened:
			if task.Done {
				task.Commit = record.Commit
			}
			task.Done, task.Undone = false, DescribeUndoing(mark)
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

// DescribeUndoing says how a task that was done has come to be open again.
func DescribeUndoing(mark repo.Mark) string {
	switch mark.Kind {
	case repo.Reverted:
		return fmt.Sprintf("its commit was reverted by %.10s", mark.Commit)
	case repo.Removed:
		return fmt.Sprintf("its commit %.10s is no longer on the branch", mark.Commit)
	}
	return strings.TrimSuffix("it was reopened: "+mark.Why, ": ")
}

// Wanted lists the tasks that are neither cancelled nor dropped.
func (p *Plan) Wanted() (wanted []tasks.Task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, listed := range withMarks(asListed(p.list), p.marks, p.memory) {
		if listed.Done || !listed.Dropped && !listed.Cancelled {
			wanted = append(wanted, p.list.Tasks[i])
		}
	}
	return wanted
}
