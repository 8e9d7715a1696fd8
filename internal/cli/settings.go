package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/policy"
	"ralph/prompts"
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
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // It fails only for an unknown flag.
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

// loadPrompts lays the user's own templates, and then the repository's, over the built-in ones.
func loadPrompts(root string) (*prompts.Set, error) {
	own, err := config.UserDir(os.Getenv)
	if err != nil {
		return nil, err
	}
	return prompts.Load(own, root)
}
