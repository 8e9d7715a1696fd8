package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"ralph/internal/gateway"
	"ralph/internal/ui"
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/sandbox/guest"
)

func newExecCommand() *cobra.Command {
	var flags sandboxFlags
	var spend spendFlags
	cmd := &cobra.Command{
		Use:   "exec [flags] -- CMD [ARG...]",
		Short: "Run one command in the sandbox, as an agent would",
		Long: `Run one command in the sandbox, on a copy of HEAD that is set up as an agent's is.
Its input, output and exit code are passed on, and no change is kept.`,
		RunE: func(cmd *cobra.Command, args []string) error { return runExec(cmd.Context(), flags, spend, args) },
	}
	flags.register(cmd)
	spend.register(cmd)
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func runExec(ctx context.Context, flags sandboxFlags, spend spendFlags, args []string) error {
	if len(args) == 0 {
		return errors.New("name the command to run, as in `ralph exec -- go test ./...`")
	}
	s, err := findSite(ctx)
	if err != nil {
		return err
	}
	cfg, err := flags.configure(s.checkout.Root, policy.Moderate)
	if err != nil {
		return err
	}
	if err := spend.apply(&cfg.Limits); err != nil {
		return err
	}
	uncommitted := background(func() []string { return s.leftOut(ctx, "") })
	var result worktree.Result
	err = s.withSpare(ctx, cfg, false, onStderr(), func(spare *spare) error {
		noteLeftOut(spare.crew.Journal, uncommitted())
		ctx, cancel := spare.crew.WithDeadline(ctx)
		defer cancel()
		defer waitForReaderUntil(ctx)()
		return spare.run(ctx, func(box *worktree.Container) (err error) {
			result, err = box.Run(ctx, worktree.Job{
				Step: policy.StepAgent, Args: args, Model: &gateway.Needs{}, Timeout: cfg.Agent.Timeout,
				IO: guest.IO{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr},
			})
			return err
		})
	})
	if err != nil {
		return err
	}
	if result.Killed != "" || result.NotStarted != "" {
		ui.SayError(os.Stderr, args[0]+" "+result.Failure())
	}
	return exitCode(result.Code)
}
