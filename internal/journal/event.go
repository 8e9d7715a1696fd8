// Package journal is the record of a run: one file of events, and the logs of its iterations. The console, --json, status and hooks all
// read these events, and a run's State is rebuilt by replaying them.
package journal

import (
	"time"

	"ralph/internal/gateway"
)

// Format is the version of the journal's files. Version 1 identifies tasks by tasks.Task.FormerKey.
const Format = 2

// Kind says what an event reports.
type Kind string

// The kinds of event. docs/running.md lists the fields of each.
const (
	RunStarted        Kind = "run_started"
	Planned           Kind = "planned"
	Notice            Kind = "notice"
	Warning           Kind = "warning"
	SetupStarted      Kind = "setup_started"
	IterationStarted  Kind = "iteration_started"
	AgentStarted      Kind = "agent_started"
	AgentAction       Kind = "agent_action"
	AgentFinished     Kind = "agent_finished"
	Retrying          Kind = "retrying"
	Waiting           Kind = "waiting"
	UsageLimited      Kind = "usage_limited"
	Refused           Kind = "refused"
	GateStarted       Kind = "gate_started"
	GateFinished      Kind = "gate_finished"
	GatesPassed       Kind = "gates_passed"
	TaskPlanned       Kind = "task_planned"
	Reviewed          Kind = "reviewed"
	BranchChecked     Kind = "branch_checked"
	IterationFinished Kind = "iteration_finished"
	TaskDone          Kind = "task_done"
	TaskFailed        Kind = "task_failed"
	TaskBlocked       Kind = "task_blocked"
	TaskRetried       Kind = "task_retried"
	TaskReopened      Kind = "task_reopened"
	TaskDropped       Kind = "task_dropped"
	BreakerChanged    Kind = "breaker_changed"
	RunFinished       Kind = "run_finished"
)

// Tag places an event in a run. It is zero for events of the run as a whole.
type Tag struct {
	Task string `json:"task,omitempty"`
	// Key tells apart tasks that have had the same id.
	Key       string `json:"key,omitempty"`
	Iteration int    `json:"iteration,omitempty"`
	Worker    int    `json:"worker,omitempty"`
}

// Event is one line of the journal. Each kind uses a few of the fields.
type Event struct {
	Time time.Time `json:"time"`
	Kind Kind      `json:"event"`
	Tag

	Title   string `json:"title,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Name is an agent's, a gate's, a refused thing's or a committed task file's.
	Name    string `json:"name,omitempty"`
	Role    string `json:"role,omitempty"`
	Message string `json:"message,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Output is an excerpt of what a command printed.
	Output  string        `json:"output,omitempty"`
	Exit    *int          `json:"exit,omitempty"`
	Seconds float64       `json:"seconds,omitempty"`
	Until   time.Time     `json:"until,omitzero"`
	Usage   gateway.Usage `json:"usage,omitzero"`
	// Models splits Usage. Older journals lack it.
	Models gateway.UsageByModel `json:"models,omitempty"`

	Outcome Outcome `json:"outcome,omitempty"`
	// Note is what an agent left for later iterations.
	Note string `json:"note,omitempty"`
	// Stalled marks an iteration without progress: it produced no new tree.
	Stalled  bool     `json:"stalled,omitempty"`
	Commit   string   `json:"commit,omitempty"`
	Evidence []string `json:"evidence,omitempty"`
	// Proof says in one line what was shown of a done task, and what was not.
	Proof string `json:"proof,omitempty"`
	// Unchecked are the criteria of a done task that nothing has checked.
	Unchecked []string `json:"unchecked,omitempty"`
	// Passed is the verdict of a review or of the final verification.
	Passed *bool `json:"passed,omitempty"`
	// Tip is the commit that the final verification was for.
	Tip string `json:"tip,omitempty"`
	// Screenshot is a picture's path from the run's folder.
	Screenshot string `json:"screenshot,omitempty"`
	// Digest is a hash of a tree and the gates that it has passed.
	Digest string `json:"digest,omitempty"`
	// Ref is where a task's unfinished work is kept.
	Ref string `json:"ref,omitempty"`
	// Deps is a tree whose dependencies need approval, or were given it.
	Deps string `json:"deps,omitempty"`

	Run     *Run     `json:"run,omitempty"`
	Memory  *Memory  `json:"memory,omitempty"`
	Tasks   []Listed `json:"tasks,omitempty"`
	Breaker *Breaker `json:"breaker,omitempty"`
	Summary *Summary `json:"summary,omitempty"`
}

// Outcome is how an iteration ended.
type Outcome string

// The outcomes. Continued, Raced and Stopped use up none of a task's attempts.
const (
	// Landed finished the task.
	Landed Outcome = "landed"
	// Continued left work for the task's next iteration.
	Continued Outcome = "continued"
	// Rejected failed, or proved nothing.
	Rejected Outcome = "rejected"
	// Raced could not land because another task's commit landed first.
	Raced Outcome = "raced"
	// Parked waits for the user.
	Parked Outcome = "blocked"
	// Stopped was cut short by the end of the run.
	Stopped Outcome = "stopped"
)

// Listed is a task as the task list and the branch have it.
type Listed struct {
	ID  string `json:"id"`
	Key string `json:"key"`
	// FormerKey is the key that older journals have for the task.
	FormerKey string   `json:"former_key,omitempty"`
	Title     string   `json:"title"`
	DependsOn []string `json:"depends_on,omitempty"`
	Model     string   `json:"model,omitempty"`
	Done      bool     `json:"done,omitempty"`
	// Blocked is why the list itself holds the task back, and Cancelled is set if that is for good.
	Blocked   string `json:"blocked,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
	Dropped   bool   `json:"dropped,omitempty"`
	// Undone says how a task that was once done has come to be open again.
	Undone string `json:"undone,omitempty"`
	// Commit is the one that finished or dropped the task. An undone task keeps it until the list shows the task as open.
	Commit   string   `json:"commit,omitempty"`
	Evidence []string `json:"evidence,omitempty"`
	Proof    string   `json:"proof,omitempty"`
}

// BreakerState is how far the circuit breaker has tripped.
type BreakerState string

// The breaker's states.
const (
	BreakerClosed   BreakerState = "CLOSED"
	BreakerHalfOpen BreakerState = "HALF_OPEN"
	BreakerOpen     BreakerState = "OPEN"
)

// Breaker is all that the circuit breaker remembers.
type Breaker struct {
	State  BreakerState `json:"state"`
	Reason string       `json:"reason,omitempty"`
	// Since and Key are when the breaker half opened, and at which task.
	Since time.Time `json:"since,omitzero"`
	Key   string    `json:"key,omitempty"`
	// Stalls counts the attempts without progress at that task, and at other tasks since then.
	Stalls int `json:"stalls,omitempty"`
	// Error is a digest of the last error, and Repeats how often it came in a row.
	Error   string `json:"error,omitempty"`
	Repeats int    `json:"repeats,omitempty"`
}
