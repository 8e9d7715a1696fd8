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

	data  []byte
	marks map[string][]textfile.Edit
}

// WithDone returns the bytes of the list's file with the tasks of those ids marked done and nothing else changed.
// Ids that the list lacks, or that are done already, change nothing.
func (l *List) WithDone(ids []string) ([]byte, error) {
	if l.data == nil {
		return nil, errors.New("this task list has no file")
	}
	var edits []textfile.Edit
	seen := make(map[string]bool, len(ids))
	for _, id := range ids {
		if !seen[id] {
			seen[id] = true
			edits = append(edits, l.marks[id]...)
		}
	}
	data, err := textfile.Apply(l.data, edits)
	if err != nil {
		return nil, fmt.Errorf("mark tasks done: %w", err)
	}
	return data, nil
}

// openAmong returns the ids of the list's open tasks that have the key of one of the given tasks.
func (l *List) openAmong(tasks []Task) []string {
	keys := make(map[string]string, len(tasks))
	for _, task := range tasks {
		keys[task.Key()] = task.ID
	}
	var ids []string
	for i, task := range l.Tasks {
		if !task.Done && keys[l.Keys[i]] == task.ID {
			ids = append(ids, task.ID)
		}
	}
	return ids
}
