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
func (f *flight) change(alter func(*Record)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if alter(f.Record); f.DryRun {
		return nil
	}
	return f.Shelf.save(f.Record)
}

// enter records the phase that the run is in.
func (f *flight) enter(phase Status) error {
	return f.change(func(r *Record) { r.Status = phase })
}

// step tells the user, the progress log and the pull request of a step before execution.
func (f *flight) step(format string, args ...any) error {
	f.say(format, args...)
	line := f.log(fmt.Sprintf(format, args...))
	return f.change(func(r *Record) { r.Progress = append(r.Progress, line) })
}

// log adds a line to the run's progress log and to the checkout's. A log is not worth ending a run for.
func (f *flight) log(text string) (line string) {
	line = pullrequest.Stamp(time.Now(), ui.Clean(ui.Line(f.Journal.Redact(text))))
	if f.DryRun {
		return line
	}
	err := errors.Join(f.Shelf.appendLine(f.file(progressFile), line), f.Shelf.appendLine(f.Config.Autopilot.Memory.Progress, line))
	if err != nil {
		f.warnLog.Do(func() { f.emit(journal.Warning, "The progress log is only in %s: %s", f.file(progressFile), err) })
	}
	return line
}

// countPlanning keeps the cost and the refusals of the phases that no run's journal holds.
func (f *flight) countPlanning(e journal.Event) {
	if e.Kind == journal.AgentFinished || e.Kind == journal.Refused {
		_ = f.change(func(r *Record) { r.Planning.Count(e) }) // The phase's own save reports a failure.
	}
}

// archive copies the files of the last run with a branch to a folder of their own.
func (f *flight) archive() error {
	last := find(f.past, func(r *Record) bool { return r.RunID != f.RunID && r.BranchName != "" })
	if last == nil {
		return nil
	}
	dir := path.Join(f.Config.Autopilot.Memory.Archive, last.StartedAt.Format(time.DateOnly)+"-"+f.feature(last.BranchName))
	for _, name := range []string{tasksFile, progressFile, analysisFile, prdFile} {
		text, err := f.Shelf.read(last.file(name))
		if err == nil {
			err = f.Shelf.write(path.Join(dir, name), text)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	f.say("Archived the run on %s in %s", last.BranchName, dir)
	return nil
}
