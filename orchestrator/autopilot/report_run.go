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
	"ralph/orchestrator/stop"
)

// reportRun takes one report through the phases.
type reportRun struct {
	opts     Options
	runner   *runner
	record   *Record
	past     []*Record
	analysis Analysis
	// attempted is set once a task is done, failed or blocked.
	attempted bool

	// mu guards record against researchers and workers.
	mu      sync.Mutex
	warnLog sync.Once
}

func (rr *reportRun) run(ctx context.Context) (journal.RunState, error) {
	sinks := rr.opts.Journal.Sinks
	defer func() { rr.opts.Journal.Sinks = sinks }()
	if err := rr.begin(ctx); err != nil {
		return journal.Errored, err
	}
	err := rr.phases(ctx)
	if rr.opts.DryRun {
		return journal.Complete, err
	}
	saveErr := rr.close(cmp.Or(context.Cause(ctx), err))
	return rr.record.Outcome, cmp.Or(err, saveErr)
}

// begin checks what the run will need before it spends anything, and then records it.
func (rr *reportRun) begin(ctx context.Context) (err error) {
	rr.opts.Checkout.Head = cmp.Or(repo.ParseHash(rr.record.BaseCommit), rr.runner.base)
	byAgent := rr.opts.DryRun && rr.opts.Model == nil
	if err := rr.opts.Agents.CheckPrerequisites(ctx, byAgent || !rr.opts.DryRun && rr.record.TasksPath == ""); err != nil && byAgent {
		return fmt.Errorf("the analysis needs an agent, or one of "+
			"AI_GATEWAY_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY and OPENROUTER_API_KEY: %w", err)
	} else if err != nil {
		return err
	} else if err := rr.checkBase(ctx); err != nil {
		return err
	}
	rr.opts.Journal.Sinks = append(rr.opts.Journal.Sinks, rr.countPlanning)
	rr.record.WithResearch = rr.record.WithResearch || rr.opts.WithResearch
	switch {
	case rr.opts.DryRun:
		return nil
	case rr.record.report != "":
		if err := rr.opts.Files.write(rr.record.file(reportFile), rr.record.report); err != nil {
			return err
		}
		return rr.step("Autopilot run %s, for the report %s", rr.record.RunID, rr.record.ReportPath)
	}
	if rr.record.report, err = rr.opts.Files.read(rr.record.file(reportFile)); err != nil {
		return fmt.Errorf("run %s cannot be carried on, so delete %s/%[1]s.json to start it again: %[3]w", rr.record.RunID, runsDir, err)
	}
	rr.runner.say("Carrying on run %s, for the report %s, which stopped while %s", rr.record.RunID, rr.record.ReportPath, rr.record.phase())
	return rr.change(func(r *Record) {
		r.Status = r.phase()
		r.FailurePhase, r.FailureReason, r.Rejected, r.CompletedAt = "", "", false, nil
	})
}

// checkBase finds out, before a model is paid to plan them, whether the tasks could start at all.
func (rr *reportRun) checkBase(ctx context.Context) error {
	if rr.opts.DryRun || rr.opts.AllowFailing || rr.record.TasksPath != "" || rr.runner.checked == rr.opts.Checkout.Head {
		return nil
	}
	ctx, cancel := rr.limit(ctx)
	defer cancel()
	if err := rr.opts.Agents.CheckBase(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	rr.runner.checked = rr.opts.Checkout.Head
	return nil
}

// phases runs each phase whose output is missing.
func (rr *reportRun) phases(outer context.Context) error {
	ctx, cancel := rr.limit(outer)
	defer cancel()
	if err := rr.analyze(ctx); err != nil {
		return err
	} else if rr.opts.DryRun {
		rr.showDryRun()
		return nil
	} else if rr.analysis.NothingToDo != "" {
		rr.record.Outcome = journal.Complete
		return nil
	}
	for _, phase := range []func(context.Context) error{rr.research, rr.branch, rr.writePRD, rr.writeTasks} {
		if err := phase(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	if err := rr.execute(outer); err != nil {
		return err
	}
	// What was verified is delivered also when time is up.
	return rr.deliver(outer)
}

// limit ends a context once all phases together have taken limits.max_duration.
func (rr *reportRun) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return stop.After(ctx, rr.runner.began, rr.opts.Config.Limits.MaxDuration)
}

func (rr *reportRun) showDryRun() {
	if rr.analysis.NothingToDo != "" {
		rr.runner.say("The report has nothing to work on: %s", rr.analysis.NothingToDo)
	} else {
		rr.runner.say("Priority item: %s\nBranch: %s", rr.analysis.Choice, rr.analysis.BranchName)
	}
	rr.runner.say("Dry run: stopped after the analysis, and the report is still to do. Cost: %s", ui.Cost(rr.record.Planning.Usage))
}

// close records how the run ended.
func (rr *reportRun) close(err error) error {
	saveErr := rr.change(func(r *Record) {
		phase := r.Status
		r.CompletedAt = new(time.Now())
		switch state := stop.StateOf(err); {
		case err == nil && r.Outcome == journal.Complete:
			r.Status = Completed
		case err == nil:
			r.Status, r.FailurePhase = Failed, Executing
		case state == journal.Interrupted, state == journal.Terminated:
			r.Status, r.FailurePhase, r.FailureReason = Aborted, phase, err.Error()
		default:
			r.Status, r.FailurePhase, r.FailureReason = Failed, phase, rr.opts.Journal.Redact(err.Error())
			r.Rejected = rejects(err)
		}
	})
	rr.log(fmt.Sprintf("Autopilot run %s: %s", rr.record.RunID, rr.record.Status))
	tally := "no task was planned"
	if rr.record.TasksTotal > 0 {
		tally = fmt.Sprintf("%d of %s done", rr.record.TasksCompleted, english.Count(rr.record.TasksTotal, "task"))
	}
	tally += ". Cost, with planning: " + ui.Cost(rr.opts.Gateway.Spent())
	if rr.record.Status == Completed {
		rr.runner.say("Autopilot complete: %s", tally)
	} else {
		rr.runner.say("Autopilot stopped while %s: %s\nCarry on: %s", rr.record.FailurePhase, tally, rr.opts.ResumeCommand)
	}
	return saveErr
}
