package cli

import "github.com/spf13/cobra"

// watchCommands look at a run, steer it and clear up after it.
func watchCommands() []*cobra.Command {
	return []*cobra.Command{
		newStatusCommand(), newWatchCommand(), newLogsCommand(), newReportCommand(),
		newPauseCommand(), newResumeCommand(), newSteerCommand(), newRetryCommand(), newCancelCommand(), newCleanCommand(),
	}
}
