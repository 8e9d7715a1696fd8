package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"ralph/internal/config"
	"ralph/internal/forge"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator"
	"ralph/orchestrator/autopilot"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/pullrequest"
)

// PullRequest pushes the branch of a run that has ended, and opens or updates its pull request.
// If somebody has changed the branch since ralph verified it, it is verified first.
func (p *Project) PullRequest(ctx context.Context, cfg *config.Config, last *journal.State, view View) error {
	if last.State == journal.NotStarted {
		return fmt.Errorf("there has been no such run in this checkout, so %w: start one with `ralph run --create-pr`",
			pullrequest.ErrNothingToSend)
	}
	sender, err := p.senderFor(ctx, cfg, last.Run.Branch, view)
	if err != nil {
		return err
	}
	unverified, err := plan.FollowBranch(ctx, p.Checkout, p.Store, last)
	if err == nil && unverified {
		o := orchestrator.Options{Config: cfg}
		if o.Plan, err = p.planOf(ctx, last); err != nil {
			// The gates do not need the list, which autopilot archives and people delete.
			o.Plan = plan.WithoutList(p.Checkout, p.Store, last.Run.Branch, last.Run.TestCommand)
		}
		err = p.betweenRuns(ctx, o, view, func(ctx context.Context, o orchestrator.Options) error {
			return p.forVerification(ctx, o, view, func(s orchestrator.Sandboxes) error { return orchestrator.VerifyTip(ctx, o, s) })
		})
	}
	if err != nil {
		return err
	}
	return p.deliver(ctx, cfg, sender, last.Run.Branch)
}

// upstream is where a checkout's work is meant to go, as far as that is known.
type upstream struct {
	base string
	// remote and forge are nil if there is none, and missing then says why.
	remote  *repo.Remote
	forge   *forge.Forge
	missing error
}

func (p *Project) findUpstream(ctx context.Context, cfg *config.Config) (u upstream, err error) {
	u.base = cfg.Git.BaseBranch
	if u.remote, u.missing = p.Checkout.Remote(ctx, cfg.Git.Remote); errors.Is(u.missing, repo.ErrNoRemote) {
		return u, nil
	} else if u.missing != nil {
		return u, u.missing
	}
	u.forge, u.missing = forge.Open(ctx, forge.Options{
		Remote: u.remote.URL, Kind: cfg.PR.Forge, Getenv: os.Getenv, RetryDelay: cfg.Limits.RetryDelay,
	})
	if u.missing == nil {
		u.remote.Token = u.forge.Token
	}
	if u.base == "" {
		u.base, err = u.remote.DefaultBranch(ctx)
	}
	return u, err
}

func (p *Project) sender(cfg *config.Config, u upstream, j *journal.Journal) *pullrequest.Sender {
	return &pullrequest.Sender{
		Checkout: p.Checkout, Store: p.Store, Runs: p.Runs, Remote: u.remote, Forge: u.forge, Base: u.base, Config: cfg.PR, Journal: j,
	}
}

// senderFor finds what would keep a branch from its pull request, before any work is done for it.
func (p *Project) senderFor(ctx context.Context, cfg *config.Config, branch string, view View) (*pullrequest.Sender, error) {
	u, err := p.findUpstream(ctx, cfg)
	if err != nil || u.missing != nil {
		return nil, cmp.Or(u.missing, err)
	}
	sender := p.sender(cfg, u, journalFor(view))
	return sender, cmp.Or(sender.CheckBranch(branch), u.forge.Check(ctx))
}

// deliver opens or updates a branch's pull request.
func (p *Project) deliver(ctx context.Context, cfg *config.Config, sender *pullrequest.Sender, branch string) error {
	release, err := p.lock(branch)
	if err != nil {
		return err
	}
	defer release()
	files, err := autopilot.OpenFiles(ctx, p.Checkout, cfg.Autopilot.Memory)
	if err != nil {
		return err
	}
	defer files.Close()
	return files.Deliver(ctx, sender, branch)
}
