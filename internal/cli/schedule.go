package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/config"
	"ralph/internal/statefile"
	"ralph/internal/timer"
	"ralph/internal/ui"
)

type scheduleOptions struct {
	at, format, envFile string
	install             bool
}

func newScheduleCommand() *cobra.Command {
	var o scheduleOptions
	cmd := &cobra.Command{
		Use:   "schedule [-- AUTOPILOT FLAGS]",
		Short: "Write a systemd timer, launchd job or cron line that runs autopilot daily",
		Long: `Print a systemd timer, a launchd job or a cron line that runs ralph autopilot in
this repository every day. It holds no key: at each start it reads them from a
file of NAME=value lines, which you write.`,
		Example: "  ralph schedule --at 03:00 --install -- --budget 10 --with-research",
		RunE:    inProject(o.run),
	}
	cmd.Flags().StringVar(&o.at, "at", "03:00", "local `TIME` of day")
	choice(cmd, &o.format, "format", "scheduler, by default this machine's", timer.Formats())
	cmd.Flags().StringVar(&o.envFile, "env-file", "", "`FILE` with the keys (default: env, beside your own ralph.yml)")
	cmd.Flags().BoolVar(&o.install, "install", false, "write the files, and print the command that turns them on")
	return cmd
}

func (o *scheduleOptions) run(_ context.Context, p *app.Project, args []string) error {
	job, err := o.job(p, args)
	if err != nil {
		return err
	}
	setup, err := timer.Write(cmp.Or(o.format, timer.Native()), job)
	if err != nil {
		return err
	}
	for _, file := range setup.Files {
		if !o.install {
			ui.Say(os.Stderr, "For "+file.Path+":")
			fmt.Print(file.Text)
		} else if err := errors.Join(os.MkdirAll(filepath.Dir(job.Log), 0o700), statefile.Write(file.Path, []byte(file.Text))); err != nil {
			return err
		} else {
			ui.Say(os.Stdout, "Wrote "+file.Path)
		}
	}
	if !o.install {
		ui.Say(os.Stderr, "Nothing was written. Add --install to write that")
	}
	ui.Say(os.Stderr, fmt.Sprintf("Turn it on: %s\nTurn it off: %s\nIts output: %s", setup.Enable, setup.Disable, setup.Output))
	if info, err := os.Stat(job.EnvFile); err != nil {
		ui.Say(os.Stderr, fmt.Sprintf("WARNING: The job reads its keys from %s, which does not exist yet. "+
			"Put lines like ANTHROPIC_API_KEY=... and GH_TOKEN=... there, and chmod 600 it", job.EnvFile))
	} else if info.Mode().Perm()&0o077 != 0 {
		ui.Say(os.Stderr, "WARNING: Other users can read your keys: "+ui.Command("chmod", "600", job.EnvFile))
	}
	return nil
}

func (o *scheduleOptions) job(p *app.Project, args []string) (job timer.Job, err error) {
	if job.At, err = time.Parse("15:04", o.at); err != nil {
		return job, fmt.Errorf("--at %q is not a time of day: write one like 03:00 or 22:30", o.at)
	} else if err := checkScheduled(p.Checkout.Root, args); err != nil {
		return job, err
	}
	program, programErr := os.Executable()
	own, ownErr := config.UserDir(os.Getenv)
	home, homeErr := os.UserHomeDir()
	job.Name = "ralph-" + p.Name()
	job.Dir, job.Command, job.Home, job.ConfigDir = p.Dir, slices.Concat([]string{program, "autopilot"}, args), home, filepath.Dir(own)
	job.StateDir, job.Log = p.StateDir, filepath.Join(p.StateDir, "autopilot.log")
	// A scheduler starts with almost no environment, and these say where programs, settings and trust are.
	for _, variable := range p.SafeEnviron() {
		name, _, _ := strings.Cut(variable, "=")
		if slices.Contains([]string{"PATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"}, name) {
			job.Env = append(job.Env, variable)
		}
	}
	job.EnvFile, err = filepath.Abs(cmp.Or(o.envFile, filepath.Join(own, "env")))
	return job, cmp.Or(programErr, ownErr, homeErr, err)
}

// checkScheduled finds now what would fail every night.
func checkScheduled(root string, args []string) error {
	cmd, o := autopilotCommand(args)
	if err := cmd.ParseFlags(args); err != nil {
		return fmt.Errorf("%w: see `ralph autopilot --help`", err)
	} else if err := cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateFlagGroups()); err != nil {
		return fmt.Errorf("only the flags of `ralph autopilot` may follow --: %w", err)
	}
	cfg, err := o.configure(root)
	if err == nil && cfg.Autopilot.PRD.Interactive() {
		return errors.New("autopilot.prd.mode is interactive, and nobody would be there to answer: set it to autonomous")
	}
	return err
}
