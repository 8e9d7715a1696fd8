package autopilot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"ralph/internal/journal"
	"ralph/orchestrator/pullrequest"
)

const (
	homeDir      = ".ralph/autopilot"
	runsDir      = homeDir + "/runs"
	recordFormat = 1
)

// Status is the phase that a run is in, or how it ended.
type Status string

// The statuses, in the order in which a run passes through them.
const (
	Pending   Status = "pending"
	Analyzing Status = "analyzing"
	Branching Status = "branching"
	Planning  Status = "planning"
	Executing Status = "executing"
	Verifying Status = "verifying"
	Pushing   Status = "pushing"
	Completed Status = "completed"
	Failed    Status = "failed"
	// Aborted was stopped by a signal.
	Aborted Status = "aborted"
)

// Record is the state of one report's run. A phase whose output it names is done. Paths are from the checkout's root.
type Record struct {
	Format      int        `json:"format"`
	RunID       string     `json:"run_id"`
	StartedAt   time.Time  `json:"started_at"`
	CompletedAt *time.Time `json:"completed_at"`
	Status      Status     `json:"status"`

	ReportPath   string `json:"report_path"`
	ReportID     string `json:"report_id"`
	AnalysisPath string `json:"analysis_path"`
	// WithResearch holds also when the run is resumed without the flag.
	WithResearch bool   `json:"with_research"`
	BranchName   string `json:"branch_name"`
	BaseCommit   string `json:"base_commit"`
	PRDPath      string `json:"prd_path"`
	TasksPath    string `json:"tasks_path"`

	// SessionID is the id of the last run of the tasks, and Outcome how that ended.
	SessionID      string           `json:"session_id"`
	Outcome        journal.RunState `json:"outcome"`
	TasksCompleted int              `json:"tasks_completed"`
	TasksTotal     int              `json:"tasks_total"`
	PRCreated      bool             `json:"pr_created"`
	PRURL          string           `json:"pr_url"`

	FailureReason string `json:"failure_reason"`
	FailurePhase  Status `json:"failure_phase"`
	// Rejected is set if a model could make nothing valid of the report. Only --resume tries it again.
	Rejected bool `json:"rejected"`

	// Planning and Progress are the cost, the refusals and the log of the phases before execution.
	Planning journal.Tally `json:"planning"`
	Progress []string      `json:"progress"`

	// report is the text of a run that has not been saved yet.
	report string
}

func newRecord(report, id string) *Record {
	now := time.Now()
	return &Record{Format: recordFormat, RunID: journal.NewID(now), StartedAt: now, Status: Pending, ReportPath: report, ReportID: id}
}

// file names one of the run's own files.
func (r *Record) file(name string) string { return path.Join(homeDir, "work", r.RunID, name) }

// processed reports whether the report is left alone from now on.
func (r *Record) processed() bool {
	return r.Status == Completed || r.PRCreated || r.Outcome == journal.Incomplete && r.FailurePhase == Executing
}

// cutShort reports whether the run was killed or interrupted.
func (r *Record) cutShort() bool { return r.Status != Completed && r.Status != Failed }

// phase is where an unfinished run stopped. One that was killed had no time to record a failure.
func (r *Record) phase() Status { return cmp.Or(r.FailurePhase, r.Status) }

// records reads the records of past runs, newest first. skip is told of each file that is not one.
func (f *Files) records(skip func(name string, why error)) (records []*Record, err error) {
	names, err := fs.Glob(f.root.FS(), runsDir+"/*.json")
	for _, name := range names {
		run := &Record{}
		err := f.readJSON(name, run)
		switch {
		case err != nil:
			skip(name, err)
		case run.Format > recordFormat:
			return nil, fmt.Errorf("%s is from a newer ralph: upgrade", name)
		case run.RunID != strings.TrimSuffix(path.Base(name), ".json") || run.ReportID == "":
			skip(name, errors.New("it is not the record of a run"))
		default:
			records = append(records, run)
		}
	}
	slices.SortFunc(records, func(a, b *Record) int { return b.StartedAt.Compare(a.StartedAt) })
	return records, err
}

func (f *Files) save(run *Record) error {
	return f.write(path.Join(runsDir, run.RunID+".json"), encode(run))
}

// encode is for this package's own types, which always have an encoding.
func encode[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value)
	return text.String()
}

// Deliver opens or updates a branch's pull request. If autopilot made the branch, it says why, and the run's record keeps its address.
func (f *Files) Deliver(ctx context.Context, sender *pullrequest.Sender, branch string) error {
	past, err := f.records(func(string, error) {})
	if err != nil {
		return err
	}
	if run := find(past, func(r *Record) bool { return r.BranchName == branch }); run != nil {
		return f.deliver(ctx, sender, run)
	}
	_, err = sender.Send(ctx, branch, pullrequest.Origin{})
	return err
}

func (f *Files) deliver(ctx context.Context, sender *pullrequest.Sender, run *Record) error {
	var a Analysis
	if err := f.readJSON(run.AnalysisPath, &a); err != nil {
		return err
	}
	pull, err := sender.Send(ctx, run.BranchName, pullrequest.Origin{
		Subject: a.PriorityItem, Report: path.Base(run.ReportPath), ReportID: run.ReportID,
		Rationale: a.Rationale, Criteria: a.AcceptanceCriteria, Tally: run.Planning, Progress: run.Progress,
	})
	if err != nil {
		return err
	}
	run.PRCreated, run.PRURL = true, pull.URL
	return f.save(run)
}
