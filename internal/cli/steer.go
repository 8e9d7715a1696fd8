package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/journal"
	"ralph/internal/ui"
)

func newPauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause",
		Short: "Let the iterations in hand finish, and start no new one",
		Long: `Let the iterations in hand finish, and start no new one until ralph resume.
The time of a pause counts towards --max-duration.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return tellLiveRun(cmd.Context(), journal.Paused) },
	}
}

func newResumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Let a paused run go on",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return tellLiveRun(cmd.Context(), journal.Resumed) },
	}
}

func tellLiveRun(ctx context.Context, kind journal.Kind) error {
	s, err := findSite(ctx)
	if err != nil {
		return err
	}
	dir, state, err := s.latest("")
	if err != nil {
		return err
	}
	switch _, live := s.running(); {
	case !live:
		return errors.New("no run is under way. To carry the last one on: " + ui.Ralph(state.Run.Args...))
	case state.State != journal.Running:
		return errors.New("ralph is not working on tasks just now, so there is nothing to pause or resume: `ralph cancel` stops it")
	case state.Paused && kind == journal.Paused:
		ui.Say(os.Stdout, "The run is paused already")
	case !state.Paused && kind == journal.Resumed:
		ui.Say(os.Stdout, "The run is not paused")
	default:
		return tell(dir, journal.Event{Kind: kind})
	}
	return nil
}

func newSteerCommand() *cobra.Command {
	var branch string
	var withdraw bool
	cmd := &cobra.Command{
		Use:   "steer TEXT...",
		Short: "Give guidance to the coming iterations",
		Long: `Add guidance to the prompt of every iteration that starts from now on, in this
run and in those that carry it on. It holds until every task is done, or --clear.`,
		RunE: func(cmd *cobra.Command, words []string) error {
			text := strings.TrimSpace(strings.Join(words, " "))
			if withdraw != (text == "") {
				return errors.New(`give either the guidance, as in ralph steer "Keep the old API", or --clear`)
			}
			s, err := findSite(cmd.Context())
			if err != nil {
				return err
			}
			dir, state, err := s.latest(branch)
			if err != nil {
				return err
			}
			if err := tell(dir, journal.Event{Kind: journal.Steered, Message: text}); err != nil {
				return err
			}
			if _, live := s.running(); !live || state.State != journal.Running {
				ui.Say(os.Stdout, "That is for the next run on "+state.Run.Branch)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&withdraw, "clear", false, "withdraw all guidance")
	branchFlag(cmd, &branch)
	return cmd
}

// tell adds a request to the run in dir, and says so.
func tell(dir string, e journal.Event) error {
	e.Message = redactKeys()(e.Message)
	if err := journal.Request(dir, e); err != nil {
		return err
	}
	ui.Say(os.Stdout, ui.Describe(e))
	return nil
}

// latest returns the folder and the state of the latest run on a branch, or on any for "".
func (s *site) latest(branch string) (dir string, state *journal.State, err error) {
	if dir, err = s.latestDir(branch); err != nil {
		return "", nil, err
	}
	state, err = journal.Read(dir)
	return dir, state, err
}

func (s *site) latestDir(branch string) (string, error) {
	dir, err := s.runs.Latest(branch)
	switch {
	case err == nil && dir == "" && branch != "":
		err = errors.New("there has been no run on " + branch + ": leave out --branch for the latest run")
	case err == nil && dir == "":
		err = errors.New("there has been no run here yet: start one with `ralph run`")
	}
	return dir, err
}
