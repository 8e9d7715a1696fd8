package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/machine"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/orchestrator/autopilot"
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
	o := &autopilotOptions{}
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.args = slices.Clone(args); !o.resume {
				o.args = append(o.args, "--resume")
			}
			return o.run(cmd.Context())
		},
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
	o.changed = flags.Changed
	return cmd, o
}

func (o *autopilotOptions) configure(root string) (*config.Config, error) {
	cfg, err := o.runOptions.configure(root, policy.Strict)
	if err != nil {
		return nil, err
	}
	cfg.Verify.Tests, cfg.Verify.Review = cmp.Or(cfg.Verify.Tests, new(true)), cmp.Or(cfg.Verify.Review, new(true))
	override(&cfg.Autopilot.CreatePR, o.createPR, o.changed("create-pr"))
	override(&cfg.Autopilot.CreatePR, false, o.noCreatePR || o.dryRun)
	return cfg, cfg.Autopilot.Check()
}

func (o *autopilotOptions) run(ctx context.Context) (err error) {
	s, err := findSite(ctx)
	if err != nil {
		return err
	}
	cfg, err := o.configure(s.checkout.Root)
	if err != nil {
		return err
	}
	w := &workshop{site: s, options: &o.runOptions, config: cfg, console: &ui.Console{Out: os.Stdout, Err: os.Stderr, JSON: o.json}, journal: journal.New()}
	defer w.close()
	w.journal.Sinks = append(w.journal.Sinks, w.console.Show)
	if !cfg.Autopilot.Enabled {
		notice(w.journal, "Nothing to do: autopilot.enabled is false")
		return nil
	}
	release, err := s.lock("autopilot")
	if err != nil {
		return err
	}
	defer release()
	defer machine.KeepAwake()()
	defer func() {
		if !o.dryRun {
			notifyFailure(ctx, newNotifier(cfg, s.checkout.Root, "autopilot", w.console), err)
		}
	}()
	pilot, err := o.pilot(ctx, w)
	if err != nil {
		return err
	}
	defer pilot.Shelf.Close()
	state, err := pilot.Fly(ctx)
	return cmp.Or(err, context.Cause(ctx), error(exitCode(state.ExitCode())))
}

func (o *autopilotOptions) pilot(ctx context.Context, w *workshop) (p *autopilot.Pilot, err error) {
	cfg := w.config
	p = &autopilot.Pilot{
		Config: cfg, Checkout: w.checkout, Store: w.store, Author: w.checkout.Settings(ctx).Author, Journal: w.journal, Workshop: w,
		Ask: askUser(bufio.NewScanner(os.Stdin)), DryRun: o.dryRun, Resume: o.resume, WithResearch: o.research,
		AllowFailing: o.allowFailing, ResumeCommand: ui.Ralph(o.again()...),
	}
	if p.Reports, p.OwnReports, err = o.reportsDir(w.checkout.Root, cfg.Autopilot.ReportsDir); err != nil {
		return nil, err
	}
	if err := w.open(); err != nil {
		return nil, err
	}
	u, err := w.findUpstream(ctx, cfg)
	if err != nil {
		return nil, errors.Join(err, u.missing)
	}
	p.Gateway, p.Prompts, p.Base, p.Remote, p.Forge = w.gateway, w.prompts, u.base, u.remote, u.forge
	p.Model, w.missing = autopilot.DetectModel(cfg.Autopilot.Analysis, cfg.Limits.RetryDelay, os.Getenv)
	if cfg.Autopilot.CreatePR && u.missing != nil {
		w.missing = errors.Join(w.missing, fmt.Errorf("%w. With --no-create-pr, the branch stays here", u.missing))
	} else if cfg.Autopilot.CreatePR {
		p.Sender = w.sender(cfg, u, w.journal)
	}
	p.Shelf, err = autopilot.OpenShelf(ctx, w.checkout, cfg.Autopilot.Memory)
	return p, err
}

// CheckBase uses the worktree that the planning agents get next, so the checkout and the setup are paid for once.
func (w *workshop) CheckBase(ctx context.Context) (err error) {
	last, err := w.runs.Last("")
	if err != nil {
		return err
	}
	spare, err := w.equipment.reserveSpare()
	if err != nil {
		return err
	}
	defer spare.close(&err)
	// Making a crew changes its journal's settings, and autopilot's journal keeps its own.
	crew := spare.equipment.crew(journal.New())
	crew.Journal = w.journal
	if err := spare.open(ctx, crew, w.checkout.Head, "planning", repo.DefaultIdentity); err != nil {
		return err
	} else if err := crew.Seed(ctx, spare.head); err != nil {
		return err
	}
	return crew.CheckBase(ctx, spare.worktree, spare.head, last.Passed)
}

// reportsDir takes the flag from the working directory, and the key from the root.
// The repository's own links may not lead out of it, since a report's text leaves the machine.
// own is false where a link in the repository, or its file without trust, chose the folder.
func (o *autopilotOptions) reportsDir(root, configured string) (_ string, own bool, _ error) {
	dir := filepath.Join(root, configured)
	if o.reports != "" || filepath.IsAbs(configured) {
		dir, _ = filepath.Abs(cmp.Or(o.reports, configured)) // The working directory is known to exist.
	}
	target, err := filepath.EvalSymlinks(dir)
	inside := func(path string) bool { return strings.HasPrefix(path+"/", root+"/") }
	switch {
	case err != nil && o.reports != "":
		return "", false, fmt.Errorf("--reports: %w", err)
	case err == nil && inside(dir) && !inside(target):
		return "", false, fmt.Errorf("%s is a link that leads out of the repository: to read the reports there, pass --reports %s", dir, ui.Command(target))
	case err != nil, inside(dir) && target != dir:
		return cmp.Or(target, dir), false, nil
	case o.reports != "", target == filepath.Join(root, "reports"):
		return target, true, nil
	}
	own, err = config.Vouched(config.Request{Root: root, Getenv: os.Getenv, Trust: o.trust}, "autopilot.reports_dir")
	return target, own, err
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
