package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/config"
	"ralph/internal/ui"
	"ralph/policy"
)

type autopilotOptions struct {
	runOptions
	reports                      string
	noCreatePR, resume, research bool
}

func newAutopilotCommand(args []string) *cobra.Command {
	cmd, _ := autopilotCommand(args)
	return cmd
}

// autopilotCommand also returns the options that the command's flags fill in.
func autopilotCommand(args []string) (*cobra.Command, *autopilotOptions) {
	o := &autopilotOptions{args: slices.Clone(args)}
	cmd := &cobra.Command{
		Use:   "autopilot",
		Short: "Take the newest report to a verified pull request",
		Long: `Take the newest report that is still to do, have a model choose its first item,
plan that on a new branch, work through the tasks at the strict safety level, and
open a pull request.

A run that was killed or interrupted is carried on first. One that stopped at an
error or a limit is carried on when its report is next. One that opened a draft,
left tasks failed or blocked, or got no valid answer from a model needs --resume.

Exit codes are those of ralph run. With nothing to do it exits 0.`,
		Args: cobra.NoArgs,
		RunE: inProject(o.run),
	}
	o.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.reports, "reports", "", "`DIR` with the reports (default: autopilot.reports_dir, or reports)")
	flags.BoolVar(&o.dryRun, "dry-run", false, "stop after the analysis, and leave the report to do")
	flags.BoolVar(&o.createPR, "create-pr", false, "open a pull request, whatever autopilot.create_pr says")
	flags.BoolVar(&o.noCreatePR, "no-create-pr", false, "keep the branch here, and push nothing")
	flags.BoolVar(&o.resume, "resume", false, "carry on the last unfinished run, however it stopped, and start no new one")
	flags.BoolVar(&o.research, "with-research", false, "have three researchers gather context for the PRD")
	cmd.MarkFlagsMutuallyExclusive("create-pr", "no-create-pr")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "resume")
	o.registerLoop(cmd)
	return cmd, o
}

func (o *autopilotOptions) configure(root string) (*config.Config, error) {
	cfg, err := o.runOptions.configure(root, policy.Strict)
	if err != nil {
		return nil, err
	}
	cfg.Verify.Tests = cmp.Or(cfg.Verify.Tests, new(true))
	override(&cfg.Autopilot.CreatePR, o.createPR, o.changed("create-pr"))
	override(&cfg.Autopilot.CreatePR, false, o.noCreatePR || o.dryRun)
	return cfg, cfg.Autopilot.Check()
}

func (o *autopilotOptions) run(ctx context.Context, p *app.Project, _ []string) error {
	if !o.resume {
		o.args = append(o.args, "--resume")
	}
	cfg, err := o.configure(p.Checkout.Root)
	if err != nil {
		return err
	}
	state, err := p.Autopilot(ctx, app.AutopilotOptions{
		Run: o.forApp(cfg), Reports: o.reports, Trust: o.trust, DryRun: o.dryRun, Resume: o.resume, WithResearch: o.research,
		AskUser: askUser(bufio.NewScanner(os.Stdin)),
	}, newTerminal(o.json))
	return cmp.Or(err, context.Cause(ctx), error(exitCode(state.ExitCode())))
}

// askUser returns a function that shows a question, and reads a line for its answer.
func askUser(input *bufio.Scanner) func(context.Context, string) (string, error) {
	return func(ctx context.Context, question string) (string, error) {
		ui.Say(os.Stderr, question+"\nYour answer, or an empty line to leave it to the agent:")
		answered := make(chan bool, 1)
		go func() { answered <- input.Scan() }()
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case ok := <-answered:
			if !ok {
				return "", errors.New("autopilot.prd.mode is interactive, and no answer came: " +
					"carry on in a terminal, or set the mode to autonomous")
			}
			return strings.TrimSpace(input.Text()), nil
		}
	}
}
