package cli

import (
	"context"

	"github.com/spf13/cobra"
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
	p, last, cfg, err := o.openLastRun(ctx, o.branch)
	if err != nil {
		return err
	}
	return p.PullRequest(ctx, cfg, last, newTerminal(false))
}
