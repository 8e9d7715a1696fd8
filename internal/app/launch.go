package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/docker/go-units"

	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/machine"
	"ralph/internal/repo"
	"ralph/orchestrator"
	"ralph/orchestrator/autopilot"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/prompting"
	"ralph/orchestrator/stop"
)

// launch takes a plan to a run: it checks the prerequisites, takes the locks, clears up after a run that died, and starts the journal.
type launch struct {
	project *Project
	opts    RunOptions
	plan    *plan.Plan
	view    View
	// autopilot is set if that holds the checkout's lock and watches the run. gateway is then the one that it has spent from.
	autopilot *autopilot.Execution
	gateway   *gateway.Gateway

	// check sets these. runtime stays nil if there is nothing to do, so that such a run needs no engine or key.
	runtime *Runtime
	mode    string
}

func (l *launch) run(ctx context.Context, memory journal.Memory) (summary journal.Summary, err error) {
	p, branch := l.project, l.plan.Branch.Name
	uncommitted := background(func() []string { return p.leftOut(ctx, l.plan.File.Path) })
	settings := background(func() repo.Settings { return p.Checkout.Settings(ctx) })
	if err := l.plan.ReadBranch(ctx, memory); err != nil {
		return summary, err
	} else if err := l.check(ctx, memory); err != nil {
		return summary, err
	}
	defer l.runtime.close()
	if l.autopilot == nil {
		release, err := p.lock(branch)
		if err != nil {
			return summary, err
		}
		defer release()
	}
	releaseBranch, err := p.lockBranch(branch)
	if err != nil {
		return summary, err
	}
	defer releaseBranch()

	j, memory, err := l.openJournal(ctx)
	if err != nil {
		return summary, err
	}
	defer j.Close()
	defer l.connect(ctx, j)()
	j.Emit(journal.Event{Kind: journal.RunStarted, Run: l.describe(), Memory: &memory})
	for _, text := range l.plan.Notices {
		j.Notice(journal.Tag{}, "%s", text)
	}
	if l.runtime != nil {
		defer machine.KeepAwake()()
		l.explain(j, settings())
	}
	return l.execute(ctx, orchestrator.Options{
		Config: l.opts.Config, Journal: j, Plan: l.plan, Author: settings().Author,
		Workers: l.opts.Workers, AllowFailing: l.opts.AllowFailing, HookMode: l.mode == ModeHook,
	}, uncommitted), nil
}

func (l *launch) execute(ctx context.Context, o orchestrator.Options, uncommitted func() []string) journal.Summary {
	began := time.Now()
	if l.autopilot != nil {
		began = l.autopilot.Began
	}
	ctx, cancel := stop.After(ctx, began, o.Config.Limits.MaxDuration)
	defer cancel()
	run := orchestrator.New(o)
	err := run.Begin(ctx)
	if err == nil && l.runtime != nil {
		err = l.runtime.withSandboxes(ctx, o, func(sandboxes orchestrator.Sandboxes) error {
			if l.autopilot == nil && !l.plan.Branch.Continued {
				noteLeftOut(o.Journal, uncommitted())
			}
			return run.Work(ctx, sandboxes)
		})
	}
	return run.End(ctx, err)
}

// connect sends a journal's events to the view, the notices, the hooks and autopilot.
func (l *launch) connect(ctx context.Context, j *journal.Journal) (disconnect func()) {
	detach, notifier := l.view.Attach(ctx, j.Dir()), l.project.newNotifier(l.opts.Config, l.plan.Branch.Name, l.view)
	// Hooks run with the user's keys, also in a run that has no gateway.
	j.Redact, j.Sinks = RedactKeys(), append(j.Sinks, l.view.Show)
	// A nightly run that finds nothing to do is no news.
	if l.runtime != nil {
		j.Redact, j.Sinks = l.runtime.gateway.Redact, append(j.Sinks, notifier.Watch)
	}
	j.Sinks = append(j.Sinks, hooks{ctx, l.opts.Config.Hooks, l.project.Checkout.Root, j}.run)
	if l.autopilot != nil {
		j.Sinks = append(j.Sinks, l.autopilot.Watch)
	}
	return func() { detach(); notifier.Close() }
}

// check finds what would stop the run, before anything has changed.
func (l *launch) check(ctx context.Context, memory journal.Memory) (err error) {
	standing := l.plan.Standing(memory)
	allDone := !slices.ContainsFunc(standing, func(task journal.Task) bool { return !task.State.Closed() })
	// The last run may have ended before the whole branch had passed, or a person may have changed it since.
	toVerify := allDone && l.plan.Branch.Continued && !memory.Verified(l.plan.Branch.Tip.String())
	if len(l.plan.Rounds(standing, MaxWorkers)) == 0 && !toVerify || !l.plan.Branch.Diverged.IsZero() {
		return nil
	}
	safety, err := l.opts.Config.Policy()
	if err != nil {
		return err
	}
	if safety.Breaker && memory.Breaker.State == journal.BreakerOpen && !l.opts.ResetCircuit {
		return stop.BreakerOpen(memory.Breaker)
	}
	if err := prompting.CheckDocuments(l.plan, l.opts.Config.Skills); err != nil {
		return err
	}
	options := runtimeOptions{config: l.opts.Config, withAgent: true, gateway: l.gateway, view: l.view}
	if l.runtime, err = l.project.openRuntime(ctx, options); err != nil {
		return err
	} else if err := l.runtime.agents.addTaskModels(l.plan.List().Tasks); err != nil {
		return err
	}
	var why string
	agents := l.runtime.agents.byRole
	if l.mode, why = l.opts.chooseMode(cmp.Or(agents.Roles[invoke.RoleImplement], agents.Default), l.plan, memory); why != "" {
		l.plan.Notices = append(l.plan.Notices, why)
	}
	return nil
}

// openJournal starts the journal, from what the branch and the last run say now that the lock is held.
func (l *launch) openJournal(ctx context.Context) (j *journal.Journal, memory journal.Memory, err error) {
	name := l.plan.Branch.Name
	if err := l.project.clearUpAfterCrash(ctx); err != nil {
		l.plan.Notices = append(l.plan.Notices, "Not all that the last run left could be removed. `ralph clean` tries again: "+err.Error())
	}
	last, memory, err := l.project.Runs.Inherit(name)
	if err != nil {
		return nil, memory, err
	} else if err := readBranch(ctx, l.plan, memory); err != nil {
		return nil, memory, err
	}
	if l.opts.ResetCircuit {
		memory.Breaker = journal.Breaker{State: journal.BreakerClosed}
	}
	// A run with nothing to do does not hide the last one from `ralph status`, if that has nothing to add.
	sameTasks := slices.EqualFunc(last.Tasks(), l.plan.Standing(memory), func(a, b journal.Task) bool {
		return a.Key == b.Key && a.State == b.State && a.Commit == b.Commit
	})
	if l.runtime == nil && (last.State == journal.Complete || last.State == journal.Incomplete) && sameTasks && !l.opts.ResetCircuit {
		j = journal.New()
	} else if j, err = l.project.Runs.Create(); err != nil {
		return nil, memory, err
	}
	return j, memory, nil
}

func (l *launch) describe() *journal.Run {
	limits := l.opts.Config.Limits
	run := &journal.Run{
		Format: journal.Format, ID: journal.NewID(time.Now()), Args: l.opts.Args, Source: l.plan.Source.Name(),
		Mode: cmp.Or(l.mode, ModeScript), Branch: l.plan.Branch.Name, Workers: l.opts.Workers, SafetyLevel: l.opts.Config.Safety.Level.String(),
		MaxIterations: limits.MaxIterations, MaxSeconds: limits.MaxDuration.Seconds(), BudgetUSD: limits.BudgetUSD,
		TestCommand: l.plan.List().TestCommand,
	}
	if l.autopilot != nil {
		// Its earlier phases have used some of the time.
		run.MaxSeconds = max(0, (limits.MaxDuration - time.Since(l.autopilot.Began)).Round(time.Second).Seconds())
	}
	if rt := l.runtime; rt != nil {
		run.Engine, run.Image, run.Agent, run.Providers = describeEngine(rt.engine.Info()), rt.image.Name, rt.agents.name, rt.agents.providers
		if rt.policy.Breaker {
			run.CallsPerHour = limits.CallsPerHour
		}
	}
	return run
}

// explain says what the user may not expect of this run.
func (l *launch) explain(j *journal.Journal, settings repo.Settings) {
	if why := l.runtime.agents.why; why != "" {
		j.Notice(journal.Tag{}, "No agent is named, so ralph takes %s: %s", l.runtime.agents.name, why)
	}
	if l.autopilot == nil && l.plan.Branch.Continued {
		j.Notice(journal.Tag{}, "Carrying on from %.10s", l.plan.Branch.Tip)
	}
	if settings.Author == repo.DefaultIdentity {
		j.Notice(journal.Tag{}, "git has no user.name and user.email here, so commits are from %s <%s>",
			settings.Author.Name, settings.Author.Email)
	}
	if settings.Signs {
		j.Notice(journal.Tag{}, "commit.gpgsign is set, but ralph's commits are not signed, as nobody is there to unlock a key. "+
			"Sign them after review with `git rebase --force-rebase --gpg-sign`")
	}
	if l.opts.Config.Gates != nil && len(l.opts.Config.Gates) == 0 && l.plan.List().TestCommand == "" {
		j.Warn("`gates` is empty, so tasks land unverified")
	}
	if !l.runtime.engine.Info().Remote {
		l.weighWorkers(j)
	}
}

// weighWorkers warns of workers that may together want more than this machine has.
func (l *launch) weighWorkers(j *journal.Journal) {
	each, workers := l.runtime.policy.Limits, int64(l.opts.Workers)
	if total := machine.Memory(); workers > 1 && total > 0 && each.Memory*workers > total {
		j.Warn("%d workers may use %s of memory each, and this machine has %s: lower --parallel or safety.memory",
			workers, units.BytesSize(float64(each.Memory)), units.BytesSize(float64(total)))
	}
	if total := machine.CPUs(); workers > 1 && min(each.CPUs, total)*float64(workers) > total {
		j.Warn("%d workers may use %g CPUs each, and this machine has %g: builds that run at once will slow each other",
			workers, min(each.CPUs, total), total)
	}
}
