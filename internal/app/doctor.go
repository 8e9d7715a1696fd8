package app

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"ralph/internal/config"
	"ralph/internal/doctor"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/sandbox"
	"ralph/sandbox/guest"
)

// EmptyProject returns a project with no commit, in a temporary folder, so that Doctor leaves a real one's worktrees as they are.
// It takes its configuration from own, unless that is nil. The caller calls remove.
func EmptyProject(own *Project) (p *Project, remove func(), err error) {
	p = &Project{}
	if p.shared, err = sharedDirs(); err != nil {
		return nil, nil, err
	} else if err := os.MkdirAll(p.shared.CacheDir, 0o700); err != nil {
		return nil, nil, err
	} else if p.Dir, err = os.MkdirTemp(p.shared.CacheDir, "doctor-"); err != nil {
		return nil, nil, err
	}
	p.id, p.StateDir, p.cacheDir, p.Checkout = filepath.Base(p.Dir), p.Dir, p.Dir, &repo.Checkout{Root: p.Dir, GitDir: p.Dir}
	if own != nil {
		p.Checkout.Root, p.Checkout.GitDir = own.Checkout.Root, own.Checkout.GitDir
	}
	return p, func() { _ = worktree.Remove(p.Dir) }, nil // It holds nothing of value.
}

func (p *Project) temporary() bool { return p.cacheDir == p.StateDir }

// Doctor starts a sandbox as a run would, tries each limit, and looks for the agent and its key. It tells say of each
// result. An error means that a run could not start.
func (p *Project) Doctor(ctx context.Context, cfg *config.Config, view View, say func(string)) (err error) {
	checker := doctor.Checker{Private: []string{p.StateDir}}
	if p.Checkout.GitDir != p.Dir {
		checker.Private = append(checker.Private, filepath.Join(p.Checkout.GitDir, "HEAD"))
	}
	if checker.Policy, err = cfg.Policy(); err != nil {
		return err
	}
	cfg.Safety, cfg.Setup, cfg.Services = doctor.Lower(cfg.Safety, checker.Policy), []string{}, nil
	s, err := p.OpenScratch(ctx, cfg, false, view)
	if err != nil {
		return err
	}
	defer s.Close(&err)
	rt, pool := s.runtime, s.sandboxes.Pool
	say(fmt.Sprintf("Sandbox: %s, image %s, safety level %s", describeEngine(rt.engine.Info()), rt.image.Name, rt.policy.Level))
	s.journal.Sinks = nil // The refusals that follow are the expected results.
	agents, agentErr := chooseAgents(cfg, rt.gateway)
	err = s.inContainer(ctx, func(container *worktree.Container) error {
		if agentErr == nil {
			agentErr = rt.findProgram(ctx, container, agents.byRole.Default.Program())
		}
		checker.Container, checker.Programs, checker.Confined, checker.Engine = container, pool.Programs, pool.Confined(), rt.engine.Info()
		_, checker.Probed = rt.engine.(sandbox.Isolator)
		checker.OpenNetwork = rt.openNetwork
		return checker.Run(ctx, func(f doctor.Finding) { say(fmt.Sprintf("%-11s %-12s %s", f.Subject, f.Verdict, f.Detail)) })
	})
	if err != nil {
		return err
	} else if agentErr != nil {
		return fmt.Errorf("the sandbox works, but a run could not start: %w", agentErr)
	}
	say(describeAgent(agents.name, agents.providers, cfg) + "\nA run can start")
	return nil
}

// findProgram looks for the agent's program in a sandbox.
func (rt *Runtime) findProgram(ctx context.Context, container *worktree.Container, program string) error {
	// The project's own files are not in this sandbox.
	if dir, _ := filepath.Split(program); program == "" || dir != "" && (!filepath.IsAbs(dir) || strings.HasPrefix(dir, guest.Workspace+"/")) {
		return nil
	}
	result, _, err := container.RunScript(ctx, "command -v "+ui.Command(program), worktree.Job{Step: policy.StepAgent}, io.Discard)
	if err == nil && !result.OK() {
		remedy := "install it there"
		if !rt.engine.Info().Remote {
			remedy += ", or show its folder with sandbox.mounts"
		}
		return fmt.Errorf("the agent's program %s is not in the image %s: %s", program, rt.image.Name, remedy)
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
