// Package tasks reads task lists from wherever users keep them, and records there which tasks are done. It knows
// prd.json in the shapes that tools and models write, Markdown plans, Beads epics and a single prompt.
package tasks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
)

// Task is one unit of work.
type Task struct {
	ID          string
	Title       string
	Description string
	Criteria    []string
	DependsOn   []string
	// Rank orders tasks by priority, lower first. Equal priorities have equal ranks, and list order breaks the tie.
	Rank int
	// Priority is the priority as written, for display.
	Priority string
	Done     bool
	// Blocked says why an open task must not start. It is empty for a task that only waits for DependsOn.
	Blocked string
	// Cancelled marks a blocked task that nobody wants any more, so that a run is complete without it.
	Cancelled bool
	// Spec is the path of the spec file that the task names, as written. It may point anywhere.
	Spec string
	// Model is the model that is to do the task, if it names one.
	Model string
	// Extra holds the fields that ralph does not know, for the prompt.
	Extra []Field
	// UntilSignal marks the one task of a prompt loop, which goes on until the agent signals its end.
	UntilSignal bool
}

// Field is a named value that ralph passes on without understanding it.
type Field struct{ Name, Value string }

// Key identifies the task across runs: a short hash of its id, title, criteria and description. It does not depend
// on the task's state or position, or on white space.
func (t Task) Key() string { return digest([]string{t.FormerKey(), t.Description})[:12] }

// FormerKey is a hash that leaves out the description. Older commits and journals name the task by it.
func (t Task) FormerKey() string {
	return digest(append([]string{t.ID, t.Title}, t.Criteria...))[:12]
}

// Source is a place that holds a task list. Its methods are safe for concurrent use.
type Source interface {
	// Name is what a person calls the source: "prd.json", "epic bd-12".
	Name() string
	// Path is the absolute path of the task file, or "" where there is none.
	Path() string
	// Load returns the current list, which the caller must not modify. While nothing changes it is cheap, and
	// returns the same pointer.
	Load(ctx context.Context) (*List, error)
	// MarkDone records that the tasks have landed. It passes over those that are done already, or that the user has
	// since removed or rewritten, so it is safe to repeat.
	MarkDone(ctx context.Context, done []Task) error
	// MarkOpen undoes MarkDone. It passes over tasks that are not done, or that the user has since removed or
	// rewritten, so it is safe to repeat.
	MarkOpen(ctx context.Context, open []Task) error
}

func digest(parts []string) string {
	var text []byte
	for _, part := range parts {
		text = append(append(text, oneLine(part)...), '\n')
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
