package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/ui"
	"ralph/orchestrator/stop"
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
	p, err := app.OpenProject(ctx, ".")
	if err != nil {
		return err
	}
	cfg, err := flags.configure(p.Checkout.Root, policy.Moderate)
	if err != nil {
		return err
	}
	if err := spend.apply(&cfg.Limits); err != nil {
		return err
	}
	// Standard output is the command's alone.
	scratch, err := p.OpenScratch(ctx, cfg, false, &terminal{console: ui.Console{Out: os.Stderr, Err: os.Stderr}})
	if err != nil {
		return err
	}
	ctx, cancel := stop.After(ctx, time.Now(), cfg.Limits.MaxDuration)
	defer cancel()
	defer waitForReaderUntil(ctx)()
	code, failure, err := scratch.Exec(ctx, args, guest.IO{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	if scratch.Close(&err); err != nil {
		return err
	} else if failure != "" {
		ui.SayError(os.Stderr, args[0]+" "+failure)
	}
	return exitCode(code)
}
