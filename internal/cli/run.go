package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/config"
	"ralph/internal/tasks"
	"ralph/internal/ui"
	"ralph/policy"
)

// epicOfBranch is the value of a bare --beads.
const epicOfBranch = "auto"

type runOptions struct {
	agentFlags
	path, prompt, beads, branch string
	dryRun, json                bool
	carryOn, overnight          bool
	resetCircuit, noHooks       bool
	review, allowFailing        bool
	createPR                    bool
	mode                        string
	workers                     int
	limits                      config.Limits
	spend                       spendFlags

	// args is the command line as it was typed.
	args    []string
	changed func(flag string) bool
}

func newRunCommand(args []string) *cobra.Command {
	o := &runOptions{args: args}
	cmd := &cobra.Command{
		Use:     "run [PATH]",
		Aliases: []string{"start"},
		Short:   "Work through a task list, and land each verified task as a commit",
		Long: `Work through a task list. Each task goes to an agent in a fresh container, and
lands on the run branch once the gates pass on it. The same command carries a run on.

PATH is a task file, or a folder with prd.json. The default is .ralph/prd.json,
then prd.json, then Beads.

Exit codes: 0 all done, 1 error, 2 a limit was reached, 3 tasks remain failed or
blocked, 130 interrupted, 143 terminated.`,
		Args: cobra.MaximumNArgs(1),
		RunE: inProject(o.run),
	}
	o.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.prompt, "prompt", "", "loop on the prompt in this `FILE`, in place of a task list")
	flags.StringVar(&o.beads, "beads", "", "take the tasks from Beads: the current branch's epic, or --beads=`EPIC`")
	flags.Lookup("beads").NoOptDefVal = epicOfBranch
	flags.StringVar(&o.branch, "branch", "", "branch to commit to (default: the list's branchName, or ralph/<name>)")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the plan, and start and write nothing")
	flags.BoolVar(&o.carryOn, "continue", false, "insist that there is a run to carry on")
	flags.BoolVar(&o.overnight, "overnight", false, "run in script mode, at the moderate safety level or above")
	choice(cmd, &o.mode, "mode", "a fresh conversation for each iteration (the default), one for all, or by the size of the run",
		[]string{app.ModeScript, app.ModeHook, app.ModeAuto})
	flags.BoolVar(&o.createPR, "create-pr", false, "push the branch and open a pull request, as a draft if the run is unfinished")
	o.registerLoop(cmd)
	return cmd
}

// registerLoop adds the flags of every command that works through tasks.
func (o *runOptions) registerLoop(cmd *cobra.Command) {
	flags := cmd.Flags()
	o.changed = flags.Changed
	flags.BoolVar(&o.json, "json", false, "print one JSON event a line")
	flags.IntVar(&o.workers, "parallel", 1, "work on up to `N` tasks at once")
	flags.IntVar(&o.limits.MaxIterations, "max-iterations", 50, "stop after `N` iterations")
	flags.IntVar(&o.limits.CallsPerHour, "calls", 100, "start at most `N` agents an hour")
	o.spend.register(cmd)
	flags.BoolVar(&o.review, "review", true, "have a reviewer approve each task; with =false, only where the tests leave doubt")
	flags.BoolVar(&o.allowFailing, "allow-failing", false, "start although a gate fails already")
	flags.BoolVar(&o.resetCircuit, "reset-circuit", false, "close the circuit breaker first")
	flags.BoolVar(&o.noHooks, "no-hooks", false, "run none of the configured hooks")
}

func (o *runOptions) configure(root string, level policy.Level) (*config.Config, error) {
	switch given := o.limits; {
	case given.MaxIterations < 1:
		return nil, errors.New("--max-iterations must be 1 or more")
	case given.CallsPerHour < 1:
		return nil, errors.New("--calls must be 1 or more")
	case !slices.Contains([]string{"", app.ModeScript, app.ModeHook, app.ModeAuto}, o.mode):
		return nil, fmt.Errorf("there is no mode %q: choose script, hook or auto", o.mode)
	case o.workers < 1 || o.workers > app.MaxWorkers:
		return nil, fmt.Errorf("--parallel must be from 1 to %d", app.MaxWorkers)
	}
	cfg, err := o.agentFlags.configure(root, level)
	if err != nil {
		return nil, err
	}
	override(&cfg.Limits.MaxIterations, o.limits.MaxIterations, o.changed("max-iterations"))
	override(&cfg.Limits.CallsPerHour, o.limits.CallsPerHour, o.changed("calls"))
	override(&cfg.Safety.Level, max(cfg.Safety.Level, policy.Moderate), o.overnight)
	override(&cfg.Verify.Review, &o.review, o.changed("review"))
	override(&cfg.Hooks, config.Hooks{}, o.noHooks)
	return cfg, o.spend.apply(&cfg.Limits)
}

func override[T any](setting *T, value T, given bool) {
	if given {
		*setting = value
	}
}

// again is the command line that carries the run on.
func (o *runOptions) again() []string {
	return slices.DeleteFunc(slices.Clone(o.args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "--dry-run" || name == "--reset-circuit"
	})
}

func (o *runOptions) run(ctx context.Context, p *app.Project, paths []string) error {
	o.path = strings.Join(paths, "")
	cfg, err := o.configure(p.Checkout.Root, policy.Moderate)
	if err != nil {
		return err
	}
	options := o.forApp(cfg)
	if o.dryRun {
		document, err := p.DryRun(ctx, options)
		if err == nil && o.json {
			ui.WriteJSON(os.Stdout, document)
		} else if err == nil {
			ui.Say(os.Stdout, document.String())
		}
		return err
	}
	summary, err := p.Run(ctx, options, newTerminal(o.json))
	return cmp.Or(err, error(exitCode(summary.State.ExitCode())))
}

func (o *runOptions) forApp(cfg *config.Config) app.RunOptions {
	request := tasks.Request{Path: o.path, Prompt: o.prompt, Beads: o.beads != ""}
	override(&request.Epic, o.beads, o.beads != epicOfBranch)
	return app.RunOptions{
		Config: cfg, Tasks: request, Branch: o.branch, Workers: o.workers, Mode: o.mode, Overnight: o.overnight, Args: o.again(),
		AllowFailing: o.allowFailing, ResetCircuit: o.resetCircuit, Continue: o.carryOn, CreatePR: o.createPR,
	}
}
