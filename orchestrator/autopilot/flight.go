package autopilot

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/orchestrator"
)

// flight is one run in progress.
type flight struct {
	*Pilot
	*Record
	past     []*Record
	analysis Analysis
	began    time.Time
	// attempted is set once a task is done, failed or blocked.
	attempted bool

	// mu guards the Record against researchers and workers.
	mu      sync.Mutex
	warnLog sync.Once
}

func (f *flight) fly(ctx context.Context) (journal.RunState, error) {
	sinks := f.Journal.Sinks
	defer func() { f.Journal.Sinks = sinks }()
	if err := f.takeOff(ctx); err != nil {
		return journal.Errored, err
	}
	err := f.phases(ctx)
	if f.DryRun {
		return journal.Complete, err
	}
	saveErr := f.close(cmp.Or(context.Cause(ctx), err))
	return f.Outcome, cmp.Or(err, saveErr)
}

// takeOff checks what the run will need before it spends anything, and then records it.
func (f *flight) takeOff(ctx context.Context) (err error) {
	f.Checkout.Head = cmp.Or(repo.ParseHash(f.BaseCommit), f.base)
	byAgent := f.DryRun && f.Model == nil
	if err := f.Workshop.Equip(ctx, byAgent || !f.DryRun && f.TasksPath == ""); err != nil && byAgent {
		return fmt.Errorf("the analysis needs an agent, or one of AI_GATEWAY_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY and OPENROUTER_API_KEY: %w", err)
	} else if err != nil {
		return err
	} else if err := f.checkBase(ctx); err != nil {
		return err
	}
	f.Journal.Sinks = append(f.Journal.Sinks, f.countPlanning)
	f.Record.WithResearch = f.Record.WithResearch || f.Pilot.WithResearch
	switch {
	case f.DryRun:
		return nil
	case f.report != "":
		if err := f.Shelf.write(f.file(reportFile), f.report); err != nil {
			return err
		}
		return f.step("Autopilot run %s, for the report %s", f.RunID, f.ReportPath)
	}
	if f.report, err = f.Shelf.read(f.file(reportFile)); err != nil {
		return fmt.Errorf("run %s cannot be carried on, so delete %s/%[1]s.json to start it again: %[3]w", f.RunID, runsDir, err)
	}
	f.say("Carrying on run %s, for the report %s, which stopped while %s", f.RunID, f.ReportPath, f.phase())
	return f.change(func(r *Record) {
		r.Status = r.phase()
		r.FailurePhase, r.FailureReason, r.Rejected, r.CompletedAt = "", "", false, nil
	})
}

// checkBase finds out, before a model is paid to plan them, whether the tasks could start at all.
func (f *flight) checkBase(ctx context.Context) error {
	if f.DryRun || f.AllowFailing || f.TasksPath != "" || f.checked == f.Checkout.Head {
		return nil
	}
	ctx, cancel := f.limit(ctx)
	defer cancel()
	if err := f.Workshop.CheckBase(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	f.checked = f.Checkout.Head
	return nil
}

// phases runs each phase whose output is missing.
func (f *flight) phases(outer context.Context) error {
	ctx, cancel := f.limit(outer)
	defer cancel()
	if err := f.analyze(ctx); err != nil {
		return err
	} else if f.DryRun {
		f.showDryRun()
		return nil
	} else if f.analysis.NothingToDo != "" {
		f.Outcome = journal.Complete
		return nil
	}
	for _, phase := range []func(context.Context) error{f.research, f.branch, f.writePRD, f.writeTasks} {
		if err := phase(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	if err := f.execute(outer); err != nil {
		return err
	}
	// What was verified is delivered also when time is up.
	return f.deliver(outer)
}

// limit ends a context once all phases together have taken limits.max_duration.
func (f *flight) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := f.Config.Limits.MaxDuration
	return context.WithDeadlineCause(ctx, f.began.Add(limit), &orchestrator.Stop{State: journal.AtLimit, Reason: fmt.Sprintf("Reached the maximum duration of %s", limit)})
}

func (f *flight) showDryRun() {
	if f.analysis.NothingToDo != "" {
		f.say("The report has nothing to work on: %s", f.analysis.NothingToDo)
	} else {
		f.say("Priority item: %s\nBranch: %s", f.analysis.Choice, f.analysis.BranchName)
	}
	f.say("Dry run: stopped after the analysis, and the report is still to do. Cost: %s", ui.Cost(f.Planning.Usage))
}

// close records how the run ended.
func (f *flight) close(err error) error {
	saveErr := f.change(func(r *Record) {
		phase := r.Status
		r.CompletedAt = new(time.Now())
		switch state := orchestrator.StateOf(err); {
		case err == nil && r.Outcome == journal.Complete:
			r.Status = Completed
		case err == nil:
			r.Status, r.FailurePhase = Failed, Executing
		case state == journal.Interrupted, state == journal.Terminated:
			r.Status, r.FailurePhase, r.FailureReason = Aborted, phase, err.Error()
		default:
			r.Status, r.FailurePhase, r.FailureReason = Failed, phase, f.Journal.Redact(err.Error())
			r.Rejected = rejects(err)
		}
	})
	f.log(fmt.Sprintf("Autopilot run %s: %s", f.RunID, f.Status))
	tally := "no task was planned"
	if f.TasksTotal > 0 {
		tally = fmt.Sprintf("%d of %s done", f.TasksCompleted, english.Count(f.TasksTotal, "task"))
	}
	tally += ". Cost, with planning: " + ui.Cost(f.Gateway.Spent())
	if f.Status == Completed {
		f.say("Autopilot complete: %s", tally)
	} else {
		f.say("Autopilot stopped while %s: %s\nCarry on: %s", f.FailurePhase, tally, f.ResumeCommand)
	}
	return saveErr
}
