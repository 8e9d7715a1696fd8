package autopilot

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/orchestrator/pullrequest"
)

// The files of a run.
const (
	reportFile   = "report.txt"
	analysisFile = "analysis.json"
	prdFile      = "prd.md"
	tasksFile    = "prd.json"
	progressFile = "progress.txt"
)

// change alters the record, and saves it. A dry run has none to save.
func (rr *reportRun) change(alter func(*Record)) error {
	rr.mu.Lock()
	defer rr.mu.Unlock()
	if alter(rr.record); rr.opts.DryRun {
		return nil
	}
	return rr.opts.Files.save(rr.record)
}

// enter records the phase that the run is in.
func (rr *reportRun) enter(phase Status) error {
	return rr.change(func(r *Record) { r.Status = phase })
}

// step tells the user, the progress log and the pull request of a step before execution.
func (rr *reportRun) step(format string, args ...any) error {
	rr.runner.say(format, args...)
	line := rr.log(fmt.Sprintf(format, args...))
	return rr.change(func(r *Record) { r.Progress = append(r.Progress, line) })
}

// log adds a line to the run's progress log and to the checkout's. A log is not worth ending a run for.
func (rr *reportRun) log(text string) (line string) {
	line = pullrequest.Stamp(time.Now(), ui.Clean(ui.Line(rr.opts.Journal.Redact(text))))
	if rr.opts.DryRun {
		return line
	}
	err := errors.Join(rr.opts.Files.appendLine(rr.record.file(progressFile), line),
		rr.opts.Files.appendLine(rr.opts.Config.Autopilot.Memory.Progress, line))
	if err != nil {
		rr.warnLog.Do(func() { rr.opts.Journal.Warn("The progress log is only in %s: %s", rr.record.file(progressFile), err) })
	}
	return line
}

// countPlanning keeps the cost and the refusals of the phases that no run's journal holds.
func (rr *reportRun) countPlanning(e journal.Event) {
	if e.Kind == journal.AgentFinished || e.Kind == journal.Refused {
		_ = rr.change(func(r *Record) { r.Planning.Count(e) }) // The phase's own save reports a failure.
	}
}

// archive copies the files of the last run with a branch to a folder of their own.
func (rr *reportRun) archive() error {
	last := find(rr.past, func(r *Record) bool { return r.RunID != rr.record.RunID && r.BranchName != "" })
	if last == nil {
		return nil
	}
	settings := rr.opts.Config.Autopilot
	dir := path.Join(settings.Memory.Archive, last.StartedAt.Format(time.DateOnly)+"-"+feature(settings.BranchPrefix, last.BranchName))
	for _, name := range []string{tasksFile, progressFile, analysisFile, prdFile} {
		text, err := rr.opts.Files.read(last.file(name))
		if err == nil {
			err = rr.opts.Files.write(path.Join(dir, name), text)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	rr.runner.say("Archived the run on %s in %s", last.BranchName, dir)
	return nil
}
