package app

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ralph/internal/agent"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

// DryRun says what Run would do, and starts and writes nothing.
func (p *Project) DryRun(ctx context.Context, o RunOptions) (ui.DryRun, error) {
	cfg := o.Config
	plan, memory, err := p.planFor(ctx, o)
	if err != nil {
		return ui.DryRun{}, err
	} else if err := cmp.Or(plan.ReadBranch(ctx, memory), plan.Branch.CheckDiverged()); err != nil {
		return ui.DryRun{}, err
	}
	standing := plan.Standing(memory)
	rounds := plan.Rounds(standing, o.Workers)
	planned := func(i int) ui.PlannedTask {
		task := plan.List().Tasks[i]
		return ui.PlannedTask{
			ID: task.ID, Title: task.Title, Done: standing[i].State == journal.Done,
			DependsOn: append([]string{}, task.DependsOn...), Priority: task.Priority,
		}
	}
	done, running, held := []ui.PlannedTask{}, []ui.PlannedTask{}, []ui.PlannedTask{}
	runs := make([]bool, len(standing))
	for round, indexes := range rounds {
		for worker, i := range indexes {
			task := planned(i)
			task.Round, task.Worker, runs[i] = round+1, worker+1, true
			running = append(running, task)
		}
	}
	for i, stands := range standing {
		switch task := planned(i); {
		case task.Done:
			done = append(done, task)
		case !runs[i]:
			task.Held = "it depends on a task that failed or is blocked"
			if stands.State != journal.Pending {
				task.Held = strings.TrimSuffix(string(stands.State)+": "+stands.Reason, ": ")
			}
			held = append(held, task)
		}
	}
	// A dry run needs no agent, so one that cannot be made is taken to resume.
	backend, _ := agent.New(agent.Settings{Backend: cmp.Or(cfg.Roles.Implement.Backend, cfg.Agent.Backend), Command: cfg.Agent.Command})
	mode, why := o.chooseMode(backend, plan, memory)
	if why != "" {
		plan.Notices = append(plan.Notices, why)
	}
	return ui.DryRun{
		Mode: mode, SafetyLevel: cfg.Safety.Level.String(), Branch: plan.Branch.Name, MaxIterations: cfg.Limits.MaxIterations,
		Tasks: append(done, slices.Concat(running, held)...), Workers: o.Workers, Notices: plan.Notices, Args: o.Args,
		Estimate: ui.NewEstimate(memory.History, len(running), len(rounds), cfg.Verify.Reviews()),
	}, nil
}
