package journal

import (
	"cmp"
	"slices"

	"ralph/internal/gateway"
)

// Record is what is known of one task.
type Record struct {
	// Turns counts finished iterations, and Attempts those that count towards the limit.
	Turns    int `json:"turns,omitempty"`
	Attempts int `json:"attempts,omitempty"`
	// Stalls counts the last iterations in a row that made no progress.
	Stalls int `json:"stalls,omitempty"`
	// State is Done, Dropped, Failed or Blocked, and empty for a task that may be worked on.
	State TaskState `json:"state,omitempty"`
	// Reason and Output are why the last iteration did not finish the task.
	Reason    string        `json:"reason,omitempty"`
	Output    string        `json:"output,omitempty"`
	Ref       string        `json:"ref,omitempty"`
	Deps      string        `json:"deps,omitempty"`
	Commit    string        `json:"commit,omitempty"`
	Evidence  []string      `json:"evidence,omitempty"`
	Proof     string        `json:"proof,omitempty"`
	Unchecked []string      `json:"unchecked,omitempty"`
	Usage     gateway.Usage `json:"usage,omitzero"`
	// Approach is the plan that was made for the task.
	Approach string `json:"approach,omitempty"`
	// Why is what the user said with `ralph redo`.
	Why string `json:"why,omitempty"`
}

// TaskState is how a task stands.
type TaskState string

// The states of a task.
const (
	Pending TaskState = "pending"
	Working TaskState = "running"
	Done    TaskState = "done"
	Failed  TaskState = "failed"
	Blocked TaskState = "blocked"
	// Cancelled comes from the task list, and Dropped from `ralph drop`.
	Cancelled TaskState = "cancelled"
	Dropped   TaskState = "dropped"
)

// Closed reports whether a task in this state needs no more work.
func (s TaskState) Closed() bool { return s == Done || s == Cancelled || s == Dropped }

// AllClosed reports whether no task needs any more work.
func (s *State) AllClosed() bool {
	return !slices.ContainsFunc(s.Listed, func(task Listed) bool { return !s.StateOf(task).Closed() })
}

// Task is a listed task together with its record.
type Task struct {
	ID       string    `json:"id"`
	Key      string    `json:"key"`
	Title    string    `json:"title"`
	State    TaskState `json:"state"`
	Attempts int       `json:"attempts"`
	Commit   string    `json:"commit"`
	Evidence []string  `json:"evidence"`
	Proof    string    `json:"proof,omitempty"`
	// Unchecked are the criteria that neither ralph nor a reviewer checked.
	Unchecked []string `json:"unchecked,omitempty"`
	Reason    string   `json:"reason,omitempty"`
	Ref       string   `json:"ref,omitempty"`
	// NeedsApproval is set for a task that waits for `ralph retry --allow-deps`.
	NeedsApproval bool `json:"needs_approval,omitempty"`
	// HeldByList is set for a task that the task list itself holds back.
	HeldByList bool          `json:"held_by_list,omitempty"`
	Usage      gateway.Usage `json:"usage,omitzero"`
}

// Tasks returns every task, in the order of the list.
func (s *State) Tasks() []Task {
	tasks := make([]Task, len(s.Listed))
	for i, listed := range s.Listed {
		tasks[i] = s.task(listed)
	}
	return tasks
}

// StateOf returns one task's state. It is cheaper than Tasks.
func (s *State) StateOf(listed Listed) TaskState {
	switch recorded := s.Records[listed.Key].State; {
	case recorded == Done || recorded == Dropped:
		return recorded
	case s.running[listed.Key] && s.State == Running:
		return Working
	case listed.Cancelled:
		return Cancelled
	case listed.Blocked != "":
		return Blocked
	default:
		return cmp.Or(recorded, Pending)
	}
}

func (s *State) task(listed Listed) Task {
	record := s.Records[listed.Key]
	task := Task{
		ID: listed.ID, Key: listed.Key, Title: listed.Title, State: s.StateOf(listed),
		Attempts: record.Attempts, Evidence: []string{}, Usage: record.Usage,
	}
	switch {
	case task.State == Done:
		task.Commit, task.Evidence, task.Unchecked = record.Commit, append(task.Evidence, record.Evidence...), record.Unchecked
		task.Proof = record.Proof
	case task.State == Dropped || task.State == Cancelled:
	case task.State == Working:
		task.Attempts++
	case listed.Blocked != "":
		task.Reason, task.HeldByList = listed.Blocked, true
	default:
		task.Reason, task.Ref, task.NeedsApproval = cmp.Or(record.Reason, listed.Undone), record.Ref, record.Deps != ""
	}
	return task
}

// plan updates the records from a new listing: the task list and the branch decide what is done, and removed tasks are forgotten.
func (s *State) plan(tasks []Listed) {
	records := make(map[string]Record, len(s.Records))
	for _, task := range tasks {
		record, known := s.RecordOf(task.Key, task.FormerKey)
		// An older ralph left out the commit of a task that had been merged.
		if task.FormerKey == "" && task.Done {
			task.Commit = cmp.Or(task.Commit, record.Commit)
		}
		switch {
		case task.Done:
			record = Record{
				State: Done, Attempts: record.Attempts, Usage: record.Usage, Unchecked: record.Unchecked,
				Evidence: firstOf(task.Evidence, record.Evidence), Proof: cmp.Or(task.Proof, record.Proof),
			}
		case task.Dropped:
			record = Record{State: Dropped, Usage: record.Usage}
		case record.State.Closed():
			record = Record{Usage: record.Usage}
		case !known:
			continue
		}
		record.Commit = task.Commit
		records[task.Key] = record
	}
	s.Listed, s.Records = tasks, records
}

// RecordOf finds a task's record, which an older journal has under its former key.
func (m Memory) RecordOf(key, formerKey string) (record Record, known bool) {
	if record, known = m.Records[key]; !known {
		record, known = m.Records[formerKey]
	}
	return record, known
}

func firstOf(a, b []string) []string {
	if len(a) > 0 {
		return a
	}
	return b
}

func (s *State) applyToTask(e Event) {
	record := s.Records[e.Key]
	switch e.Kind {
	case IterationStarted:
		s.running[e.Key] = true
	case AgentFinished:
		record.Usage = record.Usage.Add(e.Usage)
	case IterationFinished:
		delete(s.running, e.Key)
		record = record.after(e)
	case TaskDone:
		record = Record{
			State: Done, Attempts: record.Attempts + 1, Usage: record.Usage, Commit: e.Commit,
			Evidence: e.Evidence, Unchecked: e.Unchecked, Proof: e.Proof,
		}
	case BrowserChecked:
		if e.Passed != nil && *e.Passed {
			record.Unchecked = slices.DeleteFunc(slices.Clone(record.Unchecked), func(criterion string) bool { return criterion == e.Name })
		}
	case TaskPlanned:
		record.Approach = e.Output
	case TaskFailed:
		record.State, record.Reason = Failed, e.Message
	case TaskBlocked:
		record.State, record.Reason, record.Deps = Blocked, e.Message, e.Deps
	case TaskRetried:
		if !record.State.Closed() {
			record = Record{
				Reason: record.Reason, Output: record.Output, Ref: record.Ref, Usage: record.Usage, Commit: record.Commit, Why: record.Why,
			}
		}
	case TaskReopened:
		record = Record{Usage: record.Usage, Commit: record.Commit, Why: e.Message}
	case TaskDropped:
		record = Record{State: Dropped, Usage: record.Usage, Commit: e.Commit}
	default:
		return
	}
	s.Records[e.Key] = record
}

// after is the record once an iteration has finished.
func (r Record) after(e Event) Record {
	if e.Outcome == Landed {
		return r
	}
	r.Ref = cmp.Or(e.Ref, r.Ref)
	if e.Outcome == Stopped {
		return r
	}
	r.Turns++
	r.Reason, r.Output = e.Message, e.Output
	if e.Outcome == Rejected || e.Outcome == Parked {
		r.Attempts++
	}
	if r.Stalls++; !e.Stalled {
		r.Stalls = 0
	}
	return r
}
