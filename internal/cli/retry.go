package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

type retryOptions struct {
	branch    string
	allowDeps bool
}

func newRetryCommand() *cobra.Command {
	var o retryOptions
	cmd := &cobra.Command{
		Use:   "retry [TASK...]",
		Short: "Give failed and blocked tasks a new set of attempts",
		Long: `Give the named tasks, or all that failed or are blocked, a new set of attempts.
Their work is kept. A run that is under way picks them up, and otherwise the next one does.`,
		RunE: func(cmd *cobra.Command, ids []string) error { return o.run(cmd.Context(), ids) },
	}
	cmd.Flags().BoolVar(&o.allowDeps, "allow-deps", false, "approve the change of dependencies that blocked the named tasks")
	branchFlag(cmd, &o.branch)
	return cmd
}

func (o *retryOptions) run(ctx context.Context, ids []string) error {
	if o.allowDeps && len(ids) == 0 {
		return errors.New("--allow-deps needs the task whose dependencies you approve: `ralph status` lists them")
	}
	p, err := app.OpenProject(ctx, ".")
	if err != nil {
		return err
	}
	dir, err := p.LatestDir(o.branch)
	if err != nil {
		return err
	}
	j, err := journal.Open(dir)
	if err != nil {
		return err
	}
	defer j.Close()
	var requests []journal.Event
	var again []string
	var open bool
	j.View(func(state *journal.State) {
		requests, err = o.requests(state, ids)
		again, open = state.Run.Args, state.State == journal.Running
	})
	if err != nil {
		return err
	} else if len(requests) == 0 {
		ui.Say(os.Stdout, "No task has failed or is blocked")
		return nil
	}
	j.Sinks = append(j.Sinks, func(e journal.Event) {
		if e.Kind == journal.TaskRetried {
			ui.Say(os.Stdout, ui.Describe(e))
		}
	})
	for _, request := range requests {
		j.Emit(request)
	}
	if err := j.Sync(); err != nil {
		return err
	}
	// The run that holds the lock may be on another branch.
	if _, live := p.Running(); !live || !open {
		ui.Say(os.Stdout, "Carry on: "+ui.Ralph(again...))
	}
	return nil
}

func (o *retryOptions) requests(state *journal.State, ids []string) (requests []journal.Event, err error) {
	all := state.Tasks()
	for _, id := range ids {
		if !slices.ContainsFunc(all, func(task journal.Task) bool { return task.ID == id }) {
			return nil, fmt.Errorf("the run has no task %q: `ralph status` lists them", id)
		}
	}
	for _, task := range all {
		named := slices.Contains(ids, task.ID)
		parked := task.State == journal.Failed || task.State == journal.Blocked
		switch {
		case named && task.HeldByList:
			return nil, fmt.Errorf("the task list itself holds %s back (%s): change that there", task.ID, task.Reason)
		case named && !parked:
			return nil, fmt.Errorf("task %s is %s: only one that failed or is blocked can be retried", task.ID, task.State)
		case named && o.allowDeps && !task.NeedsApproval:
			return nil, fmt.Errorf("task %s is not waiting for dependencies to be approved: leave out --allow-deps", task.ID)
		case named || len(ids) == 0 && parked && !task.HeldByList:
			request := journal.Event{Kind: journal.TaskRetried, Task: task.ID, Key: task.Key}
			override(&request.Deps, state.Records[task.Key].Deps, o.allowDeps)
			requests = append(requests, request)
		}
	}
	return requests, nil
}
