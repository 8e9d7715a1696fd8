// Package report sums up a run: as text, as Markdown and as one web page.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

// Report is a run, with what earlier runs did for its tasks.
type Report struct {
	*journal.State
	// Tasks has those that need a person first.
	Tasks []*Task
	// Refusals has the most frequent first.
	Refusals []*Refusal
	// Checks are the run's failed final verifications.
	Checks []journal.Event

	// timeline has this run's attempts.
	timeline []*Attempt
	ended    time.Time
	finished bool
	byKey    map[string]*Task
}

// Task is a task with its history.
type Task struct {
	journal.Task
	History []*Attempt
	Visits  []Visit
	// Anchor names the task within the page.
	Anchor string
}

// Attempt is one iteration. Its Outcome is empty if it has not ended.
type Attempt struct {
	journal.Tag
	Number         int
	Started        time.Time
	Seconds        float64
	Outcome        journal.Outcome
	Reason, Output string
	Note, Commit   string
	// Findings are what the gates, the criteria and the reviewer said.
	Findings []Finding
}

// Finding is one piece of evidence, for or against.
type Finding struct {
	Name, Detail string
	Passed       bool
}

// Visit is a check in the browser.
type Visit struct {
	journal.Event
	runDir string
}

// Refusal is something that the sandbox refused, however often.
type Refusal struct {
	journal.Refusal
	Remedy string
	Count  int
	Tasks  []string
}

// urgency is the order in which tasks are shown.
var urgency = []journal.TaskState{
	journal.Failed, journal.Blocked, journal.Working, journal.Done, journal.Pending, journal.Dropped, journal.Cancelled,
}

// New reports on the run whose state is given. dirs has the folders of the earlier runs that it resumed, and then its own.
func New(state *journal.State, dirs []string) (*Report, error) {
	r := &Report{State: state, byKey: map[string]*Task{}}
	for i, task := range state.Tasks() {
		r.Tasks = append(r.Tasks, &Task{Task: task, Anchor: fmt.Sprint("task-", i+1)})
		r.byKey[task.Key] = r.Tasks[i]
		if former := state.Listed[i].FormerKey; former != "" {
			r.byKey[former] = r.Tasks[i]
		}
	}
	slices.SortStableFunc(r.Tasks, func(a, b *Task) int { return slices.Index(urgency, a.State) - slices.Index(urgency, b.State) })
	refusals := map[journal.Refusal]*Refusal{}
	for _, dir := range dirs {
		r.timeline, r.Checks, r.ended, r.finished = nil, nil, state.Started, false
		open := map[int]*Attempt{}
		if _, err := journal.Replay(dir, 0, func(e journal.Event) bool {
			if e.Kind == journal.Refused {
				r.refuse(refusals, e)
			} else {
				r.take(dir, open, e)
			}
			return true
		}, journal.Bulky()...); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(r.Refusals, func(a, b *Refusal) int { return b.Count - a.Count })
	if state.State == journal.Running {
		r.ended = time.Now()
	}
	return r, nil
}

func (r *Report) take(dir string, open map[int]*Attempt, e journal.Event) {
	// An event without a task or an attempt updates a temporary one, which saves nil checks below.
	task, a := cmp.Or(r.byKey[e.Key], &Task{}), cmp.Or(open[e.Iteration], &Attempt{})
	switch e.Kind {
	case journal.Steered, journal.TaskRetried:
		return // These may come long after the run has died.
	case journal.IterationStarted:
		a = &Attempt{Tag: e.Tag, Number: len(task.History) + 1, Started: e.Time}
		open[e.Iteration], task.History, r.timeline = a, append(task.History, a), append(r.timeline, a)
	case journal.GateFinished:
		a.Findings = append(a.Findings, Finding{e.Name, cmp.Or(e.Message, "passed") + " in " + ui.Duration(e.Seconds), e.Message == ""})
	case journal.Reviewed:
		a.Findings = append(a.Findings, Finding{"review", e.Message, e.Passed != nil && *e.Passed})
	case journal.BrowserChecked:
		task.Visits = append(slices.DeleteFunc(task.Visits, func(old Visit) bool { return old.Name == e.Name }), Visit{e, dir})
	case journal.BranchChecked:
		if e.Passed != nil && !*e.Passed {
			r.Checks = append(r.Checks, e)
		}
	case journal.IterationFinished:
		a.Seconds, a.Outcome, a.Reason, a.Output, a.Note, a.Commit = e.Seconds, e.Outcome, e.Message, e.Output, e.Note, e.Commit
	}
	// `ralph drop` and `ralph pr` add to the journal of a run that has ended.
	if !r.finished {
		r.ended, r.finished = e.Time, e.Kind == journal.RunFinished
	}
}

func (r *Report) refuse(known map[journal.Refusal]*Refusal, e journal.Event) {
	key := journal.Refusal{Target: e.Name, Reason: e.Message}
	if known[key] == nil {
		known[key] = &Refusal{Refusal: key, Remedy: e.Remedy}
		r.Refusals = append(r.Refusals, known[key])
	}
	refusal := known[key]
	if refusal.Count++; e.Task != "" && !slices.Contains(refusal.Tasks, e.Task) {
		refusal.Tasks = append(refusal.Tasks, e.Task)
	}
}

// In returns the tasks that are in any of those states.
func (r *Report) In(states ...journal.TaskState) []*Task {
	return slices.DeleteFunc(slices.Clone(r.Tasks), func(task *Task) bool { return !slices.Contains(states, task.State) })
}

// Headline says how far the work has got.
func (r *Report) Headline() string {
	counts := []string{fmt.Sprintf("%d of %s done", len(r.In(journal.Done)), english.Count(len(r.Tasks), "task"))}
	for _, state := range []journal.TaskState{journal.Failed, journal.Blocked, journal.Working, journal.Dropped, journal.Cancelled} {
		if count := len(r.In(state)); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, state))
		}
	}
	return strings.Join(counts, ", ")
}

// Facts says when the run was, and what it took.
func (r *Report) Facts() string {
	return fmt.Sprintf("Run %s: %s. Started %s. %s in %s. Cost: %s",
		r.Run.ID, r.State.State, r.Started.Local().Format("Mon 2 Jan 15:04"), english.Count(r.Iterations, "iteration"),
		ui.Duration(r.ended.Sub(r.Started).Seconds()), ui.Cost(r.Usage))
}

// Reason is why the run ended early, if it did.
func (r *Report) Reason() string {
	if r.Summary != nil {
		return r.Summary.Reason
	} else if r.State.State == journal.Crashed {
		return "The run died without a summary"
	}
	return ""
}

// NextSteps says what to type next.
func (r *Report) NextSteps() []string {
	if r.Summary != nil {
		return ui.NextSteps(*r.Summary)
	} else if r.State.State == journal.Crashed {
		return []string{"Carry on: " + ui.Ralph(r.Run.Args...)}
	}
	return []string{"Watch it: ralph watch"}
}

// Facts gives a task's commit, evidence, attempts, time and cost.
func (t *Task) Facts() string {
	var facts []string
	if t.Commit != "" {
		facts = append(facts, fmt.Sprintf("%.10s", t.Commit), "evidence: "+strings.Join(t.Evidence, ", "))
	}
	if t.Proof != "" {
		facts = append(facts, "proof: "+ui.Line(t.Proof))
	}
	if len(t.Unchecked) > 0 {
		facts = append(facts, fmt.Sprintf("criteria not checked: %d", len(t.Unchecked)))
	}
	if len(t.History) > 1 {
		facts = append(facts, fmt.Sprintf("%d attempts", len(t.History)))
	}
	var seconds float64
	for _, a := range t.History {
		seconds += a.Seconds
	}
	if seconds > 0 {
		facts = append(facts, ui.Duration(seconds))
	}
	if t.Usage.CostUSD > 0 {
		facts = append(facts, fmt.Sprintf("$%.2f", t.Usage.CostUSD))
	}
	return strings.Join(facts, "; ")
}

// LastOutput is the end of what the last attempt's failure printed.
func (t *Task) LastOutput() []string {
	const shown = 5
	if len(t.History) == 0 || t.History[len(t.History)-1].Output == "" {
		return nil
	}
	lines := strings.Split(ui.Plain(t.History[len(t.History)-1].Output), "\n")
	return lines[max(0, len(lines)-shown):]
}
