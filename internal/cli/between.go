package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/ui"
	"ralph/orchestrator"
	"ralph/policy"
)

// configureLike is configure with the safety level, engine and image of an earlier run, unless flags name others.
func (f sandboxFlags) configureLike(root string, run journal.Run) (*config.Config, error) {
	engine, _, _ := strings.Cut(run.Engine, " ")
	f.level, f.engine, f.image = cmp.Or(f.level, run.SafetyLevel), cmp.Or(f.engine, engine), cmp.Or(f.image, run.Image)
	return f.configure(root, policy.Moderate)
}

// planOf opens the task list that a run had.
func (s *site) planOf(ctx context.Context, last *journal.State) (*orchestrator.Plan, error) {
	request := tasks.Request{Dir: s.checkout.Root, Root: s.checkout.Root}
	if epic, found := strings.CutPrefix(last.Run.Source, "epic "); found && filepath.Ext(epic) != ".json" && filepath.Ext(epic) != ".md" {
		request.Epic = epic
	} else if slices.ContainsFunc(last.Run.Args, func(arg string) bool { return strings.HasPrefix(arg+"=", "--prompt=") }) {
		request.Prompt = last.Run.Source
	} else {
		request.Path = last.Run.Source
	}
	source, err := tasks.Open(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("the tasks of the latest run: %w", err)
	}
	plan, err := orchestrator.NewPlan(ctx, s.checkout, s.store, source, last.Run.Branch, "")
	// Autopilot works from its own copy of a list that only the branch has.
	if err == nil && last.TaskFile != "" && last.TaskFile != plan.File.Path {
		plan.File = repo.File{Path: last.TaskFile, Tracked: true}
	}
	return plan, err
}

// betweenRuns does something to a plan's branch while no run is under way. Its events go to the journal of
// the branch's latest run. It needs an engine only if the action opens the run.
func (s *site) betweenRuns(
	ctx context.Context, cfg *config.Config, plan *orchestrator.Plan, action func(context.Context, *orchestrator.Run) error,
) (err error) {
	release, err := s.lock(plan.Branch.Name)
	if err != nil {
		return err
	}
	defer release()
	releaseBranch, err := s.lockBranch(plan.Branch.Name)
	if err != nil {
		return err
	}
	defer releaseBranch()
	_, memory, err := s.runs.Inherit(plan.Branch.Name)
	if err := cmp.Or(err, s.readBranch(ctx, plan, memory)); err != nil {
		return err
	}
	author := s.checkout.Settings(ctx).Author
	tip, err := s.fetch(ctx, "tip", plan.Branch.Tip, author)
	if err != nil {
		return err
	}
	plan.Branch.Tip = tip.Hash
	j, err := s.journalOf(plan, cfg, memory)
	if err != nil {
		return err
	}
	defer j.Close()
	l := &launch{site: s, config: cfg, plan: plan, console: &ui.Console{Out: os.Stdout, Err: os.Stderr}}
	j.Redact, j.Sinks = redactKeys(), append(j.Sinks, l.console.Show)
	run := &orchestrator.Run{Crew: &orchestrator.Crew{Config: cfg, Journal: j}, Plan: plan, Author: author, Workers: 1}
	run.Open = func(ctx context.Context) (err error) {
		// A reviewer judges what the browser shows.
		withAgent := cfg.UI.AgentBrowser.Enabled && config.On(cfg.Verify.Review)
		if l.equipment, err = s.equip(ctx, cfg, withAgent, l.console.Show); err != nil {
			return err
		}
		run.Crew = l.equipment.crew(j)
		if run.Prompts, err = loadPrompts(s.checkout.Root); err != nil {
			return err
		}
		return cmp.Or(s.clearUpAfterCrash(ctx), l.open(ctx, run, func() []string { return nil }))
	}
	ctx, cancel := context.WithTimeout(ctx, cfg.Limits.MaxDuration)
	defer cancel()
	err = action(ctx, run)
	if l.equipment != nil {
		l.equipment.engine.Close()
	}
	return cmp.Or(err, j.Sync())
}

// journalOf opens the journal of the latest run on a plan's branch. If there is none, it records a run that did nothing.
func (s *site) journalOf(plan *orchestrator.Plan, cfg *config.Config, memory journal.Memory) (*journal.Journal, error) {
	if dir, err := s.runs.Latest(plan.Branch.Name); err != nil {
		return nil, err
	} else if dir != "" {
		return journal.Open(dir)
	}
	j, err := s.runs.Create()
	if err != nil {
		return nil, err
	}
	run := &journal.Run{
		Format: journal.Format, ID: journal.NewID(time.Now()), Args: []string{"run", "--branch", plan.Branch.Name}, Mode: modeScript,
		Source: plan.Source.Name(), Branch: plan.Branch.Name, SafetyLevel: cfg.Safety.Level.String(), TestCommand: plan.List.TestCommand,
	}
	j.Emit(journal.Event{Kind: journal.RunStarted, Run: run, Memory: &memory})
	j.Emit(journal.Event{Kind: journal.RunFinished, Summary: &journal.Summary{State: journal.Incomplete, Branch: run.Branch, Args: run.Args}})
	return j, nil
}
