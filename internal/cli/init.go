package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/config"
	"ralph/internal/project"
	"ralph/internal/ui"
)

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write .ralph/ralph.yml from what is detected in this project",
		Args:  cobra.NoArgs,
		RunE: inProject(func(_ context.Context, p *app.Project, _ []string) error {
			found := project.Detect(os.DirFS(p.Checkout.Root))
			path, err := config.Init(p.Checkout.Root, found)
			if err != nil {
				return err
			}
			lines := []string{"Wrote " + path}
			for _, command := range found.Setup {
				lines = append(lines, "Setup: "+command)
			}
			for _, gate := range found.Gates {
				lines = append(lines, fmt.Sprintf("Gate %s: %s", gate.Name, gate.Cmd))
			}
			if len(found.Gates) == 0 {
				lines = append(lines, "No gate was detected: name your test command under `gates`")
			}
			ui.Say(os.Stdout, strings.Join(append(lines, "Next: `ralph doctor` tries the sandbox, and `ralph run` works through prd.json"), "\n"))
			return nil
		}),
	}
}
