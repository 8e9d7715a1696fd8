package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/agent"
	"ralph/internal/app"
	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/policy"
	"ralph/sandbox/engines"
)

// sandboxFlags are the flags of every command that starts a sandbox.
type sandboxFlags struct {
	level, engine, image string
	trust                bool
}

func (f *sandboxFlags) register(cmd *cobra.Command) {
	choice(cmd, &f.level, "safety-level", "how much the sandbox allows", []string{"minimal", "moderate", "strict"})
	choice(cmd, &f.engine, "engine", "container engine", engines.Names())
	cmd.Flags().StringVar(&f.image, "image", "", "image to run in, or host for this machine's programs")
	cmd.Flags().BoolVar(&f.trust, "trust", false, "accept, this once, the keys of .ralph/ralph.yml that loosen the sandbox")
}

// agentFlags are the flags of every command that starts an agent.
type agentFlags struct {
	sandboxFlags
	backend, model string
}

func (f *agentFlags) register(cmd *cobra.Command) {
	f.sandboxFlags.register(cmd)
	choice(cmd, &f.backend, "backend", "coding agent", agent.Backends())
	cmd.Flags().StringVar(&f.model, "model", "", "model for the agent to use")
}

func choice(cmd *cobra.Command, value *string, name, usage string, choices []string) {
	cmd.Flags().StringVar(value, name, "", usage+": "+strings.Join(choices, ", "))
	// This fails only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// configure reads the configuration, and lays the flags over it.
func (f *sandboxFlags) configure(root string, level policy.Level) (*config.Config, error) {
	cfg, err := config.Load(config.Request{Root: root, Getenv: os.Getenv, DefaultLevel: level, Trust: f.trust})
	if err != nil {
		return nil, err
	}
	if f.level != "" {
		if cfg.Safety.Level, err = policy.ParseLevel(f.level); err != nil {
			return nil, fmt.Errorf("--safety-level: %w", err)
		}
	}
	cfg.Sandbox.Engine, cfg.Sandbox.Image = cmp.Or(f.engine, cfg.Sandbox.Engine), cmp.Or(f.image, cfg.Sandbox.Image)
	if !slices.Contains(engines.Names(), cfg.Sandbox.Engine) {
		return nil, fmt.Errorf("there is no engine %q: choose one of %s", cfg.Sandbox.Engine, strings.Join(engines.Names(), ", "))
	}
	return cfg, nil
}

func (f *agentFlags) configure(root string, level policy.Level) (*config.Config, error) {
	cfg, err := f.sandboxFlags.configure(root, level)
	if err != nil {
		return nil, err
	}
	f.layOver(cfg, &cfg.Roles.Implement)
	return cfg, nil
}

// layOver gives --backend and --model to the usual agent, and to the role that does the command's own work.
func (f *agentFlags) layOver(cfg *config.Config, main *config.Role) {
	over := func(role config.Role) config.Role {
		// The file's model was meant for the file's backend.
		if f.backend != "" && role.Backend != "" && f.backend != role.Backend {
			role.Model = ""
		}
		role.Backend, role.Model = cmp.Or(f.backend, role.Backend), cmp.Or(f.model, role.Model)
		return role
	}
	if main.IsSet() && f.backend+f.model != "" {
		*main = over(main.Over(cfg.Agent.Usual()))
	}
	usual := over(cfg.Agent.Usual())
	cfg.Agent.Backend, cfg.Agent.Model = usual.Backend, usual.Model
}

// openLastRun finds the latest run on a branch, and the configuration with that run's safety level, engine and image,
// unless flags name others.
func (f sandboxFlags) openLastRun(ctx context.Context, branch string) (p *app.Project, last *journal.State, cfg *config.Config, err error) {
	if p, err = app.OpenProject(ctx, "."); err == nil {
		last, err = p.Runs.Last(branch)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	engine, _, _ := strings.Cut(last.Run.Engine, " ")
	f.level, f.engine, f.image = cmp.Or(f.level, last.Run.SafetyLevel), cmp.Or(f.engine, engine), cmp.Or(f.image, last.Run.Image)
	cfg, err = f.configure(p.Checkout.Root, policy.Moderate)
	return p, last, cfg, err
}
