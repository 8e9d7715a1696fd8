package prompts

import (
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/tasks"
)

// Document is a file that goes into a prompt.
type Document struct{ Name, Text string }

// Project is what the task list says of the work as a whole.
type Project struct {
	Name, Description string
	Extra             []tasks.Field
}

// Failure is why the last try did not succeed. Its Reason is empty at the first.
type Failure struct{ Reason, Output string }

// Answer says where an answer goes, and what was wrong with the last.
type Answer struct {
	// Output is the file to write. It is empty for a model that answers in its reply.
	Output string
	// Previous is the last try, which had the faults in Failure.
	Previous string
	Failure  Failure
	// Instructions and Limits are the repository's, for an agent that sees it.
	Instructions []Document
	Limits       Limits
}

// Limits is what an implementer may not change or reach. It is zero where that is of no concern.
type Limits struct {
	Level string
	// Protected describes kinds of file, and Allowed lists the user's exceptions.
	Protected, Allowed []string
	Submodules         []string
	// Filtered is set if some files have a git filter.
	Filtered bool
	// AnyHost and Registries say how far the network reaches, besides Hosts.
	AnyHost, Registries bool
	Hosts               []string
}

// Implement asks for one task to be done.
type Implement struct {
	Project Project
	Task    tasks.Task
	// Attempt counts from 1.
	Attempt int
	// Plan is the task and its neighbours in the list. Done and Total count the whole list.
	Plan        []journal.Task
	Done, Total int
	// Notes are from earlier iterations, oldest first.
	Notes []journal.Note
	// Guidance is what the user said with `ralph steer`, oldest first.
	Guidance []string
	// Instructions are the user's, such as PROMPT.md. Documents are background.
	Instructions, Documents []Document
	Gates                   []project.Gate
	// Failing has the output of the gates that have not passed yet, under --allow-failing.
	Failing []Document
	// FailingTests names tests that fail already.
	FailingTests []string
	Services     []Service
	SafetyLevel  string
	Limits       Limits
	// Undone says how a task that was once done has come to be open again.
	Undone string
	// Missing counts the files that had vanished from the unfinished work and were put back. Restored names some.
	Missing  int
	Restored []string
	// Approach is the plan that was made for a large task.
	Approach string

	// Resumed is set when the workspace holds unfinished work on the task.
	Resumed bool
	Failure Failure
	// Landed lists commits that were made since that work began, and Conflicts the files in which they collide with it.
	Landed, Conflicts []string
}

func (Implement) file() string { return "implement.md" }

// Plan asks for a requirements document to be turned into a task list.
type Plan struct {
	PRD Document
	Answer
}

func (Plan) file() string { return "plan.md" }
