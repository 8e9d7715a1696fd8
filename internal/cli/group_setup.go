package cli

import "github.com/spf13/cobra"

// setupCommands prepare and try the sandbox.
func setupCommands() []*cobra.Command {
	return []*cobra.Command{newInitCommand(), newDoctorCommand(), newTrustCommand(), newExecCommand(), newImageCommand()}
}
