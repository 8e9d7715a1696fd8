package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/plugin"
	"ralph/internal/ui"
)

// maxHookInput leaves room for the file that a tool has read, which its event repeats.
const maxHookInput = 64 << 20

// newPluginCommand is what the hooks of the Claude Code plugin run.
func newPluginCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "__plugin",
		Short:  "Answer the Claude Code hook event on stdin",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var in plugin.Input
			if err := json.NewDecoder(io.LimitReader(os.Stdin, maxHookInput)).Decode(&in); err != nil {
				return fmt.Errorf("reading Claude Code's hook event: %w", err)
			}
			out, err := answerHook(cmd.Context(), in)
			if err != nil && in.Command != "" {
				// The command is kept from the model, and the user sees why.
				out, err = plugin.Block("[ralph] ERROR: "+ui.Clean(err.Error())), nil
			}
			if err == nil {
				ui.WriteJSON(os.Stdout, out)
			}
			return err
		},
	}
}

func answerHook(ctx context.Context, in plugin.Input) (out plugin.Output, err error) {
	// The conversation may have changed folder since it began.
	if err := os.Chdir(cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), ".")); err != nil {
		return out, err
	}
	p, err := app.OpenProject(ctx, ".")
	if err != nil {
		return out, err
	}
	self, err := os.Executable()
	if err != nil {
		return out, err
	}
	hooks := plugin.Hooks{Ralph: self, Dir: p.Dir, Runs: p.Runs, Log: filepath.Join(p.StateDir, "plugin.log"), Hide: p.Checkout.Hide}
	return hooks.Answer(ctx, in)
}
