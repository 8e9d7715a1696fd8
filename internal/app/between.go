package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/orchestrator"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/stop"
)

// planOf opens the task list that a run had.
func (p *Project) planOf(ctx context.Context, last *journal.State) (*plan.Plan, error) {
	request := tasks.Request{Dir: p.Checkout.Root}
	if epic, found := strings.CutPrefix(last.Run.Source, "epic "); found && filepath.Ext(epic) != ".json" && filepath.Ext(epic) != ".md" {
		request.Epic = epic
	} else if slices.ContainsFunc(last.Run.Args, func(arg string) bool { return strings.HasPrefix(arg+"=", "--prompt=") }) {
		request.Prompt = last.Run.Source
	} else {
		request.Path = last.Run.Source
	}
	// Autopilot works from its own copy of a list that only the branch has.
	found, err := p.openPlan(ctx, request, plan.Options{Branch: last.Run.Branch, CommitAs: last.TaskFile})
	if err != nil {
		return nil, fmt.Errorf("the tasks of the latest run: %w", err)
	}
	return found, nil
}

// betweenRuns does something to a plan's branch while no run is under way. It gives the action o with an
// author, and with the journal of the branch's latest run.
func (p *Project) betweenRuns(
	ctx context.Context, o orchestrator.Options, view View, action func(context.Context, orchestrator.Options) error,
) error {
	branch := &o.Plan.Branch
	release, err := p.lock(branch.Name)
	if err != nil {
		return err
	}
	defer release()
	releaseBranch, err := p.lockBranch(branch.Name)
	if err != nil {
		return err
	}
	defer releaseBranch()
	_, memory, err := p.Runs.Inherit(branch.Name)
	if err := cmp.Or(err, readBranch(ctx, o.Plan, memory)); err != nil {
		return err
	}
	o.Author = p.Checkout.Settings(ctx).Author
	tip, err := fetch(ctx, p.Store, "tip", branch.Tip, o.Author)
	if err != nil {
		return err
	}
	branch.Tip = tip.Hash
	if o.Journal, err = p.journalOf(o.Plan, o.Config, memory); err != nil {
		return err
	}
	defer o.Journal.Close()
	o.Journal.Redact, o.Journal.Sinks = RedactKeys(), append(o.Journal.Sinks, view.Show)
	ctx, cancel := stop.After(ctx, time.Now(), o.Config.Limits.MaxDuration)
	defer cancel()
	return cmp.Or(action(ctx, o), o.Journal.Sync())
}

// forVerification calls use with sandboxes for the final verification of a branch, between runs.
func (p *Project) forVerification(ctx context.Context, o orchestrator.Options, view View, use func(orchestrator.Sandboxes) error) error {
	// A reviewer judges what the browser shows.
	withAgent := o.Config.UI.AgentBrowser.Enabled && o.Config.Verify.Reviews()
	rt, err := p.openRuntime(ctx, runtimeOptions{config: o.Config, withAgent: withAgent, view: view})
	if err != nil {
		return err
	}
	defer rt.close()
	o.Journal.Redact = rt.gateway.Redact
	if err := p.clearUpAfterCrash(ctx); err != nil {
		return err
	}
	return rt.withSandboxes(ctx, o, use)
}

// journalOf opens the journal of the latest run on a plan's branch. If there is none, it records a run that did nothing.
func (p *Project) journalOf(plan *plan.Plan, cfg *config.Config, memory journal.Memory) (*journal.Journal, error) {
	if dir, err := p.Runs.Latest(plan.Branch.Name); err != nil {
		return nil, err
	} else if dir != "" {
		return journal.Open(dir)
	}
	j, err := p.Runs.Create()
	if err != nil {
		return nil, err
	}
	run := &journal.Run{
		Format: journal.Format, ID: journal.NewID(time.Now()), Args: []string{"run", "--branch", plan.Branch.Name}, Mode: ModeScript,
		Source: plan.Source.Name(), Branch: plan.Branch.Name, SafetyLevel: cfg.Safety.Level.String(), TestCommand: plan.List().TestCommand,
	}
	j.Emit(journal.Event{Kind: journal.RunStarted, Run: run, Memory: &memory})
	j.Emit(journal.Event{Kind: journal.RunFinished, Summary: &journal.Summary{State: journal.Incomplete, Branch: run.Branch, Args: run.Args}})
	return j, nil
}
