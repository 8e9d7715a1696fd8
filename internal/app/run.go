package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/orchestrator"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/pullrequest"
)

// MaxWorkers bounds RunOptions.Workers.
const MaxWorkers = 1000

// RunOptions says what a run works on, and how.
type RunOptions struct {
	Config *config.Config
	// Tasks names the list. Its zero value is the project's default.
	Tasks tasks.Request
	// Branch, if set, overrides the list's.
	Branch  string
	Workers int
	// Mode is one of the Mode constants, or empty for the default. Overnight rules out ModeHook.
	Mode      string
	Overnight bool
	// AllowFailing starts although a gate fails already, and ResetCircuit although the breaker is open.
	AllowFailing, ResetCircuit bool
	// Continue insists that there is a run to carry on.
	Continue bool
	CreatePR bool
	// Args is the command line that carries the run on.
	Args []string
}

// Run works through a task list. An error means that the run could not start, or that its pull request could not be
// opened. How the run itself ended is in the summary.
func (p *Project) Run(ctx context.Context, o RunOptions, view View) (summary journal.Summary, err error) {
	plan, memory, err := p.planFor(ctx, o)
	if err != nil {
		return summary, err
	}
	var sender *pullrequest.Sender
	if o.CreatePR {
		if sender, err = p.senderFor(ctx, o.Config, plan.Branch.Name, view); err != nil {
			return summary, err
		}
	}
	if pid, found := p.Running(); found {
		return summary, anotherRun(pid)
	}
	defer func() { notifyFailure(ctx, p.newNotifier(o.Config, plan.Branch.Name, view), err) }()
	summary, err = (&launch{project: p, opts: o, plan: plan, view: view}).run(ctx, memory)
	if err != nil || !o.CreatePR || ctx.Err() != nil {
		return summary, err
	}
	if err = p.deliver(ctx, o.Config, sender, plan.Branch.Name); errors.Is(err, pullrequest.ErrNothingToSend) {
		sender.Journal.Warn("%s", err)
		return summary, nil
	}
	return summary, err
}

// planFor opens a run's tasks, and returns what the last run on their branch has left it.
func (p *Project) planFor(ctx context.Context, o RunOptions) (*plan.Plan, journal.Memory, error) {
	found, err := p.openPlan(ctx, o.Tasks, plan.Options{Branch: o.Branch, Base: o.Config.Git.BaseBranch})
	if err != nil {
		return nil, journal.Memory{}, err
	}
	last, memory, err := p.Runs.Inherit(found.Branch.Name)
	if err == nil && o.Continue && last.State == journal.NotStarted && !found.Branch.Continued {
		err = fmt.Errorf("there is no run on %s to carry on: leave out --continue to start one", found.Branch.Name)
	}
	return found, memory, err
}

// openPlan opens the tasks that request names.
func (p *Project) openPlan(ctx context.Context, request tasks.Request, o plan.Options) (_ *plan.Plan, err error) {
	request.Dir, request.Root, request.Branch = cmp.Or(request.Dir, p.Dir), p.Checkout.Root, p.Checkout.Branch
	if o.Source, err = tasks.Open(ctx, request); err != nil {
		return nil, err
	}
	o.Checkout, o.Store = p.Checkout, p.Store
	return plan.New(ctx, o)
}

// readBranch reads a plan's branch again, and refuses one that has diverged. The caller holds the lock.
func readBranch(ctx context.Context, p *plan.Plan, memory journal.Memory) error {
	if err := p.ReadBranch(ctx, memory); err != nil || p.Branch.Diverged.IsZero() {
		return err
	}
	// The remedy names the pending ref, which a run that died may not have made.
	_, err := p.Store.Publish(ctx, p.Branch.Name)
	return cmp.Or(err, p.Branch.CheckDiverged())
}

// withSandboxes fills the store with a plan's branch, and calls use with the project's worktrees.
func (rt *Runtime) withSandboxes(ctx context.Context, o orchestrator.Options, use func(orchestrator.Sandboxes) error) error {
	p, branch := rt.project, &o.Plan.Branch
	tip, err := fetch(ctx, p.Store, "tip", branch.Tip, o.Author)
	if err != nil {
		return err
	}
	base, err := fetch(ctx, p.Store, "base", branch.Base, o.Author)
	if err != nil {
		return err
	}
	branch.Tip, branch.Base = tip.Hash, base.Hash
	sandboxes, err := rt.openSandboxes(ctx, sandboxOptions{
		journal: o.Journal, store: p.Store, dir: p.cacheDir, owner: p.id, branch: branch.Name, author: o.Author, tip: tip, base: base,
	})
	if err != nil {
		return err
	}
	defer func() {
		if err := sandboxes.Pool.Close(); err != nil {
			o.Journal.Warn("%s. `ralph clean` removes what is left", err)
		}
	}()
	if err := errors.Join(p.Runs.PruneOld(), sandboxes.Pool.PruneSeeds()); err != nil {
		o.Journal.Warn("%s", err)
	}
	return use(sandboxes)
}
