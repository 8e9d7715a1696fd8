package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"ralph/internal/config"
	"ralph/internal/forge"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/ui"
	"ralph/orchestrator"
	"ralph/orchestrator/autopilot"
	"ralph/orchestrator/pullrequest"
)

type prOptions struct {
	sandboxFlags
	branch string
}

func newPRCommand() *cobra.Command {
	var o prOptions
	cmd := &cobra.Command{
		Use:   "pr",
		Short: "Push the latest run's branch, and open or update its pull request",
		Long: `Push the latest run's branch, and open a pull request on GitHub, GitLab or Gitea,
or update the one that is open. An unfinished run gives a draft that says what is missing.
If somebody has changed the branch since ralph verified it, the gates run on it first.

The token comes from GH_TOKEN or a signed-in gh, from GITLAB_TOKEN, or from GITEA_TOKEN.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	branchFlag(cmd, &o.branch)
	o.register(cmd)
	return cmd
}

func (o *prOptions) run(ctx context.Context) error {
	s, err := findSite(ctx)
	if err != nil {
		return err
	}
	last, err := s.runs.Last(o.branch)
	if err != nil {
		return err
	} else if last.State == journal.NotStarted {
		return fmt.Errorf("there has been no such run in this checkout, so %w: start one with `ralph run --create-pr`", pullrequest.ErrNothingToSend)
	}
	cfg, err := o.configureLike(s.checkout.Root, last.Run)
	if err != nil {
		return err
	}
	sender, err := s.senderFor(ctx, cfg, last.Run.Branch, &ui.Console{Out: os.Stdout, Err: os.Stderr})
	if err != nil {
		return err
	}
	if unverified, err := orchestrator.FollowBranch(ctx, s.checkout, s.store, last); err != nil {
		return err
	} else if unverified {
		plan, err := s.planOf(ctx, last)
		if err != nil {
			// The gates do not need the list, which autopilot archives and people delete.
			plan = &orchestrator.Plan{Checkout: s.checkout, Store: s.store, List: &tasks.List{TestCommand: last.Run.TestCommand}}
			plan.Branch.Name = last.Run.Branch
		}
		if err := s.betweenRuns(ctx, cfg, plan, func(ctx context.Context, run *orchestrator.Run) error { return run.VerifyTip(ctx) }); err != nil {
			return err
		}
	}
	return s.deliver(ctx, cfg, sender, last.Run.Branch)
}

// upstream is where a checkout's work is meant to go, as far as that is known.
type upstream struct {
	base string
	// remote and forge are nil if there is none, and missing then says why.
	remote  *repo.Remote
	forge   *forge.Forge
	missing error
}

func (s *site) findUpstream(ctx context.Context, cfg *config.Config) (u upstream, err error) {
	u.base = cfg.Git.BaseBranch
	if u.remote, u.missing = s.checkout.Remote(ctx, cfg.Git.Remote); errors.Is(u.missing, repo.ErrNoRemote) {
		return u, nil
	} else if u.missing != nil {
		return u, u.missing
	}
	u.forge, u.missing = forge.Open(ctx, forge.Options{Remote: u.remote.URL, Kind: cfg.PR.Forge, Getenv: os.Getenv, RetryDelay: cfg.Limits.RetryDelay})
	if u.missing == nil {
		u.remote.Token = u.forge.Token
	}
	if u.base == "" {
		u.base, err = u.remote.DefaultBranch(ctx)
	}
	return u, err
}

func (s *site) sender(cfg *config.Config, u upstream, j *journal.Journal) *pullrequest.Sender {
	return &pullrequest.Sender{Checkout: s.checkout, Store: s.store, Runs: s.runs, Remote: u.remote, Forge: u.forge, Base: u.base, Config: cfg.PR, Journal: j}
}

// senderFor finds what would keep a branch from its pull request, before any work is done for it.
func (s *site) senderFor(ctx context.Context, cfg *config.Config, branch string, console *ui.Console) (*pullrequest.Sender, error) {
	u, err := s.findUpstream(ctx, cfg)
	if err != nil || u.missing != nil {
		return nil, cmp.Or(u.missing, err)
	}
	j := journal.New()
	j.Redact, j.Sinks = redactKeys(), append(j.Sinks, console.Show)
	sender := s.sender(cfg, u, j)
	return sender, cmp.Or(sender.CheckBranch(branch), u.forge.Check(ctx))
}

// deliver opens or updates a branch's pull request.
func (s *site) deliver(ctx context.Context, cfg *config.Config, sender *pullrequest.Sender, branch string) error {
	release, err := s.lock(branch)
	if err != nil {
		return err
	}
	defer release()
	shelf, err := autopilot.OpenShelf(ctx, s.checkout, cfg.Autopilot.Memory)
	if err != nil {
		return err
	}
	defer shelf.Close()
	return shelf.Deliver(ctx, sender, branch)
}
