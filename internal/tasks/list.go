package tasks

import (
	"errors"
	"fmt"

	"ralph/internal/textfile"
)

// Limits on what the readers accept.
const (
	// MaxFileSize is the size in bytes of the largest task file.
	MaxFileSize = 32 << 20
	// MaxTasks is the number of tasks in the longest list.
	MaxTasks = 50_000

	maxDependencies = 1_000_000
	maxNesting      = 32
	maxIDLength     = 200
)

// List is a valid task list: its ids are unique and printable, and its dependencies name its own tasks and have no
// cycle.
type List struct {
	Name        string
	Description string
	// Branch is the run branch that the list asks for, if any.
	Branch string
	// TestCommand is a command that the list wants every task to pass, if it names one.
	TestCommand string
	// Tasks are in the order of their source.
	Tasks []Task
	// Keys has the Key of each task.
	Keys []string
	// Extra holds the fields beside the tasks that ralph does not know, for the prompt.
	Extra []Field
	// Warnings name what the reader passed over and the user may not expect it to. Show them once.
	Warnings []string

	data []byte
	// marks holds, by id, the edits that make an open task done or a done task open.
	marks map[string][]textfile.Edit
}

// WithStates returns the bytes of the list's file with the tasks of some ids marked done, those of others reopened, and
// nothing else changed. Ids that the list lacks, or that have that state already, change nothing. An id in both is done.
func (l *List) WithStates(done, open []string) ([]byte, error) {
	if l.data == nil {
		return nil, errors.New("this task list has no file")
	}
	wantDone := make(map[string]bool, len(done)+len(open))
	for _, id := range open {
		wantDone[id] = false
	}
	for _, id := range done {
		wantDone[id] = true
	}
	var edits []textfile.Edit
	for _, task := range l.Tasks {
		if want, named := wantDone[task.ID]; named && want != task.Done {
			edits = append(edits, l.marks[task.ID]...)
		}
	}
	data, err := textfile.Apply(l.data, edits)
	if err != nil {
		return nil, fmt.Errorf("mark tasks: %w", err)
	}
	return data, nil
}

// among returns the ids of the list's tasks that have the given state, and the key of one of the given tasks.
func (l *List) among(tasks []Task, state state) []string {
	keys := make(map[string]string, len(tasks))
	for _, task := range tasks {
		keys[task.Key()] = task.ID
	}
	var ids []string
	for i, task := range l.Tasks {
		if task.Done == (state == stateDone) && keys[l.Keys[i]] == task.ID {
			ids = append(ids, task.ID)
		}
	}
	return ids
}
