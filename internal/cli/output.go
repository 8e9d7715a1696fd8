package cli

import (
	"bytes"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/internal/ui/stdio"
)

// neverWaitsForReader reports whether a command goes on with its work when nobody reads its output. For the others the output is
// the work, so they wait.
func neverWaitsForReader(cmd *cobra.Command) bool {
	dryRun, _ := cmd.Flags().GetBool("dry-run") // It is false for a command without the flag.
	return !dryRun && slices.Contains([]string{"run", "autopilot", "plan"}, cmd.Name())
}

// configureOutput is called once the flags are parsed.
func configureOutput(cmd *cobra.Command, streams *stdio.Streams) {
	if neverWaitsForReader(cmd) {
		const remedy = ". The run's journal and logs have them: see `ralph report` and `ralph logs`"
		asJSON, _ := cmd.Flags().GetBool("json") // It is false for a command without the flag.
		streams.NeverWait(leftOutNote(remedy, asJSON), leftOutNote(remedy, false))
	}
}

// leftOutNote words the warning that stands for output which nobody read.
func leftOutNote(remedy string, asJSON bool) stdio.Note {
	return func(lines int) []byte {
		var note bytes.Buffer
		j := journal.New()
		j.Sinks = append(j.Sinks, (&ui.Console{Out: &note, JSON: asJSON}).Show)
		j.Warn("Left out here: %s that nobody read in time%s", english.Count(lines, "line"), remedy)
		return note.Bytes()
	}
}

// streamsKey is where a command's context has the process's streams.
type streamsKey struct{}

// waitForReaderUntil has writes stop waiting for a stalled reader once ctx ends, unless undo has been called by then.
func waitForReaderUntil(ctx context.Context) (undo func() bool) {
	return context.AfterFunc(ctx, ctx.Value(streamsKey{}).(*stdio.Streams).Stopping)
}
