// Package autopilot takes a report to a pull request: it chooses the report,
// has a model choose its first item, and has agents plan and build that.
//
// A stranger may have written the report. So it, and all that a model derives
// from it, is only ever text: it names no path, command, ref or address that the host uses as given.
package autopilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"ralph/internal/config"
	"ralph/internal/forge"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/orchestrator"
	"ralph/orchestrator/pullrequest"
	"ralph/prompts"
)

// Sight is what an agent is shown.
type Sight int

const (
	// Repository is the base commit.
	Repository Sight = iota
	// Blind is nothing of the user's.
	Blind
	// Web is the provider's search, and therefore nothing of the user's.
	Web
)

// Workshop runs agents in sandboxes, on the checkout's Head.
type Workshop interface {
	// Equip finds every missing prerequisite, those of sandboxes too if asked. It starts nothing, and is safe to repeat.
	Equip(ctx context.Context, sandboxes bool) error
	// Consult puts a question in a worktree of its choosing. It is safe for concurrent use.
	Consult(ctx context.Context, sight Sight, q orchestrator.Question) (string, error)
	// Execute runs a plan as `ralph run` does.
	Execute(ctx context.Context, e Execution) (journal.Summary, error)
}

// Execution is a run of the tasks.
type Execution struct {
	Plan *orchestrator.Plan
	// Limit ends a context when autopilot's time is up. It is for the run and not
	// for its preparations, so that there is always a run to report on.
	Limit func(context.Context) (context.Context, context.CancelFunc)
	// Watch is given the run's events.
	Watch func(journal.Event)
}

// Pilot does the work of one report. Fill in the exported fields, hold the checkout's lock, and call Fly once.
type Pilot struct {
	Config *config.Config
	// Checkout has its Head moved to the commit that the run starts from. Its files stay as they are.
	Checkout *repo.Checkout
	Store    *repo.Store
	Shelf    *Shelf
	Author   repo.Identity
	// Journal is for the phases before and after execution.
	Journal  *journal.Journal
	Gateway  *gateway.Gateway
	Prompts  *prompts.Set
	Workshop Workshop
	// Model is nil if the agent is to read the report.
	Model *Model
	// Ask puts a question to the user.
	Ask func(ctx context.Context, question string) (string, error)

	// Base names the base branch. Remote is nil if there is none, Forge if it is not known, and Sender if no pull request is wanted.
	Base   string
	Remote *repo.Remote
	Forge  *forge.Forge
	Sender *pullrequest.Sender

	// Reports is the absolute path of the reports' folder.
	Reports string
	// OwnReports is set if the repository had no say in which folder that is. Only then are files that git ignores read.
	OwnReports                   bool
	DryRun, Resume, WithResearch bool

	// base is the base branch's commit, and pulled lists the branches that have had a pull request.
	base   repo.Hash
	pulled []string
}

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

// Fly carries on a run that was cut short, or else starts one. It returns how that ended.
// The error is nil if the reason has been shown.
func (p *Pilot) Fly(ctx context.Context) (journal.RunState, error) {
	past, err := p.Shelf.records(func(name string, why error) { p.emit(journal.Warning, "Passing over %s: %s", name, why) })
	if err == nil {
		err = p.fetchBase(ctx)
	}
	if err != nil {
		return journal.Errored, err
	}
	began := time.Now()
	if run := find(past, func(r *Record) bool { return r.cutShort() || p.Resume && r.Status == Failed }); run != nil && !p.DryRun {
		return (&flight{Pilot: p, Record: run, past: past, began: began}).fly(ctx)
	} else if p.Resume {
		p.say("Nothing to do: there is no unfinished run to resume")
		return journal.Complete, nil
	}
	runs, err := p.discover(ctx, past)
	if err != nil {
		return journal.Errored, err
	}
	// Without saved state, a report that yields no work comes first each time, and must not hold up the older ones.
	state, tried := journal.Complete, 0
	for run := range runs {
		if err != nil {
			p.emit(journal.Warning, "Going on to the next report: %s", err)
		}
		f := &flight{Pilot: p, Record: run, past: past, began: began}
		state, err = f.fly(ctx)
		past = append([]*Record{run}, past...)
		fruitless := rejects(err) || err == nil && f.analysis.NothingToDo != ""
		if tried++; !fruitless || tried == maxReports || ctx.Err() != nil {
			break
		}
	}
	if tried == 0 {
		p.say("Nothing to do: there is no new report")
	}
	return state, err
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

// rejects reports whether err says that a model can make nothing valid of the report.
func rejects(err error) bool {
	_, unanswered := errors.AsType[*orchestrator.UnansweredError](err)
	return unanswered || errors.Is(err, errTooLong)
}

func (p *Pilot) fetchBase(ctx context.Context) (err error) {
	switch {
	case p.Remote != nil:
		p.base, err = p.Remote.Fetch(ctx, p.Base, p.Config.Autopilot.BranchPrefix)
	case p.Base != "":
		p.base, err = p.Checkout.BranchTip(ctx, p.Base)
	default:
		p.base = p.Checkout.Head
	}
	if err == nil && p.base.IsZero() {
		return fmt.Errorf("the base branch %s has no commit: make one, or set git.base_branch", p.Base)
	}
	return err
}

// takeOff checks what the run will need before it spends anything, and then records it.
func (f *flight) takeOff(ctx context.Context) (err error) {
	f.Checkout.Head = cmp.Or(repo.ParseHash(f.BaseCommit), f.base)
	byAgent := f.DryRun && f.Model == nil
	if err := f.Workshop.Equip(ctx, byAgent || !f.DryRun && f.TasksPath == ""); err != nil && byAgent {
		return fmt.Errorf("the analysis needs an agent, or one of AI_GATEWAY_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY and OPENROUTER_API_KEY: %w", err)
	} else if err != nil {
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
		return fmt.Errorf("run %s cannot be resumed, so delete %s/%[1]s.json to start it again: %[3]w", f.RunID, runsDir, err)
	}
	f.say("Resuming run %s, for the report %s, at %s", f.RunID, f.ReportPath, cmp.Or(f.FailurePhase, f.Status))
	return f.change(func(r *Record) {
		r.Status = cmp.Or(r.FailurePhase, r.Status)
		r.FailurePhase, r.FailureReason, r.Rejected, r.CompletedAt = "", "", false, nil
	})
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
	tally := fmt.Sprintf("%d of %d tasks done. Cost, with planning: %s", f.TasksCompleted, f.TasksTotal, ui.Cost(f.Gateway.Spent()))
	if f.Status == Completed {
		f.say("Autopilot complete: %s", tally)
	} else {
		f.say("Autopilot stopped while %s: %s\nCarry on: ralph autopilot --resume", f.FailurePhase, tally)
	}
	return saveErr
}

func (p *Pilot) say(format string, args ...any) { p.emit(journal.Notice, format, args...) }

func (p *Pilot) emit(kind journal.Kind, format string, args ...any) {
	p.Journal.Emit(journal.Event{Kind: kind, Message: fmt.Sprintf(format, args...)})
}
