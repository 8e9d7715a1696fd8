package journal

import (
	"strings"

	"ralph/internal/gateway"
)

// Run describes a run as it starts.
type Run struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Args is the command line that resumes the run, without the program's name.
	Args []string `json:"args"`
	// Mode is "script" or "hook".
	Mode          string   `json:"mode"`
	Source        string   `json:"source"`
	Branch        string   `json:"branch"`
	MaxIterations int      `json:"max_iterations"`
	CallsPerHour  int      `json:"calls_per_hour"`
	MaxSeconds    float64  `json:"max_seconds"`
	BudgetUSD     float64  `json:"budget_usd"`
	Workers       int      `json:"workers"`
	SafetyLevel   string   `json:"safety_level"`
	Engine        string   `json:"engine"`
	Image         string   `json:"image"`
	Agent         string   `json:"agent"`
	Providers     []string `json:"providers"`
	// TestCommand is the one that the task list names.
	TestCommand string `json:"test_command,omitempty"`
}

// RunState is how a run stands.
type RunState string

// The states of a run.
const (
	Running     RunState = "running"
	Complete    RunState = "complete"
	Incomplete  RunState = "incomplete"
	AtLimit     RunState = "limit"
	Errored     RunState = "error"
	Interrupted RunState = "interrupted"
	Terminated  RunState = "terminated"
	// Crashed is a run that died without a last event.
	Crashed RunState = "crashed"
	// NotStarted stands in where there has been no run.
	NotStarted RunState = "none"
)

// ExitCode is the exit code of a run that ends in this state.
func (s RunState) ExitCode() int {
	switch s {
	case Complete:
		return 0
	case AtLimit:
		return 2
	case Incomplete:
		return 3
	case Interrupted:
		return 130
	case Terminated:
		return 143
	default:
		return 1
	}
}

// Summary closes a run.
type Summary struct {
	State RunState `json:"state"`
	// Verified is set if the whole branch passed its final verification in this run.
	Verified bool `json:"verified,omitempty"`
	// Reason says why a run ended early, and what to do about it.
	Reason     string        `json:"reason,omitempty"`
	Iterations int           `json:"iterations"`
	Seconds    float64       `json:"seconds"`
	Usage      gateway.Usage `json:"usage"`
	// Completed counts this run's tasks, and Done those of earlier runs too.
	Completed int `json:"completed"`
	Done      int `json:"done"`
	Total     int `json:"total"`
	// Skipped counts the tasks that are cancelled or dropped.
	Skipped int `json:"skipped,omitempty"`
	Commits int `json:"commits"`
	// Tip is the last of those commits.
	Tip string `json:"tip,omitempty"`
	// Evidence counts the done tasks by their evidence, and Unchecked their criteria that nothing checked.
	Evidence  map[string]int `json:"evidence,omitempty"`
	Unchecked int            `json:"unchecked,omitempty"`
	// Branch is the run branch. Ref holds the landed commits that HEAD lacks, if any. It is the branch itself, unless ralph could not move
	// that.
	Branch string `json:"branch"`
	Ref    string `json:"ref,omitempty"`
	// Left lists the failed and the blocked tasks.
	Left []Task   `json:"left,omitempty"`
	Args []string `json:"args"`
	Logs string   `json:"logs,omitempty"`
}

// Count fills in what the summary says of the tasks.
func (s *Summary) Count(all []Task) {
	s.Total, s.Done, s.Skipped, s.Unchecked = len(all), 0, 0, 0
	s.Evidence, s.Left = map[string]int{}, nil
	for _, task := range all {
		switch task.State {
		case Done:
			s.Done++
			s.Unchecked += len(task.Unchecked)
			if len(task.Evidence) > 0 {
				s.Evidence[strings.Join(task.Evidence, ", ")]++
			}
		case Cancelled, Dropped:
			s.Skipped++
		case Failed, Blocked:
			s.Left = append(s.Left, task)
		}
	}
}
