package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/english"
	"ralph/internal/ui"
	"ralph/policy"
)

type planOptions struct {
	agentFlags
	spend  spendFlags
	output string
}

func newPlanCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan PRD.md",
		Short: "Have an agent turn a requirements document into prd.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one requirements document, as in `ralph plan PRD.md`")
			}
			return o.run(cmd.Context(), args[0])
		},
	}
	o.register(cmd)
	o.spend.register(cmd)
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "`FILE` to write (default: the list that ralph run would read, or .ralph/prd.json)")
	return cmd
}

func (o *planOptions) run(ctx context.Context, prd string) error {
	p, err := app.OpenProject(ctx, ".")
	if err != nil {
		return err
	}
	cfg, err := o.configure(p.Checkout.Root, policy.Moderate)
	if err != nil {
		return err
	}
	o.layOver(cfg, &cfg.Roles.Tasks)
	if err := o.spend.apply(&cfg.Limits); err != nil {
		return err
	}
	written, err := p.WritePlan(ctx, cfg, prd, o.output, newTerminal(false))
	shown, _ := filepath.Rel(p.Dir, written.Path) // Both are absolute.
	if written.BackupSuffix != "" {
		ui.Say(os.Stdout, "The earlier plan is now "+shown+written.BackupSuffix)
	}
	if err != nil {
		return err
	}
	ui.Say(os.Stdout, fmt.Sprintf("Wrote %s to %s", english.Count(len(written.List.Tasks), "task"), shown))
	for _, task := range written.List.Tasks {
		ui.Say(os.Stdout, fmt.Sprintf("  %s  %s", task.ID, ui.Line(task.Title)))
	}
	ui.Say(os.Stdout, "Read them, and then start: "+ui.Ralph("run", shown))
	return nil
}
