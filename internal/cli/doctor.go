package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/config"
	"ralph/internal/doctor"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/sandbox"
	"ralph/sandbox/guest"
)

func newDoctorCommand() *cobra.Command {
	var flags agentFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try each limit in a sandbox, and show what is in force on this machine",
		Long: `Start a sandbox as a run would, try to pass each limit, and look for the agent and its key.
No model is called and nothing of the project runs. The exit code is 1 only if a run could not start.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDoctor(cmd.Context(), flags) },
	}
	flags.register(cmd)
	return cmd
}

func runDoctor(ctx context.Context, flags agentFlags) error {
	s, err := emptySite()
	if err != nil {
		return err
	}
	defer worktree.Remove(s.cacheDir) //nolint:errcheck // it holds nothing of value
	private := []string{s.stateDir}
	switch own, err := findSite(ctx); {
	case err == nil:
		s.checkout.Root, s.checkout.GitDir = own.checkout.Root, own.checkout.GitDir
		private = append(private, filepath.Join(own.checkout.GitDir, "HEAD"))
	case strings.Contains(err.Error(), "is not in a git repository"):
		ui.Say(os.Stdout, "This is no git repository, so only your own settings are tried")
	default:
		return err
	}
	cfg, err := flags.configure(s.checkout.Root, policy.Moderate)
	if err != nil {
		return err
	}
	exam := doctor.Exam{Private: private}
	if exam.Policy, err = cfg.Policy(); err != nil {
		return err
	}
	cfg.Safety, cfg.Setup, cfg.Services = doctor.Lower(cfg.Safety, exam.Policy), []string{}, nil
	console := &ui.Console{Out: os.Stdout, Err: os.Stderr}
	return s.withSpare(ctx, cfg, false, console, func(spare *spare) error { return spare.examine(ctx, exam) })
}

// emptySite is a site with no commit, in a temporary folder, so that a project's worktrees stay as they are.
func emptySite() (s *site, err error) {
	s = &site{}
	if s.shared, err = sharedDirs(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.shared.CacheDir, 0o700); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(s.shared.CacheDir, "doctor-"); err != nil {
		return nil, err
	}
	s.id, s.stateDir, s.cacheDir = filepath.Base(s.dir), s.dir, s.dir
	s.checkout = &repo.Checkout{Root: s.dir, GitDir: s.dir}
	s.store = repo.NewStore(filepath.Join(s.dir, "store.git"), s.checkout)
	return s, nil
}

func (s *spare) examine(ctx context.Context, exam doctor.Exam) error {
	ui.Say(os.Stdout, fmt.Sprintf("Sandbox: %s, image %s, safety level %s", describeEngine(s.engine.Info()), s.image.Name, s.policy.Level))
	// The refusals that follow are the expected results.
	s.crew.Journal.Sinks = nil
	var agentErr error
	err := s.run(ctx, func(box *worktree.Container) error {
		agentErr = s.findAgent(ctx, box)
		pool := s.crew.Pool
		exam.Container, exam.Programs, exam.Confined, exam.Engine = box, pool.Programs, pool.Confined(), s.engine.Info()
		_, exam.Probed = s.engine.(sandbox.Isolator)
		exam.OpenNetwork = s.openNetwork
		return exam.Run(ctx, func(f doctor.Finding) {
			ui.Say(os.Stdout, fmt.Sprintf("%-11s %-12s %s", f.Subject, f.Verdict, f.Detail))
		})
	})
	if err != nil {
		return err
	} else if agentErr != nil {
		return fmt.Errorf("the sandbox works, but a run could not start: %w", agentErr)
	}
	ui.Say(os.Stdout, describeAgent(s.agentName, s.providers, s.config))
	ui.Say(os.Stdout, "A run can start")
	return nil
}

// findAgent looks for the agent's credential on the host, and for its program in the sandbox.
func (s *spare) findAgent(ctx context.Context, box *worktree.Container) error {
	if err := s.chooseAgents(); err != nil {
		return err
	}
	program := s.agent.Program()
	// The project's own files are not in this sandbox.
	if dir, _ := filepath.Split(program); program == "" || dir != "" && (!filepath.IsAbs(dir) || strings.HasPrefix(dir, guest.Workspace+"/")) {
		return nil
	}
	result, _, err := box.RunScript(ctx, "command -v "+ui.Command(program), worktree.Job{Step: policy.StepAgent}, io.Discard)
	if err == nil && !result.OK() {
		remedy := "install it there"
		if !s.engine.Info().Remote {
			remedy += ", or show its folder with sandbox.mounts"
		}
		return fmt.Errorf("the agent's program %s is not in the image %s: %s", program, s.image.Name, remedy)
	}
	return err
}

func describeAgent(program string, providers []string, cfg *config.Config) string {
	text := fmt.Sprintf("Agent: %s, for at most %s at a time", program, ui.Duration(cfg.Agent.Timeout.Seconds()))
	if len(providers) == 0 {
		return text + "\nKey: none is set, so the agent has no model"
	}
	return text + "\nKey: set for " + strings.Join(providers, " and ") + ", and not tried"
}
