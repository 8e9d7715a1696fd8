package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/machine"
	"ralph/internal/ui"
	"ralph/orchestrator/autopilot"
)

// AutopilotOptions says where autopilot finds its reports, and how far it takes one.
type AutopilotOptions struct {
	// Run is for the run of a report's tasks. Autopilot chooses its tasks and its branch.
	Run RunOptions
	// Reports, if set, overrides autopilot.reports_dir. Trust accepts that key from the repository's file.
	Reports string
	Trust   bool

	DryRun, Resume, WithResearch bool
	// AskUser puts a question to the user, where autopilot.prd.mode is interactive.
	AskUser func(ctx context.Context, question string) (string, error)
}

// Autopilot takes the newest report to a pull request, and returns how that ended. The error is nil if the reason has been shown.
func (p *Project) Autopilot(ctx context.Context, o AutopilotOptions, view View) (state journal.RunState, err error) {
	cfg, j := o.Run.Config, journalFor(view)
	if !cfg.Autopilot.Enabled {
		j.Notice(journal.Tag{}, "Nothing to do: autopilot.enabled is false")
		return journal.Complete, nil
	}
	release, err := p.lock("autopilot")
	if err != nil {
		return state, err
	}
	defer release()
	defer machine.KeepAwake()()
	if !o.DryRun {
		defer func() { notifyFailure(ctx, p.newNotifier(cfg, "autopilot", view), err) }()
	}
	options := autopilot.Options{
		Config: cfg, Checkout: p.Checkout, Store: p.Store, Author: p.Checkout.Settings(ctx).Author, Journal: j, AskUser: o.AskUser,
		DryRun: o.DryRun, Resume: o.Resume, WithResearch: o.WithResearch,
		AllowFailing: o.Run.AllowFailing, ResumeCommand: ui.Ralph(o.Run.Args...),
	}
	if options.Reports, options.OwnReports, err = o.reportsDir(p.Checkout.Root, cfg.Autopilot.ReportsDir); err != nil {
		return state, err
	} else if options.Gateway, err = newGateway(cfg); err != nil {
		return state, err
	} else if options.Prompts, err = p.loadPrompts(); err != nil {
		return state, err
	}
	j.Redact = options.Gateway.Redact
	u, err := p.findUpstream(ctx, cfg)
	if err != nil {
		return state, errors.Join(err, u.missing)
	}
	agents := &autopilotAgents{project: p, opts: o.Run, view: view, journal: j, gateway: options.Gateway}
	defer func() { agents.runtime.close() }()
	options.Agents, options.Base, options.Remote, options.Forge = agents, u.base, u.remote, u.forge
	options.Model, agents.missing = autopilot.DetectModel(cfg.Autopilot.Analysis, cfg.Limits.RetryDelay, os.Getenv)
	if cfg.Autopilot.CreatePR && u.missing != nil {
		agents.missing = errors.Join(agents.missing, fmt.Errorf("%w. With --no-create-pr, the branch stays here", u.missing))
	} else if cfg.Autopilot.CreatePR {
		options.Sender = p.sender(cfg, u, j)
	}
	if options.Files, err = autopilot.OpenFiles(ctx, p.Checkout, cfg.Autopilot.Memory); err != nil {
		return state, err
	}
	defer options.Files.Close()
	return autopilot.Run(ctx, options)
}

// reportsDir takes the flag from the working directory, and the key from the root.
// The repository's own links may not lead out of it, since a report's text leaves the machine.
// own is false where a link in the repository, or its file without trust, chose the folder.
func (o AutopilotOptions) reportsDir(root, configured string) (_ string, own bool, _ error) {
	dir := filepath.Join(root, configured)
	if o.Reports != "" || filepath.IsAbs(configured) {
		dir, _ = filepath.Abs(cmp.Or(o.Reports, configured)) // The working directory is known to exist.
	}
	target, err := filepath.EvalSymlinks(dir)
	inside := func(path string) bool { return strings.HasPrefix(path+"/", root+"/") }
	switch {
	case err != nil && o.Reports != "":
		return "", false, fmt.Errorf("--reports: %w", err)
	case err == nil && inside(dir) && !inside(target):
		return "", false, fmt.Errorf("%s is a link that leads out of the repository: to read the reports there, pass --reports %s",
			dir, ui.Command(target))
	case err != nil, inside(dir) && target != dir:
		return cmp.Or(target, dir), false, nil
	case o.Reports != "", target == filepath.Join(root, "reports"):
		return target, true, nil
	}
	own, err = config.Vouched(config.Request{Root: root, Getenv: os.Getenv, Trust: o.Trust}, "autopilot.reports_dir")
	return target, own, err
}
