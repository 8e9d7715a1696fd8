package cli

import "github.com/spf13/cobra"

// workCommands start agents, and deliver what they made. args is the command line as it was typed.
func workCommands(args []string) []*cobra.Command {
	return []*cobra.Command{newRunCommand(args), newPlanCommand(), newAutopilotCommand(args), newPRCommand(), newScheduleCommand()}
}
