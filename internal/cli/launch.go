package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/docker/go-units"

	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/machine"
	"ralph/internal/notify"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/internal/worktree"
	"ralph/orchestrator"
	"ralph/orchestrator/autopilot"
)

// launch takes a plan to a run: it checks the prerequisites, takes the lock,
// clears up after a run that died, and starts the journal.
type launch struct {
	*site
	options *runOptions
	config  *config.Config
	plan    *orchestrator.Plan
	console *ui.Console
	// equipment is nil if there is nothing to do, so that such a run needs no engine or key.
	equipment *equipment
	mode      string
	notifier  *notify.Notifier
	// closeView gives the terminal back, once begin has set it.
	closeView func()
	// autopilot is set if that holds the lock, has spent from its own gateway, and watches the run.
	autopilot *escort
}

// escort is what autopilot brings to a run.
type escort struct {
	autopilot.Execution
	gateway *gateway.Gateway
}

func (l *launch) run(ctx context.Context, memory journal.Memory) (summary journal.Summary, err error) {
	if pid, found := l.running(); found && l.autopilot == nil {
		return summary, anotherRun(pid)
	}
	l.notifier = newNotifier(l.config, l.checkout.Root, l.plan.Branch.Name, l.console)
	defer func() {
		// Autopilot reports its own errors.
		if l.autopilot == nil {
			notifyFailure(ctx, l.notifier, err)
		}
		l.notifier.Close()
	}()
	uncommitted := background(func() []string { return l.leftOut(ctx, l.plan.File.Path) })
	settings := background(func() repo.Settings { return l.checkout.Settings(ctx) })
	templates, err := loadPrompts(l.checkout.Root)
	if err != nil {
		return summary, err
	}
	if err := l.plan.ReadBranch(ctx, memory); err != nil {
		return summary, err
	} else if err := l.check(ctx, memory); err != nil {
		return summary, err
	}
	if l.equipment != nil {
		defer l.equipment.engine.Close()
	}
	if l.autopilot == nil {
		release, err := l.lock(l.plan.Branch.Name)
		if err != nil {
			return summary, err
		}
		defer release()
	}
	releaseBranch, err := l.lockBranch(l.plan.Branch.Name)
	if err != nil {
		return summary, err
	}
	defer releaseBranch()

	j, err := l.begin(ctx)
	if err != nil {
		return summary, err
	}
	defer j.Close()
	defer l.closeView()
	run := &orchestrator.Run{
		Crew: &orchestrator.Crew{Config: l.config, Journal: j}, Plan: l.plan, Author: settings().Author,
		Workers: l.options.workers, AllowFailing: l.options.allowFailing,
	}
	if l.equipment != nil {
		defer machine.KeepAwake()()
		l.explain(j, settings())
		run.Crew, run.HookMode = l.equipment.crew(j), l.mode == modeHook
		run.Prompts, run.Open = templates, func(ctx context.Context) error { return l.open(ctx, run, uncommitted) }
	}
	if l.autopilot != nil {
		limited, cancel := l.autopilot.Limit(ctx)
		defer cancel()
		return run.Execute(limited), nil
	}
	return run.Execute(ctx), nil
}

// check finds what would stop the run, before anything has changed.
func (l *launch) check(ctx context.Context, memory journal.Memory) (err error) {
	standing := l.plan.Standing(memory)
	allDone := !slices.ContainsFunc(standing, func(task journal.Task) bool { return !task.State.Closed() })
	// The last run may have ended before the whole branch had passed, or a person may have changed it since.
	toVerify := allDone && l.plan.Branch.Continued && !memory.Verified(l.plan.Branch.Tip.String())
	if len(l.plan.Rounds(standing, maxWorkers)) == 0 && !toVerify || !l.plan.Branch.Diverged.IsZero() {
		return nil
	}
	safety, err := l.config.Policy()
	if err != nil {
		return err
	}
	if safety.Breaker && memory.Breaker.State == journal.BreakerOpen && !l.options.resetCircuit {
		return orchestrator.BreakerOpen(memory.Breaker)
	}
	if err := l.plan.CheckDocuments(l.config.Skills); err != nil {
		return err
	}
	if l.equipment, err = l.equip(ctx, l.config, true, l.console.Show); err != nil {
		return err
	}
	if l.autopilot != nil {
		l.equipment.gateway = l.autopilot.gateway
	}
	var why string
	if l.mode, why = l.options.chooseMode(cmp.Or(l.equipment.roles["implement"], l.equipment.agent), l.plan, memory); why != "" {
		l.plan.Notices = append(l.plan.Notices, why)
	}
	return nil
}

// begin starts the journal, from what the branch and the last run say now that the lock is held.
func (l *launch) begin(ctx context.Context) (j *journal.Journal, err error) {
	name := l.plan.Branch.Name
	if err := l.clearUpAfterCrash(ctx); err != nil {
		l.plan.Notices = append(l.plan.Notices, "Not all that the last run left could be removed. `ralph clean` tries again: "+err.Error())
	}
	last, memory, err := l.runs.Inherit(name)
	if err != nil {
		return nil, err
	} else if err := l.readBranch(ctx, l.plan, memory); err != nil {
		return nil, err
	}
	if l.options.resetCircuit {
		memory.Breaker = journal.Breaker{State: journal.BreakerClosed}
	}
	// A run with nothing to do does not hide the last one from `ralph status`, if that has nothing to add.
	sameTasks := slices.EqualFunc(last.Tasks(), l.plan.Standing(memory), func(a, b journal.Task) bool {
		return a.Key == b.Key && a.State == b.State && a.Commit == b.Commit
	})
	if l.equipment == nil && (last.State == journal.Complete || last.State == journal.Incomplete) && sameTasks && !l.options.resetCircuit {
		j = journal.New()
	} else if j, err = l.runs.Create(); err != nil {
		return nil, err
	}
	// Hooks run with the user's keys, also in a run that has no equipment.
	j.Redact = redactKeys()
	show, closeView := withView(ctx, l.console, j.Dir(), nil)
	j.Sinks, l.closeView = append(j.Sinks, show), closeView
	// A nightly run that finds nothing to do is no news.
	if l.equipment != nil {
		j.Sinks = append(j.Sinks, l.notifier.Watch)
	}
	j.Sinks = append(j.Sinks, newHooks(ctx, l.config.Hooks, l.checkout.Root, j).run)
	if l.autopilot != nil {
		j.Sinks = append(j.Sinks, l.autopilot.Watch)
	}
	j.Emit(journal.Event{Kind: journal.RunStarted, Run: l.describe(ctx), Memory: &memory})
	for _, text := range l.plan.Notices {
		notice(j, "%s", text)
	}
	return j, nil
}

// readBranch reads the plan's branch again, and refuses one that has diverged. The caller holds the lock.
func (s *site) readBranch(ctx context.Context, plan *orchestrator.Plan, memory journal.Memory) error {
	if err := plan.ReadBranch(ctx, memory); err != nil || plan.Branch.Diverged.IsZero() {
		return err
	}
	// The remedy names the pending ref, which a run that died may not have made.
	_, err := s.store.Publish(ctx, plan.Branch.Name)
	return cmp.Or(err, plan.Branch.CheckDiverged())
}

// redactKeys returns a function that takes the environment's credentials out of a text.
func redactKeys() func(string) string {
	keys, _ := gateway.New(gateway.Options{Secrets: config.Credentials(os.Getenv)}) // Only a price or a budget can be wrong.
	return keys.Redact
}

func (l *launch) describe(ctx context.Context) *journal.Run {
	limits := l.config.Limits
	run := &journal.Run{
		Format: journal.Format, ID: journal.NewID(time.Now()), Args: l.options.again(), Source: l.plan.Source.Name(),
		Mode: cmp.Or(l.mode, modeScript), Branch: l.plan.Branch.Name, Workers: l.options.workers, SafetyLevel: l.config.Safety.Level.String(),
		MaxIterations: limits.MaxIterations, MaxSeconds: limits.MaxDuration.Seconds(), BudgetUSD: limits.BudgetUSD,
		TestCommand: l.plan.List.TestCommand,
	}
	if l.autopilot != nil {
		// Its earlier phases have used some of the time.
		limited, cancel := l.autopilot.Limit(ctx)
		defer cancel()
		if deadline, set := limited.Deadline(); set {
			run.MaxSeconds = max(0, time.Until(deadline).Round(time.Second).Seconds())
		}
	}
	if e := l.equipment; e != nil {
		info := e.engine.Info()
		run.Engine, run.Image, run.Agent, run.Providers = describeEngine(info), e.image.Name, e.agentName, e.providers
		if e.policy.Breaker {
			run.CallsPerHour = limits.CallsPerHour
		}
	}
	return run
}

// open fills the store, and gives the run its worktrees.
func (l *launch) open(ctx context.Context, run *orchestrator.Run, uncommitted func() []string) (err error) {
	branch := &l.plan.Branch
	if run.Pool, err = l.equipment.openPool(ctx, run.Journal, workplace{owner: l.id, branch: branch.Name, author: run.Author}); err != nil {
		return err
	}
	tip, err := l.fetch(ctx, "tip", branch.Tip, run.Author)
	if err != nil {
		return err
	}
	base, err := l.fetch(ctx, "base", branch.Base, run.Author)
	if err != nil {
		return err
	}
	branch.Tip, branch.Base = tip.Hash, base.Hash
	run.Pool.SetBase(worktree.ViewOf(base))
	if err := l.equipment.supply(ctx, run.Pool, tip); err != nil {
		return err
	}
	if l.autopilot == nil && !branch.Continued {
		noteLeftOut(run.Journal, uncommitted())
	}
	if err := errors.Join(l.runs.PruneOld(), run.Pool.PruneSeeds()); err != nil {
		warn(run.Journal, "%s", err)
	}
	return nil
}

// explain says what the user may not expect of this run.
func (l *launch) explain(j *journal.Journal, settings repo.Settings) {
	if why := l.equipment.chosen; why != "" {
		notice(j, "No agent is named, so ralph takes %s: %s", l.equipment.agentName, why)
	}
	if l.autopilot == nil && l.plan.Branch.Continued {
		notice(j, "Carrying on from %.10s", l.plan.Branch.Tip)
	}
	if settings.Author == repo.DefaultIdentity {
		notice(j, "git has no user.name and user.email here, so commits are from %s <%s>", settings.Author.Name, settings.Author.Email)
	}
	if settings.Signs {
		notice(j, "commit.gpgsign is set, but ralph's commits are not signed, as nobody is there to unlock a key. Sign them after review with `git rebase --force-rebase --gpg-sign`")
	}
	if l.config.Gates != nil && len(l.config.Gates) == 0 && l.plan.List.TestCommand == "" {
		warn(j, "`gates` is empty, so tasks land unverified")
	}
	if !l.equipment.engine.Info().Remote {
		l.weighWorkers(j)
	}
}

// weighWorkers warns of workers that may together want more than this machine has.
func (l *launch) weighWorkers(j *journal.Journal) {
	each, workers := l.equipment.policy.Limits, int64(l.options.workers)
	if total := machine.Memory(); workers > 1 && total > 0 && each.Memory*workers > total {
		warn(j, "%d workers may use %s of memory each, and this machine has %s: lower --parallel or safety.memory", workers, units.BytesSize(float64(each.Memory)), units.BytesSize(float64(total)))
	}
	if total := machine.CPUs(); workers > 1 && min(each.CPUs, total)*float64(workers) > total {
		warn(j, "%d workers may use %g CPUs each, and this machine has %g: builds that run at once will slow each other", workers, min(each.CPUs, total), total)
	}
}
