package prompts

import (
	"ralph/internal/project"
	"ralph/internal/tasks"
)

// Approach asks for a large task to be planned before it is done.
type Approach struct {
	Project                 Project
	Task                    tasks.Task
	Instructions, Documents []Document
	Answer
}

func (Approach) file() string { return "approach.md" }

// Test asks for tests of a task that has just been implemented.
type Test struct {
	Project      Project
	Task         tasks.Task
	Instructions []Document
	Gates        []project.Gate
	Services     []Service
	Limits       Limits
}

func (Test) file() string { return "test.md" }

// Review asks whether a change does its task.
type Review struct {
	Project Project
	Task    tasks.Task
	// Instructions and Documents are as the user's own commit has them.
	Instructions, Documents []Document
	// Doubts say why the gates are not enough for this change.
	Doubts []string
	// Unchecked are the criteria that ralph could not run.
	Unchecked []string
	// Diff is empty for a task that changed nothing. Cut is set if only its start is shown.
	Diff string
	Cut  bool
	// Since is the commit at which Diff starts, if that is not HEAD: at the end of a prompt loop, it has all the steps.
	Since string
	// Tests says what the tests have shown, and Breaches which of them no longer pass as they were.
	Tests    []string
	Breaches []Document
	// Checks has the output of each gate and criterion.
	Checks []Document
	Answer
}

func (Review) file() string { return "review.md" }

// Service is a program that runs beside the agent.
type Service struct {
	project.Service
	// Log is the file with its output.
	Log string
}

// Browser asks whether pages show what their criteria expect.
type Browser struct {
	// Pages are named by their criteria.
	Pages []Document
	Answer
}

func (Browser) file() string { return "browser.md" }
