package ui

import (
	"fmt"
	"strings"

	"ralph/internal/english"
	"ralph/internal/journal"
)

// DryRun is the document of `ralph run --dry-run --json`.
type DryRun struct {
	Mode          string        `json:"mode"`
	SafetyLevel   string        `json:"safety_level"`
	Branch        string        `json:"branch"`
	MaxIterations int           `json:"max_iterations"`
	Tasks         []PlannedTask `json:"tasks"`
	Workers       int           `json:"workers"`
	Estimate      Estimate      `json:"estimate"`
	Notices       []string      `json:"notices,omitempty"`
	// Args is the command line that starts the run, less the program.
	Args []string `json:"args"`
}

// PlannedTask is a task and its place in the run.
type PlannedTask struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Done      bool     `json:"done"`
	DependsOn []string `json:"depends_on"`
	Priority  string   `json:"priority,omitempty"`
	// Worker and Round count from 1. They are 0 for a task that would not run, and Held says why not.
	Worker int    `json:"worker,omitempty"`
	Round  int    `json:"round,omitempty"`
	Held   string `json:"held,omitempty"`
}

// Estimate is what a run may take.
type Estimate struct {
	Seconds float64 `json:"seconds"`
	CostUSD float64 `json:"cost_usd"`
	// FromTasks counts the earlier tasks that it rests on. With none it is a guess.
	FromTasks int `json:"from_tasks"`
	// Reviews is set if it includes a review of each task.
	Reviews bool `json:"reviews"`
}

// The guesses for one task, where there is no history.
const (
	guessSeconds = 600
	guessUSD     = 1.5
	// reviewShare is what a review adds to a task that had none.
	reviewShare = 0.25
)

// NewEstimate scales the average task so far to a run of some tasks in some rounds, with or without reviews.
func NewEstimate(history journal.History, tasks, rounds int, reviews bool) Estimate {
	seconds, cost := float64(guessSeconds), guessUSD
	if history.Tasks > 0 {
		seconds, cost = history.Seconds/float64(history.Tasks), history.CostUSD/float64(history.Tasks)
	}
	if reviews {
		unreviewed := 1 - float64(history.Reviewed)/float64(max(history.Tasks, 1))
		seconds, cost = seconds*(1+reviewShare*unreviewed), cost*(1+reviewShare*unreviewed)
	}
	return Estimate{seconds * float64(rounds), cost * float64(tasks), history.Tasks, reviews}
}

func (d DryRun) String() string {
	var order, held strings.Builder
	byWorker := map[int][]string{}
	pending, position := 0, 0
	for _, task := range d.Tasks {
		if !task.Done {
			pending++
		}
		if task.Held != "" {
			fmt.Fprintf(&held, "  %s - %s: %s\n", task.ID, Line(task.Title), Line(task.Held))
		} else if !task.Done {
			position++
			name := fmt.Sprintf("%s - %s (priority %s)", task.ID, Line(task.Title), Line(task.Priority))
			fmt.Fprintf(&order, "  %d. %s\n", position, strings.TrimSuffix(name, " (priority )"))
			byWorker[task.Worker] = append(byWorker[task.Worker], task.ID)
		}
	}
	var text strings.Builder
	text.WriteString("Dry run: nothing is started or written\n")
	for _, notice := range d.Notices {
		text.WriteString(notice + "\n")
	}
	fmt.Fprintf(&text, "Mode: %s\nBranch: %s\nTasks: %d pending / %d total\nMax iterations: %d\nSafety level: %s\n",
		d.Mode, d.Branch, pending, len(d.Tasks), d.MaxIterations, d.SafetyLevel)
	if position > 0 {
		text.WriteString("Execution order:\n" + order.String())
	}
	if d.Workers > 1 && position > 0 {
		text.WriteString("By worker, if all tasks take equally long:\n")
		for worker := 1; byWorker[worker] != nil; worker++ {
			fmt.Fprintf(&text, "  Worker %d: %s\n", worker, strings.Join(byWorker[worker], ", "))
		}
	}
	if held.Len() > 0 {
		text.WriteString("Would not run:\n" + held.String())
	}
	if position > d.MaxIterations {
		fmt.Fprintf(&text, "The %d tasks need more than %s: raise --max-iterations, or run again\n",
			position, english.Count(d.MaxIterations, "iteration"))
	}
	basis := "a guess, as no task has been done here yet"
	if d.Estimate.FromTasks > 0 {
		basis = fmt.Sprintf("from the %s done here so far", english.Count(d.Estimate.FromTasks, "task"))
	}
	if d.Estimate.Reviews {
		basis += ", with reviews"
	}
	fmt.Fprintf(&text, "Estimated duration: %s (%s)\nEstimated cost: ~$%.2f\nLaunch with: %s",
		Duration(d.Estimate.Seconds), basis, d.Estimate.CostUSD, Ralph(d.Args...))
	return text.String()
}
